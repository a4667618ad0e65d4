//! How a device wants its work: which stages share a pass, and the tile of each. None of this
//! changes a result.

use super::{
    butterfly::MAX_RADIX,
    pass::{GROUP, MAX_STAGES, Packing, Pass, Stage, Tile},
};
use crate::{
    algo::steps::Hardware,
    compiler::{Purpose, machine::Machine},
    runtime::DeviceState,
};

/// The least that a GPU reads from memory at a time.
const SECTOR_BYTES: usize = 32;
/// Several tiles of this size share one of a GPU's units, so some compute while others wait for memory.
const GPU_TILE_BYTES: usize = 32 << 10;
const GPU_MOST_TILE_BYTES: usize = 160 << 10;
const GPU_MOST_THREADS: usize = 512;
const WARP: usize = 32;
/// `CpuChecked` stands for a modest GPU.
const CHECKED_TILE_BYTES: usize = 48 << 10;

/// The most lanes of a CPU's vector. So many values also fill whole cache lines.
const MOST_LANES: usize = 16;
/// A tile of rows of this size stays in a CPU's L1 cache.
const CPU_ROWS_BYTES: usize = 8 << 10;
/// A tile of columns stays in the L2 cache, and is wide so that each visit to a page reads more of
/// it.
const CPU_COLUMNS_BYTES: usize = 256 << 10;
const CPU_MOST_WIDTH: usize = 128;

#[derive(Clone, Copy)]
pub(super) struct Form {
    /// The sizes of a CPU's vectors, from the widest. A GPU has none.
    lanes: Option<[usize; 2]>,
    most_threads: usize,
    /// Both are in complex values.
    most_in_tile: usize,
    alignment: usize,
    value_bytes: usize,
    compute_units: usize,
}

impl Form {
    /// For complex values of so many bytes.
    pub fn new(device: &DeviceState, hardware: Hardware, value_bytes: usize) -> Self {
        let (properties, shared) = (device.properties(), hardware.shared_memory_bytes);
        let limit = properties.max_block_threads.min(properties.max_block_extent[2]);
        let (lanes, alignment, tile_bytes) = match (device.purpose(), device.generator()) {
            (Purpose::Checker, _) => (None, 1, CHECKED_TILE_BYTES),
            (Purpose::Device, _) if hardware.uses_tiles => (None, 1, GPU_MOST_TILE_BYTES),
            (Purpose::Device, _) => (Some([MOST_LANES.min(limit); 2]), 1, shared),
            (Purpose::Host, None) => (Some([1; 2]), 1, shared),
            (Purpose::Host, Some(own)) => {
                let lanes = [own.set, own.set.narrowest()].map(|set| Machine::vectors(set).lanes());
                (Some(lanes), lanes[0], shared)
            }
        };
        let reserved = device.target().map_or(0, |target| target.reserved_shared_bytes());
        Self {
            lanes,
            // A device's limit may be too many for a kernel with this many registers.
            most_threads: (limit / 2).clamp(1, GPU_MOST_THREADS),
            most_in_tile: tile_bytes.min(shared.saturating_sub(reserved)) / value_bytes,
            alignment,
            value_bytes,
            compute_units: hardware.compute_units,
        }
    }

    /// A GPU's thread loads both parts of a value at once, and a CPU's vector has one part of several.
    pub fn packing(&self, values: usize) -> Packing {
        match self.lanes {
            None => Packing { pitch: 2, apart: 1 },
            Some(_) => Packing { pitch: 1, apart: values },
        }
    }

    /// The narrowest tile whose threads can run across it without wasting most of each access.
    fn least_width(&self) -> usize {
        if self.lanes.is_some() { MOST_LANES } else { SECTOR_BYTES / self.value_bytes }
    }

