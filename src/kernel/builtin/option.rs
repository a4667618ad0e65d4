//! The everyday methods of `Option`, `Result` and `bool`.

use super::{mirrors::CloneTwin, pretend, read, state, state_mut};
use guanaco_macros::builtin;

/// `Some` as a function.
#[builtin]
pub fn some<T>(value: T) -> Option<T> {
    Some(value)
}

#[builtin]
pub trait BoolTwin: Sized {
    fn then<T, F: FnOnce() -> T>(self, make: F) -> Option<T> {
        if pretend(self) { Some(make()) } else { None }
    }

    fn then_some<T>(self, value: T) -> Option<T> {
        if pretend(self) { Some(value) } else { None }
    }
}

impl BoolTwin for bool {}

#[builtin]
pub trait OptionTwin<T>: Sized {
    fn is_some(&self) -> bool {
        matches!(state::<_, Option<T>>(self), Some(_))
    }

    fn is_none(&self) -> bool {
        matches!(state::<_, Option<T>>(self), None)
    }

    fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool {
        option::<_, T>(self).map_or(false, test)
    }

    fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool {
        option::<_, T>(self).map_or(true, test)
    }

    fn as_ref(&self) -> Option<&T> {
        if let Some(value) = state::<_, Option<T>>(self) { Some(value) } else { None }
    }

    fn as_mut(&mut self) -> Option<&mut T> {
        if let Some(value) = state_mut::<_, Option<T>>(self) { Some(value) } else { None }
    }

    fn expect(self, message: &str) -> T {
        option::<_, T>(self).unwrap_or_else(|| panic!("{message}"))
    }

    fn unwrap(self) -> T {
        option::<_, T>(self).expect("called `Option::unwrap()` on a `None` value")
    }

    fn unwrap_or(self, default: T) -> T {
        if let Some(value) = option::<_, T>(self) { value } else { default }
    }

    fn unwrap_or_else<F: FnOnce() -> T>(self, default: F) -> T {
        if let Some(value) = option::<_, T>(self) { value } else { default() }
    }

    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        option::<_, T>(self).unwrap_or_else(T::default)
    }

    fn map<U, F: FnOnce(T) -> U>(self, change: F) -> Option<U> {
        Some(change(option::<_, T>(self)?))
    }

    fn inspect<F: FnOnce(&T)>(self, look: F) -> Option<T> {
        let value = option::<_, T>(self)?;
        look(&value);
        Some(value)
    }

    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, change: F) -> U {
        if let Some(value) = option::<_, T>(self) { change(value) } else { default }
    }

    fn map_or_else<U, D: FnOnce() -> U, F: FnOnce(T) -> U>(self, default: D, change: F) -> U {
        if let Some(value) = option::<_, T>(self) { change(value) } else { default() }
    }

    fn ok_or<E>(self, error: E) -> Result<T, E> {
        if let Some(value) = option::<_, T>(self) { Ok(value) } else { Err(error) }
    }

    fn ok_or_else<E, F: FnOnce() -> E>(self, error: F) -> Result<T, E> {
        if let Some(value) = option::<_, T>(self) { Ok(value) } else { Err(error()) }
    }

    fn and<U>(self, other: Option<U>) -> Option<U> {
        option::<_, T>(self)?;
        other
    }

    fn and_then<U, F: FnOnce(T) -> Option<U>>(self, next: F) -> Option<U> {
        next(option::<_, T>(self)?)
    }

    fn filter<P: FnOnce(&T) -> bool>(self, test: P) -> Option<T> {
        let value = option::<_, T>(self)?;
        test(&value).then_some(value)
    }

    fn or(self, other: Option<T>) -> Option<T> {
        option::<_, T>(self).map_or(other, Some)
    }

    fn or_else<F: FnOnce() -> Option<T>>(self, other: F) -> Option<T> {
        option::<_, T>(self).map_or_else(other, Some)
    }

    fn xor(self, other: Option<T>) -> Option<T> {
        match (option::<_, T>(self), other) {
            (Some(value), None) | (None, Some(value)) => Some(value),
            _ => None,
        }
    }

    fn zip<U>(self, other: Option<U>) -> Option<(T, U)> {
        Some((option::<_, T>(self)?, other?))
    }

    fn take(&mut self) -> Option<T> {
        std::mem::replace(state_mut(self), None)
    }

    fn replace(&mut self, value: T) -> Option<T> {
        std::mem::replace(state_mut(self), Some(value))
    }

    fn insert(&mut self, value: T) -> &mut T {
        let this: &mut Option<T> = state_mut(self);
        *this = Some(value);
        this.as_mut().unwrap()
    }

    fn get_or_insert(&mut self, value: T) -> &mut T {
        state_mut::<_, Option<T>>(self).get_or_insert_with(|| value)
    }

    fn get_or_insert_with<F: FnOnce() -> T>(&mut self, make: F) -> &mut T {
        let this: &mut Option<T> = state_mut(self);
        if this.is_none() {
            *this = Some(make());
        }
        this.as_mut().unwrap()
    }
}

