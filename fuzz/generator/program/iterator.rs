//! Short iterator chains. They hold copies only, so a loop over one may change any variable.

use super::{Generator, types::Type};

pub struct Items {
    pub code: String,
    pub ty: Type,
    /// It has two ends and knows its length.
    is_reversible: bool,
}

impl Generator {
    pub fn iterator(&mut self, depth: u32) -> Items {
        let source = self.source(depth.min(1));
        (0..self.pick(&[0, 0, 1, 1, 2])).fold(source, |items, _| self.adapted(items))
    }

    fn source(&mut self, depth: u32) -> Items {
        self.operations += 2;
        if let ref array @ Type::Array(ref element, _) = self.aggregate() {
            let template = self.pick(&["$T.into_iter()", "({ $T }).iter().copied()"]);
            let code = self.fill(template, array, depth);
            return Items { code, ty: *element.clone(), is_reversible: true };
        }
        let (template, ty, is_reversible) = match self.rng.u8(..6) {
            0 => ("(0usize..3)", Type::USIZE, true),
            1 | 2 => ("($T % 3..$T % 6)", self.pick(&[Type::U8, Type::U32, Type::USIZE]), true),
            3 => ("($T..$T).take(4)", self.integer(), false),
            4 => ("($T..=$T).take(3)", self.integer(), false),
            _ => ("($T..=$T).rev().take(3)", self.integer(), false),
        };
        Items { code: self.fill(template, &ty, depth), ty, is_reversible }
    }

    fn adapted(&mut self, Items { code, ty, is_reversible }: Items) -> Items {
        self.operations += 1;
        let (adaptor, ty, is_reversible) = match self.rng.u8(..10) {
            0 | 1 if is_reversible => ("rev()".into(), ty, true),
            2 => {
                let method = self.pick(&["skip", "take", "step_by"]);
                (format!("{method}({})", self.rng.u8(1..4)), ty, is_reversible)
            }
            3 => ("enumerate()".into(), Type::Tuple(vec![Type::USIZE, ty]), is_reversible),
            4 => {
                let other = self.source(0);
                let both = is_reversible && other.is_reversible;
                (format!("zip({})", other.code), Type::Tuple(vec![ty, other.ty]), both)
            }
            5 => (self.fill("chain([$T, $T])", &ty, 0), ty, false),
            6 => {
                let method = self.pick(&["filter", "take_while", "skip_while"]);
                let test = self.copying(|this| {
                    this.closure(&[&ty], &Type::Bool, 1)
                        .replacen('|', "|&", 1)
                        .replacen(": ", ": &", 1)
                });
                (format!("{method}({test})"), ty, false)
            }
            7 => {
                let to = self.scalar();
                let optional = Type::Option(to.clone().into());
                let closure = self.copying(|this| this.closure(&[&ty], &optional, 1));
                (format!("filter_map({closure})"), to, false)
            }
            _ => {
                let to = self.scalar();
                (
                    format!("map({})", self.copying(|this| this.closure(&[&ty], &to, 1))),
                    to,
                    is_reversible,
                )
            }
        };
        Items { code: format!("{code}.{adaptor}"), ty, is_reversible }
    }

    /// A chain that ends in a value of `wanted`.
    pub fn consumed_iterator(&mut self, wanted: &Type, depth: u32) -> String {
        let Items { code, ty, .. } = self.iterator(depth);
        let is_folded = self.one_in(3);
        let ending = match wanted {
            Type::Bool if !is_folded => {
                format!("{}({})", self.pick(&["any", "all"]), self.closure(&[&ty], wanted, depth))
            }
            Type::Int(_) if self.one_in(4) => {
                let test = self.closure(&[&ty], &Type::Bool, depth);
                let counter =
                    self.pick(&["count()", &format!("position({test}).unwrap_or(9)")]).to_owned();
                return format!("({code}.{counter} as {wanted})");
            }
            Type::Int(_) | Type::Float(_) if !is_folded => {
                let method = self.pick(&["sum", "product"]);
                format!("map({}).{method}::<{wanted}>()", self.closure(&[&ty], wanted, depth))
            }
            Type::Option(inner) if !is_folded => {
                let methods = ["last()", "nth(1)", "min()", "max()"];
                let method =
                    self.pick(&methods[..if matches!(**inner, Type::Int(_)) { 4 } else { 2 }]);
                format!("map({}).{method}", self.copying(|this| this.closure(&[&ty], inner, depth)))
            }
            _ => {
                let start = self.expression(wanted, 0);
                format!("fold({start}, {})", self.closure(&[wanted, &ty], wanted, depth))
            }
        };
        format!("{code}.{ending}")
    }
}
