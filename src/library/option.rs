//! The everyday methods of `Option`, `Result` and `bool`.

use super::{mirrors::CloneTwin, pretend, read};
use guanaco_macros::builtin;

#[builtin(extension)]
impl BoolTwin for bool {
    fn then<T, F: FnOnce() -> T>(self, make: F) -> Option<T> {
        if self { Some(make()) } else { None }
    }

    fn then_some<T>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
}

#[builtin(extension)]
impl<T> OptionTwin<T> for Option<T> {
    fn is_some(&self) -> bool {
        matches!(self, Some(_))
    }

    fn is_none(&self) -> bool {
        matches!(self, None)
    }

    fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(false, test)
    }

    fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(true, test)
    }

    fn as_ref(&self) -> Option<&T> {
        if let Some(value) = self { Some(value) } else { None }
    }

    fn as_mut(&mut self) -> Option<&mut T> {
        if let Some(value) = self { Some(value) } else { None }
    }

    fn expect(self, message: &str) -> T {
        self.unwrap_or_else(|| panic!("{message}"))
    }

    fn unwrap(self) -> T {
        self.expect("called `Option::unwrap()` on a `None` value")
    }

    fn unwrap_or(self, default: T) -> T {
        if let Some(value) = self { value } else { default }
    }

    fn unwrap_or_else<F: FnOnce() -> T>(self, default: F) -> T {
        if let Some(value) = self { value } else { default() }
    }

    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        self.unwrap_or_else(T::default)
    }

    fn map<U, F: FnOnce(T) -> U>(self, change: F) -> Option<U> {
        Some(change(self?))
    }

    fn inspect<F: FnOnce(&T)>(self, look: F) -> Option<T> {
        let value = self?;
        look(&value);
        Some(value)
    }

    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, change: F) -> U {
        if let Some(value) = self { change(value) } else { default }
    }

    fn map_or_else<U, D: FnOnce() -> U, F: FnOnce(T) -> U>(self, default: D, change: F) -> U {
        if let Some(value) = self { change(value) } else { default() }
    }

    fn ok_or<E>(self, error: E) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error) }
    }

    fn ok_or_else<E, F: FnOnce() -> E>(self, error: F) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error()) }
    }

    fn and<U>(self, other: Option<U>) -> Option<U> {
        self?;
        other
    }

    fn and_then<U, F: FnOnce(T) -> Option<U>>(self, next: F) -> Option<U> {
        next(self?)
    }

    fn filter<P: FnOnce(&T) -> bool>(self, test: P) -> Option<T> {
        let value = self?;
        test(&value).then_some(value)
    }

    fn or(self, other: Option<T>) -> Option<T> {
        self.map_or(other, Some)
    }

    fn or_else<F: FnOnce() -> Option<T>>(self, other: F) -> Option<T> {
        self.map_or_else(other, Some)
    }

    fn xor(self, other: Option<T>) -> Option<T> {
        match (self, other) {
            (Some(value), None) | (None, Some(value)) => Some(value),
            _ => None,
        }
    }

    fn zip<U>(self, other: Option<U>) -> Option<(T, U)> {
        Some((self?, other?))
    }

    fn take(&mut self) -> Option<T> {
        std::mem::replace(self, None)
    }

    fn replace(&mut self, value: T) -> Option<T> {
        std::mem::replace(self, Some(value))
    }

    fn take_if<P: FnOnce(&mut T) -> bool>(&mut self, test: P) -> Option<T> {
        if test(self.as_mut()?) { self.take() } else { None }
    }

    fn iter(&self) -> std::option::Iter<'_, T> {
        pretend(self.as_ref())
    }

    fn iter_mut(&mut self) -> std::option::IterMut<'_, T> {
        pretend(self.as_mut())
    }

    fn insert(&mut self, value: T) -> &mut T {
        *self = Some(value);
        self.as_mut().unwrap()
    }

    fn get_or_insert(&mut self, value: T) -> &mut T {
        self.get_or_insert_with(|| value)
    }

    fn get_or_insert_default(&mut self) -> &mut T
    where
        T: Default,
    {
        self.get_or_insert_with(T::default)
    }

    fn get_or_insert_with<F: FnOnce() -> T>(&mut self, make: F) -> &mut T {
        if self.is_none() {
            *self = Some(make());
        }
        self.as_mut().unwrap()
    }
}

