//! How a kernel on a CPU finds its device's instance of a static.

use crate::compiler::Program;
use std::cell::Cell;

/// Pairs of the address of a static and that of its instance.
type Table = [(usize, *mut u8)];

thread_local! {
    /// Those of the launch that this thread is running.
    static INSTANCES: Cell<*const Table> = const { Cell::new(&[] as &Table) };
}

/// Runs `body`, which does not unwind, with the statics of `program` bound. `bases` are the
/// launch's allocations.
pub(crate) fn with_globals<R>(program: &Program, bases: &[*mut u8], body: impl FnOnce() -> R) -> R {
    if program.signature.globals.is_empty() {
        return body();
    }
    let regions = program.signature.regions().count();
    let statics = program.signature.globals.iter().map(|global| global.address());
    let instances = &bases[regions - program.signature.globals.len()..];
    let table: smallvec::SmallVec<[_; 4]> = statics.zip(instances.iter().copied()).collect();
    let outer = INSTANCES.replace(table.as_slice());
    let result = body();
    INSTANCES.set(outer);
    result
}

/// The first element of the running launch's instance of the static at `address`.
#[inline]
#[track_caller]
pub(crate) fn instance_of(address: usize, name: &str) -> *mut u8 {
    // SAFETY: `with_globals` takes its table away before that is dropped.
    let table = unsafe { &*INSTANCES.get() };
    match table.iter().find(|(known, _)| *known == address) {
        Some((_, instance)) => *instance,
        None => outside_a_launch(name),
    }
}

#[cold]
#[track_caller]
fn outside_a_launch(name: &str) -> ! {
    panic!("`{name}` lives on devices and is used outside a launch; call `{name}.on(&device)`")
}
