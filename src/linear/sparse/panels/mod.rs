//! A GPU's own format for a matrix whose long rows read all over a large `x`.
//!
//! Such a product waits for `x`, of which each term fetches another line from the GPU's second cache.
//! So `x` is cut into *panels* that fit a block's shared memory. A block takes a *group* of rows, and
//! goes through the panels in turn. Each thread keeps a few rows, and adds their terms in the usual
//! order, so the format changes no result.
//!
//! The entries of one row in one panel are a *run*, and a thread's runs in one panel are its *stream*.
//! The streams of a warp are interleaved without gaps, so that its loads are of neighbours.

mod kernels;

use super::{
    plan::{PIECE, longest_row},
    product::SumsArgs,
};
use crate::{
    Const,
    algo::steps::{Hardware, Steps},
    compiler::tiling::MatrixUnit,
    linear::Scalar,
    prelude::*,
    queue::HasSink,
};
use kernels::{CHUNK, Form, MOST_CELLS, PatternArgs, StreamsArgs, WARP};

/// A thread needs the registers that this leaves it, for the loads that it has under way.
const MOST_THREADS: usize = 768;
/// With fewer, too few loads are under way.
const LEAST_THREADS: usize = 256;
/// Each group copies all of `x`. That pays up to so many bytes for each entry.
const MOST_COPIED_BYTES: usize = 12;
/// A block waits for its longest stream, which may be this many times the mean one.
const MOST_IMBALANCE: usize = 4;

#[derive(Clone, Copy, Debug, Element)]
pub(super) struct Layout {
    pub groups: usize,
    pub threads: usize,
    /// The rows of a group, which are a multiple of its threads.
    pub rows: usize,
    pub panels: usize,
    /// The columns of a panel.
    pub width: usize,
}

impl Layout {
    /// `None` if the device or the shape of the matrix rules out a gain. A value has so many `bytes`.
    pub fn new(
        steps: &Steps<AnyAcc>,
        [rows, columns]: [usize; 2],
        offsets: &[u32],
        bytes: usize,
    ) -> Option<Self> {
        let Hardware { compute_units, shared_memory_bytes, .. } = steps.hardware;
        // These are NVIDIA's GPUs from sm_80 on, whose blocks may have 99 KiB of shared memory or more.
        let suits = steps
            .sink()
            .device()
            .target()
            .is_some_and(|own| own.matrix_unit() >= MatrixUnit::Warps);
        // Only up to this length does a row's total take the sums of its pieces one by one.
        let is_short = || longest_row(offsets) <= PIECE * PIECE;
        let room = shared_memory_bytes / bytes;
        if !suits || columns <= room || rows < compute_units * LEAST_THREADS || !is_short() {
            return None;
        }
        let cells = MOST_CELLS.min(1 << (room * 5 / 8).ilog2());
        let panels = columns.div_ceil(cells - 1);
        // Each compute unit takes as few groups as it can. A row needs room for two values.
        let mut shapes = (compute_units..).step_by(compute_units).map(|groups| {
            let share = rows.div_ceil(groups);
            let each = share.div_ceil(MOST_THREADS);
            (each, share.div_ceil(each).next_multiple_of(WARP))
        });
        let (each, threads) = shapes.find(|(each, threads)| cells + 2 * each * threads <= room)?;
        let (groups, width) = (rows.div_ceil(each * threads), columns.div_ceil(panels));
        let copied = groups.saturating_mul(columns).saturating_mul(bytes);
        (copied <= offsets[rows] as usize * MOST_COPIED_BYTES).then_some(Self {
            groups,
            threads,
            rows: each * threads,
            panels,
            width,
        })
    }
}

pub(super) struct Panels<T> {
    layout: Layout,
    /// The chunks of each stream, by group, panel and thread.
    lens: Buffer<u32, AnyAcc, 3>,
    /// The first chunk of each warp's streams, by group, panel and warp.
    starts: Buffer<u32, AnyAcc, 3>,
    /// These two end in a blank chunk, for a thread whose stream has ended.
    places: Buffer<[u16; CHUNK], AnyAcc>,
    pub values: Buffer<[T; CHUNK], AnyAcc>,
}

impl<T: Scalar<Sum = T>> Panels<T> {
    /// It has no values yet. `None` if the pattern does not suit the format.
    pub fn new(
        queue: &Queue<AnyAcc, Blocking>,
        layout: Layout,
        [offsets, columns]: [&Region<u32, AnyAcc>; 2],
    ) -> Result<Option<Self>> {
        let (Layout { groups, threads, panels, .. }, device) = (layout, queue.device());
        let (pattern, rows) = (|| PatternArgs { offsets, columns }, offsets.len() - 1);
        let survey = kernels::survey::bind(pattern(), layout).over(rows);
        let [runs, steps_back] = queue.reduce(op::Sum, survey)?;
        // An empty run takes an entry too. Many are a sign that neighbouring rows share their columns.
        if steps_back > 0 || runs < rows * panels / 8 * 7 {
            return Ok(None);
        }
        let mut lens = Buffer::zeros(&device, [groups, panels, threads])?;
        queue.for_each(kernels::count::bind(&mut lens, pattern(), layout))?;
        let Some((starts, chunks)) = starts(&lens.to_vec()?, layout) else { return Ok(None) };
        Ok(Some(Self {
            layout,
            lens,
            starts: Buffer::from_shape(&device, [groups, panels, threads / WARP], &starts)?,
            places: Buffer::zeros(&device, chunks + 1)?,
            values: Buffer::zeros(&device, chunks + 1)?,
        }))
    }

