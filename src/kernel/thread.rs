//! A thread of a block kernel: its coordinates, its block's barriers and shared memory.

use super::{
    Element, Indices, Shared,
    indices::{last_axes, rank},
};
use crate::{
    compiler::intrinsic::{Coordinate, FenceScope, Intrinsic},
    host::{Barrier, Block},
    library::mirrors::CloneTwin,
};
use guanaco_macros::{builtin, device};
use std::{
    any::type_name,
    marker::PhantomData,
    sync::atomic::{Ordering, fence},
};

/// One thread of a launch of rank `D`. As a kernel's first parameter, it makes that a block kernel.
///
/// Axis 0 is the slowest everywhere. The barriers and [`shared`](Self::shared) must be called on a
/// function's own `Thread` parameter and outside closures, since a CPU suspends the function at a
/// barrier. The manual has [a page on block kernels](crate::manual::blocks).
///
/// ```
/// # use guanaco::prelude::*;
/// #[kernel]
/// fn squares(t: Thread, x: Cells<usize>) {
///     for [i] in t.grid_elements([x.len()]) {
///         x[i].set(i * i);
///     }
/// }
///
/// # let dev = Device::select("")?;
/// let mut x = Buffer::zeros(&dev, 5)?;
/// Queue::non_blocking(&dev)?.launch(WorkDiv::blocks([2]), squares::bind(&mut x))?;
/// assert_eq!(x.to_vec()?, [0, 1, 4, 9, 16]);
/// # Ok::<(), guanaco::Error>(())
/// ```
///
/// A `Thread` cannot be kept past the kernel's call, or given to another of the host's threads:
///
/// ```compile_fail,E0521
/// # use guanaco::prelude::*;
/// fn keep(t: Thread<1>) -> Box<dyn std::any::Any> {
///     Box::new(t)
/// }
/// ```
///
/// ```compile_fail,E0277
/// # use guanaco::prelude::*;
/// fn give_away(t: Thread<1>) {
///     std::thread::scope(|scope| _ = scope.spawn(move || t.thread_idx()));
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Thread<'a, const D: usize = 1> {
    pub(super) block: &'a Block,
    pub(super) index: [u16; 3],
    /// The block's extent. It is here and not in `Block`, so that rustc sees a constant when it
    /// compiles the loop for blocks of one thread.
    pub(super) threads: [u16; 3],
}

crate::library::received::opaque!([const D: usize] Thread<'_, D>;);

impl<const D: usize> std::fmt::Debug for Thread<'_, D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Thread")
            .field("block", &self.block_idx())
            .field("thread", &self.thread_idx())
            .finish()
    }
}

#[device(library)]
impl<const D: usize> Thread<'_, D> {
    /// This thread's index in its block.
    #[inline(always)]
    pub fn thread_idx(self) -> [usize; D] {
        last_axes(self.own_index())
    }

    /// This block's index in the grid.
    #[inline(always)]
    pub fn block_idx(self) -> [usize; D] {
        last_axes(self.block_index())
    }

    /// This thread's index among all threads of the grid.
    #[inline(always)]
    pub fn global_idx(self) -> [usize; D] {
        let (block, threads, thread) = (self.block_idx(), self.block_extent(), self.thread_idx());
        std::array::from_fn(|axis| block[axis] * threads[axis] + thread[axis])
    }

    /// The number of threads along each axis of a block.
    #[inline(always)]
    pub fn block_extent(self) -> [usize; D] {
        last_axes(self.threads_in_block())
    }

    /// The number of blocks along each axis of the grid.
    #[inline(always)]
    pub fn grid_extent(self) -> [usize; D] {
        last_axes(self.blocks_in_grid())
    }

    /// The number of threads along each axis of the whole grid.
    #[inline(always)]
    pub fn global_extent(self) -> [usize; D] {
        let (blocks, threads) = (self.grid_extent(), self.block_extent());
        std::array::from_fn(|axis| blocks[axis] * threads[axis])
    }

    /// This thread's position in its block, in row-major order.
    #[inline(always)]
    pub fn thread_rank(self) -> usize {
        rank(self.thread_idx(), self.block_extent())
    }

    /// This block's position in the grid, in row-major order.
    #[inline(always)]
    pub fn block_rank(self) -> usize {
        rank(self.block_idx(), self.grid_extent())
    }

    /// The number of threads in a block.
    #[inline(always)]
    pub fn block_len(self) -> usize {
        let [depth, height, width] = super::indices::padded(self.block_extent(), 1);
        depth * height * width
    }

    /// The indices of `extent` that fall to this thread, when the threads of its block divide them
    /// up.
    ///
    /// A loop over it is right for any number of threads, so
    /// [`WorkDiv::blocks`](super::WorkDiv::blocks) can leave the size of a block to the device.
    #[inline(always)]
    pub fn block_elements(self, extent: [usize; D]) -> Indices<D> {
        Indices::new(self.thread_idx(), self.block_extent(), extent)
    }

    /// The indices of `extent` that fall to this thread, when all threads of the grid divide them
    /// up.
    #[inline(always)]
    pub fn grid_elements(self, extent: [usize; D]) -> Indices<D> {
        Indices::new(self.global_idx(), self.global_extent(), extent)
    }

    /// The indices of `extent` that fall to this block, when the blocks of the grid divide them up.
    /// They are the same for all threads of the block, so a loop over them may contain barriers.
    #[inline(always)]
    pub fn grid_tiles(self, extent: [usize; D]) -> Indices<D> {
        Indices::new(self.block_idx(), self.grid_extent(), extent)
    }
}

