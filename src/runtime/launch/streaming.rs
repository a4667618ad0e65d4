//! Streaming stores for large outputs that a kernel only writes.
//!
//! An ordinary store first reads its cache line from memory. So the kernel writes a short piece of a
//! row to a buffer in the nearest cache, and that goes to memory in whole lines, past the caches.

use crate::{
    compiler::{Program, types::Parameter},
    kernel::host::{Entry, Job},
};
use smallvec::SmallVec;
use std::ops::Range;

/// Smaller outputs may well be in the last cache when they are next read.
const LEAST_BYTES: usize = 32 << 20;
const LINE_BYTES: usize = 64;
/// A piece is short, so that its stores overlap the loads of the next.
const PIECE_BYTES: usize = 1024;
/// How far ahead of a piece its inputs are asked for.
const PREFETCH_BYTES: usize = 4096;
const STAGE_BYTES: usize = 16 << 10;

#[repr(align(64))]
struct Stage([u8; STAGE_BYTES]);

/// A region that is bound to `&T` or `&mut T`.
struct Elements {
    /// Its number among the launch's allocations, and its first word.
    region: usize,
    word: usize,
    element_bytes: usize,
}

pub(super) struct Streaming {
    outputs: SmallVec<[Elements; 2]>,
    inputs: SmallVec<[Elements; 2]>,
    /// The elements of a piece. They fill whole lines of every output.
    piece: usize,
}

impl Streaming {
    /// `None` if ordinary stores are better.
    pub fn of(program: &Program, extent: [usize; 3]) -> Option<Self> {
        let count: usize = extent.iter().product();
        if !cfg!(target_arch = "x86_64")
            || count < LEAST_BYTES * LINE_BYTES / STAGE_BYTES
            || program.usage.has_loop
        {
            return None;
        }
        let (mut outputs, mut inputs) = (SmallVec::<[_; 2]>::new(), SmallVec::new());
        let regions = (0..).zip(&program.params).filter(|(_, param)| param.0.region().is_some());
        for (region, (number, (param, word))) in regions.enumerate() {
            let (Parameter::Element(layout, _), Some(fields)) =
                (param, program.usage.fields.get(&number))
            else {
                continue;
            };
            let replaced = fields.iter().filter(|field| field.is_stored && !field.is_loaded);
            let replaced: usize = replaced.map(|field| field.ty.bytes()).sum();
            let elements = Elements { region, word: *word, element_bytes: layout.size };
            if replaced == layout.size && replaced > 0 && layout.align <= LINE_BYTES {
                outputs.push(elements);
            } else if !fields.is_empty() && layout.size <= LINE_BYTES {
                inputs.push(elements);
            }
        }
        let bytes: usize = outputs.iter().map(|output| output.element_bytes).sum();
        let piece =
            (PIECE_BYTES / outputs.first()?.element_bytes).max(1).next_multiple_of(LINE_BYTES);
        let pays =
            count * bytes >= LEAST_BYTES && piece * bytes <= STAGE_BYTES && extent[2] >= 2 * piece;
        pays.then_some(Self { outputs, inputs, piece })
    }

