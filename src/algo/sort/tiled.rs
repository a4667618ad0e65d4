//! One pass of the sort on a GPU. A block orders each tile of its chunk in shared memory, so that
//! the keys of one digit leave together.
//!
//! The threads work in teams of 32, which are warps or their halves where the device has such. A team
//! takes a run of the tile, 32 keys at a time, and has a counter for each digit. It first counts its keys,
//! and after a scan the counters say where in the tile its next key of each digit goes.

use super::{
    chunk::Chunk,
    key::{DIGITS, SortKey, digit},
};
use crate::{
    SharedCell,
    algo::{
        chunks::{chunk, unrolled},
        steps::{Hardware, THREADS},
    },
    prelude::*,
};
use std::array::from_fn;

pub(super) const TEAM: usize = 32;
const TEAMS: usize = THREADS / TEAM;

// Each thread also maintains the counters of one digit.
const _: () = assert!(THREADS == DIGITS);

/// Whether the device can run this kernel. With warps narrower than a team, it needs more shared
/// memory than the other tiled kernels do.
pub(super) fn suits(hardware: Hardware) -> bool {
    hardware.uses_tiles && (hardware.warp_size >= TEAM || hardware.shared_memory_bytes >= 56 << 10)
}

#[kernel(library)]
pub(super) fn move_tiles<K: SortKey, V: Element, const ITEMS: usize, const HAS_WARPS: bool>(
    t: Thread,
    to_keys: Cells<K>,
    to_values: Cells<V>,
    keys: &[K],
    values: &[V],
    starts: &[usize],
    listed: Option<&[Chunk]>,
    chunk_len: usize,
    shift: u32,
) {
    let ordered_keys: Shared<K> = t.shared([THREADS * ITEMS]);
    let ordered_values: Shared<V> = t.shared([THREADS * ITEMS]);
    let counts: Shared<u32, 2> = t.shared([TEAMS, DIGITS]);
    // For each digit, from a position in the ordered tile to one in the output.
    let distances: Shared<usize> = t.shared([DIGITS]);

    let (me, number) = (t.thread_rank() % THREADS, t.block_rank());
    let (team, first) = (me / TEAM, me / TEAM * TEAM * ITEMS + me % TEAM);
    let whole = Chunk::nth(listed, number, t.grid_extent()[0], chunk_len);
    let (keys, values, mut next) =
        (whole.of(keys), whole.of(values), whole.first_place(starts, me));
    for tile in 0..keys.len().div_ceil(THREADS * ITEMS) {
        let (keys, values) =
            (chunk(keys, tile, THREADS * ITEMS), chunk(values, tile, THREADS * ITEMS));
        // Slices that start at this thread's first item make every index a constant.
        let (own_keys, own_values) =
            (&keys[first.min(keys.len())..], &values[first.min(values.len())..]);
        // A short tile is filled up with the last key that there is, which stays at the end.
        let own: [K; ITEMS] = if own_keys.len() > (ITEMS - 1) * TEAM {
            from_fn(|item| own_keys[item * TEAM])
        } else {
            from_fn(|item| {
                if item * TEAM < own_keys.len() { own_keys[item * TEAM] } else { last_key(K::ANY) }
            })
        };
        for part in 0..DIGITS / TEAM {
            counts[[team, part * TEAM + me % TEAM]].set(0);
        }
        sync_team(t);
        unrolled::<ITEMS>(|item| {
            counts[[team, digit(own[item], shift)]].fetch_add(1);
        });
        t.sync();

        let by_team: [u32; TEAMS] = from_fn(|team| counts[[team, me]].get());
        let count: u32 = by_team.iter().sum();
        let mut start = t.block_exclusive_scan(count, 0, |a, b| a + b);
        distances[me].set(next.wrapping_sub(start as usize));
        next += count as usize;
        for team in 0..TEAMS {
            counts[[team, me]].set(start);
            start += by_team[team];
        }
        t.sync();

        let put = |item: usize, place: u32| {
            // The limit changes nothing, but is cheaper than a bounds check.
            let place = place.min((THREADS * ITEMS - 1) as u32) as usize;
            ordered_keys[place].set(own[item]);
            if size_of::<V>() > 0 && item * TEAM < own_values.len() {
                ordered_values[place].set(own_values[item * TEAM]);
            }
        };
        if HAS_WARPS {
            unrolled::<ITEMS>(|item| put(item, place_by_votes(t, counts, digit(own[item], shift))));
        } else {
            for (item, key) in own.into_iter().enumerate() {
                let place = place_by_atomics(t, counts, digit(key, shift));
                put(item, place);
            }
        }
        t.sync();

        let left = (keys.len() as u32).saturating_sub(me as u32);
        unrolled::<ITEMS>(|item| {
            let i = item * THREADS + me;
            let key = ordered_keys[i].get();
            let place = distances[digit(key, shift)].get().wrapping_add(i);
            if (((item * THREADS) as u32) < left) & (place < to_keys.len()) {
                to_keys[place].set(key);
                if size_of::<V>() > 0 {
                    to_values[place].set(ordered_values[i].get());
                }
            }
        });
    }
}

/// The key whose every digit is the highest.
#[device]
fn last_key<K: SortKey>(any: K) -> K {
    let mut bits = u64::MAX >> (64 - 8 * size_of::<K>() + usize::from(K::IS_SIGNED));
    crate::kernel::map_words(any, |_| {
        let word = bits as u32;
        bits >>= 32;
        word
    })
}

#[device]
fn sync_team(t: Thread) {
    if t.warp_size() >= TEAM { t.sync_warp() } else { t.sync() }
}

/// Where in the tile this lane's key goes. All lanes of the warp call it.
#[device]
fn place_by_votes(t: Thread, counts: Shared<u32, 2>, digit: usize) -> u32 {
    let me = t.thread_rank() % THREADS;
    let count = &counts[[me / TEAM, digit]];
    let first_lane = me & (t.warp_size() - TEAM);
    let (earlier, alike) = (count.get(), (t.lanes_with_byte(digit as u32) >> first_lane) as u32);
    t.sync_warp();
    let rank = count_in(count, earlier, alike, me % TEAM);
    t.sync_warp();
    rank
}

/// The same for a team that is not within a warp.
#[device]
fn place_by_atomics(t: Thread, counts: Shared<u32, 2>, digit: usize) -> u32 {
    let members: Shared<u32, 2> = t.shared([TEAMS, DIGITS]);
    let me = t.thread_rank() % THREADS;
    let (count, alike) = (&counts[[me / TEAM, digit]], &members[[me / TEAM, digit]]);
    let earlier = count.get();
    alike.set(0);
    sync_team(t);
    alike.fetch_or(1 << (me % TEAM));
    sync_team(t);
    let rank = count_in(count, earlier, alike.get(), me % TEAM);
    sync_team(t);
    rank
}

/// The position of this member's key: after the `earlier` keys with its digit, and after those of
/// lower members in the mask `alike`. The last member in the mask updates `count`.
#[device]
fn count_in(count: &SharedCell<u32>, earlier: u32, alike: u32, member: usize) -> u32 {
    let rank = earlier + (alike & !(u32::MAX << member)).count_ones();
    if alike >> member == 1 {
        count.set(rank + 1);
    }
    rank
}
