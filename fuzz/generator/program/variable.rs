//! Variables: their scopes, what a borrow leaves of them, and the places inside them.

use super::{Generator, types::Type};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Access {
    Nothing,
    Read,
    Write,
}

pub struct Variable {
    /// How to name its value: `(*r1)` for a reference.
    pub path: String,
    pub ty: Type,
    /// It is a closure from this type to `ty`.
    pub parameter: Option<Type>,
    pub access: Access,
    /// Nothing has read its latest value.
    pub is_unread: bool,
}

impl Variable {
    /// A `move` closure that names it would take a reference, or a whole array that is not `Copy`.
    pub fn is_part_of_more(&self) -> bool {
        self.path.contains('*') || self.path.ends_with("[1].0")
    }
}

/// A variable or a part of one. `[?4]` in the path is an index below 4 that is still to be chosen.
#[derive(Clone)]
pub struct Place {
    pub root: usize,
    pub ty: Type,
    path: String,
}

impl Generator {
    pub fn declare(&mut self, path: String, ty: &Type, access: Access) {
        let ty = ty.clone();
        self.variables.push(Variable { path, ty, parameter: None, access, is_unread: true });
    }

    /// Declares an immutable variable, and gives its name.
    pub fn bind(&mut self, ty: &Type) -> String {
        let name = self.name("v");
        self.declare(name.clone(), ty, Access::Read);
        name
    }

    /// Forgets the variables that `code` declares.
    pub fn scoped<T>(&mut self, code: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.variables.len();
        let result = code(self);
        self.variables.truncate(outer);
        result
    }

    /// Statements that trace the variables from `first` on whose values could otherwise be lost.
    pub fn close_scope(&mut self, first: usize) -> Vec<String> {
        let variables = self.variables[first..].iter_mut().filter(|variable| {
            let matters = variable.is_unread || variable.access == Access::Write;
            self.can_trace && matters && variable.parameter.is_none()
        });
        let trace = |variable: &mut Variable| {
            variable.is_unread = false;
            format!("{}.trace(&mut trace);", variable.path)
        };
        variables.map(trace).collect()
    }

    /// Generates `code` with no more access to each variable than `limit` gives for its number.
    pub fn limited<T>(
        &mut self,
        limit: impl Fn(usize, &Variable) -> Access,
        code: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let before: Vec<_> = self.variables.iter().map(|variable| variable.access).collect();
        for (number, variable) in self.variables.iter_mut().enumerate() {
            if limit(number, variable) < variable.access {
                variable.access = limit(number, variable);
            }
        }
        let result = code(self);
        self.variables.iter_mut().zip(before).for_each(|(variable, old)| variable.access = old);
        result
    }

    pub fn read_only<T>(&mut self, code: impl FnOnce(&mut Self) -> T) -> T {
        self.limited(|_, _| Access::Read, code)
    }

    pub fn hiding<T>(&mut self, root: usize, code: impl FnOnce(&mut Self) -> T) -> T {
        self.limited(|number, _| if number == root { Access::Nothing } else { Access::Write }, code)
    }

    /// Whether the variable is reached by a user's `Index`, which borrows it.
    fn is_indexed(&self, root: usize) -> bool {
        self.variables[root].path.contains('[')
    }

    /// Generates the arguments of a method that takes `place` as `&mut self`.
    pub fn borrowed<T>(&mut self, place: &Place, code: impl FnOnce(&mut Self) -> T) -> T {
        let left = if self.is_indexed(place.root) { Access::Nothing } else { Access::Read };
        self.limited(|number, _| if number == place.root { left } else { Access::Write }, code)
    }

    /// Whether a place that was chosen earlier is still in scope, and may change.
    pub fn is_writable(&self, place: &Place) -> bool {
        self.variables.get(place.root).is_some_and(|variable| {
            let rest = place.path.strip_prefix(&variable.path);
            variable.access == Access::Write
                && rest.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
        })
    }

    /// A random place that allows `access` and whose type `suits`.
    pub fn place(&mut self, access: Access, suits: impl Fn(&Type) -> bool) -> Option<Place> {
        let variables = self.variables.iter().enumerate();
        let mut open: Vec<_> = variables
            .filter(|(_, variable)| variable.access >= access && variable.parameter.is_none())
            .map(|(root, Variable { path, ty, .. })| Place {
                root,
                path: path.clone(),
                ty: ty.clone(),
            })
            .collect();
        let mut places = Vec::new();
        while let Some(place) = open.pop() {
            open.extend(place.ty.parts().into_iter().map(|(suffix, ty)| Place {
                root: place.root,
                path: format!("{}{suffix}", place.path),
                ty: ty.clone(),
            }));
            let weight = if self.variables[place.root].is_unread { 4 } else { 1 };
            places.extend(std::iter::repeat_n(
                place.clone(),
                if suits(&place.ty) { weight } else { 0 },
            ));
        }
        self.rng.choice(places)
    }

    /// The code of a place, with its indices chosen.
    pub fn spell(&mut self, place: &Place, depth: u32) -> String {
        let mut pieces = place.path.split('?');
        let mut code = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (len, rest) = piece.split_at(1);
            let len = len.parse().expect("a length has one digit");
            code += &match self.is_indexed(place.root) {
                true => self.hiding(place.root, |this| this.index(len, depth)),
                false => self.index(len, depth),
            };
            code += rest;
        }
        code
    }

    pub fn index(&mut self, len: usize, depth: u32) -> String {
        if self.one_in(3) {
            return self.rng.usize(..len).to_string();
        }
        self.operations += 2;
        // An index from a variable could be indexed in turn, without end.
        let value = match (self.integer(), depth) {
            (ty, 0) => self.input(&ty),
            (ty, _) if self.one_in(4) && !self.has_enough() => {
                self.effect(&ty, 0).unwrap_or_else(|| self.input(&ty))
            }
            (ty, _) => self.expression(&ty, depth - 1),
        };
        format!("{value} as usize % {len}")
    }
}
