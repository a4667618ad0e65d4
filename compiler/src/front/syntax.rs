//! A function's syntax tree, which the macros write as a constant.
//!
//! The tree holds no types. What depends on one is a [`Site`], which the function's twin describes.

/// The number of a place in the tree that the twin describes, or that can fault.
pub type Site = u32;
/// The number of a variable in its function.
pub type Local = u32;
/// The number of a loop or labelled block in its function.
pub type Label = u32;

/// A variant's name, with what is needed to notice that an import has renamed it. It starts with
/// the name as written, after `Owner::` if it has one. Then follow, separated by spaces, the names
/// that it may have had before an import, and as `name::` the crates that it may come from.
pub type VariantName = &'static str;

/// The short names that twins use for these types. One glob import of these is cheaper to compile
/// than a dozen imports in each twin.
pub mod names {
    pub use super::{Arm, Bound, Closure, Expr as E, Function, Owned, Pat as P, Piece, Stmt as S};
    pub use Option::{None, Some};
}

type Boxed = &'static Expr;
type List = &'static [Expr];

pub struct Function {
    pub file: &'static str,
    /// The source line of each site.
    pub lines: &'static [u32],
    pub locals: u32,
    /// It stands in for a function that has no twin of its own, such as one of `core`.
    pub is_builtin: bool,
    /// It is built in or marked `#[device(library)]`, so its faults are reported at its caller.
    pub is_library: bool,
    /// Only a user's function has one. guanaco's own functions say explicitly where they check for
    /// overflow.
    pub probe: Option<Probe>,
    pub params: &'static [Pat],
    pub body: Expr,
}

/// A means to find out whether a function's crate has overflow checks.
pub struct Probe {
    pub module: &'static str,
    pub debug_assertions: bool,
    /// Adds 1. It is compiled in that crate, so it panics for 255 if the crate has checks.
    pub add_one: fn(u8) -> u8,
}

pub enum Expr {
    Bool(bool),
    Text(&'static str),
    Constant(Site),
    Local(Local),
    /// In a closure, a mutable variable from outside, or a field of one. The site says whether
    /// using it by value moves it.
    Captured(Site, Boxed),
    Function(Site),
    Closure(&'static Closure),
    Tuple(List),
    Array(List),
    Repeat(Site, Boxed),
    /// A struct or the named variant, its fields as written, and the value after `..`.
    Build(Site, VariantName, &'static [(&'static str, Expr)], Option<Boxed>),
    /// The flag is set for `..=`.
    Range(Option<Boxed>, Option<Boxed>, bool),

    Field(Boxed, &'static str),
    /// The site of `Index`, the base and the key. In a method's receiver there is a second site,
    /// for `IndexMut`.
    Index(Site, Option<Site>, Boxed, Boxed),
    Deref(Boxed),
    /// The flag is set for `&mut`.
    Borrow(bool, Boxed),
    /// A place where rustc may turn `&&T` into `&T`.
    Coerce(Site, Boxed),
    Cast(Site, Boxed),

    /// The flag says that a barrier may be reached through this call: the form that rustc compiles
    /// for CPUs can pause here.
    Call(Site, bool, Boxed, List),
    Method(Site, bool, Boxed, List),
    /// An operator that takes its operands by value.
    Operator(Site, List),
    Compare(Site, Boxed, Boxed),
    /// `+=` and its kin. The second site, if any, says whether the right side is evaluated first.
    Update(Site, Option<Site>, Boxed, Boxed),
    Assign(&'static Pat, Boxed),

    And(Boxed, Boxed),
    Or(Boxed, Boxed),
    /// `let` in the condition of an `if`, a `while` or a guard.
    Let(&'static Pat, Boxed),
    If(Boxed, Boxed, Boxed),
    Match(Boxed, &'static [Arm]),
    Block(&'static [Stmt], Boxed),
    Labelled(Label, Boxed),
    Loop(Label, Boxed),
    /// The sites are `into_iter` and the iterator's own loop; then come the pattern, the source and the body.
    For(Label, [Site; 2], &'static Pat, Boxed, Boxed),
    Break(Label, Boxed),
    Continue(Label),
    Return(Boxed),
    Try(Boxed),
    Panic(Site, &'static [Piece]),
    Print(Site, &'static [Piece]),
}

pub enum Stmt {
    Do(Expr),
    /// With the block after `else`, if any.
    Let(Pat, Expr, Option<Boxed>),
    /// A `let` with no value.
    Declare(&'static [Local]),
}

pub struct Arm {
    pub pattern: Pat,
    pub guard: Option<Boxed>,
    pub body: Expr,
}

pub struct Closure {
    pub moves: bool,
    /// The variables of the function that the body names, each with whether it is mutable.
    pub captures: &'static [(Local, bool)],
    /// The variables that patterns bind from an [`Expr::Captured`], each with a site that says
    /// whether it moves.
    pub bindings: &'static [(Local, Site)],
    /// For a `move` closure, each variable from outside that it names, or field of one.
    pub owned: &'static [Owned],
    pub params: &'static [Pat],
    pub body: Expr,
}

pub struct Owned {
    pub place: Expr,
    /// The sites of its marked `clone`, and of whether it moves. `None` if the place is a function
    /// that is called.
    pub sites: Option<[Site; 2]>,
    /// It is matched against a pattern or follows `..`, so the closure may own only some of its
    /// fields.
    pub is_matched: bool,
}

pub enum Pat {
    Wild,
    /// `..` in a tuple or slice.
    Rest,
    /// The variable; for `ref`, whether that is `ref mut`; whether the variable is mutable; and the
    /// pattern after `@`.
    Bind(Local, Option<bool>, bool, &'static Pat),
    /// What a destructuring assignment assigns to.
    Place(Boxed),
    Deref(&'static Pat),
    /// A tuple, a tuple struct or the named variant.
    Tuple(VariantName, &'static [Pat]),
    Struct(VariantName, &'static [(&'static str, Pat)]),
    Slice(&'static [Pat]),
    Equal(Bound),
    /// The flag is set for `..=`.
    Range(Option<&'static Bound>, Option<&'static Bound>, bool),
    /// An or-pattern that binds nothing.
    Any(&'static [Pat]),
    /// A pattern whose or-patterns bind variables, expanded into one case for each combination.
    /// Then come the variables, each with whether it is mutable. A guard is tried for each case
    /// that matches.
    Cases(&'static [Pat], &'static [(Local, bool)]),
}

/// What a pattern compares with.
pub enum Bound {
    /// A number in decimal, of the type of the value that is matched.
    Literal(&'static str),
    Constant(Site),
}

/// A part of a formatted message.
pub enum Piece {
    Text(&'static str),
    /// Evaluates an argument into a variable, and shows nothing.
    Argument(Local, Boxed),
    /// A placeholder. Its width and precision come before its value, if they are arguments.
    Value(Site, &'static [Expr]),
}

// A range is a record with these names. The last two have an inclusive end.
pub const RANGE: &[&str] = &["start", "end"];
pub const RANGE_FROM: &[&str] = &["start"];
pub const RANGE_TO: &[&str] = &["end"];
pub const RANGE_INCLUSIVE: &[&str] = &["start", "last", "is_exhausted"];
pub const RANGE_TO_INCLUSIVE: &[&str] = &["last"];
