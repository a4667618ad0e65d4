//! Operands that change what their neighbours read, which shows the order of evaluation.

use super::{
    Generator,
    types::Type,
    variable::{Access, Place},
};

/// `@` is a variable that the template declares.
const REPOINTED: &[&str] = &[
    "let @a = [$T, $T]; let @b = [$T, $T]; let mut @ = &@a; @[{ @ = &@b; $j }]",
    "let @a = [[$T, $T]; 2]; let @b = [[$T; 2], [$T; 2]]; let mut @ = &@a; @[$j][{ @ = &@b; $j }]",
    "let @a = [$T, $T]; let @b = [$T; 2]; let mut @ = [&@a, &@b]; @[$j][{ @ = [&@b, &@a]; $j }]",
    "let @a = [(0, [$T, $T]); 2]; let @b = [(1, [$T; 2]); 2]; let mut @ = &@a; (*@)[$j].1[{ @ = &@b; $j }]",
    "let @a = [$T, $T]; let @b = [$T; 2]; let mut @ = &@a; @[{ @ = &@b; $j.. }][0]",
    "let @a = Grid::new([$T, $T]); let @b = Grid::new([$T; 2]); let mut @ = &@a; @[{ @ = &@b; $j }]",
    "let mut @a = [[$T; 2]; 2]; let mut @b = [[$T; 2]; 2]; let mut @ = &mut @a; \
     @[$j][{ @ = &mut @b; $j }] = $T; [@a, @b][$j][$j][$j]",
    "let mut @ = delay($T); let @a = $T; @(@a); let mut @ = Token(@($T)); @.put($T)",
    "let mut @ = postpone($T); @({ @ = postpone($T); $T })",
];

/// `%` is a closure that captures nothing.
const POINTERS: &[&str] = &[
    "let mut @: fn(#T) -> #T = %; @({ @ = %; $T })",
    "let @ = [%, %]; @[$j]($T)",
    "let @: [fn(#T) -> #T; 2] = [std::convert::identity, %]; twice($T, @[$j])",
    "let @ = if $b { % } else { % }; @($T)",
    "let @ = %; apply(@, $T)",
    "let (@a, @b) = (%, %); let mut @: &dyn Fn(#T) -> #T = &@a; @({ @ = &@b; $T })",
];

impl Generator {
    /// A value of `ty`, on the way to which a place changes. That is the last one read, if it can be.
    pub fn effect(&mut self, ty: &Type, depth: u32) -> Option<String> {
        let last = self.last_read.clone().filter(|place| self.is_writable(place));
        let place = last.or_else(|| self.place(Access::Write, |_| true))?;
        Some(match self.rng.u8(..3) {
            0 if place.ty == *ty => self.exchange(&place, depth),
            1 => format!("({}, {}).1", self.exchange(&place, 0), self.expression(ty, depth)),
            _ => {
                format!("({{ {} {} }})", self.assignment_to(&place, 0), self.expression(ty, depth))
            }
        })
    }

    /// A call that borrows the place to change it.
    fn exchange(&mut self, place: &Place, depth: u32) -> String {
        self.operations += 1;
        let code = self.spell(place, 1);
        // The arguments may read a receiver that is borrowed for them, and no other borrow.
        if self.rng.bool() {
            let value = self.borrowed(place, |this| this.expression(&place.ty, depth));
            return format!("{code}.exchange({value})");
        }
        let value = self.hiding(place.root, |this| this.expression(&place.ty, depth));
        format!("std::mem::replace(&mut {code}, {value})")
    }

    /// An index or an argument that assigns to the reference or the function that it is for.
    pub fn repointed(&mut self, ty: &Type) -> String {
        self.operations += 5;
        let (name, templates) = (self.name("p"), self.pick(&[REPOINTED, POINTERS]));
        let template = self.pick(templates).replace('@', &name);
        let mut code = String::new();
        for (number, piece) in template.split('%').enumerate() {
            if number > 0 {
                code += &self.isolated(|this| this.closure(&[ty], ty, 1));
            }
            code += &self.fill(piece, ty, 0);
        }
        format!("({{ {code} }})")
    }

    /// A block that has a variable behind a user's `Index` and `IndexMut`.
    pub fn indexed_block(&mut self, depth: u32) -> String {
        self.operations += 2;
        let (name, ty) = (self.name("g"), self.any_type());
        let (cells, path) =
            (self.fill("[$T, $T]", &ty, 0), format!("{name}[{}]", self.rng.u8(..2)));
        let body = self.using(path, &ty, Access::Write, depth);
        let trace =
            if self.can_trace { format!("{name}.trace(&mut trace);") } else { String::new() };
        format!("let mut {name} = Grid::new({cells});\n{body}\n{trace}")
    }
}
