//! What a kernel takes, and the memory that it declares.

use super::{
    abi::{Axes, MAX_RANK, RangeWords, Slots, header},
    inputs::{Inputs, Part, add_names},
    ir::{Origin, Sharing, Space},
    numbering::Numbering,
    types::{Declaration, Layout, Parameter},
};

#[derive(Debug)]
pub struct Signature {
    pub params: Vec<Param>,
    /// How `params` combine into the parameters as the user wrote them.
    pub parts: Vec<Part>,
    /// The statics that the last parameters stand for. No argument is given for those.
    pub globals: Vec<&'static dyn Declaration>,
    /// For launches over ranges.
    pub numbering: Option<(Numbering, RangeWords)>,
    /// How many words a launch has.
    pub words: usize,
    pub shared_arrays: Vec<SharedArray>,
    /// The bytes of all fixed shared arrays, and the alignment of all shared memory.
    pub shared_bytes: usize,
    pub shared_align: usize,
    /// How many of those bytes are for products of tiles.
    pub staging_bytes: usize,
}

#[derive(Debug)]
pub struct Param {
    pub kind: Parameter,
    pub slots: Slots,
    /// Its memory is only read, and should leave the cache before any other.
    pub is_streamed: bool,
}

/// A fixed shared array.
#[derive(Clone, Debug)]
pub struct SharedArray {
    /// Where it starts in the block's shared memory.
    pub offset: usize,
    pub element_bytes: usize,
    pub extent: Vec<usize>,
    pub origin: Origin,
}

impl Parameter {
    /// The layout of its elements, if it is bound to a region.
    pub fn region(&self) -> Option<&Layout> {
        match self {
            Self::Element(layout, _)
            | Self::Slice(layout)
            | Self::View(layout, _)
            | Self::Image(layout, _)
            | Self::Cells(layout, _) => Some(layout),
            _ => None,
        }
    }

    pub fn is_writable(&self) -> bool {
        matches!(self, Self::Element(_, true) | Self::Cells(..) | Self::Shared(..))
            || matches!(self, Self::Image(_, image) if image.is_written)
    }
}

impl Signature {
    pub fn new(Inputs { params, parts, pattern, .. }: Inputs) -> Self {
        let mut signature = Self {
            params: Vec::new(),
            parts,
            globals: Vec::new(),
            numbering: None,
            words: header::WORDS,
            shared_arrays: Vec::new(),
            shared_bytes: 0,
            shared_align: 16,
            staging_bytes: 0,
        };
        params.into_iter().for_each(|param| signature.push(param));
        if let Some(numbering) = pattern.numbering {
            signature.numbering = Some((numbering, RangeWords { first: signature.words }));
            signature.words += RangeWords::LEN;
        }
        signature
    }

    pub fn push(&mut self, kind: Parameter) {
        if let Parameter::Shared(layout, _) = &kind {
            self.shared_align = self.shared_align.max(layout.align);
        }
        let slots = Slots::of(&kind, self.words);
        self.words = slots.words().end;
        self.params.push(Param { kind, slots, is_streamed: false });
    }

    pub fn param(&self, number: u16) -> &Param {
        &self.params[usize::from(number)]
    }

    /// What a message calls the argument for a parameter, such as `argument 2.x`.
    #[cold]
    pub fn argument_name(&self, number: usize) -> String {
        let is_first_bound =
            !matches!(self.params[0].kind, Parameter::Index(_) | Parameter::Thread(_));
        let (mut parts, mut names) = (self.parts.iter(), Vec::new());
        let mut argument = usize::from(is_first_bound);
        while names.len() <= number {
            add_names(&mut parts, format!("argument {argument}"), &mut names);
            argument += 1;
        }
        names.swap_remove(number)
    }

    /// The parameters that are bound to regions, with their numbers, in the order of a launch's allocations.
    pub fn regions(&self) -> impl Iterator<Item = (u16, &Param)> {
        (0..).zip(&self.params).filter(|(_, param)| param.kind.region().is_some())
    }

    pub fn has_index(&self) -> bool {
        matches!(self.params.first(), Some(Param { kind: Parameter::Index(_), .. }))
    }

    /// The first `Idx` of the launch with these words, and its steps.
    #[inline]
    pub fn ranges(&self, words: &[u64]) -> [Axes; 2] {
        self.numbering.map_or([[0; MAX_RANK], [1; MAX_RANK]], |(_, ranges)| ranges.read(words))
    }

    pub fn is_block_kernel(&self) -> bool {
        matches!(self.params.first(), Some(Param { kind: Parameter::Thread(_), .. }))
    }

    pub fn uses_shared(&self) -> bool {
        !self.shared_arrays.is_empty()
            || self.params.iter().any(|param| matches!(param.kind, Parameter::Shared(..)))
    }

    /// Whether `space` is a block's own.
    pub fn is_in_block(&self, space: Space) -> bool {
        match space {
            Space::Parameter(number) => matches!(self.param(number).kind, Parameter::Shared(..)),
            Space::Shared(_) | Space::Workspace => true,
            Space::Partials | Space::Total | Space::FaultRecord | Space::Journal => false,
        }
    }

    pub fn sharing(&self, space: Space) -> Sharing {
        let Space::Parameter(number) = space else { return Sharing::Racy };
        match &self.param(number).kind {
            Parameter::Element(_, true) => Sharing::Private,
            kind if kind.is_writable() => Sharing::Racy,
            _ => Sharing::Constant,
        }
    }
}
