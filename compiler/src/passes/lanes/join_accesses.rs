//! Joins the accesses to a record's fields into one, where each lane has a record of its own.
//!
//! ```text
//! %1 = load param0[%0]
//! %2 = load param0[%0 + 4]    =>    %1, %2 = load param0[%0]
//! ```
//!
//! Neighbouring bytes become words first, unless they are too few to fill one.

use crate::{
    analysis::{Definitions, Shape, Shapes},
    id_map::{IdMap, IdSet},
    ir::{
        Access, BinaryOp, Build, Effect, Hook, Kernel, Op, Operand, Rewriter, Sharing, Stmt,
        rewrite,
    },
    sorting::sort_by_key,
    types::Type,
};

/// How many statements ahead to look for neighbouring fields, and how many operations deep into an
/// offset.
const MAX_STATEMENTS: usize = 256;
const MAX_DEPTH: usize = 6;

/// An offset as multiples of temporaries, by their numbers, and a constant.
#[derive(Default)]
struct Offset {
    terms: Vec<(u32, i64)>,
    constant: i64,
}

#[derive(Clone, Copy)]
struct Field<'a> {
    stmt: &'a Stmt,
    /// The position of its statement, counted from the first of the group.
    position: usize,
    at: i64,
    /// What is loaded or stored.
    value: Operand,
}

struct Joining<'a> {
    definitions: Definitions<'a>,
    shapes: &'a Shapes,
    /// For the statement that makes a joint access, all its fields in the order of memory. The
    /// group's other statements have an empty list, and are dropped.
    groups: IdMap<*const Stmt, Vec<Field<'a>>>,
    seen: IdSet<*const Stmt>,
    has_joined: bool,
}

pub fn join_accesses(kernel: &Kernel, shapes: &Shapes) -> Option<Kernel> {
    let (definitions, (groups, seen)) = (Definitions::of(kernel), Default::default());
    let mut joining = Joining { definitions, shapes, groups, seen, has_joined: false };
    let is_worth_it = kernel.contains(&|stmt| joining.scattered(stmt).is_some());
    is_worth_it.then(|| rewrite(kernel, &mut joining)).filter(|_| joining.has_joined)
}

impl<'a> Joining<'a> {
    /// The place and the value of a load or store whose lanes are neither the same nor side by side.
    fn scattered(&self, stmt: &Stmt) -> Option<(Access, Operand)> {
        let (access, value) = match *stmt {
            Stmt::Let { result, op: Op::Load { access } } => (access, result.into()),
            Stmt::Store { access, value } => (access, value),
            _ => return None,
        };
        let is_dense = match self.shapes.get(access.offset) {
            Shape::Linear(stride) | Shape::Mostly(stride) => {
                stride.unsigned_abs() <= value.ty().bytes() as u64
            }
            Shape::Varying => false,
        };
        (!is_dense && access.sharing != Sharing::Volatile).then_some((access, value))
    }

    fn add(&self, offset: &mut Offset, operand: Operand, factor: i64, depth: usize) {
        let op = self.definitions.op(operand).filter(|_| depth < MAX_DEPTH);
        let parts = match op {
            Some(&Op::Binary { op, left, right }) if operand.ty().bits() == 64 => {
                Some((op, left, right))
            }
            Some(&Op::NoWrap { op, left, right }) => Some((op, left, right)),
            Some(&Op::Cast { value }) if operand.ty().bits() == 64 && !value.ty().is_float() => {
                return self.add(offset, value, factor, depth + 1);
            }
            _ => None,
        };
        match (parts, operand) {
            (Some((BinaryOp::Add, left, right)), _) => {
                [left, right].into_iter().for_each(|own| self.add(offset, own, factor, depth + 1));
            }
            (Some((BinaryOp::Mul, left, right)), _) if let Some(by) = right.known() => {
                self.add(offset, left, factor.wrapping_mul(by as i64), depth + 1);
            }
            (_, Operand::Temp(temp)) => offset.terms.push((temp.id, factor)),
            (_, Operand::Constant(own)) => {
                offset.constant =
                    offset.constant.wrapping_add(factor.wrapping_mul(own.integer() as i64));
            }
        }
    }

    fn offset(&self, access: Access) -> Offset {
        let mut offset = Offset::default();
        self.add(&mut offset, access.offset, 1, 0);
        sort_by_key(&mut offset.terms, |&own| own);
        offset
    }

