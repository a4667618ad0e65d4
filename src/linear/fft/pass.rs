//! The kernel: one pass over memory, in which each block takes a tile through several stages.
//!
//! A stage of radix `r` joins `r` transforms of length `span` into one that is `r` times as long.
//! It multiplies their values by twiddles, and gives one value of each to a butterfly.
//!
//! Between passes the lines are in Stockham's order. If the earlier passes have made transforms of
//! length `phases`, and this one joins `len` of them at a time, then a line falls into independent
//! *columns*, one for each `group` and `phase`:
//!
//! ```text
//! read   line[(i * groups + group) * phases + phase]      for i in 0..len
//! write  line[(group * len + i) * phases + phase]
//! ```
//!
//! A tile is some neighbouring columns. The first stage reads them from memory and puts its results
//! in the tile with their digits reversed. So each later butterfly writes the places that it has
//! read, and the last stage finds its results in order and writes them to memory.
//!
//! With a filter, the pass is a convolution of whole lines. The block takes them through all stages
//! twice, and keeps the filtered spectra in a second tile in between.
#![allow(clippy::needless_range_loop, reason = "the index also says where a value lies")]

use super::{
    butterfly::{MAX_RADIX, butterfly, times, zero},
    ends::{End, Ends, Line, weighed},
    lines::{BATCH_AXES, Strides},
};
use crate::{Complex, Const, prelude::*};
use std::array::from_fn;

pub(super) const MAX_STAGES: usize = 6;

// The coordinates of a column. Its phase is `coarse * fine phases + fine`.
pub(super) const LINE: usize = 0;
pub(super) const GROUP: usize = 1;
const COARSE: usize = 2;
const FINE: usize = 3;

/// All that a pass is compiled for.
#[derive(Clone, Copy, Element)]
pub(super) struct Pass {
    /// The first `depth` of them count. The product of their radices is `len`.
    pub stages: [Stage; MAX_STAGES],
    pub depth: usize,
    pub len: usize,
    pub groups: usize,
    /// The numbers of coarse and of fine phases.
    pub phases: [usize; 2],
    /// The coordinate in which the columns of a tile differ.
    pub across: usize,
    pub batch_rank: usize,
    pub tile: Tile,
    pub twiddles: Packing,
    pub to: End,
    pub from: End,
}

#[device(library)]
impl Pass {
    fn line_len(&self) -> usize {
        self.len * self.groups * self.phases[0] * self.phases[1]
    }

    /// The position in its line of the phase of column `at`, in this one of the earlier transforms.
    fn position(&self, transform: usize, at: [usize; 4]) -> usize {
        (transform * self.phases[0] + at[COARSE]) * self.phases[1] + at[FINE]
    }
}

#[derive(Clone, Copy, Default, Element)]
pub(super) struct Stage {
    pub radix: usize,
    /// The product of the earlier radices of its pass.
    pub span: usize,
    /// Where its coarse and its fine twiddles start. A twiddle is the product of the two.
    pub tables: [usize; 2],
}

/// How a block holds its columns, and shares their butterflies among its threads.
#[derive(Clone, Copy, Default, Element)]
pub(super) struct Tile {
    pub width: usize,
    pub threads: usize,
    /// The threads are a CPU's lanes, which must stay within one run of neighbouring values.
    pub has_lanes: bool,
    /// Whether neighbouring threads take neighbouring columns, in the first stage and in the later
    /// ones. If not, they take neighbouring butterflies of one column.
    pub runs_across: [bool; 2],
    /// The distance in the tile between neighbouring columns, and between neighbours in one column.
    pub pitches: [usize; 2],
    /// A column has a part for each input of the last stage, and this gap after each part.
    pub gap: usize,
    /// Where the second tile of a convolution starts. It has no gaps.
    pub second: usize,
    pub packing: Packing,
}

/// Where the parts of complex values lie in an array of numbers.
#[derive(Clone, Copy, Default, Element)]
pub(super) struct Packing {
    /// From one value to the next, and from its real part to the imaginary one.
    pub pitch: usize,
    pub apart: usize,
}

#[device(library)]
impl Packing {
    pub fn parts(self, place: usize) -> [usize; 2] {
        [place * self.pitch, place * self.pitch + self.apart]
    }
}

