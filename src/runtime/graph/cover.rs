//! Whether a recorded fill or copy still replaces a whole allocation. Virtual memory can grow
//! between replays, and then it no longer does, and must not clear the poison.

use crate::runtime::{Access, Allocation, schedule::command::Uses};
use std::sync::Arc;

/// The allocation that a step overwrote when it was recorded, and how large it was then.
#[derive(Clone)]
pub(in crate::runtime) struct Cover {
    allocation: Arc<Allocation>,
    bytes: usize,
}

impl Cover {
    /// A fill or copy has one target, and nothing else is submitted as an overwrite.
    pub fn of(memory: &Uses) -> Option<Self> {
        let (allocation, _) = memory.iter().find(|(_, access)| *access == Access::Overwrite)?;
        Some(Self { allocation: allocation.clone(), bytes: allocation.element_bytes() })
    }

    pub fn is_outgrown(&self) -> bool {
        self.allocation.element_bytes() > self.bytes
    }

    /// Makes one of the step's accesses what it would be if the step were submitted now.
    pub fn revise(&self, id: u64, access: &mut Access) {
        if id == self.allocation.id() && *access == Access::Overwrite && self.is_outgrown() {
            *access = Access::Write;
        }
    }
}
