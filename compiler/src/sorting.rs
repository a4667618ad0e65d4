//! One sort for all of the library's short lists. std's is generic, so each type and key would add
//! a large copy of it to every user's build.

use std::cmp::Ordering;

/// A stable sort.
pub fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    let mut order = order(items.len(), &|a, b| key(&items[a]).cmp(&key(&items[b])));
    for to in 0..order.len() {
        // An item that stood before `to` has been swapped away since.
        while order[to] < to {
            order[to] = order[order[to]];
        }
        items.swap(to, order[to]);
    }
}

/// Where each item of the sorted list comes from.
#[inline(never)]
fn order(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order = Vec::from_iter(0..len);
    order.sort_by(|&a, &b| compare(a, b));
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_sorts_as_std_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in 0..100 {
            let mut expected = Vec::from_iter((0..len).map(|place| (random.u8(..9), place)));
            let mut found = expected.clone();
            sort_by_key(&mut found, |pair| pair.0);
            expected.sort_by_key(|pair| pair.0);
            assert_eq!(found, expected);
        }
    }
}
