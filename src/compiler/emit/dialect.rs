//! What CUDA C++ and OpenCL C spell differently.

use super::Emitter;
use crate::compiler::{
    ir::{AtomicOp, FenceScope, UnaryOp, Vote},
    types::Type,
};

const CUDA: &str = r#"typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;
typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64; typedef float f32;
#define KERNEL extern "C" __global__ void
#define FUNCTION static __device__ __forceinline__
#define TABLE static __device__ const
#define GLOBAL
#define LOCAL
#define BLOCK_VARIABLE __shared__
#define RESTRICT __restrict__
#define BARRIER() __syncthreads()
#define THREAD(axis) threadIdx.axis
#define THREADS(axis) blockDim.axis
#define BLOCK(axis) blockIdx.axis
#define BLOCKS(axis) gridDim.axis
#define AS_f32(x) __uint_as_float(x)
#define AS_u32(x) __float_as_uint(x)
#define AS_f64(x) __longlong_as_double((i64)(x))
#define AS_u64(x) ((u64)__double_as_longlong(x))
#define CLAIM(word, value) (atomicCAS((u32*)(word), 0u, value) == 0u)
"#;

const OPENCL: &str = "typedef uchar u8; typedef ushort u16; typedef uint u32; typedef ulong u64;
typedef char i8; typedef short i16; typedef int i32; typedef long i64; typedef float f32;
#define KERNEL kernel void
#define FUNCTION static inline __attribute__((always_inline))
#define TABLE constant
#define GLOBAL global
#define LOCAL local
#define BLOCK_VARIABLE local
#define RESTRICT restrict
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define AXIS_x 0
#define AXIS_y 1
#define AXIS_z 2
#define THREAD(axis) (u32)get_local_id(AXIS_##axis)
#define THREADS(axis) (u32)get_local_size(AXIS_##axis)
#define BLOCK(axis) (u32)get_group_id(AXIS_##axis)
#define BLOCKS(axis) (u32)get_num_groups(AXIS_##axis)
#define AS_f32(x) as_float((u32)(x))
#define AS_u32(x) as_uint(x)
#define AS_f64(x) as_double((u64)(x))
#define AS_u64(x) as_ulong(x)
#define CLAIM(word, value) (atomic_cmpxchg((volatile global u32*)(word), 0u, value) == 0u)
";

/// The record may be in host memory, so it is read before it is contended for.
const COMMON: &str =
    "#define THREAD_IN_BLOCK ((THREAD(z) * THREADS(y) + THREAD(y)) * THREADS(x) + THREAD(x))
#define THREADS_IN_BLOCK (THREADS(z) * THREADS(y) * THREADS(x))
#define HAS_FAULTED() (*(volatile GLOBAL u32*)fault != 0u)
";

