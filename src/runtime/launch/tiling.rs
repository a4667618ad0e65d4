//! Lowering a kernel with matrix tiles for one launch's block and device.

use super::LaunchRequest;
use crate::{
    compiler::{
        Purpose, Target,
        tiling::{MatrixUnit, TileNeeds, Tiling},
    },
    error::Result,
};

impl LaunchRequest<'_> {
    /// The same launch, with the kernel as it is for blocks of so many `threads`.
    pub(super) fn tiled(&self, needs: TileNeeds, threads: usize) -> Result<Self> {
        let (program, target) = (&self.kernel.program, self.device.target());
        let taken = self.pack()?.shared_bytes - program.signature.staging_bytes;
        let reserved = target.map_or(0, Target::reserved_shared_bytes);
        let spare = self.device.properties().shared_memory_bytes - reserved;
        let tiling = |unit| Tiling::new(needs, unit, threads, spare.saturating_sub(taken));
        let tiling = match target {
            _ if program.purpose == Purpose::Checker => tiling(MatrixUnit::Threads).for_checker(),
            Some(target) => tiling(target.matrix_unit()),
            None => tiling(MatrixUnit::Lanes),
        };
        Ok(Self { kernel: self.kernel.tiled(tiling)?, ..*self })
    }
}
