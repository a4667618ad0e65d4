//! Building and launching OpenCL kernels.

use super::{
    OpenClDevice,
    api::{Named, Object, enqueue, kind},
    files, stack,
};
use crate::{
    backend::{
        Backend, Bindings,
        cache::CacheEntry,
        launch::{Function, Pass},
        own,
    },
    compiler::Source,
    error::{Error, ErrorKind, Result},
};
use cl3::{ext::*, kernel::*, program::*};
use parking_lot::Mutex;
use std::{
    ffi::{CStr, CString, c_void},
    ptr,
    sync::{Arc, Weak},
};

/// Locked from the first argument to the launch, since the arguments are the kernel's state.
pub(super) type Kernel = Mutex<Object<kind::Kernel>>;

struct OpenClFunction {
    /// The device owns it.
    kernel: Weak<Kernel>,
    max_block_threads: usize,
}

impl Function for OpenClFunction {
    fn max_block_threads(&self) -> usize {
        self.max_block_threads
    }
}

/// No `-cl-std` fits every runtime. `-w` keeps those that print warnings quiet.
fn options(device: &OpenClDevice, source: &Source) -> &'static CStr {
    if source.fast_math {
        c"-w -cl-mad-enable"
    } else if device.description.target.features.exact_division {
        c"-w -cl-fp32-correctly-rounded-divide-sqrt"
    } else {
        c"-w"
    }
}

pub(super) fn build(device: &OpenClDevice, source: &Source) -> Result<Arc<dyn Function>> {
    if device.description.is_pocl {
        files::check_room(source)?;
    }
    let (context, properties) = (device.native_context()?.raw(), device.properties());
    let options = options(device, source).to_string_lossy();
    let entry = CacheEntry::new(&[&properties.name, &properties.driver, &options, &source.text]);
    if let Some(binary) = entry.as_ref().and_then(CacheEntry::read)
        // SAFETY: the device is in the context, and its runtime wrote these very bytes.
        && let Ok(program) = unsafe {
            create_program_with_binary(context, &[device.native_device().raw()], &[&binary])
                .map(|raw| Object::adopt(raw))
        }
        && let Ok(function) = finish(device, &program, source)
    {
        return Ok(function);
    }
    let raw =
        create_program_with_source(context, &[&source.text]).of("clCreateProgramWithSource")?;
    // SAFETY: the program is new.
    let program = unsafe { Object::adopt(raw) };
    let function = finish(device, &program, source)?;
    if let Some(entry) = entry
        && let Ok(binaries) = get_program_info(program.raw(), CL_PROGRAM_BINARIES)
        && let Some(binary) = binaries.to_vec_vec_uchar().iter().find(|binary| !binary.is_empty())
    {
        entry.write(binary);
    }
    Ok(function)
}

fn finish(
    device: &OpenClDevice,
    program: &Object<kind::Program>,
    source: &Source,
) -> Result<Arc<dyn Function>> {
    let (program, id) = (program.raw(), device.native_device().raw());
    let built = build_program(program, &[id], options(device, source), None, ptr::null_mut());
    built.of("clBuildProgram").map_err(|cause| {
        let log = get_program_build_info(program, id, CL_PROGRAM_BUILD_LOG).map(String::from);
        let (driver, entry, log) =
            (&device.properties().driver, &source.entry, log.unwrap_or_default());
        Error::new(ErrorKind::Compile, format!("{driver} cannot compile `{entry}`: {cause}\n{log}"))
    })?;
    let entry = CString::new(&*source.entry).expect("an entry point is an identifier");
    // SAFETY: the kernel is new.
    let kernel = unsafe { Object::adopt(create_kernel(program, &entry).of("clCreateKernel")?) };
    let threads = get_kernel_work_group_info(kernel.raw(), id, CL_KERNEL_WORK_GROUP_SIZE);
    let mut max_block_threads = threads.of("clGetKernelWorkGroupInfo")?.to_size();
    // NVIDIA answers 256 for any kernel, although it fits one to the block that it requires.
    if device.description.is_nvidia {
        let block = get_kernel_work_group_info(kernel.raw(), id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
        let required = block.of("clGetKernelWorkGroupInfo")?.to_vec_size().into_iter().product();
        max_block_threads = max_block_threads.max(required);
    }
    if device.description.device_type & CL_DEVICE_TYPE_CPU != 0 {
        max_block_threads = max_block_threads.min(stack::max_threads(source));
    }
    let kernel = Arc::new(Mutex::new(kernel));
    let function = OpenClFunction { kernel: Arc::downgrade(&kernel), max_block_threads };
    device.kernels.lock().push(kernel);
    Ok(Arc::new(function))
}

/// # Safety
/// As for [`Stream::enqueue`](crate::backend::Stream::enqueue), on a queue of the kernel's device.
pub(super) unsafe fn launch(
    queue: cl_command_queue,
    pass: &Pass,
    bindings: &Bindings,
) -> Result<()> {
    let kernel = own::<OpenClFunction>(&*pass.function).kernel.upgrade();
    let kernel = kernel.expect("a queue keeps its device, and so its kernels, alive");
    let kernel = kernel.lock();
    let mut count = 0;
    let mut set = |bytes: usize, value: *const c_void| {
        count += 1;
        // SAFETY: each call below gives a value of this size, or null for local memory.
        unsafe { set_kernel_arg(kernel.raw(), count - 1, bytes, value) }.of("clSetKernelArg")
    };
    pass.for_each_arg(bindings, &mut set)?;
    if pass.entry_point.has_shared {
        set(pass.shared_bytes as usize, ptr::null())?;
    }
    let local = pass.block.map(|threads| threads as usize);
    let global = [0, 1, 2].map(|axis| local[axis] * pass.grid[axis] as usize);
    // SAFETY: every argument is set, and the caller vouches for the memory behind them.
    unsafe {
        enqueue!(clEnqueueNDRangeKernel(
            queue,
            kernel.raw(),
            3,
            ptr::null(),
            global.as_ptr(),
            local.as_ptr()
        ))
    }
}
