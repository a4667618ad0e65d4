//! The transform of a length with small prime factors: its twiddles, and its passes.

use super::{
    ends::EndsArgs,
    form::Form,
    lines::{Batch, Kind, Lines},
    pass::{LINE, MAX_STAGES, Packing, Pass, Stage, Tile, fft_pass},
    roots::{root, rounded},
};
use crate::{Complex, Const, algo::steps::Steps, prelude::*};
use std::ops::Range;

/// What is done to the values as they are read, and to the results. [`Ends`](super::ends::Ends) has the details.
#[derive(Clone, Copy)]
pub(super) struct Adjustments<'a, T> {
    pub sign: T,
    pub weights: Option<&'a Region<Complex<T>, AnyAcc>>,
    pub filter: Option<&'a Region<Complex<T>, AnyAcc>>,
    pub result_weights: Option<&'a Region<Complex<T>, AnyAcc>>,
    pub scales: [T; 2],
}

impl<T: Real> Adjustments<'_, T> {
    pub fn none() -> Self {
        Self {
            sign: T::one(),
            weights: None,
            filter: None,
            result_weights: None,
            scales: [T::one(); 2],
        }
    }

    /// Those for one of several steps, of which only the first reads the values and the last gives the results.
    pub fn for_step(self, is_first: bool, is_last: bool) -> Self {
        let [first, last] = [is_first, is_last].map(|has| if has { self } else { Self::none() });
        Self { sign: first.sign, weights: first.weights, ..last }
    }
}

pub(super) struct MixedRadix<T> {
    pub len: usize,
    schedule: Schedule,
    twiddles: Buffer<T, AnyAcc>,
}

struct Schedule {
    form: Form,
    /// Here each span counts from the start of the transform.
    stages: Vec<Stage>,
    /// The length of the first leg.
    split: usize,
    twiddles: Packing,
    /// The stages of each pass, for lines that a tile cannot hold whole.
    passes: Vec<Range<usize>>,
}

impl Schedule {
    /// Returns the schedule and the number of twiddles that it needs.
    fn new(form: Form, legs: &[Vec<usize>]) -> (Self, usize) {
        let (stages, passes, twiddles) = Default::default();
        let split = legs[0].iter().product();
        let mut own = Self { form, stages, split, twiddles, passes };
        let (mut span, mut count) = (1, 0);
        for leg in legs {
            for &radix in leg {
                let tables = own.table_widths(span).map(|width| {
                    let start = count;
                    count += if width > 1 { (radix - 1) * width } else { 0 };
                    start
                });
                own.stages.push(Stage { radix, span, tables });
                span *= radix;
            }
            own.add_passes(own.stages.len() - leg.len()..own.stages.len());
        }
        own.twiddles = form.packing(count);
        (own, count)
    }

    /// A stage has twiddles for each value of its `span`. After the first leg those would take as
    /// much memory as a line, so each is the product of a coarse and a fine one.
    fn table_widths(&self, span: usize) -> [usize; 2] {
        let fine = if span > 1 && span >= self.split { self.split } else { 1 };
        [span / fine, fine]
    }

    /// Halves a run of stages until the device can hold each part.
    fn add_passes(&mut self, run: Range<usize>) {
        if self.form.holds(&self.stages[run.clone()], false, 1) {
            return self.passes.push(run);
        }
        // A first pass needs several stages, to write its columns in long pieces.
        let middle = run.start + run.len().div_ceil(2);
        self.add_passes(run.start..middle);
        self.add_passes(middle..run.end);
    }

    /// Whether a block has room for so many `tiles` of whole lines.
    fn holds_lines(&self, batch: &Batch, tiles: usize) -> bool {
        let is_one_leg = self.stages.iter().all(|stage| stage.span < self.split);
        is_one_leg && self.form.holds(&self.stages, !batch.is_interleaved, tiles)
    }

