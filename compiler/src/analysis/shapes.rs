//! How each value differs between the lanes of a *gang*: neighbouring indices or threads that a CPU
//! runs in step.

use super::Definitions;
use crate::{
    dense::{DenseMap, DenseSet},
    ir::{Access, BinaryOp, Coordinate, Kernel, Label, Op, Operand, Space, Stmt, Temp, Var, walk},
    signature::Signature,
    types::{Parameter, Type},
};

/// A longer stride counts as varying. It would gain nothing, and a whole gang's worth must fit an
/// address's displacement.
const LONGEST_STRIDE: u64 = 1 << 20;

/// How a value differs between lanes. It holds only for the lanes that are active where the value
/// is defined.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// Each lane has this much more than the one before, wrapping as the type does.
    Linear(i64),
    /// Usually linear with this step, as a clamped index is, but not always.
    Mostly(i64),
    Varying,
}

impl Shape {
    pub const UNIFORM: Self = Self::Linear(0);

    fn stride(self) -> Option<i64> {
        if let Self::Linear(stride) | Self::Mostly(stride) = self { Some(stride) } else { None }
    }

    pub fn is_linear(self) -> bool {
        matches!(self, Self::Linear(_))
    }

    fn new(stride: Option<i64>, is_sure: bool) -> Self {
        match stride.filter(|stride| stride.unsigned_abs() <= LONGEST_STRIDE) {
            Some(stride) if is_sure => Self::Linear(stride),
            Some(0) | None => Self::Varying,
            Some(stride) => Self::Mostly(stride),
        }
    }

    /// The shape of a value that may have either of two shapes.
    fn or(self, other: Self) -> Self {
        match (self.stride(), other.stride()) {
            _ if self == other => self,
            (Some(0), stride) | (stride, Some(0)) => Self::new(stride, false),
            (a, b) => Self::new(a.filter(|_| a == b), false),
        }
    }

    fn doubtful(self) -> Self {
        Self::new(self.stride(), false)
    }
}

/// What makes lanes differ, besides memory and [`Op::Lane`].
#[derive(Clone, Copy)]
pub enum Spread<'a> {
    /// The index or the thread, along this axis.
    Axis(usize),
    /// As `Axis`, for a kernel whose own elements have no addresses yet. Loads of those vary,
    /// whatever their offsets say.
    Unplaced(&'a Signature, usize),
    Arguments,
}

/// The shape of each value in a kernel. The default describes a gang of one.
#[derive(Default)]
pub struct Shapes {
    temps: DenseMap<Temp, Shape>,
    varying_variables: DenseSet<Var>,
    /// The labels that lanes may reach at different times, and where they therefore wait for each
    /// other.
    parted: DenseSet<Label>,
    /// The labels that only some of the entering lanes may reach, because others jump further out.
    narrowed: DenseSet<Label>,
}

/// A block, a loop, or a branch that only some lanes may take.
struct Scope<'a> {
    label: Option<Label>,
    is_loop: bool,
    /// For each jump to it, the values that it passes, and whether it leaves a loop on the way.
    jumps: Vec<(&'a [Operand], bool)>,
}

struct Analysis<'a> {
    shapes: Shapes,
    spread: Spread<'a>,
    scopes: Vec<Scope<'a>>,
    has_changed: bool,
}

impl Shapes {
    pub fn of(kernel: &Kernel, spread: Spread) -> Self {
        let mut analysis =
            Analysis { shapes: Self::default(), spread, scopes: Vec::new(), has_changed: true };
        while std::mem::take(&mut analysis.has_changed) {
            analysis.body(&kernel.body);
        }
        analysis.shapes
    }

    pub fn get(&self, operand: Operand) -> Shape {
        operand.temp().and_then(|temp| self.temps.get(temp).copied()).unwrap_or(Shape::UNIFORM)
    }

    pub fn is_uniform(&self, operand: Operand) -> bool {
        self.get(operand) == Shape::UNIFORM
    }

