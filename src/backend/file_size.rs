//! The process's limit on the size of a file (`ulimit -f`). It must be checked before writing,
//! since a write past it kills the process with a signal.

use crate::{
    compiler::Source,
    error::{Error, ErrorKind, Result},
};
use std::io;

/// PoCL's largest file is the source with all headers, of about half this size.
const HEADER_BYTES: usize = 2 << 20;

/// Fails if a driver's compiler might pass the limit. PoCL's works through files, and the others
/// write caches of their own.
pub(super) fn check_room_to_compile(source: &Source) -> Result<()> {
    check_file_size(HEADER_BYTES + 4 * source.text.len()).map_err(|cause| no_files(source, cause))
}

pub(super) fn no_files(source: &Source, cause: io::Error) -> Error {
    let message =
        format!("the driver cannot write the files to compile `{}`: {cause}", source.entry);
    Error::new(ErrorKind::Compile, message)
}

/// Fails if no file may have this many bytes.
pub(crate) fn check_file_size(bytes: usize) -> io::Result<()> {
    match limit() {
        Some(limit) if bytes as u64 > limit => Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("`ulimit -f` limits a file to {limit} bytes"),
        )),
        _ => Ok(()),
    }
}

fn limit() -> Option<u64> {
    cfg_select! {
        unix => {
            let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            // SAFETY: the call only fills `limit`.
            let is_known = unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) } == 0;
            (is_known && limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as _)
        }
        _ => None,
    }
}
