//! Ways of writing that differ from the other cases' only in style, which is what inference trips on.
#![allow(non_snake_case, clippy::upper_case_acronyms, clippy::needless_range_loop)]

use crate::{inputs::*, trace::Trace};
use guanaco::{Complex, prelude::*};
use num_traits::{Float, FromPrimitive, Num, One, Zero};
use std::{
    array,
    cmp::{self, Ordering, max, min_by_key},
    f32::consts::PI,
    iter::{from_fn, zip},
    mem,
    ops::{Add, AddAssign, Mul, Neg, Sub},
};

agree! {
    imported_functions, Sample: samples();
    bounds_of_num_traits, (i32, i32): small_pairs();
    matrices, (i32, i32): small_pairs();
    names_from_physics, (i32, i32): small_pairs();
    a_stack_machine, Sample: samples();
    one_liners, Sample: samples();
    rarer_methods, Sample: samples();
    callables_in_structs, (i32, i32): small_pairs();
}

#[device]
fn imported_functions(t: &mut Trace, (mut list, i, j): Sample) {
    t.all(zip(list, &list[i..]).map(|(x, y)| max(x, *y)));
    let mut left = j;
    t.all(from_fn(|| left.checked_sub(2).inspect(|&next| left = next)));
    t.put((min_by_key(list[0], list[1], |x| x.abs()), cmp::min(i, j), usize::max(i, j)));
    let [a, b, ..] = &mut list;
    mem::swap(a, b);
    t.put((array::from_fn::<_, 3, _>(|k| list[k] as f32 * PI), mem::size_of::<f64>()));
}

#[device]
fn horner<T: Copy + Zero + Mul<Output = T>>(coefficients: &[T], x: T) -> T {
    coefficients.iter().rev().fold(T::zero(), |total, &c| total * x + c)
}

#[device]
fn power<T>(x: T, n: u32) -> T
where
    T: Copy + One + PartialEq,
{
    if x.is_one() { x } else { (0..n).fold(One::one(), |total: T, _| total * x) }
}

#[device]
fn smoothstep<F: Float + FromPrimitive>(x: F) -> F {
    let x = x.max(F::zero()).min(F::one());
    x * x * (F::from_f64(3.0).unwrap() - F::from(2).unwrap() * x)
}

#[device]
fn gcd<N: Num + Copy>(mut a: N, mut b: N) -> N {
    while !b.is_zero() {
        (a, b) = (b, a % b);
    }
    a
}

#[device]
fn bounds_of_num_traits(t: &mut Trace, (a, b): (i32, i32)) {
    let (x, z) = (a as f32 / 8.0, Complex::new(a as f64, b as f64));
    t.put((horner(&[1, a, 3], b), horner(&[z, Complex::one(), Complex::zero()], z), power(z, 3)));
    t.put((
        power(x, 2),
        smoothstep(x),
        gcd(a, b),
        horner(&[Matrix([[a, 1], [b, 0]]); 2], Matrix::identity()).0,
    ));
}

#[derive(Debug, Clone, Copy, PartialEq, Element)]
#[repr(transparent)]
struct Matrix<T, const R: usize, const C: usize>([[T; C]; R]);

#[device]
impl<T: Number, const N: usize> Matrix<T, N, N> {
    pub fn identity() -> Self {
        Self(array::from_fn(|i| array::from_fn(|j| if i == j { T::one() } else { T::zero() })))
    }

    pub fn trace(&self) -> T {
        (0..N).map(|i| self.0[i][i]).sum()
    }
}

#[device]
impl<T: Number, const R: usize, const C: usize> Add for Matrix<T, R, C> {
    type Output = Self;

    fn add(mut self, rhs: Self) -> Self::Output {
        for (row, other) in self.0.iter_mut().zip(rhs.0.iter()) {
            row.iter_mut().zip(other).for_each(|(a, &b)| *a += b);
        }
        self
    }
}

#[device]
impl<T: Number, const R: usize, const C: usize> Zero for Matrix<T, R, C> {
    fn zero() -> Self {
        Matrix([[T::zero(); C]; R])
    }

    fn is_zero(&self) -> bool {
        self.0.iter().flatten().all(Zero::is_zero)
    }
}

