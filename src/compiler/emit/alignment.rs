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

    /// The `ty` at `address`, which is at some `offset` in `space`.
    ///
    /// It is named as a lane of an aligned struct, since after `__builtin_assume_aligned` the
    /// compiler no longer knows that a region is only read.
    pub(super) fn scalar_at(
        &mut self,
        address: &str,
        space: Space,
        offset: Residue,
        ty: Type,
    ) -> String {
        match self.start_of(space).plus(offset) {
            Residue { bits, value } if self.is_cuda() && 1 << bits > ty.bytes() => {
                let pack = self.pack(ty, (1 << bits) / ty.bytes());
                format!("(({pack}*)({address} - {value}))->lane[{}]", value as usize / ty.bytes())
            }
            _ => format!("*({} {ty}*)({address})", self.memory(space).1),
        }
    }

    /// The name of a type that has an array `lane`, and is aligned to its size.
    pub(super) fn pack(&mut self, ty: Type, lanes: usize) -> String {
        let (pack, bytes) = (format!("{ty}x{lanes}"), ty.bytes() * lanes);
        let array = format!("{ty} lane[{lanes}];");
        let definition = match self.is_cuda() {
            true => format!("struct __align__({bytes}) {pack} {{ {array} }};"),
            false => format!("typedef union {{ {array} {} whole; }} {pack};", vector(ty, lanes)),
        };
        self.helpers.insert(pack.clone(), definition);
        pack
    }
}

/// OpenCL's own type for some lanes, which unlike an aligned struct is sure to move as one.
pub(super) fn vector(ty: Type, lanes: usize) -> String {
    let sign = if ty.is_signed() { "" } else { "u" };
    let width = ty.bytes().ilog2() as usize;
    match ty {
        _ if lanes == 1 => ty.to_string(),
        Type::F32 => format!("float{lanes}"),
        Type::F64 => format!("double{lanes}"),
        _ => format!("{sign}{}{lanes}", ["char", "short", "int", "long"][width]),
    }
}
