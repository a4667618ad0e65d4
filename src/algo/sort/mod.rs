//! A stable radix sort, from the lowest byte of the keys to the highest.
//!
//! For each byte, the keys are cut into chunks. A table gets the count of each digit in each chunk,
//! its scan says where those keys go, and each chunk is moved there. No block waits for another.

mod chunk;
mod key;
mod merge;
pub(super) mod segmented;
mod serial;
mod tiled;

pub use key::SortKey;

use super::{
    chunks::visit_in_block,
    scan::scan_counts,
    steps::{Steps, THREADS},
};
use crate::{Error, prelude::*};
use chunk::Chunk;
use key::{DIGITS, digit};
use tiled::{TEAM, move_tiles};

/// The type of the values in a sort of keys alone.
pub(super) type NoValue = [u8; 0];

type Pairs<'a, K, V, A> = (&'a Region<K, A>, &'a Region<V, A>);
type PairsMut<'a, K, V, A> = (&'a mut Region<K, A>, &'a mut Region<V, A>);
/// Lists the chunks of the segments, given about how many keys each should have. It gives `None` in
/// a sort of the whole array, whose chunks need no list.
type Lister<'a, A> = &'a dyn Fn(usize) -> Result<Option<Buffer<Chunk, A>>>;

/// The table takes 2 KiB for each chunk, which is a 16th of a chunk of this size. A GPU's chunks
/// are no longer than this, so that the blocks which run together write next to each other and
/// share cache lines.
const TILED_CHUNK_BYTES: usize = 32 << 10;
/// A CPU's thread should write a few cache lines for each digit of a chunk.
const LEAST_SERIAL_CHUNK_BYTES: usize = 256 << 10;
/// So many chunks for each of a CPU's cores keep all of them busy to the end.
const CHUNKS_PER_UNIT: usize = 32;
/// A chunk's digits are counted in 32 bits.
const LONGEST_CHUNK: usize = 1 << 30;

pub(super) fn check_lengths(keys: usize, values: usize) -> Result<()> {
    if keys == values {
        return Ok(());
    }
    Err(Error::invalid(format!("cannot sort {keys} keys with {values} values; slice one to match")))
}

/// `values` has the length of `keys`, unless its elements have no size.
pub(super) fn sort<K: SortKey, V: Element, A: Acc>(
    steps: &Steps<A>,
    keys: &mut Region<K, A>,
    values: &mut Region<V, A>,
) -> Result<()> {
    if keys.len() < 2 {
        return Ok(());
    }
    let mut spare = (steps.scratch(keys.len())?, steps.scratch(values.len())?);
    by_radix(steps, (keys, values), (&mut spare.0, &mut spare.1), &|_| Ok(None))
}

/// `spare` has room for a copy of the `pairs`.
fn by_radix<K: SortKey, V: Element, A: Acc>(
    steps: &Steps<A>,
    pairs: PairsMut<K, V, A>,
    spare: PairsMut<K, V, A>,
    list: Lister<A>,
) -> Result<()> {
    // The tests are constant, so that only the kernels in use are compiled. A tile has 32 KiB: the
    // more keys of one digit leave together, the fewer cache lines are written in parts.
    if const { !A::IS_HOST && size_of::<(K, V)>() <= 128 } && tiled::suits(steps.hardware) {
        return if const { size_of::<K>() + size_of::<V>() <= 4 } {
            in_tiles::<K, V, A, 32>(steps, pairs, spare, list)
        } else if const { size_of::<K>() + size_of::<V>() <= 8 } {
            in_tiles::<K, V, A, 16>(steps, pairs, spare, list)
        } else if const { size_of::<K>() + size_of::<V>() <= 16 } {
            in_tiles::<K, V, A, 8>(steps, pairs, spare, list)
        } else if const { size_of::<K>() + size_of::<V>() <= 32 } {
            in_tiles::<K, V, A, 4>(steps, pairs, spare, list)
        } else {
            in_tiles::<K, V, A, 1>(steps, pairs, spare, list)
        };
    }
    let share = pairs.0.len().div_ceil(steps.hardware.compute_units * CHUNKS_PER_UNIT);
    let len = share.clamp(pairs_in::<K, V>(LEAST_SERIAL_CHUNK_BYTES), LONGEST_CHUNK);
    let listed = list(len)?;
    let listed = listed.as_deref();
    by_digits(steps, pairs, spare, listed, len, |to, from, starts, shift| {
        let kernel =
            serial::move_chunks::bind(to.0, to.1, from.0, from.1, starts, listed, len, shift);
        steps.for_each(kernel.over(starts.len() / DIGITS))
    })
}

