//! Which thread holds which element of a tile, and how a product is pipelined. This runs on the
//! host while a kernel is lowered, so to the twins all of it is constants.

use crate::compiler::{
    VECTOR_BYTES,
    ir::TensorInput,
    tiling::{MatrixUnit, TileNeeds, Tiling},
};
use guanaco_macros::device;

/// Tensor cores read shared memory in rows of this many bytes.
pub(super) const SWIZZLED_BYTES: usize = 128;
/// A GPU's thread has no more registers than this, and a block 256 times as many.
const REGISTER_BYTES: usize = 1024;
/// What a thread needs of them besides its sums.
const SPARE_REGISTER_BYTES: usize = 128;

pub(super) const fn check_extent(rows: usize, columns: usize) {
    let sides = rows | columns;
    assert!(
        rows.is_power_of_two()
            && columns.is_power_of_two()
            && sides.is_multiple_of(16)
            && sides < 512,
        "each side of a tile is 16, 32, 64, 128 or 256; a smaller matrix is padded"
    );
}

/// Which threads work together on a product. See [`MatrixUnit`].
#[device(library)]
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Team {
    Lanes,
    Threads,
    Warps,
    Groups,
}

/// A thread's share of a tile's rows or columns. From its first one, they come in runs.
#[device(library)]
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub len: usize,
    pub run: usize,
    /// From one to the next in a run, and from one run to the next.
    pub step: usize,
    pub gap: usize,
    /// How many threads or warps have different shares.
    pub sharers: usize,
}

/// How a tile is spread over a block. A thread holds the elements where its rows and columns cross.
#[device(library)]
#[derive(Clone, Copy)]
pub(super) struct Spread {
    pub extent: [usize; 2],
    pub team: Team,
    pub rows: Axis,
    pub columns: Axis,
    pub threads: usize,
    /// Any threads after these repeat their work, and write nothing.
    pub owners: usize,
    /// A share is in registers, and not in an array.
    pub is_unrolled: bool,
    pub is_checked: bool,
}

/// Arranges up to `count` workers as rows and columns, so that each gets a square of `extent`, or half of one.
fn arrange(count: usize, [height, width]: [usize; 2]) -> [usize; 2] {
    let mut grid = [1, 1];
    while 2 * grid[0] * grid[1] <= count.min(height * width) {
        grid[usize::from(width / grid[1] > height / grid[0])] *= 2;
    }
    grid
}

impl Spread {
    pub fn new(extent @ [height, width]: [usize; 2], tiling: Tiling) -> Self {
        let (threads, sum_bytes) = (usize::from(tiling.threads), usize::from(tiling.sum_bytes));
        let count = 1 << threads.ilog2();
        let groups_down = (count / 128).min(height / 64);
        let groups_across = (count / 128 / groups_down.max(1)).min(width.div_ceil(64));
        // A group's sums cannot be spilled to memory.
        let fit = |groups: usize| {
            let bytes = height * width / (128 * groups) * sum_bytes;
            bytes + SPARE_REGISTER_BYTES < REGISTER_BYTES.min(256 * REGISTER_BYTES / threads)
        };
        let (team, [down, across]) = match tiling.unit {
            MatrixUnit::Lanes => {
                (Team::Lanes, [(count / width).clamp(1, height), count.min(width)])
            }
            MatrixUnit::Threads | MatrixUnit::Copies => (Team::Threads, arrange(count, extent)),
            MatrixUnit::Groups if groups_down > 0 && fit(groups_down * groups_across) => {
                (Team::Groups, [4 * groups_down, groups_across])
            }
            _ => (Team::Warps, arrange(count / 32, [height / 16, width / 16])),
        };
        let in_runs = |side: usize, sharers: usize, longest: usize| {
            let (len, run) = (side / sharers, longest.min(side / sharers));
            Axis { len, run, step: 1, gap: sharers * run, sharers }
        };
        let (rows, columns, owners) = match team {
            Team::Lanes => {
                (in_runs(height, down, height), in_runs(width, across, 1), down * across)
            }
            Team::Threads => {
                let run = VECTOR_BYTES / sum_bytes;
                (in_runs(height, down, run), in_runs(width, across, run), down * across)
            }
            // Of each 16 by 8 sums, tensor cores give a lane two rows and two columns.
            Team::Warps | Team::Groups => (
                Axis { len: height / down / 8, run: 2, step: 8, gap: 16 * down, sharers: down },
                Axis { len: width / across / 4, run: 2, step: 1, gap: 8, sharers: across },
                32 * down * across,
            ),
        };
        let is_unrolled =
            team != Team::Lanes && rows.len * columns.len * sum_bytes <= REGISTER_BYTES;
        let is_checked = tiling.is_checked;
        Self { extent, team, rows, columns, threads, owners, is_unrolled, is_checked }
    }
}