    /// Runs the kernel at `positions`.
    ///
    /// # Safety
    /// As [`Entry`]. The job must be a launch of the program that `self` was made for.
    pub unsafe fn run(&self, entry: Entry, job: &Job, positions: Range<usize>) {
        let (mut stage, _fence) = (Stage([0; STAGE_BYTES]), Fence);
        let (stage, mut bases) = (stage.0.as_mut_ptr(), SmallVec::<[_; 8]>::from_slice(job.bases));
        let mut position = positions.start;
        job.for_each_row(positions, |z, y, Range { start: mut x, end }| {
            let offset = |region: &Elements, x: usize| {
                let word = |number: usize| job.words[region.word + number] as usize;
                word(0) + (z * word(1) + y * word(2) + x) * region.element_bytes
            };
            // The first piece ends where a line does.
            let leader = &self.outputs[0];
            let address = job.bases[leader.region].addr() + offset(leader, x);
            let mut len = self.piece - address % LINE_BYTES / leader.element_bytes;
            while x < end {
                len = len.min(end - x);
                let mut place = stage;
                for output in &self.outputs {
                    bases[output.region] = place.wrapping_sub(offset(output, x));
                    place = place.wrapping_add(self.piece * output.element_bytes);
                }
                // SAFETY: the positions are the caller's. Each output's elements now lie in a part of
                // the stage of their own, aligned to a line, and any bytes are a valid element.
                unsafe { entry(&Job { bases: &bases, ..*job }, position..position + len) };
                for input in &self.inputs {
                    let start = job.bases[input.region].wrapping_add(offset(input, x));
                    prefetch(start.wrapping_add(PREFETCH_BYTES), len * input.element_bytes);
                }
                for output in &self.outputs {
                    let [from, to] = [&*bases, job.bases]
                        .map(|bases| bases[output.region].wrapping_add(offset(output, x)));
                    // SAFETY: these are the elements at the caller's positions, and their stand-ins.
                    unsafe { stream(to, from, len * output.element_bytes) };
                }
                (x, position, len) = (x + len, position + len, self.piece);
            }
        });
    }
}

/// Copies bytes that the CPU is not going to read soon.
///
/// # Safety
/// As [`std::ptr::copy_nonoverlapping`].
pub(crate) unsafe fn copy_past_caches(to: *mut u8, from: *const u8, bytes: usize) {
    let _fence = Fence;
    // SAFETY: the caller's promise is passed on, and the fence follows at once.
    unsafe { stream(to, from, bytes) }
}

/// The CPU's own prefetching stops at each page, and while a piece is stored.
fn prefetch(_start: *const u8, _bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    for at in (0.._bytes).step_by(LINE_BYTES) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 CPU has SSE, and any address may be prefetched.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(_start.wrapping_add(at).cast()) };
    }
}

/// Orders the streaming stores before whatever tells another thread of them, also after a fault.
struct Fence;

impl Drop for Fence {
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 CPU has SSE.
        unsafe {
            std::arch::x86_64::_mm_sfence()
        };
    }
}

/// # Safety
/// As [`std::ptr::copy_nonoverlapping`]. Nothing may use `to` before a [`Fence`] is dropped.
unsafe fn stream(to: *mut u8, from: *const u8, bytes: usize) {
    let head = to.align_offset(LINE_BYTES).min(bytes);
    let end = head + (bytes - head) / LINE_BYTES * LINE_BYTES;
    // SAFETY: the three parts lie within the caller's bytes, and the middle one is whole lines.
    unsafe {
        if end - head < bytes {
            to.copy_from_nonoverlapping(from, head);
            to.add(end).copy_from_nonoverlapping(from.add(end), bytes - end);
        }
        stream_lines(to.add(head), from.add(head), end - head);
    }
}

/// # Safety
/// As [`stream`], for whole lines of `to`.
#[cfg(target_arch = "x86_64")]
unsafe fn stream_lines(to: *mut u8, from: *const u8, bytes: usize) {
    use std::arch::x86_64::*;

    /// One store for each line leaves none half written.
    #[target_feature(enable = "avx512f")]
    unsafe fn whole_lines(to: *mut u8, from: *const u8, bytes: usize) {
        for at in (0..bytes).step_by(LINE_BYTES) {
            // SAFETY: it is one of the caller's lines.
            unsafe {
                _mm512_stream_si512(to.add(at).cast(), _mm512_loadu_si512(from.add(at).cast()))
            };
        }
    }

    if is_x86_feature_detected!("avx512f") {
        // SAFETY: the CPU has the feature, and the caller's promise is passed on.
        return unsafe { whole_lines(to, from, bytes) };
    }
    for at in (0..bytes).step_by(16) {
        // SAFETY: it is an aligned quarter of one of the caller's lines.
        unsafe { _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast())) };
    }
}

#[cfg(not(target_arch = "x86_64"))]
unsafe fn stream_lines(to: *mut u8, from: *const u8, bytes: usize) {
    // SAFETY: the caller's promise is passed on.
    unsafe { to.copy_from_nonoverlapping(from, bytes) }
}
