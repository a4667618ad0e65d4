//! CUDA arrays, with the texture and surface objects through which kernels use them.

use super::{
    api::{ArrayDescription, Raw, ResourceDescription, TextureDescription, call, get},
    context::Context,
    copy::describe_copy,
};
use crate::{
    backend::{Base, BoxPlace, BoxSize, Handle, ImageCopy, ImageEnd, ImageShape, Memory},
    compiler::{
        abi::IMAGE_HANDLES,
        image::{Channel, Format},
        types::Type,
    },
    error::{Error, Result},
};
use cudarc::driver::sys::{
    self, CUDA_MEMCPY3D, CUaddress_mode::*, CUarray_format::*, CUfilter_mode::*,
    CUmemorytype::CU_MEMORYTYPE_ARRAY,
};
use std::{ffi::c_int, ptr, sync::Arc};

pub(super) struct CudaImage {
    context: Arc<Context>,
    array: Raw,
    is_owned: bool,
    /// In the order of [`IMAGE_HANDLES`]. Here and below, zero stands for none.
    textures: [u64; IMAGE_HANDLES],
    surface: u64,
}

fn array_format(channel: Channel) -> c_int {
    (match (channel, channel.stored()) {
        (Channel::Half, _) => CU_AD_FORMAT_HALF,
        (_, Type::U8) => CU_AD_FORMAT_UNSIGNED_INT8,
        (_, Type::U16) => CU_AD_FORMAT_UNSIGNED_INT16,
        (_, Type::U32) => CU_AD_FORMAT_UNSIGNED_INT32,
        (_, Type::I8) => CU_AD_FORMAT_SIGNED_INT8,
        (_, Type::I16) => CU_AD_FORMAT_SIGNED_INT16,
        (_, Type::I32) => CU_AD_FORMAT_SIGNED_INT32,
        _ => CU_AD_FORMAT_FLOAT,
    }) as c_int
}

impl CudaImage {
    pub fn allocate(context: Arc<Context>, shape: &ImageShape) -> Result<Self> {
        let description = ArrayDescription {
            extent: shape.native_extent(),
            format: array_format(shape.format.channel),
            channels: shape.format.channels as u32,
            flags: sys::CUDA_ARRAY3D_SURFACE_LDST,
        };
        let _entered = context.enter()?;
        // SAFETY: this only allocates.
        let array = unsafe { get!(context.api, cuArray3DCreate_v2(&description)) }?;
        let mut image =
            Self { context, array, is_owned: true, textures: [0; IMAGE_HANDLES], surface: 0 };
        image.create_objects(shape.format, true).map(|()| image)
    }

    /// # Safety
    /// `array` is an array of the context. It is ours to destroy on success if `is_owned`, and
    /// otherwise outlives the result.
    pub unsafe fn import(
        context: Arc<Context>,
        array: Raw,
        format: Format,
        rank: usize,
        is_owned: bool,
    ) -> Result<(Self, ImageShape)> {
        let _entered = context.enter()?;
        // SAFETY: the caller vouches for the array.
        let found: ArrayDescription =
            unsafe { get!(context.api, cuArray3DGetDescriptor_v2(array)) }?;
        let shape = ImageShape::from_native(format, found.extent);
        let is_plain = found.flags & (sys::CUDA_ARRAY3D_LAYERED | sys::CUDA_ARRAY3D_CUBEMAP) == 0;
        let wanted = (array_format(format.channel), format.channels as u32, rank);
        if !is_plain || (found.format, found.channels, shape.rank) != wanted {
            return Err(Error::invalid(format!(
                "the CUDA array is {found:?}, and the image needs {rank} axes, no layers and {} \
                 channels of format {}",
                wanted.1, wanted.0
            )));
        }
        let mut image =
            Self { context, array, is_owned: false, textures: [0; IMAGE_HANDLES], surface: 0 };
        image.create_objects(format, found.flags & sys::CUDA_ARRAY3D_SURFACE_LDST != 0)?;
        image.is_owned = is_owned;
        Ok((image, shape))
    }

