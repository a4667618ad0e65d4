//! OpenCL C, as version 1.2 has it.

use super::dialect::{Dialect, Helpers, Image, Needs};
use crate::{
    Residents,
    image::{Channel, ImageParameter},
    ir::{AtomicOp, FenceScope, Native, Sampling, UnaryOp},
    types::Type,
};

const PRELUDE: &str = "typedef uchar u8; typedef ushort u16; typedef uint u32; typedef ulong u64;
typedef char i8; typedef short i16; typedef int i32; typedef long i64; typedef float f32;
#define KERNEL kernel void
#define FUNCTION static inline __attribute__((always_inline))
#define TABLE constant
#define GLOBAL global
#define LOCAL local
#define BLOCK_VARIABLE local
#define RESTRICT restrict
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define AS_f32(x) as_float((u32)(x))
#define AS_u32(x) as_uint(x)
#define AS_f64(x) as_double((u64)(x))
#define AS_u64(x) as_ulong(x)
";

pub(super) struct OpenCl;

impl Dialect for OpenCl {
    fn prelude(&self, needs: Needs) -> String {
        let parts = [
            (needs.exact_arithmetic, "#pragma OPENCL FP_CONTRACT OFF\n"),
            (needs.f64, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"),
            (needs.atomics64, "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n"),
            (true, PRELUDE),
        ];
        parts.into_iter().filter(|part| part.0).map(|part| part.1).collect()
    }

    fn long(&self) -> &'static str {
        "l"
    }

    /// The standard promises 64 KiB of constant memory. NVIDIA's has no more, and uses some itself.
    fn table_bytes(&self) -> usize {
        60 << 10
    }

    fn block_attribute(&self, threads: Option<[usize; 3]>, _: Option<Residents>) -> Option<String> {
        threads.map(|[x, y, z]| format!("__attribute__((reqd_work_group_size({x}, {y}, {z})))"))
    }

