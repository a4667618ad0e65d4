//! How long the kernel cache keeps what a device has built.

use crate::{dev::simulation, prelude::*, runtime::launch::KernelCache};
use std::sync::Arc;

#[kernel]
fn double(x: &mut u32) {
    *x *= 2;
}

#[test]
fn functions_are_dropped_with_their_device() -> Result<()> {
    let [kept, dropped, _] = simulation::devices();
    for dev in [&kept, &dropped] {
        Queue::blocking(dev)?.for_each(double::bind(&mut Buffer::from_slice(dev, &[1])?))?;
    }
    let functions =
        Vec::from_iter(KernelCache::of::<double>()?.functions().iter().map(Arc::downgrade));
    drop(dropped);
    let are_alive = functions.iter().map(|function| function.strong_count() > 0);
    assert_eq!(Vec::from_iter(are_alive), [true, false]);
    Ok(())
}
