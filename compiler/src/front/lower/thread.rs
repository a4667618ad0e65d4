//! The intrinsics of block kernels: coordinates, barriers, shared memory, atomics and warps.

use super::{
    Flow, Gather, Lowering,
    place::access,
    value::{ByAddress, Place, Store, Value},
};
use crate::{
    intrinsic::Intrinsic,
    ir::{AtomicOp, BinaryOp, Build, Op, Operand, Space, Stmt, Vote},
    signature::{SharedArray, Signature},
    syntax::{Function, Site},
    types::{Layout, Shape, Type},
};

/// What tells one fixed shared array from another: its call site, element type and extent.
type Declaration = (ByAddress<&'static Function>, Site, &'static str, Vec<Operand>);

/// The fixed shared arrays, laid out one after the other.
#[derive(Default)]
pub(super) struct SharedArrays {
    declarations: Vec<Declaration>,
    pub arrays: Vec<SharedArray>,
    pub bytes: usize,
    pub align: usize,
    /// The number of the array that is the staging area, through which products of tiles pass their
    /// operands.
    staging: Option<usize>,
}

impl SharedArrays {
    /// Gives the signature the arrays, with the staging area before all others.
    pub fn declare(mut self, signature: &mut Signature) {
        if let Some(staging) = self.staging {
            let bytes = self.arrays[staging].extent[0].next_multiple_of(self.align.max(16));
            self.arrays.iter_mut().for_each(|array| array.offset += bytes);
            (self.arrays[staging].offset, signature.staging_bytes) = (0, bytes);
        }
        signature.shared_bytes = signature.staging_bytes + self.bytes;
        signature.shared_align = signature.shared_align.max(self.align);
        signature.shared_arrays = self.arrays;
    }
}

impl Lowering {
    pub(super) fn on_thread(
        &mut self,
        intrinsic: &Intrinsic,
        args: &[Value],
        can_suspend: bool,
    ) -> Flow<Value> {
        let origin = self.origin();
        if matches!(intrinsic, Intrinsic::Barrier | Intrinsic::DeclareShared(..)) && !can_suspend {
            return Err(self.refusal(
                "a barrier or `shared` is reached through a closure, a macro's arguments or a copy of the `Thread`; \
                 call it on the function's own `Thread` parameter, and pass that on by its name",
            ));
        }
        self.note_warps(intrinsic);
        let stmt = match (intrinsic, args) {
            (Intrinsic::Collective, _) => return Ok(Value::unit()),
            (Intrinsic::Barrier, [_]) => Stmt::Barrier { origin: Some(origin) },
            (Intrinsic::WarpBarrier, _) => Stmt::WarpBarrier { origin },
            (Intrinsic::Fence(scope), _) => Stmt::Fence { scope: *scope },
            (&Intrinsic::Coordinate(which), _) => {
                let axes = (0..3)
                    .map(|axis| self.ir.op(Type::U64, Op::Coordinate { which, axis }).into())
                    .collect();
                return Ok(self.listed(axes));
            }
            (Intrinsic::DeclareShared(layout, name), [_, extent]) => {
                return self.declare_shared(layout, name, extent);
            }
            (Intrinsic::Shuffle, [_, value, lane]) => {
                let lane = self.scalar(lane.clone())?;
                let lane = self.ir.cast(lane, Type::U32);
                return self.map_words(value, &mut |this, value| {
                    Ok(this.ir.op(Type::U32, Op::Shuffle { value, lane, origin }))
                });
            }
            (Intrinsic::MapWords, [value, function]) => {
                let function = self.variable(function)?;
                return self.map_words(value, &mut |this, word| {
                    this.call(function.clone(), &[word.into()], false)
                        .and_then(|word| this.scalar(word))
                });
            }
            (Intrinsic::Atomic(op), [cell, values @ ..]) => {
                let values = values.iter().map(|value| self.scalar(value.clone())).gather()?;
                return self.pointee(cell).and_then(|cell| self.atomic(&cell, *op, &values));
            }
            _ => return self.thread_query(intrinsic, args).map(Value::from),
        };
        self.ir.push(stmt);
        Ok(Value::unit())
    }

