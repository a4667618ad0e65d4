//! A kernel after lowering. One program serves every device with the same [`Purpose`].

use super::{
    analysis::{self, Claims, Usage},
    defect::{Stack, compiling},
    front::{
        description::Callee,
        lower::{self, HasChecks, Options},
    },
    inputs::{Inputs, Part},
    ir::Kernel,
    message::Message,
    pipeline::{self, Form},
    signature::Signature,
    tiling::{TileNeeds, Tiling},
    types::Parameter,
};
use crate::error::{Error, ErrorKind, Result};
use once_cell::sync::OnceCell;

/// The most bytes that a kernel takes by value. OpenCL devices may refuse more.
const MAX_VALUE_BYTES: usize = 2048;
/// CUDA allows an entry point 4 KiB, of which a launch needs a little for itself.
const MAX_ARGUMENT_BYTES: usize = 4000;
/// The most bytes of a thread's own arrays.
const MAX_PRIVATE_BYTES: usize = 256 << 10;
const MAX_SMALL_STATEMENTS: usize = 64;

/// What a kernel is lowered for. All purposes refuse the same kernels, except that the checker
/// accepts barriers that are not proved uniform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    /// A device's compiler.
    Device,
    /// Code for the host, which does what rustc's would. Pixels are plain memory, `fast_math`
    /// changes no function, and an overflow is a fault in a crate with overflow checks.
    Host,
    /// `CpuChecked`. Pixels are plain memory, accesses have lines, and barriers need not be proved uniform.
    Checker,
}

#[derive(Debug)]
pub struct Program {
    pub name: &'static str,
    /// The kernel that a fault names. In a joined kernel, it is the one member that can have any.
    pub blamed: &'static str,
    pub fast_math: bool,
    pub purpose: Purpose,
    pub has_uniform_barriers: bool,
    /// Its results may depend on the size of a warp. A block's collectives do not count, since
    /// theirs do not.
    pub uses_warps: bool,
    /// Only a kernel with matrix tiles has these.
    pub tile_needs: Option<TileNeeds>,
    pub signature: Signature,
    pub messages: Vec<Message>,
    /// Noted only for `CpuChecked`.
    pub choices: lower::Choices,
    /// The kernel as it is written, without what inlining leaves behind.
    pub cleaned: Form,
    pub(super) needs_scalar_code: OnceCell<bool>,
    optimised: OnceCell<Form>,
    unproved: OnceCell<Form>,
}

impl Program {
    /// Lowers and checks the kernel that `callee` describes.
    pub fn new(
        name: &'static str,
        fast_math: bool,
        inputs: Inputs,
        callee: Callee,
        purpose: Purpose,
        has_checks: HasChecks,
    ) -> Result<Self> {
        let tiling = inputs.pattern.tiling;
        let options = Options { purpose, fast_math, has_checks, is_accepted: false, tiling };
        let build = move || {
            check_inputs(&inputs)?;
            let lowered = |options| Self::lowered(name, inputs.clone(), callee, options);
            match lowered(options) {
                // Every tag must refuse the same kernels, so let a device's form decide. The host's
                // can fail where that does not: it filters images in software, which is larger, and
                // its overflow checks may hide that a branch is uniform.
                Err(_) if purpose != Purpose::Device => {
                    lowered(Options { purpose: Purpose::Device, ..options })?;
                    lowered(Options { is_accepted: true, ..options })
                }
                verdict => verdict,
            }
        };
        compiling(name, Stack::Deep, build)?.map_err(|why: String| {
            Error::new(ErrorKind::Compile, format!("kernel `{name}` cannot be translated: {why}"))
        })
    }

    fn lowered(
        name: &'static str,
        inputs: Inputs,
        callee: Callee,
        options: Options,
    ) -> Result<Self, String> {
        let lower::Lowered { kernel, signature, messages, choices, uses_warps, tile_needs } =
            lower::kernel(Signature::new(inputs), callee, options)?;
        let cleaned = pipeline::clean(kernel, &signature);
        let (needs_scalar_code, optimised, unproved) = Default::default();
        let mut program = Self {
            name,
            blamed: name,
            fast_math: options.fast_math,
            purpose: options.purpose,
            signature,
            messages,
            choices,
            has_uniform_barriers: true,
            uses_warps,
            tile_needs,
            cleaned,
            needs_scalar_code,
            optimised,
            unproved,
        };
        if options.is_accepted {
            Ok(program)
        } else {
            program.check(options.tiling).map(|()| program)
        }
    }

