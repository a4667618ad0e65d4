//! Zeroed host memory.

use crate::{
    backend::{Handle, Memory},
    error::{Error, ErrorKind, Result},
};
use memmap2::{MmapMut, MmapRaw};
use std::{
    alloc::{self, Layout},
    ptr,
    sync::atomic::{AtomicUsize, Ordering},
};

pub(super) const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Asks for huge pages behind new memory. Filling small ones takes longer than a copy from a GPU.
pub(crate) fn prefer_huge_pages(_start: *mut u8, _bytes: usize) {
    #[cfg(target_os = "linux")]
    if _bytes >= 4 * HUGE_PAGE_BYTES {
        let skipped = _start.align_offset(HUGE_PAGE_BYTES);
        let whole = (_bytes - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
        // SAFETY: this advice changes no byte at any address. Small pages work too.
        unsafe { libc::madvise(_start.wrapping_add(skipped).cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

pub(crate) struct HostMemory {
    address: usize,
    source: Source,
}

enum Source {
    Heap(Layout),
    /// The system zeroes a page when a thread first touches it, and puts it near that thread.
    Mapping(#[expect(dead_code, reason = "held to be unmapped")] MmapRaw),
}

impl HostMemory {
    /// `align` is a power of two.
    pub fn zeroed(bytes: usize, align: usize) -> Result<Self> {
        let memory = if bytes < HUGE_PAGE_BYTES {
            Self::on_heap(bytes.max(1), align)
        } else {
            Self::mapped(bytes, align)
        };
        memory.ok_or_else(|| {
            let message = format!("the host cannot allocate {bytes} bytes aligned to {align}");
            Error::new(ErrorKind::OutOfMemory, message)
        })
    }

    /// With `GUANACO_GUARD`, memory that has an inaccessible page right `before` or `after` it. The
    /// latter is aligned only as its size is.
    #[cfg(feature = "testing")]
    pub fn guarded(bytes: usize) -> Option<Self> {
        /// No system has larger pages.
        const PAGE: usize = 64 << 10;
        let (side, whole) = (std::env::var("GUANACO_GUARD").ok()?, bytes.next_multiple_of(PAGE));
        let offset = match &*side {
            "before" => PAGE,
            "after" => PAGE + whole - bytes,
            _ => panic!("GUANACO_GUARD is {side:?}; set it to `before` or `after`"),
        };
        let mapping = MmapRaw::from(MmapMut::map_anon(whole + 2 * PAGE).ok()?);
        for guard in [0, PAGE + whole].map(|at| mapping.as_mut_ptr().wrapping_add(at)) {
            // SAFETY: the page lies in a new mapping, outside the bytes that are handed out.
            assert!(unsafe {
                cfg_select! {
                    windows => {{
                        use windows_sys::Win32::System::Memory::{PAGE_NOACCESS, VirtualProtect};
                        VirtualProtect(guard.cast(), PAGE, PAGE_NOACCESS, &mut 0) != 0
                    }}
                    _ => libc::mprotect(guard.cast(), PAGE, libc::PROT_NONE) == 0,
                }
            });
        }
        let address = mapping.as_mut_ptr().expose_provenance() + offset;
        Some(Self { address, source: Source::Mapping(mapping) })
    }

    fn on_heap(bytes: usize, align: usize) -> Option<Self> {
        let layout = Layout::from_size_align(bytes, align).ok()?;
        // SAFETY: `zeroed` asks for at least one byte.
        let address = unsafe { alloc::alloc_zeroed(layout) }.expose_provenance();
        (address != 0).then(|| Self { address, source: Source::Heap(layout) })
    }

    fn mapped(bytes: usize, align: usize) -> Option<Self> {
        // Arrays that all start on a huge page would fight for the same cache sets when a kernel
        // walks them in step.
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let stagger = COUNT.fetch_add(1, Ordering::Relaxed) % 16 * (4096 + 256);
        let slack = HUGE_PAGE_BYTES + stagger + align;
        let mapping = MmapRaw::from(MmapMut::map_anon(bytes.checked_add(slack)?).ok()?);
        let start = mapping.as_mut_ptr().expose_provenance().next_multiple_of(HUGE_PAGE_BYTES);
        let address = (start + stagger).next_multiple_of(align);
        #[cfg(target_os = "linux")]
        {
            // Touching one byte of a huge page allocates all of it, so the last is huge only if
            // nearly full.
            let round_down = |address: usize| address / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
            let (first, end) =
                (round_down(address), round_down(address + bytes + HUGE_PAGE_BYTES / 8));
            let offset = first - mapping.as_ptr().addr();
            let len = (end - first).min(mapping.len() - offset);
            // This is only advice, so a failure does no harm.
            mapping.advise(memmap2::Advice::NoHugePage).ok();
            mapping.advise_range(memmap2::Advice::HugePage, offset, len).ok();
        }
        Some(Self { address, source: Source::Mapping(mapping) })
    }

    pub fn as_ptr(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.address)
    }
}

impl Memory for HostMemory {
    fn handle(&self) -> Handle {
        Handle(self.address)
    }

    fn host_address(&self) -> Option<*mut u8> {
        Some(self.as_ptr())
    }

    fn starts_zeroed(&self) -> bool {
        true
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if let Source::Heap(layout) = self.source {
            // SAFETY: `on_heap` allocated this address with this layout.
            unsafe { alloc::dealloc(self.as_ptr(), layout) };
        }
    }
}

/// Host memory that someone else frees.
pub(super) struct Borrowed {
    pub address: usize,
}

impl Memory for Borrowed {
    fn handle(&self) -> Handle {
        Handle(self.address)
    }

    fn host_address(&self) -> Option<*mut u8> {
        Some(ptr::with_exposed_provenance_mut(self.address))
    }
}
