//! Stacks of our own, since that of a thread which calls us may be small or nearly full.

use crate::error::{Error, ErrorKind, Result};
use corosensei::stack::DefaultStack;
use std::cell::Cell;

/// What a main thread usually has. Every stack is a multiple of it.
pub const USUAL_BYTES: usize = 8 << 20;

struct Stack {
    memory: DefaultStack,
    bytes: usize,
}

thread_local! {
    /// A stack that is kept for reuse, since mapping one takes many times as long as a small
    /// launch.
    static IDLE: Cell<Option<Stack>> = const { Cell::new(None) };
    /// The size of the stack that the thread is on. The library nests only a few shallow calls.
    static CURRENT_BYTES: Cell<usize> = const { Cell::new(0) };
}

/// Runs `work` on this thread, and on a stack of at least `bytes`.
#[inline]
pub fn on_stack<R>(bytes: usize, work: impl FnOnce() -> R) -> Result<R> {
    let (mut work, mut result) = (Some(work), None);
    switch(bytes, &mut || result = work.take().map(|work| work()))?;
    Ok(result.expect("the work ran once"))
}

fn switch(bytes: usize, work: &mut dyn FnMut()) -> Result<()> {
    if CURRENT_BYTES.get() >= bytes {
        work();
        return Ok(());
    }
    // A thread that is ending keeps none.
    let idle = IDLE.try_with(Cell::take).ok().flatten();
    let mut stack =
        idle.filter(|stack| stack.bytes >= bytes).map_or_else(|| Stack::new(bytes), Ok)?;
    let _back = Return(CURRENT_BYTES.replace(stack.bytes));
    corosensei::on_stack(&mut stack.memory, work);
    IDLE.try_with(|idle| idle.set(Some(stack))).ok();
    Ok(())
}

/// Notes the return to a stack of this size, also when the work unwinds.
struct Return(usize);

impl Drop for Return {
    fn drop(&mut self) {
        CURRENT_BYTES.set(self.0);
    }
}

impl Stack {
    #[cold]
    fn new(bytes: usize) -> Result<Self> {
        let bytes = bytes.next_multiple_of(USUAL_BYTES);
        let memory = DefaultStack::new(bytes).map_err(|cause| {
            let message = format!("the host cannot map a stack of {bytes} bytes: {cause}");
            Error::new(ErrorKind::OutOfMemory, message)
        })?;
        Ok(Self { memory, bytes })
    }
}