    /// A kernel that this one has been [joined](super::join) into, and whose faults are this one's.
    pub(super) fn joined(
        &self,
        name: &'static str,
        kernel: Kernel,
        signature: Signature,
        messages: Vec<Message>,
    ) -> Self {
        let (choices, needs_scalar_code, optimised, unproved) = Default::default();
        let cleaned = pipeline::clean(kernel, &signature);
        Self {
            name,
            signature,
            messages,
            choices,
            cleaned,
            needs_scalar_code,
            optimised,
            unproved,
            ..*self
        }
    }

    fn check(&mut self, tiling: Option<Tiling>) -> Result<(), String> {
        let bytes = self.usage().array_bytes;
        if bytes > MAX_PRIVATE_BYTES && tiling.is_none() {
            return Err(format!(
                "each thread needs {bytes} bytes of arrays, and the limit is {MAX_PRIVATE_BYTES}; keep the data in a buffer"
            ));
        }
        if !self.signature.is_block_kernel() {
            return Ok(());
        }
        // Try both forms. Optimising may show that a branch is uniform, but it may also hide that.
        let proof = analysis::check_uniformity(self.kernel())
            .or_else(|why| analysis::check_uniformity(&self.optimised().kernel).or(Err(why)));
        self.has_uniform_barriers = proof.is_ok();
        if self.purpose == Purpose::Checker { Ok(()) } else { proof }
    }

    pub fn kernel(&self) -> &Kernel {
        &self.cleaned.kernel
    }

    pub fn usage(&self) -> &Usage {
        &self.cleaned.usage
    }

    /// The stack that the passes need. Unrolling can make a kernel with a loop much larger.
    pub(super) fn stack(&self) -> Stack {
        let is_small = self.usage().statements <= MAX_SMALL_STATEMENTS && !self.usage().has_loop;
        if is_small { Stack::Usual } else { Stack::Deep }
    }

    /// What proofs start from. It must be called inside [`compiling`].
    pub(super) fn optimised(&self) -> &Form {
        self.optimised.get_or_init(|| pipeline::optimise(&self.cleaned, &self.signature))
    }

    /// The form that is right for any launch.
    pub fn unproved(&self) -> Result<&Form> {
        self.unproved.get_or_try_init(|| {
            compiling(self.name, self.stack(), || {
                pipeline::assume(self.optimised(), &self.signature, self.purpose, &Claims::new())
            })
        })
    }

    /// The error for a fault at `place` (a file and line).
    pub fn fault(&self, place: impl std::fmt::Display, message: &str) -> Error {
        Error::new(ErrorKind::KernelFault, fault_text(self.blamed, &place, message))
    }

    /// The messages of a reduction's `operator` are numbered after the kernel's own.
    pub fn message<'a>(&'a self, operator: Option<&'a Self>, number: u32) -> Option<&'a Message> {
        match (number as usize).checked_sub(self.messages.len()) {
            Some(past) => operator?.messages.get(past),
            None => self.messages.get(number as usize),
        }
    }

    pub fn damaged_report(&self) -> Error {
        self.fault("an unknown place", "the device's report is damaged")
    }
}

pub fn fault_text(kernel: &str, place: &dyn std::fmt::Display, message: &str) -> String {
    format!("kernel `{kernel}` faulted at {place}: {message}")
}

fn check_inputs(inputs: &Inputs) -> Result<(), String> {
    let signature = Signature::new(inputs.clone());
    let (mut value_bytes, mut all_bytes) = (0, 8 * signature.words);
    for (number, param) in inputs.params.iter().enumerate() {
        all_bytes += param.region().map_or(0, |_| 8);
        // The macro has refused these, except in a group.
        let misplaced = match param {
            Parameter::Element(..) if signature.is_block_kernel() => {
                "a `&T` or `&mut T`, and a block kernel has no element of its own; take `&[T]` or `View` to read, and `Cells` to write"
            }
            Parameter::Shared(..) if !signature.is_block_kernel() => {
                "`Shared`, which only a block kernel has; add a first parameter `t: Thread<D>`"
            }
            _ => "",
        };
        if !misplaced.is_empty() {
            return Err(format!("{} is {misplaced}", signature.argument_name(number)));
        }
        if let Parameter::Value(layout) = param {
            value_bytes += layout.size;
        }
    }
    if value_bytes > MAX_VALUE_BYTES {
        return Err(format!(
            "it takes {value_bytes} bytes by value, and the limit is {MAX_VALUE_BYTES}; pass a buffer"
        ));
    }
    if inputs.options > u64::BITS {
        return Err("it takes more than 64 `Option`s; put several parameters in one".into());
    }
    if all_bytes > MAX_ARGUMENT_BYTES && inputs.parts.iter().any(|part| !matches!(part, Part::Leaf))
    {
        return Err(format!(
            "its arguments take {all_bytes} bytes, and the limit is {MAX_ARGUMENT_BYTES}; pass many slices as the rows of one `View`"
        ));
    }
    Ok(())
}
