//! Two things of one name. A kernel must use the one that rustc does, or be refused.
//!
//! `tests/refusals` has the collisions that do not compile.

use crate::{inputs::*, support::refused, trace::Trace};
use geometry::Shape;
use guanaco::{Complex, prelude::*};
use std::cmp::Ordering;

agree! {
    marked_methods_hide_as_on_the_host, (i32, i32): small_pairs();
    own_traits_with_the_names_of_a_library, (i32, i32): small_pairs();
}

/// Makes a test that the kernel `|x: &mut f32| $body` is refused with these words.
macro_rules! refusals {
    ($($name:ident: |$x:ident| $body:expr => $words:expr;)*) => {
        conformance! { $(
            fn $name<A: Acc>(dev: &Device<A>) -> Result<()> {
                let (kernel, mut x) = (inline_kernel!(|$x: &mut f32| *$x = $body), Buffer::zeros(dev, 1)?);
                refused(Queue::blocking(dev)?.for_each(kernel.bind(&mut x)), ErrorKind::Compile, &$words);
                Ok(())
            }
        )* }
    };
}
pub(crate) use refusals;

refusals! {
    an_unmarked_method_hides_a_default_one: |x| Disc(*x).half() => ["Disc::half` is not marked", "hides"];
    an_unmarked_method_hides_an_implemented_one: |x| Disc(*x).size() => ["Disc::size` is not marked", "hides"];
    an_unmarked_method_hides_a_generic_one: |x| Disc(*x).scaled(2_u8) => ["Disc::scaled", "is not marked"];
    an_unmarked_method_hides_a_derived_one: |x| Disc(*x).clone().0 => ["Disc::clone` is not marked"];
    an_unmarked_method_hides_one_of_an_iterator: |x| Countdown(*x as u8).count() as f32 => ["Countdown::count` is not marked"];
    an_unmarked_method_hides_a_generic_default_one: |x| Disc(*x).twice(2_u8) => ["Disc::twice` is not marked"];
    an_unmarked_method_hides_an_adaptor: |x| Countdown(*x as u8).map(f32::from).sum() => ["Countdown::map` is not marked"];
    an_unmarked_method_hides_a_derived_comparison: |x| Rank(*x as u8).cmp(&Rank(1)) as i8 as f32 => ["Rank::cmp` is not marked"];
    an_unmarked_method_hides_a_default_comparison: |x| Rank(*x as u8).lt(&Rank(1)).into() => ["Rank::lt` is not marked"];
    an_unmarked_method_hides_an_implemented_comparison: |x| Disc(*x).eq(&Disc(1.0)).into() => ["Disc::eq` is not marked"];
    an_unmarked_method_hides_a_comparison_of_an_iterator: |x| (&Countdown(*x as u8)).ne(&Countdown(1)).into() => ["Countdown::ne` is not marked"];
    a_method_that_kernels_lack_hides_a_marked_one: |x| Complex::new(*x, 1.0).asin().re => ["asin` cannot be used", "trait's path"];
    an_unmarked_function_hides_one_of_a_trait: |x| Disc::size(&Disc(*x)) => ["Disc::size` is not marked"];
    an_unmarked_function_hides_one_of_core: |x| shadowed::larger(*x as u8).into() => ["shadowed::max<u8>` is not marked"];
    an_impl_is_not_marked: |x| Unmarked(*x).half() => ["impl Shape for", "Unmarked` is not marked"];
    an_unmarked_method_hides_a_blanket_one: |x| Disc(*x).doubled() => ["Disc::doubled` is not marked"];
    a_method_from_a_macro_hides_a_generic_default_one: |x| Countdown(*x as u8).sum::<u8>().into() => ["Countdown::sum` is not marked"];
    a_receiver_is_too_deep_to_check: |x| (&&&&*x).sqrt() => ["more than three references", "write `*`"];
    a_cloned_closure_owns_an_unmarked_clone: |x| with_unmarked_clone(*x) => ["a closure that owns", "mark that `Clone`"];
    a_cloned_closure_owns_a_copy_with_an_unmarked_clone: |x| with_unmarked_copy(*x) => ["a closure that owns"];
    variants_have_swapped_names: |x| swapped::sign(*x) => ["another name for a variant of `Side`"];
}

#[device]
#[derive(Clone)]
struct Disc(f32);

#[device]
impl Shape for Disc {
    fn size(&self) -> f32 {
        self.0
    }
}

#[device]
trait Scale {
    fn scaled<T: Into<f32>>(&self, by: T) -> f32;

    fn twice<T: Into<f32>>(&self, by: T) -> f32 {
        2.0 * self.scaled(by)
    }
}

#[device]
impl Scale for Disc {
    fn scaled<T: Into<f32>>(&self, by: T) -> f32 {
        self.0 * by.into()
    }
}

impl Disc {
    fn half(&self) -> f32 {
        9.0
    }

    fn size(&self) -> f32 {
        9.0
    }

    fn scaled<T: Into<f32>>(&self, _: T) -> f32 {
        9.0
    }

    fn clone(&self) -> Self {
        Self(9.0)
    }

