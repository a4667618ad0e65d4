//! Types with operators and clones of their own, each of which shows in the result.

use super::vocabulary::{Trace, Traced};
use guanaco::prelude::*;
use std::{cmp::Ordering, iter::Sum, ops::*};

#[device]
#[derive(Copy, Default)]
pub struct Gauge(pub u32);

/// Its derived `Clone` copies, and so passes over that of `Gauge`.
#[device]
#[derive(Clone, Copy)]
pub struct Sealed(pub Gauge);

#[device]
#[allow(clippy::non_canonical_clone_impl, reason = "a clone must differ from a copy")]
impl Clone for Gauge {
    fn clone(&self) -> Self {
        Self(self.0 + 1)
    }
}

#[device]
impl Traced for Gauge {
    fn trace(self, trace: &mut Trace) {
        self.0.trace(trace);
    }

    fn score(self) -> u64 {
        self.0 as u64 * 5
    }

    fn exchange(&mut self, other: Self) -> Self {
        self.0 ^= other.0;
        *self
    }
}

#[device]
impl PartialEq for Gauge {
    fn eq(&self, other: &Self) -> bool {
        self.0 % 4 == other.0 % 4
    }
}

#[device]
impl PartialOrd for Gauge {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (self.0 % 4).partial_cmp(&(other.0 % 4))
    }
}

/// Implements each operator as another mix of its operands.
macro_rules! mixes {
    ($($of:ident<$right:ty> for $left:ty, $method:ident($a:pat, $b:pat) = $bits:expr;)*) => { $(
        #[device]
        impl $of<$right> for $left {
            type Output = Gauge;

            fn $method(self, $b: $right) -> Gauge {
                let $a = self;
                Gauge($bits)
            }
        }
    )* };
}

mixes! {
    Add<Gauge> for Gauge, add(Gauge(a), Gauge(b)) = a * 3 + b;
    Sub<&Gauge> for &Gauge, sub(a, b) = a.0 * 5 - b.0;
    Mul<u32> for Gauge, mul(Gauge(a), b) = (a * 7) ^ b;
    Mul<Gauge> for u32, mul(a, Gauge(b)) = (a * 9) ^ b;
}

#[device]
impl Neg for Gauge {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.0.rotate_left(3))
    }
}

#[device]
impl AddAssign for Gauge {
    fn add_assign(&mut self, other: Self) {
        self.0 = self.0.rotate_left(5) + other.0;
    }
}

#[device]
impl MulAssign<u32> for Gauge {
    fn mul_assign(&mut self, other: u32) {
        self.0 = self.0.rotate_left(7) * other;
    }
}

#[device]
impl From<bool> for Gauge {
    fn from(flag: bool) -> Self {
        Self(flag as u32 + 11)
    }
}

#[device]
impl Sum for Gauge {
    fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
        items.fold(Self(13), Add::add)
    }
}

/// Each `IndexMut` makes the two cells change places.
#[device]
#[derive(Clone, Copy)]
pub struct Grid<T> {
    cells: [T; 2],
    turns: usize,
}

#[device]
impl<T> Grid<T> {
    pub fn new(cells: [T; 2]) -> Self {
        Self { cells, turns: 0 }
    }
}

#[device]
impl<T> Index<usize> for Grid<T> {
    type Output = T;

    fn index(&self, at: usize) -> &T {
        &self.cells[(at + self.turns) % 2]
    }
}

#[device]
impl<T> IndexMut<usize> for Grid<T> {
    fn index_mut(&mut self, at: usize) -> &mut T {
        self.turns += 1;
        &mut self.cells[(at + self.turns) % 2]
    }
}

#[device]
impl<T: Traced> Traced for Grid<T> {
    fn trace(self, trace: &mut Trace) {
        (self.cells, self.turns).trace(trace);
    }
}