    pub fn varies(&self, var: Var) -> bool {
        self.varying_variables.contains(var)
    }

    pub fn is_parted(&self, label: Label) -> bool {
        self.parted.contains(label)
    }

    pub fn is_narrowed(&self, label: Label) -> bool {
        self.narrowed.contains(label)
    }
}

/// The integers that are linear along the rows of a kernel before shaping. On a CPU they stay in
/// integer registers, and so gain nothing from 32 bits. Results of a division are left out, since
/// that is quicker in 32 bits anywhere. The test of a linear counter is included, since the first
/// and last lanes decide it in all rounds but the last.
pub fn linear(kernel: &Kernel, signature: &Signature) -> DenseSet<Temp> {
    let (shapes, mut linear) =
        (Shapes::of(kernel, Spread::Unplaced(signature, 2)), DenseSet::default());
    let definitions = Definitions::of(kernel);
    walk(&kernel.body, &mut |stmt| {
        if let Stmt::Loop(own) = stmt
            && let Some(counter) = definitions.counter(own)
            && shapes.get(counter.param.into()).is_linear()
            && shapes.is_uniform(counter.bound)
        {
            linear.insert(counter.comparison);
        }
        let defined = match stmt {
            Stmt::Let {
                op: Op::Binary { op: BinaryOp::Div | BinaryOp::Rem, right: Operand::Temp(_), .. },
                ..
            } => &[],
            Stmt::Loop(own) => &own.params[..],
            _ => stmt.results(),
        };
        defined
            .iter()
            .filter(|&&own| shapes.get(own.into()).is_linear())
            .for_each(|&own| _ = linear.insert(own));
    });
    linear
}

impl<'a> Analysis<'a> {
    /// A shape only ever gets less regular, so the analysis ends.
    fn define(&mut self, temp: Temp, shape: Shape) {
        let old = self.shapes.temps.get(temp).copied();
        let new = old.map_or(shape, |old| old.or(shape));
        self.has_changed |= old.is_some_and(|old| old != new);
        self.shapes.temps.insert(temp, new);
    }

    fn arrive(&mut self, temps: &[Temp], values: &[Operand]) {
        temps
            .iter()
            .zip(values)
            .for_each(|(&temp, &value)| self.define(temp, self.shapes.get(value)));
    }

    fn holds_lanes(&self, scope: &Scope) -> bool {
        scope.label.is_none_or(|label| self.shapes.is_parted(label))
    }

    fn within(&mut self, label: Option<Label>, is_loop: bool, temps: &[Temp], body: &'a [Stmt]) {
        self.scopes.push(Scope { label, is_loop, jumps: Vec::new() });
        self.body(body);
        let Some(scope) = self.scopes.pop() else { return };
        scope.jumps.iter().for_each(|jump| self.arrive(temps, jump.0));
        for (position, &temp) in temps.iter().enumerate() {
            let first = scope.jumps.first().map(|jump| jump.0[position]);
            let differs = |jump: &(&[Operand], bool)| jump.1 || Some(jump.0[position]) != first;
            if self.holds_lanes(&scope) && scope.jumps.iter().any(differs) {
                self.define(temp, self.shapes.get(temp.into()).doubtful());
            }
        }
    }

    fn jump(&mut self, target: Label, values: &'a [Operand]) {
        let (mut has_waited, mut leaves_loop) = (false, false);
        for depth in (0..self.scopes.len()).rev() {
            let scope = &self.scopes[depth];
            if scope.label == Some(target) {
                self.has_changed |= has_waited && self.shapes.parted.insert(target);
                return self.scopes[depth].jumps.push((values, leaves_loop));
            }
            has_waited |= self.holds_lanes(scope);
            leaves_loop |= scope.is_loop;
            if let Some(label) = scope.label.filter(|_| has_waited) {
                self.shapes.narrowed.insert(label);
            }
        }
    }