/// Which axis of an operand runs along the rows of its slab.
#[device(library)]
#[derive(Clone, Copy)]
pub(super) enum Order {
    Depth,
    Side,
    /// The same as in its own memory, so that whole vectors can be copied.
    AsStored,
}

/// The part of an operand that one stage holds: the tile's side of it, and a part of its depth.
#[device(library)]
#[derive(Clone, Copy)]
pub(super) struct Slab {
    pub side: usize,
    pub order: Order,
    /// In bytes, from the start of the stage.
    pub start: usize,
}

/// The schedule of a product. Its depth is cut into slabs, which pass through a ring of stages in
/// shared memory.
#[device(library)]
#[derive(Clone, Copy)]
pub(super) struct Pipeline {
    /// What multiplies. With `Lanes` and `Threads`, it is plain arithmetic on operands widened to sums.
    pub team: Team,
    pub slabs: [Slab; 2],
    /// The depth of a slab, in elements.
    pub depth: usize,
    /// The size of an element in a slab.
    pub bytes: usize,
    /// The 16-byte parts of each row are permuted by the row's number, so that a column is spread over
    /// all banks of shared memory. Without that, each row ends in `padding` to the same effect.
    pub is_swizzled: bool,
    pub padding: usize,
    pub stages: usize,
    pub stage_bytes: usize,
    /// How many slabs are fetched ahead of the one that is multiplied.
    pub ahead: usize,
    pub has_copies: bool,
    /// The sums of its share that a thread works on at once, and the steps of depth in one round.
    pub patch: [usize; 2],
    pub round: usize,
}

/// What a product multiplies.
#[derive(Clone, Copy)]
pub(super) struct Factors {
    pub bytes: usize,
    pub sum_bytes: usize,
    /// Their type for tensor cores, or `None` if they may not use those.
    pub input: Option<TensorInput>,
}

impl Factors {
    pub fn needs(self) -> TileNeeds {
        let unit = match self.input {
            None => MatrixUnit::Copies,
            Some(TensorInput::F64) => MatrixUnit::Warps,
            Some(_) => MatrixUnit::Groups,
        };
        TileNeeds { unit, sum_bytes: self.sum_bytes as u8 }
    }
}

impl Pipeline {
    /// The first choice that fits the shared memory, or else the smallest.
    pub fn new(extent: [usize; 2], factors: Factors, tiling: Tiling) -> Self {
        let spread = Spread::new(extent, tiling);
        let fits = |own: &Self| own.stages * own.stage_bytes <= tiling.room_bytes();
        // With this many sums, a GPU's core has registers for one block only, which may as well use
        // all its shared memory.
        let is_alone = extent[0] * extent[1] * factors.sum_bytes >= 128 << 10;
        let most_stages = match tiling.unit {
            MatrixUnit::Lanes => 1,
            MatrixUnit::Threads => 2,
            _ => 3 + usize::from(is_alone),
        };
        let has_cores = matches!(spread.team, Team::Warps | Team::Groups) && spread.is_unrolled;
        if let Some(input) = factors.input.filter(|_| has_cores) {
            let on_cores = |stages| Self::on_cores(spread, input, factors.bytes, stages);
            if let Some(pipeline) = (1..=most_stages).rev().map(on_cores).find(fits) {
                return pipeline;
            }
        }
        let plain = |depth| Self::plain(spread, factors, tiling.unit, depth, most_stages);
        let mut depth = match spread.team {
            // The part of a slab that a patch of sums needs then stays in the L1 cache.
            Team::Lanes => 512 / factors.sum_bytes,
            _ if spread.rows.len * spread.columns.len <= 32 => 128 / factors.sum_bytes,
            _ => 16,
        };
        while depth > 1 && !fits(&plain(depth)) {
            depth /= 2;
        }
        plain(depth)
    }

