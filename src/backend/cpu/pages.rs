//! Virtual memory on Linux. Physical memory is an anonymous file, so it can move between addresses.

use super::memory::{HUGE_PAGE_BYTES, prefer_huge_pages};
use crate::{
    backend::{Handle, Memory, PageAccess, Pages, check_file_size},
    error::{Error, ErrorKind, Result},
};
use libc::{MAP_ANONYMOUS, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED, c_int, c_void};
use std::{
    fs::File,
    io,
    ops::Range,
    os::fd::{AsRawFd, FromRawFd},
    ptr,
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
unsafe fn map(address: usize, bytes: usize, flags: c_int, file: c_int) -> Result<usize> {
    // SAFETY: the caller vouches for whatever this replaces.
    let at = unsafe { libc::mmap(pointer(address), bytes, libc::PROT_NONE, flags, file, 0) };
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
        let address = unsafe { map(hint, bytes, RESERVED, -1) }?;
        Ok(Box::new(Reservation { address, bytes }))
    }

    fn create(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        check_file_size(bytes).map_err(|cause| failure("create", bytes, cause))?;
        // SAFETY: the name is a C string.
        let descriptor = unsafe { libc::memfd_create(c"guanaco".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(failure("create", bytes, io::Error::last_os_error()));
        }
        // SAFETY: the descriptor is new, so nothing else owns it.
        let file = unsafe { File::from_raw_fd(descriptor) };
        file.set_len(bytes as u64).map_err(|cause| failure("create", bytes, cause))?;
        Ok(Box::new(Physical(file)))
    }

    unsafe fn map(&self, range: Range<usize>, physical: &dyn Memory) -> Result<()> {
        let file = physical.handle().0 as c_int;
        // SAFETY: `Pages::map` requires a reserved range that is not mapped.
        unsafe { map(range.start, range.len(), MAP_SHARED | MAP_FIXED, file) }?;
        prefer_huge_pages(pointer(range.start).cast(), range.len());
        Ok(())
    }

    unsafe fn unmap(&self, range: Range<usize>) -> Result<()> {
        // SAFETY: `Pages::unmap` requires a mapping that nothing uses. It stays reserved.
        unsafe { map(range.start, range.len(), RESERVED | MAP_FIXED, -1) }.map(drop)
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

struct Physical(File);

impl Memory for Physical {
    fn handle(&self) -> Handle {
        Handle(self.0.as_raw_fd() as usize)
    }

    fn starts_zeroed(&self) -> bool {
        true
    }
}
