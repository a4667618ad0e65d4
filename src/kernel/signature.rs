//! The traits that `#[kernel]` implements for the type which it declares with the kernel's name.

use super::params::{Arguments, Param, Position};
use crate::{
    compiler::{
        Program, Purpose,
        inputs::{Inputs, Pattern},
    },
    error::Result,
    twin::Callee,
};
use std::any::{TypeId, type_name};

/// A kernel with all its generic arguments.
pub trait Kernel: 'static {
    /// The markers of the parameters, as a list: `(First, (Second, ()))`.
    #[doc(hidden)]
    type Params: Params;
    #[doc(hidden)]
    const NAME: &'static str;
    #[doc(hidden)]
    const FAST_MATH: bool;
    #[doc(hidden)]
    const IS_LIBRARY: bool;

    #[doc(hidden)]
    fn callee() -> Callee;
}

/// A [`#[kernel]`](macro@crate::kernel) that says what happens at one index. Only the macro implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an element kernel",
    note = "a kernel that takes a `Thread` runs with `launch`"
)]
pub trait ElementKernel: Kernel {
    /// What the kernel returns.
    type Output;

    #[doc(hidden)]
    fn __call(args: <Self::Params as Params>::Values<'_>) -> Self::Output;
}

/// A [`#[kernel]`](macro@crate::kernel) that takes a [`Thread`](super::Thread). Only the macro implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a block kernel",
    note = "a kernel that takes no `Thread` runs with `for_each` or `reduce`"
)]
pub trait BlockKernel: Kernel {
    #[doc(hidden)]
    fn __start(args: <Self::Params as Params>::Values<'_>) -> impl Future<Output = ()>;
}

/// A list of [`Param`]s, with the same operations on all of them.
#[doc(hidden)]
pub trait Params: 'static {
    type State;
    type Values<'a>;

    fn describe(inputs: &mut Inputs);

    /// # Safety
    /// As [`Param::prepare`], for each parameter in turn.
    unsafe fn prepare(arguments: &mut Arguments) -> Self::State;

    /// # Safety
    /// As [`Param::value`].
    unsafe fn values<'a>(state: &Self::State, at: Position<'a>) -> Self::Values<'a>;
}

impl Params for () {
    type State = ();
    type Values<'a> = ();

    fn describe(_: &mut Inputs) {}

    #[inline(always)]
    unsafe fn prepare(_: &mut Arguments) {}

    #[inline(always)]
    unsafe fn values<'a>(_: &(), _: Position<'a>) -> Self::Values<'a> {}
}

impl<First: Param, Rest: Params> Params for (First, Rest) {
    type State = (First::State, Rest::State);
    type Values<'a> = (First::Value<'a>, Rest::Values<'a>);

    #[inline(always)]
    fn describe(inputs: &mut Inputs) {
        First::describe(inputs);
        Rest::describe(inputs);
    }

    #[inline(always)]
    unsafe fn prepare(arguments: &mut Arguments) -> Self::State {
        // SAFETY: the caller's promise covers each parameter.
        unsafe { (First::prepare(arguments), Rest::prepare(arguments)) }
    }

    #[inline(always)]
    unsafe fn values<'a>(state: &Self::State, at: Position<'a>) -> Self::Values<'a> {
        // SAFETY: the caller's promise covers each parameter.
        unsafe { (First::value(&state.0, at), Rest::values(&state.1, at)) }
    }
}

/// A kernel without its type. It is a constant, so a program compiles no code for it but the kernel's own.
pub(crate) struct Definition {
    pub id: TypeId,
    pub path: fn() -> &'static str,
    name: &'static str,
    fast_math: bool,
    params: fn(&mut Inputs),
    pub callee: fn() -> Callee,
}

impl Definition {
    pub const fn of<K: Kernel>() -> &'static Self {
        const {
            &Self {
                id: TypeId::of::<K>(),
                path: type_name::<K>,
                name: K::NAME,
                fast_math: K::FAST_MATH,
                params: K::Params::describe,
                callee: K::callee,
            }
        }
    }

    /// Translates the kernel to the IR.
    pub fn lower(&self, purpose: Purpose, pattern: Pattern) -> Result<Program> {
        let mut inputs = Inputs { pattern, ..Inputs::default() };
        (self.params)(&mut inputs);
        let checks = crate::host::overflow_checks();
        Program::new(self.name, self.fast_math, inputs, (self.callee)(), purpose, checks)
    }
}

#[cfg(test)]
pub(crate) fn lower<K: Kernel>(purpose: Purpose, pattern: Pattern) -> Result<Program> {
    Definition::of::<K>().lower(purpose, pattern)
}
