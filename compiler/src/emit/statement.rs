//! Statements. A jump is a `goto`, so C's nesting is only that of branches and loops.

use super::{Emitter, Warps, ptx, put};
use crate::{
    VECTOR_BYTES,
    ir::{Access, Label, Loop, Operand, Sampling, Stmt, Temp},
    types::Type,
};

/// Compilers refuse braces that nest a few hundred deep, so a deeper branch is a `goto` too.
const MAX_BRACES: usize = 48;

impl<'a> Emitter<'a> {
    /// `next` is the label that control goes to if it passes the last statement.
    pub(super) fn body(&mut self, body: &'a [Stmt], next: Option<Label>) {
        for stmt in body {
            match stmt {
                Stmt::Jump { label, values } => {
                    self.assign(self.targets[*label], values);
                    if next != Some(*label) {
                        put!(self, "goto label{};", label.0);
                    }
                }
                _ => self.statement(stmt),
            }
        }
    }

    fn statement(&mut self, stmt: &'a Stmt) {
        if stmt.is_barrier() && self.unit.target.quirks.crashes_on_merges_at_barriers {
            // A branch that no compiler can drop. The earlier branches then end at this one, and
            // not right at the barrier, where they would crash the driver.
            self.line("{ volatile bool never = false; if (never) never = true; }");
        }
        let has_ptx = self.unit.target.features.inline_ptx;
        match stmt {
            Stmt::Let { result, op } => {
                put!(self, "t{} = {};", result.id, self.operation(result.ty, op))
            }
            Stmt::Declare { var } if self.unit.kernel.variable(*var).len <= 1 => {
                put!(self, "v{}[0] = 0;", var.0)
            }
            Stmt::Declare { .. } | Stmt::Line { .. } => {}
            Stmt::Set { var, index, value } => {
                put!(self, "v{}[{}] = {};", var.0, self.operand(*index), self.operand(*value));
            }
            Stmt::Store { access, value } => {
                put!(self, "{} = {};", self.scalar_at(*access, value.ty()), self.operand(*value));
            }
            Stmt::LoadVector { results, access } => {
                let (ty, place, lane) = self.vector_at(*access, results[0].ty, results.len());
                let lanes = results
                    .iter()
                    .enumerate()
                    .map(|(at, own)| format!("t{} = all.{}; ", own.id, lane(at)));
                let is_full = results.len() * results[0].ty.bytes() == VECTOR_BYTES;
                let load = match self.streaming_load(*access).filter(|_| is_full) {
                    Some(load) => format!(
                        "union {{ uint4 bits; {ty} all; }}; bits = {load}((const uint4*)&{place});"
                    ),
                    None => format!("const {ty} all = {place};"),
                };
                put!(self, "{{ {load} {}}}", String::from_iter(lanes));
            }
            Stmt::StoreVector { access, values } => {
                let (ty, place, lane) = self.vector_at(*access, values[0].ty(), values.len());
                let lanes = values
                    .iter()
                    .enumerate()
                    .map(|(at, &own)| format!("all.{} = {}; ", lane(at), self.operand(own)));
                put!(self, "{{ {ty} all; {}{place} = all; }}", String::from_iter(lanes));
            }
            Stmt::WritePixel { image, at, channels } => {
                let channels =
                    Vec::from_iter(channels.iter().map(|&channel| self.operand(channel)));
                let dialect = self.dialect;
                let write = self.with_image(*image, Sampling::Exact, at, &mut |helpers, image| {
                    dialect.write_pixel(helpers, image, &channels)
                });
                put!(self, "{write};");
            }
            #[cfg(feature = "linear")]
            Stmt::Tensor { tensor, results, operands } => self.tensor(*tensor, results, operands),
            #[cfg(not(feature = "linear"))]
            Stmt::Tensor { .. } => unreachable!("only tiles use tensor cores"),
            Stmt::If { condition, body } if self.indent < MAX_BRACES => {
                put!(self, "if ({}) {{", self.operand(*condition));
                self.body(body, None);
                put!(self, "}}");
            }
            Stmt::If { condition, body } => {
                let end = self.text.len();
                put!(self, "if (!{}) goto skip{end};", self.operand(*condition));
                self.body(body, None);
                put!(self, "skip{end}:;");
            }
            Stmt::Block(block) => {
                self.targets.insert(block.label, &block.results);
                self.body(&block.body, Some(block.label));
                put!(self, "label{}:;", block.label.0);
            }
            Stmt::Loop(own) => self.repeat(own),
            Stmt::Return { values } if self.unit.is_routine => {
                put!(self, "return {};", self.operand(values[0]))
            }
            Stmt::Return { .. } => put!(self, "return;"),
            Stmt::Barrier { .. } => put!(self, "BARRIER();"),
            Stmt::WarpBarrier { .. } => {
                self.line(self.warps.map_or(ptx::WARP_BARRIER, Warps::barrier))
            }
            Stmt::Fence { scope } if has_ptx => self.line(ptx::fence(*scope)),
            Stmt::Fence { scope } => self.line(self.dialect.fence(*scope)),
            Stmt::Jump { .. } | Stmt::Fault { .. } | Stmt::Put { .. } => {
                unreachable!("{stmt:?} is not spelled here")
            }
        }
    }

    fn repeat(&mut self, own: &'a Loop) {
        self.targets.insert(own.label, &own.params);
        self.assign(&own.params, &own.initial);
        if own.kind.stays_rolled {
            put!(self, "#pragma unroll 1");
        }
        if own.kind.stays_scalar {
            put!(self, "#pragma clang loop vectorize(disable)");
        }
        put!(self, "for (;;) {{");
        if own.kind.may_not_end && self.unit.target.features.inline_ptx {
            self.line(r#"asm volatile("");"#);
        }
        self.body(&own.body, Some(own.label));
        put!(self, "label{}:;", own.label.0);
        put!(self, "}}");
    }

    /// Assigns all at once: a value may be another of `temps`, which are in the order of their ids.
    pub(super) fn assign(&mut self, temps: &[Temp], values: &[Operand]) {
        let (mut saves, mut moves) = (String::new(), String::new());
        for (temp, &value) in temps.iter().zip(values).filter(|own| *own.1 != Operand::Temp(*own.0))
        {
            let mut text = self.operand(value);
            let is_earlier = |own: Temp| {
                own.id < temp.id && temps.binary_search_by_key(&own.id, |own| own.id).is_ok()
            };
            if value.temp().is_some_and(is_earlier) {
                saves += &format!("const {} old{} = {text}; ", temp.ty, temp.id);
                text = format!("old{}", temp.id);
            }
            moves += &format!("t{} = {text}; ", temp.id);
        }
        if !saves.is_empty() {
            put!(self, "{{ {saves}{moves}}}");
        } else if !moves.is_empty() {
            self.line(moves.trim_end());
        }
    }

    /// The type of a vector, the one at `access`, and what names a lane.
    fn vector_at(
        &mut self,
        access: Access,
        ty: Type,
        lanes: usize,
    ) -> (String, String, fn(usize) -> String) {
        let ((vector, lane), (address, space)) =
            (self.dialect.vector(&mut self.helpers, ty, lanes), self.address(access));
        let place = format!("*({space} {vector}*)({address})");
        (vector, place, lane)
    }
}
