//! Where two results differ. Padding does not count, and neither do the bits of a NaN.

use crate::compiler::types::{Layout, Scalar, Shape, Type};

pub(super) fn other_scalar(ty: Type, actual: u64, expected: u64) -> Option<String> {
    let is_nan = |bits| ty.is_float() && Scalar::new(ty, bits).float().is_nan();
    (actual != expected && !(is_nan(actual) && is_nan(expected)))
        .then(|| format!("is the {ty} with the bits {actual:#x}, not {expected:#x}"))
}

/// Compares two arrays of elements with this layout.
pub(super) fn other_bytes(layout: &Layout, actual: &[u8], expected: &[u8]) -> Option<String> {
    if actual == expected {
        return None;
    }
    (0..actual.len()).filter(|&at| actual[at] != expected[at]).find_map(|at| {
        let (back, ty) = scalar_with(layout, at % layout.size)?;
        let bits = |bytes: &[u8]| {
            bytes[at - back..][..ty.bytes()]
                .iter()
                .rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
        };
        Some(format!("byte {} {}", at - back, other_scalar(ty, bits(actual), bits(expected))?))
    })
}

/// How far into a scalar a byte of an element is, and that scalar's type. `None` for padding.
fn scalar_with(layout: &Layout, byte: usize) -> Option<(usize, Type)> {
    match &layout.shape {
        Shape::Array(element, _) => scalar_with(element, byte % element.size),
        Shape::Record(_, fields) => {
            let (start, field) =
                fields.iter().find(|(start, own)| (*start..start + own.size).contains(&byte))?;
            scalar_with(field, byte - start)
        }
        _ => layout.stored_type().map(|ty| (byte, ty)),
    }
}
