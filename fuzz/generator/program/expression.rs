//! Expressions of a wanted type. Each can be an operand or a receiver as it stands.

use super::{
    Generator,
    types::{Type, list},
    variable::Access,
};

impl Generator {
    pub fn expression(&mut self, ty: &Type, depth: u32) -> String {
        let code = self.unmarked_expression(ty, depth);
        self.bare_fragment("expr", code, ty)
    }

    fn unmarked_expression(&mut self, ty: &Type, depth: u32) -> String {
        if depth == 0 || self.has_enough() || self.one_in(8) {
            return self.leaf(ty, depth.min(1));
        }
        self.operations += 1;
        let depth = depth - 1;
        match self.rng.u8(..50) {
            0..=4 => format!("({})", self.control(ty, depth)),
            40..=45 if let Some(code) = self.effect(ty, depth) => code,
            46 => self.repointed(ty),
            47 => self.by_trait(ty, depth),
            5 | 48 => self.consumed_iterator(ty, depth),
            6 | 7 => self.call(ty, depth),
            8 | 9 => self.selection(ty, depth),
            10..=24 if !ty.is_scalar() => self.construction(ty, depth),
            _ => self.operation(ty, depth),
        }
    }

    fn leaf(&mut self, ty: &Type, depth: u32) -> String {
        match self.place(Access::Read, |own| own == ty) {
            Some(place) if !self.one_in(4) => {
                self.variables[place.root].is_unread &= self.variables[place.root].ty != *ty;
                self.last_read = Some(place.clone());
                self.spell(&place, depth)
            }
            _ if !ty.is_scalar() => {
                self.operations += 1;
                self.construction(ty, 0)
            }
            _ if self.one_in(5) => {
                let literal = ty.literal(&mut self.rng);
                self.bare_fragment(
                    if literal.contains("::") { "path" } else { "literal" },
                    literal,
                    ty,
                )
            }
            _ => self.input(ty),
        }
    }

    /// A scalar from the input buffer.
    pub fn input(&mut self, ty: &Type) -> String {
        if !self.can_read_input {
            return ty.literal(&mut self.rng);
        }
        let row = self.pick(&["a", "b", "c"]);
        if *ty != Type::Bool {
            return format!("x.{row}.{ty}");
        }
        self.operations += 1;
        let number = self.number();
        format!("(x.{row}.{number} {} x.d.{number})", self.pick(&["<", ">="]))
    }

    fn construction(&mut self, ty: &Type, depth: u32) -> String {
        if let Type::Other(name) = *ty {
            let template = match name {
                "Gauge" => "Gauge($w)",
                "u128" => "($i as u128)",
                "char" => "($w as u8 as char)",
                _ => "Wrapping($w)",
            };
            return self.fill(template, ty, depth);
        }
        let (form, mut part) = (self.rng.u8(..5), |ty| self.expression(ty, depth));
        match (ty, form) {
            (Type::Tuple(parts), _) => format!("({})", list(parts.iter().map(part))),
            (Type::Array(element, len), 0) => format!("[{}; {len}]", part(element)),
            (Type::Array(element, len), _) => {
                format!("[{}]", list((0..*len).map(|_| part(element))))
            }
            (Type::Option(inner), 0) => format!("None::<{inner}>"),
            (Type::Option(inner), 1 | 2) => format!("Some({})", part(inner)),
            (Type::Option(inner), _) => format!("{}.then_some({})", part(&Type::Bool), part(inner)),
            (Type::Pair(parts), 0) if depth > 0 => {
                format!("(Pair {{ right: {}, ..{} }})", part(&parts[1]), part(ty))
            }
            (Type::Pair(parts), 1) => {
                format!("(Pair {{ right: {}, left: {} }})", part(&parts[1]), part(&parts[0]))
            }
            (Type::Pair(parts), _) => {
                format!("(Pair {{ left: {}, right: {} }})", part(&parts[0]), part(&parts[1]))
            }
            (Type::Shape(parts), _) => {
                let (shape, [a, b]) = (ty.to_string().replacen('<', "::<", 1), &**parts);
                match form {
                    0 => format!("{shape}::Empty"),
                    1 => format!("{shape}::One({})", part(a)),
                    2 => format!("(Shape::Two {{ first: {}, second: {} }})", part(a), part(b)),
                    _ => format!("shape({}, {}, {})", part(&Type::U8), part(a), part(b)),
                }
            }
            _ => unreachable!("{ty} is not an aggregate"),
        }
    }

