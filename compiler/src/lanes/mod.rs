//! From the IR to code in which a CPU runs each index or thread in a lane of its vectors.
//!
//! A *gang* is the lanes that run in step: one vector's, or those of a few, so that a chain of
//! operations need not wait for itself. [`Shapes`] says which values its lanes share, and those stay
//! in integer registers. Scalar code is a gang of one. Nothing here knows an instruction set.

mod arithmetic;
mod blocks;
mod casts;
mod control;
mod division;
mod each_lane;
mod elements;
pub mod frame;
mod gang;
mod gather;
mod mask;
mod memory;
mod plan;
mod prefetch;
mod reduction;
mod statement;
mod sum;

pub use plan::{Plan, Task, Traffic, needs_scalar_code, suits_wide_blocks};
pub use reduction::{FAN, Totals};

use super::{
    ElementLoop, Program,
    analysis::{Shapes, Spread},
    defect::{Stack, compiling},
    ir::{Kernel, Op, Space, Stmt, walk},
    machine::{Assembly, MachineCode, Value},
    pipeline::InLanes,
    signature::Signature,
    types::Type,
};
use crate::error::Result;
use gang::{Gang, Held};

/// The most lanes of a gang. An integer register has a bit for each.
pub const MOST_LANES: usize = 64;

/// The vectors that hold a value of each lane.
type Parts = smallvec::SmallVec<[Value; 8]>;

/// The part with this number. A value that all lanes share has a single part, which serves for
/// each.
fn part(parts: &[Value], number: usize) -> Value {
    parts[number.min(parts.len() - 1)]
}

/// A function that generated code calls with its [`frame`]. It must not unwind.
pub type Helper = unsafe extern "C" fn(*mut u8);

/// The functions that generated code calls for [`Op::Open`] and [`Stmt::Put`], to print or to
/// report a long fault.
#[derive(Clone, Copy)]
pub struct Helpers {
    /// Takes a message's number and the count of its words, which is `u64::MAX` for a fault's.
    pub open: Helper,
    pub put: Helper,
}

/// A kernel after the passes for lanes, with the shapes of its values. Its only return is at its
/// end.
struct Body {
    kernel: Kernel,
    shapes: Shapes,
    /// Each lane has arguments of its own, as a reduction's operator does.
    takes_values: bool,
    /// The type in which masks are kept. It is chosen to suit most of the kernel's values.
    mask_type: Type,
    /// What is added to the numbers of its messages. An operator's come after those of the kernel
    /// that it reduces.
    first_message: u32,
}

impl Body {
    fn new(kernel: Kernel, spread: Option<Spread>) -> Self {
        let shapes = spread.map(|spread| Shapes::of(&kernel, spread)).unwrap_or_default();
        let mut balance = 0;
        walk(&kernel.body, &mut |stmt| {
            let varying =
                stmt.results().iter().filter(|own| !shapes.get((**own).into()).is_linear());
            balance += varying
                .map(|own| i32::from(own.ty == Type::F64) - i32::from(own.ty.bits() == 32))
                .sum::<i32>();
        });
        let mask_type = if balance > 0 { Type::U64 } else { Type::U32 };
        Self { kernel, shapes, takes_values: false, mask_type, first_message: 0 }
    }
}

/// What all of a kernel's gangs share.
struct Context<'a> {
    signature: &'a Signature,
    plan: Plan,
    helpers: Helpers,
    /// Where a block's shared memory starts in the frame.
    shared: usize,
    /// The parameters that are written and never read.
    outputs: Vec<u16>,
}

/// The functions that run a [`Task`]. Each takes a [`frame`].
pub struct Functions {
    /// Runs the indices or blocks that the frame names. In a reduction, it stores each one's result
    /// as a total, from `frame::FIRST_TOTAL` on.
    pub main: MachineCode,
    /// In a reduction: combines the frame's totals as a tree.
    pub tree: Option<MachineCode>,
    /// A quicker `main` for a short reduction, which combines each [`FAN`] results into one total
    /// in registers. The indices must lie in the interior of one row, and their number must be a
    /// multiple of `FAN` vectors.
    pub folded: Option<MachineCode>,
    pub totals: Option<Totals>,
    /// Where a block's shared memory starts in the frame. Only padding comes after it.
    pub shared: usize,
    /// The IR that the functions were generated from, for dumps.
    pub kernels: Vec<Kernel>,
}

