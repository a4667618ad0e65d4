//! Traits, operators, generics, and items from other crates and from macros.

use crate::{inputs::*, trace::Trace};
use geometry::{Shape, V3};
use guanaco::prelude::*;
use std::{
    iter::Sum,
    mem::swap,
    ops::{Index, IndexMut, Not, Shl},
};

agree! {
    traits, (i32, i32): small_pairs();
    operators_of_another_crate, (i32, i32): small_pairs();
    own_indexing_and_iterators, (i32, i32): small_pairs();
    conversions, (i32, i32): small_pairs();
    inside_macros, (i32, i32): small_pairs();
    inferred_literals, (i32, i32): small_pairs();
}

#[device]
trait Kernel<const N: usize> {
    type Weight: Number;
    const WEIGHTS: [i32; N];
    const SCALE: i32 = 2;

    fn weight(at: usize) -> Self::Weight {
        Self::Weight::of(Self::WEIGHTS[at % N] * Self::SCALE)
    }

    fn apply<T: Into<f64>>(&self, value: T) -> f64 {
        value.into() * f64::of(Self::weight(1))
    }
}

#[device]
struct Blur;

#[device]
impl Kernel<3> for Blur {
    type Weight = f32;
    const WEIGHTS: [i32; 3] = [1, 2, 1];
}

#[device]
struct Edge<const SIGN: i32>;

#[device]
impl<const SIGN: i32> Kernel<2> for Edge<SIGN> {
    type Weight = i64;
    const WEIGHTS: [i32; 2] = [-1, 1];
    const SCALE: i32 = SIGN * 5;

    fn apply<T: Into<f64>>(&self, value: T) -> f64 {
        value.into() + f64::from(SIGN)
    }
}

#[device]
fn weighed<K, const N: usize, const FLIP: bool>(kernel: K, at: usize) -> (K::Weight, f64)
where
    K: Kernel<N>,
{
    (K::weight(if FLIP { at + N - 1 } else { at }), kernel.apply(at as u8))
}

#[device]
struct Square(f32);

#[device]
impl Shape for Square {
    fn size(&self) -> f32 {
        self.0 * self.0
    }
}

#[device]
fn half(shape: &impl Shape) -> f32 {
    shape.half()
}

#[device]
fn traits(t: &mut Trace, (a, b): (i32, i32)) {
    let at = a.unsigned_abs() as usize;
    t.put((weighed::<_, 3, true>(Blur, at), weighed::<_, 2, false>(Edge::<-3>, at)));
    let (square, v) = (Square(b as f32), V3::splat(a as f32));
    t.put((half(&square), half(&v), Shape::size(&square), <V3 as Shape>::half(&v)));
}

mod renamed {
    pub use geometry::flip as negate;
}

#[device]
#[allow(clippy::op_ref)]
fn operators_of_another_crate(t: &mut Trace, (a, b): (i32, i32)) {
    let (mut a, mut b) = (a as f32 / 3.0, b as f32);
    swap(&mut a, &mut b);
    let mut v = V3([a, b, renamed::negate(a)]);
    v += 2.0 * v;
    v += -(&v + &V3::UP) * b;
    t.put((v.0, v == V3::UP, geometry::Side::of(a) as u8));
    t.put((&a * &b, a - &b, &a / b));
}

#[device]
struct Ring<T, const N: usize>([T; N]);

#[device]
impl<T, const N: usize> Index<i32> for Ring<T, N> {
    type Output = T;

    fn index(&self, at: i32) -> &T {
        &self.0[at.rem_euclid(N as i32) as usize]
    }
}

#[device]
impl<T, const N: usize> IndexMut<i32> for Ring<T, N> {
    fn index_mut(&mut self, at: i32) -> &mut T {
        &mut self.0[at.rem_euclid(N as i32) as usize]
    }
}

#[device]
impl<'a, T, const N: usize> IntoIterator for &'a Ring<T, N> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

/// Has the fields of a range, and counts otherwise.
#[device]
struct Doubling {
    start: i32,
    end: i32,
}

#[device]
impl Iterator for Doubling {
    type Item = i32;

    fn next(&mut self) -> Option<i32> {
        self.start *= 2;
        (self.start < self.end).then_some(self.start)
    }
}

#[device]
#[derive(Clone, Copy)]
struct Mask(u8);

