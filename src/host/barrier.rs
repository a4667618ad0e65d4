//! A barrier on a CPU, as a future. It has no state: the code that polls a thread says which
//! barriers it may pass. Once the kernel is inlined there, the barrier costs no instructions.

use std::{
    cell::Cell,
    pin::Pin,
    task::{Context, Poll, RawWaker, RawWakerVTable, Waker},
};

/// Which barriers a thread passes in one poll.
#[derive(Clone, Copy)]
pub(super) enum Passes {
    None,
    /// The one at which it stopped.
    First,
    /// It is alone in its block.
    All,
}

/// Marks a waker that points to a `Cell<Passes>`. A clone could outlive that, so it is another waker.
static MARK: RawWakerVTable = RawWakerVTable::new(
    |_| RawWaker::new(std::ptr::null(), Waker::noop().vtable()),
    |_| {},
    |_| {},
    |_| {},
);

/// Runs a thread up to a barrier that it may not pass, and says whether it has ended instead.
#[inline(always)]
pub(super) fn resume(thread: Pin<&mut impl Future<Output = ()>>, passes: Passes) -> bool {
    let passes = Cell::new(passes);
    // SAFETY: the waker's functions do nothing.
    let waker =
        std::mem::ManuallyDrop::new(unsafe { Waker::new((&raw const passes).cast(), &MARK) });
    thread.poll(&mut Context::from_waker(&waker)).is_ready()
}

pub struct Barrier;

impl Future for Barrier {
    type Output = ();

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<()> {
        let waker = context.waker();
        assert!(std::ptr::eq(waker.vtable(), &MARK), "only a launch runs a barrier");
        // SAFETY: only `resume` makes such a waker, and its cell outlives the poll.
        let passes = unsafe { &*waker.data().cast::<Cell<Passes>>() };
        match passes.get() {
            Passes::None => return Poll::Pending,
            Passes::First => passes.set(Passes::None),
            Passes::All => {}
        }
        Poll::Ready(())
    }
}