impl Functions {
    pub fn named(&self) -> impl Iterator<Item = (&'static str, &MachineCode)> {
        let all = [
            ("main", Some(&self.main)),
            ("tree", self.tree.as_ref()),
            ("folded", self.folded.as_ref()),
        ];
        all.into_iter().filter_map(|(name, code)| Some((name, code?)))
    }
}

fn outputs(kernels: &[&Kernel], signature: &Signature) -> Vec<u16> {
    let does = |number, is_store: bool| {
        let test = |stmt: &Stmt| {
            stmt.access().is_some_and(|own| own.space == Space::Parameter(number))
                && stmt.results().is_empty() == is_store
        };
        kernels.iter().any(|kernel| kernel.contains(&test))
    };
    signature
        .regions()
        .map(|region| region.0)
        .filter(|&own| does(own, true) && !does(own, false))
        .collect()
}

impl Task {
    fn stack(&self, program: &Program) -> Stack {
        program.stack().max(self.combiner.map_or(Stack::Usual, |own| own.program.stack()))
    }

    /// Generates the code of one plan. `None` if it would be far larger than the kernel.
    pub fn generate(
        &self,
        program: &Program,
        plan: Plan,
        helpers: Helpers,
    ) -> Result<Option<Functions>> {
        let operator = self.combiner.map(|own| own.program.unproved()).transpose()?;
        compiling(program.name, self.stack(program), || {
            let signature = &program.signature;
            let spread = (!plan.machine.is_scalar).then_some(Spread::Axis(self.axis()));
            let forms = [self.proved.inner, self.proved.edge].into_iter().chain(operator);
            let can_fault = forms.into_iter().any(|form| form.usage.can_fault);
            let passes = InLanes {
                signature,
                threads: self.threads,
                lanes: plan.lanes(),
                spread,
                can_fault,
            };
            let types =
                Vec::from_iter(self.combiner.iter().flat_map(|own| &own.scalars).map(|own| own.1));
            let kernels = if signature.is_block_kernel() {
                passes.block_kernel(self.proved.inner)?
            } else {
                let edge =
                    Some(self.proved.edge).filter(|&edge| !std::ptr::eq(edge, self.proved.inner));
                let forms = [self.proved.inner].into_iter().chain(edge);
                let shape = ElementLoop { spacing: self.spacing, ..ElementLoop::plain(self.rank) };
                forms.map(|form| passes.element_kernel(form, shape, &types)).collect()
            };
            let mut bytes = kernels.iter().map(|own| own.workspace_bytes).max().unwrap_or(0);
            let operator = self.combiner.zip(operator).map(|(combiner, form)| {
                reduction::Operator::new(program, combiner, form, self.set, &mut bytes)
            });
            let shared =
                (frame::WORKSPACE + bytes).next_multiple_of(signature.shared_align.max(64));
            let outputs = outputs(&Vec::from_iter(&kernels), signature);
            let context = Context { signature, plan, helpers, shared, outputs };
            let bodies =
                Vec::from_iter(kernels.into_iter().map(|kernel| Body::new(kernel, spread)));
            let mut main = Assembly::new(plan.machine);
            match signature.is_block_kernel() {
                true => blocks::blocks(&mut main, &context, &bodies, self),
                false => elements::elements(
                    &mut main,
                    &context,
                    &bodies,
                    self,
                    operator.as_ref().map(|own| &own.totals),
                ),
            }
            Some(Functions {
                main: main.assemble(),
                tree: operator.as_ref().map(|own| own.tree(&context)),
                folded: operator.as_ref().and_then(|own| own.folded(&context, &bodies[0])),
                totals: operator.map(|own| own.totals),
                shared,
                kernels: bodies.into_iter().map(|body| body.kernel).collect(),
            })
        })
    }
}

/// Whether a kernel calls a [`Helper`], which it does to print or to report a long fault.
fn sends_words(kernel: &Kernel) -> bool {
    kernel.contains(&|stmt| matches!(stmt, Stmt::Let { op: Op::Open { .. }, .. }))
}
