//! Copies of boxes in the driver's terms.

use super::{
    api::{Raw, call},
    context::Context,
};
use crate::{
    backend::{Base, BoxPlace, BoxSize},
    error::Result,
};
use cudarc::driver::sys::{CUDA_MEMCPY3D, CUmemorytype::*};
use std::ptr;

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
        srcDevice: from.row_address(0, 0) as u64,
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
        dstDevice: to.row_address(0, 0) as u64,
        dstArray: ptr::null_mut(),
        reserved1: ptr::null_mut(),
        dstPitch: to.row_pitch,
        dstHeight: to.plane_pitch / to.row_pitch,
        WidthInBytes: size.row_bytes,
        Height: size.rows,
        Depth: size.planes,
    }
}

/// Describes a copy to the driver. That takes one call, unless rows are gigabytes apart and so few.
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

/// The plain copies cannot read another GPU's memory if that is from a pool or is virtual.
///
/// # Safety
/// As for [`Stream::enqueue`](crate::backend::Stream::enqueue). `context` is entered, and is that
/// of `stream` and of `to`.
pub(super) unsafe fn from_peer(
    [context, peer]: [&Context; 2],
    [to, from]: [&BoxPlace; 2],
    size: BoxSize,
    stream: Raw,
) -> Result<()> {
    if size.is_row() {
        let (to, from, bytes) = (to.row_address(0, 0), from.row_address(0, 0), size.row_bytes);
        // SAFETY: the caller vouches for both ends.
        return unsafe {
            call!(context.api, cuMemcpyPeerAsync(to, context.raw, from, peer.raw, bytes, stream))
        };
    }
    for_each_copy(context, [to, from], size, |copy| {
        // `CUDA_MEMCPY3D_PEER` has its two contexts where this type has its reserved fields.
        let copy = CUDA_MEMCPY3D {
            srcMemoryType: CU_MEMORYTYPE_DEVICE,
            reserved0: peer.raw.0,
            dstMemoryType: CU_MEMORYTYPE_DEVICE,
            reserved1: context.raw.0,
            ..*copy
        };
        // SAFETY: as above.
        unsafe { call!(context.api, cuMemcpy3DPeerAsync(&copy, stream)) }
    })
}