#[device]
impl Not for Mask {
    type Output = u8;

    fn not(self) -> u8 {
        !self.0
    }
}

#[device]
impl Shl<i32> for Mask {
    type Output = Self;

    fn shl(self, by: i32) -> Self {
        Self(self.0.rotate_left(by as u32))
    }
}

#[device]
impl Sum for Mask {
    fn sum<I: Iterator<Item = Self>>(masks: I) -> Self {
        Self(masks.fold(0, |all, mask| all | mask.0))
    }
}

#[device]
fn own_indexing_and_iterators(t: &mut Trace, (a, b): (i32, i32)) {
    let mut ring = Ring([[1, 2], [3, 4], [5, 6]]);
    ring[a] = ring[b];
    ring[a + 1][0] += ring[-1][1];
    swap(&mut ring[b][1], &mut 9);
    ring[a * b].reverse();
    let mut rings = [Ring([(0, [a, b, 3]); 2])];
    rings[0][b].1[1..].fill(ring[a].iter().sum());
    t.put(rings[0].0);
    t.all(&ring);
    let doubling = || Doubling { start: a.abs() + 1, end: b * 9 };
    for n in doubling() {
        t.put(n);
    }
    t.all(doubling().skip(1).zip(&ring));
    t.put(!doubling().map(|n| Mask(1) << n).sum::<Mask>());
}

#[device]
impl From<i32> for Mask {
    fn from(n: i32) -> Self {
        Self(n as u8 ^ 1)
    }
}

#[device]
impl TryFrom<f32> for Mask {
    type Error = bool;

    fn try_from(x: f32) -> Result<Self, bool> {
        if x >= 0.0 { Ok(Self(x as u8)) } else { Err(x < -1.0) }
    }
}

#[device]
fn bits(mask: impl Into<Mask>) -> u8 {
    mask.into().0
}

#[device]
fn conversions(t: &mut Trace, (a, b): (i32, i32)) {
    let tried: Result<Mask, _> = (b as f32).try_into();
    t.put((Mask::from(a).0, bits(b), bits(Mask(3)), tried.map(|mask| mask.0)));
    t.put((i64::from(a), f32::from(a > b), u8::try_from(a).ok(), Option::<i32>::from(b)));
    t.put((<[i32; 2]>::from((a, b)), <(i32, i32, i32)>::from([b, a, 1])));
}

macro_rules! clashing {
    ($name:ident, $x:ident, $label:tt, $inner:expr, $leave:expr) => {
        #[device]
        fn $name($x: i32) -> i32 {
            let mut x = 100;
            $label: for _ in 0..3 {
                'rounds: for i in 0..4 {
                    let shifted = |by: i32| x + $inner + by;
                    x = shifted(i);
                    if i == $x {
                        $leave;
                    }
                    if x % 7 == 0 {
                        break 'rounds;
                    }
                }
                x += 1000;
            }
            x
        }
    };
}
clashing!(leaves_outer, x, 'rounds, x * 2, break 'rounds);
clashing!(continues_outer, i, 'other, i + 1, continue 'other);

macro_rules! scaled {
    ($name:ident, $t:ty, $by:expr, $pattern:pat) => {
        #[device]
        struct $name($t);

        #[device]
        impl $name {
            fn get(&self, x: i32) -> $t {
                if let $pattern = x { self.0 } else { <$t>::from(x) * $by * self.0 }
            }
        }
    };
}
scaled!(Wide, f64, 1.0 + 2.0, 1 | 2);

#[device]
fn inside_macros(t: &mut Trace, (a, b): (i32, i32)) {
    t.put((leaves_outer(a), continues_outer(b), Wide(0.1).get(a)));
}

#[device]
#[allow(clippy::unnecessary_cast)]
fn inferred_literals(t: &mut Trace, (a, b): (i32, i32)) {
    let (mut narrow, wide) = (0.1, 0.1);
    narrow += a as f32;
    t.put((narrow, wide * 3.0, 16_777_217.000_000_1_f32, 3_000_000_000 as u64));
    t.put((-1 as i64, 0.1 as f32, (b as u8 >> 1) as u16 + 255, -128_i8));
    t.put((!0 as u8, 1 << 20, i64::MIN, -9_223_372_036_854_775_808_i64));
    let r#type: u16 = a as _;
    t.put(r#type);
}
