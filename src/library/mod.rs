//! Twins of `core` and of the number crates: what each function that a kernel may call does.
//!
//! A body here is type-checked against the real function's signature and lowered like any device
//! function, but never run on the host. Integer arithmetic in it therefore wraps, unless it asks for
//! the checks of [`overflow`]. The impls name concrete types, so that no code of a user's passes as
//! built in. What is marked `#[device]` runs on the host too.
#![allow(clippy::wrong_self_convention, reason = "the names are those of `core`")]

mod adaptors;
mod character;
mod clones;
mod compare;
mod complex;
mod convert;
mod data;
mod effects;
pub(crate) mod elementary;
pub(crate) mod exact;
mod float;
#[cfg(feature = "glam")]
mod glam;
mod half;
pub mod hints;
mod identities;
mod indexing;
mod inherent;
mod integer;
mod iterator;
pub(crate) mod looping;
mod operators;
mod option;
pub(crate) mod overflow;
mod ranges;
pub(crate) mod received;
pub mod routes;
mod slice;
mod slice_iterators;
mod soft;
mod sorting;
mod sources;
pub(crate) mod subnormal;
mod wide;
mod wrappers;

pub use clones::Cloning;
pub use data::variant_rank;
pub use indexing::Indexing;
pub use operators::{Operand, selectors};

use crate::{compiler::intrinsic::Intrinsic, twin::Primitive};
use guanaco_macros::builtin;

/// The mirror of each trait of `core` that a marked `impl` or a bound may name.
pub mod mirrors {
    pub use super::{
        compare::{OrdTwin, PartialEqTwin, PartialOrdTwin},
        convert::{FromTwin, IntoTwin, TryFromTwin, TryIntoTwin},
        data::{CloneTwin, DefaultTwin},
        identities::{OneTwin, ZeroTwin},
        indexing::{IndexMutTwin, IndexTwin},
        iterator::{
            DoubleEndedIteratorTwin, ExactSizeIteratorTwin, IntoIteratorTwin, IteratorTwin,
            ProductTwin, SumTwin,
        },
        operators::traits::*,
    };
}

/// The traits that paths such as `f32::sqrt` are redirected to.
pub mod numbers {
    pub use super::{
        convert::NumCastTwin,
        float::RealTwin,
        integer::{IntegerTwin, SignedTwin},
    };
}

/// The traits that are in scope where twins are looked up.
pub mod methods {
    #[cfg(feature = "glam")]
    pub use super::glam::methods::*;
    pub use crate::twin::{
        IsKnown as _, IsUnknown as _,
        hiding::{Earlier as _, NoneEarlier as _},
        inherent::{IsNoOwner as _, IsOwner as _},
    };

    pub use super::{
        adaptors::PeekableTwin as _,
        character::CharTwin as _,
        clones::{HasMarkedClone as _, HasUnknownClone as _, HasUnmarkedClone as _},
        compare::{OrdTwin as _, OrderingTwin as _, PartialEqTwin as _, PartialOrdTwin as _},
        complex::{ComplexTwin as _, ElementaryComplexTwin as _, RealComplexTwin as _},
        convert::{
            FromTwin as _, IntoTwin as _, NumberTwin as _, TryFromTwin as _, TryIntoTwin as _,
        },
        data::{CloneTwin as _, DefaultTwin as _},
        float::{InherentRealTwin as _, RealTwin as _},
        half::HalfTwin as _,
        identities::{OneTwin as _, ZeroTwin as _},
        indexing::{
            HasIndexMut as _, IndexMutTwin as _, IndexTwin as _, IndexesByCall as _,
            IndexesInPlace as _, LacksIndexMut as _,
        },
        integer::{
            AsciiTwin as _, InherentIntegerTwin as _, InherentSignedTwin as _, IntegerTwin as _,
            SignedTwin as _, UnsignedTwin as _,
        },
        iterator::{
            DoubleEndedIteratorTwin as _, ExactSizeIteratorTwin as _, IntoIteratorTwin as _,
            IteratorTwin as _,
        },
        operators::methods::*,
        option::{
            BoolTwin as _, NestedOptionTwin as _, OptionOfPairTwin as _,
            OptionOfReferenceTwin as _, OptionTwin as _, ResultTwin as _,
        },
        ranges::{OpenRangeTwin as _, RangeInclusiveTwin as _, RangeTwin as _},
        slice::{ArrayTwin as _, NestedSliceTwin as _, SliceTwin as _},
        slice_iterators::{ChunksExactTwin as _, IterTwin as _},
        sorting::SortingTwin as _,
        wide::WideTwin as _,
    };
}

/// The namesakes of the free functions of `core`: the types, with the functions' names, that hold
/// their twins.
pub mod functions {
    pub mod array {
        pub use super::super::slice::{from_fn, repeat};
    }

    pub mod cmp {
        pub use super::super::compare::{max, max_by, max_by_key, min, min_by, min_by_key};
    }

    pub mod convert {
        pub use super::super::convert::identity;
    }

    pub mod hint {
        pub use super::super::data::{black_box, spin_loop};
    }

    pub mod iter {
        pub use super::super::sources::{
            empty, from_fn, once, repeat, repeat_n, repeat_with, successors, zip,
        };
    }

    pub mod mem {
        pub use super::super::data::{align_of, drop, replace, size_of, swap, take};
    }
}

/// The same for the prelude, without the functions themselves: after `use std::mem::swap`, only the
/// type `swap` is missing. A name that a well-known crate has, such as `zip`, would clash with it.
#[expect(non_camel_case_types, reason = "each shares its function's name")]
pub mod namesakes {
    use super::functions::{array, cmp, iter, mem};

    pub type align_of<T> = mem::align_of<T>;
    pub type drop<T> = mem::drop<T>;
    pub type from_fn<T, const N: usize, F> = array::from_fn<T, N, F>;
    pub type max<T> = cmp::max<T>;
    pub type min<T> = cmp::min<T>;
    pub type once<T> = iter::once<T>;
    pub type repeat<T> = iter::repeat<T>;
    pub type replace<T> = mem::replace<T>;
    pub type size_of<T> = mem::size_of<T>;
    pub type successors<T, F> = iter::successors<T, F>;
    pub type swap<T> = mem::swap<T>;
    pub type take<T> = mem::take<T>;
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
pub(crate) fn pretend<A, B>(_: A) -> B {
    intrinsic!(Intrinsic::Identity)
}

/// The record that stands for `A`.
#[builtin]
pub(crate) fn state<A: ?Sized, B>(_: &A) -> &B {
    intrinsic!(Intrinsic::Identity)
}

#[builtin]
pub(crate) fn state_mut<A, B>(_: &mut A) -> &mut B {
    intrinsic!(Intrinsic::Identity)
}

/// A copy of the value, whether it is `Copy` or not.
#[builtin]
pub(crate) fn read<T>(_: &T) -> T {
    intrinsic!(Intrinsic::Read)
}

/// The value behind any number of references, or none.
#[builtin]
fn plain<A, B>(_: A) -> B {
    intrinsic!(Intrinsic::Dereference)
}

/// `as`.
#[builtin]
pub(crate) fn cast<A, B: Primitive>(_: A) -> B {
    intrinsic!(Intrinsic::Cast(B::__TYPE))
}

/// The same bits as another type of the same size.
#[builtin]
pub(crate) fn reinterpret<A, B: Primitive>(_: A) -> B {
    intrinsic!(Intrinsic::Reinterpret(B::__TYPE))
}
