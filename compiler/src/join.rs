//! Makes one element kernel of several, which runs each of them in turn at its index.
//!
//! ```text
//! store param0[0], %0      %1 = load param1[0]            store param0[0], %0
//!                      +                            =>    %1 = load param0[0]
//! ```
//!
//! Where both were given one region, they now share a parameter. The element loop then keeps that element in a
//! register, and loads and stores it once. `runtime/graph/fusion.rs` decides when this is right.

use super::{
    Program,
    abi::header,
    defect::{Stack, compiling},
    inputs::Inputs,
    ir::{Builder, Op, Operand, Space, Stmt},
    passes::shape::inline,
    signature::Signature,
    types::Parameter,
};
use crate::error::Result;

/// One of the kernels that are joined.
pub struct Member<'a> {
    pub program: &'a Program,
    /// The joined kernel's parameter for each of its own that takes an argument. In a launch over
    /// ranges, one more follows: a value with the [`RangeWords`](super::abi::RangeWords).
    pub params: &'a [u16],
}

impl Member<'_> {
    /// The joined kernel's number for each of its own parameters, and for each of its words.
    fn renumbering(&self, joined: &Signature) -> (Vec<u16>, Vec<usize>) {
        let own = &self.program.signature;
        let (index, mut words) = (usize::from(own.has_index()), Vec::from_iter(0..header::WORDS));
        for &param in self.params {
            words.extend(joined.param(param).slots.words());
        }
        debug_assert_eq!(words.len(), own.words);
        ([&[u16::MAX][..index], self.params].concat(), words)
    }
}

/// Joins `members` into one kernel, which returns what the last of them does. Any fault is
/// attributed to the member `culprit`, since no other can have one.
/// `streams` are the parameters that are read past the cache.
pub fn join(
    name: &'static str,
    members: &[Member],
    params: &[Parameter],
    streams: &[u16],
    culprit: usize,
) -> Result<Program> {
    let mut inputs = Inputs::default();
    params.iter().for_each(|param| inputs.leaf(param.clone()));
    compiling(name, Stack::Deep, || {
        let (mut signature, mut messages) = (Signature::new(inputs), Vec::new());
        streams.iter().for_each(|&param| signature.params[usize::from(param)].is_streamed = true);
        let (mut ir, mut values) = (Builder::default(), Vec::new());
        for member in members {
            values = copy(&mut ir, member, &signature, messages.len() as u32);
            messages.extend_from_slice(&member.program.messages);
        }
        let results = values.iter().map(|value| value.ty()).collect();
        ir.push(Stmt::Return { values });
        members[culprit].program.joined(name, ir.finish(results), signature, messages)
    })
}

fn copy(ir: &mut Builder, member: &Member, joined: &Signature, first_message: u32) -> Vec<Operand> {
    let (kernel, (params, words)) = (member.program.kernel(), member.renumbering(joined));
    inline(ir, kernel, &kernel.results, None, &mut |to, stmt| {
        let is_renumbered =
            matches!(stmt, Stmt::Fault { .. } | Stmt::Let { op: Op::Argument { .. }, .. });
        if !is_renumbered && stmt.access().is_none() {
            return false;
        }
        let mut stmt = to.mapped(stmt);
        match &mut stmt {
            Stmt::Fault { message, .. } => *message += first_message,
            Stmt::Let { op: Op::Argument { offset }, .. } => {
                *offset = 8 * words[*offset / 8] + *offset % 8
            }
            _ => {}
        }
        if let Some(access) = stmt.access_mut()
            && let Space::Parameter(number) = &mut access.space
        {
            *number = params[usize::from(*number)];
            // What this member only reads, another may write.
            access.sharing = joined.sharing(access.space);
        }
        to.finish(stmt);
        true
    })
}