    fn body(&mut self, body: &'a [Stmt]) {
        for stmt in body {
            let are_uniform = stmt.operands().iter().all(|&own| self.shapes.is_uniform(own));
            let usual = if are_uniform { Shape::UNIFORM } else { Shape::Varying };
            match stmt {
                Stmt::If { body, .. } if are_uniform => self.body(body),
                Stmt::If { body, .. } => self.within(None, false, &[], body),
                Stmt::Block(own) => self.within(Some(own.label), false, &own.results, &own.body),
                Stmt::Loop(own) => {
                    self.arrive(&own.params, &own.initial);
                    self.within(Some(own.label), true, &own.params, &own.body);
                }
                Stmt::Jump { label, values } => self.jump(*label, values),
                Stmt::Set { var, .. } => {
                    let varies =
                        !are_uniform || self.scopes.iter().any(|own| self.holds_lanes(own));
                    self.has_changed |= varies && self.shapes.varying_variables.insert(*var);
                }
                Stmt::Let { result, op } => {
                    let special = self
                        .source(op)
                        .or_else(|| self.regular(result.ty, op).filter(|_| !are_uniform));
                    self.define(*result, special.unwrap_or(usual));
                }
                _ => stmt.results().iter().for_each(|&result| self.define(result, usual)),
            }
        }
    }

    /// The shape of an operation, if it does not follow from those of its operands.
    fn source(&self, op: &Op) -> Option<Shape> {
        Some(match *op {
            Op::Coordinate { which: Coordinate::Index | Coordinate::Thread, axis } => Shape::Linear(
                matches!(self.spread, Spread::Axis(own) | Spread::Unplaced(_, own) if own == axis)
                    .into(),
            ),
            Op::Load { access: Access { space: Space::Parameter(number), .. } } if matches!(self.spread, Spread::Unplaced(signature, _) if matches!(signature.param(number).kind, Parameter::Element(..))) => {
                Shape::Varying
            }
            Op::Lane => Shape::Linear(1),
            Op::Argument { .. } if matches!(self.spread, Spread::Arguments) => Shape::Varying,
            Op::Get { var, .. } if self.shapes.varies(var) => Shape::Varying,
            Op::Atomic { .. } => Shape::Varying,
            Op::Vote { .. } => Shape::UNIFORM,
            _ => return None,
        })
    }

    /// The shape of an integer operation that may keep its operands' stride. `None` for any other.
    fn regular(&self, ty: Type, op: &Op) -> Option<Shape> {
        use BinaryOp::*;
        if ty.is_float() || ty.bits() < 32 {
            return None;
        }
        Some(match *op {
            Op::Cast { value } if value.ty().bits() >= ty.bits() => self.shapes.get(value),
            Op::Cast { value } => self.shapes.get(value).doubtful(),
            Op::Select { then, otherwise, .. } => {
                self.shapes.get(then).or(self.shapes.get(otherwise)).doubtful()
            }
            Op::Binary { op, left, right } | Op::NoWrap { op, left, right } => {
                let [a, b] = [left, right].map(|own| self.shapes.get(own));
                let (is_sure, (a, b)) =
                    (a.is_linear() && b.is_linear(), a.stride().zip(b.stride())?);
                let [by_left, by] = [left, right].map(|own| own.known().map(|own| own as i64));
                match op {
                    Add => Shape::new(Some(a + b), is_sure),
                    Sub => Shape::new(Some(a - b), is_sure),
                    Mul => Shape::new(
                        by.map(|by| a.checked_mul(by)).or(by_left.map(|by| b.checked_mul(by)))?,
                        is_sure,
                    ),
                    Shl => {
                        Shape::new(a.checked_mul(1 << (by? & i64::from(ty.bits() - 1))), is_sure)
                    }
                    // A remainder or mask with a small constant wraps within a gang, so it is
                    // seldom linear.
                    Rem | And if by.is_some_and(|by| (0..63).contains(&by)) => return None,
                    Rem | And | Or | Xor if a == 0 || b == 0 => Shape::new(Some(a + b), false),
                    _ => return None,
                }
            }
            _ => return None,
        })
    }
}
