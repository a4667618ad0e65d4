//! The process's limit on the size of a file (`ulimit -f`). It must be checked before writing,
//! since a write past it kills the process with a signal.

use std::io;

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
