//! Copies one kernel into another.

use super::fault_record::Handler;
use crate::{
    ir::{Build, Builder, Hook, Kernel, Label, Op, Operand, Rewriter, Stmt},
    signature::Signature,
    types::Type,
};

type Change<'f> = &'f mut dyn FnMut(&mut Rewriter, &Stmt) -> bool;

struct Inlining<'f> {
    done: Label,
    results: usize,
    handler: Option<Handler>,
    change: Change<'f>,
}

/// Copies `kernel` into `ir`, and gives as many of its results as there are `types`. Its faults go
/// to `handler`, if there is one. `change` sees each statement first, and returns true if it has
/// written that itself.
pub fn inline(
    ir: &mut Builder,
    kernel: &Kernel,
    types: &[Type],
    handler: Option<Handler>,
    change: Change,
) -> Vec<Operand> {
    let mut inlining = Inlining { done: ir.open_block(), results: types.len(), handler, change };
    Rewriter::new(kernel, ir).copy(&mut inlining, &kernel.body);
    ir.close_block(types)
}

/// The same kernel, which returns only at its end.
pub fn with_one_return(kernel: &Kernel) -> Kernel {
    let mut ir = Builder::default();
    let values = inline(&mut ir, kernel, &kernel.results, None, &mut |_, _| false);
    ir.push(Stmt::Return { values });
    ir.finish(kernel.results.clone())
}

impl<'a> Hook<'a> for Inlining<'_> {
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        match (&stmts[0], self.handler) {
            (Stmt::Return { values }, _) => {
                let values = to.get_all(&values[..self.results]);
                to.jump(self.done, values);
            }
            (Stmt::Fault { message, values }, Some(handler)) => {
                let values = to.get_all(values);
                handler.fault(to, *message, &values);
            }
            (&Stmt::Let { result, op: Op::Open { message, printed } }, Some(handler)) => {
                let (message, printed) =
                    (handler.first_message + message, printed.map(|own| to.get(own)));
                let has_room = to.op(Type::Bool, Op::Open { message, printed });
                to.bind(result, has_room);
            }
            (stmt, _) => return (self.change)(to, stmt).into(),
        }
        1
    }
}

/// A kernel that takes only values, as a function.
#[derive(Clone, Copy)]
pub struct Callable<'a> {
    pub signature: &'a Signature,
    pub kernel: &'a Kernel,
}

impl Callable<'_> {
    /// Inlines a call. Each of the `arguments` lists the scalars that lie at these byte `offsets`
    /// of its type.
    pub(super) fn call(
        self,
        ir: &mut Builder,
        offsets: &[usize],
        arguments: &[&[Operand]],
        handler: Option<Handler>,
    ) -> Vec<Operand> {
        let mut given = Vec::new();
        for (param, scalars) in self.signature.params.iter().zip(arguments) {
            given.extend(offsets.iter().map(|&offset| param.slots.byte(offset)).zip(*scalars));
        }
        let types = Vec::from_iter(arguments[0].iter().map(|scalar| scalar.ty()));
        inline(ir, self.kernel, &types, handler, &mut |to, stmt| {
            let Stmt::Let { result, op: Op::Argument { offset } } = stmt else { return false };
            let found = given.iter().find(|given| given.0 == *offset);
            to.bind(*result, *found.expect("a function reads only its arguments").1);
            true
        })
    }
}
