//! One copy of a kernel's code, for a gang, and the registers that hold its values.

use super::{
    Body, Context, Parts,
    control::Scope,
    mask::{Mask, mask_type},
    part,
    prefetch::Round,
    sum::{Index, Sum},
};
use crate::{
    analysis::{Definitions, Shape},
    dense::DenseMap,
    ir::{Operand, Temp, evaluate::Wrap},
    machine::{Assembly, Op, Value},
    types::Type,
};

/// How a gang holds a value in registers. An integer of 8 or 16 bits is extended to lanes of 32
/// bits, according to its sign.
#[derive(Clone)]
pub(super) enum Held {
    /// An integer or `bool` that is linear. Also a 64-bit one whose vectors may never be needed,
    /// because it becomes an address.
    Sum(Sum),
    /// A value for each lane. If all lanes have the same, this is a single vector.
    Vectors(Parts),
    Mask(Mask),
}

pub(super) struct Gang<'a> {
    pub code: &'a mut Assembly,
    pub context: &'a Context<'a>,
    pub body: &'a Body,
    pub definitions: Definitions<'a>,
    /// How many vectors hold a 32-bit value of each lane.
    pub vectors: usize,
    /// The active lanes, or `None` if all are active. Code that touches memory runs only if some
    /// lane is.
    pub active: Option<Mask>,
    /// The index or thread of the first lane, and its block.
    pub first: [Value; 3],
    pub block: [Value; 3],
    /// How many lanes lie between `first` and this gang's own first lane. A reduction runs several
    /// gangs from one `first`.
    pub skipped: usize,
    /// Scalars that are in registers already, by their byte offset in the arguments or in the
    /// workspace.
    pub given: Vec<(usize, Held)>,
    /// Outputs that are only written are stored past the caches.
    pub streams: bool,
    /// The addresses that have a prefetch so far, or `None` if this gang has no prefetches.
    pub prefetched: Option<Vec<Sum>>,
    pub(super) round: Option<Round<'a>>,
    pub(super) held: DenseMap<Temp, Held>,
    pub(super) scopes: Vec<Scope<'a>>,
    /// For each open scope, the mask of the lanes that wait at its label, and then their values.
    pub(super) waiting: Vec<Value>,
    /// All lanes share the result of the statement at hand, so one vector is computed.
    pub(super) is_uniform: bool,
}

/// The type of the lanes that hold a number of this type.
pub(super) fn lane_type(ty: Type) -> Type {
    if ty.bits() >= 32 {
        ty
    } else if ty.is_signed() {
        Type::I32
    } else {
        Type::U32
    }
}

impl<'a> Gang<'a> {
    pub fn new(
        code: &'a mut Assembly,
        context: &'a Context,
        body: &'a Body,
        vectors: usize,
    ) -> Self {
        let zeros = [code.integer(0); 3];
        Self {
            code,
            context,
            body,
            definitions: Definitions::of(&body.kernel),
            vectors,
            active: None,
            first: zeros,
            block: zeros,
            skipped: 0,
            given: Vec::new(),
            streams: false,
            prefetched: None,
            round: None,
            held: DenseMap::default(),
            scopes: Vec::new(),
            waiting: Vec::new(),
            is_uniform: false,
        }
    }

    pub fn lanes(&self) -> usize {
        self.vectors * self.code.machine.lanes()
    }

    /// Leaves only the first `count` lanes active. `count` is an integer register, and is below
    /// 2^31.
    pub fn limit(&mut self, count: Value) {
        if !self.code.machine.is_scalar {
            let (ty, lanes) = (self.body.mask_type.signed(), Sum { stride: 1, ..Sum::default() });
            let [lanes, count] =
                [lanes, Sum::of(self.code, count)].map(|own| self.spread(&own, ty));
            let parts = self.map(Op::Compare(crate::machine::Condition::Lt), ty, &[&lanes, &count]);
            self.active = Some(self.varying_mask(&parts));
        }
    }

    /// How many vectors it takes to hold a value of this type for each lane.
    pub fn parts(&self, ty: Type) -> usize {
        if self.is_uniform || self.code.machine.is_scalar {
            1
        } else {
            self.vectors * ty.bytes().div_ceil(4)
        }
    }

    pub fn held(&mut self, operand: Operand) -> Held {
        match operand {
            Operand::Temp(temp) => self.held[temp].clone(),
            Operand::Constant(own) if own.ty.is_float() => {
                Held::Vectors([self.code.splat(own.ty, own.bits)][..].into())
            }
            Operand::Constant(own) => {
                Held::Sum(Sum::constant(Wrap::to(own.ty).apply(own.bits) as i64))
            }
        }
    }

    pub fn in_register(&self, value: Value) -> Held {
        Held::Sum(Sum::of(self.code, value))
    }

    /// The integer register of an integer or `bool` that all lanes share. For a linear one it is
    /// the first lane's.
    pub fn register(&mut self, operand: Operand) -> Value {
        match self.held(operand) {
            Held::Sum(sum) => sum.register(self.code),
            Held::Mask(mask) => self.any(&mask),
            Held::Vectors(parts) => self.code.op(Op::First, operand.ty(), &parts[..1]),
        }
    }

    /// An integer as a [`Sum`]. It must be linear, or have 64 bits.
    pub fn sum(&mut self, operand: Operand) -> Sum {
        match self.held(operand) {
            Held::Sum(sum) => sum,
            _ => Sum::indexed(self.vectors(operand), Type::U64, operand),
        }
    }

