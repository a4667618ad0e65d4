//! Short iterator chains. They hold copies only, so a loop over one may change any variable.

use super::{Generator, braces, types::Type};

pub struct Items {
    pub code: String,
    pub ty: Type,
    has_back: bool,
    has_len: bool,
    /// It holds no closure and no borrow.
    is_plain: bool,
    is_borrowed: bool,
}

/// Iterators that may be left half used, each with what shows the state of one called `@`.
const RESUMABLE: &[(&str, &str)] = &[
    ("Walk::new($T)", "@.0"),
    ("Walk::new($T)", "@.0"),
    ("Walk::new($T)", "@.0"),
    ("Stroll::new($T)", "@.0"),
    ("($T % 7..$T % 7)", "(@.start, @.end)"),
];

impl Items {
    fn new(code: String, ty: Type, is_reversible: bool) -> Self {
        let (has_back, has_len) = (is_reversible, is_reversible);
        Self { code, ty, has_back, has_len, is_plain: true, is_borrowed: false }
    }

    fn is_reversible(&self) -> bool {
        self.has_back && self.has_len
    }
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
            return Items::new(self.fill(template, array, depth), *element.clone(), true);
        }
        let (template, ty, is_reversible) = match self.rng.u8(..9) {
            0 => ("(0usize..3)", Type::USIZE, true),
            1 | 2 => ("($T % 3..$T % 6)", self.pick(&[Type::U8, Type::U32, Type::USIZE]), true),
            3 => ("($T..$T).take(4)", self.integer(), false),
            4 => ("($T..=$T).take(3)", self.integer(), false),
            5 => ("($T..=$T).rev().take(3)", self.integer(), false),
            6 => ("($T % 5..=$T % 5)", Type::U8, true),
            _ => (self.pick(RESUMABLE).0, Type::U32, true),
        };
        Items::new(self.fill(template, &ty, depth), ty, is_reversible)
    }

    /// A closure that tests a borrowed item.
    fn predicate(&mut self, ty: &Type) -> String {
        self.copying(|this| match this.can_read_input && this.rng.bool() {
            true => "|item| (item.score() ^ x.d.u64) % 3 > 0".into(),
            false => {
                this.closure(&[ty], &Type::Bool, 1).replacen('|', "|&", 1).replacen(": ", ": &", 1)
            }
        })
    }

    fn adapted(&mut self, mut items: Items) -> Items {
        self.operations += 1;
        let (ty, is_reversible) = (items.ty.clone(), items.is_reversible());
        let adaptor = match self.rng.u8(..20) {
            0..=2 if items.has_back => "rev()".into(),
            0..=7 => {
                let method = self.pick(&["skip", "take", "step_by"]);
                items.has_back = is_reversible;
                format!("{method}({})", self.rng.u8(u8::from(method == "step_by")..5))
            }
            8 | 9 => {
                (items.ty, items.has_back) = (Type::Tuple(vec![Type::USIZE, ty]), is_reversible);
                "enumerate()".into()
            }
            // std leaves open how far a `zip` advances a borrowed iterator.
            10 if !items.is_borrowed => {
                let other = self.source(0);
                let both = is_reversible && other.is_reversible();
                (items.has_back, items.has_len) = (both, both);
                items.ty = Type::Tuple(vec![ty, other.ty]);
                format!("zip({})", other.code)
            }
            11 | 12 => {
                let other = if ty == Type::U32 { self.pick(RESUMABLE).0 } else { "[$T, $T]" };
                items.has_len = false;
                format!("chain({})", self.fill(other, &ty, 0))
            }
            13 | 14 => {
                let method = self.pick(&["filter", "filter", "take_while", "skip_while"]);
                items.has_back &= method == "filter";
                (items.has_len, items.is_plain) = (false, false);
                format!("{method}({})", self.predicate(&ty))
            }
            15 => {
                let method = self.pick(&["filter_map", "filter_map", "map_while"]);
                items.has_back &= method == "filter_map";
                (items.ty, items.has_len, items.is_plain) = (self.scalar(), false, false);
                let optional = Type::Option(items.ty.clone().into());
                format!("{method}({})", self.copying(|this| this.closure(&[&ty], &optional, 1)))
            }
            16 | 17 => {
                let adaptor = match self.rng.u8(..6) {
                    0 if items.is_plain => "cycle().take(7)",
                    1 if !items.is_borrowed => "fuse()",
                    2 => "inspect(|_| {})",
                    3 => "scan(0, |sum, item| { *sum ^= item.score(); Some(*sum as u32) })",
                    4 => "flat_map(|item| Walk::new(item.score() as u32).skip(3))",
                    _ => "peekable()",
                };
                let ty = if adaptor.contains("u32") { Type::U32 } else { ty };
                items = Items { ty, has_back: false, has_len: false, is_plain: false, ..items };
                adaptor.into()
            }
            _ => {
                (items.ty, items.is_plain) = (self.scalar(), false);
                format!("map({})", self.copying(|this| this.closure(&[&ty], &items.ty, 1)))
            }
        };
        Items { code: format!("{}.{adaptor}", items.code), ..items }
    }

    /// Calls a few methods on one chain, and then looks at the iterator that it has borrowed.
    pub fn stepped_iterator(&mut self) -> String {
        self.operations += 3;
        let (name, (source, state)) = (self.name("w"), self.pick(RESUMABLE));
        let mut lines = vec![format!("let mut {name} = {};", self.fill(source, &Type::U32, 0))];
        let is_borrowed = self.rng.bool();
        let code = format!("{name}{}", if is_borrowed { ".by_ref()" } else { "" });
        let source =
            Items { is_borrowed, is_plain: !is_borrowed, ..Items::new(code, Type::U32, true) };
        let items = (0..self.rng.u8(1..4)).fold(source, |items, _| self.adapted(items));
        let mut calls = Vec::new();
        for left in (0..self.rng.u8(1..4)).rev() {
            self.operations += 2;
            let call = self.step(&items, left == 0).replace('%', &self.rng.u8(..4).to_string());
            calls.push(format!("{name}i.{call}.trace(&mut trace);"));
        }
        // Unlike `let`, this keeps the chain's temporaries.
        lines.push(format!("match {} {{ mut {name}i => {} }};", items.code, braces(&calls)));
        if is_borrowed {
            lines.push(format!("{}.trace(&mut trace);", state.replace('@', &name)));
        }
        braces(&lines)
    }

    /// A call on `items`, in which `%` stands for a small number.
    fn step(&mut self, items: &Items, is_last: bool) -> &'static str {
        let mut calls = vec![
            "next()",
            "nth(%)",
            "nth(%)",
            "find(|item| item.score() & 3 == %)",
            "position(|item| item.score() & 3 == %)",
            "all(|item| item.score() & 3 != %)",
        ];
        if items.has_back {
            calls.extend(["next_back()", "nth_back(%)", "rfind(|item| item.score() & 3 == %)"]);
        }
        if items.is_reversible() {
            calls.extend(["len()", "rposition(|item| item.score() & 3 == %)"]);
        }
        if is_last {
            calls.extend(
                ["count()", "last()", "fold(%, |sum, item| sum * 3 + item.score())"].repeat(3),
            );
            calls
                .extend(["max_by_key(|item| item.score())", "map(Traced::score).cmp([%]).is_eq()"]);
        }
        if is_last && items.has_back {
            calls.extend(["rfold(%, |sum, item| sum * 3 + item.score())"; 3]);
        }
        self.pick(&calls)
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
