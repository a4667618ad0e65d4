//! The messages that a kernel can report, and how their numbers come back from a device.

use super::{
    ir::Origin,
    types::{Scalar, Type},
};
use std::fmt::Write;

/// A text with holes for numbers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Message {
    pub origin: Origin,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Text(String),
    Number(Type, Format),
}

/// As much of Rust's format specification as a kernel's messages follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Format {
    pub width: usize,
    pub zero_padded: bool,
    pub precision: Option<usize>,
    /// `?`, `x`, `X`, `b` or `e`.
    pub style: Option<char>,
}

impl Format {
    /// Reads what follows the colon in `{:08.3e}`.
    pub fn parse(spec: &str) -> Self {
        let style = spec.chars().last().filter(|c| "?xXbe".contains(*c));
        let numbers = spec.trim_matches(|c: char| !c.is_ascii_digit() && c != '.');
        let (width, precision) = numbers.split_once('.').unwrap_or((numbers, ""));
        let zero_padded = width.starts_with('0');
        Self {
            width: width.parse().unwrap_or(0),
            zero_padded,
            precision: precision.parse().ok(),
            style,
        }
    }

    fn show(self, value: Scalar) -> String {
        macro_rules! float {
            ($value:expr) => {
                match (self.precision, self.style) {
                    (Some(digits), Some('e')) => format!("{:.digits$e}", $value),
                    (Some(digits), _) => format!("{:.digits$}", $value),
                    (None, Some('e')) => format!("{:e}", $value),
                    (None, Some('?')) => format!("{:?}", $value),
                    (None, _) => format!("{}", $value),
                }
            };
        }
        let text = match (value.ty, self.style) {
            (Type::Bool, _) => (value.bits != 0).to_string(),
            (Type::F32, _) => float!(value.float() as f32),
            (Type::F64, _) => float!(value.float()),
            (_, Some('x')) => format!("{:x}", value.bits),
            (_, Some('X')) => format!("{:X}", value.bits),
            (_, Some('b')) => format!("{:b}", value.bits),
            _ => value.integer().to_string(),
        };
        let width = self.width;
        if self.zero_padded { format!("{text:0>width$}") } else { format!("{text:>width$}") }
    }
}

impl Message {
    /// The text, with the bits of its numbers. Those that did not fit the record show as `_`.
    pub fn show(&self, numbers: &[u64]) -> String {
        let (mut text, mut numbers) = (String::new(), numbers.iter());
        for part in &self.parts {
            // Writing to a `String` cannot fail.
            let _ = match part {
                Part::Text(part) => text.write_str(part),
                Part::Number(ty, format) => match numbers.next() {
                    Some(&bits) => text.write_str(&format.show(Scalar::new(*ty, bits))),
                    None => text.write_char('_'),
                },
            };
        }
        text
    }
}
