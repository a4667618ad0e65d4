//! OpenCL's images.

use super::{
    OpenClDevice,
    api::{Named, Owned, enqueue},
    target::CopyQuirks,
};
use crate::{
    backend::{Backend, Base, Handle, ImageCopy, ImageEnd, ImageShape, Memory},
    compiler::{
        abi::IMAGE_HANDLES,
        image::{Channel, Format},
        types::Type,
    },
    error::{Error, Result},
};
use opencl3::{command_queue::CommandQueue, context::Context, memory::*};
use std::{ffi::c_void, mem::ManuallyDrop, ptr};

pub(crate) struct OpenClImage {
    pub object: Owned<Image>,
    flags: cl_mem_flags,
}

/// By rank, from 1.
const IMAGE_TYPES: [cl_mem_object_type; 3] =
    [CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE3D];

/// The order of the channels, and their type.
fn native_format(Format { channel, channels }: Format) -> [cl_uint; 2] {
    let data_type = match channel {
        Channel::Integer(Type::U8) => CL_UNSIGNED_INT8,
        Channel::Integer(Type::U16) => CL_UNSIGNED_INT16,
        Channel::Integer(Type::I8) => CL_SIGNED_INT8,
        Channel::Integer(Type::I16) => CL_SIGNED_INT16,
        Channel::Integer(Type::I32) => CL_SIGNED_INT32,
        Channel::Integer(_) => CL_UNSIGNED_INT32,
        Channel::Unorm(Type::U8) => CL_UNORM_INT8,
        Channel::Unorm(_) => CL_UNORM_INT16,
        Channel::Half => CL_HALF_FLOAT,
        Channel::Float => CL_FLOAT,
    };
    [[CL_R, CL_RG, CL_RGBA][channels.ilog2() as usize], data_type]
}

fn parts(format: &cl_image_format) -> [cl_uint; 2] {
    [format.image_channel_order, format.image_channel_data_type]
}

impl OpenClImage {
    pub(super) fn allocate(device: &OpenClDevice, shape: &ImageShape) -> Result<Self> {
        let [image_channel_order, image_channel_data_type] = native_format(shape.format);
        let format = cl_image_format { image_channel_order, image_channel_data_type };
        let [image_width, image_height, image_depth] = shape.native_extent();
        let description = cl_image_desc {
            image_type: IMAGE_TYPES[shape.rank - 1],
            image_width,
            image_height,
            image_depth,
            image_array_size: 0,
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: ptr::null_mut(),
        };
        let (context, flags) = (device.native_context()?, CL_MEM_READ_WRITE);
        // Runtimes differ in the status that they give for a format which they lack.
        let known = context.get_supported_image_formats(flags, description.image_type);
        if !known.of("clGetSupportedImageFormats")?.iter().any(|it| parts(it) == parts(&format)) {
            let Format { channel, channels } = shape.format;
            let what = format!("images with {channels} channels of {channel:?}; try 4 channels");
            return Err(device.properties().lacks(&what));
        }
        // SAFETY: there is no storage.
        let image =
            unsafe { Image::create(context, flags, &format, &description, ptr::null_mut()) };
        Ok(Self { object: image.of("clCreateImage")?.into(), flags })
    }

    /// An image that other code made, if it is of this device, format and rank.
    pub fn import(
        device: &OpenClDevice,
        object: Owned<Image>,
        format: Format,
        rank: usize,
    ) -> Result<(Self, ImageShape)> {
        device.check_context(object.context().of("clGetMemObjectInfo")?, "image")?;
        let flags = object.flags().of("clGetMemObjectInfo")?;
        if object.mem_type().of("clGetMemObjectInfo")? != IMAGE_TYPES[rank - 1] {
            return Err(Error::invalid(format!("the cl_mem is not a CL_MEM_OBJECT_IMAGE{rank}D")));
        }
        let found = object.format().of("clGetImageInfo")?;
        let found: Vec<_> = found.iter().flat_map(parts).collect();
        if found != native_format(format) {
            return Err(Error::invalid(format!(
                "the image's channel order and type are {found:x?}, and the pixel type needs {:x?}",
                native_format(format)
            )));
        }
        let mut extent = [0; 3];
        for (len, ask) in extent[..rank].iter_mut().zip([Image::width, Image::height, Image::depth])
        {
            *len = ask(&object).of("clGetImageInfo")?;
        }
        Ok((Self { object, flags }, ImageShape::from_native(format, extent)))
    }
}

