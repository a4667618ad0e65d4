//! Makes a fault of it if the driver has ended a loop early.
//!
//! Such a driver counts the rounds of all loops together, and past its limit gives each only one.
//! So a last loop of two rounds finds out.
//!
//! ```text
//! ..                ..
//! return     =>     %1 = the rounds of a loop that counts to 2
//!                   if %1 != 2 { fault }
//!                   return
//! ```

use super::{conceal::unknown_zero, inline::inline};
use crate::compiler::{
    ir::{BinaryOp, Build, Builder, Kernel, LoopKind, Operand, Stmt},
    types::Type,
};

/// The number of that fault's message, which is none of the kernel's own.
pub(crate) const LOOP_WAS_CUT: u32 = u32::MAX - 1;

pub(crate) fn cut_loops(kernel: &Kernel) -> Kernel {
    let mut ir = Builder::default();
    ir.workspace(kernel.workspace_bytes);
    inline(&mut ir, kernel, &[], None, &mut |_, _| false);
    let zero = unknown_zero(&mut ir, 0);
    let (end, rounds) = (ir.by(BinaryOp::Add, zero, 2), ir.scalar(Operand::size(0)));
    let (start, step) = (Operand::zero(Type::U64), Operand::size(1));
    ir.count_up([start, end, step], LoopKind::default(), &mut |ir, _| {
        let before = ir.read(rounds);
        let after = ir.by(BinaryOp::Add, before, 1);
        ir.set(rounds, after);
    });
    let counted = ir.read(rounds);
    let was_cut = ir.binary(BinaryOp::Ne, counted, end);
    ir.when(was_cut, &mut |ir| ir.push(Stmt::Fault { message: LOOP_WAS_CUT, values: Vec::new() }));
    ir.finish(Vec::new())
}
