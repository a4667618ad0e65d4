//! Sharing with code that uses opencl3.

use crate::{
    images::transfer,
    support::{self, refused},
};
use guanaco::{Image, Ownership, Sycl, prelude::*, sycl_kind};
use opencl3::{
    command_queue::{self as queues, CommandQueue},
    context::Context,
    event::{self as events, CL_COMPLETE},
    memory::{self, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, ClMem},
    types::CL_BLOCKING,
};
use std::ptr;

type Outcome = std::result::Result<(), Box<dyn std::error::Error>>;

const INVALID: ErrorKind = ErrorKind::InvalidArgument;

fn opencl3_uses_our_handles<S>() -> Outcome
where
    Sycl<S>: Acc,
{
    let Some(dev) = support::device::<Sycl<S>>() else { return Ok(()) };
    let (queue, mut x) = (Queue::non_blocking(&dev)?, Buffer::zeros(&dev, 4)?);
    queue.fill(&mut x, 1_u32)?;
    // Each of opencl3's wrappers takes over one reference.
    let filled = events::Event::new(queue.event()?.retain_cl_event()?);
    let (handle, offset) = x.slice(2..)?.retain_cl_mem()?;
    let mut theirs = memory::Buffer::<u32>::new(handle);
    filled.wait()?;
    let raw = queue.retain_cl_queue()?;
    let mut seen = [0; 4];
    // SAFETY: the handles are alive, the slices outlive blocking calls, and the queue orders all.
    unsafe {
        let (none, seen_at) = (ptr::null(), seen.as_mut_ptr().cast());
        let read =
            queues::enqueue_read_buffer(raw, theirs.get(), CL_BLOCKING, 0, 16, seen_at, 0, none);
        drop(events::Event::new(read.unwrap()));
        let seven = ptr::from_ref(&7_u32).cast();
        let fill = queues::enqueue_fill_buffer(raw, theirs.get_mut(), seven, 4, offset, 8, 0, none);
        drop(events::Event::new(fill.unwrap()));
        queues::release_command_queue(raw).unwrap();
    }
    queue.wait()?;
    assert_eq!((seen, x.to_vec()?), ([1; 4], vec![1, 1, 7, 7]));
    drop(x);
    assert_eq!(theirs.size()?, 16, "their reference outlives our buffer");
    Ok(())
}

/// opencl3's context and queue on the hardware of a tag, and our device on that context.
type Shared<S> = (Context, CommandQueue, Device<Sycl<S>>);

fn shared<S>() -> Option<Shared<S>>
where
    Sycl<S>: Acc,
{
    let id = support::device::<Sycl<S>>()?.retain_cl_device().unwrap();
    let context = Context::from_device(&id.into()).unwrap();
    let queue = CommandQueue::create_default(&context, 0).unwrap();
    // SAFETY: both handles are alive.
    let dev = unsafe { Device::from_cl_context(context.get(), id, Ownership::Borrowed) };
    Some((context, queue, dev.unwrap()))
}

fn we_use_opencl3s_handles<S>() -> Outcome
where
    Sycl<S>: Acc,
{
    let Some((context, their_queue, dev)) = shared::<S>() else { return Ok(()) };
    let (borrowed, mut seen) = (Ownership::Borrowed, [0; 4]);
    // SAFETY: the handles are alive, and each use is ordered by an event or a wait.
    unsafe {
        let mut theirs =
            memory::Buffer::<u32>::create(&context, CL_MEM_READ_WRITE, 4, ptr::null_mut())?;
        let ready = events::Event::new(events::create_user_event(context.get()).unwrap());
        let mut x = Buffer::from_cl_mem(&dev, theirs.get(), [2, 2], borrowed, Some(ready.get()))?;
        let queue = Queue::<Sycl<S>>::from_cl_queue(&dev, their_queue.get(), borrowed)?;
        queue.fill(&mut x.slice_mut((.., 1..))?, 9_u32)?;
        assert!(!queue.is_empty()?);
        their_queue.enqueue_write_buffer(&mut theirs, CL_BLOCKING, 0, &[1, 2, 3, 4], &[])?;
        events::set_user_event_status(ready.get(), CL_COMPLETE).unwrap();
        queue.wait()?;
        their_queue.enqueue_read_buffer(&theirs, CL_BLOCKING, 0, &mut seen, &[])?;
        assert_eq!(seen, [1, 9, 3, 9]);

        let import =
            |dev, mem, n: usize| Buffer::<u32, Sycl<S>>::from_cl_mem(dev, mem, n, borrowed, None);
        let (other, read_only) = (
            support::private_device(&dev)?,
            memory::Buffer::<u32>::create(&context, CL_MEM_READ_ONLY, 4, ptr::null_mut())?,
        );
        refused(import(&dev, theirs.get(), 5), INVALID, &["16 bytes", "20"]);
        refused(import(&other, theirs.get(), 4), INVALID, &["another OpenCL context"]);
        refused(import(&dev, read_only.get(), 4), INVALID, &["read and written"]);
        refused(import(&dev, ptr::null_mut(), 4), INVALID, &["null"]);
        let outcome = Queue::<Sycl<S>>::from_cl_queue(&other, their_queue.get(), borrowed);
        refused(outcome, INVALID, &["another OpenCL context"]);
    }
    Ok(())
}

