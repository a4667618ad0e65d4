//! Register allocation, in one walk over a function.
//!
//! When registers run out, the value whose next use is furthest away is evicted. That takes no
//! instruction: a value that is ever reloaded is stored once, where it is defined. A loop starts
//! with its parameters in registers, and with as many values from outside as its own leave room
//! for.
//!
//! Until [`layout`](super::layout), a slot has the number of its value.

use super::{
    Address, Class, Condition, Label, Machine, Op, Value,
    function::{Function, Instruction, Source},
    liveness::Liveness,
    moves::Move,
    step::{Place, Step},
};
use crate::{sorting::sort_by_key, types::Type};
use smallvec::SmallVec;
use std::{cmp::Reverse, ops::Range};

const CLASSES: [Class; 3] = [Class::Integer, Class::Vector, Class::Mask];
/// How many registers of each class a loop's parameters must leave free for its body.
const WORKING_REGISTERS: usize = 3;

pub(super) enum Item {
    Step(Step),
    /// A value has just been computed here. If it turns out to be spilled, its store goes here.
    Defined(Value, Place),
    When {
        condition: Condition,
        ty: Type,
        operands: [Place; 2],
        is_cold: bool,
    },
    End,
    Jump(Label, Vec<Move>),
}

pub(super) struct Allocation {
    pub items: Vec<Item>,
    pub liveness: Liveness,
    pub is_spilled: Vec<bool>,
}

/// What each register of each class holds.
#[derive(Clone, Default)]
struct Registers([[Option<Value>; 32]; 3]);

impl Registers {
    fn find(&self, class: Class, value: Value) -> Option<u8> {
        self.0[class as usize].iter().position(|&own| own == Some(value)).map(|own| own as u8)
    }

    fn at(&mut self, class: Class, register: u8) -> &mut Option<Value> {
        &mut self.0[class as usize][usize::from(register)]
    }

    fn retain(&mut self, keeps: &dyn Fn(Value) -> bool) {
        for own in self.0.as_flattened_mut() {
            own.take_if(|value| !keeps(*value));
        }
    }
}

/// A forward jump. Its copies are known only once its label has been reached.
struct Edge<'a> {
    registers: Registers,
    values: &'a [Value],
    item: usize,
    is_cold: bool,
}

struct Allocator<'a> {
    function: &'a Function,
    machine: Machine,
    out: Allocation,
    position: usize,
    registers: Registers,
    /// What the registers held at each open branch, and whether that branch is cold.
    branches: Vec<(Registers, bool)>,
    /// By label: the jumps to a join, or the registers at the start of a loop.
    edges: Vec<Vec<Edge<'a>>>,
    headers: Vec<Option<Registers>>,
    /// For each parameter of a loop, the register that it has at the start of a round.
    homes: Vec<Option<u8>>,
    /// For each open loop, its `homes` as a bit for each register of each class. Other values avoid
    /// those.
    reserved: Vec<[u32; 3]>,
}

pub(super) fn allocate(function: &Function, machine: Machine) -> Allocation {
    let (values, labels) = (function.values.len(), function.parameters.len());
    let mut allocator = Allocator {
        function,
        machine,
        out: Allocation {
            items: Vec::new(),
            liveness: Liveness::of(function),
            is_spilled: vec![false; values],
        },
        position: 0,
        registers: Registers::default(),
        branches: Vec::new(),
        edges: (0..labels).map(|_| Vec::new()).collect(),
        headers: vec![None; labels],
        homes: vec![None; values],
        reserved: vec![[0; 3]],
    };
    for (position, instruction) in function.instructions.iter().enumerate() {
        allocator.position = position;
        allocator.instruction(instruction);
    }
    allocator.out
}

impl<'a> Allocator<'a> {
    fn instruction(&mut self, instruction: &'a Instruction) {
        let &Instruction { op, ty, result, .. } = instruction;
        match op {
            Op::Jump(label) => self.jump(label, &instruction.operands),
            Op::Join(label) => self.join(label),
            Op::Loop(label) => self.enter_loop(label, &instruction.operands),
            Op::EndLoop => _ = self.reserved.pop(),
            Op::When { condition, is_cold } => {
                let operands = self.operands(instruction);
                let operands = [operands[0], operands[1]];
                self.out.items.push(Item::When { condition, ty, operands, is_cold });
                self.branches.push((self.registers.clone(), is_cold || self.is_cold()));
            }
            Op::End => {
                self.registers = self.branches.pop().expect("an end has its branch").0;
                self.out.items.push(Item::End);
            }
            _ => {
                let operands = self.operands(instruction);
                let place = result.map(|result| self.define(result, instruction));
                self.out.items.push(Item::Step(Step::Do { op, ty, result: place, operands }));
                self.out.items.extend(result.zip(place).map(|own| Item::Defined(own.0, own.1)));
                if let Op::Call(_) = op {
                    self.registers = Registers::default();
                }
            }
        }
    }