#[device]
impl<T, const R: usize, const K: usize, const C: usize> Mul<Matrix<T, K, C>> for Matrix<T, R, K>
where
    T: Copy + Default + AddAssign + Mul<Output = T>,
{
    type Output = Matrix<T, R, C>;

    fn mul(self, rhs: Matrix<T, K, C>) -> Self::Output {
        let mut out = [[T::default(); C]; R];
        for i in 0..R {
            for j in 0..C {
                for k in 0..K {
                    out[i][j] += self.0[i][k] * rhs.0[k][j];
                }
            }
        }
        Matrix(out)
    }
}

#[device]
fn difference<T, V>(a: &V, b: &V) -> T
where
    for<'a> &'a V: Sub<&'a V, Output = T>,
    T: Neg<Output = T>,
{
    -(b - a)
}

#[device]
fn matrices(t: &mut Trace, (a, b): (i32, i32)) {
    let (row, column) = (Matrix([[a, b, 2]]), Matrix([[1], [a], [b]]));
    let outer = column * row + Matrix::<i32, 3, 3>::identity();
    t.put(((row * column).0, outer.trace(), outer.is_zero(), difference::<i32, i32>(&a, &b)));
}

#[device]
#[derive(Clone, Copy, PartialEq, Eq)]
enum Boundary {
    PML(u8),
    N,
    S { T: u8 },
}

#[device]
fn Cv(T: f32, R: f32) -> f32 {
    1.5 * R + T * 1e-3
}

#[device]
fn names_from_physics(t: &mut Trace, (Nx, NY): (i32, i32)) {
    let (T, L) = (Nx as f32, 2.0);
    let mut E = Cv(T, L);
    for K in 0..NY {
        E += K as f32;
    }
    let side = [Boundary::PML(3), Boundary::N, Boundary::S { T: 4 }][Nx.rem_euclid(3) as usize];
    t.put((E, [1.0, T].map(|V| V * L), side == Boundary::N));
    t.put(match side {
        Boundary::PML(depth) => depth,
        Boundary::N => 0,
        Boundary::S { T } => T,
    });
}

#[device]
#[derive(Debug, Clone, Copy)]
enum Instruction {
    Push(i32),
    Add,
    Divide,
    SkipIfZero { count: usize },
}

#[device]
#[derive(Debug, Clone, Copy, PartialEq)]
enum Trap {
    Empty,
    Full,
    Arithmetic,
}

#[device]
struct Stack<T, const N: usize> {
    items: [Option<T>; N],
    len: usize,
}

#[device]
impl<T, const N: usize> Default for Stack<T, N> {
    fn default() -> Self {
        Self { items: [const { None }; N], len: 0 }
    }
}

#[device]
impl<T, const N: usize> Stack<T, N> {
    fn push(&mut self, item: T) -> Result<(), Trap> {
        *self.items.get_mut(self.len).ok_or(Trap::Full)? = Some(item);
        self.len += 1;
        Ok(())
    }

    fn pop(&mut self) -> Result<T, Trap> {
        self.len = self.len.checked_sub(1).ok_or(Trap::Empty)?;
        Ok(self.items[self.len].take().unwrap())
    }
}

#[device]
fn run(code: &[Instruction]) -> Result<i32, Trap> {
    let (mut stack, mut code) = (Stack::<_, 3>::default(), code.iter());
    while let Some(&instruction) = code.next() {
        let value = match instruction {
            Instruction::Push(value) => value,
            Instruction::Add => stack.pop()? + stack.pop()?,
            Instruction::Divide => i32::checked_div(stack.pop()?, 2).ok_or(Trap::Arithmetic)?,
            Instruction::SkipIfZero { count } => {
                if let Ok(0) = stack.pop() {
                    code.nth(count);
                }
                continue;
            }
        };
        stack.push(value)?;
    }
    stack.pop()
}

#[device]
fn a_stack_machine(t: &mut Trace, (list, i, _): Sample) {
    let code = list.map(|n| match n {
        -4 => Instruction::Divide,
        -3 | -2 => Instruction::Add,
        -1 => Instruction::SkipIfZero { count: 0 },
        n => Instruction::Push(n),
    });
    t.put(run(&code[..i]).map_err(|trap| trap as u8));
}

#[device]
trait Norm {
    fn norm(&self) -> f32;

    fn is_longer(&self, other: &Self) -> bool {
        self.norm() > other.norm()
    }
}

#[device]
impl Norm for [f32] {
    fn norm(&self) -> f32 {
        self.iter().map(|x| x * x).sum::<f32>().sqrt()
    }
}

