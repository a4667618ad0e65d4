//! Combines a reduction's results in the order that every device keeps: neighbours, then neighbouring
//! pairs, and so on. Totals wait in the frame, with an array for each of their scalars.

use super::{
    Assembly, Body, Context, Gang, Held, MOST_LANES,
    elements::{least, repeat},
    frame,
    gang::lane_type,
    memory::Records,
    needs_scalar_code,
    statement::parameter,
    sum::Sum,
};
use crate::{
    Combiner, Program,
    analysis::Spread,
    ir::{Stmt, size},
    machine::{Address, Condition, InstructionSet, Machine, MachineCode, Op, Value},
    pipeline::{Form, InLanes},
    types::Type,
};

/// How many vectors of results are combined in registers.
pub const FAN: usize = 8;
/// A longer kernel or operator gets no folded function, since storing its totals is a small part of
/// its time.
const MAX_FOLDED_STATEMENTS: usize = 96;
/// The size of a batch of totals, which is chosen to stay in the first-level cache.
const BATCH_BYTES: usize = 16 << 10;

/// Where a reduction's totals are in the frame. There is an array for each scalar of the result's
/// type.
#[derive(Clone)]
pub struct Totals {
    /// For each scalar: its array's place in the frame, and the type of that array's elements.
    pub arrays: Vec<(usize, Type)>,
    /// How many totals may be combined in one call. It is a power of two.
    pub batch: usize,
}

impl Totals {
    /// The number of the first total of a batch. The caller keeps its own totals before it, with
    /// some to spare, because combining may overwrite up to a gang's worth after the last that it
    /// is given.
    pub const FIRST: usize = 2 * MOST_LANES;

    fn new(combiner: &Combiner, workspace_bytes: &mut usize) -> Self {
        let types = Vec::from_iter(combiner.scalars.iter().map(|scalar| lane_type(scalar.1)));
        let bytes: usize = types.iter().map(|ty| ty.bytes()).sum();
        let batch = 1 << (BATCH_BYTES / bytes).max(MOST_LANES).ilog2();
        let array = |ty: Type| {
            let start = workspace_bytes.next_multiple_of(64);
            *workspace_bytes = start + (Self::FIRST + batch + MOST_LANES) * ty.bytes();
            (frame::WORKSPACE + start, ty)
        };
        Self { arrays: types.into_iter().map(array).collect(), batch }
    }

    fn place(code: &mut Assembly, (start, ty): (usize, Type), total: &Sum) -> Sum {
        Sum::of(code, Value::FRAME)
            .moved(start as i64)
            .plus(code, total.clone().times(ty.bytes() as i64))
    }

    /// Stores each lane's `values` as a total, from the number `total` on. Inactive lanes store
    /// too.
    pub(super) fn store(&self, gang: &mut Gang, total: &Sum, values: &[Held]) {
        for (&array @ (_, ty), value) in self.arrays.iter().zip(values) {
            let first = Self::place(gang.code, array, total).address(gang.code, true);
            match value {
                Held::Sum(sum) if gang.code.machine.is_scalar => {
                    let value = sum.register(gang.code);
                    gang.code.store(ty, value, first);
                }
                _ => {
                    let op = if gang.code.machine.is_scalar { Op::StoreFirst } else { Op::Store };
                    for (number, part) in gang.vectors_of(value, ty).into_iter().enumerate() {
                        gang.code.write(
                            op,
                            ty,
                            &[part],
                            first.moved((number * gang.part_bytes(ty)) as isize),
                        );
                    }
                }
            }
        }
    }

    fn copy(&self, code: &mut Assembly, to: Value, values: &[Value]) {
        for (&(start, ty), &value) in self.arrays.iter().zip(values) {
            code.store(ty.unsigned(), value, Address::in_frame(start).indexed(to, ty.bytes()));
        }
    }

    fn one(&self, code: &mut Assembly, total: Value) -> Vec<Value> {
        let load = |&(start, ty): &(usize, Type)| {
            code.load(ty.unsigned(), Address::in_frame(start).indexed(total, ty.bytes()))
        };
        self.arrays.iter().map(load).collect()
    }
}

