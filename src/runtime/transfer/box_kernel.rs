//! Launches of the library's own kernel, for fills and copies of boxes.

use super::HostBox;
use crate::{
    backend::{
        AllocRequest, BoxPlace, BoxSize, MemoryKind,
        launch::{Function, NativeKernel, Pass, Work},
    },
    compiler::{Source, abi::EntryPoint},
    error::Result,
    runtime::{
        Access, Action, Contents, DeviceState, Span, memory::span::common_power_of_two,
        schedule::command::Uses, transfer,
    },
};
use parking_lot::Mutex;
use smallvec::smallvec;
use std::{collections::HashMap, sync::Arc};

/// The longest pattern that travels as an argument. A longer one is put in device memory.
const PATTERN_BYTES: usize = 256;

/// How many words of a row one thread moves.
const WORDS_PER_THREAD: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum BoxJob {
    Copy,
    Fill,
    FillFromMemory,
}

/// A form of the kernel: its job, and the bytes that it moves at a time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct BoxKernel {
    job: BoxJob,
    word_bytes: usize,
}

/// The variants that a device has built.
#[derive(Default)]
pub(in crate::runtime) struct BoxKernels(Mutex<HashMap<BoxKernel, Arc<dyn Function>>>);

impl BoxKernels {
    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

impl BoxKernel {
    fn source(self) -> Source {
        let job = match self.job {
            BoxJob::Copy => "COPY",
            BoxJob::Fill => "FILL",
            BoxJob::FillFromMemory => "FILL_FROM_MEMORY",
        };
        let text = format!(
            "#define {job}\n#define WORD_BYTES {}\n#define PATTERN_BYTES {PATTERN_BYTES}\n{}",
            self.word_bytes,
            include_str!("box_kernel.c")
        );
        Source::plain(text, "guanaco_box".into())
    }

    fn function(self, device: &DeviceState) -> Result<Arc<dyn Function>> {
        if let Some(built) = device.box_kernels.0.lock().get(&self) {
            return Ok(built.clone());
        }
        let built = device.build(&self.source())?;
        Ok(device.box_kernels.0.lock().entry(self).or_insert(built).clone())
    }