    /// Takes `values` in the order of the pattern.
    pub fn pack(
        &mut self,
        steps: &Steps<AnyAcc>,
        [offsets, columns]: [&Region<u32, AnyAcc>; 2],
        from: &Region<T, AnyAcc>,
    ) -> Result<()> {
        let Self { layout, lens, starts, places, values } = self;
        // A fill also ends the poison of earlier values, as a copy would.
        steps.blank(places)?;
        steps.blank(values)?;
        let (streams, pattern) = (StreamsArgs { lens, starts }, PatternArgs { offsets, columns });
        let work = WorkDiv::new([layout.groups * layout.panels], [layout.threads]);
        steps.launch(work, kernels::pack::bind(places, values, streams, pattern, from, *layout))
    }

    pub fn multiply(
        &self,
        steps: &Steps<AnyAcc>,
        sums: SumsArgs<T, AnyAcc>,
        x: &Region<T, AnyAcc>,
    ) -> Result<()> {
        let Self { layout, lens, starts, places, values } = self;
        let Layout { groups, threads, rows, width, .. } = *layout;
        let (streams, work) = (StreamsArgs { lens, starts }, WorkDiv::new([groups], [threads]));
        let form = Form { cells: (width + 1).next_power_of_two(), switches_rows: rows > threads };
        let (panel, rows) = ([form.cells], [rows]);
        let kernel = kernels::add_in_panels::bind(
            sums,
            streams,
            places,
            values,
            x,
            width,
            Const(form),
            panel,
            rows,
        );
        steps.launch(work, kernel)
    }
}

/// Where each warp's streams start, and their length in all. `None` if they are too uneven or too long.
fn starts(lens: &[u32], layout: Layout) -> Option<(Vec<u32>, usize)> {
    let (mut starts, mut chunks) = (Vec::new(), 0);
    for warp in lens.chunks(WARP) {
        starts.push(chunks as u32);
        chunks += warp.iter().map(|&len| len as usize).sum::<usize>();
    }
    let longest = |block: &[u32]| block.iter().fold(0, |most, &len| most.max(len as usize));
    let steps = |group: &[u32]| group.chunks(layout.threads).map(longest).sum::<usize>();
    let slowest = lens.chunks(layout.panels * layout.threads).map(steps).max()?;
    let is_even = slowest * layout.groups * layout.threads <= MOST_IMBALANCE * chunks;
    (is_even && u32::try_from(chunks).is_ok()).then_some((starts, chunks))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linear::sparse::matrix::Format;

    /// Only a large matrix on a GPU gets panels by itself, and `CpuChecked` would find a race in them.
    #[test]
    fn panels_give_the_bits_of_rows() -> Result<()> {
        let one_row_each =
            Layout { groups: 2, threads: 4 * WARP, rows: 4 * WARP, panels: 3, width: 5 };
        let [gpu, ..] = crate::simulation::devices().map(Device::into_any);
        for layout in [one_row_each, Layout { threads: 2 * WARP, ..one_row_each }] {
            agree(&Device::select("cpu-checked")?, layout)?;
            agree(&gpu, layout)?;
        }
        Ok(())
    }

    fn agree(dev: &Device<AnyAcc>, layout: Layout) -> Result<()> {
        let mut rng = fastrand::Rng::with_seed(1);
        let (extent @ [rows, width], mut offsets, mut columns) = ([250, 14], vec![0], Vec::new());
        for row in 0..rows {
            // Some rows end where a piece does, and some have empty runs.
            let len = [0, 1, 128, 190, 131].get(row % 70).copied().unwrap_or(rng.usize(30..70));
            let mut own = Vec::from_iter((0..len).map(|_| rng.u32(..width as u32)));
            own.sort_by_key(|&column| column as usize / layout.width);
            columns.extend(own);
            offsets.push(columns.len() as u32);
        }
        let mut random = |len| Vec::from_iter((0..len).map(|_| rng.f32() - 0.5));
        let (values, mut x) = (random(columns.len()), random(width));
        // An entry without a term must not read this.
        x[width - 1] = f32::INFINITY;
        let mut a = CsrMatrix::from_slices(dev, extent, &offsets, &columns, &values)?;
        let (queue, x) = (Queue::blocking(dev)?, Buffer::from_slice(dev, &x)?);
        let bits = |a: &CsrMatrix<f32, AnyAcc>| -> Result<Vec<_>> {
            let mut y = Buffer::zeros(dev, rows)?;
            queue.spmv(&mut y, a, &x)?;
            Ok(y.to_vec()?.into_iter().map(|own| (!own.is_nan()).then(|| own.to_bits())).collect())
        };
        let (expected, offsets) = (bits(&a)?, Buffer::from_slice(dev, &offsets)?);
        let panels = Panels::new(&queue, layout, [&offsets, &a.columns])?;
        a.format = Format::Panels(panels.expect("the pattern suits them"));
        a.set_values(queue.sink(), &Buffer::from_slice(dev, &values)?)?;
        assert_eq!(bits(&a)?, expected);

        columns.swap(5, 100);
        let unsorted = Buffer::from_slice(dev, &columns)?;
        assert!(Panels::<f32>::new(&queue, layout, [&offsets, &unsorted])?.is_none());
        Ok(())
    }
}