    /// Finds whether the kernel uses warps other than through a block's collectives.
    fn note_warps(&mut self, intrinsic: &Intrinsic) {
        use Intrinsic::*;
        let mut callers = self.frames.iter_mut().rev().filter(|frame| !frame.tree.is_builtin);
        match intrinsic {
            Collective => callers.take(1).for_each(|frame| frame.is_collective = true),
            WarpSize | WarpIndex | WarpBarrier | Shuffle | Vote(_) => {
                let caller = callers.find(|frame| frame.is_collective || !frame.tree.is_library);
                self.uses_warps |= !caller.is_some_and(|frame| frame.is_collective);
            }
            _ => {}
        }
    }

    fn thread_query(&mut self, intrinsic: &Intrinsic, args: &[Value]) -> Flow<Operand> {
        let origin = self.origin();
        let operands = args.iter().skip(1).map(|arg| self.scalar(arg.clone())).gather()?;
        let (ty, op) = match (intrinsic, &*operands) {
            (Intrinsic::WarpSize, _) => (Type::U64, Op::WarpSize),
            (Intrinsic::WarpIndex, _) => (Type::U64, Op::WarpIndex),
            (Intrinsic::Barrier, &[holds]) => (Type::U64, Op::BarrierCount { holds, origin }),
            (&Intrinsic::Vote(vote), &[value]) => (
                if matches!(vote, Vote::Ballot | Vote::SameByte) { Type::U64 } else { Type::Bool },
                Op::Vote { vote, value, origin },
            ),
            _ => return Err(self.defect("an intrinsic has the wrong arguments")),
        };
        Ok(self.ir.op(ty, op))
    }

    /// An atomic operation. `values` has the new value, after the expected one if this is a
    /// compare-exchange.
    fn atomic(&mut self, cell: &Place, op: AtomicOp, values: &[Operand]) -> Flow<Value> {
        match cell {
            Place::At(Store::Memory(space, _), at) if let [expected @ .., value] = values => {
                self.note_line();
                let (access, expected) = (access(*space, *at), expected.first().copied());
                Ok(self
                    .ir
                    .op(value.ty(), Op::Atomic { op, access, expected, value: *value })
                    .into())
            }
            Place::Either(tag, cells) => {
                self.switch(*tag, cells, &|this, cell| this.atomic(cell, op, values))
            }
            _ => Err(self.defect("an atomic is not in memory")),
        }
    }

    /// Cuts each scalar of `value` into 32-bit words, applies `change` to each, and puts the value
    /// together again.
    fn map_words(
        &mut self,
        value: &Value,
        change: &mut dyn FnMut(&mut Self, Operand) -> Flow<Operand>,
    ) -> Flow<Value> {
        match value {
            Value::Scalar(_) | Value::Choice(..) => {
                let Some(scalar) = self.stored_bits(value)? else { return Ok(value.clone()) };
                let ty = scalar.ty();
                let bits = self.ir.reinterpret(scalar, ty.unsigned());
                let mut moved = Operand::integer(ty.unsigned(), 0);
                for shift in (0..ty.bits() as usize).step_by(32).map(Operand::size) {
                    let half = self.ir.binary(BinaryOp::Shr, bits, shift);
                    let half = self.ir.cast(half, Type::U32);
                    let half = change(self, half)?;
                    let half = self.ir.cast(half, ty.unsigned());
                    let half = self.ir.binary(BinaryOp::Shl, half, shift);
                    moved = self.ir.binary(BinaryOp::Or, moved, half);
                }
                let shape = match value {
                    Value::Scalar(flag) if flag.ty() == Type::Bool => Shape::Bool,
                    _ => self.stored_enum(value).map_or(Shape::Scalar(ty), Shape::Enum),
                };
                let moved = self.ir.reinterpret(moved, ty);
                Ok(self.stored_value(&shape, Some(moved)))
            }
            Value::Record(names, fields) => Ok(Value::Record(
                names,
                fields.iter().map(|field| self.map_words(field, change)).gather()?.into(),
            )),
            Value::Array(array) => {
                let whole = Place::Value(value.clone());
                let elements = (0..array.len).map(|index| {
                    let element = self
                        .element(&whole, Operand::size(index))
                        .and_then(|element| self.load(&element))?;
                    self.spend(1).and_then(|()| self.map_words(&element, change))
                });
                let elements = elements.gather()?;
                Ok(self.listed(elements))
            }
        }
    }