    fn streaming_load(&self) -> Option<&'static str> {
        None
    }

    fn assumption(&self, _: &str) -> Option<String> {
        None
    }

    fn shared_memory(&self) -> (Option<&'static str>, &'static str) {
        (Some("LOCAL ulong2* shared_memory"), "LOCAL char* shared = (LOCAL char*)shared_memory;")
    }

    fn image_type(&self, image: ImageParameter) -> Option<String> {
        Some(format!(
            "{}_only image{}d_t",
            if image.is_written { "write" } else { "read" },
            image.rank
        ))
    }

    /// The language's own types, unlike an aligned struct, are sure to move as one.
    fn vector(&self, _: &mut Helpers, ty: Type, lanes: usize) -> (String, fn(usize) -> String) {
        let scalar = match ty {
            Type::F32 => "float",
            Type::F64 => "double",
            _ => ["char", "short", "int", "long"][ty.bytes().ilog2() as usize],
        };
        let sign = if ty.is_signed() || ty.is_float() { "" } else { "u" };
        (format!("{sign}{scalar}{lanes}"), |lane| format!("s{lane:x}"))
    }

    fn aligned(&self, bytes: usize) -> String {
        format!("__attribute__((aligned({bytes})))")
    }

    fn native(&self, which: Native, axis: usize) -> String {
        let name = match which {
            Native::Thread => "local_id",
            Native::Threads => "local_size",
            Native::Block => "group_id",
            Native::Blocks => "num_groups",
        };
        format!("(u32)get_{name}({})", 2 - axis)
    }

    fn math(&self, name: &str, _: Type) -> String {
        name.into()
    }

    fn bit_operation(&self, helpers: &mut Helpers, op: UnaryOp, _: Type, value: &str) -> String {
        match op {
            UnaryOp::CountOnes => format!("(u32)popcount({value})"),
            UnaryOp::LeadingZeros => format!("(u32)clz({value})"),
            UnaryOp::FromHalf => {
                let body = "return vload_half(0, (const half*)&bits);";
                helpers.call(Type::F32, "from_half", "u16 bits", body, value)
            }
            _ => {
                let body = "u16 bits; vstore_half_rte(x, 0, (half*)&bits); return bits;";
                helpers.call(Type::U16, "to_half", "f32 x", body, value)
            }
        }
    }

    fn multiply_high(&self, _: Type) -> &'static str {
        "mul_hi"
    }

    fn atomic(&self, op: AtomicOp, ty: Type) -> String {
        let name = match op {
            AtomicOp::Swap => "xchg".into(),
            AtomicOp::CompareSwap => "cmpxchg".into(),
            _ => format!("{op:?}").to_lowercase(),
        };
        format!("{}_{name}", if ty.bytes() == 8 { "atom" } else { "atomic" })
    }

    fn atomic_qualifier(&self) -> &'static str {
        "volatile "
    }

    fn fence(&self, scope: FenceScope) -> &'static str {
        match scope {
            FenceScope::Block => "mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
            FenceScope::Device => {
                "\n#if __OPENCL_C_VERSION__ == 200 || __OPENCL_C_VERSION__ > 200 && defined __opencl_c_atomic_scope_device\n\
                 atomic_work_item_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device);\n\
                 #else\nmem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n#endif"
            }
        }
    }

    fn counting_barrier(&self, _: &str) -> Option<String> {
        None
    }

    fn read_pixel(
        &self,
        helpers: &mut Helpers,
        image: Image,
        sampling: Sampling,
        channel: u8,
    ) -> String {
        let (sampler, mode) = match sampling {
            Sampling::Clamped => ("clamping_sampler", "FALSE | CLK_ADDRESS_CLAMP_TO_EDGE"),
            Sampling::Repeated => ("repeating_sampler", "TRUE | CLK_ADDRESS_REPEAT"),
            Sampling::Exact => {
                let (stored, at) = (image.parameter.format.channel, coordinates(&image, "int"));
                let read =
                    format!("read_image{}({}, {at}).s{channel}", colour(stored).0, image.name);
                let Channel::Unorm(ty) = stored else { return read };
                return format!("(u32)({read} * {}.0f + 0.5f)", ty.limits().1);
            }
        };
        let flags = format!("CLK_FILTER_LINEAR | CLK_NORMALIZED_COORDS_{mode}");
        helpers.define(sampler, format!("constant sampler_t {sampler} = {flags};"));
        format!(
            "read_imagef({}, {sampler}, {}).s{channel}",
            image.name,
            coordinates(&image, "float")
        )
    }

    fn write_pixel(&self, helpers: &mut Helpers, image: Image, channels: &[String]) -> String {
        if image.at.len() == 3 {
            let pragma = "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable";
            helpers.define("3d_image_writes", pragma.into());
        }
        let stored = image.parameter.format.channel;
        let convert = |value: &String| match stored {
            Channel::Unorm(ty) => format!("(f32){value} * (1.0f / {}.0f)", ty.limits().1),
            Channel::Half => self.bit_operation(helpers, UnaryOp::FromHalf, Type::U16, value),
            _ => value.clone(),
        };
        let (suffix, scalar) = colour(stored);
        let pixel = padded(scalar, &Vec::from_iter(channels.iter().map(convert)), 4);
        format!("write_image{suffix}({}, {}, {pixel})", image.name, coordinates(&image, "int"))
    }
}

/// The suffix of the image functions for a channel, and the scalar that they take.
fn colour(channel: Channel) -> (&'static str, &'static str) {
    match channel {
        Channel::Integer(ty) if ty.is_signed() => ("i", "int"),
        Channel::Integer(_) => ("ui", "uint"),
        _ => ("f", "float"),
    }
}

fn coordinates(image: &Image, scalar: &str) -> String {
    padded(scalar, image.at, image.at.len().next_power_of_two())
}

/// A vector of this scalar type, padded with zeros to a length that the image functions take.
fn padded(scalar: &str, parts: &[String], len: usize) -> String {
    let parts = parts.iter().map(|part| format!("({scalar})({part})"));
    let parts: Vec<_> = parts.chain(std::iter::repeat(format!("({scalar})0"))).take(len).collect();
    if len == 1 { parts.concat() } else { format!("({scalar}{len})({})", parts.join(", ")) }
}
