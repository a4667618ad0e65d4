//! The kernels that copy and fill boxes, a word `W` at a time. None can fault.

use crate::{
    kernel::{Cells, Idx, Integer},
    macros::{device, kernel},
};

/// The longest pattern that travels as an argument, in `u64`s.
pub(super) const PATTERN_CHUNKS: usize = 32;

#[kernel]
pub(super) fn copy_box<W: Integer>(to: &mut W, from: &W) {
    *to = *from;
}

/// Repeats the first `period` words of `pattern`. `step` is a multiple of that.
#[kernel]
pub(super) fn fill_box<W: Integer>(
    Idx(first): Idx<3>,
    to: Cells<W, 3>,
    step: usize,
    pattern: [u64; PATTERN_CHUNKS],
    period: u32,
) {
    let word = bytes_from(pattern, period, first[2] as u32, const { size_of::<W>() as u32 });
    set_every(to, first, step, W::of(word));
}

/// `step` is a multiple of the pattern's length.
#[kernel]
pub(super) fn fill_box_from_memory<W: Integer>(
    Idx(first): Idx<3>,
    to: Cells<W, 3>,
    step: usize,
    pattern: &[W],
) {
    if !pattern.is_empty()
        && let Some(&word) = pattern.get(first[2] % pattern.len())
    {
        set_every(to, first, step, word);
    }
}

/// Has the pattern's word for `column` in its low bytes.
#[device]
fn bytes_from(pattern: [u64; PATTERN_CHUNKS], period: u32, column: u32, word_bytes: u32) -> u64 {
    let byte = if period == 0 { 0 } else { column % period * word_bytes };
    // With a computed index, each thread would first copy the whole pattern to its own memory.
    let mut chunk = 0;
    for at in 0..PATTERN_CHUNKS as u32 {
        if 8 * at >= period * word_bytes {
            break;
        }
        chunk = if at == byte / 8 { pattern[at as usize] } else { chunk };
    }
    chunk >> (byte % 8 * 8)
}

/// Sets the word at `first`, and every `step`th after it in its row.
#[device]
fn set_every<W: Integer>(to: Cells<W, 3>, first: [usize; 3], step: usize, word: W) {
    let ([plane, row, mut column], [planes, rows, columns]) = (first, to.extent());
    if plane < planes && row < rows {
        while column < columns {
            to[[plane, row, column]].set(word);
            column += step;
        }
    }
}