impl Emitter<'_> {
    pub(super) fn prelude(&self) -> String {
        let (usage, is_opencl) = (&self.program.usage, !self.is_cuda());
        let reduces_f64 =
            self.specialisation.reduction.is_some_and(|own| own.program.usage.uses_f64);
        let uses_f64 = usage.uses_f64 || self.specialisation.widens_division || reduces_f64;
        let words = format!("typedef struct {{ u64 at[{}]; }} Words;\n", self.program.words);
        let parts = [
            (is_opencl && !self.program.fast_math, "#pragma OPENCL FP_CONTRACT OFF\n"),
            (is_opencl && uses_f64, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"),
            (
                is_opencl && usage.uses_atomics64,
                "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n",
            ),
            (true, if is_opencl { OPENCL } else { CUDA }),
            (uses_f64, "typedef double f64;\n"),
            (true, COMMON),
            (true, &words),
        ];
        parts.into_iter().filter(|part| part.0).map(|part| part.1).collect()
    }

    /// Calls a function that is defined on first use, from its parameters and body.
    fn helper(
        &mut self,
        result: Type,
        name: &str,
        params: &str,
        body: &str,
        args: &[String],
    ) -> String {
        self.helpers
            .entry(name.to_owned())
            .or_insert_with(|| format!("FUNCTION {result} {name}({params}) {{\n  {body}\n}}"));
        format!("{name}({})", args.join(", "))
    }

    pub(super) fn math(&self, name: &str, ty: Type, args: &[String]) -> String {
        let suffix = if self.is_cuda() && ty == Type::F32 { "f" } else { "" };
        let call = format!("{name}{suffix}({})", args.join(", "));
        // PoCL's library casts such arguments to integers. Where one turns out to be a constant,
        // its optimiser takes that for undefined behaviour and drops the code around the call.
        match (name, args) {
            _ if self.has_ptx() => call,
            ("rint", [x]) => {
                let whole = if ty == Type::F32 { "0x1p23f" } else { "0x1p52" };
                format!("fabs({x}) < {whole} ? {call} : {x}")
            }
            ("fabs" | "sqrt", _) => call,
            (_, [x]) => format!("{x} == {x} ? {call} : {x}"),
            _ => call,
        }
    }

    pub(super) fn bit_operation(&mut self, op: UnaryOp, ty: Type, value: String) -> String {
        let wide = if ty.bytes() == 8 { "ll" } else { "" };
        match (op, self.is_cuda()) {
            (UnaryOp::CountOnes, true) => format!("(u32)__popc{wide}({value})"),
            (UnaryOp::CountOnes, false) => format!("(u32)popcount({value})"),
            (UnaryOp::LeadingZeros, true) => format!("(u32)__clz{wide}({value})"),
            (UnaryOp::LeadingZeros, false) => format!("(u32)clz({value})"),
            (UnaryOp::FromHalf, true) => {
                let body = r#"f32 x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits)); return x;"#;
                self.helper(Type::F32, "from_half", "u16 bits", body, &[value])
            }
            (UnaryOp::FromHalf, false) => self.helper(
                Type::F32,
                "from_half",
                "u16 bits",
                "return vload_half(0, (const half*)&bits);",
                &[value],
            ),
            (_, true) => {
                let body = r#"u16 bits; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); return bits;"#;
                self.helper(Type::U16, "to_half", "f32 x", body, &[value])
            }
            (_, false) => self.helper(
                Type::U16,
                "to_half",
                "f32 x",
                "u16 bits; vstore_half_rte(x, 0, (half*)&bits); return bits;",
                &[value],
            ),
        }
    }

    /// A `u32` as it is, of which NVIDIA's compiler then knows nothing.
    pub(super) fn opaque(&mut self, value: String) -> String {
        let body = r#"u32 same; asm("mov.b32 %0, %1;" : "=r"(same) : "r"(value)); return same;"#;
        self.helper(Type::U32, "opaque", "u32 value", body, &[value])
    }

    pub(super) fn multiply_high(&self, ty: Type, a: &str, b: &str) -> String {
        match (self.is_cuda(), ty.is_signed()) {
            (true, true) => format!("__mul64hi({a}, {b})"),
            (true, false) => format!("__umul64hi({a}, {b})"),
            (false, _) => format!("mul_hi({a}, {b})"),
        }
    }

    /// `args` are the address, then the values.
    pub(super) fn atomic(
        &mut self,
        op: AtomicOp,
        ty: Type,
        address_space: &str,
        args: &[String],
    ) -> String {
        let (bits, is_wide) = (ty.unsigned(), ty.bytes() == 8);
        let native = |emitter: &Self, op: AtomicOp, ty: Type, values: &str| {
            let (cuda, opencl) = match op {
                AtomicOp::Add => ("Add", "add"),
                AtomicOp::Min => ("Min", "min"),
                AtomicOp::Max => ("Max", "max"),
                AtomicOp::And => ("And", "and"),
                AtomicOp::Or => ("Or", "or"),
                AtomicOp::Xor => ("Xor", "xor"),
                AtomicOp::Swap => ("Exch", "xchg"),
                AtomicOp::CompareSwap => ("CAS", "cmpxchg"),
            };
            match emitter.is_cuda() {
                true => format!("atomic{cuda}(({ty}*)at, {values})"),
                false => format!(
                    "{}_{opencl}((volatile {address_space} {ty}*)at, {values})",
                    if is_wide { "atom" } else { "atomic" }
                ),
            }
        };
        // Compares bits, so that a NaN ends the loop.
        let retrying = |emitter: &Self, new: &str| {
            let (old, new) = if ty.is_float() {
                (format!("AS_{ty}(seen)"), format!("AS_{bits}({new})"))
            } else {
                ("seen".into(), new.into())
            };
            let exchange =
                native(emitter, AtomicOp::CompareSwap, bits, &format!("expected, ({bits})({new})"));
            format!(
                "{bits} seen = *(volatile {address_space} {bits}*)at, expected; {ty} old;\n  \
                 do {{ expected = seen; old = {old}; seen = {exchange}; }} while (seen != expected);\n  return old;"
            )
        };
        let body = match op {
            // CUDA's own flushes subnormals, which a sum with this large a term cannot involve.
            AtomicOp::Add if ty == Type::F32 && self.is_cuda() => {
                format!(
                    "if (!(fabsf(value) < 1e-29f)) return atomicAdd((f32*)at, value);\n  {}",
                    retrying(self, "old + value")
                )
            }
            AtomicOp::Add if ty == Type::F64 && self.is_cuda() => {
                format!(
                    "#if __CUDA_ARCH__ >= 600\n  return atomicAdd((f64*)at, value);\n  #else\n  {}\n  #endif",
                    retrying(self, "old + value")
                )
            }
            AtomicOp::Add if ty.is_float() => retrying(self, "old + value"),
            // OpenCL's basic 64-bit atomics lack these.
            AtomicOp::Min | AtomicOp::Max if is_wide && !self.is_cuda() => retrying(
                self,
                if op == AtomicOp::Min { "min(old, value)" } else { "max(old, value)" },
            ),
            AtomicOp::And if is_wide && !self.is_cuda() => retrying(self, "old & value"),
            AtomicOp::Or if is_wide && !self.is_cuda() => retrying(self, "old | value"),
            AtomicOp::Xor if is_wide && !self.is_cuda() => retrying(self, "old ^ value"),
            AtomicOp::Min | AtomicOp::Max => format!("return {};", native(self, op, ty, "value")),
            AtomicOp::CompareSwap => format!(
                "return ({ty}){};",
                native(self, op, bits, &format!("({bits})value, ({bits})replacement"))
            ),
            _ => format!("return ({ty}){};", native(self, op, bits, &format!("({bits})value"))),
        };
        let replacement =
            if op == AtomicOp::CompareSwap { format!(", {ty} replacement") } else { String::new() };
        let name = format!("atomic_{op:?}_{ty}_{address_space}").to_lowercase();
        self.helper(
            ty,
            &name,
            &format!("{address_space} char* at, {ty} value{replacement}"),
            &body,
            args,
        )
    }

    pub(super) fn fence(&self, scope: FenceScope) -> &'static str {
        match (scope, self.has_ptx()) {
            (FenceScope::Block, true) => r#"asm volatile("membar.cta;" ::: "memory");"#,
            (FenceScope::Device, true) => r#"asm volatile("membar.gl;" ::: "memory");"#,
            (FenceScope::Block, false) => "mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
            (FenceScope::Device, false) => {
                "\n#ifdef __opencl_c_atomic_scope_device\n\
                 atomic_work_item_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device);\n\
                 #else\nmem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n#endif"
            }
        }
    }

    pub(super) fn warp_size(&self) -> usize {
        self.specialisation.target.warps.size()
    }

    pub(super) fn warp_barrier(&self) -> &'static str {
        if self.has_ptx() {
            r#"asm volatile("bar.warp.sync %0;" :: "r"(lanes) : "memory");"#
        } else {
            ";"
        }
    }

    pub(super) fn shuffle(&mut self, value: String, lane: String) -> String {
        if !self.has_ptx() {
            return value;
        }
        let body = r#"asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, %2;" : "+r"(value) : "r"(lane), "r"(lanes)); return value;"#;
        self.helper(
            Type::U32,
            "warp_shuffle",
            "u32 value, u32 lane, u32 lanes",
            body,
            &[value, lane, "lanes".into()],
        )
    }

    pub(super) fn vote(&mut self, vote: Vote, holds: String) -> String {
        if vote == Vote::SameByte {
            return self.same_byte(holds);
        }
        if !self.has_ptx() {
            return holds;
        }
        let body = r#"u32 ballot; asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, %2; }" : "=r"(ballot) : "r"(holds), "r"(lanes)); return ballot;"#;
        let holds = if vote == Vote::All { format!("!{holds}") } else { holds };
        let ballot = self.helper(
            Type::U32,
            "warp_ballot",
            "u32 holds, u32 lanes",
            body,
            &[holds, "lanes".into()],
        );
        match vote {
            Vote::Any => format!("{ballot} != 0u"),
            Vote::All => format!("{ballot} == 0u"),
            Vote::Ballot | Vote::SameByte => ballot,
        }
    }

    /// A vote for each bit. The same votes in C compile to twice the instructions, and with a
    /// predicated `not` in place of `selp`, NVIDIA's assembler can run out of predicates.
    fn same_byte(&mut self, value: String) -> String {
        if !self.has_ptx() {
            return "1u".into();
        }
        let vote = |bit| {
            format!(
                "and.b32 m, %1, {}; setp.ne.u32 p, m, 0; vote.sync.ballot.b32 m, p, %2; selp.b32 n, 0, -1, p; lop3.b32 %0, %0, m, n, 0x60; ",
                1 << bit
            )
        };
        let votes: String = (0..8).map(vote).collect();
        let body = format!(
            r#"u32 same; asm volatile("{{ .reg .pred p; .reg .b32 m, n; mov.b32 %0, -1; {votes}}}" : "=r"(same) : "r"(value), "r"(lanes)); return same;"#
        );
        self.helper(
            Type::U32,
            "warp_same_byte",
            "u32 value, u32 lanes",
            &body,
            &[value, "lanes".into()],
        )
    }
}
