//! References and closures, which lowering must follow without any pointers of its own.

use crate::{inputs::*, trace::Trace};
use guanaco::prelude::*;

agree! {
    chosen_by_branches, Sample: samples();
    carried_round_loops, Sample: samples();
    coercions, Sample: samples();
    closures_that_borrow, (i32, i32): small_pairs();
    closures_that_move, (i32, i32): small_pairs();
    functions_as_values, (i32, i32): small_pairs();
}

static PRIMES: [i32; 7] = [2, 3, 5, 7, 11, 13, 17];

#[device]
fn larger<'a>(a: &'a mut i32, b: &'a mut i32) -> &'a mut i32 {
    if *a > *b { a } else { b }
}

#[device]
struct Cursor<'a> {
    rest: &'a [i32],
    total: &'a mut i32,
}

#[device]
impl<'a> Cursor<'a> {
    fn advance(&mut self) -> Option<&'a i32> {
        let (first, rest) = self.rest.split_first()?;
        self.rest = rest;
        *self.total += first;
        Some(first)
    }
}

#[device]
fn chosen_by_branches(t: &mut Trace, (mut list, i, j): Sample) {
    let (mut x, mut pair, fixed) = (list[0], (list[1], list[2]), [list[3], 8, 9]);
    *larger(&mut x, &mut pair.1) += 10;
    let target = match i {
        0 => &mut x,
        1 => &mut pair.0,
        2 => &mut 5,
        _ => &mut list[j % 6],
    };
    *target *= 3;
    t.put(*target);
    t.put((x, pair, list));
    let slice: &[i32] = match j {
        0 => &fixed,
        1 => &PRIMES,
        2 => &list[i..],
        3 => &[],
        4 => &[x; 2],
        _ => &list,
    };
    t.put((slice, slice.len(), slice.get(i)));
    let places = [&mut x, &mut pair.0, &mut pair.1];
    *places[i % 3] = 77;
    t.put((x, pair));
    let mut total = 0;
    let mut cursor = Cursor { rest: slice, total: &mut total };
    t.put((cursor.advance(), cursor.advance()));
    t.put(total);
    let rows = [&list[..i], &PRIMES[j..], &fixed[..]];
    t.put(rows[(i + j) % 3]);
}

#[device]
fn carried_round_loops(t: &mut Trace, (mut list, i, j): Sample) {
    let mut other = [1; 6];
    let (mut from, mut to) = (&mut list, &mut other);
    for _ in 0..i {
        for k in 0..6 {
            to[k] = from[k] + from[(k + 1) % 6];
        }
        std::mem::swap(&mut from, &mut to);
    }
    t.put((*from, *to));
    let mut best = &0;
    for item in list.iter().chain(&PRIMES[..j]) {
        if item > best {
            best = item;
        }
    }
    t.put(best);
    let (mut a, mut b, mut c) = (0, 0, 0);
    let mut ring = (&mut a, &mut b, &mut c);
    for k in 0..j {
        *ring.0 += k + 1;
        ring = (ring.1, ring.2, ring.0);
    }
    t.put((a, b, c));
    let mut previous: Option<&mut i32> = None;
    for item in &mut list {
        if let Some(earlier) = previous {
            *earlier -= *item;
        }
        previous = Some(item);
    }
    let mut rest = &mut list[i..];
    while let [first, others @ ..] = rest {
        *first += others.len() as i32;
        rest = others;
    }
    t.put(list);
    let mut last = None;
    for k in 0..i {
        let row = [k, k * k, j, 4, 5];
        t.put(last.map(|row: [usize; 5]| row[j % 5]));
        last = Some(row);
    }
}

#[device]
fn doubled(x: &i32) -> i32 {
    *x * 2
}

#[device]
fn shortened<'a>(x: &&'a [i32; 6]) -> &'a [i32] {
    *x
}

#[device]
struct Holder<'a> {
    value: &'a i32,
}

