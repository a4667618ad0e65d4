//! CUDA C++, as NVRTC takes it without any header.

use super::{
    dialect::{Dialect, Helpers, Image, Needs},
    ptx,
};
use crate::{
    Residents,
    image::ImageParameter,
    ir::{AtomicOp, FenceScope, Native, Sampling, UnaryOp},
    types::Type,
};

const PRELUDE: &str = r#"typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;
typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64; typedef float f32;
#define KERNEL extern "C" __global__ void
#define FUNCTION static __device__ __forceinline__
#define TABLE static __device__ const
#define GLOBAL
#define LOCAL
#define BLOCK_VARIABLE __shared__
#define RESTRICT __restrict__
#define BARRIER() __syncthreads()
#define AS_f32(x) __uint_as_float(x)
#define AS_u32(x) __float_as_uint(x)
#define AS_f64(x) __longlong_as_double((i64)(x))
#define AS_u64(x) ((u64)__double_as_longlong(x))
"#;

pub(super) struct Cuda;

impl Dialect for Cuda {
    fn prelude(&self, _: Needs) -> String {
        PRELUDE.into()
    }

    fn long(&self) -> &'static str {
        "ll"
    }

    fn table_bytes(&self) -> usize {
        usize::MAX
    }

    fn block_attribute(
        &self,
        threads: Option<[usize; 3]>,
        residents: Option<Residents>,
    ) -> Option<String> {
        Some(match residents {
            Some(Residents { blocks, threads }) => {
                format!("__launch_bounds__({threads}, {blocks})")
            }
            None => format!("__launch_bounds__({})", threads?.iter().product::<usize>()),
        })
    }

    fn streaming_load(&self) -> Option<&'static str> {
        Some("__ldcs")
    }

    fn assumption(&self, holds: &str) -> Option<String> {
        Some(format!("__builtin_assume({holds});"))
    }

    fn shared_memory(&self) -> (Option<&'static str>, &'static str) {
        (None, "extern __shared__ __align__(16) char shared[];")
    }

    fn image_type(&self, _: ImageParameter) -> Option<String> {
        None
    }

    fn vector(
        &self,
        helpers: &mut Helpers,
        ty: Type,
        lanes: usize,
    ) -> (String, fn(usize) -> String) {
        (helpers.pack(self, ty, lanes), |lane| format!("lane[{lane}]"))
    }

    fn aligned(&self, bytes: usize) -> String {
        format!("__align__({bytes})")
    }

    fn native(&self, which: Native, axis: usize) -> String {
        let name = match which {
            Native::Thread => "threadIdx",
            Native::Threads => "blockDim",
            Native::Block => "blockIdx",
            Native::Blocks => "gridDim",
        };
        format!("{name}.{}", ["z", "y", "x"][axis])
    }

    fn math(&self, name: &str, ty: Type) -> String {
        format!("{name}{}", if ty == Type::F32 { "f" } else { "" })
    }

    fn bit_operation(&self, helpers: &mut Helpers, op: UnaryOp, from: Type, value: &str) -> String {
        let wide = if from.bytes() == 8 { "ll" } else { "" };
        match op {
            UnaryOp::CountOnes => format!("(u32)__popc{wide}({value})"),
            UnaryOp::LeadingZeros => format!("(u32)__clz{wide}({value})"),
            UnaryOp::FromHalf => {
                let body = r#"f32 x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits)); return x;"#;
                helpers.call(Type::F32, "from_half", "u16 bits", body, value)
            }
            _ => {
                let body = r#"u16 bits; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); return bits;"#;
                helpers.call(Type::U16, "to_half", "f32 x", body, value)
            }
        }
    }

    fn multiply_high(&self, ty: Type) -> &'static str {
        if ty.is_signed() { "__mul64hi" } else { "__umul64hi" }
    }

    fn atomic(&self, op: AtomicOp, _: Type) -> String {
        match op {
            AtomicOp::Swap => "atomicExch".into(),
            AtomicOp::CompareSwap => "atomicCAS".into(),
            _ => format!("atomic{op:?}"),
        }
    }

    fn atomic_qualifier(&self) -> &'static str {
        ""
    }

    fn fence(&self, scope: FenceScope) -> &'static str {
        if scope == FenceScope::Block { "__threadfence_block();" } else { "__threadfence();" }
    }

    fn counting_barrier(&self, holds: &str) -> Option<String> {
        Some(format!("(u32)__syncthreads_count({holds})"))
    }

    fn read_pixel(
        &self,
        helpers: &mut Helpers,
        image: Image,
        sampling: Sampling,
        channel: u8,
    ) -> String {
        if sampling != Sampling::Exact {
            return ptx::texture(helpers, image.handle, Type::F32, channel, image.at);
        }
        let centres = Vec::from_iter(image.at.iter().map(|at| format!("(f32)(u32){at} + 0.5f")));
        ptx::texture(
            helpers,
            image.handle,
            image.parameter.format.channel.fetched(),
            channel,
            &centres,
        )
    }

    fn write_pixel(&self, helpers: &mut Helpers, image: Image, channels: &[String]) -> String {
        ptx::surface(helpers, image.handle, image.parameter.format, image.at, channels)
    }
}
