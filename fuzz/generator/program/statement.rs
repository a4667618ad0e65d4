//! Statements: declarations, assignments, and references that live for one block.

use super::{
    Generator, braces,
    types::Type,
    variable::{Access, Place},
};

impl Generator {
    pub fn statement(&mut self, depth: u32) -> String {
        let Some(inner) = depth.checked_sub(1).filter(|_| !self.has_enough()) else {
            return self.assignment(1).unwrap_or_else(|| self.declaration(1));
        };
        self.operations += 1;
        let code = match self.rng.u8(..42) {
            0..=2 => Some(self.branch(None, inner)),
            3 | 4 => Some(self.matching(None, inner)),
            5..=7 => Some(self.for_loop(inner)),
            8 => Some(self.while_loop(inner)),
            9 => Some(self.open_loop(None, inner)),
            10 => Some(self.labelled_block(None, inner)),
            11 => Some(self.conditional_exit(inner)),
            12..=15 if !self.labels.is_empty() => Some(self.conditional_exit(inner)),
            16 if !self.labels.is_empty() => Some(self.let_else(inner)),
            17 => Some(self.named_closure(inner)),
            18 | 19 => self.chosen_reference(inner),
            20 => self.reference_inside(inner),
            21 => self.rearrangement(inner),
            22..=26 if self.can_trace => Some(self.lasting_closure(inner)),
            27..=30 if self.can_trace => Some(self.stepped_iterator()),
            31 | 32 => Some(self.indexed_block(inner)),
            _ => None,
        };
        code.unwrap_or_else(|| {
            self.operations -= 1;
            let assignment = self.rng.bool().then(|| self.assignment(depth)).flatten();
            assignment.unwrap_or_else(|| self.declaration(depth))
        })
    }

    pub fn declaration(&mut self, depth: u32) -> String {
        let ty = self.any_type();
        let value = self.expression(&ty, depth);
        if self.one_in(3) {
            return format!("let {} = {value};", self.destructuring(&ty));
        }
        let name = self.name("v");
        self.declare(name.clone(), &ty, Access::Write);
        let ty = self.fragment("ty", ty.to_string());
        self.fragment("stmt", format!("let mut {name}: {ty} = {value}")) + ";"
    }

    fn let_else(&mut self, depth: u32) -> String {
        let ty = self.aggregate();
        let (value, exit) = (self.expression(&ty, depth), self.exit());
        format!("let ({}) = ({value}) else {{ {exit} }};", self.pattern(&ty, true))
    }

    /// Declares a closure, and calls it once so that it is used.
    fn named_closure(&mut self, depth: u32) -> String {
        let (name, parameter, result) = (self.name("k"), self.scalar(), self.any_type());
        let closure = self.copying(|this| this.closure(&[&parameter], &result, depth));
        let argument = self.expression(&parameter, 1);
        self.declare(name.clone(), &result, Access::Read);
        self.variables.last_mut().expect("it was just declared").parameter = Some(parameter);
        format!("let {name} = {closure};\nlet {} = {name}({argument});", self.bind(&result))
    }

    fn assignment(&mut self, depth: u32) -> Option<String> {
        let place = self.place(Access::Write, |_| true)?;
        Some(self.assignment_to(&place, depth))
    }

    pub fn assignment_to(&mut self, place: &Place, depth: u32) -> String {
        let templates: &[&str] = match place.ty {
            Type::Int(_) => &[
                "= $T", "+= $T", "-= $T", "*= $T", "^= $T", "|= $T", "&= $T", "/= $d", "%= $d",
                "<<= $i", ">>= $i",
            ],
            Type::Float(_) => &["= $T", "+= $T", "-= $T", "*= $T", "/= $T"],
            Type::Bool => &["= $T", "^= $T", "|= $T", "&= $T"],
            Type::Other("Gauge") => &["= $T", "+= $T", "+= $T", "*= $w"],
            Type::Other("u128" | "Wrapping<u32>") => &["= $T", "+= $T", "*= $T", "^= $T"],
            _ => &["= $T"],
        };
        self.operations += 1;
        let (operator, value) = self.pick(templates).split_once(' ').expect("it has two parts");
        self.last_read = Some(place.clone());
        let target = self.spell(place, 1);
        let value = match place.ty {
            Type::Other("Gauge" | "Wrapping<u32>") if operator != "=" => {
                self.borrowed(place, |this| this.fill(value, &place.ty, depth))
            }
            _ => self.fill(value, &place.ty, depth),
        };
        let operator = self.fragment("tt", operator.into());
        self.fragment("stmt", format!("{target} {operator} {value}")) + ";"
    }

