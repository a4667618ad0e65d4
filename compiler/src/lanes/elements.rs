//! The loops of an element kernel. A row is cut into up to four stretches.
//!
//! ```text
//! | edge, masked | inside, whole gangs | inside, masked | edge, masked |
//! ```

use super::{
    Assembly, Body, Context, Gang, Task, Totals, frame,
    memory::region_start,
    statement::{entry, parameter},
    sum::Sum,
};
use crate::{
    Spacing,
    abi::header,
    ir::size,
    machine::{Condition, Op, Value},
    types::{Parameter, Type},
};

/// A kernel is compiled twice: without masks for whole gangs, and with them for the end of a row. A
/// kernel with more statements than this gains too little from the first copy.
const MAX_COPIED_STATEMENTS: usize = 3000;
/// A row may start with a short gang, so that all later stores are aligned. That pays only if the
/// row has this many gangs.
const LEAST_ALIGNED_GANGS: usize = 8;

pub(super) fn below(code: &mut Assembly, a: Value, b: Value) -> Value {
    code.op(Op::Compare(Condition::Lt), Type::U64, &[a, b])
}

pub(super) fn least(code: &mut Assembly, a: Value, b: Value) -> Value {
    let is_less = below(code, a, b);
    code.select(Type::U64, is_less, a, b)
}

/// Writes `at = start; while at < end { at = round(at) }`, and gives the final `at`.
pub(super) fn repeat(
    code: &mut Assembly,
    start: Value,
    end: Value,
    round: &mut dyn FnMut(&mut Assembly, Value) -> Value,
) -> Value {
    let done = code.open_block();
    let is_over = code.op(Op::Compare(Condition::Ge), Type::U64, &[start, end]);
    code.jump_if(is_over, done, &[start]);
    let (again, at) = code.open_loop(&[start]);
    let next = round(code, at[0]);
    let goes_on = below(code, next, end);
    code.jump_if(goes_on, again, &[next]);
    code.jump(done, &[next]);
    code.close_loop();
    code.close_block(done).map_or(start, |last| last[0])
}

/// Writes a loop over the rows that the frame asks for, and calls `row` with each one's `[z, y]`.
pub(super) fn each_row(code: &mut Assembly, row: &mut dyn FnMut(&mut Assembly, [Value; 2])) {
    let (z, [first, end]) =
        (parameter(code, frame::PLANE), frame::ROWS.map(|own| parameter(code, own)));
    repeat(code, first, end, &mut |code, y| {
        row(code, [z, y]);
        code.by(Op::Add, Type::U64, y, 1)
    });
}

struct Row<'a> {
    context: &'a Context<'a>,
    task: &'a Task,
    totals: Option<&'a Totals>,
    index: [Value; 2],
    columns: [Value; 2],
}

/// Writes the loops of an element kernel. The first of the `bodies` is for the interior of the
/// extent. If there is a second, it is for the margin, where more checks are left.
pub(super) fn elements(
    code: &mut Assembly,
    context: &Context,
    bodies: &[Body],
    task: &Task,
    totals: Option<&Totals>,
) {
    let columns = frame::COLUMNS.map(|own| parameter(code, own));
    each_row(code, &mut |code, index| {
        Row { context, task, totals, index, columns }.write(code, bodies)
    });
    if context.plan.streams {
        code.effect(Op::Fence);
    }
}

