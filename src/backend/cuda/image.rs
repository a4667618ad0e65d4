//! CUDA arrays, with the texture and surface objects through which kernels use them.

use super::{
    api::{call, get, holds_handles},
    context::Context,
    copy::describe_copy,
    status::SUCCESS,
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
    self, CUDA_ARRAY3D_DESCRIPTOR, CUDA_MEMCPY3D, CUDA_RESOURCE_DESC, CUDA_TEXTURE_DESC,
    CUaddress_mode::*,
    CUarray,
    CUarray_format::{self, *},
    CUfilter_mode::*,
    CUmemorytype::CU_MEMORYTYPE_ARRAY,
    CUresourcetype::CU_RESOURCE_TYPE_ARRAY,
    CUsurfObject, CUtexObject,
};
use std::{
    ffi::c_uint,
    mem::{self, MaybeUninit},
    ptr,
    sync::Arc,
};

pub(super) struct CudaImage {
    context: Arc<Context>,
    array: CUarray,
    is_owned: bool,
    /// In the order of [`IMAGE_HANDLES`]. Here and below, zero stands for none.
    textures: [CUtexObject; IMAGE_HANDLES],
    surface: CUsurfObject,
}

holds_handles!(CudaImage);

fn array_format(channel: Channel) -> CUarray_format {
    match (channel, channel.stored()) {
        (Channel::Half, _) => CU_AD_FORMAT_HALF,
        (_, Type::U8) => CU_AD_FORMAT_UNSIGNED_INT8,
        (_, Type::U16) => CU_AD_FORMAT_UNSIGNED_INT16,
        (_, Type::U32) => CU_AD_FORMAT_UNSIGNED_INT32,
        (_, Type::I8) => CU_AD_FORMAT_SIGNED_INT8,
        (_, Type::I16) => CU_AD_FORMAT_SIGNED_INT16,
        (_, Type::I32) => CU_AD_FORMAT_SIGNED_INT32,
        _ => CU_AD_FORMAT_FLOAT,
    }
}

impl CudaImage {
    pub fn allocate(context: Arc<Context>, shape: &ImageShape) -> Result<Self> {
        let [width, height, depth] = shape.native_extent();
        let description = CUDA_ARRAY3D_DESCRIPTOR {
            Width: width,
            Height: height,
            Depth: depth,
            Format: array_format(shape.format.channel),
            NumChannels: shape.format.channels as u32,
            Flags: sys::CUDA_ARRAY3D_SURFACE_LDST,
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
        array: CUarray,
        format: Format,
        rank: usize,
        is_owned: bool,
    ) -> Result<(Self, ImageShape)> {
        let _entered = context.enter()?;
        let mut description = MaybeUninit::<CUDA_ARRAY3D_DESCRIPTOR>::zeroed();
        // SAFETY: the caller vouches for the array, and the driver fills each field. The format is read
        // as a number, since cudarc's enum may lack it.
        let (extent, found, flags) = unsafe {
            let at = description.as_mut_ptr();
            call!(context.api, cuArray3DGetDescriptor_v2(at, array))?;
            let format = (&raw const (*at).Format).cast::<c_uint>().read();
            ([(*at).Width, (*at).Height, (*at).Depth], (format, (*at).NumChannels), (*at).Flags)
        };
        let shape = ImageShape::from_native(format, extent);
        let is_plain = flags & (sys::CUDA_ARRAY3D_LAYERED | sys::CUDA_ARRAY3D_CUBEMAP) == 0;
        let wanted = (array_format(format.channel) as c_uint, format.channels as c_uint);
        if !is_plain || (found, shape.rank) != (wanted, rank) {
            return Err(Error::invalid(format!(
                "the CUDA array has extent {extent:?}, flags {flags:#x} and {} channels of format {}, \
                 and the image needs {rank} axes, no layers and {} channels of format {}",
                found.1, found.0, wanted.1, wanted.0
            )));
        }
        let mut image =
            Self { context, array, is_owned: false, textures: [0; IMAGE_HANDLES], surface: 0 };
        image.create_objects(format, flags & sys::CUDA_ARRAY3D_SURFACE_LDST != 0)?;
        image.is_owned = is_owned;
        Ok((image, shape))
    }

    /// The context must be entered.
    fn create_objects(&mut self, format: Format, is_writable: bool) -> Result<()> {
        // SAFETY: zeros are the default of each field of both.
        let (mut resource, defaults) =
            unsafe { mem::zeroed::<(CUDA_RESOURCE_DESC, CUDA_TEXTURE_DESC)>() };
        resource.resType = CU_RESOURCE_TYPE_ARRAY;
        resource.res.array.hArray = self.array;
        let api = self.context.api;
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
            let mode = CUDA_TEXTURE_DESC {
                addressMode: [address; 3],
                filterMode: filter,
                flags,
                ..defaults
            };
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
        Handle(self.array.expose_provenance())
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
            if self.is_owned { (api.cuArrayDestroy)(self.array) } else { SUCCESS }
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
