//! The extents and arguments of one launch, and the search for those on either side of a fault.

use super::vocabulary::{Args, Value};
use crate::LARGE_LAUNCH;
use fastrand::Rng;

/// A view has at most this many elements for each position of a large launch.
const VIEW_RATIO: usize = 24;

const MAX_RANK: usize = 6;

/// An extent has 1s before its last `rank` axes.
type Axes = [usize; MAX_RANK];

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub rank: usize,
    pub extent: Axes,
    pub threads: Axes,
    pub view: Axes,
    pub table: usize,
    /// The table's values are below this.
    pub table_limit: usize,
    pub counts: usize,
    pub tile: usize,
    pub near: [usize; 2],
    pub rounds: usize,
    pub large: usize,
    pub signed: i32,
    pub scale: f32,
    /// Decides the offsets and pitches of the regions.
    pub layout: u64,
}

pub fn last<const D: usize>(extent: Axes) -> [usize; D] {
    std::array::from_fn(|axis| extent[MAX_RANK - D + axis])
}

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// About `count` positions, in rows that may be very short or next to a power of two.
fn extent(rng: &mut Rng, rank: usize, count: usize) -> Axes {
    let mut extent = [1; MAX_RANK];
    let mut axes = Vec::from_iter(MAX_RANK - rank..MAX_RANK);
    rng.shuffle(&mut axes);
    for &axis in &axes[1..] {
        let most = count / extent.iter().product::<usize>();
        let lengths =
            [rng.usize(1..6), rng.usize(10..70), (1 << rng.u32(2..9)) + rng.usize(..3) - 1];
        extent[axis] = pick(rng, &lengths).min(most).max(1);
    }
    extent[axes[0]] = count.div_ceil(extent.iter().product());
    extent
}

impl Case {
    /// Mostly one with room for what a kernel reaches.
    fn random(rng: &mut Rng, rank: usize, threads: Axes, count: usize) -> Self {
        let extent = extent(rng, rank, count);
        let (scale, margin) = pick(rng, &[(1, 0), (1, 2), (1, 8), (1, 12), (2, 12), (2, 12)]);
        // A kernel of a high rank moves its index along these axes only.
        let moves = |axis: usize| match rank {
            ..=3 => axis + rank >= MAX_RANK,
            _ => [rank, 3, 1].contains(&(MAX_RANK - axis)),
        };
        let view: Axes = std::array::from_fn(|axis| match moves(axis) {
            true => extent[axis] * scale + margin,
            false => extent[axis],
        });
        if view.iter().product::<usize>() > VIEW_RATIO * count.max(LARGE_LAUNCH) {
            return Self::random(rng, rank, threads, count);
        }
        let (longest, is_odd) = (view.into_iter().fold(0, usize::max), rng.u8(..6) == 0);
        let large = pick(rng, &[1 << 16, (1 << 31) / longest.max(1), 1 << 31, 1 << 32, 1 << 63, 0]);
        let small = |rng: &mut Rng| match is_odd && rng.bool() {
            true => pick(rng, &[1 << 31, 1 << 32, 0_usize]).wrapping_sub(rng.usize(..3)),
            false => pick(rng, &[0, 1, 1, 2, 2, 3]),
        };
        Self {
            rank,
            extent,
            threads,
            view,
            table: longest * pick(rng, &[1, 2]),
            table_limit: pick(rng, &[1, 4, 4, longest + 1, 1 << 32]),
            counts: longest * pick(rng, &[1, 2]),
            tile: threads.into_iter().fold(0, usize::max) * scale + margin,
            near: [small(rng), small(rng)],
            rounds: rng.usize(..5),
            large: usize::wrapping_sub(large, pick(rng, &[0, 1, longest / 2, longest])),
            signed: (small(rng) as i32).wrapping_mul(pick(rng, &[-1, 1])),
            scale: pick(rng, &[0.5, 0.5, 1.0, 1.5, -1.0, 3e9, f32::NAN]),
            layout: rng.u64(..),
        }
    }

    pub fn count(&self) -> usize {
        self.extent.iter().product()
    }

    pub fn args<const D: usize>(&self) -> Args<D> {
        let Self { tile, near, rounds, large, signed, scale, .. } = *self;
        let (extent, threads) = (last(self.extent), last(self.threads));
        Args { extent, threads, tile, near, rounds, large, signed, scale }
    }

    pub fn table_values(&self) -> Vec<u32> {
        (0..self.table).map(|at| (noise(at) % self.table_limit as u64) as u32).collect()
    }

    /// The numbers that a search may change, each with a value at which a fault is likely.
    fn knobs(&mut self) -> Vec<(&mut usize, usize)> {
        let lengths = self.view[MAX_RANK - self.rank..].iter_mut();
        let lengths = lengths.chain([&mut self.table, &mut self.counts, &mut self.tile]);
        let offsets = self.near.iter_mut().map(|offset| (offset, 1 << 10));
        lengths.map(|length| (length, 0)).chain(offsets).collect()
    }

    fn with(mut self, knob: usize, value: usize) -> Self {
        *self.knobs()[knob].0 = value;
        self
    }

    /// Given that this case has no fault: one that has none and one that has, which differ by 1 in a knob.
    fn edge(mut self, knob: usize, faults: &impl Fn(&Self) -> bool) -> Option<[Self; 2]> {
        let (&mut mut clean, mut faulty) = self.knobs().swap_remove(knob);
        if !faults(&self.with(knob, faulty)) {
            return None;
        }
        while clean.abs_diff(faulty) > 1 {
            let middle = clean.midpoint(faulty);
            *if faults(&self.with(knob, middle)) { &mut faulty } else { &mut clean } = middle;
        }
        Some([clean, faulty].map(|value| self.with(knob, value)))
    }
}

fn noise(at: usize) -> u64 {
    (at as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20
}

/// The contents of a region. Each `region` number has others.
pub fn values<T: Value>(region: usize, extent: Axes) -> Vec<T> {
    (0..extent.iter().product()).map(|at| T::from_sum(noise(at + (region << 32)))).collect()
}

/// The launches of one kernel, given a way to tell which of them fault.
///
/// Several have a little more than each of `sizes` positions. With `huge`, one or two have that
/// many, which are too many to search among.
pub fn plan(
    seed: u64,
    rank: usize,
    sizes: [usize; 3],
    huge: Option<usize>,
    faults: impl Fn(&Case) -> bool,
) -> Vec<Case> {
    let rng = &mut Rng::with_seed(!seed);
    // A device builds a block kernel for each shape of its block.
    let block_len = pick(rng, &[30, 64, 100, 141]);
    let threads = extent(rng, rank, block_len);
    let mut cases = Vec::new();
    for least in sizes.into_iter().chain(huge) {
        let count = least + pick(rng, &[0, 1, 1]) * rng.usize(..700);
        let mut tries = (0..8).map(|_| Case::random(rng, rank, threads, count));
        let first = tries.next().expect("there are several tries");
        let clean = std::iter::once(first).chain(tries).enumerate().find(|(_, case)| !faults(case));
        cases.extend(clean.is_none_or(|(at, _)| at > 0).then_some(first));
        let Some((_, mut case)) = clean else { continue };
        cases.push(case);
        if Some(least) == huge {
            break;
        }
        let mut knobs = Vec::from_iter(0..case.knobs().len());
        rng.shuffle(&mut knobs);
        let tighten = |knob| {
            case.layout = rng.u64(..);
            case.edge(knob, &faults).inspect(|edge| case = edge[0])
        };
        cases.extend(knobs.into_iter().filter_map(tighten).take(2).flatten());
    }
    cases
}