    fn twice<T>(&self, _: T) -> f32 {
        9.0
    }

    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[device]
impl PartialEq for Disc {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

#[device]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank(u8);

impl Rank {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.cmp(&self.0)
    }

    fn lt(&self, other: &Self) -> bool {
        other.0 < self.0
    }
}

#[device]
trait Arc {
    fn asin(self) -> Self;
}

#[device]
impl Arc for Complex<f32> {
    fn asin(self) -> Self {
        -self
    }
}

#[device]
fn arc_of<T: Arc>(x: T) -> T {
    x.asin()
}

#[device]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Countdown(u8);

#[device]
impl Iterator for Countdown {
    type Item = u8;

    fn next(&mut self) -> Option<u8> {
        self.0 = self.0.checked_sub(1)?;
        Some(self.0)
    }
}

impl Countdown {
    /// A brace in a literal must not end the impl for the macros, which read this file.
    const _CLOSER: char = '}';

    fn count(self) -> usize {
        9
    }

    fn map<B, F: FnMut(u8) -> B>(self, with: F) -> std::iter::Map<Self, F> {
        Iterator::map(Self(9), with)
    }

    fn ne(&self, _: &Self) -> bool {
        true
    }
}

macro_rules! with_sum {
    ($t:ty) => {
        impl $t {
            fn sum<S: From<u8>>(self) -> S {
                9.into()
            }
        }
    };
}
with_sum!(Countdown);

#[device]
trait Doubled {
    fn doubled(&self) -> f32;
}

#[device]
impl<T: Shape> Doubled for T {
    fn doubled(&self) -> f32 {
        2.0 * self.size()
    }
}

impl Disc
where
    Self: Sized,
{
    fn doubled(&self) -> f32 {
        9.0
    }
}

#[device]
struct Unmarked(f32);

impl Shape for Unmarked {
    fn size(&self) -> f32 {
        self.0
    }
}

impl Clone for Unmarked {
    fn clone(&self) -> Self {
        Self(9.0)
    }
}

#[device]
fn with_unmarked_clone(x: f32) -> f32 {
    let owned = Unmarked(x);
    (0..2).map(move |_| { &owned }.0).clone().sum()
}

#[device]
#[derive(Copy)]
struct Stepping(f32);

#[allow(clippy::non_canonical_clone_impl)]
impl Clone for Stepping {
    fn clone(&self) -> Self {
        Self(self.0 + 1.0)
    }
}

#[device]
fn with_unmarked_copy(x: f32) -> f32 {
    let owned = Stepping(x);
    (0..2).map(move |_| { owned }.0).clone().sum()
}

mod shadowed {
    use guanaco::prelude::*;

    fn max<T: Ord>(a: T, _: T) -> T {
        a
    }

    #[device]
    pub fn larger(x: u8) -> u8 {
        max(x, 3)
    }
}

mod swapped {
    use Side::{Left as Right, Right as Left};
    use guanaco::prelude::*;

    #[device]
    enum Side {
        Left = -1,
        Right = 1,
    }

    #[device]
    pub fn sign(x: f32) -> f32 {
        (if x < 0.0 { Left } else { Right }) as i8 as f32
    }
}

#[device]
struct Ring(f32);

#[device]
impl Shape for Ring {
    fn size(&self) -> f32 {
        self.0
    }
}

#[device]
impl Ring {
    fn half(&self) -> f32 {
        self.0 + 9.0
    }
}

#[device]
trait Early {
    fn abs(self) -> f32;
}

/// It comes before `f32::abs` for a reference, and after it for a value.
#[device]
impl Early for &f32 {
    fn abs(self) -> f32 {
        *self + 9.0
    }
}

#[device]
fn marked_methods_hide_as_on_the_host(t: &mut Trace, (a, b): (i32, i32)) {
    let (ring, disc, x) = (Ring(a as f32), Disc(a as f32), b as f32);
    t.put(ring.doubled());
    t.put([ring.half(), Shape::half(&ring), Ring::half(&ring)]);
    t.put([Shape::size(&disc), Scale::scaled(&disc, x)]);
    t.put([Arc::asin(Complex::new(x, 1.0)), arc_of(Complex::new(x, 1.0))]);
    let (low, high) = (Rank(a as u8), Rank(b as u8));
    t.put((low < high, low.ge(&high), low.eq(&high), Ord::cmp(&low, &high)));
    let reference = &x;
    t.put([(&&&x).abs(), (&&&x).floor()]);
    t.put([x.abs(), reference.abs(), f32::abs(x)]);
}

#[device]
trait Float: Copy {
    fn sqrt(self) -> Self;
}

#[device]
impl Float for i32 {
    fn sqrt(self) -> i32 {
        self.abs().isqrt()
    }
}

#[device]
trait Zero {
    fn zero() -> Self;
}

#[device]
impl Zero for (i32, bool) {
    fn zero() -> Self {
        (7, true)
    }
}

#[device]
fn root_and_zero<F: Float, Z: Zero>(x: F) -> (F, F, Z) {
    (x.sqrt(), Float::sqrt(x), Z::zero())
}

#[device]
fn own_traits_with_the_names_of_a_library(t: &mut Trace, (a, b): (i32, i32)) {
    t.put(root_and_zero::<_, (i32, bool)>(a * b));
}
