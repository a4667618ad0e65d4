//! Output that waits for none of std's locks. Whoever holds one may be waiting for the writer.

use super::fault::is_in_kernel;
use parking_lot::Mutex;
use std::{
    fmt,
    fs::File,
    io::{self, Write},
    mem::ManuallyDrop,
    os::fd::{AsFd, AsRawFd, FromRawFd},
};

/// Writes straight to the descriptor. As with a driver's `printf`, what it refuses is dropped.
pub(crate) fn write_past_lock(stream: impl AsFd, text: &str) {
    // SAFETY: the descriptor is borrowed for this call, and the file never closes it.
    let mut file = ManuallyDrop::new(unsafe { File::from_raw_fd(stream.as_fd().as_raw_fd()) });
    file.write_all(text.as_bytes()).ok();
}

/// Prints one message of a kernel, in one piece.
pub(crate) fn print_for_kernel(text: &str) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    write_past_lock(io::stdout(), text);
}

/// What `print!` and `println!` become in a marked function, which the host may call too.
pub fn print(message: fmt::Arguments, end: &str) {
    if is_in_kernel() {
        print_for_kernel(&format!("{message}{end}"));
    } else {
        print!("{message}{end}");
    }
}
