//! Formats kernels' messages, and writes output without std's locks. Taking one could deadlock,
//! since the thread that holds it may be waiting for the kernel.

use super::fault::{catch_fault, is_in_kernel};
use crate::{
    compiler::{Program, fault_text, message::Message},
    error::{Error, ErrorKind, Result},
    stack::{USUAL_BYTES, on_stack},
};
use parking_lot::Mutex;
#[cfg(not(windows))]
use std::os::fd::{AsRawFd as Stream, FromRawFd};
#[cfg(windows)]
use std::os::windows::io::{AsRawHandle as Stream, FromRawHandle};
use std::{
    cell::Cell,
    fmt,
    fs::File,
    io::{self, Write},
    mem::ManuallyDrop,
};

thread_local! {
    static IS_SILENT: Cell<bool> = const { Cell::new(false) };
}

/// Writes straight to the descriptor. What that refuses is dropped.
pub(crate) fn write_past_lock(stream: impl Stream, text: &str) {
    // SAFETY: the descriptor is borrowed for this call, and the file never closes it.
    let mut file = ManuallyDrop::new(unsafe {
        cfg_select! {
            windows => File::from_raw_handle(stream.as_raw_handle()),
            _ => File::from_raw_fd(stream.as_raw_fd()),
        }
    });
    file.write_all(text.as_bytes()).ok();
}

/// Prints one message of a kernel, in one piece.
pub(crate) fn print_for_kernel(text: &str) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    write_past_lock(io::stdout(), text);
}

/// A device's message as text. A user's `fmt` runs as it does in a kernel on a CPU.
fn guarded(message: &Message, words: &[u64]) -> Result<Result<String, (String, String)>> {
    let mut text = String::new();
    // A debug build copies a large array several times on its way up.
    let stack = USUAL_BYTES / 2 + 16 * size_of_val(words);
    let panic = on_stack(stack, || catch_fault(&false.into(), || text = message.show(words)))?;
    Ok(panic.map_or(Ok(text), Err))
}

/// The text of a message of `program`, or the fault of a user's `fmt`.
pub(crate) fn show(program: &Program, message: &Message, words: &[u64]) -> Result<String> {
    guarded(message, words)?.map_err(|(place, why)| program.fault(place, &why))
}

/// The error that a device reported in `record`. A user's `fmt` runs only when its text is asked
/// for, so this may be called under any lock.
pub(crate) fn fault_of(program: &Program, operator: Option<&Program>, record: &[u64]) -> Error {
    let Some(message) = program.message(operator, (record[0] as u32).wrapping_sub(1)) else {
        return program.damaged_report();
    };
    let (name, message, words) = (program.blamed, message.clone(), record[1..].to_vec());
    Error::deferred(ErrorKind::KernelFault, move || {
        let text = guarded(&message, &words).ok().and_then(Result::ok);
        fault_text(name, &message.origin, &text.unwrap_or_else(|| message.outline()))
    })
}

/// What `print!` and `println!` become in a marked function, which the host may call too.
pub fn print(message: fmt::Arguments, end: &str) {
    if !is_in_kernel() {
        print!("{message}{end}");
    } else if !IS_SILENT.get() {
        print_for_kernel(&format!("{message}{end}"));
    }
}

/// Runs `body`, which does not unwind, with kernels on this thread printing nothing.
pub(crate) fn silently<R>(body: impl FnOnce() -> R) -> R {
    let before = IS_SILENT.replace(true);
    let result = body();
    IS_SILENT.set(before);
    result
}
