//! What matrix tiles must know of a launch.
//!
//! How a tile is spread over a block's registers depends on the block and the device. So a kernel
//! with tiles is lowered once to find its [`TileNeeds`], and again for each [`Tiling`] that it runs with.

/// The best hardware that a device has for a product of tiles. From `Threads` on, each variant
/// includes the GPU variants before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum MatrixUnit {
    /// A CPU's vectors, with a thread in each lane.
    Lanes,
    /// A GPU's threads.
    #[default]
    Threads,
    /// Those, with copies to shared memory that go on in the background.
    Copies,
    /// Tensor cores, each driven by a warp.
    Warps,
    /// Tensor cores that four warps drive together, and that read shared memory themselves.
    Groups,
}

/// What all products of a kernel need together.
#[derive(Clone, Copy, Debug)]
pub struct TileNeeds {
    /// The best unit that any of them may use.
    pub unit: MatrixUnit,
    /// The size of the largest of their sums.
    pub sum_bytes: u8,
}

impl TileNeeds {
    pub const NONE: Self = Self { unit: MatrixUnit::Threads, sum_bytes: 4 };

    pub fn and(self, other: Self) -> Self {
        Self { unit: self.unit.max(other.unit), sum_bytes: self.sum_bytes.max(other.sum_bytes) }
    }
}

/// What a launch decides about its tiles. It is kept small, since every launch compares one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tiling {
    pub threads: u16,
    pub unit: MatrixUnit,
    pub sum_bytes: u8,
    /// The shared memory that products may take, in [`Self::GRAIN`]s.
    room: u8,
    /// It is for `CpuChecked`.
    pub is_checked: bool,
}

impl Tiling {
    /// Rounding the room to this keeps the lowerings of a kernel few.
    const GRAIN: usize = 8 << 10;
    /// Tensor cores find their operands by the bits of the address, up to this one.
    pub const STAGING_ALIGN: usize = 1 << 10;
    /// The tiling of the first lowering, which only finds the kernel's needs. With it the loops
    /// stay loops, so that lowering is quick.
    pub const FIRST: Self =
        Self { threads: 256, unit: MatrixUnit::Lanes, sum_bytes: 4, room: 4, is_checked: false };

    /// For a block of `threads`, on a device with this `unit` and so much shared memory to spare.
    pub fn new(needs: TileNeeds, unit: MatrixUnit, threads: usize, spare_bytes: usize) -> Self {
        let has_whole_warps = threads.is_power_of_two() && threads >= 32;
        let most = if has_whole_warps { needs.unit } else { needs.unit.min(MatrixUnit::Copies) };
        Self {
            threads: threads as u16,
            unit: unit.min(most),
            sum_bytes: needs.sum_bytes,
            room: (spare_bytes / Self::GRAIN).try_into().unwrap_or(u8::MAX),
            is_checked: false,
        }
    }

    pub fn for_checker(self) -> Self {
        Self { is_checked: true, ..self }
    }

    #[cfg(feature = "linear")]
    pub fn room_bytes(self) -> usize {
        usize::from(self.room) * Self::GRAIN
    }
}