    fn declare_shared(
        &mut self,
        layout: &Layout,
        name: &'static str,
        extent: &Value,
    ) -> Flow<Value> {
        let extent = self.numbers(extent)?;
        let Some(lens) = extent
            .iter()
            .map(|len| len.known().map(|len| len as usize))
            .collect::<Option<Vec<_>>>()
        else {
            return Err(self.refusal("the extent of `shared` is not a constant; take a `Shared` parameter, which is sized at launch"));
        };
        let declaration = (ByAddress(self.frame().tree), self.frame().site, name, extent.clone());
        let known = self.shared.declarations.iter().position(|other| *other == declaration);
        if known.is_none() {
            let offset = self.shared.bytes.next_multiple_of(layout.align.max(16));
            let bytes = lens.iter().try_fold(layout.size, |bytes, &len| bytes.checked_mul(len));
            let end = bytes
                .and_then(|bytes| bytes.checked_add(offset))
                .filter(|&end| end <= u32::MAX as usize);
            self.shared.bytes = end.ok_or_else(|| {
                self.refusal(format!(
                    "no device has shared memory for extent {lens:?}; use a smaller tile"
                ))
            })?;
            self.shared.align = self.shared.align.max(layout.align);
            let (element_bytes, origin) = (layout.size, self.origin());
            self.shared.arrays.push(SharedArray {
                offset,
                element_bytes,
                extent: lens.clone(),
                origin,
            });
            self.shared.declarations.push(declaration);
        }
        let space = Space::Shared(known.unwrap_or(self.shared.arrays.len() - 1) as u16);
        let strides = (1..=lens.len()).map(|axis| {
            Operand::size(lens[axis..].iter().fold(1, |all, len| len.wrapping_mul(all)))
        });
        self.grid(Store::Memory(space, layout.clone()), extent, strides.collect())
    }

    /// Makes the staging area at least this large.
    pub(super) fn staging_area(&mut self, bytes: usize) -> Space {
        let (origin, tree) = (self.origin(), self.frame().tree);
        let SharedArrays { declarations, arrays, staging, .. } = &mut self.shared;
        let number = *staging.get_or_insert_with(|| {
            declarations.push((ByAddress(tree), 0, "", Vec::new()));
            arrays.push(SharedArray { offset: 0, element_bytes: 1, extent: vec![0], origin });
            arrays.len() - 1
        });
        arrays[number].extent[0] = arrays[number].extent[0].max(bytes);
        Space::Shared(number as u16)
    }

    /// A `View`, `Cells` or `Shared` that starts at the beginning of `store`.
    pub(super) fn grid(
        &mut self,
        store: Store,
        extent: Vec<Operand>,
        strides: Vec<Operand>,
    ) -> Flow<Value> {
        let first = self.borrow(&Place::At(store, Operand::size(0)), false)?;
        let [extent, strides] = [extent, strides]
            .map(|numbers| self.listed(numbers.into_iter().map(Value::from).collect()));
        Ok(Value::Record(&["first", "extent", "strides"], [first, extent, strides].into()))
    }
}
