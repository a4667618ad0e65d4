//! Loads and stores, by the quickest means that the lanes' addresses allow.
//!
//! | The lanes' addresses | How |
//! |---|---|
//! | The same | One scalar |
//! | Side by side | Whole vectors, or masked ones |
//! | Mostly side by side | Those, after a test |
//! | Those of neighbours, with some bits flipped | Whole vectors, each shuffled |
//! | A short stride apart | Whole vectors, and shuffles. A store leaves the gaps by a mask |
//! | Two values apart, and overlapping | Those, for each pair of fields |
//! | Any, of 16 bytes or more | A block for each lane, transposed |
//! | Any | A gather, or one scalar for each lane |

use super::{
    Gang, Held, Parts, frame,
    gang::lane_type,
    statement::{entry, parameter},
    sum::{Index, Sum},
};
use crate::{
    analysis::Shape,
    ir::{self, Access, BinaryOp, Operand, Sharing, Space, Table},
    machine::{Address, Assembly, Class, Condition, Op, Value},
    types::{Parameter, Type},
};

pub(super) const LINE_BYTES: usize = 64;
/// The longest stride, in values, that is loaded as whole vectors and shuffled. Past this, most of
/// each vector would be loaded in vain.
const LONGEST_SHUFFLED_STRIDE: i64 = 4;

/// One way to write an access.
type Means<'f, G, R> = &'f mut dyn FnMut(&mut G) -> R;

/// What one access reads or writes: for each lane, a *record* of so many neighbouring `fields` of
/// one type.
#[derive(Clone)]
pub(super) struct Records {
    pub place: Sum,
    pub ty: Type,
    pub fields: usize,
    /// The records are in the frame, which has room around it. So a load needs no mask for inactive
    /// lanes.
    pub is_padded: bool,
}

/// The address of the first byte of a parameter's region.
pub(super) fn region_start(code: &mut Assembly, context: &super::Context, number: u16) -> Sum {
    let (signature, param) = (context.signature, context.signature.param(number));
    let offset = entry(code, frame::WORDS, param.slots.offset());
    let Some(region) = signature.regions().position(|region| region.0 == number) else {
        return Sum::of(code, Value::FRAME)
            .moved(context.shared as i64)
            .plus(code, Sum::of(code, offset));
    };
    let base = entry(code, frame::BASES, region);
    let start = code.op(Op::Add, Type::U64, &[base, offset]);
    Sum::of(code, start)
}

