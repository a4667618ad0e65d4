//! What `bind` takes for each kind of parameter, and how it flattens a group of them.

use crate::{
    acc::Acc,
    compiler::inputs::Known,
    error::Error,
    kernel::{
        Const, Element, Pixel, params,
        plain::{self, Plain},
    },
    mem::{Extent, Image, Region},
    runtime::{
        Span,
        launch::{Argument, Given, Over},
    },
};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::mem::ManuallyDrop;

/// A launch's arguments, one for each flat parameter.
///
/// Each `bind` is compiled for each tag, so it makes only one call for each argument.
pub struct ArgumentList<'a> {
    pub(super) flat: ManuallyDrop<SmallVec<[Argument<'a>; 6]>>,
    pub(super) known: Known,
    options: u32,
    /// The indices that the user gave, if any.
    pub(super) over: Option<Over>,
    /// Two columns of one table whose lengths differ. Such a launch is refused, since a kernel checks
    /// an index against the first column only.
    pub(super) ragged: Option<[&'a Span; 2]>,
}

impl Drop for ArgumentList<'_> {
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: nothing uses the field after this.
        unsafe { ManuallyDrop::drop(&mut self.flat) };
    }
}

#[doc(hidden)]
impl<'a> ArgumentList<'a> {
    #[inline(never)]
    pub fn empty() -> Self {
        Self {
            flat: ManuallyDrop::default(),
            known: Known::default(),
            options: 0,
            over: None,
            ragged: None,
        }
    }

    #[inline(always)]
    pub fn region<T: Element, A: Acc, const D: usize>(&mut self, region: &'a Region<T, A, D>) {
        self.span(region.span());
    }

    #[inline(always)]
    pub fn image<P: Pixel, A: Acc, const D: usize>(&mut self, image: &'a Image<P, A, D>) {
        self.span(image.span());
    }

    #[inline(never)]
    fn span(&mut self, span: &'a Span) {
        self.flat.push(Argument(Given::Region(span)));
    }

    #[inline(never)]
    pub fn value<T: Plain>(&mut self, value: T) {
        self.bytes(plain::packed(&value));
    }

    #[inline(never)]
    fn bytes(&mut self, bytes: SmallVec<[u8; 32]>) {
        self.flat.push(Argument(Given::Value(bytes)));
    }

    #[inline(always)]
    pub fn constant<T: Plain>(&mut self, Const(value): Const<T>) {
        let bytes = plain::packed(&value);
        self.known.constants = kept_for_good(&[self.known.constants, &bytes].concat());
        self.bytes(bytes);
    }

    #[inline(always)]
    pub fn extent<const D: usize>(&mut self, extent: impl Extent<D>) {
        self.lengths(&extent.lengths());
    }

    #[inline(never)]
    fn lengths(&mut self, lengths: &[usize]) {
        self.flat.push(Argument(Given::Extent(lengths.into())));
    }

    /// How many arguments it has.
    #[inline(always)]
    pub fn position(&self) -> usize {
        self.flat.len()
    }

    /// Says that the arguments from `start` on are the columns of a *table*: slices that must have
    /// one length, as the fields of a structure of arrays do.
    pub fn end_table(&mut self, start: usize) {
        for pair in self.flat[start..].windows(2) {
            if let [Argument(Given::Region(a)), Argument(Given::Region(b))] = *pair
                && a.len() != b.len()
            {
                self.ragged.get_or_insert([a, b]);
            }
        }
    }

    /// Lowering refuses a kernel with more options than there are bits.
    fn option(&mut self, is_some: bool) {
        self.known.absent |= u64::from(!is_some).unbounded_shl(self.options);
        self.options += 1;
        self.value(is_some);
    }
}

/// Interns these bytes. The copy is never freed, like the kernels that are lowered for them.
fn kept_for_good(bytes: &[u8]) -> &'static [u8] {
    static SORTED: Mutex<Vec<&[u8]>> = Mutex::new(Vec::new());
    let mut sorted = SORTED.lock();
    match sorted.binary_search(&bytes) {
        Ok(at) => sorted[at],
        Err(at) => sorted.insert_mut(at, bytes.to_vec().leak()),
    }
}

#[cold]
pub(crate) fn ragged(first: &[usize], other: &[usize]) -> Error {
    Error::invalid(format!(
        "the fields of a structure of arrays have the extents {first:?} and {other:?}; resize or replace them all together"
    ))
}

/// The host's side of a parameter's marker.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}`",
    note = "a value is an `Element`, an `Option` of a value, or an enum or struct of values with #[device] above #[derive(Clone, Copy)]",
    note = "an array or tuple needs elements: put #[derive(Element)] on a struct, or on an enum without fields",
    note = "a struct of slices, views or `Cells` needs #[derive(Group)], and `bind` then takes its `NameArgs {{ .. }}`"
)]
pub trait Binds {
    /// `D` is the rank of the launch.
    type Argument<'a, A: Acc, const D: usize>;

    /// Adds an argument for each flat parameter that the marker describes.
    fn add<'a: 'b, 'b, A: Acc, const D: usize>(
        argument: Self::Argument<'a, A, D>,
        to: &mut ArgumentList<'b>,
    );
}

macro_rules! binds {
    ($([$($generics:tt)*] $marker:ty: $argument:ty, $flat:ident;)*) => { $(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Binds for $marker {
            type Argument<'a, A: Acc, const D: usize> = $argument;

            #[inline(always)]
            fn add<'a: 'b, 'b, A: Acc, const D: usize>(argument: Self::Argument<'a, A, D>, to: &mut ArgumentList<'b>) {
                to.$flat(argument);
            }
        }
    )* };
}
binds! {
    [T: Plain] T: T, value;
    [T: Plain] Const<T>: Const<T>, constant;
    [T: Element] params::Element<T>: &'a Region<T, A, D>, region;
    [T: Element] params::ElementMut<T>: &'a mut Region<T, A, D>, region;
    [T: Element] params::Slice<T>: &'a Region<T, A>, region;
    [T: Element, const R: usize] params::View<T, R>: &'a Region<T, A, R>, region;
    [T: Element, const R: usize] params::Cells<T, R>: &'a mut Region<T, A, R>, region;
    [T: Element, const R: usize] params::Shared<T, R>: [usize; R], extent;
    [P: Pixel, const R: usize] params::Texture<P, R>: &'a Image<P, A, R>, image;
    [P: Pixel, const R: usize] params::Surface<P, R>: &'a mut Image<P, A, R>, image;
}

impl<M: Binds> Binds for params::Optional<M> {
    type Argument<'a, A: Acc, const D: usize> = Option<M::Argument<'a, A, D>>;

    #[inline(always)]
    fn add<'a: 'b, 'b, A: Acc, const D: usize>(
        argument: Self::Argument<'a, A, D>,
        to: &mut ArgumentList<'b>,
    ) {
        to.option(argument.is_some());
        if let Some(argument) = argument {
            M::add::<A, D>(argument, to);
        }
    }
}

impl<M: Binds, const N: usize> Binds for params::Array<M, N> {
    type Argument<'a, A: Acc, const D: usize> = [M::Argument<'a, A, D>; N];

    #[inline(always)]
    fn add<'a: 'b, 'b, A: Acc, const D: usize>(
        arguments: Self::Argument<'a, A, D>,
        to: &mut ArgumentList<'b>,
    ) {
        for argument in arguments {
            M::add::<A, D>(argument, to);
        }
    }
}
