//! What the driver's statuses mean for a program.

use super::table::Status;
use crate::error::ErrorKind;
use cudarc::driver::sys::CUresult::*;

pub(super) const SUCCESS: Status = CUDA_SUCCESS as Status;
pub(super) const INVALID_VALUE: Status = CUDA_ERROR_INVALID_VALUE as Status;
pub(super) const STUB_LIBRARY: Status = CUDA_ERROR_STUB_LIBRARY as Status;
pub(super) const NO_DEVICE: Status = CUDA_ERROR_NO_DEVICE as Status;
pub(super) const NOT_READY: Status = CUDA_ERROR_NOT_READY as Status;
const OUT_OF_MEMORY: Status = CUDA_ERROR_OUT_OF_MEMORY as Status;
const NOT_SUPPORTED: Status = CUDA_ERROR_NOT_SUPPORTED as Status;
const LAUNCH_TIMEOUT: Status = CUDA_ERROR_LAUNCH_TIMEOUT as Status;

// cudarc's older version features lack these three.
const CONTAINED: Status = 226;
const TENSOR_MEMORY_LEAK: Status = 721;
const MPS_CLIENT_TERMINATED: Status = 810;

/// After these, the driver refuses every call in the context.
const END_THE_CONTEXT: [Status; 5] = [
    CUDA_ERROR_DEINITIALIZED as Status,
    CUDA_ERROR_ECC_UNCORRECTABLE as Status,
    CUDA_ERROR_NVLINK_UNCORRECTABLE as Status,
    CUDA_ERROR_CONTEXT_IS_DESTROYED as Status,
    CUDA_ERROR_ASSERT as Status,
];

/// After these, `cuda.h` says, "the process must be terminated and relaunched".
const END_THE_PROCESS: [Status; 12] = [
    CONTAINED,
    CUDA_ERROR_ILLEGAL_ADDRESS as Status,
    LAUNCH_TIMEOUT,
    CUDA_ERROR_HARDWARE_STACK_ERROR as Status,
    CUDA_ERROR_ILLEGAL_INSTRUCTION as Status,
    CUDA_ERROR_MISALIGNED_ADDRESS as Status,
    CUDA_ERROR_INVALID_ADDRESS_SPACE as Status,
    CUDA_ERROR_INVALID_PC as Status,
    CUDA_ERROR_LAUNCH_FAILED as Status,
    TENSOR_MEMORY_LEAK,
    MPS_CLIENT_TERMINATED,
    CUDA_ERROR_EXTERNAL_DEVICE as Status,
];

pub(super) fn is_fatal(status: Status) -> bool {
    END_THE_PROCESS.contains(&status)
}

pub(super) fn kind(status: Status) -> ErrorKind {
    match status {
        OUT_OF_MEMORY => ErrorKind::OutOfMemory,
        NOT_SUPPORTED => ErrorKind::Unsupported,
        _ if is_fatal(status) || END_THE_CONTEXT.contains(&status) => ErrorKind::DeviceLost,
        _ => ErrorKind::Driver,
    }
}

/// The end of a message.
pub(super) fn advice(status: Status) -> &'static str {
    match status {
        LAUNCH_TIMEOUT => {
            "; a display's watchdog stopped a kernel, and CUDA works again only in a new process; \
             make each launch shorter, or use a GPU without a display"
        }
        _ if is_fatal(status) => "; CUDA works again only in a new process",
        _ => "",
    }
}
