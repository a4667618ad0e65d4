//! Twins of `core` and of the number crates: what each function that a kernel may call does.
//!
//! A body here is type-checked against the real function's signature and lowered like any device
//! function, but never run on the host. Integer arithmetic in it therefore wraps. The impls name
//! concrete types, so that no code of a user's passes as built in.

mod adaptors;
mod compare;
mod convert;
mod data;
mod float;
mod integer;
mod iterator;
mod operators;
mod option;
mod ranges;
mod slice;

pub use data::variant_rank;
pub use operators::{Operand, selectors};

use crate::compiler::{intrinsic::Intrinsic, twin::Primitive};
use guanaco_macros::builtin;

/// The mirror of each trait of `core` that a marked `impl` or a bound may name.
pub mod mirrors {
    pub use super::{
        compare::{OrdTwin, PartialEqTwin, PartialOrdTwin},
        convert::{FromTwin, IntoTwin, NumCastTwin, TryFromTwin, TryIntoTwin},
        data::{CloneTwin, DefaultTwin},
        iterator::{
            DoubleEndedIteratorTwin, ExactSizeIteratorTwin, IntoIteratorTwin, IteratorTwin,
            ProductTwin, SumTwin,
        },
        operators::traits::*,
        slice::{IndexMutTwin, IndexTwin},
    };
}

/// The traits that are in scope where twins are looked up.
pub mod methods {
    pub use super::{
        compare::{OrdTwin as _, OrderingTwin as _, PartialEqTwin as _, PartialOrdTwin as _},
        convert::{
            FromTwin as _, IntoTwin as _, NumberTwin as _, TryFromTwin as _, TryIntoTwin as _,
        },
        data::{CloneTwin as _, DefaultTwin as _},
        float::RealTwin as _,
        integer::IntegerTwin as _,
        iterator::{
            DoubleEndedIteratorTwin as _, ExactSizeIteratorTwin as _, IntoIteratorTwin as _,
            IteratorTwin as _,
        },
        operators::methods::*,
        option::{
            BoolTwin as _, NestedOptionTwin as _, OptionOfReferenceTwin as _, OptionTwin as _,
            ResultTwin as _,
        },
        ranges::{RangeInclusiveTwin as _, RangeTwin as _},
        slice::{ArrayTwin as _, IndexMutTwin as _, IndexTwin as _, SliceTwin as _},
    };
}

/// The namesakes of the free functions of `core`.
pub mod functions {
    pub use super::{
        compare::{max, min},
        data::{replace, size_of, swap, take},
        option::some,
        slice::from_fn,
    };
}

/// The same for the prelude, without the functions themselves: after `use std::mem::swap`, only the
/// type `swap` is missing.
#[expect(non_camel_case_types, reason = "each shares its function's name")]
pub mod namesakes {
    pub type max<T> = super::functions::max<T>;
    pub type min<T> = super::functions::min<T>;
    pub type replace<T> = super::functions::replace<T>;
    pub type size_of<T> = super::functions::size_of<T>;
    pub type swap<T> = super::functions::swap<T>;
    pub type take<T> = super::functions::take<T>;
    pub type from_fn<T, const N: usize, F> = super::functions::from_fn<T, N, F>;
}

/// Imported by a glob beside each use, which makes a user's macro of the same name ambiguous.
pub mod macros {
    pub use std::{
        assert, assert_eq, assert_ne, cfg, debug_assert, debug_assert_eq, debug_assert_ne, matches,
        panic, print, println, todo, unimplemented, unreachable,
    };
}

/// The same symbolic value as another type. It lets a record of ours stand for an opaque type.
#[builtin]
pub(super) fn pretend<A, B>(_: A) -> B {
    intrinsic!(Intrinsic::Identity)
}

/// The record that stands for `A`.
#[builtin]
pub(super) fn state<A: ?Sized, B>(_: &A) -> &B {
    intrinsic!(Intrinsic::Identity)
}

#[builtin]
pub(super) fn state_mut<A, B>(_: &mut A) -> &mut B {
    intrinsic!(Intrinsic::Identity)
}

/// A copy of the value, whether it is `Copy` or not.
#[builtin]
pub(super) fn read<T>(_: &T) -> T {
    intrinsic!(Intrinsic::Read)
}

/// `as`.
#[builtin]
pub(super) fn cast<A, B: Primitive>(_: A) -> B {
    intrinsic!(Intrinsic::Cast(B::__TYPE))
}

/// The same bits as another type of the same size.
#[builtin]
pub(super) fn reinterpret<A, B: Primitive>(_: A) -> B {
    intrinsic!(Intrinsic::Reinterpret(B::__TYPE))
}
