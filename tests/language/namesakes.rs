//! Two things of one name. A kernel must use the one that rustc does, or be refused.
//!
//! `tests/refusals` has the collisions that do not compile.

use crate::{inputs::*, support::refused, trace::Trace};
use geometry::Shape;
use guanaco::prelude::*;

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
    an_unmarked_function_hides_one_of_a_trait: |x| Disc::size(&Disc(*x)) => ["Disc::size` is not marked"];
    an_unmarked_function_hides_one_of_core: |x| shadowed::larger(*x as u8).into() => ["shadowed::max<u8>` is not marked"];
    an_impl_is_not_marked: |x| Unmarked(*x).half() => ["impl Shape for", "Unmarked` is not marked"];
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
}

#[device]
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
    fn count(self) -> usize {
        9
    }
}

#[device]
struct Unmarked(f32);

impl Shape for Unmarked {
    fn size(&self) -> f32 {
        self.0
    }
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
    t.put([ring.half(), Shape::half(&ring), Ring::half(&ring)]);
    t.put([Shape::size(&disc), Scale::scaled(&disc, x)]);
    let reference = &x;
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