    /// Finds the accesses that can be joined with the first of `stmts`. Loads move up to the first
    /// of their group, and stores down to the last.
    fn find_groups(&mut self, stmts: &'a [Stmt], first: Access) {
        let (is_store, origin) = (matches!(stmts[0], Stmt::Store { .. }), self.offset(first));
        let mut fields = Vec::<Field>::new();
        for (position, stmt) in stmts.iter().enumerate().take(MAX_STATEMENTS) {
            let stores = matches!(stmt, Stmt::Store { .. });
            let field =
                self.scattered(stmt).filter(|own| own.0.space == first.space && stores == is_store);
            let field = field
                .map(|(access, value)| (self.offset(access), value))
                .filter(|own| own.0.terms == origin.terms);
            let field =
                field.map(|(offset, value)| (offset.constant.wrapping_sub(origin.constant), value));
            let may_pass = match stmt {
                Stmt::Let { op, .. } => {
                    op.effect() <= if is_store { Effect::Guarded } else { Effect::Reads }
                }
                _ => stores && first.sharing == Sharing::Constant,
            };
            match field.filter(|&(at, _)| fields.iter().all(|own| own.at != at)) {
                Some((at, value)) if self.seen.insert(stmt) => {
                    fields.push(Field { stmt, position, at, value })
                }
                _ if may_pass => {}
                _ => break,
            }
        }
        sort_by_key(&mut fields, |field| field.at);
        let are_neighbours = |a: &Field, b: &Field| {
            let bytes = a.value.ty().bytes();
            b.value.ty().bytes() == bytes && a.at.wrapping_add(bytes as i64) == b.at
        };
        for run in fields.chunk_by(are_neighbours) {
            let run = &run[..run.len() - run.len() % fields_in_word(run)];
            let place = |field: &&Field| {
                if is_store { usize::MAX - field.position } else { field.position }
            };
            if let Some(leader) = run.iter().min_by_key(place).filter(|_| run.len() > 1) {
                run.iter().for_each(|field| _ = self.groups.insert(field.stmt, Vec::new()));
                self.groups.insert(leader.stmt, run.to_vec());
                self.has_joined = true;
            }
        }
    }
}

/// How many of these neighbouring fields are packed into one 32-bit word.
fn fields_in_word(run: &[Field]) -> usize {
    let each = (4 / run[0].value.ty().bytes()).max(1);
    if run.len() < 4 && !run.len().is_multiple_of(each) { 1 } else { each }
}

impl<'a> Hook<'a> for Joining<'a> {
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        let stmt = &stmts[0];
        let Some((access, _)) = self.scattered(stmt) else { return 0 };
        if !self.seen.contains(stmt) {
            self.find_groups(stmts, access);
        }
        let Some(group) = self.groups.get(stmt) else { return 0 };
        let Some(own) = group.iter().find(|field| std::ptr::eq(field.stmt, stmt)) else { return 1 };
        let (offset, first) = (to.get(access.offset), group[0].value.ty());
        let offset = to.by(BinaryOp::Add, offset, group[0].at.wrapping_sub(own.at) as usize);
        let (access, each) = (Access { offset, ..access }, fields_in_word(group));
        let (words, ty) = (group.chunks(each), if each > 1 { Type::U32 } else { first });
        let shift = |number: usize| number * first.bits() as usize;
        if let Stmt::Store { .. } = stmt {
            let word = |fields: &[Field]| {
                let bits = fields.iter().enumerate().fold(
                    Operand::zero(ty.unsigned()),
                    |word, (number, field)| {
                        let value = to.get(field.value);
                        let bits = to.reinterpret(value, first.unsigned());
                        let bits = to.cast(bits, ty.unsigned());
                        let bits = to.by(BinaryOp::Shl, bits, shift(number));
                        to.binary(BinaryOp::Or, word, bits)
                    },
                );
                to.reinterpret(bits, ty)
            };
            let values = words.map(word).collect();
            to.push(Stmt::StoreVector { access, values });
            return 1;
        }
        let results = Vec::from_iter(words.clone().map(|_| to.temp(ty)));
        to.push(Stmt::LoadVector { results: results.clone(), access });
        for (fields, word) in words.zip(results) {
            for (number, field) in fields.iter().enumerate() {
                let bits = if number == 0 {
                    word.into()
                } else {
                    to.by(BinaryOp::Shr, word.into(), shift(number))
                };
                let value = to.reinterpret(bits, field.value.ty());
                to.bind_all(field.stmt.results(), &[value]);
            }
        }
        1
    }
}
