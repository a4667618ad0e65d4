//! A kernel's arguments without their types, and the words that a launch makes of them.

use super::LaunchRequest;
use crate::{
    backend::launch::Work,
    compiler::{
        Spacing,
        abi::{Slots, dense_strides, pad},
        signature::{Param, Signature},
        types::Parameter,
    },
    error::{Error, Result},
    runtime::{
        Access, Action, Command, Span, device::globals::check_aliases, profile::Launched,
        schedule::command::Uses,
    },
};
use smallvec::SmallVec;

pub(super) type Words = Vec<u64>;

static ZEROS: [u64; 128] = [0; 128];

/// What `bind` was given for one parameter.
pub(crate) struct Argument<'a>(pub Given<'a>);

#[derive(Clone)]
pub(crate) enum Given<'a> {
    Region(&'a Span),
    Value(SmallVec<[u8; 32]>),
    /// The extent of a `Shared`.
    Extent(SmallVec<[usize; 4]>),
}

/// Checked arguments in the format of [`Slots`].
pub(super) struct Packed {
    /// The header is left as zeros.
    pub words: Words,
    pub memory: Uses,
    /// The bytes of shared memory, fixed and sized at launch. It saturates.
    pub shared_bytes: usize,
}

impl<'a> LaunchRequest<'a> {
    /// Each parameter that takes an argument, with its number, its words and that argument.
    pub(super) fn pairs(
        &self,
    ) -> impl Iterator<Item = (usize, &'static Parameter, Slots, &'a Given<'a>)> + use<'a> {
        let params = self.kernel.program.signature.params.iter().enumerate();
        params
            .filter(|(_, param)| !matches!(param.kind, Parameter::Index(_) | Parameter::Thread(_)))
            .zip(self.arguments)
            .map(|((number, Param { kind, slots, .. }), argument)| {
                (number, kind, *slots, &argument.0)
            })
    }

    pub(super) fn invalid(&self, why: impl std::fmt::Display) -> Error {
        Error::invalid(format!("cannot run kernel `{}`: {why}", self.kernel.program.name))
    }

    /// `work` is `None` for an empty launch, which keeps its place in the order.
    #[inline(always)]
    pub(super) fn command(&self, memory: Uses, work: Option<Work>) -> Result<Command> {
        check_aliases(self.kernel.program.name, &memory)?;
        // `map_or` would make and drop an `Action` for nothing.
        let action = match work {
            Some(work) => Action::Launch(work, Launched::Kernel(self.kernel)),
            None => Action::Nothing,
        };
        Ok(Command { memory, action })
    }

    #[inline]
    pub(super) fn spacing(&self, words: &[u64]) -> Spacing {
        Spacing::of(&self.kernel.program.signature, words)
    }

    /// The last axes of `extent`, as many as the launch has.
    pub(super) fn axes<'e>(&self, extent: &'e [usize]) -> &'e [usize] {
        &extent[extent.len() - self.rank..]
    }

    #[inline(always)]
    pub(super) fn pack(&self) -> Result<Packed> {
        let Signature { words, shared_bytes, shared_align, .. } = self.kernel.program.signature;
        // `vec![0; words]` would call `calloc`, which is several times as slow for so little.
        let words = if words <= ZEROS.len() { ZEROS[..words].to_vec() } else { vec![0; words] };
        let mut packed = Packed { words, memory: Uses::new(), shared_bytes };
        for (number, param, slots, given) in self.pairs() {
            let words = &mut packed.words[..];
            match (param, given) {
                (_, Given::Value(bytes)) => {
                    let words = &mut words[slots.words()];
                    let (whole, rest) = bytes.as_chunks();
                    for (word, bytes) in words.iter_mut().zip(whole) {
                        *word = u64::from_le_bytes(*bytes);
                    }
                    for (position, &byte) in rest.iter().enumerate() {
                        words[whole.len()] |= u64::from(byte) << (position * 8);
                    }
                }
                (Parameter::Shared(layout, _), Given::Extent(extent)) => {
                    let offset = packed
                        .shared_bytes
                        .checked_next_multiple_of(shared_align)
                        .unwrap_or(usize::MAX);
                    let bytes =
                        extent.iter().fold(layout.size, |bytes, &len| bytes.saturating_mul(len));
                    packed.shared_bytes = offset.saturating_add(bytes);
                    slots.write(words, offset, pad(extent), dense_strides(pad(extent)));
                }
                (_, Given::Region(span)) => {
                    span.allocation.usable_on(self.device)?;
                    if span.step() != 1 && !matches!(param, Parameter::Element(..)) {
                        let name = self.kernel.program.signature.argument_name(number);
                        return Err(self.invalid(span.refuse_step(&name)));
                    }
                    packed.memory.push((
                        span.allocation.clone(),
                        if param.is_writable() { Access::Write } else { Access::Read },
                    ));
                    let offset = span.offset * param.region().map_or(0, |layout| layout.size);
                    slots.write(words, offset, span.extent, span.strides);
                    if let Parameter::Image(_, image) = param {
                        let handles = span.allocation.memory().image_handles(image.is_written)?;
                        words[slots.handles()].copy_from_slice(&handles);
                    }
                }
                (_, Given::Extent(_)) => unreachable!("`bind` gives an extent only for `Shared`"),
            }
        }
        if !self.kernel.program.signature.globals.is_empty() {
            self.pack_globals(&mut packed)?;
        }
        Ok(packed)
    }

    fn pack_globals(&self, packed: &mut Packed) -> Result<()> {
        let Signature { params, globals, .. } = &self.kernel.program.signature;
        for (Param { kind, slots, .. }, global) in
            params[params.len() - globals.len()..].iter().zip(globals)
        {
            let span = self.device.global(*global)?;
            slots.write(&mut packed.words, 0, span.extent, span.strides);
            let access = if kind.is_writable() { Access::Write } else { Access::Read };
            packed.memory.push((span.allocation, access));
        }
        Ok(())
    }
}
