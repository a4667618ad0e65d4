//! Structs, enums, tuples and arrays, as variables, as elements and as constants.

use crate::{
    inputs::*,
    trace::{Trace, Traced},
};
use guanaco::prelude::*;
use std::marker::PhantomData;

agree! {
    generic_structs, (i32, i32): small_pairs();
    padded_elements, [Padded; 3]: small_pairs().into_iter().map(|(a, b)| [a, b, a * b].map(padded));
    derived_traits, (i32, i32): small_pairs();
    discriminants, (i32, i32): small_pairs();
    nested_arrays, Sample: samples();
    large_arrays, Sample: samples();
    constant_tables, Sample: samples();
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Element)]
struct Point<T, const N: usize> {
    at: [T; N],
    weight: T,
}

#[device]
impl<T: Number, const N: usize> Point<T, N> {
    fn moment(&self) -> T {
        self.at.iter().sum::<T>() * self.weight
    }
}

#[device]
struct Unit;

#[device]
struct Tagged<T>(i32, PhantomData<T>);

#[device]
fn generic_structs(t: &mut Trace, (a, b): (i32, i32)) {
    let whole = Point { at: [a, b, 1], weight: b };
    let mut real = Point { at: [a as f32; 2], weight: Default::default() };
    real.weight += 0.25;
    let heavier = Point { weight: 9, ..whole };
    t.put((whole.moment(), real.moment(), heavier.moment()));
    let mut nested = ((a, (heavier, Unit)), (), [(b, 1.5)]);
    nested.0.1.0.at[1] -= nested.2[0].0;
    let ((_, (copy, Unit)), (), [(_, half)]) = nested;
    t.put((copy.at, half, Tagged::<f32>(a, PhantomData).0, size_of::<Point<u16, 2>>()));
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Padded {
    small: u8,
    wide: f64,
    inner: (u16, Point<i8, 2>, u64),
}

fn padded(n: i32) -> Padded {
    let point = Point { at: [n as i8, -3], weight: 2 };
    Padded { small: n as u8, wide: f64::from(n) / 3.0, inner: (300, point, n as u64) }
}

#[device]
impl Traced for Padded {
    fn write(&self, t: &mut Trace) {
        t.put((self.small, self.wide, (self.inner.0, self.inner.1.at, self.inner.2)));
    }
}

#[device]
fn padded_elements(t: &mut Trace, mut list: [Padded; 3]) {
    let at = usize::from(list[0].small % 3);
    list[at].inner.1.at[at % 2] = 5;
    list.swap(at, 1);
    list[2] = Padded { wide: list[1..].iter().map(|item| item.wide).sum(), ..list[at] };
    t.put((list, list[0] == list[1]));
}

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Element)]
struct MarkedAbove(i32, u8);

#[derive(Element, Clone, Copy, Default, PartialEq)]
struct OnTwoLines {
    x: f32,
}

#[device]
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Job {
    Urgent(i32),
    #[default]
    Idle,
    Later {
        day: i32,
        hours: [u8; 2],
    },
}

#[device]
fn job(n: i32) -> Job {
    match n {
        ..2 => Job::Urgent(n),
        2 => Job::default(),
        _ => Job::Later { day: n / 2, hours: [1, n as u8] },
    }
}

/// Its impls differ from the derived ones, so a derive around it must call them.
#[device]
struct Odd(i32);

#[device]
impl Clone for Odd {
    fn clone(&self) -> Self {
        Self(self.0 + 1)
    }
}

#[device]
impl PartialEq for Odd {
    fn eq(&self, other: &Self) -> bool {
        self.0 % 2 == other.0 % 2
    }
}

#[device]
impl Default for Odd {
    fn default() -> Self {
        Self(7)
    }
}

#[device]
#[derive(Clone, Default, PartialEq)]
struct AroundOdd<T>(T, Option<Odd>, [Odd; 2]);

#[device]
#[allow(clippy::clone_on_copy)]
fn derived_traits(t: &mut Trace, (a, b): (i32, i32)) {
    let (p, q) = (MarkedAbove(a / 2, a as u8), MarkedAbove(b / 2, 4));
    t.put((p == q, p < q, p.cmp(&q), p.max(q).1));
    t.put((p.clone() != MarkedAbove::default(), p.clamp(MarkedAbove(0, 0), MarkedAbove(2, 0)).0));
    let ratio = |a: i32| Point { at: [1.0], weight: a as f32 / b as f32 };
    t.put((ratio(a) == ratio(a), ratio(a).partial_cmp(&ratio(1)), ratio(a) >= ratio(0)));
    t.put(OnTwoLines { x: a as f32 }.clone() == OnTwoLines::default());
    t.put((job(a) == job(b).clone(), job(a).cmp(&job(b)), job(a) <= job(b)));
    let around = AroundOdd(Odd(a), (b > 0).then_some(Odd(b)), Default::default());
    let copy = around.clone();
    t.put((copy.0.0, copy.2[1].0, copy == around, copy.clone() == around));
    t.put((copy.1.map(|odd| odd.0), AroundOdd::<Odd>::default().0.0));
}

