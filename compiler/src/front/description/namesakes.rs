//! What twins find out about unmarked methods that might take a call in place of a marked one.

/// What a twin knows about an inherent method with its own name, which would *hide* it: rustc would
/// call that method instead.
#[derive(Clone, Copy, Default)]
pub enum Hider {
    #[default]
    Unchecked,
    /// The twin's `impl` has looked for one, and found none.
    None(Checked),
    Unmarked(&'static str),
    /// The twin's method is itself inherent.
    Inherent,
}

/// The place from which an `impl` has looked for an inherent method. A private method may be
/// visible from the call, and not from there.
#[derive(Clone, Copy)]
pub struct Checked {
    pub module: &'static str,
    /// The `impl` is generic, so it misses a method that exists for only some of the type's
    /// arguments.
    pub is_generic: bool,
}

/// How a method takes `self`.
#[derive(Clone, Copy, PartialEq)]
pub enum Receiver {
    Value,
    Shared,
    Mutable,
}

/// A call `x.m()` that has reached the twin of a trait's method.
pub struct Call {
    pub method: &'static str,
    pub receiver: Receiver,
    /// The module that it is written in.
    pub module: &'static str,
    /// The name of the receiver's type.
    pub owner: &'static str,
    /// The twin is guanaco's own.
    pub is_library: bool,
    /// Set if the twin's `impl` has looked for an inherent method of that name, and found none.
    pub checked: Option<Checked>,
}

pub enum Takes {
    No,
    Yes,
    /// Only the text of another crate's macro could tell.
    Unknown,
}

/// The type that a method is called on, if it may have inherent methods.
#[derive(Clone, Copy, Debug)]
pub struct Seen {
    pub name: &'static str,
    pub takes: fn(&Call) -> Takes,
}

impl Seen {
    /// The name of the receiver's type without its reference, and whether an inherent method of
    /// that type would take this call.
    pub(super) fn takes(
        self,
        method: &'static str,
        module: &'static str,
        is_library: bool,
        checked: Option<Checked>,
    ) -> (&'static str, Takes) {
        let (receiver, owner) = match self.name.strip_prefix('&') {
            None => (Receiver::Value, self.name),
            Some(rest) => rest
                .strip_prefix("mut ")
                .map_or((Receiver::Shared, rest), |rest| (Receiver::Mutable, rest)),
        };
        let call = Call { method, receiver, module, owner, is_library, checked };
        (owner, if owner.starts_with('&') { Takes::No } else { (self.takes)(&call) })
    }
}
