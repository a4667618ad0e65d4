//! Decides which arrays a graph *streams*: it reads them without keeping them in the device's cache.
//!
//! A graph is replayed again and again, so its arrays come round in a cycle. If they are a little more
//! than the cache holds, each is evicted just before its next use, and nothing is ever found there.
//! Letting go of those that are only read, such as a solver's coefficients, keeps the others.

use crate::{
    compiler::id_map::IdSet,
    runtime::{Access, Allocation},
};

/// Gives the ids of those allocations, from all that a graph has, each with its strongest access.
pub(super) fn choose(cache_bytes: usize, all: &[(&Allocation, Access)]) -> IdSet<u64> {
    // Lines are lost to conflicts long before the cache is full.
    let (room, mut streamed) = (cache_bytes / 4 * 3, IdSet::default());
    let (mut written, mut read) = (0, 0);
    for (allocation, access) in all {
        *if access.writes() { &mut written } else { &mut read } += allocation.bytes();
    }
    if (room / 4..room).contains(&written) && written + read > room {
        for (allocation, _) in all.iter().filter(|own| !own.1.writes()) {
            streamed.insert(allocation.id());
        }
    }
    streamed
}