#[device]
#[allow(clippy::needless_borrow, clippy::borrow_deref_ref, suspicious_double_ref_op)]
fn coercions(t: &mut Trace, (mut list, i, _): Sample) {
    let (x, y) = (list[0], &list[1]);
    let deep = &&&x;
    let mut plain: &i32 = deep;
    t.put((doubled(deep), *plain, **deep.clone(), deep.pow(2)));
    plain = if i > 2 { y } else { &y };
    t.put(*plain + 1);
    plain = deep;
    let all: [&i32; 3] = [&y, plain, deep];
    let (held, wrapped): (Holder, Option<&i32>) = (Holder { value: &y }, Some(deep));
    t.put((*all[i % 3], *held.value, wrapped.copied(), shortened(&&list)));
    let typed = |value: &i32| *value - 1;
    let made: [&i32; 2] = std::array::from_fn(|_| -> &i32 { &y });
    t.put((typed(deep), made.map(|value| *value), Some(made[0]).copied()));
    t.put((deep == &&y, y.max(&x), y + y, -y));
    let mut first = &mut list[0];
    let through: &mut i32 = &mut first;
    *through += 1;
    let twice = &mut first;
    **twice *= 2;
    t.put(doubled(twice));
    t.put(list);
}

#[device]
fn repeat(times: i32, mut action: impl FnMut(i32)) {
    for i in 0..times {
        action(i);
    }
}

#[device]
fn once<R>(action: impl FnOnce() -> R) -> R {
    action()
}

#[device]
fn closures_that_borrow(t: &mut Trace, (a, b): (i32, i32)) {
    let (mut total, mut pair) = (0, (a, b));
    repeat(a, |i| total += i * b);
    let mut bump = |by| {
        total += by;
        repeat(2, |i| total *= i + 1);
        total
    };
    t.put((bump(1), bump(b)));
    repeat(b, &mut |i| {
        bump(i);
    });
    let mut left = || pair.0 += 1;
    pair.1 = 40;
    left();
    left();
    t.put((total, pair));
    let scale = |x: i32| x * a;
    let a = b;
    let composed = |(x, y): (i32, i32)| scale(scale(x)) + y + a;
    t.put(composed(pair));
    for round in 0..3 {
        let seen = || total + round;
        t.put(seen());
        total = round * a;
    }
}

#[device]
struct Token(i32);

#[device]
fn spend(token: Token) -> i32 {
    token.0
}

#[device]
fn closures_that_move(t: &mut Trace, (a, b): (i32, i32)) {
    let mut n = a;
    let mut counter = move || {
        n += b;
        n
    };
    t.put(counter());
    let mut fork = counter;
    t.put((counter(), counter(), fork(), n));
    t.put((once(counter), counter()));
    let before = move || n;
    n = 50;
    t.put((before(), n));
    let adder = |x: i32| move |y: i32| x * 10 + y;
    let (first, second) = (adder(a), adder(b));
    t.put((first(1), second(2), if a > b { first } else { second }(3)));
    let borrowed = &mut n;
    let mut through = move |by| *borrowed += by;
    through(a);
    t.put(n);
    let token = Token(a);
    t.put(once(|| spend(token)));
    t.put(std::array::from_fn::<_, 3, _>(move |_| counter()));
    t.put(std::array::from_fn::<_, 40, _>(move |_| fork())[39]);
    t.all((0..3).map(move |i| {
        n += i;
        n
    }));
}

#[device]
fn negated(x: i32) -> i32 {
    -x
}

#[device]
fn twice<T>(x: T, step: impl Fn(T) -> T) -> T {
    step(step(x))
}

#[device]
fn functions_as_values(t: &mut Trace, (a, b): (i32, i32)) {
    t.put((twice(a, negated), twice(b, i32::abs), twice(a as f32, f32::recip)));
    t.put((Some(Token(a)).map(spend), [a, b].map(f64::from), [a, b].map(Some)));
    t.put([a, b].into_iter().fold(3, std::cmp::max));
    t.put([a, b].into_iter().reduce(std::ops::Sub::sub));
    let chosen: fn(i32) -> i32 = if a > b { negated } else { i32::abs };
    let table: [fn(i32) -> i32; 3] = [chosen, i32::signum, negated];
    t.put(table[a.rem_euclid(3) as usize](b));
    let (add, scale) = (|x: i32| x + a, |x: i32| x * b);
    let either: &dyn Fn(i32) -> i32 = if a % 2 == 0 { &add } else { &scale };
    t.put(twice(5, either));
}
