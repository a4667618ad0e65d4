//! Launches of a rank above 3. All axes but the last two are folded into one axis of *planes*, in
//! row-major order, so that grids, tiles and lanes know only planes, rows and columns.
//!
//! ```text
//! Idx([q, z, y, x])   =>   q = plane / depth, z = plane % depth
//! ```

use super::{
    abi::{PLANE_AXES, header},
    ir::{BinaryOp, Build, Operand},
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
