//! Whether an unmarked inherent method takes a call for which a trait's twin was found.
//!
//! That can happen only where rustc sees the receiver's own type, since on a type parameter the
//! bound decides. So a call first finds out which case it is, and then asks the type for its
//! unmarked methods. See `macros/src/guards/inherent.rs`.

pub use crate::compiler::description::{Call, Receiver, Seen, Takes};

use super::{Slot, hiding::Checked};
use std::any::type_name;

/// A type that may have inherent methods. No bound implies this trait.
pub trait Owner {
    fn __takes(_: &Call) -> Takes {
        Takes::No
    }
}

impl<T: Owner + ?Sized> Owner for &T {
    fn __takes(call: &Call) -> Takes {
        T::__takes(call)
    }
}

impl<T: Owner + ?Sized> Owner for &mut T {
    fn __takes(call: &Call) -> Takes {
        T::__takes(call)
    }
}

/// `(&slot).__owner()` takes this trait if it applies, and otherwise the next.
pub trait IsOwner {
    fn __owner(&self) -> Option<Seen>;
}

impl<T: Owner + ?Sized> IsOwner for Slot<T> {
    fn __owner(&self) -> Option<Seen> {
        Some(Seen { name: type_name::<T>(), takes: T::__takes })
    }
}

pub trait IsNoOwner {
    fn __owner(&self) -> Option<Seen>;
}

impl<T: ?Sized> IsNoOwner for &Slot<T> {
    fn __owner(&self) -> Option<Seen> {
        None
    }
}

/// What is known of a marked type. The modules in the lists are named from the root of its crate.
pub struct Methods<'a> {
    pub module: &'static str,
    pub written: &'a [Written],
    pub unread: &'a [Unread],
    /// Whether rustc finds an unmarked method from the type's module, if it was asked.
    pub probe: fn(&str) -> Option<bool>,
}

/// An unmarked method that the source shows for a type of that name. What is `None` is not known.
pub struct Written {
    pub name: &'static str,
    pub receiver: Option<Receiver>,
    /// The module of its type, and that of its `impl`.
    pub home: Option<&'static str>,
    pub module: Option<&'static str>,
    pub is_public: Option<bool>,
}

/// A place where another crate's macro is given the type.
pub struct Unread {
    pub module: &'static str,
    /// It may be given generic arguments for the type too.
    pub has_arguments: bool,
}

impl Methods<'_> {
    pub fn take(&self, call: &Call) -> Takes {
        let (root, home) = self.module.split_once("::").unwrap_or((self.module, ""));
        let sees = |from: &str, module: &str| {
            format!("{from}::").starts_with(&format!("{root}::{module}::").replace("::::", "::"))
        };
        let found = (self.probe)(call.method);
        let written = Vec::from_iter(self.written.iter().filter(|written| {
            written.name == call.method && written.home.is_none_or(|own| own == home)
        }));
        let takes = |written: &&Written| {
            let is_visible = |from| {
                written.is_public == Some(true) || written.module.is_some_and(|own| sees(from, own))
            };
            let is_refuted = found == Some(false) && is_visible(self.module);
            let is_private =
                written.is_public.is_some() && written.module.is_some() && !is_visible(call.module);
            !is_refuted && !is_private && written.receiver.is_none_or(|own| own == call.receiver)
        };
        let probed = found.map(|_| Checked { module: self.module, is_generic: true });
        let is_ruled_out = |Unread { module, has_arguments }: &Unread| {
            [probed, call.checked].into_iter().flatten().any(|checked| {
                let misses_private = sees(call.module, module) && !sees(checked.module, module);
                !(misses_private || checked.is_generic && *has_arguments)
            })
        };
        match found {
            _ if written.iter().any(takes) => Takes::Yes,
            Some(true) if written.is_empty() => Takes::Yes,
            _ if !self.unread.iter().all(is_ruled_out) => Takes::Unknown,
            _ => Takes::No,
        }
    }
}

/// Whether `<Type>::m` is a function, where a trait gives every type a constant `m: ()`.
pub fn is_function<T>(_: &T) -> bool {
    type_name::<T>() != "()"
}

/// Has `IS_ITERATOR` only for an iterator. A trait gives it to the rest.
pub struct Kind<T>(Slot<T>);

impl<T: Iterator> Kind<T> {
    pub const IS_ITERATOR: bool = true;
}

/// `Self`, or a type with no methods.
pub trait Unless<const HOLDS: bool> {
    type Type;
}

impl<T> Unless<false> for T {
    type Type = T;
}

impl<T> Unless<true> for T {
    type Type = ();
}
