//! What `inline_kernel!` makes: code with the values that it has captured.
//!
//! The captures travel as arguments. A CPU reads them back, and makes rustc's closure of them again.

#![allow(missing_docs, missing_debug_implementations, reason = "only `Closure` is public")]

use super::{ArgumentList, Binds};
use crate::{
    acc::Acc,
    compiler::inputs::{Inputs, Part},
    kernel::{
        params::{Arguments, Param, Position},
        plain::Plain,
    },
    twin::{Callee, Describe, Signature, Slot, open, slot},
};
use std::{marker::PhantomData, ops::Deref};

/// What [`inline_kernel!`](crate::inline_kernel) gives, and `bind` takes for a parameter `F: Fn(..)`.
/// Only the macro implements it.
///
/// ```
/// # use guanaco::{Closure, prelude::*};
/// #[kernel]
/// fn apply<F: Fn(f32) -> f32>(x: &mut f32, f: F) {
///     *x = f(*x);
/// }
///
/// fn transform<A: Acc>(
///     queue: &Queue<A>,
///     x: &mut Region<f32, A>,
///     f: impl Closure<Function: Fn(f32) -> f32>,
/// ) -> Result<()> {
///     queue.for_each(apply::bind(x, f))
/// }
///
/// # for_each_device!(|dev| {
/// let (mut x, least) = (Buffer::from_slice(&dev, &[1.0, 5.0])?, 2.0_f32);
/// transform(&Queue::non_blocking(&dev)?, &mut x, inline_kernel!(move |x: f32| x.max(least)))?;
/// assert_eq!(x.to_vec()?, [2.0, 5.0]);
/// # Ok(()) }).unwrap();
/// ```
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call `{Self}`",
    note = "a device needs the closure's source, so write it as `inline_kernel!(move |x: f32| ..)`"
)]
#[expect(private_bounds, reason = "sealed")]
pub trait Closure: Sealed + Capture<Value = <Self as Closure>::Function> {
    /// The closure as a kernel has it.
    type Function: Copy + 'static;
}

trait Sealed {}

impl<B, H> Sealed for Inline<B, H> {}

/// A value or a [`Closure`].
#[diagnostic::on_unimplemented(
    message = "a kernel cannot capture `{Self}`",
    note = "it captures what a kernel takes by value, a reference to that, or another `inline_kernel!`",
    note = "take a buffer as a parameter, as in `|x: &mut f32, table: &[f32]|`, and give it to `bind`"
)]
pub trait Capture: Copy + 'static {
    type Value: Copy + 'static;

    fn describe(inputs: &mut Inputs);

    fn add_to(self, arguments: &mut ArgumentList);

    /// # Safety
    /// `arguments` must start with what `add_to` has added.
    unsafe fn read(arguments: &mut Arguments) -> Self::Value;
}

#[diagnostic::do_not_recommend]
impl<T: Plain> Capture for T {
    type Value = T;

    fn describe(inputs: &mut Inputs) {
        <T as Param>::describe(inputs);
    }

    #[inline(always)]
    fn add_to(self, arguments: &mut ArgumentList) {
        arguments.value(self);
    }

    #[inline(always)]
    unsafe fn read(arguments: &mut Arguments) -> T {
        // SAFETY: the caller's promise is passed on.
        unsafe { T::prepare(arguments) }
    }
}

/// A captured value. Of a reference it is what that points to, and the body borrows it again.
#[derive(Clone, Copy)]
pub struct Held<T, const IS_REFERENCE: bool>(T);

impl<T: Copy> Held<T, false> {
    #[inline(always)]
    pub fn get(&self) -> T {
        self.0
    }
}

impl<T> Held<T, true> {
    #[inline(always)]
    pub fn get(&self) -> &T {
        &self.0
    }
}

/// Makes a [`Held`]. For a reference, an inherent method comes before the trait's.
pub struct Taking<'a, T>(pub &'a T);

macro_rules! references {
    ($($reference:ty),*) => { $(
        impl<T: ?Sized> Taking<'_, $reference> {
            #[inline(always)]
            pub fn __hold(self) -> Held<T, true> where T: Capture {
                Held(**self.0)
            }
        }
    )* };
}
references!(&T, &mut T);

pub trait Hold<T> {
    fn __hold(self) -> Held<T, false>
    where
        T: Capture;
}

impl<T> Hold<T> for Taking<'_, T> {
    #[inline(always)]
    fn __hold(self) -> Held<T, false>
    where
        T: Capture,
    {
        Held(*self.0)
    }
}

/// A list of [`Held`]s, with the operations of [`Capture`] on all of them.
pub trait List: Copy + 'static {
    type Values;
    const LEN: usize;

    fn describe(inputs: &mut Inputs);

    fn add_to(self, arguments: &mut ArgumentList);

    /// # Safety
    /// As [`Capture::read`].
    unsafe fn read(arguments: &mut Arguments) -> Self::Values;
}

impl List for () {
    type Values = ();
    const LEN: usize = 0;

    fn describe(_: &mut Inputs) {}

    #[inline(always)]
    fn add_to(self, _: &mut ArgumentList) {}

    #[inline(always)]
    unsafe fn read(_: &mut Arguments) {}
}

impl<T: Capture, const IS_REFERENCE: bool, Rest: List> List for (Held<T, IS_REFERENCE>, Rest) {
    type Values = (Held<T::Value, IS_REFERENCE>, Rest::Values);
    const LEN: usize = 1 + Rest::LEN;

