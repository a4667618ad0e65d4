//! The source that a device's own compiler gets, and all that it depends on.

use super::{
    Combiner, ElementLoop, Program, Proved, Routine, Target,
    abi::{EntryPoint, Record},
    analysis::bytes_across_barriers,
    defect::{Stack, compiling},
    emit::{Unit, emit},
    ir::Kernel,
    passes::shape::{Callable, MOST_BRANCHES, Operator, Routines, branch_depth},
    pipeline::{Form, Shaping},
};
use crate::error::{Error, Result};

/// One translation unit with one entry point.
#[derive(Debug, Default)]
pub struct Source {
    pub text: String,
    pub entry: String,
    /// Allows contraction to FMA, and inexact division and square root.
    pub fast_math: bool,
    /// The size of a thread's own arrays.
    pub array_bytes: usize,
    /// What a thread keeps across barriers, with each version of a value counted.
    pub kept_bytes: usize,
    /// The entry point takes the launch's words in a buffer, since they are too many for a parameter.
    pub has_words_in_memory: bool,
    pub flat_block: Option<FlatBlock>,
    /// The constant arrays that the text has no room for. If there are any, the entry point takes a
    /// buffer of these bytes after all its other parameters. CUDA has room for all.
    pub tables: Vec<u8>,
}

/// The block of a kernel that uses sub-groups. The driver gets it as one row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FlatBlock {
    pub threads: usize,
    /// The source is wrong with sub-groups of any other size.
    pub warp_size: usize,
}

/// The blocks that a compute unit should have room for. Unless it is told, a GPU's compiler saves
/// registers for as many as it can, by keeping few of a thread's loads under way at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Residents {
    pub blocks: usize,
    /// The most that a block has.
    pub threads: usize,
}

/// What the plan of a launch decides about its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Specialisation {
    pub target: Target,
    /// The threads of a block kernel's block, the slowest axis first, if the source may rely on them.
    pub block: Option<[usize; 3]>,
    pub residents: Option<Residents>,
    pub elements: ElementLoop,
    /// Every region starts at a multiple of 16 bytes, except the launch's own scalars.
    pub is_aligned: bool,
    /// How results are combined.
    pub reduction: Option<&'static Combiner>,
}

impl Specialisation {
    pub fn plain(target: Target) -> Self {
        Self {
            target,
            block: None,
            residents: None,
            elements: ElementLoop::plain(1),
            is_aligned: false,
            reduction: None,
        }
    }
}

/// One of the functions that a device may build of a program.
#[derive(Clone, Copy, PartialEq)]
pub struct Variant {
    pub proved: Proved,
    pub specialisation: Specialisation,
}

/// Lowers one of the library's routines.
type Library = fn(Routine) -> Result<&'static Program>;

impl Program {
    fn callable(&self) -> Result<Callable<'_>> {
        Ok(Callable { signature: &self.signature, kernel: &self.unproved()?.kernel })
    }
}

impl Proved {
    /// The text of the IR at each stage, of which `last` is the one for a device.
    pub fn describe(&self, program: &Program, last: &[Kernel]) -> Result<String> {
        let Self { inner, edge, margin } = *self;
        compiling(program.name, Stack::Deep, || {
            let mut text = format!(
                "; as written\n{}\n; optimised\n{}",
                program.kernel(),
                program.optimised().kernel
            );
            text += &format!("\n; for this launch\n{}", edge.kernel);
            if margin != [0; 3] {
                text += &format!("\n; inside a margin of {margin:?}\n{}", inner.kernel);
            }
            text.extend(last.iter().map(|kernel| format!("\n; for this device\n{kernel}")));
            text += "\n; messages\n";
            let messages = program.messages.iter().enumerate();
            text.extend(
                messages.map(|(number, own)| {
                    format!("#{number} {}: {:?}\n", own.origin, own.outline())
                }),
            );
            text
        })
    }
}