#[builtin]
pub trait OptionOfReferenceTwin<T>: Sized {
    fn copied(self) -> Option<T> {
        Some(read(pretend::<_, Option<&T>>(self)?))
    }

    fn cloned(self) -> Option<T>
    where
        T: CloneTwin,
    {
        Some(T::clone(pretend::<_, Option<&T>>(self)?))
    }
}

impl<T> OptionOfReferenceTwin<T> for Option<&T> {}
impl<T> OptionOfReferenceTwin<T> for Option<&mut T> {}

#[builtin(extension)]
impl<T> NestedOptionTwin<T> for Option<Option<T>> {
    fn flatten(self) -> Option<T> {
        self?
    }
}

#[builtin(extension)]
impl<T, E> ResultTwin<T, E> for Result<T, E> {
    fn is_ok(&self) -> bool {
        matches!(self, Ok(_))
    }

    fn is_err(&self) -> bool {
        matches!(self, Err(_))
    }

    fn is_ok_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.ok().is_some_and(test)
    }

    fn is_err_and(self, test: impl FnOnce(E) -> bool) -> bool {
        self.err().is_some_and(test)
    }

    fn as_ref(&self) -> Result<&T, &E> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(error),
        }
    }

    fn or_else<G, F: FnOnce(E) -> Result<T, G>>(self, other: F) -> Result<T, G> {
        self.map_or_else(other, Ok)
    }

    fn map_or_else<U, D: FnOnce(E) -> U, F: FnOnce(T) -> U>(self, default: D, change: F) -> U {
        match self {
            Ok(value) => change(value),
            Err(error) => default(error),
        }
    }

    fn and<U>(self, other: Result<U, E>) -> Result<U, E> {
        self?;
        other
    }

    fn or<G>(self, other: Result<T, G>) -> Result<T, G> {
        self.ok().map_or(other, Ok)
    }

    fn unwrap_err(self) -> E
    where
        T: std::fmt::Debug,
    {
        self.map_or_else(
            |error| error,
            |value| panic!("called `Result::unwrap_err()` on an `Ok` value: {value:?}"),
        )
    }

    fn ok(self) -> Option<T> {
        if let Ok(value) = self { Some(value) } else { None }
    }

    fn err(self) -> Option<E> {
        if let Err(error) = self { Some(error) } else { None }
    }

    fn expect(self, message: &str) -> T
    where
        E: std::fmt::Debug,
    {
        self.unwrap_or_else(|error| panic!("{message}: {error:?}"))
    }

    fn unwrap(self) -> T
    where
        E: std::fmt::Debug,
    {
        self.expect("called `Result::unwrap()` on an `Err` value")
    }

    fn unwrap_or(self, default: T) -> T {
        self.ok().unwrap_or(default)
    }

    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        self.ok().unwrap_or_default()
    }

    fn unwrap_or_else<F: FnOnce(E) -> T>(self, default: F) -> T {
        match self {
            Ok(value) => value,
            Err(error) => default(error),
        }
    }

    fn map<U, F: FnOnce(T) -> U>(self, change: F) -> Result<U, E> {
        Ok(change(self?))
    }

    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, change: F) -> U {
        self.ok().map_or(default, change)
    }

    fn map_err<G, F: FnOnce(E) -> G>(self, change: F) -> Result<T, G> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(change(error)),
        }
    }

    fn and_then<U, F: FnOnce(T) -> Result<U, E>>(self, next: F) -> Result<U, E> {
        next(self?)
    }
}

#[builtin(extension)]
impl<A, B> OptionOfPairTwin<A, B> for Option<(A, B)> {
    fn unzip(self) -> (Option<A>, Option<B>) {
        self.map_or((None, None), |(a, b)| (Some(a), Some(b)))
    }
}