impl<T> OptionTwin<T> for Option<T> {}

/// The receiver of a twin trait, as the one type that implements the trait.
#[builtin]
fn option<S, T>(this: S) -> Option<T> {
    pretend(this)
}

#[builtin]
fn result<S, T, E>(this: S) -> Result<T, E> {
    pretend(this)
}

#[builtin]
pub trait OptionOfReferenceTwin<T>: Sized {
    fn copied(self) -> Option<T> {
        Some(read(option::<_, &T>(self)?))
    }

    fn cloned(self) -> Option<T>
    where
        T: CloneTwin,
    {
        Some(T::clone(option::<_, &T>(self)?))
    }
}

impl<T> OptionOfReferenceTwin<T> for Option<&T> {}
impl<T> OptionOfReferenceTwin<T> for Option<&mut T> {}

#[builtin]
pub trait NestedOptionTwin<T>: Sized {
    fn flatten(self) -> Option<T> {
        option::<_, Option<T>>(self)?
    }
}

impl<T> NestedOptionTwin<T> for Option<Option<T>> {}

#[builtin]
pub trait ResultTwin<T, E>: Sized {
    fn is_ok(&self) -> bool {
        matches!(state::<_, Result<T, E>>(self), Ok(_))
    }

    fn is_err(&self) -> bool {
        matches!(state::<_, Result<T, E>>(self), Err(_))
    }

    fn is_ok_and(self, test: impl FnOnce(T) -> bool) -> bool {
        result::<_, T, E>(self).ok().is_some_and(test)
    }

    fn ok(self) -> Option<T> {
        if let Ok(value) = result::<_, T, E>(self) { Some(value) } else { None }
    }

    fn err(self) -> Option<E> {
        if let Err(error) = result::<_, T, E>(self) { Some(error) } else { None }
    }

    fn expect(self, message: &str) -> T {
        result::<_, T, E>(self).ok().expect(message)
    }

    fn unwrap(self) -> T {
        result::<_, T, E>(self).ok().expect("called `Result::unwrap()` on an `Err` value")
    }

    fn unwrap_or(self, default: T) -> T {
        result::<_, T, E>(self).ok().unwrap_or(default)
    }

    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        result::<_, T, E>(self).ok().unwrap_or_default()
    }

    fn unwrap_or_else<F: FnOnce(E) -> T>(self, default: F) -> T {
        match result::<_, T, E>(self) {
            Ok(value) => value,
            Err(error) => default(error),
        }
    }

    fn map<U, F: FnOnce(T) -> U>(self, change: F) -> Result<U, E> {
        Ok(change(result::<_, T, E>(self)?))
    }

    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, change: F) -> U {
        result::<_, T, E>(self).ok().map_or(default, change)
    }

    fn map_err<G, F: FnOnce(E) -> G>(self, change: F) -> Result<T, G> {
        match result::<_, T, E>(self) {
            Ok(value) => Ok(value),
            Err(error) => Err(change(error)),
        }
    }

    fn and_then<U, F: FnOnce(T) -> Result<U, E>>(self, next: F) -> Result<U, E> {
        next(result::<_, T, E>(self)?)
    }
}

impl<T, E> ResultTwin<T, E> for Result<T, E> {}
