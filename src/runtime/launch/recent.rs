//! The grids of a kernel's recent small launches.
//!
//! A small launch takes a GPU less time than it takes to submit, so planning it shows. It gets no
//! proof and no tiles, and so its plan hardly depends on its arguments.

use super::{LaunchRequest, arguments::Words};
use crate::{
    backend::launch::{Decoder, NativeKernel, Pass},
    compiler::{Spacing, Target},
    error::Result,
};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::sync::Arc;

const MOST_GRIDS: usize = 16;

struct Grid {
    /// The device's id and generation, the extent, and how the elements lie.
    key: (usize, u64, [usize; 3], Spacing),
    /// Without its words.
    pass: Pass,
    faults: Option<Arc<dyn Decoder>>,
}

/// The oldest first.
#[derive(Default)]
pub(super) struct RecentGrids(Mutex<Vec<Grid>>);

impl RecentGrids {
    pub fn forget_device(&self, device: usize) {
        self.0.lock().retain(|grid| grid.key.0 != device);
    }
}

impl LaunchRequest<'_> {
    /// As [`LaunchRequest::grid`].
    #[inline]
    pub(super) fn recent_grid(
        &self,
        target: Target,
        extent: [usize; 3],
        words: Words,
    ) -> Result<NativeKernel> {
        // The plan of a CPU changes the words.
        let count: usize = extent.iter().product();
        if target.tunes(count) || target.is_cpu() {
            return self.grid(target, extent, words);
        }
        let recent = &self.kernel.recent.0;
        let key = (self.device.id(), self.device.generation(), extent, self.spacing(&words));
        if let Some(Grid { pass, faults, .. }) = recent.lock().iter().find(|grid| grid.key == key) {
            let pass = Pass { function: pass.function.clone(), words, ..*pass };
            return Ok(NativeKernel { passes: SmallVec::from_buf([pass]), faults: faults.clone() });
        }
        let planned = self.grid(target, extent, words)?;
        let pass = &planned.passes[0];
        let pass = Pass { function: pass.function.clone(), words: Words::new(), ..*pass };
        let mut recent = recent.lock();
        if recent.len() == MOST_GRIDS {
            recent.remove(0);
        }
        recent.push(Grid { key, pass, faults: planned.faults.clone() });
        Ok(planned)
    }
}
