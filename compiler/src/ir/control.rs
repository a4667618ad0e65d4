//! Branches, loops and variables for passes that write code of their own.

use super::{BinaryOp, Build, Builder, LoopKind, Op, Operand, Stmt, Var, Variable};
use crate::types::Type;

type Arm<'f> = &'f mut dyn FnMut(&mut Builder) -> Vec<Operand>;

impl Builder {
    pub fn when(&mut self, condition: Operand, body: &mut dyn FnMut(&mut Self)) {
        if self.open_if(condition) {
            body(self);
            self.close_if();
        }
    }

    /// Gives the values of whichever arm ran, which have these types.
    pub fn if_else(
        &mut self,
        condition: Operand,
        types: &[Type],
        then: Arm,
        otherwise: Arm,
    ) -> Vec<Operand> {
        let done = self.open_block();
        self.when(condition, &mut |ir| {
            let values = then(ir);
            ir.jump(done, values);
        });
        let values = otherwise(self);
        self.jump(done, values);
        self.close_block(types)
    }

    /// Runs `body` with `start`, `start + step` and so on while that is below `end`, and gives the
    /// first that is not. That one must fit the type too.
    pub fn count_up(
        &mut self,
        [start, end, step]: [Operand; 3],
        kind: LoopKind,
        body: &mut dyn FnMut(&mut Self, Operand),
    ) -> Operand {
        let done = self.open_block();
        let (again, params) = self.open_loop(vec![start], kind);
        let (index, ty) = (params[0], start.ty());
        let is_over = self.binary(BinaryOp::Ge, index, end);
        self.when(is_over, &mut |ir| ir.jump(done, vec![index]));
        body(self, index);
        let next = match ty.is_signed() {
            true => self.no_wrap(BinaryOp::Add, index, step),
            false => self.binary(BinaryOp::Add, index, step),
        };
        self.jump(again, vec![next]);
        self.close_loop();
        self.close_block(&[ty])[0]
    }

    /// Declares a variable of one scalar, which a later `promote` makes into temporaries.
    pub fn scalar(&mut self, initial: Operand) -> Local {
        let ty = initial.ty();
        let scalar = Local { var: self.variable(Variable { ty, len: 1 }), ty };
        self.push(Stmt::Declare { var: scalar.var });
        self.set(scalar, initial);
        scalar
    }

    pub fn read(&mut self, Local { var, ty }: Local) -> Operand {
        self.op(ty, Op::Get { var, index: Operand::size(0) })
    }

    pub fn set(&mut self, scalar: Local, value: Operand) {
        self.push(Stmt::Set { var: scalar.var, index: Operand::size(0), value });
    }

    pub fn barrier(&mut self) {
        self.push(Stmt::Barrier { origin: None });
    }
}

/// A variable of one element.
#[derive(Clone, Copy)]
pub struct Local {
    var: Var,
    ty: Type,
}
