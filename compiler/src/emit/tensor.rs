//! Tensor cores and background copies, as PTX inside CUDA C++.

use super::{Emitter, put};
use crate::{
    ir::{Operand, Temp, Tensor, TensorInput, TensorOp},
    types::Type,
};

const PLACE: &str = "#define PLACE(offset) ((u32)__cvta_generic_to_shared(shared) + (u32)(offset))";
/// A matrix in rows of 128 swizzled bytes. Each 8 rows take 1 KiB, and the next 128 bytes of a row are 8 KiB on.
const DESCRIPTOR: &str =
    "#define DESCRIPTOR(offset) (0x4000004002000000ull | ((PLACE(offset) & 0x3ffffu) >> 4))";

/// The depth of one instruction, and the types of its sums and inputs.
fn spelling(input: TensorInput) -> (usize, &'static str, &'static str) {
    match input {
        TensorInput::F16 => (16, "f32", "f16"),
        TensorInput::Bf16 => (16, "f32", "bf16"),
        TensorInput::Tf32 => (8, "f32", "tf32"),
        TensorInput::I8 => (32, "s32", "s8"),
        TensorInput::F64 => (4, "f64", "f64"),
    }
}

fn constraint(ty: Type) -> char {
    match ty {
        Type::F32 => 'f',
        Type::F64 => 'd',
        Type::U64 => 'l',
        _ => 'r',
    }
}

/// Such as `{%4, %5}`.
fn vector(first: usize, len: usize) -> String {
    format!("{{{}}}", Vec::from_iter((first..first + len).map(|at| format!("%{at}"))).join(", "))
}

impl Emitter<'_> {
    pub(super) fn tensor(&mut self, tensor: Tensor, results: &[Temp], operands: &[Operand]) {
        self.helpers.define("PLACE", PLACE.into());
        let (inputs, earlier) = operands.split_at(operands.len() - results.len());
        self.assign(results, earlier);
        let args = Vec::from_iter(inputs.iter().map(|&input| self.operand(input)));
        let number = |at: usize| inputs[at].known().expect("the library gives a constant");
        let memory = tensor.memory.map(|space| self.memory(space).0).unwrap_or_default();
        let (len, sums) = (results.len(), vector(0, results.len()));
        let (text, given) = match tensor.op {
            TensorOp::Address => {
                return put!(self, "t{} = (u64)({memory} + {});", results[0].id, args[0]);
            }
            TensorOp::Copy => {
                let (bytes, cache) = (number(2), if number(2) == 16 { "cg" } else { "ca" });
                let read = if inputs[3] == inputs[2] { "" } else { ", %2" };
                (
                    format!("cp.async.{cache}.shared.global [%0], [%1], {bytes}{read};"),
                    format!(
                        r#""r"(PLACE({})), "l"(__cvta_generic_to_global({memory} + {})), "r"((u32){})"#,
                        args[1], args[0], args[3]
                    ),
                )
            }
            TensorOp::CommitCopies => ("cp.async.commit_group;".into(), String::new()),
            TensorOp::AwaitCopies => (format!("cp.async.wait_group {};", number(0)), String::new()),
            TensorOp::Publish => ("fence.proxy.async.shared::cta;".into(), String::new()),
            TensorOp::LoadMatrices => {
                let order = if number(1) == 1 { ".trans" } else { "" };
                (
                    format!("ldmatrix.sync.aligned.m8n8.x4{order}.shared.b16 {sums}, [%4];"),
                    format!(r#""r"(PLACE({}))"#, args[0]),
                )
            }
            TensorOp::WarpProduct(input) => {
                let each = inputs.iter().zip(&args);
                let given = each.map(|(own, arg)| format!("\"{}\"({arg})", constraint(own.ty())));
                (self.warp_product(input, args.len() / 3), Vec::from_iter(given).join(", "))
            }
            TensorOp::StartGroupProducts => ("wgmma.fence.sync.aligned;".into(), String::new()),
            TensorOp::GroupProduct(input) => {
                self.helpers.define("DESCRIPTOR", DESCRIPTOR.into());
                let (depth, sum, ty) = spelling(input);
                let options = match input {
                    TensorInput::I8 => String::new(),
                    TensorInput::Tf32 => ", 1, 1".into(),
                    _ => format!(", 1, 1, {}, {}", number(2), number(3)),
                };
                let shape = format!("m64n{}k{depth}.{sum}.{ty}.{ty}", 2 * len);
                (
                    format!(
                        "wgmma.mma_async.sync.aligned.{shape} {sums}, %{len}, %{}, 1{options};",
                        len + 1
                    ),
                    format!(r#""l"(DESCRIPTOR({})), "l"(DESCRIPTOR({}))"#, args[0], args[1]),
                )
            }
            TensorOp::CommitGroupProducts => {
                ("wgmma.commit_group.sync.aligned;".into(), String::new())
            }
            TensorOp::AwaitGroupProducts => {
                (format!("wgmma.wait_group.sync.aligned {};", number(0)), String::new())
            }
        };
        let outputs = results.iter().map(|own| format!("\"+{}\"(t{})", constraint(own.ty), own.id));
        let outputs = Vec::from_iter(outputs).join(", ");
        put!(self, r#"asm volatile("{text}" : {outputs} : {given} : "memory");"#);
    }

    /// The right matrix takes so many `registers`, and the left one twice as many.
    fn warp_product(&self, input: TensorInput, registers: usize) -> String {
        let (depth, sum, ty) = spelling(input);
        let product = |rows: usize, sums: &str, a: &str| {
            let b = vector(4 + 2 * registers, registers);
            format!(
                "mma.sync.aligned.m{rows}n8k{depth}.row.col.{sum}.{ty}.{ty}.{sum} {sums}, {a}, {b}, {sums};"
            )
        };
        if input == TensorInput::F64 && !self.unit.target.features.tall_f64_products {
            return product(8, "{%0, %1}", "{%4}") + &product(8, "{%2, %3}", "{%5}");
        }
        product(16, &vector(0, 4), &vector(4, 2 * registers))
    }
}
