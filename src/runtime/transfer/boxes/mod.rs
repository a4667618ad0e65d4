//! Fills and copies of boxes that a driver has no call for, or a slow one.

mod kernels;
#[cfg(test)]
mod tests;

use super::{
    HostBox,
    rows::{Axis, Rows},
};
use crate::{
    backend::{AllocRequest, BoxPlace, BoxSize, MemoryKind, launch::Work},
    compiler::{
        ElementLoop, VECTOR_BYTES,
        abi::{MAX_RANK, PLANE_AXES, pad},
    },
    error::Result,
    runtime::{
        Access, Action, Contents, DeviceState, Span, launch::KernelCache,
        memory::span::common_power_of_two, profile::Launched, schedule::command::Uses, transfer,
    },
};
use kernels::{PATTERN_CHUNKS, copy_box, fill_box, fill_box_from_memory};
use std::sync::Arc;

/// Narrow words cannot fill the memory bus unless a thread has several in flight.
const WORDS_PER_THREAD: usize = 4;
/// A thread searches the pattern for its word. To pay for that, it stores more words for each this
/// many bytes of pattern.
const SEARCHED_BYTES: usize = 64;
/// Whole warps keep the accesses of neighbouring threads in the same lines of the cache.
const WARP_THREADS: usize = 32;
/// The columns that a fill's threads start at must fit a `u32`.
const LONGEST_STEP: usize = 1 << 30;

#[derive(Clone, Copy, Debug)]
enum Job {
    Copy,
    Fill,
    FillFromMemory,
}

impl Job {
    fn kernel(self, word_bytes: usize) -> Result<&'static KernelCache> {
        macro_rules! for_words {
            ($kernel:ident) => {
                match word_bytes {
                    1 => KernelCache::of::<$kernel<u8>>(),
                    2 => KernelCache::of::<$kernel<u16>>(),
                    4 => KernelCache::of::<$kernel<u32>>(),
                    _ => KernelCache::of::<$kernel<u64>>(),
                }
            };
        }
        match self {
            Self::Copy => for_words!(copy_box),
            Self::Fill => for_words!(fill_box),
            Self::FillFromMemory => for_words!(fill_box_from_memory),
        }
    }
}

/// The largest power of two that divides `others` and every number of the places.
fn widest_word(places: &[BoxPlace], others: &[usize]) -> usize {
    let numbers = places.iter().flat_map(|at| [at.offset, at.row_pitch, at.plane_pitch]);
    common_power_of_two(numbers.chain(others.iter().copied()))
}

/// The share of a copy's thread: `lanes` neighbouring words, which move as one, of several rows.
///
/// A user's kernel would get more of one row. A box's rows are seldom aligned for that, and
/// neighbouring threads would then store far apart.
fn copy_loop([planes, rows, columns]: [usize; 3], lanes: usize) -> ElementLoop {
    // Where rows are short, a warp's neighbouring threads should have neighbouring rows.
    let most = if columns / lanes > WARP_THREADS { WORDS_PER_THREAD } else { 1 };
    let rows = rows.min(most);
    let vectors = if lanes > 1 { 0b11 } else { 0 };
    ElementLoop { tile: [planes.min(most / rows), rows, lanes], vectors, ..ElementLoop::plain(3) }
}

/// A copy from a command's second allocation to its first. Both are aligned to `align`.
pub(super) fn copy(device: &DeviceState, rows: &Rows, align: usize) -> Result<Action> {
    let _compiling = device.meter.planning_transfer("copy");
    let pitches = rows.axes.iter().fold(0, |all, axis| all | axis.pitches[0] | axis.pitches[1]);
    let widest = widest_word(&rows.first, &[pitches, rows.bytes, align, VECTOR_BYTES]);
    let word_bytes = widest.min(size_of::<u64>());
    let kernel = Job::Copy.kernel(word_bytes)?;
    let signature = &kernel.program.signature;
    // A step on the last of six axes makes one too many. The shortest gets a pass for each index.
    let (mut axes, mut repeated) = (rows.axes.clone(), Axis { len: 1, pitches: [0; 2] });
    if axes.len() == MAX_RANK {
        repeated = axes.remove((0..MAX_RANK).min_by_key(|&axis| axes[axis].len).unwrap_or(0));
    }
    let (mut extent, mut strides) = (pad(&[rows.bytes / word_bytes]), [[1; MAX_RANK]; 2]);
    for (axis, own) in (0..MAX_RANK - 1).rev().zip(&axes) {
        extent[axis] = own.len;
        [strides[0][axis], strides[1][axis]] = own.pitches.map(|pitch| pitch / word_bytes);
    }
    let [.., height, width] = extent;
    let planes = extent[..PLANE_AXES].iter().product();
    let shape = copy_loop([planes, height, width], widest / word_bytes);
    let plan = |index: usize| {
        let mut words = vec![0; signature.words];
        for (end, param) in signature.params.iter().enumerate() {
            let offset = rows.first[end].offset + index * repeated.pitches[end];
            param.slots.write(&mut words, offset, extent, strides[end]);
        }
        kernel.plan_fixed(device, shape, extent, words)
    };
    let mut launch = plan(0)?;
    for index in 1..repeated.len {
        launch.passes.append(&mut plan(index)?.passes);
    }
    let bytes = repeated.len * extent.iter().product::<usize>() * word_bytes;
    Ok(Action::Launch(Work::Native(launch), Launched::Copy(bytes)))
}

