//! Copies of boxes in the driver's terms.

use super::{api::call, context::Context, status};
use crate::{
    backend::{Base, BoxPlace, BoxSize},
    error::{Error, ErrorKind, Result},
};
use cudarc::driver::sys::{
    CUDA_MEMCPY3D, CUDA_MEMCPY3D_PEER, CUdeviceptr, CUmemorytype::*, CUstream,
};
use memmap2::{MmapMut, MmapRaw};
use std::ptr;

/// The address of a box's first byte.
pub(super) fn start_of(place: &BoxPlace) -> CUdeviceptr {
    place.row_address(0, 0) as CUdeviceptr
}

pub(super) fn describe_copy(to: &BoxPlace, from: &BoxPlace, size: BoxSize) -> CUDA_MEMCPY3D {
    let memory_type = |place: &BoxPlace| match place.base {
        Base::Memory(_) => CU_MEMORYTYPE_UNIFIED,
        Base::Host(_) => CU_MEMORYTYPE_HOST,
    };
    CUDA_MEMCPY3D {
        srcXInBytes: 0,
        srcY: 0,
        srcZ: 0,
        srcLOD: 0,
        srcMemoryType: memory_type(from),
        srcHost: ptr::with_exposed_provenance(from.row_address(0, 0)),
        srcDevice: start_of(from),
        srcArray: ptr::null_mut(),
        reserved0: ptr::null_mut(),
        srcPitch: from.row_pitch,
        srcHeight: from.plane_pitch / from.row_pitch,
        dstXInBytes: 0,
        dstY: 0,
        dstZ: 0,
        dstLOD: 0,
        dstMemoryType: memory_type(to),
        dstHost: ptr::with_exposed_provenance_mut(to.row_address(0, 0)),
        dstDevice: start_of(to),
        dstArray: ptr::null_mut(),
        reserved1: ptr::null_mut(),
        dstPitch: to.row_pitch,
        dstHeight: to.plane_pitch / to.row_pitch,
        WidthInBytes: size.row_bytes,
        Height: size.rows,
        Depth: size.planes,
    }
}

/// Describes a copy to the driver. That takes one call, unless the rows are gigabytes apart, in
/// which case there can only be a few.
pub(super) fn for_each_copy(
    context: &Context,
    [to, from]: [&BoxPlace; 2],
    size: BoxSize,
    mut each: impl FnMut(&CUDA_MEMCPY3D) -> Result<()>,
) -> Result<()> {
    if to.row_pitch.max(from.row_pitch) <= context.max_pitch {
        return each(&describe_copy(to, from, size));
    }
    for (plane, row) in (0..size.planes).flat_map(|z| (0..size.rows).map(move |y| (z, y))) {
        for start in (0..size.row_bytes).step_by(1 << 30) {
            let piece = BoxSize::row((size.row_bytes - start).min(1 << 30));
            let [to, from] = [to, from].map(|at| {
                let offset = at.row_address(plane, row) - at.base.address() + start;
                BoxPlace::dense(at.base, offset, piece)
            });
            each(&describe_copy(&to, &from, piece))?;
        }
    }
    Ok(())
}

/// # Safety
/// As for [`Stream::enqueue`](crate::backend::Stream::enqueue). `context` is entered, and is that
/// of `stream`.
pub(super) unsafe fn copy(
    context: &Context,
    [to, from]: [&BoxPlace; 2],
    size: BoxSize,
    stream: CUstream,
) -> Result<()> {
    let api = context.api;
    // SAFETY: the caller vouches for both ends.
    unsafe {
        if size.is_row() {
            let status = (api.cuMemcpyAsync)(start_of(to), start_of(from), size.row_bytes, stream);
            if status != status::INVALID_VALUE {
                return api.check(status, "cuMemcpyAsync");
            }
        }
        for_each_copy(context, [to, from], size, |copy| described(context, copy, stream))
    }
}

