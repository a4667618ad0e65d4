//! Whether a closure moves or copies what it takes by value.
//!
//! `(&&&&&Taken(slot)).__is_moved()` takes the first of the traits below that applies. Like rustc's
//! own choice, that goes by the bounds of a type parameter and not by its argument.

use super::{Data, Slot};

/// `MAY_HOLD_CLOSURE` keeps `Copy` from being asked of a closure, for which rustc has no answer
/// before it has checked the whole function.
pub struct Taken<T: ?Sized, const MAY_HOLD_CLOSURE: bool>(pub Slot<T>);

macro_rules! answers {
    ($($name:ident: $([$($bounds:tt)*] $taken:ty => $answer:expr),*;)*) => { $(
        pub trait $name {
            fn __is_moved(&self) -> Option<bool>;
        }

        $(impl<T: $($bounds)*> $name for $taken {
            fn __is_moved(&self) -> Option<bool> {
                $answer
            }
        })*
    )* };
}

answers! {
    IsCopy: [Copy] &&&&Taken<T, false> => Some(false), [Data + Copy] &&&&Taken<T, true> => Some(false);
    IsNotCopy: [?Sized] &&&Taken<T, false> => Some(true), [Data] &&&Taken<T, true> => Some(true);
    IsCopiedIterator: [Iterator + Copy] &&Taken<T, true> => Some(false);
    IsMovedIterator: [Iterator] &Taken<T, true> => Some(true);
    IsUnknown: [?Sized] Taken<T, true> => None;
}
