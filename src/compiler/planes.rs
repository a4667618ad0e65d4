//! Launches of a rank above 3. All axes but the last two are folded into one axis of *planes*, in
//! row-major order, so that grids, tiles and lanes know only planes, rows and columns.
//!
//! ```text
//! Idx([q, z, y, x])   =>   q = plane / depth, z = plane % depth
//! ```

use super::{
    abi::{PLANE_AXES, header},
    ir::{BinaryOp, Build, Operand},
    signature::Signature,
    types::Parameter,
};

/// The index of `plane`, which is unsigned, on the last `axes` of those that it is folded from.
/// Any before them have one index.
pub(super) fn unfold(ir: &mut impl Build, plane: Operand, axes: usize) -> Vec<Operand> {
    let mut index = vec![plane];
    for axis in (PLANE_AXES + 1 - axes..PLANE_AXES).rev() {
        let (rest, len) = (index[0], ir.word(header::folded_extent(axis)));
        let len = ir.cast(len, plane.ty());
        index[0] = ir.binary(BinaryOp::Rem, rest, len);
        index.insert(0, ir.binary(BinaryOp::Div, rest, len));
    }
    index
}

/// What code must know of how the elements of `&T` and `&mut T` lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Spacing {
    /// How many strides it takes to find a plane. One does if the planes are evenly spaced.
    pub plane_axes: usize,
}

impl Spacing {
    pub const EVEN: Self = Self { plane_axes: 1 };

    /// That of the launch with these words.
    #[inline]
    pub fn of(signature: &Signature, words: &[u64]) -> Self {
        let is_folded = words[header::extent(0)] > words[header::folded_extent(PLANE_AXES - 1)];
        Self { plane_axes: if is_folded { plane_axes(signature, words) } else { 1 } }
    }
}

fn plane_axes(signature: &Signature, words: &[u64]) -> usize {
    let extent = header::read_axes(words);
    for param in signature.params.iter().filter(|own| matches!(own.kind, Parameter::Element(..))) {
        let mut even = words[param.slots.launch_stride(0)];
        for axis in (0..PLANE_AXES - 1).rev() {
            even = even.saturating_mul(extent[axis + 1] as u64);
            if extent[axis] > 1 && words[param.slots.stride(axis)] != even {
                return PLANE_AXES - extent.iter().take_while(|&&len| len == 1).count();
            }
        }
    }
    1
}
