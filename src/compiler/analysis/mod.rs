//! What is proved and learnt about a lowered kernel.

mod checkpoints;
mod dependencies;
mod elements;
mod kept;
mod low_bits;
mod polls;
mod proof;
mod prune;
mod streams;
mod uniformity;

pub(crate) use elements::Field;
pub(crate) use low_bits::{LowBits, Residue};
pub(crate) use proof::{Claim, Claims, Facts, Proof, Prover};
pub(crate) use streams::Stream;

use super::{
    Program, ThreadBytes,
    dense::{DenseMap, DenseSet},
    ir::{BinaryOp, Coordinate, FenceScope, Op, Space, Stmt, Temp, Var, walk},
    types::Type,
};
use dependencies::Dependencies;
use std::collections::HashSet;

/// What a kernel uses.
#[derive(Debug, Default)]
pub(crate) struct Usage {
    pub statements: usize,
    pub thread_bytes: ThreadBytes,
    pub can_fault: bool,
    pub uses_index: bool,
    pub uses_f64: bool,
    pub divides_f32: bool,
    pub uses_atomics64: bool,
    pub has_loop: bool,
    pub has_barrier: bool,
    /// It reads memory other than its own elements.
    pub gathers: bool,
    /// A loop may wait for what a thread that faulted will never write.
    pub may_wait_forever: bool,
    /// Loads of racy memory that decide a branch or an address, which must not be repeated.
    pub pinned_loads: DenseSet<Temp>,
    /// Racy memory that threads signal through, whose stores must not be delayed.
    pub pinned_stores: HashSet<Space>,
    /// The scalars of each `&T` or `&mut T` parameter that can be kept in registers.
    pub fields: DenseMap<u16, Vec<Field>>,
}

pub(super) fn run(program: &mut Program) -> Result<(), String> {
    prune::run(&mut program.body);
    program.usage = usage(program);
    if program.is_block_kernel() && !program.is_checked {
        let uniform = uniformity::check(program)?;
        if program.usage.has_barrier && program.usage.can_fault {
            checkpoints::insert(&mut program.body, &uniform, program.usage.may_wait_forever);
        }
        if program.usage.has_barrier {
            program.usage.thread_bytes.kept = kept::bytes(program);
        }
    }
    Ok(())
}

impl Program {
    /// Whether other threads may write `space` while this one uses it.
    pub(crate) fn is_racy(&self, space: Space) -> bool {
        use super::{
            image::ImageParameter,
            types::Parameter::{Cells, Image, Shared},
        };
        match space {
            Space::Parameter(number) => {
                matches!(
                    self.params[number as usize].0,
                    Cells(..) | Shared(..) | Image(_, ImageParameter { is_written: true, .. })
                )
            }
            Space::Shared(_) => true,
        }
    }
}

fn usage(program: &Program) -> Usage {
    let mut usage = Usage { fields: elements::fields(program), ..Usage::default() };
    let (mut variables, mut decisive, mut racy_loads) =
        (DenseSet::<Var>::default(), Vec::new(), Vec::new());
    let (mut has_open_loop, mut has_device_fence, mut has_atomic) = (false, false, false);
    walk(&program.body, &mut |stmt| {
        usage.statements += 1;
        usage.has_barrier |= stmt.is_barrier();
        usage.uses_f64 |= stmt.operands().iter().any(|operand| operand.ty() == Type::F64);
        match stmt {
            Stmt::Fault(..) => usage.can_fault = true,
            Stmt::Loop(is_counted, _) => {
                (usage.has_loop, has_open_loop) = (true, has_open_loop || !is_counted)
            }
            Stmt::Fence(scope) => has_device_fence |= *scope == FenceScope::Device,
            Stmt::If(at, _) | Stmt::Store(_, at, _) => decisive.push(*at),
            Stmt::Set(var, at, _) => {
                variables.insert(*var);
                decisive.push(*at);
            }
            Stmt::Let(temp, ty, op, operands) => match op {
                Op::Coordinate(Coordinate::Index, _) => usage.uses_index = true,
                Op::Binary(BinaryOp::Div) | Op::Math("sqrt") => {
                    usage.divides_f32 |= *ty == Type::F32
                }
                Op::Get(_) => decisive.push(operands[0]),
                Op::Image(..) => {
                    usage.gathers = true;
                    decisive.extend(operands);
                }
                Op::Atomic(..) => {
                    (has_atomic, usage.uses_atomics64) =
                        (true, usage.uses_atomics64 || ty.bytes() == 8);
                    decisive.push(operands[0]);
                }
                Op::Load(space) => {
                    usage.gathers |= !matches!(space, Space::Parameter(number) if usage.fields.contains_key(*number));
                    racy_loads.extend(program.is_racy(*space).then_some((*temp, *space)));
                    decisive.push(operands[0]);
                }
                _ => {}
            },
            _ => {}
        }
    });
    let decisive = Dependencies::of(&program.body).closure(decisive);
    (usage.pinned_loads, usage.pinned_stores) = racy_loads
        .into_iter()
        .filter(|load| has_device_fence || decisive.temps.contains(load.0))
        .unzip();
    if has_device_fence {
        usage.pinned_stores.extend(
            (0..program.params.len() as u16)
                .map(Space::Parameter)
                .filter(|space| program.is_racy(*space)),
        );
    }
    usage.may_wait_forever = usage.can_fault
        && has_open_loop
        && (has_atomic || usage.has_barrier || !usage.pinned_loads.is_empty());
    let arrays = variables
        .iter()
        .map(|var| &program.variables[var.0 as usize])
        .filter(|variable| variable.len > 1);
    usage.thread_bytes.arrays = arrays
        .fold(0, |bytes, array| bytes.saturating_add(array.len.saturating_mul(array.ty.bytes())));
    usage
}