fn references_are_counted<S>() -> Outcome
where
    Sycl<S>: Acc,
{
    let Some((context, their_queue, dev)) = shared::<S>() else { return Ok(()) };
    // SAFETY: the handles are alive, and a reference is made for each that is given away.
    unsafe {
        let theirs = memory::Buffer::<u8>::create(&context, CL_MEM_READ_WRITE, 4, ptr::null_mut())?;
        let counts = || (theirs.reference_count().unwrap(), their_queue.reference_count().unwrap());
        let (buffers, queues) = counts();
        for ownership in [Ownership::Borrowed, Ownership::Owned] {
            if ownership == Ownership::Owned {
                memory::retain_mem_object(theirs.get()).unwrap();
                queues::retain_command_queue(their_queue.get()).unwrap();
            }
            let x = Buffer::<u8, Sycl<S>>::from_cl_mem(&dev, theirs.get(), 4, ownership, None)?;
            let queue = Queue::<Sycl<S>>::from_cl_queue(&dev, their_queue.get(), ownership)?;
            let exported = memory::Buffer::<u8>::new(x.retain_cl_mem()?.0);
            assert_eq!(counts(), (buffers + 2, queues + 1));
            drop((x, queue, exported));
            dev.release_unused_memory()?;
            assert_eq!(counts(), (buffers, queues));
        }
        let before = context.reference_count()?;
        let exported = dev.retain_cl_context()?;
        assert_eq!((exported, context.reference_count()?), (context.get(), before + 1));
        opencl3::context::context::release_context(exported).unwrap();
    }
    Ok(())
}

fn shared_virtual_memory_is_imported<S>() -> Outcome
where
    Sycl<S>: Acc,
{
    let Some((context, their_queue, dev)) = shared::<S>() else { return Ok(()) };
    if !support::has(&dev, Aspect::ManagedMemory) {
        return Ok(());
    }
    let mut seen = [0_u32; 4];
    // SAFETY: the memory is new, long enough and given away, and each use is waited for.
    unsafe {
        let at = memory::svm_alloc(context.get(), CL_MEM_READ_WRITE, 16, 0).unwrap();
        their_queue.enqueue_svm_mem_cpy(
            CL_BLOCKING,
            at,
            [1_u32, 2, 3, 4].as_ptr().cast(),
            16,
            &[],
        )?;
        let mut x = Buffer::from_svm_pointer(&dev, at.cast::<u32>(), 4, Ownership::Owned)?;
        assert_eq!((x.kind(), x.address()), (MemoryKind::Managed, Some(at.addr())));
        Queue::blocking(&dev)?.copy_within(&mut x, ..2, [2])?;
        their_queue.enqueue_svm_mem_cpy(CL_BLOCKING, seen.as_mut_ptr().cast(), at, 16, &[])?;
    }
    assert_eq!(seen, [1, 2, 1, 2]);
    Ok(())
}

fn images_are_shared<S>() -> Outcome
where
    Sycl<S>: Acc,
{
    let Some((context, their_queue, dev)) = shared::<S>() else { return Ok(()) };
    let (queue, mut ours) = (Queue::blocking(&dev)?, Image::zeros(&dev, [1, 2])?);
    let format = memory::cl_image_format {
        image_channel_order: memory::CL_RGBA,
        image_channel_data_type: memory::CL_UNSIGNED_INT8,
    };
    let (mut pixels, mut seen) = ([[1_u8, 2, 3, 4], [5, 6, 7, 8]], [[0_u8; 4]; 2]);
    // SAFETY: zeros are valid in a description, the handles are alive, both arrays are as large as
    // the images, and each use is waited for.
    unsafe {
        let shape = memory::cl_image_desc {
            image_type: memory::CL_MEM_OBJECT_IMAGE2D,
            image_width: 2,
            image_height: 1,
            ..std::mem::zeroed()
        };
        let flags = CL_MEM_READ_ONLY | memory::CL_MEM_COPY_HOST_PTR;
        let native =
            memory::Image::create(&context, flags, &format, &shape, pixels.as_mut_ptr().cast())?;
        let (raw, borrowed) = (native.get(), Ownership::Borrowed);
        refused(Image::<f32, _, 2>::from_cl_image(&dev, raw, borrowed), INVALID, &["channel"]);
        refused(Image::<[u8; 4], _, 3>::from_cl_image(&dev, raw, borrowed), INVALID, &["IMAGE3D"]);
        let mut theirs = Image::<[u8; 4], _, 2>::from_cl_image(&dev, raw, borrowed)?;
        let outcome = queue.for_each(transfer::bind(&mut theirs, &ours).over([1, 2]));
        refused(outcome, INVALID, &["cannot write"]);
        queue.for_each(transfer::bind(&mut ours, &theirs).over([1, 2]))?;
        let exported = memory::Image::new(ours.retain_cl_image()?);
        let (origin, size, to) = ([0; 3].as_ptr(), [2, 1, 1].as_ptr(), seen.as_mut_ptr().cast());
        their_queue.enqueue_read_image(&exported, CL_BLOCKING, origin, size, 0, 0, to, &[])?;
    }
    assert_eq!(seen, pixels);
    Ok(())
}

macro_rules! on_each_kind {
    ($($test:ident)*) => { $(
        mod $test {
            use super::*;

            #[test]
            fn sycl_cpu() -> Outcome {
                $test::<sycl_kind::Cpu>()
            }

            #[test]
            fn sycl_gpu() -> Outcome {
                $test::<sycl_kind::Gpu>()
            }
        }
    )* };
}

on_each_kind! {
    opencl3_uses_our_handles
    we_use_opencl3s_handles
    references_are_counted
    shared_virtual_memory_is_imported
    images_are_shared
}