    fn plain(spread: Spread, of: Factors, unit: MatrixUnit, depth: usize, stages: usize) -> Self {
        let (bytes, is_cpu) = (of.sum_bytes, unit == MatrixUnit::Lanes);
        let (rows, columns) = (spread.rows, spread.columns);
        let patch = match columns.sharers {
            _ if spread.is_unrolled => [rows.len, columns.len],
            // A CPU's 32 lanes then keep 16 vectors of AVX-512 busy.
            32.. if is_cpu => [32 / bytes, 1],
            1 if is_cpu => [4, 64 / bytes],
            _ => [4, 4],
        };
        let has_copies = unit >= MatrixUnit::Copies;
        // All lanes of a CPU want the same element of the left operand, so its order does not matter.
        // On a GPU, wide elements cost more to turn than to read along their depth.
        let is_left_as_stored = is_cpu || has_copies && bytes >= 8 && depth * bytes >= VECTOR_BYTES;
        let orders = [if is_left_as_stored { Order::AsStored } else { Order::Side }, Order::Side];
        let padding = if is_cpu { 4 * VECTOR_BYTES } else { VECTOR_BYTES } / bytes;
        let slab_bytes = |side: usize, order| match order {
            Order::Side => depth * (side + padding) * bytes,
            _ => (side * depth + side.max(depth) * padding) * bytes,
        };
        let [height, width] = spread.extent;
        let sizes = [slab_bytes(height, orders[0]), slab_bytes(width, orders[1])];
        Self {
            team: if is_cpu { Team::Lanes } else { Team::Threads },
            slabs: slabs(spread, orders, sizes),
            depth,
            bytes,
            is_swizzled: false,
            padding,
            stages,
            stage_bytes: sizes[0] + sizes[1],
            ahead: stages - 1,
            has_copies,
            patch: [patch[0].min(rows.len), patch[1].min(columns.len)],
            round: if has_copies && spread.is_unrolled { depth } else { depth.min(4) },
        }
    }

    fn on_cores(spread: Spread, input: TensorInput, bytes: usize, stages: usize) -> Self {
        let is_swizzled = input != TensorInput::F64;
        let (depth, padding) = (SWIZZLED_BYTES / bytes, if is_swizzled { 0 } else { 4 });
        // Tensor cores can transpose only the half floats.
        let order = match input {
            TensorInput::I8 | TensorInput::Tf32 => Order::Depth,
            _ => Order::AsStored,
        };
        let sizes = spread.extent.map(|side| match order {
            Order::AsStored if is_swizzled => side.max(depth) * SWIZZLED_BYTES,
            _ => side * (depth + padding) * bytes,
        });
        let team = if is_swizzled { spread.team } else { Team::Warps };
        Self {
            team,
            slabs: slabs(spread, [order; 2], sizes),
            depth,
            bytes,
            is_swizzled,
            padding,
            stages,
            stage_bytes: sizes[0] + sizes[1],
            // With a stage to spare, a group starts on the next slab before it has finished the last.
            ahead: stages - 1 - usize::from(team == Team::Groups && stages > 3),
            has_copies: true,
            patch: [spread.rows.len, spread.columns.len],
            round: depth,
        }
    }
}

fn slabs(spread: Spread, orders: [Order; 2], sizes: [usize; 2]) -> [Slab; 2] {
    [0, 1].map(|at| Slab { side: spread.extent[at], order: orders[at], start: at * sizes[0] })
}
