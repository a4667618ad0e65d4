//! Allocations that grow with a launch, and so may fail.

use crate::error::{Error, ErrorKind};

/// The host has too little memory. Making this value allocates nothing.
pub(super) struct NoRoom;

impl NoRoom {
    /// This is not an impl of `From`. With a second such impl for `Error`, rustc could not infer
    /// the error type of a user's closure from a `?`.
    pub fn error(self) -> Error {
        let message =
            "the host has too little memory left to check this launch; check a smaller one";
        Error::new(ErrorKind::OutOfMemory, message)
    }
}

/// As `collect`.
pub(super) fn try_collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>, NoRoom> {
    let mut all = Vec::new();
    all.try_reserve_exact(items.len()).map_err(|_| NoRoom)?;
    all.extend(items);
    Ok(all)
}