#[kernel(library)]
pub(super) fn fft_pass<T: Real>(
    t: Thread,
    Const(pass): Const<Pass>,
    ends: Ends<T>,
    batch: [usize; BATCH_AXES],
    strides: [Strides; 2],
    twiddles: &[T],
    tile: Shared<T>,
) {
    let ([thread], [number]) = (t.thread_idx(), t.block_idx());
    let place = Place::of(number, &pass, batch, strides);
    let (is_first, is_last) = (true, ends.filter.is_none());
    let block = Block { pass, ends, strides, twiddles, tile, place, thread, is_first, is_last };
    all_stages(t, &block);
    if !is_last {
        t.sync();
        all_stages(t, &Block { is_first: false, is_last: true, ..block });
    }
}

/// A loop with a barrier would not be unrolled, and each stage needs its radix as a constant.
#[device(library)]
fn all_stages<T: Real>(t: Thread, block: &Block<T>) {
    block.stage(0);
    next_stage(t, block, 1);
    next_stage(t, block, 2);
    next_stage(t, block, 3);
    next_stage(t, block, 4);
    next_stage(t, block, MAX_STAGES - 1);
}

#[device(library)]
fn next_stage<T: Real>(t: Thread, block: &Block<T>, number: usize) {
    if number < block.pass.depth {
        t.sync();
        block.stage(number);
    }
}

/// Which columns a block has.
#[device(library)]
#[derive(Clone, Copy)]
struct Place {
    /// The coordinates of its first.
    corner: [usize; 4],
    /// The end of the coordinate that runs across the tile.
    end: usize,
    /// What the outer axes of the batch add to the start of a line that is written, and read.
    origins: [usize; 2],
}

#[device(library)]
impl Place {
    /// Neighbouring blocks get neighbouring tiles.
    fn of(block: usize, pass: &Pass, batch: [usize; BATCH_AXES], strides: [Strides; 2]) -> Self {
        let counts = [batch[0], pass.groups, pass.phases[0], pass.phases[1]];
        let (end, width) = (counts[pass.across], pass.tile.width);
        let (mut rest, mut corner, mut origins) = (block, [0; 4], [0; 2]);
        corner[pass.across] = take_digit(&mut rest, end.div_ceil(width)) * width;
        for axis in [FINE, COARSE, GROUP, LINE] {
            if axis != pass.across {
                corner[axis] = take_digit(&mut rest, counts[axis]);
            }
        }
        for axis in 1..pass.batch_rank {
            let index = take_digit(&mut rest, batch[axis]);
            origins = from_fn(|end| origins[end] + index * strides[end].across[axis]);
        }
        Self { corner, end, origins }
    }
}

#[device(library)]
fn take_digit(number: &mut usize, base: usize) -> usize {
    let digit = *number % base;
    *number /= base;
    digit
}

#[device(library)]
struct Block<'a, T: Real> {
    pass: Pass,
    ends: Ends<'a, T>,
    /// The strides of the lines that are written, and of those that are read.
    strides: [Strides; 2],
    twiddles: &'a [T],
    tile: Shared<'a, T>,
    place: Place,
    thread: usize,
    /// This is the first trip through the stages, which reads memory, or the last, which writes it.
    is_first: bool,
    is_last: bool,
}

/// It takes value `k` of each of the transforms that become transform `joined` of its column.
#[device(library)]
#[derive(Clone, Copy)]
struct Butterfly {
    column: usize,
    joined: usize,
    k: usize,
}

