//! Block kernels on a CPU. One OS thread runs a block: each of its threads is a future, and a round
//! of polling takes all of them from one barrier to the next.

use super::{
    Job, Total,
    barrier::{Passes, resume},
};
use crate::{
    error::{Error, ErrorKind},
    kernel::{BlockKernel, Element, Idx, Params, indices::widened, params::Position, view::Grid},
};
use std::{
    alloc::{self, Layout},
    any::TypeId,
    cell::{Cell, RefCell},
    ops::Range,
    pin::{Pin, pin},
    sync::OnceLock,
};

/// What the threads of a block share. The blocks that one call runs use it in turn.
pub struct Block {
    pub(crate) index: Cell<[usize; 3]>,
    pub(crate) blocks: [usize; 3],
    /// The threads that have passed `true` to the coming barrier, and to the last one.
    pub(crate) votes: Cell<usize>,
    pub(crate) last_votes: Cell<usize>,
    arrays: RefCell<Vec<(Declaration, Zeroed)>>,
    /// Points to the job's `shortage`, which outlives the block.
    shortage: *const OnceLock<Error>,
}

/// A call site of `shared`, with its element type and extent. They compare as scalars.
type Declaration = (*const u8, TypeId, (usize, usize, usize, usize, usize, usize));

#[cold]
fn note_shortage(shortage: &OnceLock<Error>, bytes: usize, purpose: &str) {
    shortage.get_or_init(|| {
        let message = format!(
            "the host cannot allocate {bytes} bytes for a block's {purpose}; use smaller blocks"
        );
        Error::new(ErrorKind::OutOfMemory, message)
    });
}

/// Memory that starts as zeros.
struct Zeroed(*mut u8, Layout);

impl Zeroed {
    fn new(layout: Layout, shortage: &OnceLock<Error>) -> Option<Self> {
        if layout.size() == 0 {
            return Some(Self(std::ptr::without_provenance_mut(layout.align()), layout));
        }
        // SAFETY: the size is not zero.
        let address = unsafe { alloc::alloc_zeroed(layout) };
        if address.is_null() {
            note_shortage(shortage, layout.size(), "shared memory");
            return None;
        }
        Some(Self(address, layout))
    }
}

impl Drop for Zeroed {
    fn drop(&mut self) {
        if self.1.size() > 0 {
            // SAFETY: `new` allocated it with this layout.
            unsafe { alloc::dealloc(self.0, self.1) };
        }
    }
}

impl Block {
    /// The array of a call site. It lives as long as the block does.
    #[inline(always)]
    pub(crate) fn shared<T: Element, const D: usize>(
        &self,
        site: &'static u8,
        extent: [usize; D],
    ) -> Grid<T, D> {
        let (declaration, len) = (
            (&raw const *site, TypeId::of::<T>(), widened(extent, 1).into()),
            extent.iter().product(),
        );
        // SAFETY: the borrow ends with the search, which runs no other code.
        let mut arrays = unsafe { &*self.arrays.as_ptr() }.iter();
        let known = arrays.find(|array| array.0 == declaration).map(|array| array.1.0);
        Grid::dense(
            known.unwrap_or_else(|| self.declare::<T>(declaration, len)).cast(),
            len,
            extent,
        )
    }

    #[cold]
    fn declare<T>(&self, declaration: Declaration, len: usize) -> *mut u8 {
        let layout = Layout::array::<T>(len).expect("the launch checked the size of shared memory");
        // SAFETY: `run_blocks` drops the block while it still borrows the job.
        let Some(memory) = Zeroed::new(layout, unsafe { &*self.shortage }) else {
            // The kernel is already running, so unwind out of it as a fault would.
            std::panic::resume_unwind(Box::new(()));
        };
        let address = memory.0;
        self.arrays.borrow_mut().push((declaration, memory));
        address
    }
}

/// An empty list with room for a block's threads, each of which holds its own arrays.
#[inline(always)]
fn room_for<F>(threads: usize, job: &Job) -> Option<Vec<F>> {
    let mut memory = Vec::new();
    if memory.try_reserve_exact(threads).is_err() {
        note_shortage(job.shortage, threads.saturating_mul(size_of::<F>()), "threads");
        return None;
    }
    Some(memory)
}

fn thread_indices(threads: [usize; 3]) -> Vec<[u16; 3]> {
    let ranks = 0..threads.iter().product();
    ranks.map(|rank| Idx::unflatten(rank, threads).0.map(|axis| axis as u16)).collect()
}

/// Resumes one of several threads. guanaco's own kernels get several only for generated code's sake,
/// so a program need not compile a copy of them for each kind of turn.
#[inline(always)]
fn take_turn<K: BlockKernel>(thread: Pin<&mut impl Future<Output = ()>>, passes: Passes) -> bool {
    #[inline(never)]
    fn resume_apart(thread: Pin<&mut impl Future<Output = ()>>, passes: Passes) -> bool {
        resume(thread, passes)
    }
    if const { K::IS_LIBRARY } { resume_apart(thread, passes) } else { resume(thread, passes) }
}

/// An [`Entry`](super::Entry).
pub(crate) unsafe fn run_blocks<K: BlockKernel>(job: &Job, positions: Range<usize>) -> Total {
    let Some(sized_at_launch) = Zeroed::new(job.shared, job.shortage) else { return Total::new() };
    let block = Block {
        index: Cell::new([0; 3]),
        blocks: job.extent(),
        votes: 0.into(),
        last_votes: 0.into(),
        arrays: RefCell::default(),
        shortage: job.shortage,
    };
    // SAFETY: the job is for this kernel, and its words place each `Shared` within `job.shared`.
    let state = unsafe { K::Params::prepare(&mut job.arguments(sized_at_launch.0)) };
    let start = std::convert::identity(
        #[inline(always)]
        |[z, y, x]: [usize; 3], threads| {
            let index = [0, 0, 0, z, y, x];
            // SAFETY: a block kernel has no `&mut` parameter, and its memory outlives this call.
            K::__start(unsafe {
                K::Params::values(
                    &state,
                    Position { index, place: [0; _], first: 0, block: Some((&block, threads)) },
                )
            })
        },
    );

    if job.threads == [1; 3] {
        job.for_each_row(positions, usize::MAX, |z, y, columns| {
            for x in columns {
                block.index.set([z, y, x]);
                let is_done = resume(pin!(start([0; 3], [1; 3])), Passes::All);
                debug_assert!(is_done, "a lone thread never waits");
            }
        });
        return Total::new();
    }

    let extent = job.threads.map(|axis| axis as u16);
    let indices = thread_indices(job.threads);
    let Some(mut threads) = room_for(indices.len(), job) else { return Total::new() };
    job.for_each_row(positions, usize::MAX, |z, y, columns| {
        for x in columns {
            block.index.set([z, y, x]);
            // The compiler has proved that all threads meet the same barriers, so they end together.
            let mut is_done = false;
            threads.clear();
            for &[z, y, x] in &indices {
                let thread = threads.push_mut(start([z.into(), y.into(), x.into()], extent));
                // SAFETY: the list has room for all, so each stays in its place until it is dropped.
                is_done = take_turn::<K>(unsafe { Pin::new_unchecked(thread) }, Passes::None);
            }
            while !is_done {
                block.last_votes.set(block.votes.take());
                for thread in &mut threads {
                    // SAFETY: the loop above has pinned each.
                    let thread = unsafe { Pin::new_unchecked(thread) };
                    is_done = take_turn::<K>(thread, Passes::First);
                }
            }
        }
    });
    Total::new()
}
