//! The one error type of the library.

use std::{
    fmt,
    panic::UnwindSafe,
    sync::{Arc, LazyLock},
};

/// The result of a guanaco call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, as far as a program may want to tell cases apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An extent, range, size, device or setting does not fit the call.
    InvalidArgument,
    /// A driver or device is not on this machine.
    Unavailable,
    /// The device lacks a capability that the call needs.
    Unsupported,
    /// The device has too little memory left.
    OutOfMemory,
    /// Something else is using the resource.
    Busy,
    /// A kernel cannot be translated or compiled.
    Compile,
    /// A kernel indexed out of bounds, divided by zero or panicked.
    KernelFault,
    /// A host task panicked.
    HostTaskPanic,
    /// The device no longer answers. Every later call on it gives this error too.
    DeviceLost,
    /// The driver reported a failure of another kind.
    Driver,
    /// The program's own failure, from [`Error::other`]. The library never makes one.
    Other,
}

/// An error that names its cause and, where there is one, the way out.
#[derive(Clone)]
pub struct Error(
    /// One pointer, so that a `Result<()>` comes back in a register.
    Arc<(ErrorKind, LazyLock<String, Wording>)>,
);

type Wording = Box<dyn FnOnce() -> String + Send + UnwindSafe>;

impl Error {
    #[cold]
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl Into<Box<str>>) -> Self {
        Self::with_text(kind, message.into())
    }

    fn with_text(kind: ErrorKind, text: Box<str>) -> Self {
        Self::deferred(kind, || text.into())
    }

    /// `text` is called when it is first needed.
    #[doc(hidden)]
    pub fn deferred(
        kind: ErrorKind,
        text: impl FnOnce() -> String + Send + UnwindSafe + 'static,
    ) -> Self {
        Self(Arc::new((kind, LazyLock::new(Box::new(text)))))
    }

    #[doc(hidden)]
    pub fn invalid(message: impl Into<Box<str>>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    #[doc(hidden)]
    pub fn unsupported(message: impl Into<Box<str>>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    /// An error of the kind [`Other`](ErrorKind::Other) with the text of `cause`. Use it to return
    /// an error of your own from a closure that must return guanaco's `Error`.
    ///
    /// ```
    /// use guanaco::{Error, prelude::*};
    ///
    /// let outcome = for_each_device!(|dev| {
    ///     let len: usize = "many".parse().map_err(Error::other)?;
    ///     Buffer::<f32, _>::zeros(&dev, len).map(drop)
    /// });
    /// let error = outcome.unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Other);
    /// assert_eq!(error.to_string(), "invalid digit found in string");
    /// ```
    pub fn other(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Other, cause.to_string())
    }

    /// The kind of this error.
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.1)
    }
}

// `fn main() -> Result<()>` prints this form, so it is written for people too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        self.kind() == other.kind() && *self.0.1 == *other.0.1
    }
}

impl Eq for Error {}

impl std::error::Error for Error {}