    fn is_cold(&self) -> bool {
        self.branches.last().is_some_and(|branch| branch.1)
    }

    fn lives_on(&self, value: Value) -> bool {
        self.out.liveness.life(value).end > self.position
    }

    fn next_use(&self, value: Value) -> usize {
        self.out.liveness.life(value).next_use(self.position + 1)
    }

    fn held(&self, registers: &Registers, value: Value) -> Option<Place> {
        let class = self.function.class(value);
        let register = match value {
            Value::FRAME => self.machine.frame_register(),
            _ => registers.find(class, value)?,
        };
        Some(Place::Register(class, register))
    }

    /// Where to find a value that is in no register. Asking marks a computed value as spilled.
    fn stored(&mut self, value: Value) -> Place {
        match self.function.source(value) {
            Source::Integer(bits) => Place::Immediate(bits),
            Source::Pool(offset) => Place::Pool(offset),
            _ => {
                self.out.is_spilled[value.index()] = true;
                Place::Slot(value.0)
            }
        }
    }

    /// A register whose value no later instruction needs, and that holds none of `busy`, which are
    /// this instruction's inputs.
    fn free_register(&self, class: Class, busy: &[Value]) -> Option<u8> {
        let is_free = |&&register: &&u8| {
            let held = self.registers.0[class as usize][usize::from(register)];
            held.is_none_or(|value| !self.lives_on(value) && !busy.contains(&value))
        };
        let reserved = self.reserved.last().map_or(0, |own| own[class as usize]);
        let mut free = self.machine.registers(class).iter().filter(is_free);
        free.clone().find(|&register| reserved >> register & 1 == 0).or(free.next()).copied()
    }

    /// The best register to evict, whose value is needed last, and the distance to that use.
    fn victim(&self, class: Class, busy: &[Value]) -> (usize, u8) {
        let distance = |&register: &u8| {
            let value = self.registers.0[class as usize][usize::from(register)]?;
            // A value that is in memory anyway is cheaper to evict, since it needs no store.
            let is_stored = self.out.is_spilled[value.index()]
                || self.function.source(value) != Source::Computed;
            let distance = self.next_use(value) - self.position;
            (!busy.contains(&value))
                .then_some((distance.saturating_mul(1 + is_stored as usize), register))
        };
        let candidates = self.machine.registers(class).iter().filter_map(distance);
        candidates.max().expect("an instruction has fewer operands than a class has registers")
    }

    fn take_register(&mut self, value: Value, busy: &[Value]) -> Place {
        let class = self.function.class(value);
        let register =
            self.free_register(class, busy).unwrap_or_else(|| self.victim(class, busy).1);
        *self.registers.at(class, register) = Some(value);
        Place::Register(class, register)
    }

    fn in_register(&mut self, value: Value, busy: &[Value]) -> Place {
        self.held(&self.registers, value).unwrap_or_else(|| {
            let (from, to) = (self.stored(value), self.take_register(value, busy));
            let class = self.function.class(value);
            self.out.items.push(Item::Step(Step::Copy { class, to, from }));
            to
        })
    }

    fn operands(&mut self, instruction: &Instruction) -> SmallVec<[Place; 4]> {
        let (&Instruction { op, ty, memory, .. }, busy) = (instruction, instruction.inputs());
        let (mut places, mut has_memory) = (SmallVec::new(), memory.is_some());
        for (number, &value) in instruction.operands.iter().enumerate() {
            let class = self.function.class(value);
            let is_number = matches!(self.function.source(value), Source::Integer(_));
            let place = if is_number && number == 1 && memory.is_none() && op.takes_immediate() {
                self.stored(value)
            } else if let Some(place) = self.held(&self.registers, value) {
                place
            } else if !has_memory
                && !is_number
                && self.machine.reads_memory(op, ty, class, number)
                && (!self.lives_on(value) || self.free_register(class, &busy).is_none())
            {
                has_memory = true;
                self.stored(value)
            } else {
                self.in_register(value, &busy)
            };
            places.push(place);
        }
        if let Some(Address { base, index, scale, offset }) = memory {
            let mut number = |value| match self.in_register(value, &busy) {
                Place::Register(_, number) => number,
                _ => unreachable!("it has just got a register"),
            };
            places.push(Place::Memory {
                base: number(base),
                index: index.map(number),
                scale,
                offset,
            });
        }
        places
    }

