//! Atomic operations on the elements of `Cells` and `Shared`. All are relaxed, and return the old value.

use super::{
    Cell, Integer, Number, SharedCell,
    op::{Max, Min, Operator},
};
use crate::{
    compiler::intrinsic::{AtomicOp, Intrinsic},
    host::give_up_if_faulted,
    library::reinterpret,
};
use guanaco_macros::{builtin, device};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

/// A number with atomic operations: an integer or float of 32 or 64 bits.
///
/// Those of 64 bits need [`Aspect::Atomics64`](crate::Aspect::Atomics64).
pub trait Atomic: Number + AtomicParts {}

pub trait AtomicParts {
    /// The unsigned integer of the same size.
    #[doc(hidden)]
    type __Word: Atomic + Integer;
}

macro_rules! atomics {
    ($($word:ty: $($t:ty)*;)*) => { $($(
        impl Atomic for $t {}

        impl AtomicParts for $t {
            type __Word = $word;
        }
    )*)* };
}
atomics!(u32: u32 i32 f32; u64: u64 i64 f64 usize isize;);

/// What an operation leaves, given the old value.
#[inline(always)]
fn outcome<T: Number>(op: AtomicOp, old: T, value: T) -> T {
    match op {
        AtomicOp::Add => old.__plus(value),
        AtomicOp::Min => Min::combine(old, value),
        AtomicOp::Max => Max::combine(old, value),
        AtomicOp::And => T::__from_bits(old.__to_bits() & value.__to_bits()),
        AtomicOp::Or => T::__from_bits(old.__to_bits() | value.__to_bits()),
        AtomicOp::Xor => T::__from_bits(old.__to_bits() ^ value.__to_bits()),
        AtomicOp::Swap | AtomicOp::CompareSwap => value,
    }
}

impl<T: Atomic> Cell<T> {
    #[inline(always)]
    fn apply(&self, op: AtomicOp, value: T) -> T {
        if op == AtomicOp::Add && !T::__IS_FLOAT {
            give_up_if_faulted();
            let (at, bits) = (self.0.get(), value.__to_bits());
            // SAFETY: `T` has the size and alignment of the chosen type, and all accesses are atomic.
            return T::__from_bits(unsafe {
                match T::__BITS {
                    32 => AtomicU32::from_ptr(at.cast()).fetch_add(bits as u32, Relaxed).into(),
                    _ => AtomicU64::from_ptr(at.cast()).fetch_add(bits, Relaxed),
                }
            });
        }
        let mut old = self.get();
        loop {
            let seen = self.exchange(old, outcome(op, old, value));
            if seen.__to_bits() == old.__to_bits() {
                return old;
            }
            old = seen;
        }
    }

    /// Stores `new` if the bits are those of `current`, and returns what was there.
    #[inline(always)]
    fn exchange(&self, current: T, new: T) -> T {
        let (at, current, new) = (self.0.get(), current.__to_bits(), new.__to_bits());
        // SAFETY: as in `apply`.
        let (Ok(seen) | Err(seen)) = unsafe {
            match T::__BITS {
                32 => AtomicU32::from_ptr(at.cast())
                    .compare_exchange(current as u32, new as u32, Relaxed, Relaxed)
                    .map(u64::from)
                    .map_err(u64::from),
                _ => {
                    AtomicU64::from_ptr(at.cast()).compare_exchange(current, new, Relaxed, Relaxed)
                }
            }
        };
        give_up_if_faulted();
        T::__from_bits(seen)
    }
}

/// One OS thread runs all threads of a block, and switches only at barriers.
impl<T: Atomic> SharedCell<T> {
    #[inline(always)]
    fn apply(&self, op: AtomicOp, value: T) -> T {
        let old = self.get();
        self.set(outcome(op, old, value));
        old
    }

    #[inline(always)]
    fn exchange(&self, current: T, new: T) -> T {
        let old = self.get();
        if old.__to_bits() == current.__to_bits() {
            self.set(new);
        }
        old
    }
}

