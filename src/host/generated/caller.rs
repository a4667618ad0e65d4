//! One worker's calls of generated code, and the frame that they share.

use super::{Executable, executable::Function, messages::Draft};
use crate::{
    compiler::{
        Program,
        abi::{Record, header},
        lanes::frame,
    },
    error::{Error, ErrorKind},
    host::fault_of,
};
use std::{
    alloc::Layout,
    cell::Cell,
    ops::Range,
    sync::{
        OnceLock,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

/// A larger frame is given back after its launch.
const MAX_KEPT_BYTES: usize = 4 << 20;

thread_local! {
    /// A frame that is kept for reuse, since allocating one takes longer than a small launch.
    static IDLE: Cell<Vec<u64>> = const { Cell::new(Vec::new()) };
}

/// How a launch is going.
pub(super) struct Outcome {
    pub program: &'static Program,
    pub operator: Option<&'static Program>,
    /// Not zero once it has an error.
    pub alarm: AtomicU32,
    pub error: OnceLock<Error>,
}

impl Outcome {
    pub fn fail(&self, error: Error) -> Failed {
        self.error.get_or_init(|| error);
        self.alarm.store(1, Relaxed);
        Failed
    }

    pub fn result(&self) -> Result<(), Error> {
        self.error.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    pub fn has_failed(&self) -> bool {
        self.alarm.load(Relaxed) != 0
    }
}

/// The launch has failed, and its [`Outcome`] says why.
pub(super) struct Failed;

pub(super) struct Caller<'a> {
    memory: Vec<u64>,
    frame: *mut u8,
    pub extent: [usize; 3],
    draft: Draft<'a>,
}

impl<'a> Caller<'a> {
    /// Its frame suits all of `codes`, with a block's `shared` memory.
    ///
    /// # Safety
    /// `words` and `bases` are those of a running launch that was validated, and for which `codes` were made.
    #[inline]
    pub unsafe fn new(
        outcome: &'a Outcome,
        codes: &[Option<&Executable>],
        shared: Layout,
        words: &'a [u64],
        bases: &'a [*mut u8],
    ) -> Result<Self, Failed> {
        super::executable::fetch_anew();
        let align = shared.align().max(64);
        let below = codes
            .iter()
            .flatten()
            .map(|code| code.spill_bytes)
            .max()
            .unwrap_or(0)
            .max(frame::PADDING);
        let above = codes.iter().flatten().map(|code| code.shared).max().unwrap_or(0)
            + shared.size()
            + frame::PADDING;
        let (mut memory, len) =
            (IDLE.try_with(Cell::take).unwrap_or_default(), (below + align + above).div_ceil(8));
        if memory.len() < len {
            memory = Vec::new();
            if memory.try_reserve_exact(len).is_err() {
                let message = format!(
                    "the host cannot allocate {} bytes for the threads of a kernel; use smaller blocks or arrays",
                    8 * len
                );
                outcome.fail(Error::new(ErrorKind::OutOfMemory, message));
                return Err(Failed);
            }
            memory.resize(len, 0);
        }
        let frame = memory
            .as_mut_ptr()
            .cast::<u8>()
            .map_addr(|start| (start + below).next_multiple_of(align));
        let draft = Draft { outcome, message: 0, words: Vec::new(), len: None };
        let mut caller = Self { memory, frame, extent: header::read_extent(words), draft };
        caller.set(frame::WORDS, words.as_ptr().expose_provenance());
        caller.set(frame::BASES, bases.as_ptr().expose_provenance());
        caller.set(frame::ALARM, outcome.alarm.as_ptr().expose_provenance());
        caller.set(frame::FAULT, 0);
        Ok(caller)
    }

    /// The bytes of the frame at this offset.
    pub fn bytes(&mut self, offset: usize, len: usize) -> &mut [u8] {
        let start = self.frame.addr() - self.memory.as_ptr().addr() + offset;
        assert!(start + len <= size_of_val(&*self.memory));
        // SAFETY: they lie in `memory`, which is initialised, and no call is running.
        unsafe { std::slice::from_raw_parts_mut(self.frame.add(offset), len) }
    }

    #[inline]
    pub fn set(&mut self, offset: usize, word: usize) {
        self.bytes(offset, 8).copy_from_slice(&word.to_le_bytes());
    }

    /// # Safety
    /// It is a function of one of the codes that the frame was made for, and the frame has all that it
    /// reads. Any indices or blocks in there lie in the launch, and go to no other call.
    pub unsafe fn call(&mut self, function: Function) -> Result<(), Failed> {
        let draft = (&raw mut self.draft).expose_provenance();
        // SAFETY: the caller's promise, and `new`'s. Both words lie in the frame.
        let record = unsafe {
            self.frame.add(frame::CONTEXT).cast::<usize>().write(draft);
            function(self.frame);
            &*self.frame.add(frame::FAULT).cast::<[u64; Record::Short.words()]>()
        };
        if record[0] == 0 {
            return Ok(());
        }
        let Draft { outcome, words, len, .. } = &self.draft;
        // A loop that has given up waiting leaves no message.
        if outcome.has_failed() {
            return Err(Failed);
        }
        let values = if len.is_none() && !words.is_empty() { words } else { &record[1..] };
        outcome.fail(fault_of(outcome.program, outcome.operator, &[&record[..1], values].concat()));
        Err(Failed)
    }

    /// Runs the indices or blocks at these row-major positions, as boxes. In a reduction, their results
    /// become the totals from `first_total` on.
    ///
    /// # Safety
    /// As [`Self::call`], for those positions.
    pub unsafe fn run(
        &mut self,
        function: Function,
        positions: Range<usize>,
        first_total: usize,
    ) -> Result<(), Failed> {
        let ([_, height, width], mut at) = (self.extent, positions.start);
        while at < positions.end {
            let (row, x, left) = if at < width {
                (0, at, positions.end - at)
            } else {
                (at / width, at % width, positions.end - at)
            };
            let (z, y) = if row < height { (0, row) } else { (row / height, row % height) };
            let (rows, columns) = if x > 0 || left <= width {
                (1, left.min(width - x))
            } else {
                ((left / width).min(height - y), width)
            };
            let words = [z, y, y + rows, x, x + columns, first_total + at - positions.start];
            let offsets = [
                frame::PLANE,
                frame::ROWS[0],
                frame::ROWS[1],
                frame::COLUMNS[0],
                frame::COLUMNS[1],
                frame::FIRST_TOTAL,
            ];
            offsets.into_iter().zip(words).for_each(|(offset, word)| self.set(offset, word));
            // SAFETY: the box is among the caller's positions.
            unsafe { self.call(function) }?;
            at += rows * columns;
        }
        Ok(())
    }
}

impl Drop for Caller<'_> {
    fn drop(&mut self) {
        if size_of_val(&*self.memory) <= MAX_KEPT_BYTES {
            IDLE.try_with(|idle| idle.set(std::mem::take(&mut self.memory))).ok();
        }
    }
}
