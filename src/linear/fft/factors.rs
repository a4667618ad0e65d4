//! The radices of a length. They alone decide a transform's arithmetic, so nothing here knows a device.

use super::butterfly::MAX_RADIX;
use std::cmp::Reverse;

const PRIMES: [usize; 11] = [MAX_RADIX, 29, 23, 19, 17, 13, 11, 7, 5, 3, 2];
/// A larger butterfly is slow for lack of registers, so only a prime has one.
const MAX_COMPOSITE: usize = 16;
/// Most devices can hold a line of up to this length in one block.
const LONGEST_WHOLE: usize = 1 << 14;
/// A longer one is cut into legs of about 2^11 or less, of which a block can hold several.
const LEG_BITS: usize = 11;
/// From this length on, a first radix that fills a CPU's vector matters more than even radices.
const WIDE_LEG: usize = MAX_COMPOSITE * MAX_COMPOSITE;

/// The radices of each *leg*: a run of stages that suits one pass over memory. `None` if `len` has
/// a prime factor that no butterfly has.
pub(super) fn legs(len: usize) -> Option<Vec<Vec<usize>>> {
    if len == 1 {
        return Some(vec![vec![1]]);
    }
    let count = if len <= LONGEST_WHOLE { 1 } else { (len - 1).ilog2() as usize / LEG_BITS + 1 };
    let (mut legs, mut rest) = (vec![1; count], len);
    for prime in PRIMES {
        while rest.is_multiple_of(prime) {
            *legs.iter_mut().min()? *= prime;
            rest /= prime;
        }
    }
    (rest == 1).then(|| legs.into_iter().map(|leg| radices(leg, MAX_RADIX)).collect())?
}

/// The fewest radices up to `greatest` whose product is `len`, in descending order.
fn radices(len: usize, greatest: usize) -> Option<Vec<usize>> {
    if len == 1 {
        return Some(Vec::new());
    }
    let starting_with = |first| Some([vec![first], radices(len / first, first)?].concat());
    let is_radix = |radix: &usize| *radix <= MAX_COMPOSITE || PRIMES.contains(radix);
    let firsts = (2..=greatest).filter(is_radix).filter(|&first| len.is_multiple_of(first));
    firsts.filter_map(starting_with).min_by_key(|own| {
        (own.len(), Reverse(if len < WIDE_LEG { 0 } else { own[0] }), own.iter().sum::<usize>())
    })
}

/// A length from `least` on that is quick to transform: a power of two, times a small odd number.
pub(super) fn quick_length(least: usize) -> usize {
    let from = |odd: usize| odd * least.div_ceil(odd).next_power_of_two();
    [3, 5, 7, 9].into_iter().map(from).fold(from(1), usize::min)
}
