//! Loads and stores whose lanes are not known to lie side by side.

use super::{
    Gang, Held, Parts,
    each_lane::Lanes,
    frame,
    gang::lane_type,
    mask::{Mask, mask_type},
    memory::{LINE_BYTES, Records},
    sum::{Index, Sum},
};
use crate::{
    analysis::Shape,
    ir::{self, Access, BinaryOp},
    machine::{Address, BLOCK_BYTES, Class, Condition, Op, Value},
    types::Type,
};

/// The longest gap between records, in values. Past this, a scatter is quicker than whole vectors.
const LONGEST_GAP: i64 = 5;

/// The address of each lane's record: `first + scale * index`.
pub(super) struct Addresses {
    first: Address,
    /// Each lane's index. Without these, the index is the number of the lane.
    indices: Option<Lanes>,
    scale: i64,
}

/// Loads at `shared + (index ^ bits) * size`, where the index counts the lanes from `first`.
pub(super) struct Butterfly {
    shared: Sum,
    ty: Type,
    index_type: Type,
    first: Value,
    bits: Value,
    /// An integer register that is 0 if `first` is a multiple of the number of lanes. Only then can
    /// the loads be whole vectors.
    pub is_misaligned: Value,
}

impl Gang<'_> {
    /// Splits an address into the part that all lanes share and the index that each adds to it.
    fn split(&mut self, place: &Sum) -> (Sum, Index) {
        let shared = Sum { stride: 0, index: None, ..place.clone() };
        let own = Sum { stride: place.stride, index: place.index.clone(), ..Sum::default() };
        let index = match &own.index {
            Some(index) if own.stride == 0 => index.clone(),
            None if own.stride.unsigned_abs() < (1 << 24) => {
                Index { parts: self.spread(&own, Type::I32), ty: Type::I32, scale: 1, source: None }
            }
            _ => {
                Index { parts: self.spread(&own, Type::U64), ty: Type::U64, scale: 1, source: None }
            }
        };
        (shared, index)
    }

    /// The index of the first active lane, and the number of that lane, in integer registers.
    fn leading(&mut self, index: &Index) -> (Value, Value) {
        let lane = self.first_active();
        let own = match self.active {
            None => self.code.op(Op::First, index.ty, &index.parts[..1]),
            Some(_) => self.lane_of(&Held::Vectors(index.parts.clone()), index.ty, lane),
        };
        (own, lane)
    }

    /// Gives the records on the assumption that those of the active lanes are contiguous, and a
    /// run-time flag that is set if they are not.
    pub(super) fn as_dense(&mut self, records: &Records) -> (Records, Value) {
        let ((shared, index), bytes) = (self.split(&records.place), records.ty.bytes() as i64);
        let dense = |place| Records { place: Sum { stride: bytes, ..place }, ..records.clone() };
        if index.scale <= 0 || bytes % index.scale != 0 {
            return (dense(shared), self.code.integer(1));
        }
        let stride = bytes / index.scale;
        let linear = index.source.filter(|&own| self.body.shapes.get(own) == Shape::Linear(stride));
        let (own, lane) = match linear.map(|own| self.register(own)) {
            Some(first) => (self.code.op(Op::Extend, index.ty, &[first]), self.code.integer(0)),
            None => self.leading(&index),
        };
        let first =
            Sum::of(self.code, own).plus(self.code, Sum::of(self.code, lane).times(-stride));
        let mut is_scattered = self.code.integer(0);
        if linear.is_none() {
            let expected = self.spread(&Sum { stride, ..first.clone() }, index.ty);
            let parts = self.map(Op::Compare(Condition::Eq), index.ty, &[&index.parts, &expected]);
            let others = self.among_active(&Mask {
                parts,
                ty: mask_type(index.ty),
                is_negated: true,
                is_uniform: false,
            });
            is_scattered = self.any(&others);
        }
        if index.ty != Type::U64 {
            // An index near its type's limit may wrap within the gang, which the test above would
            // not notice.
            let last = index.ty.limits().1 as i64 - stride * self.lanes() as i64;
            let is_high = self.code.by(Op::Compare(Condition::Ge), Type::I64, own, last as u64);
            is_scattered = self.code.op(Op::Or, Type::U64, &[is_scattered, is_high]);
        }
        (dense(shared.plus(self.code, first.times(index.scale))), is_scattered)
    }

    /// Recognises a load at `index ^ bits`, as in a sorting network or a Fourier transform.
    pub(super) fn butterfly(
        &mut self,
        &Records { ref place, ty, .. }: &Records,
    ) -> Option<Butterfly> {
        let index =
            place.index.as_ref().filter(|own| own.scale == ty.bytes() as i64 && ty.bits() >= 32)?;
        let &ir::Op::Binary { op: BinaryOp::Xor, left, right } =
            self.definitions.op(index.source?)?
        else {
            return None;
        };
        let [own, bits] =
            if self.body.shapes.is_uniform(left) { [right, left] } else { [left, right] };
        let shapes = [own, bits].map(|operand| self.body.shapes.get(operand));
        if self.active.is_some()
            || place.stride != 0
            || shapes != [Shape::Linear(1), Shape::UNIFORM]
        {
            return None;
        }
        let [first, bits] = [own, bits].map(|operand| self.register(operand));
        let is_misaligned = self.code.by(Op::And, Type::U32, first, self.lanes() as u64 - 1);
        let shared = Sum { index: None, ..place.clone() };
        Some(Butterfly { shared, ty, index_type: index.ty, first, bits, is_misaligned })
    }

    /// Loads a [`Butterfly`]. The high `bits` choose an aligned vector, and the low ones shuffle
    /// its lanes.
    pub(super) fn load_wings(&mut self, wings: &Butterfly) -> Parts {
        let (&Butterfly { ref shared, ty, index_type, first, bits, .. }, parts) =
            (wings, self.parts(wings.ty));
        let (each, code) = ((self.lanes() / parts) as u64, &mut *self.code);
        let words = code.by(Op::Mul, Type::U64, bits, ty.bytes() as u64 / 4);
        let (words, lanes) =
            (code.op(Op::Splat, Type::U32, &[words]), code.vector(Type::U32, &|lane| lane as u64));
        let (order, far) = (
            code.op(Op::Xor, Type::U32, &[words, lanes]),
            code.by(Op::And, Type::U64, bits, !(each - 1)),
        );
        let start = code.op(Op::Xor, Type::U64, &[first, far]);
        let (start, array) =
            (code.op(Op::Extend, index_type, &[start]), shared.address(code, false));
        let part = |number: usize| {
            let start = code.by(Op::Xor, Type::U64, start, number as u64 * each);
            let vector = code.load_vector(ty, array.indexed(start, ty.bytes()));
            code.op(Op::Permute, Type::U32, &[vector, order])
        };
        (0..parts).map(part).collect()
    }

    /// The address and the operands of each vector for the machine's own gather or scatter. `None`
    /// if it has none for this type and scale.
    fn native(&mut self, op: Op, records: &Records) -> Option<(Address, Vec<Parts>)> {
        let (ty, (mut shared, Index { mut parts, ty: from, scale, .. })) =
            (records.ty, self.split(&records.place));
        if !self.code.machine.has(op, ty, Class::Vector)
            || !matches!(scale, 1 | 2 | 4 | 8)
            || ty.bits() < from.bits()
        {
            return None;
        }
        if ty.bits() > from.bits() {
            parts = self.widened(&parts, from, Type::U64);
        } else if from == Type::U32 {
            // The instruction treats its indices as signed.
            parts.iter_mut().for_each(|own| *own = self.code.by(Op::Xor, from, *own, 1 << 31));
            let base = shared.moved(scale << 31).register(self.code);
            shared = Sum::of(self.code, base);
        }
        let masks = self.active.clone().map(|active| self.mask_parts(&active, ty));
        let operands = (0..parts.len())
            .map(|at| [parts[at]].into_iter().chain(masks.as_ref().map(|own| own[at])).collect());
        let operands = operands.collect();
        Some((Address { scale: scale as u8, ..shared.address(self.code, false) }, operands))
    }

    /// Prepares the address of each lane. An inactive lane gets that of an active one, so that all
    /// can be read.
    pub(super) fn addresses(&mut self, place: &Sum) -> Addresses {
        if place.index.is_none() && self.active.is_none() && place.stride.unsigned_abs() < (1 << 22)
        {
            return Addresses {
                first: place.address(self.code, false),
                indices: None,
                scale: place.stride,
            };
        }
        let (shared, mut index) = self.split(place);
        if let Some(active) = self.active.clone() {
            let own = self.leading(&index).0;
            let stand_in = self.spread(&Sum::of(self.code, own), index.ty);
            index.parts = self.blend(index.ty, &active, &index.parts, &stand_in);
        }
        let indices = Some(self.apart(&Held::Vectors(index.parts), index.ty, 0));
        Addresses { first: shared.address(self.code, false), indices, scale: index.scale }
    }

    pub(super) fn address(&mut self, addresses: &Addresses, lane: usize) -> Address {
        let &Addresses { first, ref indices, scale } = addresses;
        let Some(indices) = indices else { return first.moved(lane as isize * scale as isize) };
        let lane = self.code.integer(lane as u64);
        let index = indices.get(self.code, lane);
        match scale {
            1 | 2 | 4 | 8 => first.indexed(index, scale as usize),
            _ => first.indexed(self.code.by(Op::Mul, Type::U64, index, scale as u64), 1),
        }
    }

    /// Cuts a record into blocks of 16 bytes, and gives the first field of each. The last may
    /// overlap the one before. `None` if the record is shorter than a block.
    fn blocks(records: &Records) -> Option<Vec<usize>> {
        let each = BLOCK_BYTES / records.ty.bytes();
        let last = records.fields.checked_sub(each)?;
        Some((0..records.fields).step_by(each).map(|first| first.min(last)).collect())
    }

    /// Loads the records of lanes that may lie anywhere, and gives the vectors of each field.
    pub(super) fn gather(&mut self, records: &Records) -> Vec<Parts> {
        let (ty, bytes, blocks) = (records.ty, records.ty.bytes() as isize, Self::blocks(records));
        if blocks.is_none()
            && let Some((first, operands)) = self.native(Op::Gather, records)
        {
            let mut field = |at| {
                operands
                    .iter()
                    .map(|own| self.code.read(Op::Gather, ty, Class::Vector, own, at))
                    .collect()
            };
            return (0..records.fields as isize)
                .map(|number| field(first.moved(number * bytes)))
                .collect();
        }
        let (addresses, lane_type) = (self.addresses(&records.place), lane_type(ty));
        let (each, count) =
            (BLOCK_BYTES / lane_type.bytes(), self.code.machine.vector_bytes() / BLOCK_BYTES);
        let mut fields = vec![Parts::from_elem(Value::UNDEFINED, self.parts(ty)); records.fields];
        for part in 0..self.parts(ty) {
            let lane = |block: usize, within: usize| (part * count + block) * each + within;
            let firsts = blocks.as_deref().unwrap_or_default();
            // All blocks of a lane are loaded together, so that its address is found once.
            let mut rows = vec![vec![Value::UNDEFINED; each]; firsts.len()];
            for within in (0..each).filter(|_| blocks.is_some()) {
                for block in 0..count {
                    let record = self.address(&addresses, lane(block, within));
                    for (rows, &first) in rows.iter_mut().zip(firsts) {
                        let (op, operands) = match block {
                            0 => (Op::LoadBlock, &[][..]),
                            _ => (Op::InsertBlock(block as u8), &[rows[within]][..]),
                        };
                        let at = record.moved(first as isize * bytes);
                        rows[within] = self.code.read(op, ty, Class::Vector, operands, at);
                    }
                }
            }
            for (rows, &first) in rows.iter().zip(firsts) {
                let columns = self.code.transposed(ty, rows);
                fields[first..]
                    .iter_mut()
                    .zip(columns)
                    .for_each(|(own, column)| own[part] = column);
            }
            for (number, field) in fields.iter_mut().enumerate().filter(|_| blocks.is_none()) {
                for block in 0..count {
                    let own = (0..each).fold(Value::UNDEFINED, |own, within| {
                        let at = self
                            .address(&addresses, lane(block, within))
                            .moved(number as isize * bytes);
                        self.insert(own, ty, within as u8, at)
                    });
                    field[part] = if block == 0 {
                        own
                    } else {
                        self.code.op(Op::InsertBlock(block as u8), lane_type, &[field[part], own])
                    };
                }
            }
        }
        fields
    }

    /// Loads one lane into a block. Lane 0 starts a new block, and ignores the one that is given.
    fn insert(&mut self, block: Value, ty: Type, lane: u8, at: Address) -> Value {
        let (op, operands) =
            if lane == 0 { (Op::Splat, &[][..]) } else { (Op::InsertLane(lane), &[block][..]) };
        if ty.bits() >= 32 {
            return self.code.read(op, ty, Class::Vector, operands, at);
        }
        let value = self.code.load(ty, at);
        self.code.op(op, lane_type(ty), &[operands, &[value]].concat())
    }

    pub(super) fn scatter(&mut self, records: &Records, fields: &[Parts], access: Access) {
        let Records { ref place, ty, .. } = *records;
        let bytes = ty.bytes() as isize;
        let gap = place.stride - fields.len() as i64 * bytes as i64;
        let can_skip = bytes >= 4
            && self.code.machine.masks_stores_cheaply()
            && place.stride % bytes as i64 == 0
            && (0..=LONGEST_GAP * bytes as i64).contains(&gap);
        let is_near = place.index.is_none() && (can_skip || gap == 0 && fields.len() <= 4);
        // Two shuffles turn pairs into whole lines, where blocks would take four stores for each.
        let is_zipped = is_near
            && gap == 0
            && fields.len() == 2
            && self.code.machine.vector_bytes() == LINE_BYTES;
        let blocks = Self::blocks(records).filter(|_| !is_zipped);
        if blocks.is_none() && !is_near {
            let Some((first, operands)) = self.native(Op::Scatter, records) else {
                return self.store_each(records, fields);
            };
            for (number, field) in fields.iter().enumerate() {
                for (&value, own) in field.iter().zip(&operands) {
                    self.code.write(
                        Op::Scatter,
                        ty,
                        &[&[value], &own[..]].concat(),
                        first.moved(number as isize * bytes),
                    );
                }
            }
            return;
        }
        let whole = &mut |this: &mut Self| {
            match &blocks {
                Some(blocks) => this.store_blocks(records, fields, blocks),
                None => this.store_near(records, fields, access),
            }
            Parts::new()
        };
        self.by_activity(whole, &mut |this| {
            this.store_each(records, fields);
            Parts::new()
        });
    }

    fn store_blocks(&mut self, records: &Records, fields: &[Parts], blocks: &[usize]) {
        let (ty, addresses) = (records.ty, self.addresses(&records.place));
        let (each, count) =
            (BLOCK_BYTES / ty.bytes(), self.code.machine.vector_bytes() / BLOCK_BYTES);
        for part in 0..self.parts(ty) {
            for &first in blocks {
                let columns =
                    Vec::from_iter(fields[first..first + each].iter().map(|field| field[part]));
                let rows = self.code.transposed(ty, &columns);
                for lane in 0..count * each {
                    let at = self
                        .address(&addresses, part * count * each + lane)
                        .moved((first * ty.bytes()) as isize);
                    self.code.write(
                        Op::StoreBlock((lane / each) as u8),
                        ty,
                        &[rows[lane % each]],
                        at,
                    );
                }
            }
        }
    }

    /// Stores records that follow each other closely, by shuffling their fields into whole vectors.
    fn store_near(&mut self, records: &Records, fields: &[Parts], access: Access) {
        let (&Records { ref place, ty, .. }, mut whole) = (records, Parts::new());
        let (words, first) = (self.code.machine.lanes(), place.address(self.code, true));
        // A word here is a lane of 32 bits. A narrower value takes a whole one, and `unit` is its
        // size in memory.
        let (unit, size) = (ty.bytes().min(4), ty.bytes().div_ceil(4));
        let (each, stride) = (words / size, place.stride as usize / unit);
        let record = fields.len() * size;
        for part in 0..fields[0].len() {
            let sources = Vec::from_iter(fields.iter().map(|own| self.low_bits(ty, own[part])));
            for start in (0..(each - 1) * stride + record).step_by(words) {
                let is_own = |word: usize| (start + word) % stride < record;
                let from = |word: usize| {
                    let (lane, within) = ((start + word) / stride, (start + word) % stride);
                    if is_own(word) {
                        within / size * words + lane * size + within % size
                    } else {
                        0
                    }
                };
                let value = self.code.rearranged(&sources, &from);
                if stride == record {
                    whole.push(value);
                } else {
                    let at = first.moved((unit * (part * each * stride + start)) as isize);
                    let mask = self.code.constant_mask(&is_own);
                    self.code.write(Op::StoreMasked, Type::U32, &[value, mask], at);
                }
            }
        }
        if stride == record {
            self.store_whole(records, &whole, access);
        }
    }

    pub(super) fn store_each(&mut self, records: &Records, fields: &[Parts]) {
        const AT_ONCE: usize = frame::SCRATCH_ROWS - 2;
        let (ty, bits) = (records.ty, records.ty.unsigned());
        if let ([field], None) = (fields, &self.active) {
            let (addresses, values) =
                (self.addresses(&records.place), self.apart(&Held::Vectors(field.clone()), ty, 1));
            for lane in 0..self.lanes() {
                let (at, lane) = (self.address(&addresses, lane), self.code.integer(lane as u64));
                let value = values.get(self.code, lane);
                self.code.store(bits, value, at);
            }
            return;
        }
        for (number, fields) in fields.chunks(AT_ONCE).enumerate() {
            let mut operands = vec![(
                Held::Sum(records.place.moved((number * AT_ONCE * ty.bytes()) as i64)),
                Type::U64,
            )];
            operands.extend(fields.iter().map(|field| (Held::Vectors(field.clone()), ty)));
            self.each_lane(&operands, None, &mut |code, own| {
                for (number, &value) in own[1..].iter().enumerate() {
                    code.store(bits, value, Address::at(own[0], number * ty.bytes()));
                }
                None
            });
        }
    }
}
