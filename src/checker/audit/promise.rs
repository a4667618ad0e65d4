//! Extra steps that an audit inserts to test the IR's *promises*: what it states without checking,
//! and a device's compiler then relies on. Indices and offsets need none, since the interpreter
//! always tests those.

use super::{Fault, record_of};
use crate::{
    checker::{
        Machine,
        code::{self, Action, Decoder, Register},
    },
    compiler::{
        ir::{Access, BinaryOp, Op, Operand, Sharing, Space, Stmt, evaluate::Wrap},
        types::{Scalar, Type},
    },
    error::{Error, Result},
};

pub(in crate::checker) enum Step {
    Keep {
        promise: Promise,
        operands: [(Register, Type); 2],
    },
    /// Notes a fault of the kernel. The thread ends next.
    Fault {
        message: u32,
        values: Vec<Register>,
    },
}

#[derive(Clone, Copy, Debug)]
pub(in crate::checker) enum Promise {
    NoWrap(BinaryOp),
    /// The divisor is not zero, and the quotient fits.
    Divides,
    Truncates {
        to: Type,
    },
    IndexBelow(usize),
    Aligned {
        space: Space,
        modulus: usize,
        remainder: usize,
    },
    /// It is never kept, and so must never be reached.
    WritesConstantMemory,
}

impl Decoder<'_> {
    /// Adds the steps for what `stmt` promises, and says whether they are all that it needs.
    pub(in crate::checker) fn audit(&mut self, stmt: &Stmt) -> bool {
        if let Some(&Access { space, offset, alignment, .. }) = stmt.access() {
            let reads =
                matches!(stmt, Stmt::Let { op: Op::Load { .. }, .. } | Stmt::LoadVector { .. });
            if !reads && self.launch.program.signature.sharing(space) == Sharing::Constant {
                self.keep(Promise::WritesConstantMemory, [offset; 2]);
            }
            if alignment.count > 0 {
                let (modulus, remainder) = (1 << alignment.count, alignment.value.into());
                self.keep(Promise::Aligned { space, modulus, remainder }, [offset; 2]);
            }
        }
        // The interpreter ignores the index of a variable that has one element.
        if let Some((var, index)) = stmt.indexed()
            && let len @ ..=1 = self.launch.kernel.variable(var).len
            && !(len == 1 && index.known() == Some(0))
        {
            self.keep(Promise::IndexBelow(len), [index; 2]);
        }
        match stmt {
            Stmt::Let { result, op } => {
                match *op {
                    Op::NoWrap { op, left, right } => self.keep(Promise::NoWrap(op), [left, right]),
                    Op::Binary { op: BinaryOp::Div | BinaryOp::Rem, left, right }
                        if !result.ty.is_float() =>
                    {
                        self.keep(Promise::Divides, [left, right]);
                    }
                    Op::Truncate { value } => {
                        self.keep(Promise::Truncates { to: result.ty }, [value; 2])
                    }
                    _ => {}
                }
                return false;
            }
            Stmt::LoadVector { results, access } => {
                self.vector(
                    Action::Load,
                    *access,
                    &Vec::from_iter(results.iter().map(|&own| own.into())),
                );
            }
            Stmt::StoreVector { access, values } => self.vector(Action::Store, *access, values),
            Stmt::Fault { message, values } => {
                let fault = Step::Fault { message: *message, values: self.list(values) };
                self.code.steps.extend([code::Step::Audit(fault), code::Step::End]);
            }
            _ => return false,
        }
        true
    }

    fn keep(&mut self, promise: Promise, operands: [Operand; 2]) {
        let operands = operands.map(|operand| (self.operand(operand), operand.ty()));
        self.code.steps.push(code::Step::Audit(Step::Keep { promise, operands }));
    }

    /// One access for each of `lanes`, which are loaded or stored.
    fn vector(&mut self, action: Action, access: Access, lanes: &[Operand]) {
        let (ty, space) = (lanes[0].ty(), access.space);
        let modulus = lanes.len() * ty.bytes();
        self.keep(Promise::Aligned { space, modulus, remainder: 0 }, [access.offset; 2]);
        let (first, at) = (self.operand(access.offset), self.discard());
        for (number, &lane) in lanes.iter().enumerate() {
            let (distance, own) = (self.constant((number * ty.bytes()) as u64), self.operand(lane));
            let add = |a: u64, b, _| a.wrapping_add(b);
            let offset =
                code::Step::Compute(at, add, Wrap::to(Type::U64), [first, distance, first]);
            let to = if matches!(action, Action::Load) { own } else { at };
            let step = self.access(action, access, ty, to, &[]);
            self.code.sites.last_mut().expect("the access has a site").operands = [at, own, own];
            self.code.steps.extend([offset, step]);
        }
    }
}

