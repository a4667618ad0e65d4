//! Branches, loops, the ways out of them, and the order of evaluation.
#![allow(clippy::blocks_in_conditions, reason = "the cases put effects where order shows")]

use crate::{inputs::*, trace::Trace};
use guanaco::prelude::*;
use std::ops::AddAssign;

agree! {
    loops_and_labels, (i32, i32): small_pairs();
    early_exits, (i32, i32): small_pairs();
    assignments, (i32, i32): small_pairs();
    evaluation_order, (i32, i32): small_pairs();
    assertions_that_hold, (i32, i32): small_pairs();
}

#[device]
fn loops_and_labels(t: &mut Trace, (a, b): (i32, i32)) {
    let mut n = a;
    t.put(loop {
        n += 3;
        if n > 2 * b {
            break n * 10;
        }
    });
    t.put('found: {
        for i in 0..a {
            for j in (0..b).rev() {
                if i * j == 6 {
                    break 'found (i, j);
                }
            }
        }
        (-1, -1)
    });
    let mut total = 0;
    'rows: for i in 0..=a {
        let mut j = 0;
        while j < b {
            j += 1;
            match (i + j) % 4 {
                0 => continue,
                1 if i > 3 => break 'rows,
                2 if j > 2 => continue 'rows,
                3 if j > 4 => break,
                _ => total += i * j,
            }
            total += 100;
        }
        total += 10_000;
    }
    t.put(total);
    let mut next = Some(a);
    while let Some(now) = next {
        t.put(now);
        next = (now < b).then_some(now + 4);
    }
    let mut end = b;
    for mut i in 0..end {
        end -= 1;
        i *= 2;
        t.put((i, end));
    }
    let mut rounds = 0;
    while {
        rounds += 1;
        rounds < a
    } {}
    t.put(rounds);
    t.put('outer: loop {
        loop {
            rounds += 1;
            if rounds % 5 == 0 {
                break 'outer rounds;
            }
            if rounds % 2 == 0 {
                break;
            }
        }
        rounds += b.abs() * 5;
    });
}

#[device]
fn halved(n: i32) -> Option<i32> {
    if n % 2 != 0 {
        return None;
    }
    Some(n / 2)
}

#[device]
fn both_halved(a: i32, b: i32) -> Option<i32> {
    Some(halved(a)? * 100 + halved(halved(b)?)?)
}

#[device]
fn positive(n: i32) -> Result<u32, i32> {
    if n > 0 { Ok(n as u32) } else { Err(n) }
}

#[device]
fn product(a: i32, b: i32) -> Result<u32, i32> {
    Ok(positive(a)? * positive(b)?)
}

#[device]
fn first_divisor(n: i32, from: i32) -> i32 {
    let Some(half) = halved(n) else { return -1 };
    for divisor in from.max(1).. {
        if divisor > half {
            break;
        }
        if n % divisor == 0 {
            return divisor;
        }
    }
    0
}

#[device]
fn early_exits(t: &mut Trace, (a, b): (i32, i32)) {
    t.put((both_halved(a, b), product(a, b), first_divisor(a * 6, b)));
    if let Some(x) = halved(a)
        && x > 0
        && let Ok(y) = positive(b)
    {
        t.put((x, y));
    } else if let Err(y) = positive(b) {
        t.put(y);
    }
    let in_closure = |n: i32| {
        if n < 0 {
            return Some(0);
        }
        Some(halved(n)? + 1)
    };
    t.put((in_closure(a), in_closure(b)));
    for i in 0..4 {
        let Ok(n) = positive(a - i) else { continue };
        t.put(n + if b == i { break } else { 1 });
    }
    if a > b {
        return;
    }
    t.put(a);
}

#[device]
struct Pair {
    left: i32,
    right: i32,
}

#[device]
struct Both(i32, i32);