#[device]
fn one_liners(t: &mut Trace, (list, i, j): Sample) {
    let v = list.map(|x| x as f32);
    t.put((
        v.norm(),
        v[..i].is_longer(&v[j..]),
        v.iter().copied().fold(f32::NEG_INFINITY, f32::max),
    ));
    t.put((v.iter().copied().max_by(f32::total_cmp), v.into_iter().map(f32::abs).reduce(f32::min)));
    t.put(
        v.iter()
            .cloned()
            .enumerate()
            .min_by(|(_, a), (_, b)| a.partial_cmp(b).unwrap_or(Ordering::Equal)),
    );
    t.put(list.windows(2).filter(|w| w[0].signum() != w[1].signum()).count() as u32);
    t.put(
        list.chunks_exact(2)
            .map(|c| <[i32; 2]>::try_from(c).unwrap())
            .map(|[a, b]| a * b)
            .sum::<i32>(),
    );
    t.put(
        (i.saturating_sub(1)..=(i + 1).min(5)).filter(|&k| k != i).map(|k| v[k]).sum::<f32>() / 2.,
    );
    t.put(
        [-1isize, 1]
            .iter()
            .filter_map(|&d| i.checked_add_signed(d))
            .filter_map(|k| list.get(k))
            .max(),
    );
    t.put(
        list.iter()
            .map(|&x| x as u8)
            .fold(0x811c_9dc5u32, |h, b| (h ^ b as u32).wrapping_mul(16_777_619)),
    );
    t.put(list.iter().rev().position(|x| x.is_negative()).map_or(-1, |p| p as i64));
    t.put((
        list.get(i).copied().unwrap_or_default(),
        v.first().map(|x| x.to_bits().to_le_bytes()[3]),
    ));
    let (mut low, mut high) = (f32::MAX, f32::MIN);
    v.iter().for_each(|&x| (low, high) = (low.min(x), high.max(x)));
    t.put((high - low).clamp(0., 5.) as usize * if i > j { 1 } else { 2 });
    let mut histogram = [0u32; 9];
    for &x in list.iter().take(j) {
        histogram[usize::try_from(x + 4).unwrap()] += 1;
    }
    t.put(histogram.iter().enumerate().max_by_key(|&(_, n)| n).map(|(bin, _)| bin));
    let bytes: [u8; 4] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10][i..i + 4].try_into().expect("four bytes");
    t.put(u32::from_le_bytes(bytes).rotate_left(j as _) >> 3 & 0xff == 0);
    t.put((3_000_000_000 as u64, { 300 } as u16, const { 3_000_000_000 } as u64));
    t.put(list.as_ref().len() + (2 as f32).powi(3) as usize + 10usize.pow(2));
}

#[device]
fn rarer_methods(t: &mut Trace, (mut list, i, j): Sample) {
    let (front, back) = (&list[..i], &list[j..]);
    t.put((front.iter().cmp(back), front.iter().ne(back), front.iter().rev().is_sorted()));
    t.put((
        front.is_sorted_by(|a, b| a < b),
        back.is_sorted_by_key(|x| x.abs()),
        front.as_array::<2>(),
    ));
    let r: Result<usize, usize> = if i < j { Ok(i) } else { Err(j) };
    t.put((r.and(Ok(1.5)), r.or(Err(true)), r.is_err().then(|| r.unwrap_err())));
    let mut slot = r.ok();
    *slot.get_or_insert_default() += 1;
    if let Some([x, y]) = list[..i].last_chunk_mut() {
        *x += *y;
    }
    t.put((slot, list, *list.select_nth_unstable(2).1));
    t.all(list.array_windows().map(|[x, y]| x - y));
}

#[device]
struct Integrator<F> {
    slope: F,
    step: f32,
}

#[device]
impl<F: Fn(f32) -> f32> Integrator<F> {
    fn with_step(self, step: f32) -> Self {
        Self { step, ..self }
    }

    fn states(&self, start: f32) -> impl Iterator<Item = f32> {
        std::iter::successors(Some(start), move |&y| Some(y + self.step * (self.slope)(y)))
    }
}

#[device]
fn callables_in_structs(t: &mut Trace, (a, b): (i32, i32)) {
    let rate = a as f32;
    let integrator = Integrator { slope: |y: f32| -rate * y, step: 1.0 }.with_step(0.1);
    t.all(integrator.states(b as f32).skip(1).take(3));
}
