//! Splits off the rounds of a loop in which all lanes are still active, so that those need no mask.
//! It applies where the counter differs by a stride from lane to lane.
//!
//! ```text
//! loop (i = thread.x) {                loop (i = thread.x) {
//!   if not i < end { jump @0 }           if not vote.all i < end { jump @1 i }
//!   A(i)                        =>       A(i)
//! }                                    }
//!                                      loop (i = the rest) { .. as it was .. }
//! ```

use crate::{
    analysis::{Counter, Definitions, Direction, Shape, Shapes},
    ir::{BinaryOp, Build, Effect, Hook, Kernel, Op, Origin, Plain, Rewriter, Stmt, Vote, rewrite},
    types::Type,
};

/// A longer loop spends too little of its time on masks to be worth compiling twice.
const MAX_STATEMENTS: usize = 2000;

struct Splitting<'a> {
    definitions: Definitions<'a>,
    shapes: &'a Shapes,
    /// The test that the copy at hand leaves out.
    test: Option<&'a Stmt>,
}

pub fn whole_rounds(kernel: &Kernel, shapes: &Shapes) -> Option<Kernel> {
    let mut splitting = Splitting { definitions: Definitions::of(kernel), shapes, test: None };
    kernel
        .contains(&|stmt| splitting.counter(stmt).is_some())
        .then(|| rewrite(kernel, &mut splitting))
}

impl Splitting<'_> {
    fn counter<'s>(&self, stmt: &'s Stmt) -> Option<Counter<'s>> {
        let Stmt::Loop(own) = stmt else { return None };
        self.definitions.counter(own).filter(|counter| {
            let first = own.body.iter().find(|own| !matches!(own, Stmt::Let { op, .. } if op.effect() <= Effect::Reads));
            (counter.decides_alone && counter.direction == Direction::Below)
                && first.is_some_and(|first| std::ptr::eq(first, counter.test))
                && matches!(self.shapes.get(counter.param.into()), Shape::Linear(stride) if stride != 0)
                && self.shapes.is_uniform(counter.bound)
                && self.definitions.span(own.label).len() <= MAX_STATEMENTS
        })
    }
}

impl<'a> Hook<'a> for Splitting<'a> {
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        let (Stmt::Loop(own), Some(counter)) = (&stmts[0], self.counter(&stmts[0])) else {
            return self.test.is_some_and(|test| std::ptr::eq(test, &stmts[0])).into();
        };
        let (rest, initial) = (to.open_block(), to.get_all(&own.initial));
        let (again, params) = to.open_loop(initial, own.kind);
        to.bind_all(&own.params, &params);
        let [index, bound] = [counter.param.into(), counter.bound].map(|own| to.get(own));
        let (value, origin) = (to.binary(BinaryOp::Lt, index, bound), Origin { file: "", line: 0 });
        let go_on = to.op(Type::Bool, Op::Vote { vote: Vote::All, value, origin });
        let is_near_end = to.not(go_on);
        to.when(is_near_end, &mut |ir| ir.jump(rest, params.clone()));
        let outer = self.test.replace(counter.test);
        let next = to.copy_round(self, own, &params);
        self.test = outer;
        to.jump(again, next);
        to.close_loop();
        let params = to.close_for(&own.params);
        to.copy_loop(&mut Plain, own, &params);
        1
    }
}
