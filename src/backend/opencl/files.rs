//! PoCL compiles through files and a linker, and Mesa writes a cache. Both end the process if a limit
//! gets in their way.

use crate::{
    backend::check_file_size,
    compiler::Source,
    error::{Error, ErrorKind, Result},
};
use std::io;

/// PoCL's largest file is the source with all headers, of about half this size.
const HEADER_BYTES: usize = 2 << 20;
/// The linker holds all its libraries open.
#[cfg(unix)]
const OPEN_FILES: usize = 32;

/// Fails if the process's limits leave the driver too little for this kernel.
pub(super) fn check_room(source: &Source) -> Result<()> {
    let room = check_file_size(HEADER_BYTES + 4 * source.text.len()).and_then(|()| open_some());
    room.map_err(|cause| {
        let message =
            format!("the driver cannot write the files to compile `{}`: {cause}", source.entry);
        Error::new(ErrorKind::Compile, message)
    })
}

fn open_some() -> io::Result<()> {
    #[cfg(unix)]
    (0..OPEN_FILES / 2).map(|_| io::pipe()).collect::<io::Result<Vec<_>>>()?;
    Ok(())
}
