//! The loops of a block kernel: over blocks, over the [`regions`](crate::passes::lanes::regions)
//! between barriers, and over the gangs of a block.

use super::{
    Assembly, Body, Context, Gang, Held, Task,
    elements::{each_row, least, repeat},
    frame,
    statement::parameter,
};
use crate::{
    ir::{Access, Operand, Sharing, Space, walk},
    machine::{Address, Class, Condition, Label, Op, Value},
    passes::lanes::{COUNT, NEXT, STATE},
    types::Type,
};

fn in_workspace(offset: usize) -> Address {
    Address::in_frame(frame::WORKSPACE + offset)
}

struct Block<'a> {
    context: &'a Context<'a>,
    task: &'a Task,
    regions: &'a [Body],
    /// Whether some barrier counts the threads for which a condition holds.
    counts: bool,
    index: [Value; 3],
}

pub(super) fn blocks(code: &mut Assembly, context: &Context, regions: &[Body], task: &Task) {
    let [start, end] = frame::COLUMNS.map(|own| parameter(code, own));
    let is_count =
        |access: &Access| (access.space, access.offset) == (Space::Workspace, Operand::size(COUNT));
    let counts =
        regions.iter().any(|own| own.kernel.contains(&|stmt| stmt.access().is_some_and(is_count)));
    let zero = code.integer(0);
    code.store(Type::U64, zero, in_workspace(COUNT + NEXT));
    each_row(code, &mut |code, [z, y]| {
        repeat(code, start, end, &mut |code, x| {
            let block = Block { context, task, regions, counts, index: [z, y, x] };
            block.region(code, 0);
            if regions.len() > 1 {
                let (done, (again, _)) = (code.open_block(), code.open_loop(&[]));
                let state = code.load(Type::U64, in_workspace(STATE));
                let is_over = code.not(state);
                code.jump_if(is_over, done, &[]);
                block.dispatch(code, state, 1..regions.len(), again);
                code.close_loop();
                code.close_block(done);
            }
            code.by(Op::Add, Type::U64, x, 1)
        });
    });
    if context.plan.streams {
        code.effect(Op::Fence);
    }
}

impl Block<'_> {
    /// Runs the region whose number is `state`, which it finds by a binary search among `numbers`.
    fn dispatch(
        &self,
        code: &mut Assembly,
        state: Value,
        numbers: std::ops::Range<usize>,
        again: Label,
    ) {
        if numbers.len() == 1 {
            self.region(code, numbers.start);
            return code.jump(again, &[]);
        }
        let middle = numbers.start.midpoint(numbers.end);
        let is_early = code.by(Op::Compare(Condition::Lt), Type::U64, state, middle as u64);
        code.when(is_early, &mut |code| self.dispatch(code, state, numbers.start..middle, again));
        self.dispatch(code, state, middle..numbers.end, again);
    }

    fn region(&self, code: &mut Assembly, number: usize) {
        let (body, mut given) = (&self.regions[number], Vec::new());
        let mut written = Vec::from_iter(self.counts.then_some(COUNT + NEXT));
        walk(&body.kernel.body, &mut |stmt| {
            let Some(access) = stmt.access().filter(|access| access.space == Space::Workspace)
            else {
                return;
            };
            let Some(offset) = access.offset.known().map(|offset| offset as usize) else { return };
            match (access.sharing, stmt.results()) {
                (Sharing::Racy, _) if !written.contains(&offset) => written.push(offset),
                (Sharing::Constant, &[result]) if result.ty.is_float() => {
                    let value =
                        code.read(Op::Splat, result.ty, Class::Vector, &[], in_workspace(offset));
                    given.push((offset, Held::Vectors([value][..].into())));
                }
                (Sharing::Constant, &[result]) => {
                    let value = code.load(result.ty, in_workspace(offset));
                    given.push((offset, Held::Sum(super::sum::Sum::of(code, value))));
                }
                _ => {}
            }
        });
        let zero = code.integer(0);
        self.along(code, 0, [zero; 3], &mut |code, first| {
            let (axis, plan) = (self.task.axis(), self.context.plan);
            let len = self.task.threads[axis];
            let count = (!len.is_multiple_of(plan.lanes())).then(|| {
                let [len, lanes] = [len, plan.lanes()].map(|own| code.integer(own as u64));
                let left = code.op(Op::Sub, Type::U64, &[len, first[axis]]);
                least(code, left, lanes)
            });
            let mut gang = Gang::new(code, self.context, body, plan.vectors);
            (gang.first, gang.block, gang.given, gang.streams) =
                (first, self.index, given.clone(), plan.streams);
            count.inspect(|&count| gang.limit(count));
            gang.run();
        });
        for offset in written {
            let next = code.load(Type::U64, in_workspace(offset));
            code.store(Type::U64, next, in_workspace(offset - NEXT));
            if offset == COUNT + NEXT {
                code.store(Type::U64, zero, in_workspace(offset));
            }
        }
    }

    /// Loops over the block's gangs, from `axis` inwards, and calls `gang` with the first thread of
    /// each.
    fn along(
        &self,
        code: &mut Assembly,
        axis: usize,
        mut first: [Value; 3],
        gang: &mut dyn FnMut(&mut Assembly, [Value; 3]),
    ) {
        let Some(&len) = self.task.threads.get(axis) else { return gang(code, first) };
        let step = if axis == self.task.axis() { self.context.plan.lanes() } else { 1 };
        if len <= step {
            return self.along(code, axis + 1, first, gang);
        }
        let end = code.integer(len as u64);
        repeat(code, first[axis], end, &mut |code, at| {
            first[axis] = at;
            self.along(code, axis + 1, first, gang);
            code.by(Op::Add, Type::U64, at, step as u64)
        });
    }
}
