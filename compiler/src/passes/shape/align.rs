//! Notes how each address is aligned, so that a device's compiler can join neighbouring accesses.
//!
//! ```text
//! %1 = mul %0, 16                %1 = mul %0, 16
//! %2 = add %1, 4          =>     %2 = add %1, 4
//! %3 = load param0[%2]           %3 = load param0[%2] at 4 mod 16
//! ```

use crate::{
    analysis::LowBits,
    ir::{Kernel, KnownBits, Op, Sharing, Space, Stmt, walk_mut},
    signature::Signature,
    types::Parameter,
};

/// The widest load of a GPU's thread.
pub const VECTOR_BYTES: usize = 16;

/// `is_aligned` says that every region starts at a multiple of [`VECTOR_BYTES`], except the launch's
/// own scalars.
pub fn align(kernel: &mut Kernel, signature: &Signature, is_aligned: bool) {
    let low_bits = LowBits::of(kernel);
    walk_mut(&mut kernel.body, &mut |stmt| {
        let (access, ty) = match stmt {
            Stmt::Let { result, op: Op::Load { access } } => (access, result.ty),
            Stmt::Store { access, value } => (access, value.ty()),
            _ => return,
        };
        let start = match access.space {
            Space::Shared(_) => VECTOR_BYTES,
            Space::Parameter(number) => match &signature.param(number).kind {
                Parameter::Shared(..) => VECTOR_BYTES,
                Parameter::Element(layout, _) if layout.stored_type().is_some() => layout.align,
                _ if is_aligned => VECTOR_BYTES,
                param => param.region().map_or(1, |layout| layout.align),
            },
            Space::Workspace
            | Space::Partials
            | Space::Total
            | Space::FaultRecord
            | Space::Journal => return,
        };
        let known = KnownBits::new(start.trailing_zeros(), 0).plus(low_bits.get(access.offset));
        if access.sharing != Sharing::Volatile && 1 << known.count > ty.bytes() {
            access.alignment = known;
        }
    });
}
