//! The standard's rules for any call: when and from which thread it may be made, and how it fails.

use super::rsmpi::{
    Threading,
    environment::{is_finalized, is_initialized, threading_support},
    ffi,
    topology::SimpleCommunicator,
    traits::{Communicator, FromRaw},
};
use crate::error::{Error, ErrorKind, Result};
use parking_lot::{Mutex, MutexGuard};
use std::{ffi::c_int, mem::MaybeUninit};

/// While it lives, its thread may call MPI.
pub(super) type Turn = Option<MutexGuard<'static, ()>>;

/// Refuses a call for which MPI would end the process, or whose effect it leaves undefined. The
/// queries made here are allowed on any thread.
pub(super) fn enter() -> Result<Turn> {
    static TURN: Mutex<()> = Mutex::new(());
    if !is_initialized() || is_finalized() {
        return Err(Error::invalid(
            "MPI is not running; keep the `Universe` from `initialize` alive",
        ));
    }
    match threading_support() {
        Threading::Multiple => Ok(None),
        Threading::Serialized => TURN.try_lock().map(Some).ok_or_else(|| {
            let message = "another thread is calling MPI, and `Threading::Serialized` allows one at a \
                           time; take turns, or ask for `Threading::Multiple`";
            Error::new(ErrorKind::Busy, message)
        }),
        level @ (Threading::Single | Threading::Funneled) => {
            let mut is_main = 0;
            // SAFETY: MPI is running, and the call only sets the flag.
            check("MPI_Is_thread_main", unsafe { ffi::MPI_Is_thread_main(&mut is_main) })?;
            (is_main != 0).then_some(None).ok_or_else(|| {
                Error::invalid(format!(
                    "with `Threading::{level:?}` only the thread that started MPI may call it; use \
                     that thread, or ask for `Threading::Serialized`"
                ))
            })
        }
    }
}

/// MPI ends the job on an error, unless the program has chosen `MPI_ERRORS_RETURN`.
pub(super) fn check(call: &str, code: c_int) -> Result<()> {
    if code == ffi::MPI_SUCCESS as c_int {
        return Ok(());
    }
    let (mut text, mut len) = ([0_u8; ffi::MPI_MAX_ERROR_STRING as usize + 1], 0);
    // SAFETY: the code is MPI's own, and the text has the room that the standard asks for.
    unsafe { ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut len) };
    let text = String::from_utf8_lossy(&text[..len as usize]);
    Err(Error::new(ErrorKind::Driver, format!("{call} failed with the error code {code}: {text}")))
}

pub(super) fn duplicate(communicator: &impl Communicator) -> Result<SimpleCommunicator> {
    // SAFETY: `derive` gives a communicator, and room for another.
    derive("MPI_Comm_dup", communicator, |old, new| unsafe { ffi::MPI_Comm_dup(old, new) })
}

/// The ranks that share this one's memory, in their order.
pub(super) fn ranks_on_node(communicator: &impl Communicator) -> Result<SimpleCommunicator> {
    // SAFETY: `derive` gives a communicator, and room for another.
    derive("MPI_Comm_split_type", communicator, |old, new| unsafe {
        ffi::MPI_Comm_split_type(old, ffi::RSMPI_COMM_TYPE_SHARED, 0, ffi::RSMPI_INFO_NULL, new)
    })
}

/// The `mpi` crate's methods ignore a failure, and would go on with a handle that was never set.
fn derive(
    call: &str,
    communicator: &impl Communicator,
    make: fn(ffi::MPI_Comm, *mut ffi::MPI_Comm) -> c_int,
) -> Result<SimpleCommunicator> {
    if communicator.test_inter() {
        return Err(Error::invalid("this is an inter-communicator; merge its two groups first"));
    }
    let mut new = MaybeUninit::uninit();
    check(call, make(communicator.as_raw(), new.as_mut_ptr()))?;
    // SAFETY: a call that succeeds has made an intra-communicator, which nothing else owns.
    Ok(unsafe { SimpleCommunicator::from_raw(new.assume_init()) })
}
