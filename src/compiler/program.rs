//! A kernel after lowering and analysis. One program serves every device.

use super::{
    analysis::{self, Claims, Usage},
    fault::Message,
    ir::{SharedArray, Stmt, Variable},
    lower,
    twin::Callee,
    types::{Declaration, Layout, Parameter},
};
use crate::error::{Error, ErrorKind, Result};

/// The most bytes that a kernel takes by value. OpenCL devices may refuse more.
const MAX_VALUE_BYTES: usize = 2048;
/// The most bytes of a thread's own arrays.
const MAX_PRIVATE_BYTES: usize = 256 << 10;

/// The words that a launch's arguments start with. An extent or index is three, the slowest axis first.
pub(crate) mod header {
    /// The extent of an element kernel's launch, or the blocks of a block kernel's.
    pub(crate) const EXTENT: usize = 0;
    /// The index of the first block of this pass of a block kernel.
    pub(crate) const FIRST_BLOCK: usize = 3;
    /// In a reduction: how many partial results this pass combines, or zero if it makes them.
    pub(crate) const PARTIALS: usize = 3;
    /// In a reduction: the byte offset of the result in its allocation.
    pub(crate) const RESULT: usize = 4;
    /// In an element kernel on a CPU: how many neighbouring elements a thread takes at a time.
    pub(crate) const RUN: usize = 5;
    /// In an element kernel on a GPU: how far before a row its first thread starts, to be aligned.
    pub(crate) const SKEW: usize = 5;
    pub(crate) const WORDS: usize = 6;
}

impl Parameter {
    /// How many words of a launch's arguments describe it.
    ///
    /// Memory has its byte offset, then for an element the two outer strides, and otherwise the
    /// extent and the outer strides. Strides count elements.
    pub(crate) fn words(&self) -> usize {
        match self {
            Self::Index(_) | Self::Thread(_) => 0,
            Self::Element(..) => 3,
            Self::Slice(_) => 2,
            Self::View(_, rank) | Self::Cells(_, rank) | Self::Shared(_, rank) => 2 * rank,
            Self::Image(_, image) => 2 * image.rank + super::image::HANDLES,
            Self::Value(layout) => layout.size.div_ceil(8),
        }
    }

    /// The layout of its elements, if it is bound to a region.
    pub(crate) fn region(&self) -> Option<&Layout> {
        match self {
            Self::Element(layout, _)
            | Self::Slice(layout)
            | Self::View(layout, _)
            | Self::Image(layout, _)
            | Self::Cells(layout, _) => Some(layout),
            _ => None,
        }
    }

    pub(crate) fn is_writable(&self) -> bool {
        matches!(self, Self::Element(_, true) | Self::Cells(..) | Self::Shared(..))
            || matches!(self, Self::Image(_, image) if image.is_written)
    }
}

#[derive(Debug)]
pub(crate) struct Program {
    pub name: &'static str,
    pub fast_math: bool,
    /// It is for `CpuChecked`: it has [`Stmt::Line`]s, and its barriers need not be proved uniform.
    pub is_checked: bool,
    /// Each with the first of its words in a launch's arguments.
    pub params: Vec<(Parameter, usize)>,
    /// The statics that the last parameters stand for. No argument is given for those.
    pub globals: Vec<&'static dyn Declaration>,
    /// The words of a launch's arguments.
    pub words: usize,
    pub body: Vec<Stmt>,
    pub temps: usize,
    pub variables: Vec<Variable>,
    pub messages: Vec<Message>,
    /// The byte offset of each fixed shared array.
    pub shared_offsets: Vec<usize>,
    pub shared_arrays: Vec<SharedArray>,
    /// The bytes of all fixed shared arrays, and the alignment of all shared memory.
    pub shared_bytes: usize,
    pub shared_align: usize,
    pub usage: Usage,
    /// What this form of the kernel takes for granted.
    pub claims: Claims,
}

impl Program {
    /// Lowers and checks the kernel that `callee` describes.
    pub fn new(
        name: &'static str,
        fast_math: bool,
        params: Vec<Parameter>,
        callee: Callee,
        is_checked: bool,
    ) -> Result<Self> {
        let refused = |why: String| {
            Error::new(ErrorKind::Compile, format!("kernel `{name}` cannot be translated: {why}"))
        };
        let build = move || {
            let mut program = Self { is_checked, ..Self::declare(name, fast_math, params)? };
            lower::kernel(&mut program, callee)?;
            analysis::run(&mut program)?;
            match program.usage.thread_bytes.arrays {
                bytes if bytes > MAX_PRIVATE_BYTES => Err(format!(
                    "each thread needs {bytes} bytes of arrays, and the limit is {MAX_PRIVATE_BYTES}; keep the data in a buffer"
                )),
                _ => Ok(program),
            }
        };
        super::on_deep_stack(build).flatten().map_err(refused)
    }

    fn declare(
        name: &'static str,
        fast_math: bool,
        params: Vec<Parameter>,
    ) -> Result<Self, String> {
        let values = params
            .iter()
            .map(|param| if let Parameter::Value(layout) = param { layout.size } else { 0 });
        let value_bytes: usize = values.sum();
        if value_bytes > MAX_VALUE_BYTES {
            return Err(format!(
                "it takes {value_bytes} bytes by value, and the limit is {MAX_VALUE_BYTES}; pass a buffer"
            ));
        }
        let mut words = header::WORDS;
        let params = params.into_iter().map(|param| {
            let first = words;
            words += param.words();
            (param, first)
        });
        Ok(Self {
            name,
            fast_math,
            is_checked: false,
            params: params.collect(),
            globals: Vec::new(),
            words,
            body: Vec::new(),
            temps: 0,
            variables: Vec::new(),
            messages: Vec::new(),
            shared_offsets: Vec::new(),
            shared_arrays: Vec::new(),
            shared_bytes: 0,
            shared_align: 16,
            usage: Usage::default(),
            claims: Claims::new(),
        })
    }

    pub fn is_block_kernel(&self) -> bool {
        matches!(self.params.first(), Some((Parameter::Thread(_), _)))
    }

    /// The error for a fault at `place` (a file and line).
    pub fn fault(&self, place: impl std::fmt::Display, message: &str) -> Error {
        Error::new(
            ErrorKind::KernelFault,
            format!("kernel `{}` faulted at {place}: {message}", self.name),
        )
    }

    /// The error that a device reported in `record`: one more than the number of one of `messages`,
    /// then its numbers.
    pub fn decode_fault(&self, messages: &[Message], record: &[u64]) -> Error {
        match messages.get((record[0] as u32 as usize).wrapping_sub(1)) {
            Some(message) => self.fault(message.origin, &message.show(&record[1..])),
            None => self.fault("an unknown place", "the device's report is damaged"),
        }
    }
}