impl Gang<'_> {
    pub(super) fn place(&mut self, access: Access) -> Sum {
        let in_frame =
            |code: &Assembly, offset: usize| Sum::of(code, Value::FRAME).moved(offset as i64);
        let start = match access.space {
            Space::Parameter(number) => region_start(self.code, self.context, number),
            Space::Shared(number) => in_frame(
                self.code,
                self.context.shared
                    + self.context.signature.shared_arrays[usize::from(number)].offset,
            ),
            Space::Workspace => in_frame(self.code, frame::WORKSPACE),
            _ => {
                let alarm = parameter(self.code, frame::ALARM);
                Sum::of(self.code, alarm)
            }
        };
        let offset = self.sum(access.offset);
        let offset = self.peeled(offset);
        start.plus(self.code, offset)
    }

    /// Moves a term or a small factor that all lanes share out of a 32-bit index and into the
    /// address, if the index was computed without wrapping.
    fn peeled(&mut self, sum: Sum) -> Sum {
        let Some(Index { ty: Type::I32, scale, source: Some(source), .. }) = sum.index else {
            return sum;
        };
        let Some(&ir::Op::NoWrap { op, left, right }) = self.definitions.op(source) else {
            return sum;
        };
        let [own, other] = if self.body.shapes.is_uniform(left) && op != BinaryOp::Sub {
            [right, left]
        } else {
            [left, right]
        };
        let (factor, added) = match (op, other.known()) {
            _ if !self.body.shapes.is_uniform(other) => return sum,
            (BinaryOp::Mul, Some(by @ (2 | 4 | 8))) if (1..=8 / by as i64).contains(&scale) => {
                (scale * by as i64, Sum::default())
            }
            (BinaryOp::Add, _) => (scale, self.sum(other).times(scale)),
            (BinaryOp::Sub, _) => (scale, self.sum(other).times(scale).times(-1)),
            _ => return sum,
        };
        let inner = Sum::indexed(self.vectors(own), Type::I32, own).times(factor);
        let sum = Sum { index: inner.index, ..sum }.plus(self.code, added);
        self.peeled(sum)
    }

    fn records(&mut self, access: Access, ty: Type, fields: usize) -> Records {
        Records {
            place: self.place(access),
            ty,
            fields,
            is_padded: self.context.signature.is_in_block(access.space),
        }
    }

    fn is_mostly_dense(&self, access: Access, records: &Records) -> bool {
        records.fields == 1
            && self.body.shapes.get(access.offset) == Shape::Mostly(records.ty.bytes() as i64)
    }

    pub(super) fn look_up(&mut self, table: &Table, index: Operand, ty: Type) -> Held {
        let index = match index.ty().bits() < 64 && !self.is_uniform {
            true => Sum::indexed(self.vectors(index), Type::I32, index),
            false => self.sum(index),
        };
        // The code may hold this address, since the kernel's forms and their tables outlive it.
        let start = self.code.integer(table.0.as_ptr() as u64);
        let place = index.times(8).plus(self.code, Sum::of(self.code, start));
        let records = Records {
            place,
            ty: if ty == Type::Bool { Type::U32 } else { ty },
            fields: 1,
            is_padded: false,
        };
        match self.load_records(&records).swap_remove(0) {
            Held::Vectors(parts) if ty == Type::Bool => {
                let zeros = self.vectors(Operand::zero(Type::U32));
                let parts = self.map(Op::Compare(Condition::Eq), Type::U32, &[&parts, &zeros]);
                Held::Mask(super::mask::Mask {
                    parts,
                    ty: Type::U32,
                    is_negated: true,
                    is_uniform: false,
                })
            }
            held => held,
        }
    }

    pub(super) fn load(&mut self, access: Access, ty: Type, fields: usize) -> Vec<Held> {
        let records = self.records(access, ty, fields);
        self.prefetch(access, &records);
        if !self.is_mostly_dense(access, &records) {
            return self.load_records(&records);
        }
        let gathered = &mut |this: &mut Self| this.gather(&records).swap_remove(0);
        let parts = match self.butterfly(&records) {
            Some(wings) => {
                self.unless(wings.is_misaligned, &mut |this| this.load_wings(&wings), gathered)
            }
            None => {
                let (dense, is_scattered) = self.as_dense(&records);
                self.unless(is_scattered, &mut |this| this.load_dense(&dense), gathered)
            }
        };
        vec![Held::Vectors(parts)]
    }

    pub(super) fn load_records(&mut self, records: &Records) -> Vec<Held> {
        let Records { ref place, ty, fields, is_padded } = *records;
        let bytes = ty.bytes() as i64;
        if place.is_uniform() && (self.is_uniform || self.code.machine.is_scalar) {
            let first = place.address(self.code, true);
            let field = |number: usize| {
                let at = first.moved((number * ty.bytes()) as isize);
                let class = if ty.is_float() { Class::Vector } else { Class::Integer };
                let value = self.code.read(
                    if ty.is_float() { Op::Splat } else { Op::Load },
                    ty,
                    class,
                    &[],
                    at,
                );
                self.result([value][..].into())
            };
            return (0..fields).map(field).collect();
        }
        if place.index.is_none() && place.stride == 2 * bytes && fields > 2 {
            return self.load_windows(records);
        }
        let is_short = place.index.is_none()
            && place.stride % bytes == 0
            && (fields as i64 * bytes..=LONGEST_SHUFFLED_STRIDE * bytes)
                .contains(&place.stride.abs())
            && (fields as i64 * bytes < 16 || place.stride == 16 && bytes == 8);
        let parts = match place.stride {
            stride if stride == bytes && fields == 1 && place.index.is_none() => {
                vec![self.load_dense(records)]
            }
            _ if is_short && is_padded => self.load_strided(records),
            _ if is_short => {
                let whole = &mut |this: &mut Self| this.load_strided(records).concat().into();
                let all = self.by_activity(whole, &mut |this| this.gather(records).concat().into());
                all.chunks(self.parts(ty)).map(Parts::from).collect()
            }
            _ => self.gather(records),
        };
        parts.into_iter().map(Held::Vectors).collect()
    }

    /// Loads records that start two values apart and overlap, as the windows of a stencil that halves a
    /// grid do. Each pair of their fields lies side by side with the next lane's.
    fn load_windows(&mut self, records: &Records) -> Vec<Held> {
        let mut all = Vec::new();
        while all.len() < records.fields {
            // An odd last field shares the one before, so that nothing past the record is read.
            let first = all.len().min(records.fields - 2);
            let place = records.place.clone().moved((first * records.ty.bytes()) as i64);
            all.truncate(first);
            all.extend(self.load_records(&Records { place, fields: 2, ..*records }));
        }
        all
    }

    /// The bytes of memory that one vector of this type is loaded from.
    pub(super) fn part_bytes(&self, ty: Type) -> usize {
        self.code.machine.vector_bytes() / lane_type(ty).bytes() * ty.bytes()
    }

    /// Writes a branch that runs `rare` if the integer register `is_rare` is not zero, and
    /// otherwise `usual`. Returns the values of whichever ran.
    pub(super) fn unless(
        &mut self,
        is_rare: Value,
        usual: Means<Self, Parts>,
        rare: Means<Self, Parts>,
    ) -> Parts {
        let done = self.code.open_block();
        if self.code.open_when(is_rare, true) {
            let values = rare(self);
            self.code.jump(done, &values);
            self.code.close_when();
        }
        let values = usual(self);
        self.code.jump(done, &values);
        self.code.close_block(done).unwrap_or_default().into()
    }

    fn store_unless(&mut self, is_rare: Value, usual: Means<Self, ()>, rare: Means<Self, ()>) {
        let write = |this: &mut Self, means: Means<Self, ()>| {
            means(this);
            Parts::new()
        };
        self.unless(is_rare, &mut |this| write(this, usual), &mut |this| write(this, rare));
    }

    /// Writes a branch that runs `quick` if all lanes are active and `slow` if not. Returns the
    /// values of whichever ran.
    pub(super) fn by_activity(
        &mut self,
        quick: Means<Self, Parts>,
        slow: Means<Self, Parts>,
    ) -> Parts {
        let Some(active) = self.active.clone() else { return quick(self) };
        let is_partial = self.any(&active.clone().negated());
        let whole = &mut |this: &mut Self| {
            this.active = None;
            quick(this)
        };
        let values = self.unless(is_partial, whole, slow);
        self.active = Some(active);
        values
    }

    fn load_dense(&mut self, records: &Records) -> Parts {
        let (ty, addresses) = (records.ty, self.part_addresses(records, self.parts(records.ty)));
        let whole = &mut |this: &mut Self| {
            addresses.iter().map(|&at| this.code.load_vector(ty, at)).collect()
        };
        let Some(active) = self.active.clone().filter(|_| !records.is_padded) else {
            return whole(self);
        };
        if !self.code.machine.has(Op::LoadMasked, ty, Class::Vector) {
            return self.by_activity(whole, &mut |this| this.gather(records).swap_remove(0));
        }
        let masks = self.mask_parts(&active, ty).into_iter().zip(addresses.clone());
        masks
            .map(|(mask, at)| self.code.read(Op::LoadMasked, ty, Class::Vector, &[mask], at))
            .collect()
    }

    /// Loads records that are a short stride apart, as whole vectors that are then shuffled. It
    /// reads nothing before the lowest record or after the highest.
    fn load_strided(&mut self, &Records { ref place, ty, fields, .. }: &Records) -> Vec<Parts> {
        let (words, first) = (self.code.machine.lanes(), place.address(self.code, true));
        // The bytes of memory for each 32-bit word of a vector. A narrow value is widened to a word
        // as it is loaded.
        let unit = ty.bytes().min(4) as isize;
        let (size, stride) = (ty.bytes().div_ceil(4), place.stride as isize / unit);
        let each = words / size;
        let span = (each - 1) * stride.unsigned_abs() + fields * size;
        let mut all = vec![Parts::new(); fields];
        for part in 0..self.parts(ty) {
            let lowest = if stride < 0 { (each - 1) as isize * stride } else { 0 };
            let start = |vector: usize| (vector * words).min(span - words);
            let at = |vector| {
                first.moved(
                    unit * ((part * each) as isize * stride + lowest + start(vector) as isize),
                )
            };
            let sources = Vec::from_iter(
                (0..span.div_ceil(words)).map(|own| self.code.load_vector(ty, at(own))),
            );
            for (field, parts) in all.iter_mut().enumerate() {
                let from = |word: usize| {
                    let at = ((word / size) as isize * stride - lowest) as usize
                        + field * size
                        + word % size;
                    at / words * words + at - start(at / words)
                };
                parts.push(match stride == 2 * size as isize && fields == 2 {
                    true => self.code.op(Op::Unzip { is_odd: field == 1 }, lane_type(ty), &sources),
                    false => self.code.rearranged(&sources, &from),
                });
            }
        }
        all
    }

    pub(super) fn store(&mut self, access: Access, values: &[Operand]) {
        let records = self.records(access, values[0].ty(), values.len());
        let ty = records.ty;
        if records.place.is_uniform() {
            let first = records.place.address(self.code, true);
            for (number, &value) in values.iter().enumerate() {
                let held = self.held(value);
                let (op, ty, value) = match held {
                    // All lanes store to one place, so the last active one wins.
                    _ if !self.body.shapes.is_uniform(value) => {
                        let (all, lane) = (Held::Vectors(self.vectors(value)), self.last_active());
                        (Op::Store, ty.unsigned(), self.lane_of(&all, ty, lane))
                    }
                    Held::Vectors(parts) => (Op::StoreFirst, ty, parts[0]),
                    _ => (Op::Store, ty, self.register(value)),
                };
                self.code.write(op, ty, &[value], first.moved((number * ty.bytes()) as isize));
            }
            return;
        }
        self.prefetch_store(access, &records);
        let fields = Vec::from_iter(values.iter().map(|&value| self.vectors(value)));
        let place = &records.place;
        if place.index.is_none() && place.stride == ty.bytes() as i64 && values.len() == 1 {
            return self.store_dense(&records, &fields[0], access);
        }
        if !self.is_mostly_dense(access, &records) {
            return self.scatter(&records, &fields, access);
        }
        let (dense, is_scattered) = self.as_dense(&records);
        self.store_unless(
            is_scattered,
            &mut |this| this.store_dense(&dense, &fields[0], access),
            &mut |this| this.scatter(&records, &fields, access),
        );
    }

    /// Clears the sign's extension from lanes of a narrow type, since a store expects zeros there.
    pub(super) fn low_bits(&mut self, ty: Type, vector: Value) -> Value {
        match ty.is_signed() && ty.bits() < 32 {
            true => super::arithmetic::wrapped(self.code, ty.unsigned(), vector),
            false => vector,
        }
    }

    fn store_dense(&mut self, records: &Records, parts: &[Value], access: Access) {
        let (ty, machine) = (records.ty, self.code.machine);
        let mut parts = Parts::from_iter(parts.iter().map(|&own| self.low_bits(ty, own)));
        let Some(active) = self.active.clone() else {
            return self.store_whole(records, &parts, access);
        };
        let can_mask = machine.has(Op::StoreMasked, ty, Class::Vector);
        let is_cheap = can_mask && machine.masks_stores_cheaply();
        // No other OS thread uses the frame, so inactive lanes may store back what was there.
        if records.is_padded && !is_cheap && ty.bits() >= 32 {
            let old = self.load_dense(records);
            parts = self.blend(ty, &active, &parts, &old);
            return self.store_whole(records, &parts, access);
        }
        let addresses = self.part_addresses(records, parts.len());
        let masked = &mut |this: &mut Self| {
            if can_mask {
                for (at, mask) in this.mask_parts(&active, ty).into_iter().enumerate() {
                    this.code.write(Op::StoreMasked, ty, &[parts[at], mask], addresses[at]);
                }
            } else {
                this.store_each(records, std::slice::from_ref(&parts));
            }
            Parts::new()
        };
        let whole = &mut |this: &mut Self| this.write_parts(Op::Store, ty, &parts, &addresses);
        _ = if is_cheap { masked(self) } else { self.by_activity(whole, masked) };
    }

    /// Stores these vectors side by side, from the first lane's place on and with no mask.
    pub(super) fn store_whole(&mut self, records: &Records, parts: &[Value], access: Access) {
        let (ty, addresses) = (records.ty, self.part_addresses(records, parts.len()));
        let plain = &mut |this: &mut Self| this.write_parts(Op::Store, ty, parts, &addresses);
        let fills_lines =
            ty.bits() >= 32 && (parts.len() * self.part_bytes(ty)).is_multiple_of(LINE_BYTES);
        if !(fills_lines && self.may_stream(access)) {
            plain(self);
            return;
        }
        let address = records.place.register(self.code);
        let skew = self.code.by(Op::And, Type::U32, address, LINE_BYTES as u64 - 1);
        self.unless(skew, &mut |this| this.write_parts(Op::Stream, ty, parts, &addresses), plain);
    }

    /// The addresses of so many vectors that lie side by side, from the first lane's place on.
    fn part_addresses(&mut self, records: &Records, count: usize) -> Vec<Address> {
        let (first, bytes) = (records.place.address(self.code, true), self.part_bytes(records.ty));
        (0..count).map(|at| first.moved((at * bytes) as isize)).collect()
    }

    /// Gives no values, so that it can be one way of a branch.
    fn write_parts(&mut self, op: Op, ty: Type, parts: &[Value], addresses: &[Address]) -> Parts {
        parts.iter().zip(addresses).for_each(|(&own, &at)| self.code.write(op, ty, &[own], at));
        Parts::new()
    }

    /// Whether the plan has streaming stores, and this store is to an output that is only written.
    pub(super) fn may_stream(&self, access: Access) -> bool {
        let Space::Parameter(number) = access.space else { return false };
        self.streams
            && access.sharing != Sharing::Volatile
            && !matches!(self.context.signature.param(number).kind, Parameter::Shared(..))
            && self.context.outputs.contains(&number)
    }
}