/// How many threads share a row of a fill, which is also the distance between the words of each.
/// It is a whole number of patterns, so that a thread stores the same word every time.
fn fill_step(columns: usize, period: usize, words_per_thread: usize) -> usize {
    let step = match columns.div_ceil(words_per_thread).min(LONGEST_STEP) {
        ..=WARP_THREADS => columns.min(WARP_THREADS),
        step => step.next_multiple_of(WARP_THREADS),
    };
    step.next_multiple_of(period)
}

/// A fill of the one allocation in `memory`, which is aligned to `align`.
pub(super) fn fill(
    device: &Arc<DeviceState>,
    to: BoxPlace,
    size: BoxSize,
    align: usize,
    element: &[u8],
    memory: &mut Uses,
) -> Result<Action> {
    let _compiling = device.meter.planning_transfer("fill");
    // Short elements are repeated, so that words can be wider than they are.
    let widest = widest_word(&[to], &[size.row_bytes, align, size_of::<u64>()]);
    let times = widest / widest_word(&[], &[element.len(), widest]);
    let is_short = element.len() * times <= size_of::<[u64; PATTERN_CHUNKS]>();
    let (job, word_bytes) =
        if is_short { (Job::Fill, widest) } else { (Job::FillFromMemory, widest / times) };
    let kernel = job.kernel(word_bytes)?;
    let signature = &kernel.program.signature;
    let [cells, step, pattern] = [1, 2, 3].map(|number| signature.param(number).slots);
    let (columns, period) = (size.row_bytes / word_bytes, element.len() * times / widest);

    let mut words = vec![0; signature.words];
    // With narrower words, finding its own takes a thread longer than a few stores do.
    let mut words_per_thread = WORDS_PER_THREAD * if word_bytes < size_of::<u64>() { 2 } else { 1 };
    if is_short {
        let chunks = &mut words[pattern.words()];
        for (at, &byte) in element.iter().cycle().take(period * word_bytes).enumerate() {
            chunks[at / 8] |= u64::from(byte) << (at % 8 * 8);
        }
        words[signature.param(4).slots.words()].fill(period as u64);
        words_per_thread *= (period * word_bytes).div_ceil(SEARCHED_BYTES);
    } else {
        memory.push((on_device(device, element)?.allocation, Access::Read));
        pattern.write(&mut words, 0, [1, 1, period], [0, 0, 1]);
    }
    let threads = [size.planes, size.rows, fill_step(columns, period, words_per_thread)];
    let strides = [to.plane_pitch / word_bytes, to.row_pitch / word_bytes, 1];
    cells.write(&mut words, to.offset, [size.planes, size.rows, columns], strides);
    words[step.words()].fill(threads[2] as u64);
    let launch = kernel.plan_fixed(device, ElementLoop::plain(3), pad(&threads), words)?;
    Ok(Action::Launch(Work::Native(launch), Launched::Fill(size.bytes())))
}

fn on_device(device: &Arc<DeviceState>, bytes: &[u8]) -> Result<Span> {
    let request = AllocRequest::new(bytes.len(), MemoryKind::Device);
    let span = Span::dense(device.allocate(request, Contents::Any)?, [bytes.len()]);
    // SAFETY: the span is as long as `bytes`, which are only read.
    unsafe { transfer::write(&span, HostBox::dense(bytes.as_ptr().cast_mut(), span.extent), 1) }?;
    Ok(span)
}
