//! How a block combines a round of a reduction in its workspace. At each step a thread makes one value
//! of a group of neighbours, and stores it in the other of two lists.

use super::{element_loop::least, operator::Operator};
use crate::{
    ir::{
        Access,
        BinaryOp::{Add, Div, Eq, Gt, Le, Mul, Sub},
        Build, Builder, LoopKind, Native, Operand, Sharing, Space, Stmt,
    },
    types::Type,
};

/// How many neighbours a thread combines in one step. Larger groups need fewer barriers, but more
/// copies of the operator.
const GROUP: usize = 8;
const GROUP_STATEMENTS: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Pairwise<'a> {
    operator: Operator<'a>,
    pub thread: Operand,
    pub threads: Operand,
    /// The block has one thread.
    is_alone: bool,
    group: usize,
    /// The slots that a group takes. One spare keeps a GPU's threads in different banks.
    pitch: usize,
    /// The slot at which the second list starts, and the slots of both.
    second: usize,
    slots: usize,
    /// The byte offset of the first scalar's slots. Those of the others follow.
    start: usize,
}

impl<'a> Pairwise<'a> {
    /// `ty` is the type of the indices of leaves.
    pub fn new(ir: &mut Builder, operator: Operator<'a>, ty: Type, is_alone: bool) -> Self {
        let combiner = operator.combiner;
        let group = if combiner.statements() <= GROUP_STATEMENTS { GROUP } else { 2 };
        let pitch = group + usize::from(group == GROUP && !is_alone);
        let second = combiner.round() / group * pitch;
        let slots = (second + second.div_ceil(group)).next_multiple_of(8);
        let start = ir.workspace(operator.types().iter().map(|ty| slots * ty.bytes()).sum());
        let [thread, threads] =
            [(Native::Thread, 0), (Native::Threads, 1)].map(|(which, alone)| {
                let value = ir.native(which, 2);
                if is_alone { Operand::integer(ty, alone) } else { ir.cast(value, ty) }
            });
        Self { operator, thread, threads, is_alone, group, pitch, second, slots, start }
    }

    fn constant(&self, value: usize) -> Operand {
        Operand::integer(self.thread.ty(), value as i128)
    }

    /// The place of each scalar of the value in `slot`.
    fn accesses(&self, ir: &mut Builder, slot: Operand) -> Vec<(Type, Access)> {
        let sharing = if self.is_alone { Sharing::Private } else { Sharing::Racy };
        let (slot, mut start) = (ir.cast(slot, Type::U64), self.start);
        let access = |ty: Type| {
            let offset = ir.offset(Operand::size(start), slot, Operand::size(ty.bytes()));
            start += self.slots * ty.bytes();
            (ty, Access::new(Space::Workspace, offset, sharing))
        };
        self.operator.types().into_iter().map(access).collect()
    }

    fn load(&self, ir: &mut Builder, slot: Operand) -> Vec<Operand> {
        self.accesses(ir, slot).into_iter().map(|(ty, access)| ir.load(ty, access)).collect()
    }

    fn quotient(&self, ir: &mut Builder, index: Operand) -> Operand {
        let unsigned = ir.cast(index, index.ty().unsigned());
        let quotient = ir.by(Div, unsigned, self.group);
        ir.cast(quotient, index.ty())
    }

    /// Stores a leaf of the round.
    pub fn store(&self, ir: &mut Builder, leaf: Operand, values: &[Operand]) {
        self.store_in(ir, self.constant(0), leaf, values);
    }

    fn store_in(&self, ir: &mut Builder, list: Operand, index: Operand, values: &[Operand]) {
        let mut slot = ir.no_wrap(Add, list, index);
        if self.pitch > self.group {
            let spares = self.quotient(ir, index);
            slot = ir.no_wrap(Add, slot, spares);
        }
        for ((_, access), &value) in self.accesses(ir, slot).into_iter().zip(values) {
            ir.push(Stmt::Store { access, value });
        }
    }

    fn barrier(&self, ir: &mut Builder) {
        if !self.is_alone {
            ir.barrier();
        }
    }

    pub fn in_first_thread(&self, ir: &mut Builder, body: &mut dyn FnMut(&mut Builder)) {
        let is_first = ir.by(Eq, self.thread, 0);
        ir.when(is_first, body);
    }

    /// Combines the first `len` leaves, and runs `then` with their total in the first thread. No
    /// other thread writes the first slot of a list before the next barrier, so the next round can
    /// start without waiting for `then`.
    pub fn combine(
        &self,
        ir: &mut Builder,
        len: Operand,
        then: &mut dyn FnMut(&mut Builder, &[Operand]),
    ) {
        let (done, kind) = (ir.open_block(), LoopKind { stays_rolled: true, ..Default::default() });
        let (again, params) = ir.open_loop(vec![len, self.constant(0)], kind);
        let (len, from) = (params[0], params[1]);
        self.barrier(ir);
        let is_over = ir.by(Le, len, 1);
        ir.when(is_over, &mut |ir| ir.jump(done, vec![from]));
        let to = ir.no_wrap(Sub, self.constant(self.second), from);
        let groups = self.step(ir, len, [from, to]);
        ir.jump(again, vec![groups, to]);
        ir.close_loop();
        let list = ir.close_block(&[len.ty()])[0];
        self.in_first_thread(ir, &mut |ir| {
            let total = self.load(ir, list);
            then(ir, &total);
        });
    }

    /// Combines each group of the list at `from` into the list at `to`, and gives the length of
    /// that.
    fn step(&self, ir: &mut Builder, len: Operand, [from, to]: [Operand; 2]) -> Operand {
        let combine = |ir: &mut Builder, number, len: Option<Operand>| {
            let before = ir.no_wrap(Mul, number, self.constant(self.pitch));
            let first = ir.no_wrap(Add, from, before);
            let last = len.map(|len| ir.no_wrap(Sub, len, self.constant(1)));
            let values = Vec::from_iter((0..self.group).map(|member| {
                let member = self.constant(member);
                let member = last.map_or(member, |last| least(ir, member, last));
                let slot = ir.no_wrap(Add, first, member);
                self.load(ir, slot)
            }));
            let total = self.operator.tree(ir, &values, len);
            self.store_in(ir, to, number, &total);
        };
        let (whole, kind) = (
            self.quotient(ir, len),
            LoopKind { stays_rolled: !self.is_alone, ..Default::default() },
        );
        ir.count_up([self.thread, whole, self.threads], kind, &mut |ir, at| combine(ir, at, None));
        let taken = ir.no_wrap(Mul, whole, self.constant(self.group));
        let rest = ir.no_wrap(Sub, len, taken);
        let has_rest = ir.by(Gt, rest, 0);
        ir.when(has_rest, &mut |ir| {
            self.in_first_thread(ir, &mut |ir| combine(ir, whole, Some(rest)));
        });
        let extra = ir.cast(has_rest, len.ty());
        ir.no_wrap(Add, whole, extra)
    }
}