    /// The context must be entered.
    fn create_objects(&mut self, format: Format, is_writable: bool) -> Result<()> {
        let (api, resource) = (self.context.api, ResourceDescription::of_array(self.array));
        let modes = [
            (CU_TR_ADDRESS_MODE_CLAMP, CU_TR_FILTER_MODE_POINT, sys::CU_TRSF_READ_AS_INTEGER),
            (CU_TR_ADDRESS_MODE_CLAMP, CU_TR_FILTER_MODE_LINEAR, 0),
            (
                CU_TR_ADDRESS_MODE_WRAP,
                CU_TR_FILTER_MODE_LINEAR,
                sys::CU_TRSF_NORMALIZED_COORDINATES,
            ),
        ];
        let count = if format.channel.is_filterable() { IMAGE_HANDLES } else { 1 };
        for (texture, (address, filter, flags)) in self.textures[..count].iter_mut().zip(modes) {
            let (address, filter) = ([address as c_int; 3], filter as c_int);
            let mode = TextureDescription { address, filter, flags, rest: [0; 21] };
            // SAFETY: the array is alive, and the driver copies both descriptions.
            *texture = unsafe { get!(api, cuTexObjectCreate(&resource, &mode, ptr::null())) }?;
        }
        if is_writable {
            // SAFETY: as above.
            unsafe { call!(api, cuSurfObjectCreate(&raw mut self.surface, &resource)) }?;
        }
        Ok(())
    }
}

impl Memory for CudaImage {
    fn handle(&self) -> Handle {
        Handle(self.array.0.expose_provenance())
    }

    fn address(&self) -> Option<usize> {
        None
    }

    fn drop_may_block(&self) -> bool {
        true
    }

    fn image_handles(&self, is_written: bool) -> Result<[u64; IMAGE_HANDLES]> {
        match self.surface {
            _ if !is_written => Ok(self.textures),
            0 => Err(Error::invalid(
                "kernels cannot write the imported array; create it with CUDA_ARRAY3D_SURFACE_LDST",
            )),
            surface => Ok([surface; IMAGE_HANDLES]),
        }
    }
}

impl Drop for CudaImage {
    fn drop(&mut self) {
        // SAFETY: the objects are ours, and no command uses a dropped `Memory`.
        self.context.clean_up(|api| unsafe {
            for texture in self.textures.into_iter().filter(|texture| *texture != 0) {
                (api.cuTexObjectDestroy)(texture);
            }
            if self.surface != 0 {
                (api.cuSurfObjectDestroy)(self.surface);
            }
            if self.is_owned { (api.cuArrayDestroy)(self.array) } else { 0 }
        });
    }
}

pub(super) fn describe_image_copy(copy: &ImageCopy) -> CUDA_MEMCPY3D {
    let [width, rows, planes] = copy.size;
    let size = BoxSize { planes, rows, row_bytes: width * copy.pixel_bytes };
    let [to, from] = [copy.to, copy.from].map(|end| match end {
        ImageEnd::Dense(base, offset) => BoxPlace::dense(base, offset, size),
        // The driver ignores the pointers and pitches of an end that is an array.
        ImageEnd::Image(..) => BoxPlace::dense(Base::Host(0), 0, size),
    });
    let mut native = describe_copy(&to, &from, size);
    if let ImageEnd::Image(Handle(array), [x, y, z]) = copy.to {
        native.dstMemoryType = CU_MEMORYTYPE_ARRAY;
        native.dstArray = ptr::with_exposed_provenance_mut(array);
        (native.dstXInBytes, native.dstY, native.dstZ) = (x * copy.pixel_bytes, y, z);
    }
    if let ImageEnd::Image(Handle(array), [x, y, z]) = copy.from {
        native.srcMemoryType = CU_MEMORYTYPE_ARRAY;
        native.srcArray = ptr::with_exposed_provenance_mut(array);
        (native.srcXInBytes, native.srcY, native.srcZ) = (x * copy.pixel_bytes, y, z);
    }
    native
}