    fn describe(inputs: &mut Inputs) {
        if IS_REFERENCE {
            inputs.open(Part::Reference);
        }
        T::describe(inputs);
        Rest::describe(inputs);
    }

    #[inline(always)]
    fn add_to(self, arguments: &mut ArgumentList) {
        self.0.0.add_to(arguments);
        self.1.add_to(arguments);
    }

    #[inline(always)]
    unsafe fn read(arguments: &mut Arguments) -> Self::Values {
        // SAFETY: the caller's promise covers each capture.
        unsafe { (Held(T::read(arguments)), Rest::read(arguments)) }
    }
}

/// A closure's captures. `M` makes rustc's closure of them, and `D` is the describer of a function
/// that takes them last. Neither has any bytes.
#[derive(Clone, Copy)]
pub struct Body<L, M, D>(L, PhantomData<fn() -> (M, D)>);

impl<L: List, M: Fn(L::Values) -> F + Copy, F> Body<L, M, ()> {
    #[inline(always)]
    pub fn new(captures: L, _maker: M) -> Self {
        Self(captures, PhantomData)
    }

    #[inline(always)]
    pub fn slots(self) -> (Slot<L::Values>, Slot<F>) {
        (slot(), slot())
    }

    #[inline(always)]
    pub fn described<A, R, D, S>(self, _twin: impl Signature<A, Out = (R, D, S)>) -> Body<L, M, D> {
        Body(self.0, PhantomData)
    }
}

impl<L, M, D> Body<L, M, D> {
    #[inline(always)]
    pub fn with<H>(self, handle: H) -> Inline<Self, H> {
        Inline { body: self, handle }
    }
}

/// A [`Body`].
pub trait Code: Copy + 'static {
    type Function: Copy + 'static;
    type List: List;

    fn callee() -> Callee;

    fn add_captures(self, arguments: &mut ArgumentList);

    /// # Safety
    /// `arguments` must start with what `add_captures` has added.
    unsafe fn read(arguments: &mut Arguments) -> Self::Function;
}

impl<L, M, D, F> Code for Body<L, M, D>
where
    L: List,
    M: Fn(L::Values) -> F + Copy + 'static,
    D: Describe + 'static,
    F: Copy + 'static,
{
    type Function = F;
    type List = L;

    fn callee() -> Callee {
        crate::twin::callee_describing::<D>()
    }

    #[inline(always)]
    fn add_captures(self, arguments: &mut ArgumentList) {
        self.0.add_to(arguments);
    }

    #[inline(always)]
    unsafe fn read(arguments: &mut Arguments) -> F {
        // SAFETY: the caller's promise is passed on.
        open(slot::<M>())(unsafe { L::read(arguments) })
    }
}

/// The macro's value. `H` is a type of the macro's, which has `bind`.
#[derive(Clone, Copy)]
pub struct Inline<B, H> {
    body: B,
    handle: H,
}

impl<B, H> Deref for Inline<B, H> {
    type Target = H;

    #[inline(always)]
    fn deref(&self) -> &H {
        &self.handle
    }
}

#[diagnostic::do_not_recommend]
impl<B: Code, H: Copy + 'static> Closure for Inline<B, H> {
    type Function = B::Function;
}

impl<B: Code, H: Copy + 'static> Capture for Inline<B, H> {
    type Value = B::Function;

    fn describe(inputs: &mut Inputs) {
        inputs.open(Part::Closure { callee: B::callee(), captures: B::List::LEN });
        B::List::describe(inputs);
    }

    #[inline(always)]
    fn add_to(self, arguments: &mut ArgumentList) {
        self.body.add_captures(arguments);
    }

    #[inline(always)]
    unsafe fn read(arguments: &mut Arguments) -> B::Function {
        // SAFETY: the caller's promise is passed on.
        unsafe { B::read(arguments) }
    }
}

/// Defines a marker whose value is a closure.
macro_rules! markers {
    ($($(#[$doc:meta])* $name:ident<$t:ident: $bound:ident>, $describe:path;)*) => { $(
        $(#[$doc])*
        pub struct $name<$t>(PhantomData<$t>);

        impl<$t: $bound> Param for $name<$t> {
            type State = $t::Function;
            type Value<'a> = $t::Function;

            fn describe(inputs: &mut Inputs) {
                $describe(inputs);
            }

            #[inline(always)]
            unsafe fn prepare(arguments: &mut Arguments) -> Self::State {
                // SAFETY: the caller's promise is passed on.
                unsafe { $t::read(arguments) }
            }

            #[inline(always)]
            unsafe fn value<'a>(function: &Self::State, _: Position<'a>) -> Self::Value<'a> {
                *function
            }
        }
    )* };
}
markers! {
    /// The marker of a parameter `F: Fn(..)`.
    Called<C: Closure>, C::describe;
    /// The last marker of a closure that is itself the kernel. For its twin, each capture is a parameter.
    Captures<B: Code>, B::List::describe;
}

impl<C: Closure> Binds for Called<C> {
    type Argument<'a, A: Acc, const D: usize> = C;

    #[inline(always)]
    fn add<'a: 'b, 'b, A: Acc, const D: usize>(
        closure: Self::Argument<'a, A, D>,
        to: &mut ArgumentList<'b>,
    ) {
        closure.add_to(to);
    }
}