/// # Safety
/// As for [`copy`].
pub(super) unsafe fn described(
    context: &Context,
    copy: &CUDA_MEMCPY3D,
    stream: CUstream,
) -> Result<()> {
    let has_host_end = [copy.srcMemoryType, copy.dstMemoryType].contains(&CU_MEMORYTYPE_HOST);
    // SAFETY: the caller's promise is passed on.
    unsafe {
        match (context.api.cuMemcpy3DAsync_v2)(copy, stream) {
            status::INVALID_VALUE if has_host_end => through_fresh_pages(context, copy, stream),
            status => context.api.check(status, "cuMemcpy3DAsync"),
        }
    }
}

/// The driver refuses a range of host memory that is only partly pinned, such as by a loan or by
/// another library. So this copies through new pages that the driver knows nothing of.
///
/// # Safety
/// As for [`copy`]. One end is the host's, and starts at its pointer.
#[cold]
unsafe fn through_fresh_pages(
    context: &Context,
    copy: &CUDA_MEMCPY3D,
    stream: CUstream,
) -> Result<()> {
    let (api, width, height) = (context.api, copy.WidthInBytes, copy.Height);
    let bytes = width * height * copy.Depth;
    let pages = MmapRaw::from(MmapMut::map_anon(bytes).map_err(|cause| {
        let message = format!("the host cannot allocate {bytes} bytes for a copy: {cause}");
        Error::new(ErrorKind::OutOfMemory, message)
    })?);
    let (fresh, mut dense) = (pages.as_mut_ptr(), *copy);
    let is_upload = copy.srcMemoryType == CU_MEMORYTYPE_HOST;
    let (host, pitch, plane_rows) = if is_upload {
        (dense.srcHost, dense.srcPitch, dense.srcHeight) = (fresh.cast(), width, height);
        (copy.srcHost.cast_mut(), copy.srcPitch, copy.srcHeight)
    } else {
        (dense.dstHost, dense.dstPitch, dense.dstHeight) = (fresh.cast(), width, height);
        (copy.dstHost, copy.dstPitch, copy.dstHeight)
    };
    let rows = (0..height * copy.Depth).map(|row| {
        let offset = (row / height * plane_rows + row % height) * pitch;
        (host.cast::<u8>().wrapping_add(offset), fresh.wrapping_add(row * width))
    });
    // SAFETY: each row lies in the caller's box and in the pages. The host moves the rows only while
    // the stream is idle, and so in its order.
    unsafe {
        if is_upload {
            call!(api, cuStreamSynchronize(stream))?;
            rows.clone().for_each(|(host, fresh)| fresh.copy_from_nonoverlapping(host, width));
        }
        call!(api, cuMemcpy3DAsync_v2(&dense, stream))?;
        call!(api, cuStreamSynchronize(stream))?;
        if !is_upload {
            rows.for_each(|(host, fresh)| host.copy_from_nonoverlapping(fresh, width));
        }
    }
    Ok(())
}

/// The plain copies cannot read another GPU's memory if that is from a pool or is virtual.
///
/// # Safety
/// As for [`copy`]. `context` is that of `to`.
pub(super) unsafe fn from_peer(
    [context, peer]: [&Context; 2],
    [to, from]: [&BoxPlace; 2],
    size: BoxSize,
    stream: CUstream,
) -> Result<()> {
    if size.is_row() {
        let (to, from, bytes) = (start_of(to), start_of(from), size.row_bytes);
        // SAFETY: the caller vouches for both ends.
        return unsafe {
            call!(context.api, cuMemcpyPeerAsync(to, context.raw, from, peer.raw, bytes, stream))
        };
    }
    for_each_copy(context, [to, from], size, |copy| {
        // SAFETY: the two structs are the same, but for contexts in place of reserved pointers.
        let plain = unsafe { std::mem::transmute::<CUDA_MEMCPY3D, CUDA_MEMCPY3D_PEER>(*copy) };
        let copy = CUDA_MEMCPY3D_PEER {
            srcMemoryType: CU_MEMORYTYPE_DEVICE,
            srcContext: peer.raw,
            dstMemoryType: CU_MEMORYTYPE_DEVICE,
            dstContext: context.raw,
            ..plain
        };
        // SAFETY: the caller vouches for both ends.
        unsafe { call!(context.api, cuMemcpy3DPeerAsync(&copy, stream)) }
    })
}
