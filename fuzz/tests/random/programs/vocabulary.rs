//! The types and functions that every program may use.

use guanaco::prelude::*;
pub use std::num::Wrapping;

#[device]
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Pair<A, B> {
    pub left: A,
    pub right: B,
}

#[device]
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Shape<A, B> {
    Empty,
    One(A),
    Two { first: A, second: B },
}

#[device]
pub fn shape<A, B>(choice: u8, first: A, second: B) -> Shape<A, B> {
    match choice % 3 {
        0 => Shape::Two { first, second },
        1 => Shape::One(first),
        _ => Shape::Empty,
    }
}

#[device]
pub fn twice<T>(value: T, mut step: impl FnMut(T) -> T) -> T {
    let once = step(value);
    step(once)
}

#[device]
pub fn call_once<T>(code: impl FnOnce() -> T) -> T {
    code()
}

#[device]
pub fn apply<T>(function: fn(T) -> T, value: T) -> T {
    function(value)
}

/// A value that is not `Copy`.
#[device]
#[derive(Clone)]
pub struct Token<T>(pub T);

#[device]
impl<T> Token<T> {
    pub fn put(&mut self, value: T) -> T {
        std::mem::replace(&mut self.0, value)
    }

    pub fn spend(self) -> T {
        self.0
    }
}

/// Each call gives the argument of the one before.
#[device]
pub fn delay<T>(first: T) -> impl FnMut(T) -> T {
    let mut held = Token(first);
    move |value| held.put(value)
}

#[device]
pub fn postpone<T>(first: T) -> impl FnOnce(T) -> T {
    let mut held = Token(first);
    move |value| held.put(value)
}

#[device]
pub trait UnlessNan {
    /// Rust leaves the sign and payload of a NaN open, so a number takes its place.
    fn unless_nan(self) -> Self;
}

/// A hash of the values that a program has traced, in order.
#[device]
pub struct Trace(pub u64);

#[device]
impl Trace {
    /// One to one in the state and in `bits`, so a single wrong value always changes the result.
    fn add(&mut self, bits: u64) {
        let mixed = (self.0 ^ bits) * 0x9e37_79b9_7f4a_7c15;
        self.0 = (mixed ^ mixed >> 32) + 1;
    }
}

#[device]
pub trait Traced: Copy {
    fn trace(self, trace: &mut Trace);

    fn salt() -> u64 {
        1
    }

    fn score(self) -> u64 {
        let mut trace = Trace(Self::salt());
        self.trace(&mut trace);
        trace.0
    }

    fn exchange(&mut self, other: Self) -> Self {
        std::mem::replace(self, other)
    }

    fn or_else_if(mut self, is_other: bool, other: Self) -> Self {
        if is_other {
            self.exchange(other);
        }
        self
    }
}

#[device]
pub fn score_of<T: Traced>(value: &T) -> u64 {
    value.score() ^ T::salt()
}

macro_rules! integers {
    ($($ty:ty)*) => { $(
        #[device]
        impl Traced for $ty {
            fn trace(self, trace: &mut Trace) {
                trace.add(self as u64);
            }
        }
    )* };
}

macro_rules! floats {
    ($($ty:ty)*) => { $(
        #[device]
        impl UnlessNan for $ty {
            fn unless_nan(self) -> Self {
                if self.is_nan() { -1234.567 } else { self }
            }
        }

        #[device]
        impl Traced for $ty {
            fn trace(self, trace: &mut Trace) {
                trace.add(if self.is_nan() { u64::MAX } else { self.to_bits() as u64 });
            }
        }
    )* };
}

integers!(bool char u8 u16 u32 u64 usize i8 i16 i32 i64 isize);
floats!(f32 f64);

#[device]
impl Traced for u128 {
    fn trace(self, trace: &mut Trace) {
        (self as u64, (self >> 64) as u64).trace(trace);
    }
}

#[device]
impl Traced for Wrapping<u32> {
    fn trace(self, trace: &mut Trace) {
        self.0.trace(trace);
    }
}

#[device]
impl<A: Traced, B: Traced> Traced for (A, B) {
    fn trace(self, trace: &mut Trace) {
        self.0.trace(trace);
        self.1.trace(trace);
    }
}

#[device]
impl<A: Traced, B: Traced, C: Traced> Traced for (A, B, C) {
    fn trace(self, trace: &mut Trace) {
        self.0.trace(trace);
        self.1.trace(trace);
        self.2.trace(trace);
    }
}

#[device]
impl<T: Traced, const N: usize> Traced for [T; N] {
    fn trace(self, trace: &mut Trace) {
        for element in self {
            element.trace(trace);
        }
    }
}

#[device]
impl<T: Traced> Traced for Option<T> {
    fn salt() -> u64 {
        T::salt() + 2
    }

    fn trace(self, trace: &mut Trace) {
        if let Some(value) = self {
            value.trace(trace);
        }
        trace.add(0);
    }
}

#[device]
impl<A: Traced, B: Traced> Traced for Pair<A, B> {
    fn trace(self, trace: &mut Trace) {
        self.left.trace(trace);
        self.right.trace(trace);
    }
}

#[device]
impl<A: Traced, B: Traced> Traced for Shape<A, B> {
    fn trace(self, trace: &mut Trace) {
        match self {
            Self::Empty => {}
            Self::One(value) => value.trace(trace),
            Self::Two { first, second } => (first, second).trace(trace),
        }
        trace.add(0);
    }
}
