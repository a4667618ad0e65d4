//! Statements. Exits are `goto`s, so C's nesting is only that of branches and loops.

use super::{Emitter, put};
use crate::compiler::{
    Combiner,
    fault::Part,
    ir::{Operand, Stmt},
    types::Type,
};

/// How many rounds of an open loop pass between two looks at the fault record, less one.
const POLL_MASK: u32 = 0x3fff;

impl Emitter<'_> {
    pub(super) fn body(&mut self, body: &[Stmt]) {
        body.iter().for_each(|stmt| self.statement(stmt));
    }

    pub(super) fn statement(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Let(temp, ty, op, operands) => {
                let value = self.narrow_operation(*temp, *ty, *op, operands);
                let value = value.unwrap_or_else(|| self.operation(*temp, *ty, *op, operands));
                put!(self, "{} = {value};", self.temp(*temp, *ty));
                self.used.recent_temps.push(*temp);
            }
            Stmt::Set(var, at, value) => {
                let (at, value) = (self.operand(*at), self.operand(*value));
                put!(self, "{} = {value};", self.variable(*var, &at));
                self.used.recent_variables.insert(*var);
            }
            Stmt::Store(space, at, value) => {
                let target = self.access(
                    *space,
                    *at,
                    value.ty(),
                    self.program.usage.pinned_stores.contains(space),
                );
                put!(self, "{target} = {};", self.operand(*value));
            }
            Stmt::Yield(number, value) if let Some(combiner) = self.specialisation.reduction => {
                put!(self, "result->s{} = {};", combiner.scalars[*number].0, self.operand(*value))
            }
            Stmt::Yield(..) | Stmt::Line(_) => {}
            Stmt::If(condition, body) => {
                put!(self, "if ({}) {{", self.operand(*condition));
                self.body(body);
                put!(self, "}}");
            }
            Stmt::Block(label, body) => {
                self.body(body);
                put!(self, "end{}:;", label.0);
            }
            Stmt::Loop(is_counted, body) => {
                put!(self, "for (;;) {{");
                if self.program.usage.may_wait_forever && !is_counted {
                    put!(
                        self,
                        "if ((++rounds & {POLL_MASK}u) == 0u && HAS_FAULTED()) {{ {} }}",
                        self.give_up()
                    );
                }
                self.scope(|emitter| emitter.body(body));
                put!(self, "}}");
            }
            Stmt::Exit(label) => put!(self, "{}", self.exit(*label)),
            Stmt::Barrier(_) => put!(self, "BARRIER();"),
            Stmt::Checkpoint => {}
            Stmt::WarpBarrier(_) => put!(self, "{}", self.warp_barrier()),
            Stmt::Fence(scope) => put!(self, "{}", self.fence(*scope)),
            Stmt::Fault(message, numbers) => {
                let stores = (1..).zip(numbers).map(|(word, &number)| {
                    let (ty, value) = (number.ty(), self.operand(number));
                    if ty.is_float() {
                        format!(" fault[{word}] = AS_{}({value});", ty.unsigned())
                    } else {
                        format!(" fault[{word}] = (u64){value};")
                    }
                });
                let stores: String = stores.collect();
                put!(
                    self,
                    "// {}",
                    self.program.messages[*message as usize]
                        .origin
                        .to_string()
                        .replace(['\n', '\\'], "/")
                );
                let number = message + 1 + self.open_combiner().map_or(0, |_| Combiner::OWN_FAULT);
                put!(self, "if (!HAS_FAULTED() && CLAIM(fault, {number}u)) {{{stores} }}");
                put!(self, "{}", self.give_up());
            }
            Stmt::Print(message, numbers) => self.print(*message, numbers),
        }
    }

    /// What ends a thread's work after a fault.
    fn give_up(&self) -> String {
        match self.program.is_block_kernel() {
            false => "return false;".into(),
            true if self.has_phases() => self.leave_phases(),
            true => "return;".into(),
        }
    }

    fn print(&mut self, message: u32, numbers: &[Operand]) {
        let (mut format, mut args, mut numbers) = (String::new(), String::new(), numbers.iter());
        let long = if self.is_cuda() { "ll" } else { "l" };
        for part in &self.program.messages[message as usize].parts {
            match part {
                Part::Text(text) => format.extend(text.bytes().map(|byte| match byte {
                    b'%' => "%%".into(),
                    b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).into(),
                    _ => format!("\\{byte:03o}"),
                })),
                Part::Number(ty, spec) => {
                    let Some(value) = numbers.next().map(|&number| self.operand(number)) else {
                        continue;
                    };
                    let (conversion, cast) = match (ty.is_float(), spec.precision, spec.style) {
                        (true, Some(digits), style) => (
                            format!(".{digits}{}", if style == Some('e') { 'e' } else { 'f' }),
                            String::new(),
                        ),
                        (true, None, _) => {
                            (format!(".{}g", if *ty == Type::F32 { 9 } else { 17 }), String::new())
                        }
                        (false, _, Some(hex @ ('x' | 'X'))) => {
                            (format!("{long}{hex}"), format!("(u64)({})", ty.unsigned()))
                        }
                        (false, ..) if ty.is_signed() => (format!("{long}d"), "(i64)".into()),
                        (false, ..) => (format!("{long}u"), "(u64)".into()),
                    };
                    let width = if spec.width == 0 {
                        String::new()
                    } else {
                        format!("{}{}", if spec.zero_padded { "0" } else { "" }, spec.width)
                    };
                    format.push_str(&format!("%{width}{conversion}"));
                    args.push_str(&format!(", {cast}{value}"));
                }
            }
        }
        put!(self, "printf(\"{format}\"{args});");
    }
}
