//! How a kernel's parameters, as it is written, are made of flat [`Parameter`]s.
//!
//! Lowering puts the parts together again, so nothing after it knows of a group.

use super::{
    description::Callee,
    numbering::Numbering,
    tiling::Tiling,
    types::{Adt, Parameter},
};

/// A node of a parameter's tree. Its children follow it.
#[derive(Clone, Copy, Debug)]
pub enum Part {
    /// The next `Parameter`.
    Leaf,
    Group(&'static Adt),
    /// A group of slices or `Cells` that all have one length.
    Table(&'static Adt),
    Array(usize),
    /// A shared reference to its child.
    Reference,
    /// A function whose last arguments are its children.
    Closure {
        callee: Callee,
        captures: usize,
    },
    /// An `Option`. It uses up the next `Parameter`, a flag that tells rustc's code whether there
    /// is a value. Only `Some` has a child.
    Option {
        is_some: bool,
    },
    /// The next `Parameter`, which is a value with these bytes.
    Const(&'static [u8]),
}

/// What lowering knows of a launch's arguments. A kernel is lowered anew for each such set.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct Known {
    /// Which `Option`s are `None`, with a bit for each in their order.
    pub absent: u64,
    /// The bytes of each `Const`, in their order.
    pub constants: &'static [u8],
}

impl PartialEq for Known {
    /// Every launch compares these. `==` would call `memcmp`, which takes 0.1 µs when it is given
    /// the address of an empty slice.
    fn eq(&self, other: &Self) -> bool {
        self.absent == other.absent && self.constants.iter().eq(other.constants)
    }
}

impl std::hash::Hash for Known {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.absent, self.constants).hash(state);
    }
}

/// What the launches of one lowered kernel have in common.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub known: Known,
    pub numbering: Option<Numbering>,
    pub tiling: Option<Tiling>,
}

/// What the markers of a kernel's parameters describe.
#[derive(Clone, Default)]
pub struct Inputs {
    pub params: Vec<Parameter>,
    pub parts: Vec<Part>,
    pub pattern: Pattern,
    pub options: u32,
}

impl Inputs {
    #[inline(never)]
    pub fn leaf(&mut self, param: Parameter) {
        self.params.push(param);
        self.open(Part::Leaf);
    }

    #[inline(never)]
    pub fn open(&mut self, part: Part) {
        self.parts.push(part);
    }

    /// Adds the next `Const`, whose `value` has so many bytes.
    pub fn constant(&mut self, value: Parameter, bytes: usize) {
        let (own, later) = self.pattern.known.constants.split_at(bytes);
        self.pattern.known.constants = later;
        self.params.push(value);
        self.open(Part::Const(own));
    }

    /// Opens the next `Option`, and says whether it has a value.
    pub fn option(&mut self, flag: Parameter) -> bool {
        let is_some = self.pattern.known.absent.unbounded_shr(self.options) & 1 == 0;
        self.options += 1;
        self.params.push(flag);
        self.open(Part::Option { is_some });
        is_some
    }
}

/// Adds the name of each [`Parameter`] in the tree that `parts` starts with, whose own is `name`.
pub(super) fn add_names(parts: &mut std::slice::Iter<Part>, name: String, names: &mut Vec<String>) {
    match parts.next() {
        Some(Part::Group(adt) | Part::Table(adt)) => {
            for field in adt.variants[0].fields {
                add_names(parts, format!("{name}.{field}"), names);
            }
        }
        Some(Part::Reference) => add_names(parts, name, names),
        Some(&(Part::Array(len) | Part::Closure { captures: len, .. })) => {
            for index in 0..len {
                add_names(parts, format!("{name}[{index}]"), names);
            }
        }
        Some(Part::Option { is_some: true }) => {
            names.push(String::new());
            add_names(parts, name, names);
        }
        _ => names.push(name),
    }
}
