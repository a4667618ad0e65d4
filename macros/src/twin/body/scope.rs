//! The variables and labels in scope. Their names are compared with their hygiene, since a function
//! inside `macro_rules!` can have two `x` that rustc keeps apart.

use proc_macro2::{Literal, Span, TokenStream};
use quote::quote;
use std::collections::{BTreeMap, BTreeSet};
use syn::{Ident, Lifetime, ext::IdentExt};

#[derive(Default)]
pub struct Scope {
    variables: Vec<Variable>,
    /// The name of every variable so far, in scope or not.
    declared: BTreeSet<String>,
    local_count: u32,
    labels: Vec<Label>,
    label_count: u32,
    /// For each open closure: the first local of its own, and the earlier ones that it names, each
    /// with whether it is mutable.
    closures: Vec<(u32, BTreeMap<u32, bool>)>,
    /// The first local of each open `move` closure, by the number of closures around it.
    moving: BTreeMap<usize, u32>,
    /// How many closures, and variables that may hold one, have been met.
    pub closure_sources: usize,
}

pub struct Variable {
    pub name: Ident,
    text: String,
    hygiene: String,
    pub local: u32,
    pub is_mutable: bool,
    is_thread: bool,
    /// Its type surely has no closure of this function in it.
    is_plain: bool,
}

struct Label {
    name: Option<Lifetime>,
    is_loop: bool,
    number: u32,
}

/// Equal for two names that come from the same macro expansion.
pub fn hygiene(span: Span) -> String {
    format!("{:?}", Span::call_site().resolved_at(span))
}

impl Scope {
    pub fn local_count(&self) -> u32 {
        self.local_count
    }

    /// A point to [`Scope::leave`] back to.
    pub fn depth(&self) -> usize {
        self.variables.len()
    }

    pub fn leave(&mut self, depth: usize) {
        self.variables.truncate(depth);
    }

    pub fn names(&self) -> impl Iterator<Item = &Ident> {
        self.variables.iter().map(|variable| &variable.name)
    }

    pub fn declared_since(&self, depth: usize) -> &[Variable] {
        &self.variables[depth..]
    }

    /// Declares a variable of the pattern that began at `depth`. The cases of an or-pattern share theirs.
    pub fn declare(&mut self, name: &Ident, is_mutable: bool, depth: usize) -> u32 {
        let (text, hygiene) = (name.unraw().to_string(), hygiene(name.span()));
        if let Some(same) =
            self.variables[depth..].iter().find(|v| v.text == text && v.hygiene == hygiene)
        {
            return same.local;
        }
        let local = self.temporary();
        self.declared.insert(text.clone());
        self.variables.push(Variable {
            name: name.clone(),
            text,
            hygiene,
            local,
            is_mutable,
            is_thread: false,
            is_plain: false,
        });
        local
    }

    pub fn has_declared(&self, name: &Ident) -> bool {
        self.declared.contains(&name.unraw().to_string())
    }

    /// A local with no name.
    pub fn temporary(&mut self) -> u32 {
        self.local_count += 1;
        self.local_count - 1
    }

    /// Says that the variable just declared is a `Thread`.
    pub fn mark_thread(&mut self) {
        if let Some(variable) = self.variables.last_mut() {
            variable.is_thread = true;
        }
    }

    /// The variables that `name` could mean, the latest first.
    fn candidates(&self, name: &Ident) -> Vec<&Variable> {
        let (text, own) = (name.unraw().to_string(), hygiene(name.span()));
        let mut candidates: Vec<&Variable> = Vec::new();
        for variable in self.variables.iter().rev().filter(|variable| variable.text == text) {
            if candidates.iter().all(|later| later.hygiene != variable.hygiene) {
                candidates.push(variable);
            }
            if variable.hygiene == own {
                break;
            }
        }
        candidates
    }

    pub fn find(&self, name: &Ident) -> Option<&Variable> {
        self.candidates(name).pop()
    }

    pub fn is_thread(&self, name: &Ident) -> bool {
        self.find(name).is_some_and(|variable| variable.is_thread)
    }

    /// The number of the local that `name` means, as an expression.
    pub fn resolve(&mut self, name: &Ident) -> Option<TokenStream> {
        let candidates = self.candidates(name);
        let number = match candidates.as_slice() {
            [] => return None,
            [only] if name == "self" || only.hygiene == hygiene(name.span()) => {
                let local = Literal::u32_unsuffixed(only.local);
                quote!(#local)
            }
            // rustc picks, by the same rule as in the original. `const` lets the tree be promoted.
            _ => {
                let bindings = candidates
                    .iter()
                    .rev()
                    .map(|Variable { name, local, .. }| quote!(let #name = #local;));
                quote!(const { #(#bindings)* #name })
            }
        };
        let is_plain = candidates.iter().all(|variable| variable.is_plain);
        let used: Vec<_> =
            candidates.iter().map(|variable| (variable.local, variable.is_mutable)).collect();
        self.closure_sources += usize::from(!is_plain);
        for (first_own, captures) in &mut self.closures {
            captures.extend(used.iter().filter(|(local, _)| local < first_own).copied());
        }
        Some(number)
    }

    /// Says that the variables from `depth` on hold no closure of this function.
    pub fn mark_plain(&mut self, depth: usize) {
        self.variables[depth..].iter_mut().for_each(|variable| variable.is_plain = true);
    }

    pub fn is_mutable_capture(&self, name: &Ident) -> bool {
        let found = self.find(name).zip(self.closures.last());
        found.is_some_and(|(variable, closure)| variable.is_mutable && variable.local < closure.0)
    }

    /// Whether `name` is a variable that an open `move` closure takes.
    pub fn is_moved_in(&self, name: &Ident) -> bool {
        let found = self.find(name).zip(self.moving.last_key_value());
        found.is_some_and(|(variable, (_, &first_own))| variable.local < first_own)
    }

    pub fn open_closures(&self) -> usize {
        self.closures.len()
    }

    pub fn enter_closure(&mut self, moves: bool) {
        self.moving.extend(moves.then_some((self.closures.len(), self.local_count)));
        self.closure_sources += 1;
        self.closures.push((self.local_count, BTreeMap::new()));
    }

    /// Returns the closure's captures.
    pub fn leave_closure(&mut self) -> BTreeMap<u32, bool> {
        self.moving.remove(&(self.closures.len() - 1));
        self.closures.pop().map(|closure| closure.1).unwrap_or_default()
    }

    pub fn enter_label(&mut self, name: Option<&syn::Label>, is_loop: bool) -> u32 {
        self.label_count += 1;
        self.labels.push(Label {
            name: name.map(|label| label.name.clone()),
            is_loop,
            number: self.label_count,
        });
        self.label_count
    }

    pub fn leave_label(&mut self) {
        self.labels.pop();
    }

    /// What `break` or `continue` with this label leaves. Where there is none, rustc says so.
    pub fn label(&self, name: Option<&Lifetime>) -> u32 {
        let mut labels = self.labels.iter().rev();
        let found = match name {
            None => labels.find(|label| label.is_loop),
            Some(name) => {
                let mut named = labels.filter(|label| label.name.as_ref() == Some(name));
                let same_expansion = |own: &Lifetime| hygiene(own.span()) == hygiene(name.span());
                named
                    .clone()
                    .find(|label| label.name.as_ref().is_some_and(same_expansion))
                    .or_else(|| named.next())
            }
        };
        found.map_or(0, |label| label.number)
    }
}
