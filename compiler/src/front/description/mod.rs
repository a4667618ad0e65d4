//! What a function's twin tells the compiler: its tree, and a fact for each of its sites. The code that
//! twins call to say so is in the library's module `twin`.

mod callee;
mod namesakes;
mod received;

pub use callee::{Called, Callee};
pub use namesakes::{Call, Checked, Hider, Receiver, Seen, Takes};
pub use received::Received;

use crate::{
    intrinsic::Intrinsic,
    message::Show,
    syntax::{Function, Site},
    types::{Adt, Constant, Type},
};

/// How a parameter or result is passed.
#[derive(Clone, Copy, Default)]
pub struct Passing {
    /// How many references its type starts with.
    pub depth: usize,
    /// Whether the outermost is `&mut`.
    pub is_mutable: bool,
    pub is_never: bool,
}

impl Passing {
    // Reads this from a type's name, since stable Rust has no other way to ask it of a type
    // parameter.
    fn of(type_name: &str) -> Self {
        let (mut depth, mut rest) = (0, type_name);
        while let Some(inner) = rest.strip_prefix('&') {
            (depth, rest) = (depth + 1, inner.trim_start_matches("mut "));
        }
        // Lowering treats a `&str` as a value.
        let depth = if rest == "str" { depth - 1 } else { depth };
        Self { depth, is_mutable: type_name.starts_with("&mut "), is_never: type_name == "!" }
    }
}

#[derive(Clone)]
pub enum Fact {
    Constant(Constant),
    Callee(Callee),
    Adt(&'static Adt),
    Type(Type),
    /// The type `u128`.
    Wide,
    Number(usize),
    IsMoved(bool),
    /// How the host shows a value in a message. `None` if it cannot rebuild one of that type.
    Show(Option<Show>),
}

#[derive(Default)]
pub enum Body {
    Tree(&'static Function),
    Intrinsic(Intrinsic),
    /// Why the function cannot run on a device.
    Refused(String),
    #[default]
    Missing,
}

/// One function, with every generic argument known.
#[derive(Default)]
pub struct Description {
    pub name: &'static str,
    pub is_builtin: bool,
    pub params: Vec<Passing>,
    pub result: Passing,
    pub body: Body,
    pub facts: Vec<Option<Fact>>,
    hider: Hider,
}

/// One thing that a describer says. A type is given by its name.
pub enum Note {
    Marked(&'static str),
    Builtin(&'static str),
    Parameter(&'static str),
    Result(&'static str),
    HiddenBy(Hider),
    Body(Body),
    Fact(Site, Option<Fact>),
    Coerced(Site, &'static str),
}

impl Description {
    fn note(&mut self, note: Note) {
        match note {
            Note::Marked(name) => self.name = name,
            Note::Builtin(name) => (self.name, self.is_builtin) = (name, true),
            Note::Parameter(ty) => self.params.push(Passing::of(ty)),
            Note::Result(ty) => self.result = Passing::of(ty),
            Note::HiddenBy(hider) => self.hider = hider,
            Note::Body(body) => {
                if let Body::Tree(tree) = body {
                    self.facts = vec![None; tree.lines.len()];
                }
                self.body = body;
            }
            Note::Fact(site, fact) => self.facts[site as usize] = fact,
            Note::Coerced(site, ty) => {
                self.facts[site as usize] = Some(Fact::Number(Passing::of(ty).depth))
            }
        }
    }
}

/// A description that a describer is still adding to.
pub struct Notes {
    description: Description,
    /// Always [`Description::note`]. rustc walks through everything that a describer calls
    /// directly, for each describer. It stops at a pointer, so this shortens a user's build.
    add: fn(&mut Description, Note),
}

impl Notes {
    #[inline]
    pub fn add(&mut self, note: Note) {
        (self.add)(&mut self.description, note);
    }
}