#[device]
#[derive(Clone, Copy, PartialEq, PartialOrd)]
#[repr(i16)]
enum Level {
    High = 300,
    Low = -2,
    Next,
}

#[device]
#[derive(Clone, Copy, PartialEq, PartialOrd)]
#[repr(u64)]
enum Huge {
    Top = u64::MAX,
    One = 1,
}

#[device]
#[repr(u8)]
enum Fieldless {
    Five = 5,
    Called(),
    Braced {},
}

#[device]
fn discriminants(t: &mut Trace, (a, b): (i32, i32)) {
    let level = |n: i32| [Level::High, Level::Low, Level::Next][n.rem_euclid(3) as usize];
    t.put((level(a) as i32, level(a) as u8, level(a) as u64, level(a) < level(b)));
    let huge = |n: i32| if n > 2 { Huge::Top } else { Huge::One };
    t.put((huge(a) as u64, huge(a) < huge(b)));
    let fieldless = match a {
        0 => Fieldless::Five,
        1 => Fieldless::Called(),
        _ => Fieldless::Braced {},
    };
    t.put(fieldless as u8);
}

#[device]
fn nested_arrays(t: &mut Trace, (list, i, j): Sample) {
    let mut grid = [[0; 3]; 4];
    for (k, value) in list.into_iter().enumerate() {
        grid[(k + i) % 4][(k + j) % 3] += value;
    }
    let before = grid;
    grid[i % 4] = grid[j % 4];
    grid[0][1..].copy_from_slice(&list[..2]);
    grid.swap(1, j % 4);
    let transposed: [[i32; 4]; 3] = std::array::from_fn(|x| grid.map(|row| row[x]));
    t.put((before[i % 4], transposed, grid == before));
    let mut cube = [[[(0_u8, None); 2]; 3]; 2];
    cube[i % 2][j % 3][1] = (9, Some(list[0]));
    t.put(cube[1]);
}

#[device]
fn reversed(mut list: [u32; 300]) -> [u32; 300] {
    list.reverse();
    list
}

#[device]
fn large_arrays(t: &mut Trace, (list, i, j): Sample) {
    let mut squares: [u32; 300] = std::array::from_fn(|k| (k * k + i) as u32);
    let (old, flipped) = (squares, reversed(squares));
    squares[j * 40] = 0;
    let chosen = if i > j { flipped } else { squares.map(|x| x ^ 5) };
    t.put((old[j * 40], squares[j * 40], chosen[i * 40], chosen == flipped));
    let mut state = [[1_u32; 70]; 2];
    for _ in 0..i {
        state = [state[1], std::array::from_fn(|k| state[0][69 - k] + state[1][k] + k as u32)];
    }
    t.put((state[0][j], state[1].iter().sum::<u32>()));
    let mut counts = [0_u8; 2000];
    list.iter().for_each(|x| counts[(x + 4) as usize * 200] += 1);
    t.put((counts[800], counts.iter().position(|&count| count > 1)));
}

#[device]
struct Material {
    density: f32,
    bands: [u16; 2],
    job: Option<Job>,
    steps: &'static [i8],
}

const MATERIALS: [Material; 3] = [
    Material { density: 1.5, bands: [1, 2], job: None, steps: &[] },
    Material { density: -0.0, bands: [3, 4], job: Some(Job::Urgent(4)), steps: &[1, -2] },
    Material { density: f32::INFINITY, bands: [5, 6], job: Some(Job::Idle), steps: &[7, 8, 9] },
];

static CRC: [u32; 256] = {
    let (mut table, mut i) = ([0; 256], 0);
    while i < 256 {
        table[i] = (i as u32).wrapping_mul(0x9e37_79b9);
        i += 1;
    }
    table
};

#[device]
fn constant_tables(t: &mut Trace, (list, i, j): Sample) {
    const STENCIL: &[(i32, [f64; 2])] =
        &[(-1, [0.25, 1e-310]), (0, [0.5, f64::NAN]), (1, [0.0; 2])];
    const WINDOW: std::ops::RangeInclusive<usize> = 2..=4;
    let material = &MATERIALS[i % 3];
    t.put((material.density, material.bands[j % 2], material.steps));
    t.put(material.job == Some(job(list[0] + 2)));
    t.put((CRC[i * 40 + j], &CRC[250 + j..], STENCIL[j % 3], b"guanaco"[i]));
    let mut copy = CRC;
    copy[i] = 1;
    t.put((copy[j], CRC[i], const { 3 * 7 }, WINDOW.contains(&i)));
    t.all(STENCIL.iter().map(|(offset, weights)| f64::from(*offset) * weights[0]));
}
