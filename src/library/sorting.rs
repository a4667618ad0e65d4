//! Sorting and searching slices.

use super::{
    effects::{now, refuse_effects_in_sort},
    read,
    slice::part,
};
use guanaco_macros::builtin;
use std::cmp::Ordering;

/// Inserts each element in turn, which is stable, needs no room and suits a thread's short arrays.
#[builtin]
fn insertion_sort<T>(slice: &mut [T], mut is_less: impl FnMut(&T, &T) -> bool) {
    for next in 1..slice.len() {
        let (moved, mut gap): (T, _) = (read(part(slice, next)), next);
        while gap > 0 && compared(&mut is_less, &moved, part(slice, gap - 1)) {
            *part::<T, _, &mut T>(slice, gap) = read(part(slice, gap - 1));
            gap -= 1;
        }
        *part::<T, _, &mut T>(slice, gap) = moved;
    }
}

#[builtin]
fn compared<T>(is_less: &mut impl FnMut(&T, &T) -> bool, a: &T, b: &T) -> bool {
    let (start, result) = (now(), is_less(a, b));
    refuse_effects_in_sort(start, &());
    result
}

macro_rules! sorting_twin {
    ($($sort:ident $by:ident $by_key:ident),*; $($methods:tt)*) => {
        #[builtin(extension)]
        impl<T> SortingTwin<T> for [T] {
            $(
                fn $sort(&mut self) where T: Ord {
                    insertion_sort(self, |a, b| *a < *b);
                }

                fn $by<F: FnMut(&T, &T) -> Ordering>(&mut self, mut compare: F) {
                    insertion_sort(self, |a, b| compare(a, b).is_lt());
                }

                fn $by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, mut key: F) {
                    insertion_sort(self, |a, b| key(a) < key(b));
                }
            )*
            $($methods)*
        }
    };
}

sorting_twin! {
    sort sort_by sort_by_key, sort_unstable sort_unstable_by sort_unstable_by_key;

    fn select_nth_unstable(&mut self, index: usize) -> (&mut [T], &mut T, &mut [T]) where T: Ord {
        self.select_nth_unstable_by(index, Ord::cmp)
    }

    fn select_nth_unstable_by<F: FnMut(&T, &T) -> Ordering>(&mut self, index: usize, compare: F) -> (&mut [T], &mut T, &mut [T]) {
        assert!(index < self.len(), "partition_at_index index {index} greater than length of slice {}", self.len());
        self.sort_by(compare);
        (part(self, ..index), part(self, index), part(self, index + 1..))
    }

    fn is_sorted(&self) -> bool where T: PartialOrd {
        self.windows(2).all(|pair| pair[0] <= pair[1])
    }

    fn is_sorted_by<'a, F: FnMut(&'a T, &'a T) -> bool>(&'a self, mut in_order: F) -> bool where T: 'a {
        self.iter().is_sorted_by(|a, b| in_order(*a, *b))
    }

    fn is_sorted_by_key<'a, F: FnMut(&'a T) -> K, K: PartialOrd>(&'a self, key: F) -> bool where T: 'a {
        self.iter().map(key).is_sorted()
    }

    // Of equal elements it finds the last, as the host does.
    fn binary_search_by<'a, F: FnMut(&'a T) -> Ordering>(&'a self, mut compare: F) -> Result<usize, usize> where T: 'a {
        let (mut low, mut size) = (0, self.len());
        if size == 0 {
            return Err(0);
        }
        while size > 1 {
            let middle = low + size / 2;
            low = if compare(part(self, middle)).is_gt() { low } else { middle };
            size -= size / 2;
        }
        let order = compare(part(self, low));
        if order.is_eq() { Ok(low) } else { Err(low + usize::from(order.is_lt())) }
    }

    fn binary_search(&self, wanted: &T) -> Result<usize, usize> where T: Ord {
        self.binary_search_by(|element| Ord::cmp(element, wanted))
    }

    fn binary_search_by_key<'a, K: Ord, F: FnMut(&'a T) -> K>(&'a self, wanted: &K, mut key: F) -> Result<usize, usize> where T: 'a {
        self.binary_search_by(|element| Ord::cmp(&key(element), wanted))
    }

    fn partition_point<P: FnMut(&T) -> bool>(&self, mut is_before: P) -> usize {
        let order = |element| if is_before(element) { Ordering::Less } else { Ordering::Greater };
        self.binary_search_by(order).unwrap_or_else(|gap| gap)
    }
}
