//! Sharing with code that uses cudarc.

use crate::{
    images::transfer,
    queues::shut,
    support::{self, refused},
};
use cudarc::driver::{CudaContext, DevicePtr, result, sys};
use guanaco::{Image, Ownership, prelude::*};

type Outcome = std::result::Result<(), Box<dyn std::error::Error>>;

#[test]
fn cudarc_uses_our_buffer_stream_and_event() -> Outcome {
    let Some(dev) = support::device::<Cuda>() else { return Ok(()) };
    let context = CudaContext::new(dev.cuda_device() as usize)?;
    assert_eq!(context.cu_ctx().cast(), dev.cuda_context()?);
    let (queue, mut x) = (Queue::non_blocking(&dev)?, Buffer::zeros(&dev, 4)?);
    let open = shut(&queue)?;
    queue.fill(&mut x, 1_u8)?;
    let event = queue.event()?;
    drop(open);

    let (theirs, mut seen) = (context.new_stream()?, [0_u8; 4]);
    let flags = sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT;
    // SAFETY: the handles are alive, and each use is ordered by a stream, an event or a wait.
    unsafe {
        result::stream::wait_event(theirs.cu_stream(), event.cuda_event()?.cast(), flags)?;
        result::memcpy_dtoh_async(&mut seen, x.cuda_pointer(), theirs.cu_stream())?;
        theirs.synchronize()?;
        result::memset_d8_async(x.slice(2..)?.cuda_pointer(), 7, 2, queue.cuda_stream()?.cast())?;
    }
    queue.wait()?;
    assert_eq!((seen, x.to_vec()?), ([1; 4], vec![1, 1, 7, 7]));
    Ok(())
}

#[test]
fn we_use_cudarcs_context_stream_and_memory() -> Outcome {
    let Some(_) = support::device::<Cuda>() else { return Ok(()) };
    let context = CudaContext::new(0)?;
    let stream = context.new_stream()?;
    let theirs = stream.clone_htod(&[1_u32, 2, 3, 4, 5])?;
    let (pointer, _record) = theirs.device_ptr(&stream);
    let borrowed = Ownership::Borrowed;
    // SAFETY: the primary context outlives the process's tests, and the stream and the memory
    // outlive the queue's work, which the stream puts after the upload.
    unsafe {
        let dev = Device::from_cuda_context(context.cu_ctx().cast(), borrowed)?;
        let queue = Queue::<Cuda>::from_cuda_stream(&dev, stream.cu_stream().cast(), borrowed)?;
        let mut x = Buffer::<u32, Cuda, 2>::from_cuda_pointer(&dev, pointer + 4, [2, 2], borrowed)?;
        assert_eq!((x.cuda_pointer(), x.kind()), (pointer + 4, MemoryKind::Device));
        queue.fill(&mut x.slice_mut((.., ..1))?, 9)?;
        queue.wait()?;

        let import = |pointer| Buffer::<u32, Cuda>::from_cuda_pointer(&dev, pointer, 1, borrowed);
        refused(import(pointer + 1), ErrorKind::InvalidArgument, &["not aligned"]);
        refused(import(64), ErrorKind::InvalidArgument, &["no memory at 0x40"]);
    }
    assert_eq!(stream.clone_dtoh(&theirs)?, [1, 9, 3, 9, 5]);
    std::mem::forget(context.clone());
    Ok(())
}

#[test]
fn owned_cuda_handles_are_released() -> Outcome {
    let Some(_) = support::device::<Cuda>() else { return Ok(()) };
    if !support::is_child() {
        support::passes(&mut support::child("native_cuda::owned_cuda_handles_are_released"));
        return Ok(());
    }
    let dev = Platform::<Cuda>::new()?.device(0)?;
    let context = CudaContext::new(0)?;
    let attach = sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL;
    // SAFETY: the memory and the stream are new, and given away.
    unsafe {
        let stream = result::stream::create(result::stream::StreamKind::NonBlocking)?;
        let queue =
            Queue::<Cuda, Blocking>::from_cuda_stream(&dev, stream.cast(), Ownership::Owned)?;
        for (pointer, kind) in [
            (result::malloc_sync(1 << 22)?, MemoryKind::Device),
            (result::malloc_managed(1 << 22, attach)?, MemoryKind::Managed),
            (result::malloc_host(1 << 22, 0)? as u64, MemoryKind::Host),
        ] {
            let import = |ownership| Buffer::from_cuda_pointer(&dev, pointer, 1 << 20, ownership);
            let mut x = import(Ownership::Owned)?;
            queue.fill(&mut x, 3_u32)?;
            assert_eq!((x.kind(), x.map()?[1000]), (kind, 3));
            drop(x);
            dev.release_unused_memory()?;
            refused(import(Ownership::Borrowed), ErrorKind::InvalidArgument, &["no memory"]);
        }
    }
    drop(context);
    Ok(())
}

#[test]
fn cuda_arrays_are_shared() -> Outcome {
    let Some(dev) = support::device::<Cuda>() else { return Ok(()) };
    let (queue, context) = (Queue::blocking(&dev)?, CudaContext::new(0)?);
    let mut ours = Image::from_shape(&dev, 2, &[1_u32, 2])?;
    let plain = sys::CUDA_ARRAY3D_DESCRIPTOR {
        Width: 2,
        Height: 0,
        Depth: 0,
        Format: sys::CUarray_format::CU_AD_FORMAT_UNSIGNED_INT32,
        NumChannels: 1,
        Flags: 0,
    };
    let (mut array, mut seen, invalid) =
        (std::ptr::null_mut(), [0_u32; 2], ErrorKind::InvalidArgument);
    // SAFETY: the array is new and is given away, the slices are as long as it, and each use is
    // waited for.
    unsafe {
        sys::cuArray3DCreate_v2(&raw mut array, &plain).result()?;
        sys::cuMemcpyHtoA_v2(array, 0, [7_u32, 8].as_ptr().cast(), 8).result()?;
        context.synchronize()?;
        let outcome = Image::<f32, Cuda>::from_cuda_array(&dev, array.cast(), Ownership::Owned);
        refused(outcome, invalid, &["format"]);
        let mut theirs = Image::from_cuda_array(&dev, array.cast(), Ownership::Owned)?;
        let outcome = queue.for_each(transfer::bind(&mut theirs, &ours).over(2));
        refused(outcome, invalid, &["SURFACE_LDST"]);
        queue.for_each(transfer::bind(&mut ours, &theirs).over(2))?;
        sys::cuMemcpyAtoH_v2(seen.as_mut_ptr().cast(), ours.cuda_array().cast(), 0, 8).result()?;
    }
    assert_eq!(seen, [7, 8]);
    Ok(())
}

#[test]
fn an_imported_context_is_never_left_current() -> Outcome {
    let Some(_) = support::device::<Cuda>() else { return Ok(()) };
    let context = CudaContext::new(0)?;
    // SAFETY: the primary context outlives the process's tests.
    let dev = unsafe { Device::from_cuda_context(context.cu_ctx().cast(), Ownership::Borrowed) }?;
    let fresh = std::thread::spawn(move || {
        assert_eq!(Buffer::from_slice(&dev, &[1]).and_then(|x| x.to_vec()), Ok(vec![1]));
        result::ctx::get_current().map(|current| current.is_none())
    });
    assert!(fresh.join().unwrap()?);
    std::mem::forget(context);
    Ok(())
}
