//! The types that programs use, and their literals.

use fastrand::Rng;
use std::fmt::{self, Display};

#[derive(Clone, Copy, PartialEq)]
pub struct Int {
    pub is_signed: bool,
    /// What follows the `i` or `u`.
    pub width: &'static str,
}

#[derive(Clone, PartialEq)]
pub enum Type {
    Bool,
    Int(Int),
    Float(u32),
    Tuple(Vec<Type>),
    Array(Box<Type>, usize),
    Option(Box<Type>),
    /// The tests' generic struct.
    Pair(Box<[Type; 2]>),
    /// The tests' generic enum.
    Shape(Box<[Type; 2]>),
    /// One that has operators and no parts: the tests' `Gauge`, or a rare one of `core`.
    Other(&'static str),
}

impl Int {
    pub fn random(rng: &mut Rng) -> Self {
        let widths = ["8", "8", "16", "16", "32", "32", "64", "64", "size"];
        Self { is_signed: rng.bool(), width: widths[rng.usize(..widths.len())] }
    }

    /// A value that is often small, next to a power of two or at a limit.
    pub fn value(self, rng: &mut Rng) -> i128 {
        let unused = 128 - self.width.parse().unwrap_or(64);
        let bits = match rng.u8(..5) {
            0 | 1 => rng.i128(-2..10),
            2 => (1 << rng.u32(..128 - unused)) + rng.i128(-1..=1),
            3 => (i128::from(rng.bool()) << (127 - unused)) - rng.i128(0..=1),
            _ => rng.i128(..),
        } << unused;
        if self.is_signed { bits >> unused } else { (bits as u128 >> unused) as i128 }
    }
}

impl Type {
    pub const GAUGE: Self = Self::Other("Gauge");
    pub const U8: Self = Self::Int(Int { is_signed: false, width: "8" });
    pub const U32: Self = Self::Int(Int { is_signed: false, width: "32" });
    pub const USIZE: Self = Self::Int(Int { is_signed: false, width: "size" });

    pub fn random_scalar(rng: &mut Rng) -> Self {
        match rng.u8(..12) {
            0 => Self::Bool,
            1 | 2 => Self::Float(32),
            3 => Self::Float(64),
            _ => Self::Int(Int::random(rng)),
        }
    }

    pub fn random_aggregate(rng: &mut Rng, depth: u32) -> Self {
        let part = |rng: &mut Rng| match depth > 0 && rng.u8(..5) < 2 {
            true => Self::random_aggregate(rng, depth - 1),
            false if rng.u8(..5) == 0 => Self::GAUGE,
            false => Self::random_scalar(rng),
        };
        match rng.u8(..10) {
            8 => Self::GAUGE,
            9 => Self::Other(["u128", "char", "Wrapping<u32>"][rng.usize(..3)]),
            0 => Self::Tuple((0..rng.u8(2..=3)).map(|_| part(rng)).collect()),
            1..=3 => Self::Array(part(rng).into(), rng.usize(1..=4)),
            4 => Self::Option(part(rng).into()),
            5 => Self::Pair([part(rng), part(rng)].into()),
            6 => Self::Shape([part(rng), part(rng)].into()),
            _ => Self::Array(Self::Array(Self::random_scalar(rng).into(), 2).into(), 3),
        }
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::Bool | Self::Int(_) | Self::Float(_))
    }

    /// The parts that can be named, each with its suffix. `[?]` stands for any index.
    pub fn parts(&self) -> Vec<(String, &Self)> {
        match self {
            Self::Tuple(parts) => (0..).map(|at| format!(".{at}")).zip(parts).collect(),
            Self::Array(element, len) => vec![(format!("[?{len}]"), element)],
            Self::Pair(parts) => vec![(".left".into(), &parts[0]), (".right".into(), &parts[1])],
            _ => Vec::new(),
        }
    }

    /// A literal of a scalar type.
    pub fn literal(&self, rng: &mut Rng) -> String {
        let limits = ["NAN", "INFINITY", "NEG_INFINITY", "MAX", "MIN", "MIN_POSITIVE", "EPSILON"];
        let digits = match (self, rng.u8(..8)) {
            (Self::Int(int), _) => int.value(rng).to_string(),
            (Self::Float(_), 0) => return format!("{self}::{}", limits[rng.usize(..limits.len())]),
            (Self::Float(_), 1) => ["0.0", "-0.0", "1e-40", "1.0"][rng.usize(..4)].into(),
            (Self::Float(_), 2..=4) => format!("{:?}", f64::from(rng.i8(..)) / 4.0),
            (Self::Float(_), _) => format!("{:?}e{}", rng.f64() + 0.5, rng.i8(-6..12)),
            _ => return rng.bool().to_string(),
        };
        if digits.starts_with('-') {
            format!("({digits}{self})")
        } else {
            format!("{digits}{self}")
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => write!(f, "bool"),
            Self::Other(name) => write!(f, "{name}"),
            Self::Int(int) => write!(f, "{}{}", if int.is_signed { 'i' } else { 'u' }, int.width),
            Self::Float(bits) => write!(f, "f{bits}"),
            Self::Tuple(parts) => write!(f, "({})", list(parts.iter().map(Self::to_string))),
            Self::Array(element, len) => write!(f, "[{element}; {len}]"),
            Self::Option(inner) => write!(f, "Option<{inner}>"),
            Self::Pair(parts) => write!(f, "Pair<{}, {}>", parts[0], parts[1]),
            Self::Shape(parts) => write!(f, "Shape<{}, {}>", parts[0], parts[1]),
        }
    }
}

pub fn list(items: impl Iterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}
