//! Scratch memory that earlier commands of a queue or a graph still hold, and that later ones may share.
//!
//! Memory goes back to the library's pool only when its last command is over. So a host that runs ahead
//! of its queue would get new memory for each algorithm that it submits, and a CPU would have to fault
//! in all those pages. But a queue runs in order, so it can use the same memory again at once.
//! A graph holds its memory for good, and orders the commands that share some.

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
pub(in crate::runtime) struct Temporaries(Mutex<VecDeque<(AllocRequest, Weak<Allocation>)>>);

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
