//! Appends instructions. It folds constants, reuses a value that is in scope, and computes each
//! before the loops that do not change it.

use super::{
    Address, Class, Condition, Label, Machine, Op, Value,
    function::{Function, Instruction, Source},
};
use crate::{ir::evaluate::Wrap, types::Type};
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq)]
enum ScopeKind {
    Plain,
    Loop,
    /// It seldom runs, so nothing is moved out of it.
    Cold,
}

struct Scope {
    kind: ScopeKind,
    instructions: Vec<Instruction>,
    /// The pure values that were computed in this scope. They can be reused until it ends.
    computed: Vec<Value>,
}

pub struct Assembly {
    pub machine: Machine,
    function: Function,
    scopes: Vec<Scope>,
    /// For each value, the depth of its scope. `definitions` has its instruction, if that is pure.
    depths: Vec<usize>,
    definitions: Vec<Option<Instruction>>,
    computed: HashMap<Instruction, Value>,
    constants: HashMap<Vec<u8>, Value>,
    /// For each label of a block, the values of each jump to it.
    jumps: Vec<Vec<Vec<Value>>>,
    is_unreachable: bool,
}

impl Assembly {
    pub fn new(machine: Machine) -> Self {
        let (function, scopes, depths, definitions, computed, constants, jumps) =
            Default::default();
        let is_unreachable = false;
        let mut code = Self {
            machine,
            function,
            scopes,
            depths,
            definitions,
            computed,
            constants,
            jumps,
            is_unreachable,
        };
        code.open(ScopeKind::Plain);
        code.value(Class::Integer, Source::Frame, 0);
        code.value(Class::Vector, Source::Undefined, 0);
        code
    }

    pub(super) fn finish(mut self) -> Function {
        self.leave();
        Function { instructions: self.scopes.swap_remove(0).instructions, ..self.function }
    }

    fn value(&mut self, class: Class, source: Source, depth: usize) -> Value {
        self.function.values.push((class, source));
        self.depths.push(depth);
        self.definitions.push(None);
        Value(self.depths.len() as u32 - 1)
    }

    fn local(&mut self, class: Class) -> Value {
        self.value(class, Source::Computed, self.scopes.len() - 1)
    }

    pub fn class(&self, value: Value) -> Class {
        self.function.class(value)
    }

    /// The depth of the scope that a value is computed in. A deeper value changes more often.
    pub fn depth(&self, value: Value) -> usize {
        self.depths[value.index()]
    }

    pub fn is_reachable(&self) -> bool {
        !self.is_unreachable
    }

    pub fn integer(&mut self, bits: u64) -> Value {
        self.constant(bits.to_le_bytes().into())
    }

    /// The vector whose lanes have these bits.
    pub fn vector(&mut self, ty: Type, lane: &dyn Fn(usize) -> u64) -> Value {
        let mut bytes = Vec::new();
        for number in 0..self.machine.vector_bytes() / ty.bytes() {
            bytes.extend_from_slice(&lane(number).to_le_bytes()[..ty.bytes()]);
        }
        self.constant(bytes)
    }