#[device]
fn assignments(t: &mut Trace, (mut a, mut b): (i32, i32)) {
    (a, b) = (b, a + b);
    t.put((a, b));
    [a, _, b] = [b * 2, 0, a];
    t.put((a, b));
    Pair { left: b, right: a } = Pair { left: a - 1, right: b };
    Both(a, ..) = Both(a + b, 0);
    let mut list = [1, 2, 3];
    (list[0], (.., list[2]), _) = (list[2], (0, 0, list[0] + a), b);
    [.., b] = list;
    t.put((a, b, list));
    let late;
    let (first, second);
    if a > b {
        (late, first, second) = (1, a, b);
    } else {
        late = 2;
        (second, first) = (a, b);
    }
    t.put((late, first, second));
    let a = {
        let a = a + 1;
        a * 2
    } + a;
    t.put(a);
}

/// Appends a digit to the log, so that its value shows what ran and in which order.
#[device]
fn step<T>(log: &mut u64, digit: u64, value: T) -> T {
    *log = *log * 10 + digit;
    value
}

#[device]
#[derive(Clone, Copy)]
struct Tally(i32);

#[device]
impl AddAssign<i32> for Tally {
    fn add_assign(&mut self, more: i32) {
        self.0 += more;
    }
}

#[device]
fn add_generically<T: AddAssign<i32>>(list: &mut [T], log: &mut u64) {
    list[step(log, 1, 0)] += step(log, 2, 5);
}

#[device]
#[allow(unused_assignments)]
fn evaluation_order(t: &mut Trace, (a, b): (i32, i32)) {
    let (log, mut numbers, mut tallies) = (&mut 0, [a, b], [Tally(a), Tally(b)]);
    numbers[step(log, 1, 1)] += step(log, 2, a);
    tallies[step(log, 3, 1)] += step(log, 4, a);
    let mut at = 0;
    tallies[at] += matches!(std::mem::replace(&mut at, 1), 0) as i32;
    numbers[step(log, 5, 0)] = step(log, 6, b);
    add_generically(&mut numbers, log);
    t.put((std::mem::take(log), numbers, tallies[1].0));

    let pair = Pair { right: step(log, 1, a), left: step(log, 2, b) };
    t.put(step(log, 3, pair.left).max(step(log, 4, pair.right)) - step(log, 5, 1));
    t.put(step(log, 6, a > 0) && step(log, 7, b > 0) || step(log, 8, a == b));
    t.put(step(log, 9, a > 0) & step(log, 1, b > 0));
    t.put([step(log, 2, a); 3]);
    t.put([step(log, 3, a); 0]);
    t.put(std::mem::take(log));

    let mut x = a;
    t.put(x + step(&mut 0, 0, std::mem::replace(&mut x, b)) * x);
    t.put(x < std::mem::replace(&mut x, 3) + 1);
    x += std::mem::replace(&mut x, 100);
    t.put((x, std::mem::replace(&mut x, a), x));
    t.put(x.wrapping_mul(std::mem::replace(&mut x, 7)));
    let mut at = 0;
    numbers[at] = {
        at = 1;
        99
    };
    t.put(numbers);
    let grid = [[1, 2], [3, 4]];
    t.put((grid[std::mem::take(&mut at)][at], numbers[std::mem::replace(&mut at, 1)], at));
}

#[device]
fn assertions_that_hold(t: &mut Trace, (a, b): (i32, i32)) {
    let log = &mut 0;
    assert!(step(log, 1, a) < 100, "{} is never shown", step(log, 9, a));
    assert_eq!(step(log, 2, a + b), step(log, 3, b + a), "{a} and {b:?}");
    assert_ne!((a, b), (b + 1, a));
    debug_assert!(step(log, 4, true));
    debug_assert_eq!([a, b].len(), step(log, 5, 2));
    t.put(match a.signum() {
        -1 | 1 => b,
        0 if b < 100 => 0,
        0 => panic!("{b} is large"),
        2 => todo!(),
        3 => unimplemented!(),
        _ => unreachable!("a sign"),
    });
    t.put((*log, cfg!(test), matches!(a, 1..=3 | 11 if b != 2)));
}