    /// `places` are the destination and the source, and `element` is what a fill repeats.
    fn launch(
        self,
        device: &DeviceState,
        places: [BoxPlace; 2],
        size: BoxSize,
        element: &[u8],
    ) -> Result<Action> {
        let function = self.function(device)?;
        let properties = device.properties();
        let columns = size.row_bytes / self.word_bytes;
        let period = (element.len() / self.word_bytes).max(1);
        let step = columns.div_ceil(WORDS_PER_THREAD).min(1 << 30);
        // Whole warps keep the accesses of neighbouring threads in the same lines of the cache.
        let step = if step > 32 { step.next_multiple_of(32) } else { columns.min(32) };
        let step = step.next_multiple_of(period);

        let [_, most_y, most_x] = properties.max_block_extent;
        let threads = function.max_block_threads().min(256);
        let block_x = step.next_power_of_two().min(threads).min(most_x);
        let block_y = (threads / block_x).min(most_y);
        let [grid_z, grid_y, _] = properties.max_grid_extent;
        let grid = [
            step.div_ceil(block_x),
            size.rows.div_ceil(block_y).min(grid_y),
            size.planes.min(grid_z),
        ];

        let places = places.iter().flat_map(|at| [at.offset, at.row_pitch, at.plane_pitch]);
        let numbers = [size.planes, size.rows, columns, period, step].into_iter();
        let numbers = numbers.chain(places.map(|bytes| bytes / self.word_bytes));
        let mut pattern = [0; PATTERN_BYTES];
        let mut entry_point = EntryPoint { regions: 2, ..EntryPoint::default() };
        if self.job == BoxJob::Fill {
            pattern[..element.len()].copy_from_slice(element);
            entry_point.regions = 1;
        }
        let pattern = pattern.as_chunks().0.iter().map(|bytes| u64::from_le_bytes(*bytes));
        let pass = Pass {
            function,
            grid: grid.map(|blocks| blocks as u32),
            block: [block_x as u32, block_y as u32, 1],
            entry_point,
            shared_bytes: 0,
            words: numbers.map(|number| number as u64).chain(pattern).collect(),
        };
        let kernel = NativeKernel { passes: smallvec![pass], faults: None };
        Ok(Action::Launch(
            Work::Native(kernel),
            if self.job == BoxJob::Copy { "copy" } else { "fill" },
        ))
    }
}

/// The largest power of two that divides `others` and every number of the places.
fn widest_word(places: &[BoxPlace], others: &[usize]) -> usize {
    let numbers = places.iter().flat_map(|at| [at.offset, at.row_pitch, at.plane_pitch]);
    common_power_of_two(numbers.chain(others.iter().copied()))
}

/// A copy from a command's second allocation to its first. Both are aligned to `align`.
pub(in crate::runtime) fn copy(
    device: &DeviceState,
    to: BoxPlace,
    from: BoxPlace,
    size: BoxSize,
    align: usize,
) -> Result<Action> {
    let word_bytes = widest_word(&[to, from], &[size.row_bytes, align, 16]);
    BoxKernel { job: BoxJob::Copy, word_bytes }.launch(device, [to, from], size, &[])
}

/// A fill of the one allocation in `memory`, which is aligned to `align`.
pub(in crate::runtime) fn fill(
    device: &Arc<DeviceState>,
    to: BoxPlace,
    size: BoxSize,
    align: usize,
    element: &[u8],
    memory: &mut Uses,
) -> Result<Action> {
    // Short elements are repeated, so that words can be wider than they are.
    let widest = widest_word(&[to], &[size.row_bytes, align, 8]);
    let times = widest / widest_word(&[], &[element.len(), widest]);
    if element.len() * times <= PATTERN_BYTES {
        let variant = BoxKernel { job: BoxJob::Fill, word_bytes: widest };
        return variant.launch(device, [to; 2], size, &element.repeat(times));
    }
    let request = AllocRequest::new(element.len(), MemoryKind::Device);
    let pattern = Span::dense(device.allocate(request, Contents::Any)?, [1, 1, element.len()]);
    // SAFETY: the span is as long as `element`, which is only read.
    unsafe {
        transfer::write(&pattern, HostBox::dense(element.as_ptr().cast_mut(), pattern.extent), 1)
    }?;
    memory.push((pattern.allocation, Access::Read));
    let variant = BoxKernel { job: BoxJob::FillFromMemory, word_bytes: widest / times };
    variant.launch(device, [to; 2], size, element)
}

#[cfg(all(test, feature = "cuda"))]
mod tests {
    use super::*;
    use crate::{ErrorKind, backend::cuda::compile_offline};

    #[test]
    fn nvrtc_compiles_every_variant_and_reports_bad_source() {
        let bad = Source::plain("no such thing".into(), "bad".into());
        let error = compile_offline(&bad, 90).unwrap_err();
        if error.kind() == ErrorKind::Unavailable {
            return eprintln!("LEFT OUT: {error}");
        }
        assert!(error.kind() == ErrorKind::Compile && error.to_string().contains("bad.cu(1)"));
        for (job, widest) in [(BoxJob::Copy, 16), (BoxJob::Fill, 8), (BoxJob::FillFromMemory, 8)] {
            for word_bytes in [1, 2, 4, 8, 16].into_iter().filter(|bytes| *bytes <= widest) {
                let cubin = compile_offline(&BoxKernel { job, word_bytes }.source(), 90).unwrap();
                assert!(cubin.starts_with(b"\x7fELF"));
            }
        }
        let source = BoxKernel { job: BoxJob::Copy, word_bytes: 4 }.source();
        let for_a_future_gpu = compile_offline(&source, 990).unwrap();
        assert!(String::from_utf8_lossy(&for_a_future_gpu).contains(".entry guanaco_box"));
    }
}