    pub fn splat(&mut self, ty: Type, bits: u64) -> Value {
        self.vector(ty, &|_| bits)
    }

    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        let bits = if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() };
        self.splat(ty, bits)
    }

    /// A constant to go with `other`: an integer if that is in an integer register, and otherwise a
    /// vector.
    pub fn like(&mut self, other: Value, ty: Type, bits: u64) -> Value {
        match self.class(other) {
            Class::Integer => self.integer(Wrap::to(ty).apply(bits)),
            _ => self.splat(ty, bits),
        }
    }

    fn constant(&mut self, bytes: Vec<u8>) -> Value {
        if let Some(&known) = self.constants.get(&bytes) {
            return known;
        }
        let value = match <[u8; 8]>::try_from(&*bytes) {
            Ok(bits) => self.value(Class::Integer, Source::Integer(u64::from_le_bytes(bits)), 0),
            Err(_) => {
                let offset = self.function.pool.len() as u32;
                self.function.pool.extend(&bytes);
                self.value(Class::Vector, Source::Pool(offset), 0)
            }
        };
        self.constants.insert(bytes, value);
        value
    }

    pub fn known(&self, value: Value) -> Option<u64> {
        if let Source::Integer(bits) = self.function.source(value) { Some(bits) } else { None }
    }

    /// How a value was computed, if that was a pure operation which is still in scope.
    pub fn definition(&self, value: Value) -> Option<(Op, Type, &[Value])> {
        let own = self.definitions[value.index()].as_ref()?;
        Some((own.op, own.ty, &own.operands))
    }

    /// Computes an operation that touches no memory.
    pub fn op(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let mut instruction = Instruction::new(op, ty, operands);
        if op.is_commutative(ty)
            && matches!(self.function.source(operands[0]), Source::Integer(_) | Source::Pool(_))
        {
            instruction.operands.swap(0, 1);
        }
        let operands = &*instruction.operands;
        let class = operands.first().map_or(self.machine.mask_class(), |&own| self.class(own));
        if let Some(simpler) = self.simplified(op, ty, operands) {
            return simpler;
        }
        if !self.machine.has(op, ty, class) {
            return self.emulate(op, ty, operands);
        }
        let class = match op {
            Op::Compare(_) if class != Class::Integer => self.machine.mask_class(),
            Op::Select | Op::Splat | Op::FromInteger => Class::Vector,
            Op::First | Op::ToInteger | Op::MaskBits | Op::AnyLane => Class::Integer,
            _ => class,
        };
        self.pure(instruction, class)
    }

    /// As [`Self::op`], with a constant as the right operand.
    pub fn by(&mut self, op: Op, ty: Type, left: Value, right: u64) -> Value {
        let right = match op {
            Op::Shl | Op::Shr | Op::RotateLeft => self.integer(right),
            _ => self.like(left, ty, right),
        };
        self.op(op, ty, &[left, right])
    }

    /// Loads from memory that is valid and unchanged for the whole call. So the load may be reused,
    /// or moved out of loops.
    pub fn load_constant(&mut self, op: Op, ty: Type, address: Address) -> Value {
        let class = if op == Op::Splat { Class::Vector } else { Class::Integer };
        self.pure(Instruction { memory: Some(address), ..Instruction::new(op, ty, &[]) }, class)
    }

    fn pure(&mut self, mut instruction: Instruction, class: Class) -> Value {
        if let Some(&earlier) = self.computed.get(&instruction) {
            return earlier;
        }
        let least = instruction.inputs().iter().map(|&own| self.depth(own)).max().unwrap_or(0);
        let mut depth = self.scopes.len() - 1;
        for (inner, scope) in self.scopes.iter().enumerate().skip(least + 1).rev() {
            match scope.kind {
                ScopeKind::Loop => depth = inner - 1,
                ScopeKind::Cold => break,
                ScopeKind::Plain => {}
            }
        }
        let result = self.value(class, Source::Computed, depth);
        self.definitions[result.index()] = Some(instruction.clone());
        self.computed.insert(instruction.clone(), result);
        instruction.result = Some(result);
        self.scopes[depth].computed.push(result);
        self.scopes[depth].instructions.push(instruction);
        result
    }

    /// Reads memory into a register of this class. Unlike a constant's load, this one stays where
    /// it is.
    pub fn read(
        &mut self,
        op: Op,
        ty: Type,
        class: Class,
        operands: &[Value],
        at: Address,
    ) -> Value {
        let result = self.local(class);
        let instruction = Instruction::new(op, ty, operands);
        self.push(Instruction { result: Some(result), memory: Some(at), ..instruction });
        result
    }

    pub fn load(&mut self, ty: Type, at: Address) -> Value {
        self.read(Op::Load, ty, Class::Integer, &[], at)
    }

    pub fn load_vector(&mut self, ty: Type, at: Address) -> Value {
        self.read(Op::Load, ty, Class::Vector, &[], at)
    }

    pub fn write(&mut self, op: Op, ty: Type, operands: &[Value], at: Address) {
        self.push(Instruction { memory: Some(at), ..Instruction::new(op, ty, operands) });
    }

    pub fn store(&mut self, ty: Type, value: Value, at: Address) {
        self.write(Op::Store, ty, &[value], at);
    }

    /// An instruction with no operand and no result.
    pub fn effect(&mut self, op: Op) {
        self.push(Instruction::new(op, Type::U64, &[]));
    }

    pub fn leave(&mut self) {
        self.effect(Op::Return);
    }

    fn push(&mut self, instruction: Instruction) {
        if !self.is_unreachable {
            self.is_unreachable = matches!(instruction.op, Op::Jump(_) | Op::Return);
            self.innermost().push(instruction);
        }
    }

    fn innermost(&mut self) -> &mut Vec<Instruction> {
        &mut self.scopes.last_mut().expect("the function is a scope").instructions
    }

    fn open(&mut self, kind: ScopeKind) {
        self.scopes.push(Scope { kind, instructions: Vec::new(), computed: Vec::new() });
    }

    fn close(&mut self) {
        let scope = self.scopes.pop().expect("scopes are closed as they were opened");
        for value in scope.computed {
            self.definitions[value.index()].take().map(|own| self.computed.remove(&own));
        }
        self.innermost().extend(scope.instructions);
    }

    fn label(&mut self) -> Label {
        self.function.parameters.push(Vec::new());
        self.jumps.push(Vec::new());
        Label(self.jumps.len() as u32 - 1)
    }

    /// A comparison that is true if the integer register `holds` is not zero. If `holds` came from
    /// a comparison, it is that one.
    fn test(&mut self, holds: Value) -> (Condition, Type, [Value; 2]) {
        match self.definition(holds) {
            Some((Op::Compare(condition), ty, &[a, b])) => (condition, ty, [a, b]),
            _ => (Condition::Ne, Type::U64, [holds, self.integer(0)]),
        }
    }

    /// The opposite of an integer register that is 0 or 1.
    pub fn not(&mut self, holds: Value) -> Value {
        let (condition, ty, operands) = self.test(holds);
        self.op(Op::Compare(condition.negated()), ty, &operands)
    }

    /// `if holds { then } else { otherwise }`. `holds` is an integer register if the two values
    /// are, and a mask if they are vectors.
    pub fn select(&mut self, ty: Type, holds: Value, then: Value, otherwise: Value) -> Value {
        if self.class(holds) != Class::Integer {
            return self.op(Op::Select, ty, &[holds, then, otherwise]);
        }
        let (condition, ty, [a, b]) = self.test(holds);
        self.op(Op::Choose(condition), ty, &[a, b, then, otherwise])
    }

    /// Runs `body`, which ends in a jump or a return, if an integer register is not zero.
    pub fn when(&mut self, holds: Value, body: &mut dyn FnMut(&mut Self)) {
        if self.open_when(holds, false) {
            body(self);
            self.close_when();
        }
    }

    /// Starts a branch, and says whether it can be taken. Close it only if it can.
    pub fn open_when(&mut self, holds: Value, is_cold: bool) -> bool {
        if self.is_unreachable || self.known(holds) == Some(0) {
            return false;
        }
        let (condition, ty, operands) = self.test(holds);
        self.open(if is_cold { ScopeKind::Cold } else { ScopeKind::Plain });
        self.push(Instruction::new(Op::When { condition, is_cold }, ty, &operands));
        true
    }

    pub fn close_when(&mut self) {
        assert!(self.is_unreachable, "a branch ends in a jump");
        self.is_unreachable = false;
        self.effect(Op::End);
        self.close();
    }

    pub fn jump(&mut self, label: Label, values: &[Value]) {
        if !self.is_unreachable {
            self.jumps[label.index()].push(values.into());
            self.push(Instruction::new(Op::Jump(label), Type::U64, values));
        }
    }

    /// Jumps if an integer register is not zero.
    pub fn jump_if(&mut self, holds: Value, label: Label, values: &[Value]) {
        self.when(holds, &mut |code| code.jump(label, values));
    }

    pub fn open_block(&mut self) -> Label {
        self.open(ScopeKind::Plain);
        self.label()
    }

    /// Ends a block, and gives the values that its jumps pass. `None` if nothing jumps to it.
    pub fn close_block(&mut self, label: Label) -> Option<Vec<Value>> {
        let (start, jumps) =
            (self.scopes.len() - 2, std::mem::take(&mut self.jumps[label.index()]));
        let before = self.scopes[start].instructions.len();
        self.close();
        let (mut values, mut parameters, mut is_passed) = (jumps.first()?.clone(), vec![], vec![]);
        for (position, value) in values.iter_mut().enumerate() {
            let passed = || jumps.iter().map(|jump| jump[position]);
            *value = passed().find(|&own| own != Value::UNDEFINED).unwrap_or(*value);
            let is_agreed = passed().all(|own| own == *value || own == Value::UNDEFINED);
            is_passed.push(!is_agreed || self.depth(*value) > start);
            if is_passed[position] {
                *value = self.local(self.class(*value));
                parameters.push(*value);
            }
        }
        for jump in self.innermost()[before..].iter_mut().filter(|own| own.op == Op::Jump(label)) {
            let mut is_passed = is_passed.iter();
            jump.operands.retain(|_| is_passed.next() == Some(&true));
        }
        self.function.parameters[label.index()] = parameters;
        self.is_unreachable = false;
        self.effect(Op::Join(label));
        Some(values)
    }

    /// Starts a loop, and gives its label and parameters. A parameter whose initial value is
    /// undefined is a vector.
    pub fn open_loop(&mut self, initial: &[Value]) -> (Label, Vec<Value>) {
        self.open(ScopeKind::Loop);
        let label = self.label();
        let parameters = Vec::from_iter(initial.iter().map(|&own| self.local(self.class(own))));
        self.function.parameters[label.index()] = parameters.clone();
        self.push(Instruction::new(Op::Loop(label), Type::U64, initial));
        (label, parameters)
    }

    pub fn close_loop(&mut self) {
        if matches!(self.innermost().first(), Some(Instruction { op: Op::Loop(_), .. })) {
            self.innermost().push(Instruction::new(Op::EndLoop, Type::U64, &[]));
        }
        self.close();
    }
}