#[device(library)]
impl<T: Real> Block<'_, T> {
    /// Runs this thread's share of a stage's butterflies.
    fn stage(&self, number: usize) {
        let Stage { radix, span, .. } = self.pass.stages[number];
        let Tile { width, threads, has_lanes, runs_across, .. } = self.pass.tile;
        let (each, is_across) = (self.pass.len / radix, runs_across[number.min(1)]);
        // The butterflies come in runs, within which their addresses count up.
        let run = match (is_across, number) {
            (true, _) => width,
            (_, 0) => each,
            _ => span,
        };
        let shared_out = if has_lanes { run } else { width * each };
        let rounds = shared_out.div_ceil(threads);
        for round in 0..width * each / shared_out * rounds {
            let own = round % rounds * threads + self.thread;
            if shared_out.is_multiple_of(threads) || own < shared_out {
                let (outer, inner) =
                    if has_lanes { (round / rounds, own) } else { (own / run, own % run) };
                let (column, joined, k) = match (is_across, number) {
                    (true, _) => (inner, outer / span, outer % span),
                    (_, 0) => (outer, inner, 0),
                    _ => (outer / (each / span), outer % (each / span), inner),
                };
                self.run(number, Butterfly { column, joined, k });
            }
        }
    }

    fn run(&self, number: usize, own: Butterfly) {
        let (pass, Place { corner, end, .. }) = (&self.pass, self.place);
        let across = corner[pass.across] + own.column;
        if across >= end {
            return;
        }
        let at = from_fn(|axis| if axis == pass.across { across } else { corner[axis] });
        let (radix, (first, step)) = (pass.stages[number].radix, self.places(number, own));
        let (each, in_tables) = (pass.len / radix, [own.k * pass.phases[0] + at[COARSE], at[FINE]]);

        let mut x = [zero(); MAX_RADIX];
        for j in 0..radix {
            let value = if number == 0 {
                self.input(own.column, at, own.joined + j * each)
            } else {
                self.get(first + j * step)
            };
            x[j] = self.twiddled(value, number, j, in_tables);
        }
        let y = butterfly(x, radix);
        for j in 0..radix {
            if number + 1 == pass.depth {
                self.output(own.column, at, own.k + j * each, y[j]);
            } else {
                self.set(first + j * step, y[j]);
            }
        }
    }

    /// Value `i` of a column of the tile, which has the coordinates `at`.
    fn input(&self, column: usize, at: [usize; 4], i: usize) -> Complex<T> {
        if !self.is_first {
            return self.get(self.in_second_tile(column, i));
        }
        let (pass, line) = (&self.pass, self.line(1, self.pass.from, at[LINE]));
        self.ends.load(
            pass.from,
            pass.line_len(),
            line,
            pass.position(i * pass.groups + at[GROUP], at),
        )
    }

    fn output(&self, column: usize, at: [usize; 4], i: usize, value: Complex<T>) {
        if !self.is_last {
            return self.set(self.in_second_tile(column, i), weighed(value, self.ends.filter, i));
        }
        let (pass, line) = (&self.pass, self.line(0, self.pass.to, at[LINE]));
        self.ends.store(
            pass.to,
            pass.line_len(),
            line,
            pass.position(at[GROUP] * pass.len + i, at),
            value,
        );
    }

    fn get(&self, place: usize) -> Complex<T> {
        let [re, im] = self.pass.tile.packing.parts(place);
        Complex::new(self.tile[re].get(), self.tile[im].get())
    }

    fn set(&self, place: usize, value: Complex<T>) {
        let [re, im] = self.pass.tile.packing.parts(place);
        self.tile[re].set(value.re);
        self.tile[im].set(value.im);
    }

    fn in_second_tile(&self, column: usize, i: usize) -> usize {
        let Tile { pitches: [across, along], second, .. } = self.pass.tile;
        second + column * across + i * along
    }

    /// The place in the tile of a butterfly's first value, and the step to its next.
    fn places(&self, number: usize, Butterfly { column, joined, k }: Butterfly) -> (usize, usize) {
        let (pass, Tile { pitches: [across, along], gap, .. }) = (&self.pass, self.pass.tile);
        let (Stage { radix, span, .. }, last) = (pass.stages[number], pass.stages[pass.depth - 1]);
        if number + 1 == pass.depth {
            return (column * across + k * along, (span + gap) * along);
        }
        let joined = if number == 0 { self.reversed(joined) } else { joined };
        let part = joined / (last.span / (span * radix));
        (column * across + (joined * span * radix + part * gap + k) * along, span * along)
    }

    /// `number` with its digits in the opposite order. Their bases are the radices after the first.
    fn reversed(&self, mut number: usize) -> usize {
        let mut reversed = 0;
        for back in 1..self.pass.depth {
            let radix = self.pass.stages[self.pass.depth - back].radix;
            reversed = reversed * radix + take_digit(&mut number, radix);
        }
        reversed
    }

    /// Input `j` of a butterfly, times its twiddle. A table of one column has only ones.
    fn twiddled(&self, value: Complex<T>, number: usize, j: usize, at: [usize; 2]) -> Complex<T> {
        let (Stage { span, tables, .. }, [coarse, fine]) =
            (self.pass.stages[number], self.pass.phases);
        let by_table = |value: Complex<T>, table: usize, width: usize| {
            if width == 1 || j == 0 {
                return value;
            }
            let [re, im] = self.pass.twiddles.parts(at[table] + (tables[table] + (j - 1) * width));
            times(value, Complex::new(self.twiddles[re], self.twiddles[im]))
        };
        by_table(by_table(value, 0, span * coarse), 1, fine)
    }

    fn line(&self, side: usize, end: End, line: usize) -> Line {
        let Strides { along, across } = self.strides[side];
        Line {
            start: self.place.origins[side]
                + if end.is_dense_across { line } else { line * across[0] },
            step: if end.is_dense_along { 1 } else { along },
        }
    }
}
