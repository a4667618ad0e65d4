//! Patterns. Each declares the variables that it binds.

use super::{
    Generator,
    types::{Int, Type, list},
};

impl Generator {
    /// A pattern that may fail to match.
    pub fn pattern(&mut self, ty: &Type, can_bind: bool) -> String {
        self.operations += 1;
        let code = match self.rng.u8(..8) {
            0 => format!("({} | {})", self.test(ty, false), self.test(ty, false)),
            1 if can_bind => format!("{} @ ({})", self.bind(ty), self.test(ty, false)),
            _ => self.test(ty, can_bind),
        };
        self.bare_fragment("pat", code, ty)
    }

    /// A pattern that always matches.
    pub fn destructuring(&mut self, ty: &Type) -> String {
        match ty {
            Type::Tuple(_) | Type::Array(..) | Type::Pair(_) if !self.one_in(3) => {
                self.structure(ty, &mut Self::destructuring)
            }
            _ => self.bind(ty),
        }
    }

    fn test(&mut self, ty: &Type, can_bind: bool) -> String {
        let mut part = |this: &mut Self, ty: &Type| match this.rng.u8(..4) {
            0 => this.pattern(ty, can_bind),
            1 | 2 if can_bind => this.bind(ty),
            _ => "_".into(),
        };
        match (ty, self.rng.u8(..5)) {
            (Type::Bool, _) => self.rng.bool().to_string(),
            (Type::Other("char"), _) => "'a'..='z'".into(),
            (Type::Other("Gauge"), _) => format!("Gauge({})", part(self, &Type::U32)),
            (Type::Other(_), _) => "_".into(),
            (Type::Int(int), _) => self.integer_pattern(*int),
            (Type::Float(_), _) => self.pick(&["0.0", "(..0.0)", "-1.5..=4.0", "(1.0..)"]).into(),
            (Type::Option(_), 0) => "None".into(),
            (Type::Option(inner), _) => format!("Some({})", part(self, inner)),
            (Type::Shape(_), 0) => "Shape::Empty".into(),
            (Type::Shape(parts), 1) => format!("Shape::One({})", part(self, &parts[0])),
            (Type::Shape(parts), 2) => {
                format!(
                    "(Shape::One({0}) | Shape::Two {{ first: {0}, .. }})",
                    part(self, &parts[0])
                )
            }
            (Type::Shape(parts), _) => {
                let (first, second) = (part(self, &parts[0]), part(self, &parts[1]));
                format!("Shape::Two {{ first: {first}, second: {second} }}")
            }
            // Both sides can match, so a guard may run twice.
            (Type::Array(element, 2..), 0) => {
                format!("([{0}, ..] | [.., {0}])", part(self, element))
            }
            _ => self.structure(ty, &mut part),
        }
    }

    fn integer_pattern(&mut self, int: Int) -> String {
        let (a, b) = (int.value(&mut self.rng), int.value(&mut self.rng));
        match self.rng.u8(..6) {
            0 => self.rng.u8(..3).to_string(),
            1 => format!("({a}..)"),
            2 => format!("(..={a})"),
            3 if a != b => format!("{}..{}", a.min(b), a.max(b)),
            _ => format!("{}..={}", a.min(b), a.max(b)),
        }
    }

    fn structure(&mut self, ty: &Type, part: &mut dyn FnMut(&mut Self, &Type) -> String) -> String {
        match ty {
            Type::Tuple(parts) => format!("({})", list(parts.iter().map(|ty| part(self, ty)))),
            Type::Pair(parts) => {
                format!(
                    "Pair {{ right: {}, left: {} }}",
                    part(self, &parts[1]),
                    part(self, &parts[0])
                )
            }
            Type::Array(element, len) => {
                let named = self.rng.usize(1..=*len);
                // An open range needs parentheses here, even as a fragment.
                let mut items: Vec<_> =
                    (0..named).map(|_| format!("({})", part(self, element))).collect();
                if named < *len {
                    items.insert(self.rng.usize(..=named), "..".into());
                }
                format!("[{}]", items.join(", "))
            }
            _ => unreachable!("{ty} has no parts"),
        }
    }
}