impl Variant {
    fn operator(&self) -> Option<&'static Program> {
        self.specialisation.reduction.map(|combiner| combiner.program)
    }

    fn stack(&self, program: &Program) -> Stack {
        program.stack().max(self.operator().map_or(Stack::Usual, Program::stack))
    }

    #[inline]
    pub fn record(&self) -> Option<Record> {
        let in_operator = self.operator().and_then(|operator| operator.usage().record);
        self.proved.inner.usage.record.max(self.proved.edge.usage.record).max(in_operator)
    }

    /// Whether the words must be in memory. It fails if the other parameters alone are too many.
    fn has_words_in_memory(&self, program: &Program) -> Result<bool> {
        let Some(limit) = self.specialisation.target.features.parameter_bytes else {
            return Ok(false);
        };
        // Each parameter but the words takes at most 8 bytes, and there may be one more for the
        // tables.
        let pointers = 8 * (self.entry_point(program).parameters().count() + 1);
        if pointers > limit.into() {
            return Err(Error::unsupported(format!(
                "kernel `{}` needs {pointers} bytes for pointers to its arguments, and the device's \
                 limit is {limit}; pass many slices as the rows of one `View`",
                program.name
            )));
        }
        Ok(pointers + 8 * program.signature.words > limit.into())
    }

    fn can_fault(&self) -> bool {
        let Proved { inner, edge, .. } = self.proved;
        let in_operator = self.operator().is_some_and(|operator| operator.usage().can_fault);
        inner.usage.can_fault || edge.usage.can_fault || in_operator
    }

    #[inline]
    pub fn entry_point(&self, program: &Program) -> EntryPoint {
        EntryPoint {
            regions: program.signature.regions().count() as u16,
            reduces: self.operator().is_some(),
            record: self.record(),
            has_shared: program.signature.uses_shared(),
        }
    }

    /// Gives the source, and the kernel that it spells.
    pub fn compile(&self, program: &Program, library: Library) -> Result<(Source, Form)> {
        compiling(program.name, self.stack(program), || {
            let has_words_in_memory = self.has_words_in_memory(program)?;
            let routines = &|routine| {
                let callable = library(routine).and_then(Program::callable);
                callable.expect("the library's routines are valid")
            };
            let (shaped, Specialisation { target, block, .. }) =
                (self.shape(program, routines)?, self.specialisation);
            if target.quirks.crashes_on_deep_branches
                && branch_depth(&shaped.kernel.body) > MOST_BRANCHES
            {
                return Err(Error::unsupported(format!(
                    "the branches of kernel `{}` nest more than {MOST_BRANCHES} deep, which would \
                     crash the device's compiler; use another device",
                    program.name
                )));
            }
            let source = emit(Unit {
                name: program.name,
                fast_math: program.fast_math,
                kernel: &shaped.kernel,
                signature: &program.signature,
                entry_point: self.entry_point(program),
                has_words_in_memory,
                target,
                block: block.map(|block| target.arrange(block, block)),
                residents: self.specialisation.residents,
                routines,
                is_routine: false,
            });
            let (array_bytes, kept_bytes) =
                (shaped.usage.array_bytes, bytes_across_barriers(&shaped.kernel));
            Ok((Source { array_bytes, kept_bytes, has_words_in_memory, ..source }, shaped))
        })?
    }

    /// The text of the IR at each stage. `shaped` is what [`Self::compile`] gave.
    pub fn describe(&self, program: &Program, shaped: &Form) -> Result<String> {
        self.proved.describe(program, std::slice::from_ref(&shaped.kernel))
    }

    fn shape(&self, program: &Program, routines: Routines) -> Result<Form> {
        let Specialisation { target, block, elements, is_aligned, reduction, .. } =
            self.specialisation;
        let signature = &program.signature;
        let shaping = Shaping {
            signature,
            target,
            can_fault: self.can_fault(),
            is_aligned,
            routines: if program.fast_math { None } else { Some(routines) },
        };
        if signature.is_block_kernel() {
            return Ok(shaping.block_kernel(self.proved.inner, block));
        }
        let operator = reduction.map(|combiner| -> Result<_> {
            let first_message = program.messages.len() as u32;
            Ok(Operator { combiner, function: combiner.program.callable()?, first_message })
        });
        Ok(shaping.element_kernel(
            [self.proved.inner, self.proved.edge],
            elements,
            operator.transpose()?,
        ))
    }
}