impl Machine<'_> {
    /// Says whether the thread has faulted.
    pub(in crate::checker) fn audit(
        &mut self,
        step: &Step,
        rank: usize,
        registers: &[u64],
        open: &mut Vec<u64>,
    ) -> Result<bool> {
        match *step {
            Step::Keep { promise, operands: [a, b] } => {
                let (a, b) = (Scalar::new(a.1, registers[a.0]), Scalar::new(b.1, registers[b.0]));
                if self.is_kept(promise, a, b) {
                    return Ok(false);
                }
                let show = |own: Scalar| match own.ty.is_float() {
                    true => format!("{:?}_{}", own.float(), own.ty),
                    false => format!("{}_{}", own.integer(), own.ty),
                };
                let has_two = matches!(promise, Promise::NoWrap(_) | Promise::Divides);
                let operands =
                    if has_two { format!("{} and {}", show(a), show(b)) } else { show(a) };
                let who = self.thread(rank);
                Err(Error::other(format!("{who} breaks the promise {promise:?} with {operands}")))
            }
            Step::Fault { message, ref values } => {
                let words = open.drain(..).chain(values.iter().map(|&own| registers[own]));
                let record = record_of([u64::from(message) + 1].into_iter().chain(words));
                self.faults.push(Fault { block: self.order.block, rank, record });
                Ok(true)
            }
        }
    }

    fn is_kept(&mut self, promise: Promise, a: Scalar, b: Scalar) -> bool {
        let fits = |value: i128, ty: Type| (ty.limits().0..=ty.limits().1).contains(&value);
        match promise {
            Promise::NoWrap(BinaryOp::Add) => fits(a.integer() + b.integer(), a.ty),
            Promise::NoWrap(BinaryOp::Sub) => fits(a.integer() - b.integer(), a.ty),
            Promise::NoWrap(_) => fits(a.integer().saturating_mul(b.integer()), a.ty),
            Promise::Divides => b.bits != 0 && fits(a.integer() / b.integer(), a.ty),
            Promise::Truncates { to } => !a.float().is_nan() && fits(a.float() as i128, to),
            Promise::IndexBelow(len) => a.bits < len as u64,
            Promise::Aligned { space, modulus, remainder } => {
                self.start(space).wrapping_add(a.bits as usize) % modulus == remainder
            }
            Promise::WritesConstantMemory => false,
        }
    }

    /// The address that a device would have for `space`, as far as its alignment goes.
    fn start(&mut self, space: Space) -> usize {
        let signature = &self.launch.program.signature;
        match space {
            Space::Shared(number) => signature.shared_arrays[usize::from(number)].offset,
            Space::Parameter(number) if signature.is_in_block(space) => {
                self.launch.words[signature.param(number).slots.offset()] as usize
            }
            Space::Parameter(_) => self.memory.area(space).bytes().addr(),
            Space::Partials | Space::Total => 0,
            // These are arrays of `u64`.
            Space::Workspace | Space::FaultRecord | Space::Journal => 8,
        }
    }
}
