//! Blocks, branches, loops and the ways out of them. Every loop ends after a few rounds.

use super::{Generator, Label, braces, types::Type};

impl Generator {
    /// A block that ends with a value of `ty`, if there is one. It also traces the variables from
    /// `first` on, which its caller may have declared.
    pub fn block(&mut self, ty: Option<&Type>, first: usize, depth: u32) -> String {
        let count = match (ty, depth) {
            (None, _) => self.rng.u8(1..=3),
            (Some(_), 1..) if !self.has_enough() => self.pick(&[0, 0, 1, 2]),
            _ => 0,
        };
        self.scoped(|this| {
            let mut lines = Vec::new();
            while lines.len() < count.into() && (lines.is_empty() || !this.has_enough()) {
                lines.push(this.statement(depth));
            }
            if ty.is_none() || count > 0 {
                lines.extend(this.close_scope(first));
            }
            lines.extend(ty.map(|ty| this.expression(ty, depth)));
            this.fragment("block", braces(&lines))
        })
    }

    pub fn value_block(&mut self, ty: &Type, depth: u32) -> String {
        self.block(Some(ty), self.variables.len(), depth)
    }

    pub fn control(&mut self, ty: &Type, depth: u32) -> String {
        match self.rng.u8(..8) {
            0..=2 => self.branch(Some(ty), depth),
            3..=5 => self.matching(Some(ty), depth),
            6 => self.labelled_block(Some(ty), depth),
            _ => self.open_loop(Some(ty), depth),
        }
    }

    /// What follows `if` or `while`. It may declare variables.
    fn condition(&mut self, depth: u32) -> String {
        if !self.one_in(4) {
            return self.expression(&Type::Bool, depth.clamp(1, 2));
        }
        let ty = self.aggregate();
        let value = self.expression(&ty, depth);
        let test = format!("let {} = {value}", self.pattern(&ty, true));
        if self.one_in(3) { format!("{test} && {}", self.expression(&Type::Bool, 1)) } else { test }
    }

    pub fn branch(&mut self, ty: Option<&Type>, depth: u32) -> String {
        let first = self.variables.len();
        let taken = self.scoped(|this| {
            format!("if {} {}", this.condition(depth), this.block(ty, first, depth))
        });
        match self.rng.u8(..6) {
            0 => format!("{taken} else {}", self.branch(ty, depth)),
            1..=3 if ty.is_none() => taken,
            _ => format!("{taken} else {}", self.block(ty, first, depth)),
        }
    }

    pub fn matching(&mut self, ty: Option<&Type>, depth: u32) -> String {
        let matched = if self.rng.bool() { self.aggregate() } else { self.scalar() };
        let (value, first) = (self.expression(&matched, depth), self.variables.len());
        let arm = |this: &mut Self| {
            let mut pattern = this.pattern(&matched, true);
            if this.one_in(3) {
                pattern += &this.read_only(|this| this.fill(" if $b", &Type::Bool, 1));
            }
            format!("{pattern} => {}", this.block(ty, first, depth.min(1)))
        };
        let mut arms: Vec<_> = (0..self.rng.u8(1..=3)).map(|_| self.scoped(arm)).collect();
        let last = if self.one_in(6) && !self.labels.is_empty() {
            self.exit()
        } else {
            self.block(ty, first, depth.min(1))
        };
        arms.push(format!("_ => {last},"));
        format!("match {value} {}", braces(&arms))
    }

    /// A `break`, `continue` or `return`.
    pub fn exit(&mut self) -> String {
        self.operations += 1;
        if self.labels.is_empty() || self.one_in(8) {
            return match self.result.clone() {
                Some(ty) => format!("return {}", self.expression(&ty, 1)),
                None => format!("return trace.0 ^ {}", self.rng.u16(..)),
            };
        }
        let target = self.rng.usize(..self.labels.len());
        let Label { name, is_loop, value } = &self.labels[target];
        let is_implied = *is_loop && target + 1 == self.labels.len() && self.rng.bool();
        let name = if is_implied { "" } else { name }.to_owned();
        match value.clone() {
            _ if *is_loop && self.rng.bool() => format!("continue {name}"),
            Some(ty) => format!("break {name} ({})", self.expression(&ty, 1)),
            None => format!("break {name}"),
        }
    }

    /// An exit under a condition. Leaving the whole program is rare, so that most of it runs.
    pub fn conditional_exit(&mut self, depth: u32) -> String {
        let ends_program = self.labels.is_empty() && self.result.is_none();
        let rarely = if ends_program {
            format!("x.d.u8 % 8 == {} && ", self.rng.u8(..8))
        } else {
            String::new()
        };
        self.scoped(|this| format!("if {rarely}{} {{ {}; }}", this.condition(depth), this.exit()))
    }

    /// Generates `code` inside a new label, whose name it gets.
    fn labelled(
        &mut self,
        is_loop: bool,
        value: Option<&Type>,
        code: impl FnOnce(&mut Self, &str) -> String,
    ) -> String {
        let name = self.name("'l");
        self.labels.push(Label { name: name.clone(), is_loop, value: value.cloned() });
        let code = code(self, &name);
        self.labels.pop();
        code
    }

    pub fn labelled_block(&mut self, ty: Option<&Type>, depth: u32) -> String {
        self.labelled(false, ty, |this, label| {
            let lines = [this.conditional_exit(depth), this.block(ty, this.variables.len(), depth)];
            format!("{label}: {}", braces(&lines))
        })
    }

    /// A `loop` that counts its rounds.
    pub fn open_loop(&mut self, ty: Option<&Type>, depth: u32) -> String {
        self.operations += 3;
        let (rounds, limit) = (self.name("n"), self.rng.u8(1..5));
        let last = ty.map(|ty| self.expression(ty, 0)).unwrap_or_default();
        self.labelled(true, ty, |this, label| {
            let lines = [
                format!("{rounds} += 1;"),
                format!("if {rounds} > {limit} {{ break {last}; }}"),
                this.block(None, this.variables.len(), depth),
                this.conditional_exit(depth),
            ];
            braces(&[
                format!("let mut {rounds} = 0u8;"),
                format!("{label}: loop {}", braces(&lines)),
            ])
        })
    }

    pub fn while_loop(&mut self, depth: u32) -> String {
        self.operations += 2;
        let (rounds, limit, first) = (self.name("n"), self.rng.u8(1..5), self.variables.len());
        self.scoped(|this| {
            // An exit in the condition would need a label.
            let labels = std::mem::take(&mut this.labels);
            let condition = this.condition(depth);
            this.labels = labels;
            this.labelled(true, None, |this, label| {
                let body = braces(&[format!("{rounds} += 1;"), this.block(None, first, depth)]);
                format!("let mut {rounds} = 0u8;\n{label}: while {rounds} < {limit} && {condition} {body}")
            })
        })
    }

    pub fn for_loop(&mut self, depth: u32) -> String {
        let (items, first) = (self.iterator(depth), self.variables.len());
        self.scoped(|this| {
            let pattern = this.destructuring(&items.ty);
            this.labelled(true, None, |this, label| {
                format!(
                    "{label}: for {pattern} in {} {}",
                    items.code,
                    this.block(None, first, depth)
                )
            })
        })
    }
}
