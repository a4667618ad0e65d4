//! A *marker* type for each kind of kernel parameter. It describes the parameter to the compiler,
//! and makes the value that rustc's code takes from a launch's words.

use super::{Const, indices::last_axes, plain::Plain, view::Grid};
use crate::{
    compiler::{
        abi::{Axes, Slots, check_hardware_rank},
        image::ImageParameter,
        inputs::{Inputs, Part},
        types::Parameter,
    },
    host::Block,
};
use std::marker::PhantomData;

/// What is left of a launch's arguments. `Slots` has their format.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    pub(crate) words: &'a [u64],
    /// The address of each region's allocation.
    pub(crate) bases: &'a [*mut u8],
    /// The block's shared memory that is sized at launch.
    pub(crate) shared: *mut u8,
}

impl<'a> Arguments<'a> {
    /// The words of the next parameter.
    #[inline(always)]
    fn take(&mut self, slots: Slots) -> &'a [u64] {
        self.words.split_off(..slots.words().end).expect("a launch has the words of its parameters")
    }

    /// The start of the next region's allocation.
    #[inline(always)]
    fn base(&mut self) -> *mut u8 {
        *self.bases.split_off_first().expect("a launch has the allocations of its parameters")
    }

    #[inline(always)]
    fn region<T, const D: usize>(&mut self, slots: Slots) -> Grid<T, D> {
        let base = self.base();
        self.grid(base, slots)
    }

    #[inline(always)]
    fn grid<T, const D: usize>(&mut self, base: *mut u8, slots: Slots) -> Grid<T, D> {
        let words = self.take(slots);
        let first = base.wrapping_add(words[slots.offset()] as usize).cast();
        let mut grid = Grid { first, extent: [0; D], strides: [1; D] };
        for axis in 0..D {
            grid.extent[axis] = words[slots.extent(axis)] as usize;
        }
        for axis in 1..D {
            grid.strides[axis - 1] = words[slots.stride(axis - 1)] as usize;
        }
        grid
    }
}

/// Which call of a launch a value is for.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    /// The element's index in the launch, or the thread's in its block.
    pub(crate) index: Axes,
    /// Where in the regions of `&T` and `&mut T` a run of neighbours starts, and the last axis of its index.
    pub(crate) place: Axes,
    pub(crate) first: usize,
    /// A block kernel's block, and the threads that it has.
    pub(crate) block: Option<(&'a Block, [u16; 3])>,
}

/// A value or a group is its own marker.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}`",
    note = "a value is an `Element`, an `Option` of a value, or an enum or struct of values with #[device] above #[derive(Clone, Copy)]",
    note = "an array or tuple needs elements: put #[derive(Element)] on a struct, or on an enum without fields",
    note = "a struct of slices, views or `Cells` needs #[derive(Group)], and `bind` then takes its `NameArgs {{ .. }}`",
    note = "an array of groups shows their lifetime, as in `[Name<'_>; 2]`",
    note = "`&T`, `&[T]`, `View`, `Cells`, `Shared`, `Option`, `Idx` and `Thread` must be spelled so, not through an alias"
)]
pub trait Param: 'static {
    /// What is the same for the whole launch.
    type State;
    type Value<'a>;

    fn describe(inputs: &mut Inputs);

    /// # Safety
    /// `arguments` must start with those of this parameter.
    unsafe fn prepare(arguments: &mut Arguments) -> Self::State;

    /// # Safety
    /// The launch must have been validated, and own its memory for `'a`. `at` must lie in the
    /// launch, and no other live value may have been made for it.
    unsafe fn value<'a>(state: &Self::State, at: Position<'a>) -> Self::Value<'a>;
}