fn in_tiles<K: SortKey, V: Element, A: Acc, const ITEMS: usize>(
    steps: &Steps<A>,
    pairs: PairsMut<K, V, A>,
    spare: PairsMut<K, V, A>,
    list: Lister<A>,
) -> Result<()> {
    let len = pairs_in::<K, V>(TILED_CHUNK_BYTES).next_multiple_of(THREADS * ITEMS);
    let listed = list(len)?;
    let listed = listed.as_deref();
    by_digits(steps, pairs, spare, listed, len, |to, from, starts, shift| {
        let work = WorkDiv::new([starts.len() / DIGITS], [THREADS]);
        let ((to_keys, to_values), (keys, values)) = (to, from);
        if steps.hardware.warp_size >= TEAM {
            steps.launch(
                work,
                move_tiles::<K, V, ITEMS, true>::bind(
                    to_keys, to_values, keys, values, starts, listed, len, shift,
                ),
            )
        } else {
            steps.launch(
                work,
                move_tiles::<K, V, ITEMS, false>::bind(
                    to_keys, to_values, keys, values, starts, listed, len, shift,
                ),
            )
        }
    })
}

fn pairs_in<K, V>(bytes: usize) -> usize {
    bytes.div_ceil(size_of::<K>() + size_of::<V>())
}

/// Runs one pass for each digit. `move_chunks` takes the destination, the source, the place where
/// each digit of each chunk starts, and the digit's shift.
fn by_digits<'a, K: SortKey, V: Element, A: Acc>(
    steps: &Steps<A>,
    mut from: PairsMut<'a, K, V, A>,
    mut to: PairsMut<'a, K, V, A>,
    listed: Option<&Region<Chunk, A>>,
    chunk_len: usize,
    move_chunks: impl Fn(PairsMut<K, V, A>, Pairs<K, V, A>, &Region<usize, A>, u32) -> Result<()>,
) -> Result<()> {
    let chunks = listed.map_or(from.0.len().div_ceil(chunk_len), Region::len);
    let mut table = steps.scratch(DIGITS * chunks)?;
    // The last pass must end where the keys were.
    if size_of::<K>() == 1 {
        steps.copy(to.0, from.0)?;
        steps.copy(to.1, from.1)?;
        std::mem::swap(&mut from, &mut to);
    }
    for shift in (0..8 * size_of::<K>() as u32).step_by(8) {
        steps.launch(
            WorkDiv::blocks([chunks]),
            count_digits::bind(&mut table, from.0, listed, chunk_len, shift),
        )?;
        scan_counts(steps, &mut table, false)?;
        move_chunks((to.0, to.1), (from.0, from.1), &table, shift)?;
        std::mem::swap(&mut from, &mut to);
    }
    Ok(())
}

#[kernel(library)]
fn count_digits<K: SortKey>(
    t: Thread,
    table: Cells<usize>,
    keys: &[K],
    listed: Option<&[Chunk]>,
    chunk_len: usize,
    shift: u32,
) {
    let counts: Shared<u32> = t.shared([DIGITS]);
    let own = Chunk::nth(listed, t.block_rank(), t.grid_extent()[0], chunk_len);
    for [digit] in t.block_elements([DIGITS]) {
        counts[digit].set(0);
    }
    t.sync();
    visit_in_block(t, own.of(keys), |key| {
        counts[digit(key, shift)].fetch_add(1);
    });
    t.sync();
    for [digit] in t.block_elements([DIGITS]) {
        table[own.cell(digit)].set(counts[digit].get() as usize);
    }
}