impl Row<'_> {
    fn write(&self, code: &mut Assembly, bodies: &[Body]) {
        let ([start, end], inner, edge) = (self.columns, &bodies[0], &bodies[bodies.len() - 1]);
        let (lanes, is_scalar) = (self.context.plan.lanes(), code.machine.is_scalar);
        let has_whole = !is_scalar
            && lanes <= self.task.most_lanes
            && size(&inner.kernel.body) <= MAX_COPIED_STATEMENTS;
        if !has_whole && bodies.len() == 1 {
            repeat(code, start, end, &mut |code, x| self.masked(code, edge, x, end));
            return;
        }
        let [low, high] = self.inside(code, has_whole && self.task.spacing == Spacing::EVEN);
        repeat(code, start, end, &mut |code, x| {
            let next = code.open_block();
            let is_early = below(code, x, low);
            let stop = code.select(Type::U64, is_early, x, high);
            let mut x = x;
            if has_whole {
                // A whole gang must start before `stop - (lanes - 1)`, which saturates at 0.
                let reserve = code.integer(lanes as u64 - 1);
                let reserve = least(code, reserve, stop);
                let last = code.op(Op::Sub, Type::U64, &[stop, reserve]);
                x = repeat(code, x, last, &mut |code, x| self.gang(code, inner, x, None));
            }
            if bodies.len() > 1 {
                x = repeat(code, x, stop, &mut |code, x| self.masked(code, inner, x, stop));
            }
            let is_over = code.op(Op::Compare(Condition::Ge), Type::U64, &[x, end]);
            code.jump_if(is_over, next, &[x]);
            let stop = code.select(Type::U64, is_early, low, end);
            let after = self.masked(code, edge, x, stop);
            code.jump(next, &[after]);
            code.close_block(next).map_or(end, |own| own[0])
        });
    }

    /// The range of this row's columns that lie in the interior. If it `may_align`, the start is
    /// moved on to the first column whose output is aligned to a cache line.
    fn inside(&self, code: &mut Assembly, may_align: bool) -> [Value; 2] {
        let ([mut low, mut high], end) = (self.columns, self.columns[1]);
        for (axis, margin) in
            self.task.proved.margin.into_iter().enumerate().filter(|own| own.1 > 0)
        {
            let (len, margin) =
                (entry(code, frame::WORDS, header::extent(axis)), code.integer(margin as u64));
            let last = code.op(Op::Sub, Type::U64, &[len, margin]);
            if axis == 2 {
                let is_early = below(code, low, margin);
                (low, high) =
                    (code.select(Type::U64, is_early, margin, low), least(code, high, last));
            } else {
                let (is_early, is_before_end) =
                    (below(code, self.index[axis], margin), below(code, self.index[axis], last));
                low = code.select(Type::U64, is_early, end, low);
                low = code.select(Type::U64, is_before_end, low, end);
            }
        }
        if let Some((address, bytes)) =
            self.output(code, low).filter(|_| may_align && self.totals.is_none())
        {
            let gap = address.times(-1).register(code);
            let gap = code.by(Op::And, Type::U32, gap, 63);
            let gap = code.by(Op::Shr, Type::U32, gap, bytes.ilog2().into());
            let far = code.by(
                Op::Add,
                Type::U64,
                low,
                (LEAST_ALIGNED_GANGS * self.context.plan.lanes()) as u64,
            );
            let (is_long, aligned) =
                (below(code, far, high), code.op(Op::Add, Type::U64, &[low, gap]));
            low = code.select(Type::U64, is_long, aligned, low);
        }
        [least(code, low, end), high]
    }

    /// The address in column `x` of the first `&mut` element of 4 or 8 bytes, and its size. That is
    /// the output which gangs are aligned to.
    fn output(&self, code: &mut Assembly, x: Value) -> Option<(Sum, usize)> {
        let (number, param, bytes) =
            self.context.signature.regions().find_map(|(number, param)| match &param.kind {
                Parameter::Element(layout, true) if matches!(layout.size, 4 | 8) => {
                    Some((number, param, layout.size))
                }
                _ => None,
            })?;
        let position = (3 - self.task.rank..2).fold(Sum::of(code, x), |position, axis| {
            let stride = entry(code, frame::WORDS, param.slots.launch_stride(axis));
            let before = code.op(Op::Mul, Type::U64, &[self.index[axis], stride]);
            position.plus(code, Sum::of(code, before))
        });
        Some((
            region_start(code, self.context, number).plus(code, position.times(bytes as i64)),
            bytes,
        ))
    }

    /// Writes a gang of one vector from column `x` on, with the lanes from `end` on masked off.
    fn masked(&self, code: &mut Assembly, body: &Body, x: Value, end: Value) -> Value {
        if code.machine.is_scalar {
            return self.gang(code, body, x, None);
        }
        let (left, lanes) =
            (code.op(Op::Sub, Type::U64, &[end, x]), code.integer(code.machine.lanes() as u64));
        let count = least(code, left, lanes);
        self.gang(code, body, x, Some(count))
    }

    /// Writes a gang from column `x` on, and gives the column after it. With a `count` it is one
    /// vector with only so many active lanes.
    fn gang(&self, code: &mut Assembly, body: &Body, x: Value, count: Option<Value>) -> Value {
        let plan = self.context.plan;
        let mut gang =
            Gang::new(code, self.context, body, if count.is_some() { 1 } else { plan.vectors });
        gang.first = [self.index[0], self.index[1], x];
        match count {
            Some(count) => gang.limit(count),
            None => {
                (gang.streams, gang.prefetched) = (plan.streams, plan.prefetches.then(Vec::new))
            }
        }
        if let (Some(results), Some(totals)) = (gang.run(), self.totals) {
            let (code, [start, end]) = (&mut *gang.code, self.columns);
            let [top, first] = [frame::ROWS[0], frame::FIRST_TOTAL].map(|own| parameter(code, own));
            let [rows, width] =
                [[self.index[1], top], [end, start]].map(|own| code.op(Op::Sub, Type::U64, &own));
            let before = code.op(Op::Mul, Type::U64, &[rows, width]);
            let terms = [(first, 1), (before, 1), (start, -1), (x, 1)][..].into();
            totals.store(&mut gang, &Sum { terms, ..Sum::default() }, &results);
        }
        let lanes = gang.lanes() as u64;
        let count = count.unwrap_or_else(|| code.integer(lanes));
        code.op(Op::Add, Type::U64, &[x, count])
    }
}