/// The atomic operations of a kind of cell, and their twins.
macro_rules! operations {
    ($($cell:ident)*) => { $(
        operations!(@native $cell [Atomic] {
            /// Adds. Integers wrap.
            fetch_add Add
        });
        operations!(@native $cell [Atomic + Integer] {
            /// Bitwise and.
            fetch_and And
            /// Bitwise or.
            fetch_or Or
            /// Bitwise exclusive or.
            fetch_xor Xor
        });

        #[builtin]
        impl<T: Atomic> $cell<T> {
            fn exchange(&self, current: T, new: T) -> T {
                reinterpret(compare_swap::<_, T::__Word>(self, reinterpret(current), reinterpret(new)))
            }

            pub fn swap(&self, value: T) -> T {
                reinterpret(swap::<_, T::__Word>(self, reinterpret(value)))
            }

            fn least(&self, _: T) -> T {
                intrinsic!(Intrinsic::Atomic(AtomicOp::Min))
            }

            fn greatest(&self, _: T) -> T {
                intrinsic!(Intrinsic::Atomic(AtomicOp::Max))
            }
        }

        impl<T: Atomic> $cell<T> {
            /// Stores `value`.
            #[inline(always)]
            pub fn swap(&self, value: T) -> T {
                self.apply(AtomicOp::Swap, value)
            }

            #[inline(always)]
            fn least(&self, value: T) -> T {
                self.apply(AtomicOp::Min, value)
            }

            #[inline(always)]
            fn greatest(&self, value: T) -> T {
                self.apply(AtomicOp::Max, value)
            }
        }

        #[device(library)]
        impl<T: Atomic> $cell<T> {
            /// Subtracts. Integers wrap.
            pub fn fetch_sub(&self, value: T) -> T {
                self.fetch_add(value.__times(T::of(-1_i8)))
            }

            /// Stores the lesser of the cell's value and `value`. A NaN is ignored, as in
            /// [`f32::min`].
            pub fn fetch_min(&self, value: T) -> T {
                if !T::__IS_FLOAT {
                    return self.least(value);
                }
                self.update(|old| if value < old || is_nan(old) { value } else { old })
            }

            /// Stores the greater of the cell's value and `value`. A NaN is ignored, as in
            /// [`f32::max`].
            pub fn fetch_max(&self, value: T) -> T {
                if !T::__IS_FLOAT {
                    return self.greatest(value);
                }
                self.update(|old| if value > old || is_nan(old) { value } else { old })
            }

            /// Stores `new` if the cell has the bits of `current`.
            ///
            /// # Errors
            /// The value that the cell had, if that was not `current`.
            pub fn compare_exchange(&self, current: T, new: T) -> Result<T, T> {
                let seen = self.exchange(current, new);
                if seen.__to_bits() == current.__to_bits() { Ok(seen) } else { Err(seen) }
            }

            /// Replaces the value with what `change` returns for it. If another thread changes the
            /// cell in the meantime, `change` is called again with the new value.
            pub fn update(&self, mut change: impl FnMut(T) -> T) -> T {
                let mut old = self.get();
                loop {
                    match self.compare_exchange(old, change(old)) {
                        Ok(_) => return old,
                        Err(seen) => old = seen,
                    }
                }
            }
        }

        #[device(library)]
        impl<T: Atomic + Integer> $cell<T> {
            /// Adds 1, or stores 0 if the value is `limit` or more.
            pub fn fetch_wrapping_inc(&self, limit: T) -> T {
                self.update(|old| if old >= limit { T::zero() } else { old + T::one() })
            }

            /// Subtracts 1, or stores `limit` if the value is 0 or above `limit`.
            pub fn fetch_wrapping_dec(&self, limit: T) -> T {
                self.update(|old| if old == T::zero() || old > limit { limit } else { old.__plus(T::of(-1_i8)) })
            }
        }
    )* };
    (@native $cell:ident [$($bound:tt)*] { $($(#[$doc:meta])* $name:ident $op:ident)* }) => {
        impl<T: $($bound)*> $cell<T> { $(
            $(#[$doc])*
            #[inline(always)]
            pub fn $name(&self, value: T) -> T {
                self.apply(AtomicOp::$op, value)
            }
        )* }

        #[builtin]
        impl<T: $($bound)*> $cell<T> { $(
            pub fn $name(&self, _: T) -> T {
                intrinsic!(Intrinsic::Atomic(AtomicOp::$op))
            }
        )* }
    };
}
operations!(Cell SharedCell);

#[device(library)]
#[expect(clippy::eq_op, reason = "only a NaN differs from itself")]
fn is_nan<T: Number>(value: T) -> bool {
    value != value
}

#[builtin]
fn compare_swap<C, W>(_cell: &C, _current: W, _new: W) -> W {
    intrinsic!(Intrinsic::Atomic(AtomicOp::CompareSwap))
}

#[builtin]
fn swap<C, W>(_cell: &C, _new: W) -> W {
    intrinsic!(Intrinsic::Atomic(AtomicOp::Swap))
}
