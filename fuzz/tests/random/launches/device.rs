//! One launch on a device, with each region somewhere inside a larger buffer.

use super::{
    Outcome,
    case::{Case, last, values},
    vocabulary::{Args, Value},
};
use fastrand::Rng;
use guanaco::prelude::*;
use std::ops::Range;

pub struct Regions<'a, I: Value, O: Value, A: Acc, const D: usize> {
    pub out: &'a mut Region<O, A, D>,
    pub own: &'a Region<I, A, D>,
    pub u: &'a Region<I, A, D>,
    pub table: &'a Region<u32, A>,
    pub counts: &'a mut Region<u32, A>,
}

/// It gives the total of a reduction.
type Submit<I, O, A, const D: usize> =
    fn(&Queue<A>, Regions<I, O, A, D>, Args<D>) -> Result<Option<u64>>;

pub fn blocks<const D: usize>(args: Args<D>) -> [usize; D] {
    std::array::from_fn(|axis| args.extent[axis].div_ceil(args.threads[axis]))
}

struct Padded<T: Value, A: Acc, const D: usize> {
    buffer: Buffer<T, A, D>,
    part: [Range<usize>; D],
}

impl<T: Value, A: Acc, const D: usize> Padded<T, A, D> {
    /// With a `unit` of 0 there is no padding, and with 16 every row is aligned.
    fn new(
        dev: &Device<A>,
        rng: &mut Rng,
        unit: usize,
        extent: [usize; D],
        values: &[T],
    ) -> Result<Self> {
        // Padding on every axis of a high rank would take too much memory.
        let outer = (D > 3).then(|| rng.usize(..D - 2));
        let unit = |axis| match D - axis {
            1 => unit,
            3.. if outer.is_some_and(|outer| outer != axis) => 0,
            _ => unit.min(1),
        };
        let part: [_; D] = std::array::from_fn(|axis| {
            let start = rng.usize(..3) * unit(axis);
            start..start + extent[axis]
        });
        let whole: [_; D] = std::array::from_fn(|axis| {
            part[axis].end.next_multiple_of(unit(axis).max(1)) + rng.usize(..2) * unit(axis)
        });
        let mut buffer = Buffer::zeros(dev, whole)?;
        Queue::blocking(dev)?.fill(&mut buffer, Self::padding())?;
        buffer.slice_mut(part.clone())?.write(values)?;
        Ok(Self { buffer, part })
    }

    fn padding() -> T {
        T::from_sum(0x5555_5555)
    }

    /// The region's contents, if all around it is as it was.
    fn into_vec(mut self, queue: &Queue<A>) -> Result<Vec<T>> {
        let mut region = self.buffer.slice_mut(self.part)?;
        let (contents, padding) = (region.to_vec()?, Self::padding());
        queue.fill(&mut region, padding)?;
        let is_intact = self.buffer.to_vec()?.iter().all(|value| *value == padding);
        assert!(is_intact, "a kernel wrote outside its region");
        Ok(contents)
    }
}

pub fn run<I: Value, O: Value, A: Acc, const D: usize>(
    dev: &Device<A>,
    case: &Case,
    submit: Submit<I, O, A, D>,
) -> Result<Outcome> {
    let (queue, rng) = (Queue::non_blocking(dev)?, &mut Rng::with_seed(case.layout));
    let (unit, extent) = ([0, 0, 1, 1, 2, 16][rng.usize(..6)], last(case.extent));
    let mut out = Padded::new(dev, rng, unit, extent, &values(0, case.extent))?;
    let own = Padded::new(dev, rng, unit, extent, &values(1, case.extent))?;
    let u = Padded::new(dev, rng, unit, last(case.view), &values(2, case.view))?;
    let table = Padded::new(dev, rng, unit, [case.table], &case.table_values())?;
    let mut counts = Padded::new(dev, rng, unit, [case.counts], &vec![0; case.counts])?;
    let total = {
        let regions = Regions {
            out: &mut *out.buffer.slice_mut(out.part.clone())?,
            own: &*own.buffer.slice(own.part.clone())?,
            u: &*u.buffer.slice(u.part.clone())?,
            table: &*table.buffer.slice(table.part.clone())?,
            counts: &mut *counts.buffer.slice_mut(counts.part.clone())?,
        };
        submit(&queue, regions, case.args())?
    };
    queue.wait()?;
    let out = out.into_vec(&queue)?.into_iter().map(O::to_sum).collect();
    Ok(Outcome { out, counts: counts.into_vec(&queue)?, total })
}
