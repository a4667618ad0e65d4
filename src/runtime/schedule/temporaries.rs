//! Scratch memory that a queue's waiting commands still hold, and that its later commands may share.
//!
//! Memory goes back to the library's pool only when its last command is over. So a host that runs ahead
//! of its queue would get new memory for each algorithm that it submits, and a CPU would have to fault
//! in all those pages. But a queue runs in order, so it can use the same memory again at once.

use crate::{backend::AllocRequest, runtime::Allocation};
use parking_lot::Mutex;
use std::{
    collections::VecDeque,
    sync::{Arc, Weak},
};

/// Past this many, the oldest is forgotten.
const MOST: usize = 64;

/// It keeps no memory alive.
#[derive(Default)]
pub(super) struct Temporaries(Mutex<VecDeque<(AllocRequest, Weak<Allocation>)>>);

impl Temporaries {
    pub fn put(&self, request: AllocRequest, temporary: Weak<Allocation>) {
        let mut all = self.0.lock();
        if all.len() == MOST {
            all.pop_front();
        }
        all.push_back((request, temporary));
    }

    pub fn take(&self, request: &AllocRequest) -> Option<Arc<Allocation>> {
        let mut all = self.0.lock();
        let newest = all.iter().rposition(|(made_for, _)| made_for == request)?;
        all.remove(newest)?.1.upgrade()
    }
}
