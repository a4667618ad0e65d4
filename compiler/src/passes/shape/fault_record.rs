//! Turns each fault into code that a device can run: the first thread to get there claims the
//! launch's record, and writes the message's number and values.
//!
//! ```text
//!                                %2, %3 = block @0 {
//! if %1 { fault #4 %0 }            if %1 { jump @0 5, %0 }
//! ..                      =>       ..
//! return                           return
//!                                }
//!                                if the record is claimed with %2 { store fault_record[8], %3 }
//!                                return
//! ```

use super::inline::inline;
use crate::{
    ir::{
        Access, AtomicOp, BinaryOp, Build, Builder, Kernel, Label, Op, Operand, Sharing, Space,
        Stmt, walk,
    },
    types::Type,
};

pub fn fault_record(kernel: &Kernel) -> Option<Kernel> {
    kernel.contains(&|stmt| matches!(stmt, Stmt::Fault { .. })).then(|| {
        let mut ir = Builder::default();
        ir.workspace(kernel.workspace_bytes);
        Handler::around(&mut ir, width(&kernel.body), &mut |ir, handler| {
            inline(ir, kernel, &[], Some(handler), &mut |_, _| false);
        });
        ir.finish(Vec::new())
    })
}

/// The most values of any fault.
pub(super) fn width(body: &[Stmt]) -> usize {
    let mut most = 0;
    walk(body, &mut |stmt| {
        if let Stmt::Fault { values, .. } = stmt {
            most = most.max(values.len());
        }
    });
    most
}

fn word(number: usize, sharing: Sharing) -> Access {
    Access::new(Space::FaultRecord, Operand::size(8 * number), sharing)
}

pub(super) fn has_faulted(ir: &mut Builder) -> Operand {
    let claim = ir.load(Type::U32, word(0, Sharing::Volatile));
    ir.by(BinaryOp::Ne, claim, 0)
}

/// A scalar as a word of a message.
pub(super) fn bits(ir: &mut Builder, value: Operand) -> Operand {
    let ty = value.ty();
    let bits = if ty.is_float() { ir.reinterpret(value, ty.unsigned()) } else { value };
    ir.cast(bits, Type::U64)
}

/// Runs `fill` in the one thread that gets to write its `mark` into the record.
pub(super) fn claim(ir: &mut Builder, mark: Operand, fill: &mut dyn FnMut(&mut Builder)) {
    // The record may be in host memory, so it is read before it is contended for.
    let is_claimed = has_faulted(ir);
    let is_free = ir.not(is_claimed);
    ir.when(is_free, &mut |ir| {
        let (access, expected) = (word(0, Sharing::Racy), Some(Operand::zero(Type::U32)));
        let claim = Op::Atomic { op: AtomicOp::CompareSwap, access, expected, value: mark };
        let before = ir.op(Type::U32, claim);
        let is_first = ir.by(BinaryOp::Eq, before, 0);
        ir.when(is_first, fill);
    });
}

/// The code that all faults of a stretch of a kernel share.
#[derive(Clone, Copy)]
pub struct Handler {
    label: Label,
    width: usize,
    /// What is added to the number of a message.
    pub first_message: u32,
}

impl Handler {
    /// Starts a stretch of code whose faults have up to `width` values. That code must end in a
    /// jump, or it would run on into the handler.
    pub fn open(ir: &mut Builder, width: usize) -> Self {
        Self { label: ir.open_block(), width, first_message: 0 }
    }

    /// The same handler for an inlined kernel, whose messages are numbered from `first_message`.
    pub fn numbering_from(self, first_message: u32) -> Self {
        Self { first_message, ..self }
    }

    pub fn fault(self, ir: &mut Builder, message: u32, values: &[Operand]) {
        let mut words =
            vec![Operand::integer(Type::U32, (self.first_message + message + 1).into())];
        words.extend(values.iter().map(|&value| bits(ir, value)));
        words.resize(1 + self.width, Operand::size(0));
        ir.jump(self.label, words);
    }

    /// Ends the stretch. What is appended next runs after a fault.
    pub fn close(self, ir: &mut Builder) {
        let words = ir.close_block(&[&[Type::U32][..], &vec![Type::U64; self.width]].concat());
        claim(ir, words[0], &mut |ir| {
            for (number, &value) in words.iter().enumerate().skip(1) {
                ir.push(Stmt::Store { access: word(number, Sharing::Racy), value });
            }
        });
    }

    /// Runs `body`, and goes on after it also if it faults.
    pub fn around(ir: &mut Builder, width: usize, body: &mut dyn FnMut(&mut Builder, Self)) {
        let (done, handler) = (ir.open_block(), Self::open(ir, width));
        body(ir, handler);
        ir.jump(done, Vec::new());
        handler.close(ir);
        ir.close_block(&[]);
    }
}