    pub fn mask(&mut self, operand: Operand, lanes: Type) -> Mask {
        match self.held(operand) {
            Held::Mask(mask) => mask,
            _ => {
                let flag = self.register(operand);
                self.spread_flag(flag, mask_type(lanes))
            }
        }
    }

    pub fn vectors(&mut self, operand: Operand) -> Parts {
        let held = self.held(operand);
        self.vectors_of(&held, operand.ty())
    }

    /// A value as vectors with lanes of the type `ty`. A `bool` becomes 0 or 1.
    pub fn vectors_of(&mut self, held: &Held, ty: Type) -> Parts {
        let (ty, count) = (lane_type(ty), self.parts(ty));
        match held {
            Held::Vectors(parts) => (0..count).map(|at| part(parts, at)).collect(),
            Held::Sum(sum) => self.spread(sum, ty),
            Held::Mask(mask) => {
                let [one, zero] = [1, 0].map(|bits| vec![self.code.splat(ty, bits); count]);
                self.blend(ty, mask, &one, &zero)
            }
        }
    }

    /// Computes the vectors of a [`Sum`], with each lane's own value.
    pub fn spread(&mut self, sum: &Sum, ty: Type) -> Parts {
        let (count, each) = (self.parts(ty), self.code.machine.vector_bytes() / ty.bytes());
        let is_in_vector = sum.stride != 0 || sum.terms.is_empty();
        let constant = if is_in_vector { sum.constant } else { 0 };
        let shared = (!sum.terms.is_empty()).then(|| {
            let shared = sum.moved(constant.wrapping_neg()).register(self.code);
            self.code.op(Op::Splat, ty, &[shared])
        });
        let index = sum.index.as_ref().map(|index| self.scaled(index));
        let part = |number: usize| {
            let lane = |lane: usize| {
                constant.wrapping_add(sum.stride.wrapping_mul((number * each + lane) as i64)) as u64
            };
            let steps = (constant != 0 || sum.stride != 0).then(|| self.code.vector(ty, &lane));
            let terms =
                [steps, shared, index.as_ref().map(|index| index[number])].into_iter().flatten();
            let total = terms.reduce(|a, b| self.code.op(Op::Add, ty, &[a, b]));
            total.unwrap_or_else(|| self.code.splat(ty, 0))
        };
        (0..count).map(part).collect()
    }

    fn scaled(&mut self, index: &Index) -> Parts {
        let wide = if index.ty == Type::U64 {
            index.parts.clone()
        } else {
            self.widened(&index.parts, index.ty, Type::U64)
        };
        let scale = index.scale as u64;
        let scaled = |own| match scale {
            1 => own,
            _ if scale.is_power_of_two() => {
                self.code.by(Op::Shl, Type::U64, own, scale.ilog2().into())
            }
            _ if index.ty == Type::U32 && scale <= u32::MAX.into() => {
                self.code.by(Op::MulHalves, Type::U64, own, scale)
            }
            _ => self.code.by(Op::Mul, Type::U64, own, scale),
        };
        wide.into_iter().map(scaled).collect()
    }

    /// From lanes of 32 bits to those of 64.
    pub fn widened(&mut self, parts: &[Value], from: Type, to: Type) -> Parts {
        let half = |at: usize| (Op::Widen { from, is_upper: at % 2 == 1 }, parts[at / 2]);
        (0..self.parts(to)).map(half).map(|(op, own)| self.code.op(op, to, &[own])).collect()
    }

    /// From lanes of 64 bits to those of 32, by an operation on two vectors.
    pub fn narrowed(&mut self, parts: &[Value], op: Op, to: Type) -> Parts {
        let pair = |at: usize| [part(parts, 2 * at), part(parts, 2 * at + 1)];
        (0..self.parts(to)).map(|at| self.code.op(op, to, &pair(at))).collect()
    }

    /// Does an operation to each vector of its operands.
    pub fn map(&mut self, op: Op, ty: Type, operands: &[&[Value]]) -> Parts {
        let each = |at: usize| Parts::from_iter(operands.iter().map(|own| own[at]));
        (0..operands[0].len()).map(|at| self.code.op(op, ty, &each(at))).collect()
    }

    /// The registers in which a jump passes `value` for `temp`.
    pub fn passed(&mut self, temp: Temp, value: Operand) -> Parts {
        let shape = self.body.shapes.get(temp.into());
        self.is_uniform = shape == Shape::UNIFORM;
        let parts = match temp.ty {
            ty if shape.is_linear() && !ty.is_float() => [self.register(value)][..].into(),
            Type::Bool => {
                let mask = self.mask(value, self.body.mask_type);
                self.mask_parts(&mask, self.body.mask_type)
            }
            _ => self.vectors(value),
        };
        self.is_uniform = false;
        parts
    }

    /// How many registers [`Self::passed`] gives for `temp`.
    pub fn width(&self, temp: Temp) -> usize {
        match self.body.shapes.get(temp.into()) {
            Shape::Linear(_) => 1,
            _ => self.parts(if temp.ty == Type::Bool { self.body.mask_type } else { temp.ty }),
        }
    }

    /// Binds `temps` to what was passed for them.
    pub fn receive(&mut self, temps: &[Temp], mut values: &[Value]) {
        for &temp in temps {
            let parts = values.split_off(..self.width(temp)).expect("each has been passed");
            let held = match self.body.shapes.get(temp.into()) {
                Shape::Linear(stride) if !temp.ty.is_float() => {
                    Held::Sum(Sum { stride, ..Sum::of(self.code, parts[0]) })
                }
                _ if temp.ty == Type::Bool => Held::Mask(self.varying_mask(parts)),
                _ => Held::Vectors(parts.into()),
            };
            self.held.insert(temp, held);
        }
    }
}