    /// The register of the loop's parameter that `value` will be passed for. Computing it there
    /// saves a copy.
    fn wanted_register(&self, mut value: Value) -> Option<u8> {
        // The search has a limit, because parameters may be passed for each other in a circle.
        (0..8).find_map(|_| {
            value = self.out.liveness.life(value).passed_for?;
            self.homes[value.index()]
        })
    }

    fn define(&mut self, result: Value, instruction: &Instruction) -> Place {
        let class = self.function.class(result);
        if instruction.op.needs_own_register() {
            return self.take_register(result, &instruction.inputs());
        }
        let overwritten = instruction.operands.get(instruction.op.overwritten());
        let dying = overwritten.into_iter().chain(&instruction.operands);
        let dying = dying.filter_map(|&value| self.registers.find(class, value));
        let is_free = |&register: &u8| {
            self.registers.0[class as usize][usize::from(register)]
                .is_none_or(|own| !self.lives_on(own))
        };
        match self.wanted_register(result).into_iter().chain(dying).find(is_free) {
            Some(register) => {
                *self.registers.at(class, register) = Some(result);
                Place::Register(class, register)
            }
            None => self.take_register(result, &[]),
        }
    }

    /// The copies that a jump to `label` needs, to get from the registers `from` to the registers
    /// `to` and to pass `values` for the label's parameters.
    fn moves(
        &mut self,
        from: &Registers,
        to: &Registers,
        label: Label,
        values: &[Value],
    ) -> Vec<Move> {
        let parameters = &self.function.parameters[label.index()];
        let kept = to.0.as_flattened().iter().flatten().filter(|own| !parameters.contains(own));
        let pairs = parameters.iter().zip(values).chain(kept.map(|own| (own, own)));
        let pairs = pairs.filter(|pair| *pair.1 != Value::UNDEFINED);
        let place = |this: &mut Self, registers, value| {
            this.held(registers, value).unwrap_or_else(|| this.stored(value))
        };
        let moves = pairs.map(|(&target, &source)| Move {
            class: self.function.class(target),
            to: place(self, to, target),
            from: place(self, from, source),
        });
        moves.collect()
    }

    fn jump(&mut self, label: Label, values: &'a [Value]) {
        let (registers, item, is_cold) =
            (self.registers.clone(), self.out.items.len(), self.is_cold());
        let moves = match self.headers[label.index()].clone() {
            Some(header) => self.moves(&registers, &header, label, values),
            None => {
                self.edges[label.index()].push(Edge { registers, values, item, is_cold });
                Vec::new()
            }
        };
        self.out.items.push(Item::Jump(label, moves));
    }

    /// Decides what the registers hold where forward jumps meet. The last jump that is not cold
    /// keeps its registers, and the others copy to match.
    fn join(&mut self, label: Label) {
        let edges = std::mem::take(&mut self.edges[label.index()]);
        let model = edges.iter().rfind(|edge| !edge.is_cold).unwrap_or(&edges[0]);
        let mut registers = model.registers.clone();
        registers.retain(&|value| {
            let has_it = |edge: &Edge| edge.is_cold || self.held(&edge.registers, value).is_some();
            self.lives_on(value) && edges.iter().all(has_it)
        });
        self.registers = registers;
        let parameters = &self.function.parameters[label.index()];
        let mut homeless = Vec::new();
        for (&parameter, &value) in parameters.iter().zip(model.values) {
            let class = self.function.class(parameter);
            match model.registers.find(class, value).map(|own| self.registers.at(class, own)) {
                Some(register @ None) => *register = Some(parameter),
                _ => homeless.push(parameter),
            }
        }
        for parameter in homeless {
            let class = self.function.class(parameter);
            if let Some(register) = self.free_register(class, &[]) {
                *self.registers.at(class, register) = Some(parameter);
            }
        }
        let registers = self.registers.clone();
        for edge in &edges {
            let moves = self.moves(&edge.registers, &registers, label, edge.values);
            self.out.items[edge.item] = Item::Jump(label, moves);
        }
        self.start(label, false);
    }