/// Defines a marker from its state, its value, its description and the two steps between them.
macro_rules! param {
    (
        $name:ident<$($t:ident: $bound:path)? $(; $d:ident)?>: $state:ty => $value:ty, $describe:expr,
        |$arguments:pat_param| $prepare:expr, |$prepared:pat_param, $at:pat_param| $make:expr
    ) => {
        pub struct $name<$($t,)? $(const $d: usize)?>(PhantomData<($($t,)?)>);

        impl<$($t: $bound,)? $(const $d: usize)?> Param for $name<$($t,)? $($d)?> {
            type State = $state;
            type Value<'a> = $value;

            #[inline(never)]
            fn describe(inputs: &mut Inputs) {
                inputs.leaf($describe);
            }

            #[inline(always)]
            unsafe fn prepare($arguments: &mut Arguments) -> Self::State {
                $prepare
            }

            #[inline(always)]
            unsafe fn value<'a>($prepared: &Self::State, $at: Position<'a>) -> Self::Value<'a> {
                $make
            }
        }
    };
}

param!(Index<; D>: () => super::Idx<D>, Parameter::Index(D), |_| (), |_, at| super::Idx(last_axes(at.index)));

param!(Thread<; D>: () => super::Thread<'a, D>, Parameter::Thread(const { check_hardware_rank(D); D }), |_| (), |_, at| {
    let (block, threads) = at.block.expect("a block kernel runs in a block");
    let [.., z, y, x] = at.index;
    super::Thread { block, index: [z as u16, y as u16, x as u16], threads }
});

/// Where the elements of a `&T` or `&mut T` lie.
pub struct Strided<T>(*mut T, Axes);

impl<T> Copy for Strided<T> {}

impl<T> Clone for Strided<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Strided<T> {
    #[inline(always)]
    fn take(arguments: &mut Arguments) -> Self {
        let (slots, words) = (Slots::ELEMENT, arguments.take(Slots::ELEMENT));
        let first = arguments.base().wrapping_add(words[slots.offset()] as usize);
        Self(first.cast(), std::array::from_fn(|axis| words[slots.stride(axis)] as usize))
    }

    #[inline(always)]
    fn at(self, at: Position) -> *mut T {
        let (Self(first, strides), [a, b, c, z, y, x]) = (self, at.place);
        let plane = a * strides[0] + b * strides[1] + c * strides[2] + z * strides[3];
        let run = first.wrapping_add(plane + y * strides[4] + x * strides[5]);
        run.wrapping_sub(at.first).wrapping_add(at.index[5])
    }
}

param!(
    Element<T: super::Element>: Strided<T> => &'a T, Parameter::Element(T::__layout(), false),
    |arguments| Strided::take(arguments),
    // SAFETY: validation gave the region the launch's extent, and no command writes it meanwhile.
    |elements, at| unsafe { &*elements.at(at) }
);

param!(
    ElementMut<T: super::Element>: Strided<T> => &'a mut T, Parameter::Element(T::__layout(), true),
    |arguments| Strided::take(arguments),
    // SAFETY: as above; `bind` took the region as `&mut`, and only this call has this index.
    |elements, at| unsafe { &mut *elements.at(at) }
);

param!(
    Slice<T: super::Element>: (*const T, usize) => &'a [T], Parameter::Slice(T::__layout()),
    |arguments| {
        let Grid { first, extent: [len], .. } = arguments.region::<T, 1>(Slots::grid(1));
        (first, len)
    },
    // SAFETY: a region of rank 1 has no gaps, and no command writes it meanwhile.
    |&(first, len), _| unsafe { std::slice::from_raw_parts(first, len) }
);

param!(
    View<T: super::Element; D>: Grid<T, D> => super::View<'a, T, D>, Parameter::View(T::__layout(), D),
    |arguments| arguments.region(Slots::grid(D)),
    |&grid, _| super::View { grid, borrow: PhantomData }
);

param!(
    Cells<T: super::Element; D>: Grid<T, D> => super::Cells<'a, T, D>, Parameter::Cells(T::__layout(), D),
    |arguments| arguments.region(Slots::grid(D)),
    |&grid, _| super::Cells { grid, borrow: PhantomData }
);

param!(
    Shared<T: super::Element; D>: Grid<T, D> => super::Shared<'a, T, D>, Parameter::Shared(T::__layout(), D),
    |arguments| arguments.grid(arguments.shared, Slots::grid(D)),
    |&grid, _| super::Shared { grid, borrow: PhantomData }
);

fn describe_image<P: super::Pixel>(rank: usize, is_written: bool) -> Parameter {
    Parameter::Image(P::__layout(), ImageParameter { format: P::FORMAT, rank, is_written })
}

