//! The text form of a kernel.
//!
//! ```text
//! %0: u64 = argument 112
//! %4: f32 = block @0 {
//!   loop @1 (%1: u64 = 0u64, %2: f32 = 0.0f32) {
//!     %3: bool = lt %1, %0
//! ```
//!
//! Temporaries are `%n`, variables `$n` and labels `@n`. Each is numbered in the order of the text,
//! so that two kernels with the same statements print alike.

use super::{Access, Kernel, Label, Op, Operand, Sharing, Space, Stmt, Temp, Var};
use crate::{
    dense::{DenseMap, Numbered},
    types::{Scalar, Type},
};
use std::fmt::{self, Write};

/// Deeper statements are indented no further, or the text would grow as the square of the depth.
const MAX_INDENT: usize = 32;

struct Names<K> {
    numbers: DenseMap<K, usize>,
    count: usize,
}

impl<K: Numbered> Names<K> {
    fn new() -> Self {
        Self { numbers: DenseMap::default(), count: 0 }
    }

    fn of(&mut self, key: K) -> usize {
        *self.numbers.entry(key).get_or_insert_with(|| {
            self.count += 1;
            self.count - 1
        })
    }
}

struct Printer<'a> {
    kernel: &'a Kernel,
    temps: Names<Temp>,
    variables: Names<Var>,
    labels: Names<Label>,
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (temps, variables, labels) = (Names::new(), Names::new(), Names::new());
        Printer { kernel: self, temps, variables, labels }.body(f, &self.body, 0)
    }
}

fn constant(value: Scalar) -> String {
    match value.ty {
        Type::Bool => (value.bits != 0).to_string(),
        Type::F32 => format!("{:?}f32", value.float() as f32),
        Type::F64 => format!("{:?}f64", value.float()),
        ty => format!("{}{ty}", value.integer()),
    }
}

/// The name of an enum's variant, as the text has it.
fn word(variant: &dyn fmt::Debug) -> String {
    let mut word = String::new();
    for letter in format!("{variant:?}").chars() {
        word.extend((letter.is_uppercase() && !word.is_empty()).then_some('_'));
        word.push(letter.to_ascii_lowercase());
    }
    word
}

