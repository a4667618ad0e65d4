//! Freed memory that waits for reuse, on devices whose driver has no pool.

use super::allocation::Storage;
use crate::backend::AllocRequest;
use parking_lot::Mutex;
use std::collections::VecDeque;

const MOST_BLOCKS: usize = 64;

/// Past either limit, the blocks that have waited longest are freed.
pub(in crate::runtime) struct Pool {
    blocks: Mutex<VecDeque<(AllocRequest, Storage)>>,
    most_bytes: usize,
}

impl Pool {
    /// The pool keeps only a part of the device's memory, since other programs cannot ask for it
    /// back.
    pub fn new(device_bytes: usize) -> Self {
        Self { blocks: Mutex::default(), most_bytes: device_bytes / 4 }
    }

    /// Rounds a size up by at most 1/32 of itself, so that similar sizes share blocks.
    pub fn size_class(bytes: usize) -> usize {
        bytes.next_multiple_of((bytes.next_power_of_two() / 64).max(AllocRequest::MIN_ALIGN))
    }

    pub fn take(&self, request: &AllocRequest) -> Option<Storage> {
        let mut blocks = self.blocks.lock();
        let newest = blocks.iter().rposition(|(made_for, _)| made_for == request)?;
        blocks.remove(newest).map(|(_, storage)| storage)
    }

    pub fn put(&self, request: AllocRequest, storage: Storage) {
        if request.bytes > self.most_bytes {
            return;
        }
        let mut blocks = self.blocks.lock();
        blocks.push_back((request, storage));
        let mut bytes = 0;
        let fits = |(request, _): &&(AllocRequest, Storage)| {
            bytes += request.bytes;
            bytes <= self.most_bytes
        };
        let surplus = blocks.len() - blocks.iter().rev().take(MOST_BLOCKS).take_while(fits).count();
        let oldest: Vec<_> = blocks.drain(..surplus).collect();
        drop(blocks);
        drop(oldest);
    }

    pub fn clear(&self) {
        let blocks = std::mem::take(&mut *self.blocks.lock());
        drop(blocks);
    }
}