/// The body of the plain barriers, which no launch reaches. A CPU runs the kernel's resumable form, in
/// which each barrier is an `await`, and the compiler refuses a kernel where that rewriting misses one.
pub(crate) fn outside_resumable_form() -> ! {
    panic!("a barrier or `shared` must be called on the function's own `Thread` parameter")
}

impl<'a, const D: usize> Thread<'a, D> {
    /// An array that the threads of the block share. `extent` must be a constant.
    ///
    /// Each place in the source that calls this has one array, however often it runs.
    pub fn shared<T: Element, const E: usize>(self, extent: [usize; E]) -> Shared<'a, T, E> {
        let _ = extent;
        outside_resumable_form()
    }

    /// Waits until every thread of the block is here, and makes their writes visible to each other.
    ///
    /// A kernel is refused unless all threads of a block provably reach this call together.
    pub fn sync(self) {
        outside_resumable_form()
    }

    /// As [`sync`](Self::sync), and returns how many threads passed `true`.
    pub fn sync_count(self, holds: bool) -> usize {
        let _ = holds;
        outside_resumable_form()
    }

    /// As [`sync`](Self::sync), and returns whether all threads passed `true`.
    pub fn sync_and(self, holds: bool) -> bool {
        self.sync_count(!holds) == 0
    }

    /// As [`sync`](Self::sync), and returns whether any thread passed `true`.
    pub fn sync_or(self, holds: bool) -> bool {
        self.sync_count(holds) != 0
    }

    /// A memory fence: other threads of the block see this thread's earlier writes before its later
    /// ones.
    #[inline(always)]
    pub fn fence_block(self) {}

    /// A memory fence: other threads of the grid see this thread's earlier writes before its later
    /// ones.
    #[inline(always)]
    pub fn fence_device(self) {
        fence(Ordering::SeqCst);
    }

    #[inline(always)]
    fn own_index(self) -> [usize; 3] {
        self.index.map(usize::from)
    }

    #[inline(always)]
    fn threads_in_block(self) -> [usize; 3] {
        self.threads.map(usize::from)
    }

    #[inline(always)]
    fn block_index(self) -> [usize; 3] {
        self.block.index.get()
    }

    #[inline(always)]
    fn blocks_in_grid(self) -> [usize; 3] {
        self.block.blocks
    }
}

/// The methods that a kernel's resumable form calls. That is the `async` version which CPUs run.
#[doc(hidden)]
#[expect(non_snake_case, reason = "the macros' naming")]
impl<'a, const D: usize> Thread<'a, D> {
    #[inline(always)]
    pub fn __shared_at<T: Element, const E: usize>(
        self,
        extent: [usize; E],
        site: &'static u8,
    ) -> Shared<'a, T, E> {
        Shared { grid: self.block.shared(site, extent), borrow: PhantomData }
    }

    #[inline(always)]
    pub fn sync__has_no_thread_parameter(self) -> impl Future<Output = ()> + use<D> {
        Barrier
    }

    #[inline(always)]
    pub async fn sync_count__has_no_thread_parameter(self, holds: bool) -> usize {
        if self.threads == [1; 3] {
            return holds.into();
        }
        self.block.votes.update(|votes| votes + usize::from(holds));
        self.sync__has_no_thread_parameter().await;
        self.block.last_votes.get()
    }

    #[inline(always)]
    pub async fn sync_and__has_no_thread_parameter(self, holds: bool) -> bool {
        self.sync_count__has_no_thread_parameter(!holds).await == 0
    }

    #[inline(always)]
    pub async fn sync_or__has_no_thread_parameter(self, holds: bool) -> bool {
        self.sync_count__has_no_thread_parameter(holds).await != 0
    }
}

#[builtin]
impl<'a, const D: usize> Thread<'a, D> {
    pub fn shared<T: Element, const E: usize>(self, _: [usize; E]) -> Shared<'a, T, E> {
        intrinsic!(Intrinsic::DeclareShared(T::__layout(), type_name::<T>()))
    }

    pub fn sync(self) {
        intrinsic!(Intrinsic::Barrier)
    }

    pub fn sync_count(self, _: bool) -> usize {
        intrinsic!(Intrinsic::Barrier)
    }

    pub fn sync_and(self, holds: bool) -> bool {
        self.sync_count(!holds) == 0
    }

    pub fn sync_or(self, holds: bool) -> bool {
        self.sync_count(holds) != 0
    }

    pub fn fence_block(self) {
        intrinsic!(Intrinsic::Fence(FenceScope::Block))
    }

    pub fn fence_device(self) {
        intrinsic!(Intrinsic::Fence(FenceScope::Device))
    }

    fn own_index(self) -> [usize; 3] {
        intrinsic!(Intrinsic::Coordinate(Coordinate::Thread))
    }

    fn threads_in_block(self) -> [usize; 3] {
        intrinsic!(Intrinsic::Coordinate(Coordinate::ThreadsInBlock))
    }

    fn block_index(self) -> [usize; 3] {
        intrinsic!(Intrinsic::Coordinate(Coordinate::Block))
    }

    fn blocks_in_grid(self) -> [usize; 3] {
        intrinsic!(Intrinsic::Coordinate(Coordinate::BlocksInGrid))
    }
}

#[builtin]
impl<const D: usize> CloneTwin for Thread<'_, D> {
    fn clone(&self) -> Self {
        intrinsic!(Intrinsic::Read)
    }
}