    /// Whether a block has room for so many `tiles` of these stages. A tile of whole rows may have just one.
    pub fn holds(&self, stages: &[Stage], is_of_rows: bool, tiles: usize) -> bool {
        let len: usize = stages.iter().map(|stage| stage.radix).product();
        let width = if is_of_rows { 1 } else { self.least_width() };
        // This allows for the gaps.
        let padded = len + 2 * MAX_RADIX * self.alignment;
        let needs_none = stages.len() == 1 && tiles == 1;
        needs_none || stages.len() <= MAX_STAGES && tiles * padded * width <= self.most_in_tile
    }

    /// Whether rows that are one butterfly each should go through a tile. A GPU's threads would
    /// otherwise each access a row of their own, and use little of what they fetch together.
    pub fn copies_rows(&self, len: usize) -> bool {
        self.lanes.is_none() && len * self.value_bytes > SECTOR_BYTES
    }

    /// The tile of a pass that has so many `columns` side by side and `in_all`, and the values in its `tiles`.
    pub fn tile(
        &self,
        pass: &Pass,
        is_of_rows: bool,
        [columns, in_all]: [usize; 2],
        tiles: usize,
    ) -> (Tile, usize) {
        let stages = &pass.stages[..pass.depth];
        let each = pass.len / stages.iter().fold(1, |most, stage| stage.radix.max(most));
        // Where rows are too short for a vector, a CPU's lanes take one each.
        let lanes_along = self.lanes.map(|sizes| sizes.into_iter().find(|&lanes| lanes <= each));
        let is_along = is_of_rows && lanes_along != Some(None);
        // The first of several passes reads across its columns, and writes each in one piece.
        let runs_across = [!is_along, !is_along && pass.across != GROUP];

        let (wanted_bytes, most_width) = match (self.lanes, is_of_rows) {
            (None, _) => (GPU_TILE_BYTES, usize::MAX),
            (_, true) => (CPU_ROWS_BYTES, usize::MAX),
            (_, false) => (CPU_COLUMNS_BYTES, CPU_MOST_WIDTH),
        };
        let wanted = (wanted_bytes / self.value_bytes / pass.len).min(most_width);
        let least = if is_along { 1 } else { self.least_width() };
        // In a small transform, each of the device's units should still get a tile.
        let spread = (in_all / self.compute_units).max(WARP / each);
        let mut width = 1 << wanted.min(spread).max(least).min(columns.next_power_of_two()).ilog2();
        loop {
            let (tile, values) = self.lay_out(stages, width, runs_across, tiles);
            if values > self.most_in_tile {
                width /= 2;
                continue;
            }
            let threads = match self.lanes {
                Some([widest, _]) => lanes_along.flatten().filter(|_| is_along).unwrap_or(widest),
                None => self.gpu_threads(width * each),
            };
            return (Tile { threads, ..tile }, values);
        }
    }

    /// Whole warps, which share so many butterflies evenly.
    fn gpu_threads(&self, butterflies: usize) -> usize {
        let rounds = butterflies.div_ceil(self.most_threads);
        butterflies.div_ceil(rounds).next_multiple_of(WARP).min(self.most_threads)
    }

    fn lay_out(
        &self,
        stages: &[Stage],
        width: usize,
        runs_across: [bool; 2],
        tiles: usize,
    ) -> (Tile, usize) {
        // What lies an odd number of units apart is spread over a GPU's banks, or a cache's sets.
        let unit = if runs_across[1] { 1 } else { self.alignment };
        let odd = |len: usize| len.next_multiple_of(unit) | unit;
        let Stage { radix, span, .. } = stages[stages.len() - 1];
        let column = odd(radix * odd(span));
        let values = if stages.len() == 1 && tiles == 1 { 0 } else { tiles * width * column };
        let tile = Tile {
            width,
            threads: 0,
            has_lanes: self.lanes.is_some(),
            runs_across,
            pitches: if runs_across[1] { [1, width] } else { [column, 1] },
            gap: odd(span) - span,
            second: width * column,
            packing: self.packing(values),
        };
        (tile, values)
    }
}
