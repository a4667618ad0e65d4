//! What every proof about one kernel starts from: the integers that decide its branches and
//! addresses, and how they are related.

use super::relations::Relations;
use crate::compiler::{
    Program,
    analysis::dependencies::Dependencies,
    dense::DenseMap,
    ir::{BinaryOp, Coordinate, Op, Operand, Operands, Space, Stmt, Temp, Var, walk},
    types::Type,
};

/// The number of a temporary or variable among those that a proof follows.
pub(super) type Slot = usize;

#[derive(Clone, Copy)]
pub(super) enum Name {
    Temp(Temp),
    Var(Var),
}

pub(super) struct Followed {
    pub name: Name,
    pub ty: Type,
    /// How a temporary is computed, if its operands still have those values wherever it is read.
    pub definition: Option<(Op, Operands)>,
    /// An earlier temporary with the same value.
    pub equal: Option<Slot>,
    /// The temporaries that are read from a variable.
    pub reads: Vec<Slot>,
    /// A variable that holds an outcome until a branch tests it, as `&&` and `Option` leave behind.
    pub is_flag: bool,
    /// It is computed from a thread's position.
    pub is_positional: bool,
    /// It is a byte offset into a region, which a GPU adds to a pointer in 64 bits anyway.
    pub is_offset: bool,
}

pub(super) struct Outline {
    temps: DenseMap<Temp, Slot>,
    variables: DenseMap<Var, Slot>,
    pub slots: Vec<Followed>,
    /// The words of a launch's arguments that they depend on.
    pub words: Vec<usize>,
}

impl Outline {
    pub fn of(program: &Program) -> Self {
        let (mut decisive, mut offsets) = (Vec::new(), Vec::new());
        walk(&program.body, &mut |stmt| match stmt {
            Stmt::Store(space, ..) | Stmt::Let(_, _, Op::Load(space) | Op::Atomic(_, space), _) => {
                decisive.push(stmt.operands()[0]);
                if matches!(space, Space::Parameter(number) if program.params[*number as usize].0.region().is_some())
                {
                    offsets.push(stmt.operands()[0]);
                }
            }
            Stmt::If(..) | Stmt::Set(..) | Stmt::Let(_, _, Op::Get(_) | Op::Select, _) => {
                decisive.push(stmt.operands()[0])
            }
            _ => {}
        });
        let reached = Dependencies::of(&program.body)
            .closure_through(decisive, |operand| !operand.ty().is_float());

        let mut outline = Self {
            temps: DenseMap::default(),
            variables: DenseMap::default(),
            slots: Vec::new(),
            words: Vec::new(),
        };
        walk(&program.body, &mut |stmt| match *stmt {
            Stmt::Let(temp, ty, op, _) if reached.temps.contains(temp) => {
                let slot = outline.follow(Name::Temp(temp), ty);
                match op {
                    Op::Argument(offset) => outline.words.push(offset / 8),
                    Op::Get(var) if program.variables[var.0 as usize].is_scalar() => {
                        let variable = outline.follow(Name::Var(var), ty);
                        outline.slots[variable].reads.push(slot);
                    }
                    _ => {}
                }
            }
            _ => {}
        });
        outline.words.sort_unstable();
        outline.words.dedup();
        Relations::new(&mut outline).body(&program.body);
        outline.mark_offsets(offsets);
        outline.mark_flags(program);
        while outline.spread_position(program) {}
        outline
    }

    pub fn slot(&self, operand: Operand) -> Option<Slot> {
        if let Operand::Temp(temp, _) = operand { self.temp(temp) } else { None }
    }

    pub fn temp(&self, temp: Temp) -> Option<Slot> {
        self.temps.get(temp).copied()
    }

    pub fn variable(&self, var: Var) -> Option<Slot> {
        self.variables.get(var).copied()
    }

    pub fn definition(&self, operand: Operand) -> Option<(Op, &[Operand])> {
        let (op, operands) = self.slots[self.slot(operand)?].definition.as_ref()?;
        Some((*op, operands))
    }

    /// The variable that a condition tests, if it is that simple.
    pub fn tested(&self, mut condition: Operand) -> Option<Slot> {
        loop {
            condition = match self.definition(condition)? {
                (Op::Get(var), _) => return self.variable(var),
                (Op::Unary(_), &[inner]) => inner,
                (Op::Binary(BinaryOp::Eq | BinaryOp::Ne), &[inner, Operand::Constant(_)]) => inner,
                _ => return None,
            };
        }
    }

    fn follow(&mut self, name: Name, ty: Type) -> Slot {
        let entry = match name {
            Name::Temp(temp) => self.temps.entry(temp),
            Name::Var(var) => self.variables.entry(var),
        };
        *entry.get_or_insert_with(|| {
            self.slots.push(Followed {
                name,
                ty,
                definition: None,
                equal: None,
                reads: Vec::new(),
                is_flag: false,
                is_positional: false,
                is_offset: false,
            });
            self.slots.len() - 1
        })
    }

    /// An offset is a sum of products of an index and a size.
    fn mark_offsets(&mut self, mut offsets: Vec<Operand>) {
        while let Some(offset) = offsets.pop() {
            let Some(slot) = self.slot(offset).filter(|&slot| !self.slots[slot].is_offset) else {
                continue;
            };
            match self.definition(offset) {
                Some((Op::Binary(BinaryOp::Add), terms)) => offsets.extend(terms),
                Some((Op::Binary(BinaryOp::Mul), _)) => {}
                _ => continue,
            }
            self.slots[slot].is_offset = true;
        }
    }

    fn mark_flags(&mut self, program: &Program) {
        walk(&program.body, &mut |stmt| {
            if let Stmt::If(condition, _) = stmt
                && let Some(slot) = self.tested(*condition)
            {
                self.slots[slot].is_flag = true;
            }
        });
        walk(&program.body, &mut |stmt| {
            if let Stmt::Set(var, _, value) = stmt
                && let Some(slot) = self.variable(*var)
            {
                self.slots[slot].is_flag &= value.ty() == Type::Bool || value.known().is_some();
            }
        });
    }

    /// Says whether it marked more.
    fn spread_position(&mut self, program: &Program) -> bool {
        let mut changed = false;
        walk(&program.body, &mut |stmt| {
            let is_marked =
                |slot: Option<Slot>| slot.is_some_and(|slot| self.slots[slot].is_positional);
            let from_operands =
                stmt.operands().into_iter().any(|operand| is_marked(self.slot(operand)));
            let (slot, is_positional) = match *stmt {
                Stmt::Set(var, ..) => (self.variable(var), from_operands),
                Stmt::Let(temp, _, op, _) => (
                    self.temp(temp),
                    match op {
                        Op::Coordinate(which, _) => matches!(
                            which,
                            Coordinate::Index | Coordinate::Thread | Coordinate::Block
                        ),
                        Op::Get(var) => is_marked(self.variable(var)),
                        Op::Load(_) | Op::Atomic(..) => false,
                        _ => from_operands,
                    },
                ),
                _ => return,
            };
            if let Some(slot) = slot.filter(|_| is_positional) {
                changed |= !std::mem::replace(&mut self.slots[slot].is_positional, true);
            }
        });
        changed
    }
}
