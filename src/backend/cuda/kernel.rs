//! Loading kernels, and laying out their arguments.

use super::{
    api::{call, get, holds_handles},
    context::Context,
    device::Gpu,
};
use crate::{
    backend::{
        Bindings,
        cache::CacheEntry,
        file_size::check_room_to_compile,
        launch::{Function, Pass},
        own,
    },
    compiler::Source,
    error::{Error, Result},
};
use cudarc::driver::sys::{CUDA_KERNEL_NODE_PARAMS_v1, CUfunction, CUfunction_attribute::*};
use smallvec::SmallVec;
use std::{
    ffi::{CString, c_int, c_void},
    ptr,
    sync::{Arc, Weak},
};

struct Kernel {
    raw: CUfunction,
    /// It owns the module. A launch checks that it is the stream's, and so alive.
    context: Weak<Context>,
    max_block_threads: usize,
}

holds_handles!(Kernel);

impl Function for Kernel {
    fn max_block_threads(&self) -> usize {
        self.max_block_threads
    }
}

pub(super) fn build(
    gpu: &Gpu,
    context: &Arc<Context>,
    source: &Source,
) -> Result<Arc<dyn Function>> {
    let nvrtc = gpu.nvrtc.clone()?;
    let options = nvrtc.options(source, gpu.sm).join(" ");
    let entry = CacheEntry::new(&[&gpu.properties.driver, &options, &source.text]);
    if let Some(image) = entry.as_ref().and_then(CacheEntry::read)
        && let Ok(kernel) = load(gpu, context, &image, &source.entry)
    {
        return Ok(kernel);
    }
    check_room_to_compile(source)?;
    let image = nvrtc.compile(source, gpu.sm)?;
    entry.inspect(|entry| entry.write(&image));
    load(gpu, context, &image, &source.entry)
}

fn load(gpu: &Gpu, context: &Arc<Context>, image: &[u8], entry: &str) -> Result<Arc<dyn Function>> {
    let (api, _entered) = (context.api, context.enter()?);
    let entry = CString::new(entry).expect("an entry point is an identifier");
    // SAFETY: the image is whole, as NVRTC or the cache's checksum says, and the context keeps
    // the module loaded.
    unsafe {
        let module = get!(api, cuModuleLoadData(image.as_ptr().cast()))?;
        context.modules.lock().push(module);
        let raw = get!(api, cuModuleGetFunction(module, entry.as_ptr()))?;
        let ask = |attribute| get!(api, cuFuncGetAttribute(attribute, raw));
        // A kernel gets more than 48 KiB only if it asks.
        let dynamic_bytes =
            gpu.properties.shared_memory_bytes as c_int - ask(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        let limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        call!(api, cuFuncSetAttribute(raw, limit, dynamic_bytes))?;
        let max_block_threads = ask(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as usize;
        Ok(Arc::new(Kernel { raw, context: Arc::downgrade(context), max_block_threads }))
    }
}

/// Calls `body` with a launch in the driver's terms, whose pointers are valid meanwhile.
#[inline]
pub(super) fn with_call<R>(
    context: &Context,
    pass: &Pass,
    bindings: &Bindings,
    body: impl FnOnce(&CUDA_KERNEL_NODE_PARAMS_v1) -> Result<R>,
) -> Result<R> {
    let kernel = own::<Kernel>(&*pass.function);
    if !ptr::eq(kernel.context.as_ptr(), context) {
        return Err(Error::invalid("the kernel was built before its device was reset"));
    }
    let mut parameters = SmallVec::<[*mut c_void; 16]>::new();
    pass.for_each_arg(bindings, |_, value| {
        parameters.push(value.cast_mut());
        Ok(())
    })?;
    body(&CUDA_KERNEL_NODE_PARAMS_v1 {
        func: kernel.raw,
        gridDimX: pass.grid[0],
        gridDimY: pass.grid[1],
        gridDimZ: pass.grid[2],
        blockDimX: pass.block[0],
        blockDimY: pass.block[1],
        blockDimZ: pass.block[2],
        sharedMemBytes: pass.shared_bytes,
        kernelParams: parameters.as_mut_ptr(),
        extra: ptr::null_mut(),
    })
}
