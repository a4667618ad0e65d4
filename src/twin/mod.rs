//! What twins call, to tell the compiler what rustc inferred. See `docs/architecture.md`.

pub mod hiding;
pub mod inherent;
mod log;
pub mod moving;
mod receive;
mod slot;

pub(crate) use crate::compiler::description::Fact;
pub use crate::compiler::description::{Callee, Received};
pub(crate) use log::callee_describing;
pub use log::{Late, Log, Operator, callee_of};
pub use receive::{IsKnown, IsUnknown, Pointee, Receive};
pub use slot::*;

use crate::compiler::{
    intrinsic::Intrinsic,
    types::{Adt, Constant, Type},
};

/// A type whose constants a kernel can use.
#[diagnostic::on_unimplemented(
    message = "a constant of type `{Self}` cannot be used in a kernel",
    note = "if the type is your own, mark it #[device] or derive `Element`"
)]
pub trait Data {
    #[doc(hidden)]
    fn __constant(&self) -> Constant;
}

/// A struct or enum that a kernel can build.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be built in a kernel",
    note = "if the type is your own, mark it #[device] or derive `Element`"
)]
pub trait Marked {
    const ADT: &'static Adt;
}

/// What the bare name of a struct or variant is: its value, or a function of its `Fields`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be built in a kernel",
    note = "if the type is your own, mark it #[device] or derive `Element`"
)]
pub trait Builds<Fields> {
    type Built: Marked;
}

#[diagnostic::do_not_recommend]
impl<T: Marked> Builds<()> for T {
    type Built = T;
}

macro_rules! constructors {
    ($(($($field:ident)*))*) => { $(
        #[diagnostic::do_not_recommend]
        impl<F: Fn($($field),*) -> T, T: Marked, $($field),*> Builds<($($field,)*)> for F {
            type Built = T;
        }
    )* };
}
constructors!((A) (A B) (A B C));

/// A primitive number, `bool` or `char`, which is one scalar.
pub trait Primitive: Copy {
    #[doc(hidden)]
    const __TYPE: Type;
}

/// What `as` may give.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot cast to `{Self}`",
    note = "cast to `u128` or a number of at most 64 bits; for a reference or function, write `let x: Type = ..`"
)]
pub trait CastTarget {
    const TYPE: Option<Type>;
}

#[diagnostic::do_not_recommend]
impl<T: Primitive> CastTarget for T {
    const TYPE: Option<Type> = Some(T::__TYPE);
}

impl CastTarget for u128 {
    const TYPE: Option<Type> = None;
}

/// A marked type implements this, which conflicts if it has a destructor that would run unseen.
pub trait DeviceTypesHaveNoDrop {}
#[allow(drop_bounds)]
impl<T: Drop> DeviceTypesHaveNoDrop for T {}

/// Likewise for a `Deref` that would run unseen.
pub trait DeviceTypesHaveNoDeref {}
impl<T: std::ops::Deref> DeviceTypesHaveNoDeref for T {}

/// What `?` may return from a function with the result `R`: an error is never converted.
#[diagnostic::on_unimplemented(
    message = "`?` on `{Self}` would convert its error for `{R}`, which a kernel cannot do",
    note = "convert it first, with `map_err`"
)]
pub trait Residual<R> {}
impl<T, U> Residual<Option<U>> for Option<T> {}
impl<T, U, E> Residual<Result<U, E>> for Result<T, E> {}

pub fn residual<T: Residual<R>, R>(_: Slot<R>, _: &T) {}

/// A derived `default`, as the host computes it.
pub fn host_default<T: Default + Data>() -> Intrinsic {
    Intrinsic::Constant(T::default().__constant())
}
