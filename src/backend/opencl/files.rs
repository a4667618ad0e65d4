//! PoCL compiles through files and a linker, and Mesa writes a cache. Both end the process if it cannot
//! open enough files.

use std::io;

/// The linker holds all its libraries open.
#[cfg(unix)]
const OPEN_FILES: usize = 32;

/// Fails if the process's limit leaves the driver too few.
pub(super) fn open_some() -> io::Result<()> {
    #[cfg(unix)]
    (0..OPEN_FILES / 2).map(|_| io::pipe()).collect::<io::Result<Vec<_>>>()?;
    Ok(())
}