    fn start(&mut self, label: Label, is_loop: bool) {
        self.out.items.push(Item::Step(Step::Mark { number: label.index(), is_loop }));
        for &parameter in &self.function.parameters[label.index()] {
            let place = self.held(&self.registers, parameter);
            self.out.items.extend(place.map(|place| Item::Defined(parameter, place)));
        }
    }

    fn enter_loop(&mut self, label: Label, initial: &[Value]) {
        let span = self.position..self.out.liveness.loop_ends[label.index()];
        let parameters = &self.function.parameters[label.index()];
        let (pressure, outside) = self.survey(&span);
        let (before, mut header, mut reserved) =
            (self.registers.clone(), Registers::default(), [0; 3]);
        for class in CLASSES {
            let all = self.machine.registers(class);
            let is_its = |value: &Value| self.function.class(*value) == class;
            let own = parameters.iter().copied().zip(initial.iter().copied());
            let mut own = Vec::from_iter(own.filter(|pair| is_its(&pair.0)));
            sort_by_key(&mut own, |pair| self.next_use(pair.0));
            own.truncate(all.len().saturating_sub(WORKING_REGISTERS));
            let unused = before.0[class as usize].iter().flatten().copied();
            let unused = unused.filter(|value| self.lives_on(*value) && !outside.contains(value));
            let room = all.len().saturating_sub(pressure[class as usize].max(own.len()));
            let kept = outside.iter().copied().filter(is_its).chain(unused).take(room);
            let mut homeless = Vec::new();
            for (value, source) in kept.map(|value| (value, value)).chain(own) {
                match before.find(class, source).map(|own| header.at(class, own)) {
                    Some(register @ None) => *register = Some(value),
                    _ => homeless.push(value),
                }
            }
            for &register in all {
                let held = header.at(class, register);
                *held = held.or_else(|| homeless.pop());
                if let Some(value) = held.filter(|value| parameters.contains(value)) {
                    self.homes[value.index()] = Some(register);
                    reserved[class as usize] |= 1 << register;
                }
            }
        }
        let moves = self.moves(&before, &header, label, initial);
        self.out.items.push(Item::Jump(label, moves));
        (self.registers, self.headers[label.index()]) = (header.clone(), Some(header));
        self.reserved.push(reserved);
        self.start(label, true);
    }

    /// Measures a loop. It gives the most registers of each class that the loop's own values need
    /// at once, and the values from outside that it uses, the most used first.
    fn survey(&self, span: &Range<usize>) -> ([usize; 3], Vec<Value>) {
        let (mut changes, mut outside) = (vec![[0_isize; 3]; span.len() + 1], Vec::new());
        for (position, instruction) in span.clone().zip(&self.function.instructions[span.clone()]) {
            let defined = match instruction.op {
                Op::Loop(label) | Op::Join(label) => &self.function.parameters[label.index()],
                _ => instruction.result.as_slice(),
            };
            for &value in defined {
                let (life, class) = (self.out.liveness.life(value), self.function.class(value));
                if life.uses_within(span) > 0 {
                    changes[position - span.start][class as usize] += 1;
                    changes[life.end.clamp(position, span.end) - span.start][class as usize] -= 1;
                }
            }
            outside.extend(instruction.inputs().into_iter().filter(|&value| {
                match self.function.source(value) {
                    Source::Computed => self.out.liveness.life(value).start < span.start,
                    source => matches!(source, Source::Pool(_)),
                }
            }));
        }
        let (mut live, mut most) = ([0; 3], [0; 3]);
        for (class, change) in changes.iter().flat_map(|own| own.iter().enumerate()) {
            live[class] += change;
            most[class] = most[class].max(live[class] as usize);
        }
        let uses = |value: Value| self.out.liveness.life(value).uses_within(span);
        sort_by_key(&mut outside, |&own| own);
        outside.dedup();
        outside.retain(|&value| uses(value) > 0);
        sort_by_key(&mut outside, |&value| Reverse(uses(value)));
        // If some values from outside must stay in memory, one more register is needed to load them
        // into.
        for class in CLASSES {
            let count = outside.iter().filter(|&&own| self.function.class(own) == class).count();
            let is_short = most[class as usize] + count > self.machine.registers(class).len();
            most[class as usize] += usize::from(is_short);
        }
        (most, outside)
    }
}
