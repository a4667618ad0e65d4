//! Building and launching OpenCL kernels.

use super::{
    OpenClDevice,
    api::{Named, Owned, enqueue},
    files, stack, sub_groups, tables,
};
use crate::{
    backend::{
        Backend, Bindings,
        cache::CacheEntry,
        file_size,
        launch::{Function, Pass},
        own,
    },
    compiler::Source,
    error::{Error, ErrorKind, Result},
};
use opencl3::{
    context::Context,
    kernel::set_kernel_arg,
    memory::{Buffer, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, ClMem},
    program::{Program, build_program},
    types::{cl_command_queue, cl_mem},
};
use parking_lot::Mutex;
use std::{
    ffi::{CString, c_void},
    mem::ManuallyDrop,
    ptr,
    sync::{Arc, Weak},
};

/// Locked from the first argument to the launch, since the arguments are the kernel's state.
pub(super) type Kernel = Mutex<Owned<opencl3::kernel::Kernel>>;

struct OpenClFunction {
    /// The device owns it.
    kernel: Weak<Kernel>,
    max_block_threads: usize,
    has_words_in_memory: bool,
    has_flat_block: bool,
}

impl Function for OpenClFunction {
    fn max_block_threads(&self) -> usize {
        self.max_block_threads
    }

    fn has_flat_block(&self) -> bool {
        self.has_flat_block
    }
}

/// `-w` keeps the runtimes that print warnings quiet.
fn options(device: &OpenClDevice, source: &Source) -> String {
    let arithmetic = if source.fast_math {
        " -cl-mad-enable"
    } else if device.description.target.features.exact_division {
        " -cl-fp32-correctly-rounded-divide-sqrt"
    } else {
        ""
    };
    // From 2.0 on, a compiler must otherwise allow for a smaller last block.
    let language = device
        .description
        .language
        .map(|major| format!(" -cl-std=CL{major}.0 -cl-uniform-work-group-size"));
    format!("-w{arithmetic}{}", language.unwrap_or_default())
}

pub(super) fn build(device: &OpenClDevice, source: &Source) -> Result<Arc<dyn Function>> {
    file_size::check_room_to_compile(source)?;
    if device.description.needs_files {
        files::open_some().map_err(|cause| file_size::no_files(source, cause))?;
    }
    let (context, properties) = (device.native_context()?, device.properties());
    let options = options(device, source);
    let entry = CacheEntry::new(&[&properties.name, &properties.driver, &options, &source.text]);
    if let Some(binary) = entry.as_ref().and_then(CacheEntry::read)
        // SAFETY: the device is in the context, and its runtime wrote these very bytes.
        && let Ok(program) = unsafe {
            Program::create_from_binary(context, &[device.native_device().id()], &[&binary])
        }
        && let Ok(function) = finish(device, &Owned::from(program), source)
    {
        return Ok(function);
    }
    let program = Program::create_from_source(context, &source.text);
    let program = Owned::from(program.of("clCreateProgramWithSource")?);
    let function = finish(device, &program, source)?;
    if let Some(entry) = entry
        && let Ok(binaries) = program.get_binaries()
        && let Some(binary) = binaries.iter().find(|binary| !binary.is_empty())
    {
        entry.write(binary);
    }
    Ok(function)
}

fn finish(device: &OpenClDevice, program: &Program, source: &Source) -> Result<Arc<dyn Function>> {
    const INFO: &str = "clGetKernelWorkGroupInfo";
    let id = device.native_device().id();
    let options = CString::new(options(device, source)).expect("no option has a zero byte");
    // `Program::build` would keep the kernel's name, which `Owned` does not free.
    let built = build_program(program.get(), &[id], &options, None, ptr::null_mut());
    built.of("clBuildProgram").map_err(|cause| {
        let (driver, entry) = (&device.properties().driver, &source.entry);
        let log = program.get_build_log(id).unwrap_or_default();
        Error::new(ErrorKind::Compile, format!("{driver} cannot compile `{entry}`: {cause}\n{log}"))
    })?;
    let kernel = opencl3::kernel::Kernel::create(program, &source.entry);
    let kernel = Owned::from(kernel.of("clCreateKernel")?);
    let mut max_block_threads = kernel.get_work_group_size(id).of(INFO)?;
    // NVIDIA answers 256 for any kernel, although it fits one to the block that it requires.
    if device.description.is_nvidia {
        let required = kernel.get_compile_work_group_size(id).of(INFO)?.into_iter().product();
        max_block_threads = max_block_threads.max(required);
    }
    if device.description.runs_on_host {
        max_block_threads = max_block_threads.min(stack::max_threads(source)?);
    }
    if let Some(block) = source.flat_block {
        sub_groups::verify(id, device.description.target, &kernel, block)?;
        max_block_threads = max_block_threads.min(device.properties().max_block_extent[2]);
    }
    if !source.tables.is_empty() {
        tables::bind(device, &kernel, &source.tables)?;
    }
    let kernel = Arc::new(Mutex::new(kernel));
    let function = OpenClFunction {
        kernel: Arc::downgrade(&kernel),
        has_words_in_memory: source.has_words_in_memory,
        has_flat_block: source.flat_block.is_some(),
        max_block_threads,
    };
    device.kernels.lock().push(kernel);
    Ok(Arc::new(function))
}

#[cold]
fn in_memory(kernel: &opencl3::kernel::Kernel, words: &[u64]) -> Result<Owned<Buffer<u8>>> {
    let context = ManuallyDrop::new(Context::new(kernel.context().of("clGetKernelInfo")?, &[]));
    let (flags, start) = (CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, words.as_ptr().cast_mut());
    // SAFETY: the kernel keeps its context alive, and the words are only read, during the call.
    let buffer = unsafe { Buffer::create(&context, flags, size_of_val(words), start.cast()) };
    buffer.of("clCreateBuffer").map(Owned::from)
}

/// # Safety
/// As for [`Stream::enqueue`](crate::backend::Stream::enqueue), on a queue of the kernel's device.
pub(super) unsafe fn launch(
    queue: cl_command_queue,
    pass: &Pass,
    bindings: &Bindings,
) -> Result<()> {
    let function = own::<OpenClFunction>(&*pass.function);
    let kernel = function.kernel.upgrade();
    let kernel = kernel.expect("a queue keeps its device, and so its kernels, alive");
    let kernel = kernel.lock();
    let mut count = 0;
    let mut set = |bytes: usize, value: *const c_void| {
        count += 1;
        // SAFETY: each call below gives a value of this size, or null for local memory.
        unsafe { set_kernel_arg(kernel.get(), count - 1, bytes, value) }.of("clSetKernelArg")
    };
    // The command keeps this alive.
    let words =
        function.has_words_in_memory.then(|| in_memory(&kernel, &pass.words)).transpose()?;
    pass.for_each_arg(bindings, |bytes, value| match &words {
        Some(words) if value == pass.words.as_ptr().cast() => {
            set(size_of::<cl_mem>(), ptr::from_ref(&words.get()).cast())
        }
        _ => set(bytes, value),
    })?;
    if pass.entry_point.has_shared {
        set(pass.shared_bytes as usize, ptr::null())?;
    }
    let local = pass.block.map(|threads| threads as usize);
    let global = [0, 1, 2].map(|axis| local[axis] * pass.grid[axis] as usize);
    // SAFETY: every argument is set, and the caller vouches for the memory behind them.
    unsafe {
        enqueue!(clEnqueueNDRangeKernel(
            queue,
            kernel.get(),
            3,
            ptr::null(),
            global.as_ptr(),
            local.as_ptr()
        ))
    }
}
