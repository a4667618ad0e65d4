//! Launches that print. The host waits for each, reads its journal, and formats the messages.

use super::faults::is_claimed;
use crate::{
    backend::{Base, Handle, Stream, StreamOp, launch::Decoder},
    compiler::abi::{Record, journal},
    error::{Error, ErrorKind, Result},
    host::print_for_kernel,
};

/// Text is written once there is this much.
const BUFFER_BYTES: usize = 64 << 10;

/// Runs `launch`, which enqueues the kernel `name` with the record in `memory`, to its end.
///
/// # Safety
/// `memory` has the bytes of [`Record::WithJournal`], and only `stream` uses it.
pub(super) unsafe fn run_printing(
    stream: &dyn Stream,
    memory: Handle,
    (name, decoder): (&str, &dyn Decoder),
    launch: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let read = |first: usize, len: usize| {
        let mut words = Vec::<u64>::new();
        words.try_reserve_exact(len).map_err(|_| {
            Error::new(ErrorKind::OutOfMemory, "the host has no memory for a kernel's output")
        })?;
        words.resize(len, 0);
        let to = (Base::Host(words.as_mut_ptr().expose_provenance()), 0);
        let copy = StreamOp::copy_bytes(to, (Base::Memory(memory), 8 * first), 8 * len);
        // SAFETY: the callers below stay inside the record, and `words` outlives the wait.
        let copied = if len == 0 { Ok(()) } else { unsafe { stream.enqueue(&copy) } };
        stream.finish().and(copied).map(|()| words)
    };
    // SAFETY: the bytes lie in the record.
    unsafe { stream.enqueue(&StreamOp::zero(memory, 0..8 * journal::FIRST)) }?;
    // An earlier pass may be running even if a later one was refused.
    let (launched, head) = (launch(), read(0, journal::FIRST));
    let head = launched.and(head)?;
    let asked = head[journal::ASKED] as usize;
    let entries = read(journal::FIRST, asked.min(journal::WORDS))?;

    let (mut entries, mut text, mut outcome) = (&entries[..], String::new(), Ok(()));
    while let Some((&header, rest)) = entries.split_first()
        && let Some((words, rest)) = rest.split_at_checked((header >> 32) as usize)
        && outcome.is_ok()
    {
        outcome = decoder.printed(header as u32, words).map(|own| text += &own);
        if text.len() >= BUFFER_BYTES {
            print_for_kernel(&std::mem::take(&mut text));
        }
        entries = rest;
    }
    if asked > journal::WORDS {
        let (start, limit) = (if text.ends_with('\n') { "" } else { "\n" }, journal::WORDS);
        text += &format!(
            "{start}guanaco: the output of kernel `{name}` is cut here, at the limit of {limit} \
             values and messages for one launch; print from fewer threads\n"
        );
    }
    print_for_kernel(&text);
    if is_claimed(&head) { Err(decoder.fault(&head[..Record::Long.words()])) } else { outcome }
}