param!(
    Texture<P: super::Pixel; D>: Grid<P, D> => super::Texture<'a, P, D>, describe_image::<P>(D, false),
    |arguments| arguments.region(Slots::image(D)),
    |&grid, _| super::Texture { grid, borrow: PhantomData }
);

param!(
    Surface<P: super::Pixel; D>: Grid<P, D> => super::Surface<'a, P, D>, describe_image::<P>(D, true),
    |arguments| arguments.region(Slots::image(D)),
    |&grid, _| super::Surface { grid, borrow: PhantomData }
);

#[diagnostic::do_not_recommend]
impl<T: Plain> Param for T {
    type State = T;
    type Value<'a> = T;

    #[inline(never)]
    fn describe(inputs: &mut Inputs) {
        inputs.leaf(Parameter::Value(T::layout()));
    }

    #[inline(always)]
    unsafe fn prepare(arguments: &mut Arguments) -> T {
        let words = arguments.take(Slots::value(T::BYTES));
        // SAFETY: the caller promises that these words hold what `pack` wrote for a `T`.
        unsafe { T::unpack(std::slice::from_raw_parts(words.as_ptr().cast(), T::BYTES)) }
    }

    #[inline(always)]
    unsafe fn value<'a>(value: &T, _: Position<'a>) -> Self::Value<'a> {
        *value
    }
}

/// rustc's code takes it from the launch's words, as any other value.
impl<T: Plain> Param for Const<T> {
    type State = T;
    type Value<'a> = Self;

    fn describe(inputs: &mut Inputs) {
        inputs.constant(Parameter::Value(T::layout()), T::BYTES);
    }

    #[inline(always)]
    unsafe fn prepare(arguments: &mut Arguments) -> T {
        // SAFETY: its argument is that of a `T`.
        unsafe { T::prepare(arguments) }
    }

    #[inline(always)]
    unsafe fn value<'a>(value: &T, _: Position<'a>) -> Self::Value<'a> {
        Self(*value)
    }
}

/// A flag, and then the arguments of `M` if it is set.
pub struct Optional<M>(PhantomData<M>);

impl<M: Param> Param for Optional<M> {
    type State = Option<M::State>;
    type Value<'a> = Option<M::Value<'a>>;

    fn describe(inputs: &mut Inputs) {
        if inputs.option(Parameter::Value(bool::layout())) {
            M::describe(inputs);
        }
    }

    #[inline(always)]
    unsafe fn prepare(arguments: &mut Arguments) -> Self::State {
        // SAFETY: the caller promises the arguments that `describe` lists for this launch.
        unsafe { if bool::prepare(arguments) { Some(M::prepare(arguments)) } else { None } }
    }

    #[inline(always)]
    unsafe fn value<'a>(state: &Self::State, at: Position<'a>) -> Self::Value<'a> {
        // SAFETY: the caller's promise is passed on.
        Some(unsafe { M::value(state.as_ref()?, at) })
    }
}

pub struct Array<M, const N: usize>(PhantomData<M>);

impl<M: Param, const N: usize> Param for Array<M, N> {
    type State = [M::State; N];
    type Value<'a> = [M::Value<'a>; N];

    fn describe(inputs: &mut Inputs) {
        inputs.open(Part::Array(N));
        (0..N).for_each(|_| M::describe(inputs));
    }

    #[inline(always)]
    unsafe fn prepare(arguments: &mut Arguments) -> Self::State {
        // SAFETY: the caller's promise covers each element, and `from_fn` goes in their order.
        std::array::from_fn(|_| unsafe { M::prepare(arguments) })
    }

    #[inline(always)]
    unsafe fn value<'a>(state: &Self::State, at: Position<'a>) -> Self::Value<'a> {
        // SAFETY: the caller's promise covers each element.
        std::array::from_fn(|index| unsafe { M::value(&state[index], at) })
    }
}

/// `Static<fn(&'static ()) -> T>` is `T`, with `'static` for any lifetime that it leaves out.
pub type Static<F> = <F as Returns>::Type;

pub trait Returns {
    type Type;
}

impl<T> Returns for fn(&'static ()) -> T {
    type Type = T;
}
