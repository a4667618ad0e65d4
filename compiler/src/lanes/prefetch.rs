//! Asks for memory some time before it is used, since a CPU's own prefetching stops at each page.
//!
//! An element kernel has two ways to walk through an array. Vector code does so from one gang to the
//! next. Scalar code does so in a loop of the kernel's own, as over the entries of a sparse row.
//!
//! A block kernel often writes a tile, which is more rows at once than a CPU can follow. Its loads of
//! those overlap by themselves, but each store waits in turn for its cache line.

use super::{
    Gang,
    memory::{LINE_BYTES, Records},
};
use crate::{
    analysis::Definitions,
    ir::{self, Access, BinaryOp, Loop, Operand, Space},
    machine::Op,
    types::Type,
};

/// How far ahead of a load its memory is asked for.
const LEAD_BYTES: isize = 2048;
/// The same for a block's store. The rows of a tile are short, and a longer lead would overshoot them.
const STORE_LEAD_BYTES: isize = 256;
/// A loop that moves further in a round probably skips lines, as down a column.
const MOST_ROUND_BYTES: i128 = 256;
/// An address that takes more operations to compute is not worth following.
const MOST_OPERATIONS: usize = 8;

/// The innermost loop around the code that is being written.
pub(super) struct Round<'a> {
    pub of: &'a Loop,
    /// One prefetch a round is enough for each of these.
    pub prefetched: Vec<Space>,
}

impl Gang<'_> {
    /// Prefetches for a load, if the plan asks for that and the load walks through memory.
    pub(super) fn prefetch(&mut self, access: Access, records: &Records) {
        let bytes = match self.code.machine.is_scalar {
            _ if records.is_padded => None,
            true => self.bytes_of_round(access),
            false => self.bytes_of_gang(records),
        };
        if let Some(bytes) = bytes {
            self.ask_for(records, LEAD_BYTES, bytes);
        }
    }

    /// Prefetches for a block kernel's store, if the plan asks for that and the lanes' records lie
    /// side by side.
    pub(super) fn prefetch_store(&mut self, access: Access, records: &Records) {
        let Records { place, ty, fields, is_padded } = records;
        let bytes = fields * ty.bytes();
        let is_wanted = self.context.plan.prefetches && self.context.signature.is_block_kernel();
        let is_walk = place.index.is_none() && place.stride == bytes as i64 && bytes <= LINE_BYTES;
        // A streaming store would only evict the line again.
        if is_wanted && is_walk && !is_padded && !self.may_stream(access) {
            self.ask_for(records, STORE_LEAD_BYTES, self.lanes() * bytes);
        }
    }

    fn ask_for(&mut self, records: &Records, lead: isize, bytes: usize) {
        let ahead = records.place.address(self.code, true).moved(lead);
        for line in (0..bytes).step_by(LINE_BYTES) {
            self.code.write(Op::Prefetch, Type::U8, &[], ahead.moved(line as isize));
        }
    }

    /// How far this load moves from one gang to the next, unless an earlier load has covered that.
    fn bytes_of_gang(&mut self, Records { place, .. }: &Records) -> Option<usize> {
        let (lanes, earlier) = (self.lanes(), self.prefetched.as_mut()?);
        let is_walk = place.index.is_none() && (1..=LINE_BYTES as i64).contains(&place.stride);
        (is_walk && earlier.iter().all(|own| own.terms != place.terms)).then(|| {
            earlier.push(place.clone());
            lanes * place.stride as usize
        })
    }

    /// The same from one round of a loop to the next.
    fn bytes_of_round(&mut self, Access { space, offset, .. }: Access) -> Option<usize> {
        let Round { of, prefetched } =
            self.round.as_mut().filter(|_| self.context.plan.prefetches)?;
        let bytes = growth(&self.definitions, offset, of)?;
        ((1..=MOST_ROUND_BYTES).contains(&bytes) && !prefetched.contains(&space)).then(|| {
            prefetched.push(space);
            bytes as usize
        })
    }
}

/// What the integer `value` gains in each round of a loop, if that is plainly a constant. This ignores
/// wrapping, which can only make a prefetch useless.
fn growth(definitions: &Definitions, mut value: Operand, own: &Loop) -> Option<i128> {
    let mut factor = 1_i128;
    // The operation, its operand from inside the loop, and the one from outside.
    let parts = |value| match *definitions.op(value)? {
        ir::Op::Binary { op, left, right } | ir::Op::NoWrap { op, left, right } => {
            let is_outside = |operand| definitions.is_outside(operand, own.label);
            let [inner, outer] = if is_outside(left) { [right, left] } else { [left, right] };
            is_outside(outer).then_some((op, inner, outer))
        }
        _ => None,
    };
    for _ in 0..MOST_OPERATIONS {
        if let Some(param) = value.temp().filter(|temp| own.params.contains(temp)) {
            return match parts(*definitions.incoming(param).last()?)? {
                (BinaryOp::Add, inner, step) if inner == value => factor.checked_mul(step.known()?),
                _ => None,
            };
        }
        (value, factor) = match (definitions.op(value)?, parts(value)) {
            (&ir::Op::Cast { value }, _) => (value, factor),
            (_, Some((BinaryOp::Add, inner, _))) => (inner, factor),
            (_, Some((BinaryOp::Mul, inner, by))) => (inner, factor.checked_mul(by.known()?)?),
            _ => return None,
        };
    }
    None
}
