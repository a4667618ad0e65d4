//! Names for temporaries and variables, and their declarations.
//!
//! A payload that its tag rules out is copied without ever being computed, so all start at zero. A
//! temporary does so in the innermost loop that holds all its uses, or it would keep a register from
//! one round to the next.

use super::{Emitter, put};
use crate::compiler::{
    analysis::LowBits,
    dense::{DenseMap, DenseSet},
    ir::{Temp, Var},
    types::{Scalar, Type},
};

/// What a function's body has used so far.
#[derive(Default)]
pub(super) struct Used {
    /// Where the text of the body and of each open loop starts, the outermost first.
    open: Vec<usize>,
    /// Each with where the text of the scope starts that declares it.
    temps: DenseMap<Temp, (Type, usize)>,
    variables: DenseSet<Var>,
    /// Those that were assigned since [`Emitter::forget_recent`].
    pub recent_temps: Vec<Temp>,
    pub recent_variables: DenseSet<Var>,
}

/// The members of `key` in a list that stays sorted by key.
fn group<K: Ord, V>(groups: &mut Vec<(K, Vec<V>)>, key: K) -> &mut Vec<V> {
    let at = groups.partition_point(|group| group.0 < key);
    if groups.get(at).is_none_or(|group| group.0 != key) {
        groups.insert(at, (key, Vec::new()));
    }
    &mut groups[at].1
}

fn declared<'a>(names: impl IntoIterator<Item = &'a (Type, String)>) -> String {
    let mut by_type = Vec::new();
    for (ty, name) in names {
        group(&mut by_type, ty.to_string()).push(format!("{name} = 0"));
    }
    let lines = by_type.iter().flat_map(|(ty, names)| {
        names.chunks(10).map(move |names| format!("  {ty} {};\n", names.join(", ")))
    });
    lines.collect()
}

fn zeroed(names: &[(Type, String)]) -> String {
    let statements = Vec::from_iter(names.iter().map(|(_, name)| format!("{name} = 0;")));
    statements.chunks(10).map(|line| format!("  {}\n", line.join(" "))).collect()
}

impl Emitter<'_> {
    pub(super) fn temp(&mut self, temp: Temp, ty: Type) -> String {
        let ty = if self.is_narrow(temp) { Type::I32 } else { ty };
        let Used { open, temps, .. } = &mut self.used;
        let (_, scope) = temps.entry(temp).get_or_insert((ty, usize::MAX));
        // An open scope that started no later than another holds that one.
        *scope = open[open.partition_point(|start| start <= scope) - 1];
        format!("t{}", temp.0)
    }

    pub(super) fn variable(&mut self, var: Var, index: &str) -> String {
        let (name, variable) = (format!("v{}", var.0), &self.program.variables[var.0 as usize]);
        let Some(table) = &variable.table else {
            self.used.variables.insert(var);
            return if variable.len <= 1 { name } else { format!("{name}[{index}]") };
        };
        let name = if self.open_combiner().is_some() { format!("operator_{name}") } else { name };
        // Floats are stored as bits, since a NaN or an infinity has no constant expression.
        let stored = if variable.ty.is_float() { variable.ty.unsigned() } else { variable.ty };
        if !self.helpers.contains_key(&name) {
            let values: Vec<_> =
                table.iter().map(|&bits| self.constant(Scalar::new(stored, bits))).collect();
            let rows: Vec<_> = values.chunks(8).map(|row| row.join(", ")).collect();
            self.helpers.insert(
                name.clone(),
                format!(
                    "TABLE {stored} {name}[{}] = {{\n  {}\n}};",
                    table.len(),
                    rows.join(",\n  ")
                ),
            );
        }
        if variable.ty.is_float() {
            format!("AS_{}({name}[{index}])", variable.ty)
        } else {
            format!("{name}[{index}]")
        }
    }

    /// Overwrites each scalar in scope that was assigned since this was last done.
    pub(super) fn forget_recent(&mut self) {
        let Used { open, temps, recent_temps, recent_variables, .. } = &mut self.used;
        let is_open = |temp: &Temp| temps.get(*temp).is_some_and(|(_, scope)| open.contains(scope));
        let (temps, variables) =
            (recent_temps.drain(..).filter(is_open), std::mem::take(recent_variables));
        let scalars =
            variables.iter().filter(|var| self.program.variables[var.0 as usize].is_scalar());
        let names: Vec<_> = temps
            .map(|temp| format!("t{} = 0;", temp.0))
            .chain(scalars.map(|var| format!("v{} = 0;", var.0)))
            .collect();
        names.chunks(10).for_each(|names| self.line(&names.join(" ")));
    }

    /// Emits what may have temporaries of its own.
    pub(super) fn scope(&mut self, emit: impl FnOnce(&mut Self)) {
        self.used.open.push(self.text.len());
        emit(self);
        self.used.open.pop();
    }

    /// Emits the program's statements, with the declarations that they need.
    pub(super) fn declared_body(&mut self) {
        self.low_bits = LowBits::of(self.program);
        let before = std::mem::take(&mut self.text);
        self.scope(|emitter| match emitter.has_phases() {
            true => emitter.phased(&emitter.program.body),
            false => emitter.body(&emitter.program.body),
        });
        let body = std::mem::replace(&mut self.text, before);
        let Used { temps, variables, .. } = std::mem::take(&mut self.used);

        let mut scopes = Vec::new();
        for (temp, &(ty, scope)) in temps.iter() {
            group(&mut scopes, scope).push((ty, format!("t{}", temp.0)));
        }
        for var in variables.iter() {
            match &self.program.variables[var.0 as usize] {
                array if array.len > 1 => put!(self, "{} v{}[{}];", array.ty, var.0, array.len),
                scalar => {
                    let ty = if self.is_narrow_variable(var) { Type::I32 } else { scalar.ty };
                    group(&mut scopes, 0).push((ty, format!("v{}", var.0)));
                }
            }
        }
        if self.program.usage.may_wait_forever {
            put!(self, "u32 rounds = 0;");
        }
        // Clang sends each `goto` out of a scope with declarations through a `switch`, and LLVM 15
        // miscounts the rounds of some loops in that form.
        let declares_first = !self.has_ptx();
        if declares_first {
            self.text.push_str(&declared(scopes.iter().flat_map(|scope| &scope.1)));
            group(&mut scopes, 0).clear();
        }
        let mut copied = 0;
        for (start, names) in scopes {
            let opening = if declares_first { zeroed(&names) } else { declared(&names) };
            self.text.extend([&body[copied..start], &opening]);
            copied = start;
        }
        self.text.push_str(&body[copied..]);
    }
}
