//! Machine code in memory of its own, which is written first and only then made executable.

use crate::{
    compiler::lanes::{Functions, Plan, Totals},
    error::{Error, ErrorKind, Result},
};
use memmap2::{Mmap, MmapMut};
use std::{io, ops::Range};

/// It takes its frame.
pub(super) type Function = cfg_select! {
    target_arch = "x86_64" => { unsafe extern "sysv64" fn(*mut u8) }
    _ => { unsafe extern "C" fn(*mut u8) }
};

/// The [`Functions`] of one plan.
pub(crate) struct Executable {
    pub(super) plan: Plan,
    pub(super) main: Function,
    pub(super) tree: Option<Function>,
    pub(super) folded: Option<Function>,
    pub(super) totals: Option<Totals>,
    /// The bytes that its frame has below its address, and up to its shared memory.
    pub(super) spill_bytes: usize,
    pub(super) shared: usize,
    /// The name and the addresses of the instructions of each function.
    pub symbols: Vec<(&'static str, Range<usize>)>,
    _memory: Mmap,
}

fn map(bytes: &[u8]) -> io::Result<Mmap> {
    let mut memory = MmapMut::map_anon(bytes.len())?;
    memory.copy_from_slice(bytes);
    let memory = memory.make_exec()?;
    // On this architecture, the instruction cache does not see ordinary stores.
    #[cfg(all(target_arch = "aarch64", any(target_os = "linux", target_os = "macos", windows)))]
    // SAFETY: the range is mapped and readable.
    if !unsafe { clear_cache::clear_cache(memory.as_ptr(), memory.as_ptr_range().end) } {
        return Err(io::Error::last_os_error());
    }
    Ok(memory)
}

/// Lets this thread run code that another has written, by dropping what its core has fetched ahead.
pub(super) fn fetch_anew() {
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the barrier changes no register and no memory.
    unsafe {
        std::arch::asm!("isb", options(nostack, preserves_flags));
    }
}

pub(super) fn is_allowed() -> bool {
    !map(&[0]).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
}

/// Whether macOS runs this process under its Hardened Runtime. Without an entitlement, the system
/// lets new code be mapped, but then kills the process at its first instruction.
pub(super) fn is_hardened() -> bool {
    #[cfg(target_os = "macos")]
    {
        const STATUS: u32 = 0;
        const RUNTIME: u32 = 0x1_0000;
        unsafe extern "C" {
            fn csops(process: libc::pid_t, request: u32, answer: *mut u32, bytes: usize) -> i32;
        }
        let mut flags = 0;
        // SAFETY: the call only fills `flags`.
        let has_failed =
            unsafe { csops(libc::getpid(), STATUS, &mut flags, size_of::<u32>()) } != 0;
        has_failed || flags & RUNTIME != 0
    }
    #[cfg(not(target_os = "macos"))]
    false
}

impl Executable {
    pub(super) fn new(functions: &Functions, plan: Plan) -> Result<Self> {
        let (mut bytes, mut symbols) = (Vec::new(), Vec::new());
        for (name, code) in functions.named() {
            bytes.resize(bytes.len().next_multiple_of(64), 0);
            symbols.push((name, bytes.len()..bytes.len() + code.instruction_bytes));
            bytes.extend(&code.bytes);
        }
        let memory = map(&bytes).map_err(|cause| {
            let message =
                format!("the host cannot map {} bytes for a kernel's code: {cause}", bytes.len());
            Error::new(ErrorKind::OutOfMemory, message)
        })?;
        // SAFETY: the compiler has put such a function at each symbol, and `Self` keeps it mapped.
        let mut entries = symbols.iter().map(|(_, span)| unsafe {
            std::mem::transmute::<*const u8, Function>(memory[span.start..].as_ptr())
        });
        let (main, start) = (entries.next().expect("every plan has one"), memory.as_ptr().addr());
        Ok(Self {
            plan,
            main,
            tree: functions.tree.as_ref().and_then(|_| entries.next()),
            folded: functions.folded.as_ref().and_then(|_| entries.next()),
            totals: functions.totals.clone(),
            spill_bytes: functions.named().map(|own| own.1.spill_bytes).max().unwrap_or(0),
            shared: functions.shared,
            symbols: symbols
                .into_iter()
                .map(|(name, span)| (name, start + span.start..start + span.end))
                .collect(),
            _memory: memory,
        })
    }
}