    /// The pass for a run of stages, its blocks, and the values in a block's `tiles`.
    fn pass(
        &self,
        run: Range<usize>,
        batch: &Batch,
        [to, from]: [&Lines; 2],
        tiles: usize,
    ) -> (Pass, usize, usize) {
        let product = |stages: &[Stage]| stages.iter().map(|stage| stage.radix).product::<usize>();
        let (own, mut stages) = (&self.stages[run.clone()], [Stage::default(); MAX_STAGES]);
        for (stage, whole) in stages.iter_mut().zip(own) {
            *stage = Stage { span: whole.span / own[0].span, ..*whole };
        }
        let (groups, phases) = (product(&self.stages[run.end..]), self.table_widths(own[0].span));
        let counts = [batch.extent[0], groups, phases[0], phases[1]];
        // A tile takes the columns that are closest together.
        let across =
            counts.iter().rposition(|&count| count > 1 && !batch.is_interleaved).unwrap_or(LINE);
        let mut pass = Pass {
            stages,
            depth: own.len(),
            len: product(own),
            groups,
            phases,
            across,
            batch_rank: batch.rank.max(1),
            tile: Tile::default(),
            twiddles: self.twiddles,
            to: to.end(),
            from: from.end(),
        };
        let in_all = counts.iter().chain(&batch.extent[1..]).product::<usize>();
        let is_of_rows = across == LINE && !batch.is_interleaved;
        if is_of_rows && pass.depth == 1 && self.form.copies_rows(pass.len) {
            // A stage of radix 1 only copies.
            let copy = |span| Stage { radix: 1, span, tables: [0; 2] };
            pass.stages[..3].copy_from_slice(&[copy(1), stages[0], copy(pass.len)]);
            pass.depth = 3;
        }
        let (tile, values) = self.form.tile(&pass, is_of_rows, [counts[across], in_all], tiles);
        pass.tile = tile;
        (pass, in_all / counts[across] * counts[across].div_ceil(tile.width), values)
    }
}

impl<T: Real> MixedRadix<T> {
    pub fn new(device: &Device<AnyAcc>, form: Form, legs: &[Vec<usize>]) -> Result<Self> {
        let (schedule, count) = Schedule::new(form, legs);
        let mut twiddles = device.allocator().unspecified(2 * count)?;
        let mut numbers = twiddles.map_discard()?;
        for &Stage { radix, span, tables } in &schedule.stages {
            let [coarse, fine] = schedule.table_widths(span);
            for (start, width, turn) in
                [(tables[0], coarse, coarse * radix), (tables[1], fine, span * radix)]
            {
                for at in (0..(radix - 1) * width).filter(|_| width > 1) {
                    let twiddle = rounded::<T>(root((at / width + 1) * (at % width), turn));
                    let [re, im] = schedule.twiddles.parts(start + at);
                    (numbers[re], numbers[im]) = (twiddle.re, twiddle.im);
                }
            }
        }
        drop(numbers);
        Ok(Self { len: legs.iter().flatten().product(), schedule, twiddles })
    }

    /// Whether [`run`](Self::run) can take a filter.
    pub fn convolves(&self, batch: &Batch) -> bool {
        self.schedule.holds_lines(batch, 2)
    }

    pub fn run(
        &self,
        steps: &Steps<AnyAcc>,
        batch: &Batch,
        [to, mut from]: [Lines; 2],
        adjustments: Adjustments<T>,
    ) -> Result<()> {
        let whole = 0..self.schedule.stages.len();
        let is_whole = self.schedule.holds_lines(batch, 1);
        let passes = if is_whole { std::slice::from_ref(&whole) } else { &self.schedule.passes };
        let has_room = to.kind == Kind::Complex && to.len == self.len;
        let (steps, mut spare) = (&steps.part(), None);
        for (number, run) in passes.iter().enumerate() {
            // Only in the last pass does a block write the same places that it reads.
            let mut target = match passes.len() - number {
                1 => to.clone(),
                2 if has_room && !from.is_same_as(&to) => to.clone(),
                _ => {
                    spare.take().map_or_else(|| batch.scratch::<Complex<T>>(steps, self.len), Ok)?
                }
            };
            let own = adjustments.for_step(number == 0, number + 1 == passes.len());
            self.launch(steps, run.clone(), batch, [&mut target, &mut from], own)?;
            let read = std::mem::replace(&mut from, target);
            spare = (number > 0).then_some(read);
        }
        Ok(())
    }

    fn launch(
        &self,
        steps: &Steps<AnyAcc>,
        run: Range<usize>,
        batch: &Batch,
        [to, from]: [&mut Lines; 2],
        Adjustments { sign, weights, filter, result_weights, scales }: Adjustments<T>,
    ) -> Result<()> {
        let tiles = if filter.is_some() { 2 } else { 1 };
        let (pass, blocks, values) = self.schedule.pass(run, batch, [to, from], tiles);
        let (strides, is_in_place) = ([to.strides, from.strides], from.is_same_as(to));
        let ((to_real, to), (from_real, from)) = (to.regions(), from.regions());
        let (from_real, from) = (from_real.as_deref(), from.as_deref().filter(|_| !is_in_place));
        let ends = EndsArgs {
            to,
            to_real,
            from,
            from_real,
            sign,
            weights,
            filter,
            result_weights,
            scales,
        };
        steps.launch(
            WorkDiv::new([blocks], [pass.tile.threads]),
            fft_pass::<T>::bind(
                Const(pass),
                ends,
                batch.extent,
                strides,
                &self.twiddles,
                [2 * values],
            ),
        )
    }
}
