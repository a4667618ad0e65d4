//! Safe code cannot keep a `Thread`, shared memory or a map's elements beyond their owner.

use guanaco::prelude::*;
use std::cell::Cell;

thread_local! {
    static THREAD: Cell<Option<Thread<'static>>> = const { Cell::new(None) };
    static TILE: Cell<Option<Shared<'static, u8>>> = const { Cell::new(None) };
}

fn keep_thread(t: Thread) {
    THREAD.set(Some(t));
    //~ E0521
}

fn keep_shared(tile: Shared<u8>) {
    TILE.set(Some(tile));
    //~ E0521
}

#[kernel]
//~ E0521
fn claims_for_ever(_: Thread<'static, 1>) {}

fn after_the_guard<A: Acc>(x: &mut Region<u8, A>) -> Result<()> {
    let mut guard = x.map_mut()?;
    let elements: &mut [u8] = &mut guard;
    drop(guard);
    //~ E0505
    elements[0] = 1;
    Ok(())
}

fn after_the_buffer<A: Acc>(x: Buffer<u8, A>) -> Result<u8> {
    let guard = x.map()?;
    drop(x);
    //~ E0505
    Ok(guard[0])
}

fn main() {}
