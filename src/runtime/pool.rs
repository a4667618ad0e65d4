//! Freed memory that waits for reuse, on devices whose driver has no pool.

use super::allocation::Storage;
use crate::backend::Request;
use parking_lot::Mutex;
use std::collections::VecDeque;

/// Past this many blocks, the one that has waited longest is freed.
const BLOCKS: usize = 64;

#[derive(Default)]
pub(super) struct Pool(Mutex<VecDeque<(Request, Storage)>>);

impl Pool {
    /// Rounds a size up by an eighth at most, so that similar sizes share blocks.
    pub fn size_class(bytes: usize) -> usize {
        bytes.next_multiple_of((bytes.next_power_of_two() / 16).max(Request::MIN_ALIGN))
    }

    pub fn take(&self, request: &Request) -> Option<Storage> {
        let mut blocks = self.0.lock();
        let newest = blocks.iter().rposition(|(made_for, _)| made_for == request)?;
        blocks.remove(newest).map(|(_, storage)| storage)
    }

    pub fn put(&self, request: Request, storage: Storage) {
        let mut blocks = self.0.lock();
        blocks.push_back((request, storage));
        let oldest = if blocks.len() > BLOCKS { blocks.pop_front() } else { None };
        drop(blocks);
        drop(oldest);
    }

    pub fn clear(&self) {
        let blocks = std::mem::take(&mut *self.0.lock());
        drop(blocks);
    }
}
