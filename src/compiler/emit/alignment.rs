//! Tells CUDA's compiler how addresses are aligned, so that it joins neighbouring accesses.

use super::{Emitter, Specialisation};
use crate::compiler::{
    analysis::Residue,
    ir::Space,
    types::{Parameter, Shape, Type},
};

impl Emitter<'_> {
    /// The low bits of the pointer to `space`. For `&T`, those of any element's.
    fn start_of(&self, space: Space) -> Residue {
        let (widest, is_aligned) = (Specialisation::VECTOR_BYTES, self.specialisation.is_aligned);
        let (align, offset) = match space {
            Space::Shared(number) => (widest, self.program.shared_offsets[number as usize]),
            Space::Parameter(number) => match &self.program.params[number as usize].0 {
                Parameter::Shared(..) => (widest, 0),
                Parameter::Element(layout, _)
                    if is_aligned && !matches!(layout.shape, Shape::Scalar(_)) =>
                {
                    (widest | layout.size, 0)
                }
                Parameter::Element(layout, _) => (layout.align, 0),
                _ if is_aligned => (widest, 0),
                param => (param.region().map_or(1, |layout| layout.align), 0),
            },
        };
        Residue::new(align.trailing_zeros(), offset as u32)
    }

    /// `address`, which is that of a `ty` at some `offset` in `space`.
    pub(super) fn aligned(
        &self,
        address: String,
        space: Space,
        offset: Residue,
        ty: Type,
    ) -> String {
        match self.start_of(space).plus(offset) {
            Residue { bits, value } if self.is_cuda() && 1 << bits > ty.bytes() => {
                format!(
                    "(char*)__builtin_assume_aligned({address} - {value}, {}) + {value}",
                    1 << bits
                )
            }
            _ => address,
        }
    }
}