impl Printer<'_> {
    fn body(&mut self, f: &mut dyn Write, body: &[Stmt], depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth.min(MAX_INDENT));
        for stmt in body {
            let line = self.statement(stmt);
            if stmt.body().is_empty() {
                writeln!(f, "{indent}{}", line.trim_end())?;
            } else {
                writeln!(f, "{indent}{line} {{")?;
                self.body(f, stmt.body(), depth + 1)?;
                writeln!(f, "{indent}}}")?;
            }
        }
        Ok(())
    }

    fn operand(&mut self, operand: Operand) -> String {
        match operand {
            Operand::Temp(temp) => format!("%{}", self.temps.of(temp)),
            Operand::Constant(value) => constant(value),
        }
    }

    fn list(&mut self, operands: &[Operand]) -> String {
        Vec::from_iter(operands.iter().map(|&operand| self.operand(operand))).join(", ")
    }

    fn typed(&mut self, temp: Temp) -> String {
        format!("%{}: {}", self.temps.of(temp), temp.ty)
    }

    fn element(&mut self, var: Var, index: Operand) -> String {
        format!("${}[{}]", self.variables.of(var), self.operand(index))
    }

    fn access(&mut self, Access { space, offset, sharing, alignment }: Access) -> String {
        let mut text = match space {
            Space::Parameter(number) => format!("param{number}"),
            Space::Shared(number) => format!("shared{number}"),
            _ => word(&space),
        };
        text += &format!("[{}]", self.operand(offset));
        if sharing == Sharing::Volatile {
            text += " volatile";
        }
        if alignment.count > 0 {
            text += &format!(" at {} mod {}", alignment.value, 1 << alignment.count);
        }
        text
    }

    fn statement(&mut self, stmt: &Stmt) -> String {
        let results = Vec::from_iter(stmt.results().iter().map(|&result| self.typed(result)));
        let operands = stmt.operands();
        let text = match stmt {
            Stmt::Let { op, .. } => self.operation(op),
            Stmt::Declare { var } => {
                let variable = self.kernel.variable(*var);
                format!("declare ${}: [{}; {}]", self.variables.of(*var), variable.ty, variable.len)
            }
            Stmt::Set { var, index, value } => {
                format!("set {}, {}", self.element(*var, *index), self.operand(*value))
            }
            Stmt::LoadVector { access, .. } => format!("load {}", self.access(*access)),
            Stmt::Store { access, .. } | Stmt::StoreVector { access, .. } => {
                format!("store {}, {}", self.access(*access), self.list(&operands[1..]))
            }
            Stmt::WritePixel { image, at, channels } => {
                format!("write_pixel param{image}[{}], {}", self.list(at), self.list(channels))
            }
            Stmt::Tensor { tensor, .. } => format!("{} {}", word(&tensor.op), self.list(&operands)),
            Stmt::If { condition, .. } => format!("if {}", self.operand(*condition)),
            Stmt::Block(block) => format!("block @{}", self.labels.of(block.label)),
            Stmt::Loop(own) => {
                let params = own.params.iter().zip(&own.initial).map(|(&param, &first)| {
                    format!("{} = {}", self.typed(param), self.operand(first))
                });
                let params = Vec::from_iter(params).join(", ");
                let kinds = [
                    (own.kind.may_wait, " may_wait"),
                    (own.kind.stays_rolled, " stays_rolled"),
                    (own.kind.stays_scalar, " stays_scalar"),
                    (own.kind.may_not_end, " may_not_end"),
                ];
                let kinds: String = kinds.iter().filter(|kind| kind.0).map(|kind| kind.1).collect();
                format!("loop @{} ({params}){kinds}", self.labels.of(own.label))
            }
            Stmt::Jump { label, values } => {
                format!("jump @{} {}", self.labels.of(*label), self.list(values))
            }
            Stmt::Return { values } => format!("return {}", self.list(values)),
            Stmt::Fault { message, values } => format!("fault #{message} {}", self.list(values)),
            Stmt::Put { value } => format!("put {}", self.operand(*value)),
            Stmt::Barrier { .. } => "barrier".into(),
            Stmt::WarpBarrier { .. } => "warp_barrier".into(),
            Stmt::Fence { scope } => format!("fence {}", word(scope)),
            Stmt::Line { origin } => format!("line {}", origin.line),
        };
        if results.is_empty() { text } else { format!("{} = {text}", results.join(", ")) }
    }

    fn operation(&mut self, op: &Op) -> String {
        let (operands, axes) = (op.operands(), ["z", "y", "x"]);
        let name = match op {
            Op::Unary { op, .. } => word(op),
            Op::Binary { op, .. } => word(op),
            Op::NoWrap { op, .. } => format!("{}.no_wrap", word(op)),
            Op::Overflows { op, .. } => format!("overflows.{}", word(op)),
            Op::Cast { .. } => "cast".into(),
            Op::Truncate { .. } => "truncate".into(),
            Op::Reinterpret { .. } => "reinterpret".into(),
            Op::Select { .. } => "select".into(),
            Op::Math { function, .. } => word(function),
            Op::Argument { offset } => format!("argument {offset}"),
            Op::Coordinate { which, axis } => format!("{}.{}", word(which), axes[*axis]),
            Op::Native { which, axis } => format!("native.{}.{}", word(which), axes[*axis]),
            Op::WarpSize | Op::WarpIndex | Op::Lane => word(op),
            Op::Get { var, index } => return format!("get {}", self.element(*var, *index)),
            Op::Lookup { table, index } => {
                return format!("lookup [_; {}][{}]", table.0.len(), self.operand(*index));
            }
            Op::Load { access } => return format!("load {}", self.access(*access)),
            Op::Atomic { op, access, .. } => {
                let (access, values) = (self.access(*access), self.list(&operands[1..]));
                return format!("atomic.{} {access}, {values}", word(op));
            }
            Op::ReadPixel { image, channel, sampling, at } => {
                let (sampling, at) = (word(sampling), self.list(at));
                return format!("read_pixel.{sampling} param{image}[{at}].{channel}");
            }
            Op::Shuffle { .. } => "shuffle".into(),
            Op::Vote { vote, .. } => format!("vote.{}", word(vote)),
            Op::Open { message, printed: Some(_) } => format!("open #{message} printing"),
            Op::Open { message, printed: None } => return format!("open #{message}"),
            Op::BarrierCount { .. } => "barrier_count".into(),
        };
        format!("{name} {}", self.list(&operands))
    }
}