pub(super) struct Operator<'a> {
    combiner: &'a Combiner,
    body: Body,
    machine: Machine,
    pub totals: Totals,
}

impl<'a> Operator<'a> {
    /// Prepares the operator for lanes, and adds the room for it and its totals to
    /// `workspace_bytes`.
    pub fn new(
        program: &Program,
        combiner: &'a Combiner,
        form: &Form,
        set: InstructionSet,
        workspace_bytes: &mut usize,
    ) -> Self {
        let is_scalar = needs_scalar_code(combiner.program);
        let machine = if is_scalar { Machine::scalar(set) } else { Machine::vectors(set) };
        let (signature, spread) =
            (&combiner.program.signature, (!is_scalar).then_some(Spread::Arguments));
        let passes = InLanes {
            signature,
            threads: [1; 3],
            lanes: machine.lanes(),
            spread,
            can_fault: false,
        };
        let kernel = passes.operator(form, *workspace_bytes);
        *workspace_bytes = kernel.workspace_bytes;
        let first_message = program.messages.len() as u32;
        let body = Body { takes_values: true, first_message, ..Body::new(kernel, spread) };
        Self { combiner, body, machine, totals: Totals::new(combiner, workspace_bytes) }
    }

    /// Applies the operator in each lane of one vector, or only in the first `count`. The results
    /// are `None` if it always faults.
    fn combine<'g>(
        &'g self,
        code: &'g mut Assembly,
        context: &'g Context,
        operands: [Vec<Held>; 2],
        count: Option<Value>,
    ) -> (Gang<'g>, Option<Vec<Held>>) {
        let mut gang = Gang::new(code, context, &self.body, 1);
        for (param, values) in self.combiner.program.signature.params.iter().zip(operands) {
            gang.given.extend(
                self.combiner.scalars.iter().map(|scalar| param.slots.byte(scalar.0)).zip(values),
            );
        }
        count.inspect(|&count| gang.limit(count));
        let results = gang.run();
        (gang, results)
    }

    pub fn tree(&self, context: &Context) -> MachineCode {
        let mut assembly = Assembly::new(self.machine);
        let code = &mut assembly;
        let [first, count, result] =
            [frame::FIRST_TOTAL, frame::TOTALS, frame::RESULT].map(|own| parameter(code, own));
        let (done, (again, count)) = (code.open_block(), code.open_loop(&[count]));
        let is_over = code.by(Op::Compare(Condition::Le), Type::U64, count[0], 1);
        code.jump_if(is_over, done, &[]);
        let (pairs, is_odd) =
            (code.by(Op::Shr, Type::U64, count[0], 1), code.by(Op::And, Type::U64, count[0], 1));
        let last =
            Sum { terms: [(first, 1), (count[0], 1)][..].into(), constant: -1, ..Sum::default() }
                .register(code);
        let (last, zero) = (self.totals.one(code, last), code.integer(0));
        repeat(code, zero, pairs, &mut |code, pair| {
            let total =
                |times| Sum { terms: [(first, 1), (pair, times)][..].into(), ..Sum::default() };
            let mut loader = Gang::new(code, context, &self.body, 1);
            loader.is_uniform = self.machine.is_scalar;
            let mut operands = [Vec::new(), Vec::new()];
            for &array @ (_, ty) in &self.totals.arrays {
                let stride = if self.machine.is_scalar { 0 } else { 2 * ty.bytes() as i64 };
                let place = Sum { stride, ..Totals::place(loader.code, array, &total(2)) };
                let both = loader.load_records(&Records { place, ty, fields: 2, is_padded: true });
                operands.iter_mut().zip(both).for_each(|(all, own)| all.push(own));
            }
            let (left, lanes) = (
                code.op(Op::Sub, Type::U64, &[pairs, pair]),
                code.integer(self.machine.lanes() as u64),
            );
            let count = least(code, left, lanes);
            if let (mut gang, Some(results)) = self.combine(code, context, operands, Some(count)) {
                self.totals.store(&mut gang, &total(1), &results);
            }
            code.op(Op::Add, Type::U64, &[pair, lanes])
        });
        code.when(is_odd, &mut |code| {
            let (after, more) = (
                code.op(Op::Add, Type::U64, &[first, pairs]),
                code.by(Op::Add, Type::U64, pairs, 1),
            );
            self.totals.copy(code, after, &last);
            code.jump(again, &[more]);
        });
        code.jump(again, &[pairs]);
        code.close_loop();
        code.close_block(done);
        let total = self.totals.one(code, first);
        self.totals.copy(code, result, &total);
        assembly.assemble()
    }

    /// Generates the function that combines [`FAN`] vectors of results in registers. `None` if it
    /// would gain little.
    pub fn folded(&self, context: &Context, kernel: &Body) -> Option<MachineCode> {
        let is_short = |body: &Body| {
            size(&body.kernel.body) <= MAX_FOLDED_STATEMENTS
                && !body.kernel.contains(&|stmt| matches!(stmt, Stmt::Loop(_)))
        };
        if self.machine.is_scalar
            || self.machine != context.plan.machine
            || !is_short(kernel)
            || !is_short(&self.body)
        {
            return None;
        }
        let mut assembly = Assembly::new(self.machine);
        let code = &mut assembly;
        let [z, y, start, end, first] = [
            frame::PLANE,
            frame::ROWS[0],
            frame::COLUMNS[0],
            frame::COLUMNS[1],
            frame::FIRST_TOTAL,
        ]
        .map(|own| parameter(code, own));
        repeat(code, start, end, &mut |code, x| {
            if let Some(results) = self.subtotals(code, context, kernel, [z, y, x], 0..FAN) {
                let done = code.op(Op::Sub, Type::U64, &[x, start]);
                let done = code.by(Op::Shr, Type::U64, done, FAN.ilog2().into());
                let total = Sum { terms: [(first, 1), (done, 1)][..].into(), ..Sum::default() };
                self.totals.store(&mut Gang::new(code, context, &self.body, 1), &total, &results);
            }
            code.by(Op::Add, Type::U64, x, (FAN * self.machine.lanes()) as u64)
        });
        Some(assembly.assemble())
    }

    /// Runs the kernel for these `vectors` of indices after `first`, and combines their results
    /// into one vector of totals.
    fn subtotals(
        &self,
        code: &mut Assembly,
        context: &Context,
        kernel: &Body,
        first: [Value; 3],
        vectors: std::ops::Range<usize>,
    ) -> Option<Vec<Held>> {
        let as_vectors = |gang: &mut Gang, results: Vec<Held>| {
            let pairs = results.iter().zip(&self.totals.arrays);
            Vec::from_iter(pairs.map(|(own, array)| Held::Vectors(gang.vectors_of(own, array.1))))
        };
        if vectors.len() == 1 {
            let mut gang = Gang::new(code, context, kernel, 1);
            (gang.first, gang.skipped) = (first, vectors.start * self.machine.lanes());
            let starts_line = (vectors.start * self.machine.vector_bytes()).is_multiple_of(64)
                || kernel.mask_type == Type::U64;
            gang.prefetched = (context.plan.prefetches && starts_line).then(Vec::new);
            return gang.run().map(|results| as_vectors(&mut gang, results));
        }
        let middle = vectors.start.midpoint(vectors.end);
        let earlier = self.subtotals(code, context, kernel, first, vectors.start..middle)?;
        let mut operands =
            [earlier, self.subtotals(code, context, kernel, first, middle..vectors.end)?];
        // Shuffle so that each result is combined with its neighbour. That is needless if the order
        // cannot change the total.
        for (scalar, &(_, ty)) in
            self.totals.arrays.iter().enumerate().filter(|_| !self.combiner.is_orderless)
        {
            let [Held::Vectors(earlier), Held::Vectors(later)] =
                [0, 1].map(|own| operands[own][scalar].clone())
            else {
                continue;
            };
            let both = [&earlier[..], &later[..]].concat();
            for (all, is_odd) in operands.iter_mut().zip([false, true]) {
                all[scalar] = Held::Vectors(
                    both.chunks(2).map(|pair| code.op(Op::Unzip { is_odd }, ty, pair)).collect(),
                );
            }
        }
        let (mut gang, results) = self.combine(code, context, operands, None);
        results.map(|results| as_vectors(&mut gang, results))
    }
}