    /// A part of a value that is in no variable.
    fn selection(&mut self, ty: &Type, depth: u32) -> String {
        let whole = self.aggregate();
        match (&whole, whole.parts().into_iter().find(|part| part.1 == ty)) {
            (Type::Array(_, len), Some(_)) => {
                format!("{}[{}]", self.expression(&whole, depth), self.index(*len, depth))
            }
            (_, Some((field, _))) => format!("{}{field}", self.expression(&whole, depth)),
            _ => {
                let in_option = matches!(self.result, Some(Type::Option(_)));
                let form = self.pick(&["$O.unwrap_or($T)", "[$T, $T][$b as usize]", "($T, $T).1"]);
                self.fill(if in_option { "$O?" } else { form }, ty, depth)
            }
        }
    }

    /// A call of a closure, by name or by a function that takes it.
    fn call(&mut self, ty: &Type, depth: u32) -> String {
        let named = self.variables.iter().rfind(|variable| {
            variable.parameter.is_some() && variable.ty == *ty && variable.access >= Access::Read
        });
        if let Some((name, Some(parameter))) = named.map(|f| (f.path.clone(), f.parameter.clone()))
        {
            return format!("{name}({})", self.expression(&parameter, depth));
        }
        let from = self.scalar();
        match ty {
            Type::Array(element, len) if self.rng.bool() => {
                let array = self.expression(&Type::Array(from.clone().into(), *len), depth);
                format!("{array}.map({})", self.closure(&[&from], element, depth))
            }
            Type::Array(element, len) => {
                let closure = self.closure(&[&Type::USIZE], element, depth);
                format!("std::array::from_fn::<{element}, {len}, _>({closure})")
            }
            Type::Option(inner) => {
                let option = self.expression(&Type::Option(from.clone().into()), depth);
                let (method, result) = self.pick(&[("map", &**inner), ("and_then", ty)]);
                format!("{option}.{method}({})", self.closure(&[&from], result, depth))
            }
            _ => {
                let twice = self.fragment("path", "self::twice".into());
                format!(
                    "{twice}({}, {})",
                    self.expression(ty, depth),
                    self.closure(&[ty], ty, depth)
                )
            }
        }
    }

    /// A closure that borrows what it names, and may change it.
    pub fn closure(&mut self, parameters: &[&Type], result: &Type, depth: u32) -> String {
        let labels = std::mem::take(&mut self.labels);
        let outer = self.result.replace(result.clone());
        let code = self.scoped(|this| {
            let names = list(parameters.iter().map(|ty| format!("{}: {ty}", this.bind(ty))));
            let body = this.value_block(result, depth.max(1));
            // A fragment cannot follow a closure's type.
            let body = if body.starts_with('{') { body } else { format!("{{ {body} }}") };
            format!("|{names}| -> {result} {body}")
        });
        (self.labels, self.result) = (labels, outer);
        code
    }

    /// Generates code that names nothing outside itself.
    pub fn isolated(&mut self, code: impl FnOnce(&mut Self) -> String) -> String {
        let before = (self.can_trace, self.can_read_input);
        (self.can_trace, self.can_read_input) = (false, false);
        let code = self.limited(|_, _| Access::Nothing, code);
        (self.can_trace, self.can_read_input) = before;
        code
    }

    /// Generates a closure that copies what it names, so that it holds no borrow.
    pub fn copying(&mut self, closure: impl FnOnce(&mut Self) -> String) -> String {
        let could_trace = std::mem::replace(&mut self.can_trace, false);
        let code = self.limited(
            |_, variable| if variable.is_part_of_more() { Access::Nothing } else { Access::Read },
            closure,
        );
        self.can_trace = could_trace;
        format!("move {code}")
    }
}