    /// A block that uses `*name`, while the variables that it may point into are borrowed.
    fn borrowing(
        &mut self,
        name: &str,
        ty: &Type,
        roots: &[usize],
        access: Access,
        depth: u32,
    ) -> String {
        let left = if access == Access::Write { Access::Nothing } else { Access::Read };
        let limit = |number, _: &_| if roots.contains(&number) { left } else { Access::Write };
        self.limited(limit, |this| this.using(format!("(*{name})"), ty, access, depth))
    }

    /// A block that has `path` as a variable, and starts by changing it if it may.
    pub fn using(&mut self, path: String, ty: &Type, access: Access, depth: u32) -> String {
        self.scoped(|this| {
            let first = this.variables.len();
            this.declare(path, ty, access);
            let own = this.limited(
                |number, _| if number == first { access } else { Access::Nothing },
                |this| this.place(Access::Write, |_| true),
            );
            let mut lines = Vec::from_iter(own.map(|place| this.assignment_to(&place, depth)));
            lines.push(this.block(None, first, depth));
            braces(&lines)
        })
    }

    /// A reference to one of two places, chosen by a branch or moved by an assignment.
    fn chosen_reference(&mut self, depth: u32) -> Option<String> {
        let (access, borrow) =
            self.pick(&[(Access::Write, "&mut "), (Access::Write, "&mut "), (Access::Read, "&")]);
        let a = self.place(access, |_| true)?;
        let others = |number, _: &_| if number == a.root { Access::Nothing } else { Access::Write };
        let other = self.limited(others, |this| this.place(access, |ty| *ty == a.ty));
        let b = other.or_else(|| self.place(access, |ty| *ty == a.ty))?;
        let (name, condition) = (self.name("r"), self.expression(&Type::Bool, 1));
        let [first, second] = [&a, &b].map(|place| format!("{borrow}{}", self.spell(place, 0)));
        let choice = if a.root != b.root && self.rng.bool() {
            format!(
                "let {name}c = {condition};\nlet mut {name} = {first};\nif {name}c {{ {name} = {second}; }}"
            )
        } else {
            format!("let {name} = if {condition} {{ {first} }} else {{ {second} }};")
        };
        Some(format!(
            "{choice}\n{}",
            self.borrowing(&name, &a.ty, &[a.root, b.root], access, depth)
        ))
    }

    /// References to the elements of an array, or into a variant.
    fn reference_inside(&mut self, depth: u32) -> Option<String> {
        let has_inside = |ty: &_| matches!(ty, Type::Array(..) | Type::Option(_) | Type::Shape(_));
        let place = self.place(Access::Write, has_inside)?;
        let (name, whole) = (self.name("r"), self.spell(&place, 1));
        let (head, ty) = match &place.ty {
            Type::Array(element, len) => {
                (format!("for {name} in {whole}[{}..].iter_mut()", self.index(*len, 0)), &**element)
            }
            Type::Option(inner) => (format!("if let Some({name}) = &mut {whole}"), &**inner),
            Type::Shape(parts) => {
                let pattern = format!("Shape::One({name}) | Shape::Two {{ first: {name}, .. }}");
                (format!("if let {pattern} = &mut {whole}"), &parts[0])
            }
            _ => return None,
        };
        // The unnamed loop would catch an exit that has no label.
        let labels = std::mem::take(&mut self.labels);
        let body = self.borrowing(&name, ty, &[place.root], Access::Write, depth);
        self.labels = labels;
        Some(format!("{head} {body}"))
    }

    /// Moves values about, within an array or between two places.
    fn rearrangement(&mut self, depth: u32) -> Option<String> {
        let place = self.place(Access::Write, |ty| matches!(ty, Type::Array(..)));
        let place = place.or_else(|| self.place(Access::Write, |_| true))?;
        let code = self.spell(&place, 0);
        Some(match (&place.ty, self.rng.u8(..5)) {
            (Type::Array(_, len), 0) => {
                format!("{code}.swap({}, {});", self.index(*len, 0), self.index(*len, 0))
            }
            (Type::Array(_, len), 1) => format!("{code}[{}..].reverse();", self.index(*len, 0)),
            (Type::Array(element, len), 2) => {
                let value = self.expression(element, depth);
                let name = self.name("v");
                format!("let {name} = {value};\n{code}[..={}].fill({name});", self.index(*len, 0))
            }
            _ => {
                let other = self.place(Access::Write, |ty| *ty == place.ty)?;
                let (other, value) = (self.spell(&other, 0), self.expression(&place.ty, depth));
                format!("({code}, {other}) = ({value}, {code});")
            }
        })
    }
}
