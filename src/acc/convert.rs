//! Changing the tag in a handle's type. The state behind it has no type, and stays as it is.

use crate::error::{Error, Result};

/// Fails unless a handle whose device has the tag `own` can be converted to the tag `wanted`.
pub(crate) fn check_tag(what: &str, own: &str, wanted: &str) -> Result<()> {
    if own == wanted || wanted == <super::AnyAcc as super::Acc>::NAME {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "cannot downcast {what} of `{own}` to `{wanted}`; a downcast moves nothing to another \
         device, so ask `Device::is` first"
    )))
}

/// Defines `into_any` and `downcast` in the `impl` of a handle. `$tag` is the name of its device's
/// tag, and `$rebuilt` is the same handle with the tag `B`.
macro_rules! conversions {
    (
        $(#[$example:meta])*
        $what:literal, $any:ty, $typed:ty, |$this:ident| $tag:expr, $rebuilt:expr
    ) => {
        /// Converts this handle to the tag [`AnyAcc`](crate::AnyAcc). Nothing is copied or waited
        /// for.
        pub fn into_any(self) -> $any {
            self.with_tag()
        }

        /// Converts this handle to the tag `B`. Nothing is copied or waited for.
        ///
        /// # Errors
        /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the device has another tag.
        /// The handle is consumed even then, so ask [`Device::is`](crate::Device::is) first.
        $(#[$example])*
        pub fn downcast<B: $crate::acc::Acc>(self) -> $crate::error::Result<$typed> {
            let $this = &self;
            $crate::acc::check_tag($what, $tag, B::NAME).map(|()| self.with_tag())
        }

        pub(crate) fn with_tag<B: $crate::acc::Acc>(self) -> $typed {
            let $this = self;
            $rebuilt
        }
    };
}
pub(crate) use conversions;