impl Memory for OpenClImage {
    fn handle(&self) -> Handle {
        Handle(self.object.get().expose_provenance())
    }

    fn address(&self) -> Option<usize> {
        None
    }

    fn drop_may_block(&self) -> bool {
        true
    }

    fn image_handles(&self, is_written: bool) -> Result<[u64; IMAGE_HANDLES]> {
        let (limit, verb) =
            if is_written { (CL_MEM_READ_ONLY, "write") } else { (CL_MEM_WRITE_ONLY, "read") };
        if self.flags & limit == 0 {
            return Ok([0; IMAGE_HANDLES]);
        }
        Err(Error::invalid(format!(
            "kernels cannot {verb} the imported image; create it with CL_MEM_READ_WRITE"
        )))
    }
}

/// # Safety
/// As for [`Stream::enqueue`](crate::backend::Stream::enqueue).
pub(super) unsafe fn copy(
    owner: &CommandQueue,
    quirks: CopyQuirks,
    copy: &ImageCopy,
) -> Result<()> {
    use {
        Base::*,
        ImageEnd::{Dense, Image},
    };
    let queue = owner.get();
    let (raw, size) = (ptr::with_exposed_provenance_mut::<c_void>, copy.size.as_ptr());
    // SAFETY: the caller vouches for both ends.
    unsafe {
        match (copy.to, copy.from) {
            (Image(to, to_at), Image(from, at)) => {
                enqueue!(clEnqueueCopyImage(
                    queue,
                    raw(from.0),
                    raw(to.0),
                    at.as_ptr(),
                    to_at.as_ptr(),
                    size
                ))
            }
            (Image(to, at), Dense(Memory(from), offset)) => {
                enqueue!(clEnqueueCopyBufferToImage(
                    queue,
                    raw(from.0),
                    raw(to.0),
                    offset,
                    at.as_ptr(),
                    size
                ))
            }
            (Dense(Memory(to), offset @ 1..), Image(from, at)) if quirks.scales_buffer_offset => {
                let context = owner.context().of("clGetCommandQueueInfo")?;
                let context = ManuallyDrop::new(Context::new(context, &[]));
                let bytes = copy.size.iter().product::<usize>() * copy.pixel_bytes;
                // The commands keep it alive.
                let between =
                    Buffer::<u8>::create(&context, CL_MEM_READ_WRITE, bytes, ptr::null_mut());
                let between = Owned::from(between.of("clCreateBuffer")?);
                enqueue!(clEnqueueCopyImageToBuffer(
                    queue,
                    raw(from.0),
                    between.get(),
                    at.as_ptr(),
                    size,
                    0
                ))?;
                enqueue!(clEnqueueCopyBuffer(queue, between.get(), raw(to.0), 0, offset, bytes))
            }
            (Dense(Memory(to), offset), Image(from, at)) => {
                enqueue!(clEnqueueCopyImageToBuffer(
                    queue,
                    raw(from.0),
                    raw(to.0),
                    at.as_ptr(),
                    size,
                    offset
                ))
            }
            (Image(to, at), Dense(Host(from), offset)) => {
                enqueue!(clEnqueueWriteImage(
                    queue,
                    raw(to.0),
                    CL_FALSE,
                    at.as_ptr(),
                    size,
                    0,
                    0,
                    raw(from + offset)
                ))
            }
            (Dense(Host(to), offset), Image(from, at)) => {
                enqueue!(clEnqueueReadImage(
                    queue,
                    raw(from.0),
                    CL_FALSE,
                    at.as_ptr(),
                    size,
                    0,
                    0,
                    raw(to + offset)
                ))
            }
            (Dense(..), Dense(..)) => unreachable!("one end is an image"),
        }
    }
}
