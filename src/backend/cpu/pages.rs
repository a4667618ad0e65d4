//! Virtual memory on Linux. Physical memory is a part of an anonymous file, so it can move between
//! addresses.

use super::memory::{HUGE_PAGE_BYTES, prefer_huge_pages};
use crate::{
    backend::{Handle, Memory, PageAccess, Pages, check_file_size, own},
    error::{Error, ErrorKind, Result},
};
use libc::{MAP_ANONYMOUS, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED, c_int, c_void};
use parking_lot::Mutex;
use std::{
    fs::File,
    io,
    ops::Range,
    os::fd::{AsRawFd, FromRawFd},
    process, ptr,
    sync::{Arc, Weak},
};

const RESERVED: c_int = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

pub(super) struct HostPages;

fn failure(action: &str, bytes: usize, cause: io::Error) -> Error {
    let exhausted =
        matches!(cause.kind(), io::ErrorKind::OutOfMemory | io::ErrorKind::FileTooLarge);
    let kind = if exhausted { ErrorKind::OutOfMemory } else { ErrorKind::Driver };
    Error::new(kind, format!("the host cannot {action} {bytes} bytes: {cause}"))
}

fn pointer(address: usize) -> *mut c_void {
    ptr::with_exposed_provenance_mut(address)
}

/// Maps `bytes` with no access, and returns their address.
///
/// # Safety
/// With `MAP_FIXED`, the caller owns the addresses and nothing uses them.
unsafe fn map(
    address: usize,
    bytes: usize,
    flags: c_int,
    part: Option<&Physical>,
) -> Result<usize> {
    let (file, offset) = part.map_or((-1, 0), |part| (part.store.file.as_raw_fd(), part.offset));
    // SAFETY: the caller vouches for whatever this replaces.
    let at =
        unsafe { libc::mmap(pointer(address), bytes, libc::PROT_NONE, flags, file, offset as _) };
    if at == libc::MAP_FAILED {
        return Err(failure("map", bytes, io::Error::last_os_error()));
    }
    Ok(at.expose_provenance())
}

impl Pages for HostPages {
    fn granularity(&self) -> Result<[usize; 2]> {
        // SAFETY: `sysconf` only reads a setting.
        Ok([unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize, HUGE_PAGE_BYTES])
    }

    fn reserve(&self, bytes: usize, hint: usize) -> Result<Box<dyn Memory>> {
        // SAFETY: without `MAP_FIXED` nothing is replaced.
        let address = unsafe { map(hint, bytes, RESERVED, None) }?;
        Ok(Box::new(Reservation { address, bytes }))
    }

    fn create(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Physical::new(bytes).map_err(|cause| failure("create", bytes, cause))?))
    }

    unsafe fn map(&self, range: Range<usize>, physical: &dyn Memory) -> Result<()> {
        // SAFETY: `Pages::map` requires a reserved range that is not mapped.
        unsafe { map(range.start, range.len(), MAP_SHARED | MAP_FIXED, Some(own(physical))) }?;
        prefer_huge_pages(pointer(range.start).cast(), range.len());
        Ok(())
    }

    unsafe fn unmap(&self, range: Range<usize>) -> Result<()> {
        // SAFETY: `Pages::unmap` requires a mapping that nothing uses. It stays reserved.
        unsafe { map(range.start, range.len(), RESERVED | MAP_FIXED, None) }.map(drop)
    }

    unsafe fn protect(&self, range: Range<usize>, access: PageAccess) -> Result<()> {
        let protection = match access {
            PageAccess::None => libc::PROT_NONE,
            PageAccess::Read => libc::PROT_READ,
            PageAccess::ReadWrite => libc::PROT_READ | libc::PROT_WRITE,
        };
        // SAFETY: `Pages::protect` requires a mapping that nothing uses.
        match unsafe { libc::mprotect(pointer(range.start), range.len(), protection) } {
            0 => Ok(()),
            _ => Err(failure("protect", range.len(), io::Error::last_os_error())),
        }
    }
}

struct Reservation {
    address: usize,
    bytes: usize,
}

impl Memory for Reservation {
    fn handle(&self) -> Handle {
        Handle(self.address)
    }

    fn host_address(&self) -> Option<*mut u8> {
        Some(pointer(self.address).cast())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: `reserve` mapped this range, and no command uses a dropped `Memory`.
        unsafe { libc::munmap(pointer(self.address), self.bytes) };
    }
}

/// A file that many [`Physical`]s share, since a process is often limited to 1024 open files.
struct Store {
    file: File,
    /// A forked child has the same file, and must neither take nor free parts of it.
    process: u32,
}

impl Store {
    fn new() -> io::Result<Self> {
        // SAFETY: the name is a C string.
        let descriptor = unsafe { libc::memfd_create(c"guanaco".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new, so nothing else owns it.
        Ok(Self { file: unsafe { File::from_raw_fd(descriptor) }, process: process::id() })
    }
}

struct Physical {
    store: Arc<Store>,
    offset: usize,
    bytes: usize,
}

impl Physical {
    /// It goes at the end of the newest file. No part is used twice, as a hole costs nothing.
    fn new(bytes: usize) -> io::Result<Self> {
        static NEWEST: Mutex<(Weak<Store>, usize)> = Mutex::new((Weak::new(), 0));
        check_file_size(bytes)?;
        let mut newest = NEWEST.lock();
        // A huge page must be aligned in the file too.
        let offset =
            newest.1.next_multiple_of(if bytes < HUGE_PAGE_BYTES { 1 } else { HUGE_PAGE_BYTES });
        let end = offset.saturating_add(bytes);
        let fits = end <= isize::MAX as usize && check_file_size(end).is_ok();
        let (store, offset) = match newest.0.upgrade() {
            Some(store) if fits && store.process == process::id() => (store, offset),
            _ => (Arc::new(Store::new()?), 0),
        };
        store.file.set_len((offset + bytes) as u64)?;
        *newest = (Arc::downgrade(&store), offset + bytes);
        Ok(Self { store, offset, bytes })
    }
}

impl Drop for Physical {
    fn drop(&mut self) {
        let (Store { file, process }, hole) =
            (&*self.store, libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE);
        if *process == process::id() {
            // SAFETY: the bytes are this part's own, and it is no longer mapped.
            unsafe { libc::fallocate(file.as_raw_fd(), hole, self.offset as _, self.bytes as _) };
        }
    }
}

impl Memory for Physical {
    fn handle(&self) -> Handle {
        Handle(self.offset)
    }

    fn starts_zeroed(&self) -> bool {
        true
    }
}
