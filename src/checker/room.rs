//! Allocations that grow with a launch, and so may fail.

use crate::error::{Error, ErrorKind};

/// The host has too little memory. It takes none to say so.
pub(super) struct NoRoom;

impl From<NoRoom> for Error {
    fn from(_: NoRoom) -> Self {
        let message =
            "the host has too little memory left to check this launch; check a smaller one";
        Self::new(ErrorKind::OutOfMemory, message)
    }
}

/// As `collect`.
pub(super) fn try_collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>, NoRoom> {
    let mut all = Vec::new();
    all.try_reserve_exact(items.len()).map_err(|_| NoRoom)?;
    all.extend(items);
    Ok(all)
}
