//! `match` and every kind of pattern.

use crate::{inputs::*, trace::Trace};
use guanaco::prelude::*;

agree! {
    numbers_and_ranges, (i32, i32): small_pairs();
    alternatives_and_guards, (i32, i32): small_pairs();
    nested_enums, (i32, i32): small_pairs();
    slice_patterns, Sample: samples();
}

#[device]
fn numbers_and_ranges(t: &mut Trace, (a, b): (i32, i32)) {
    const LOW: i32 = 2;
    const CORNER: (i32, i32) = (1, -1);
    const PRESENT: Option<[i32; 2]> = Some([0, 3]);
    t.put(match a {
        i32::MIN..-1 => 0,
        -1 => 1,
        LOW => 2,
        n @ (0 | 1) => 10 + n,
        n @ 3..=5 if n > b => 20 + n,
        3..6 => 30,
        6.. => 40,
    });
    t.put(match (a * 25) as u8 {
        b'0'..=b'9' => 1,
        ..=25 => 2,
        0x80..=u8::MAX => 3,
        _ => 4,
    });
    t.put(match a as f32 * 0.5 * b.signum() as f32 {
        0.0 => 1,
        0.5 | -0.5 => 2,
        1.0..2.5 => 3,
        f32::MIN..=-1.0 => 4,
        _ => 5,
    });
    t.put(matches!(a as u64, 0xffff_ffff_ffff_fff9 | 3));
    t.put((matches!((a, b), CORNER), matches!((a < 1).then_some([a, b]), PRESENT)));
    t.put(match (a > 0, b > 0) {
        (true, true) => 0,
        (false, either) => 1 + either as i32,
        (_, false) => 3,
    });
    let (first, .., last) = (a, 0, 0, b);
    let whole @ (_, second) = (last, first);
    t.put((whole, second));
    t.put(match &&a {
        1 | 2 => 1,
        &&n => n * 7,
    });
}

#[device]
fn alternatives_and_guards(t: &mut Trace, (a, b): (i32, i32)) {
    t.put(match (a, b) {
        (x, _) | (_, x) if x > 4 => x,
        (0, x) | (x, 0) => 100 + x,
        (x @ (1 | 2), y @ (3 | 4)) | (y, x @ -1) => x * 1000 + y,
        _ => -99,
    });
    // A guard runs once for each alternative that matches.
    let mut tries = 0;
    let mut count = |holds: bool| {
        tries += 1;
        holds
    };
    t.put(match (a, b) {
        (1, _) | (_, 1) if count(false) => 1,
        (0..=3 | 2..=5, 0..=3 | 2..=5) if count(a == b) => 2,
        _ => 3,
    });
    t.put(tries);
    let mut pair = (a, b);
    match &mut pair {
        (x, 0) | (1, x) => *x += 50,
        (x, y) => std::mem::swap(x, y),
    }
    if let (ref mut x, 2) | (2, ref mut x) = pair {
        *x = -*x;
    }
    let (Ok(mut n) | Err(mut n)) = if a < b { Ok(a) } else { Err(b) };
    n += 1;
    t.put((pair, n));
}

#[device]
#[derive(Clone, Copy)]
enum Shape {
    Empty,
    Disc(f32),
    Box { width: i32, corner: Option<(u8, Axis)> },
}

#[device]
#[derive(Clone, Copy, PartialEq)]
enum Axis {
    X,
    Y,
}

#[device]
fn shape(a: i32, b: i32) -> Shape {
    let axis = if b % 2 == 0 { Axis::X } else { Axis::Y };
    match a {
        ..0 => Shape::Empty,
        0..3 => Shape::Disc(b as f32),
        _ => Shape::Box { corner: (b > 1).then_some((b as u8, axis)), width: a },
    }
}

#[device]
fn nested_enums(t: &mut Trace, (a, b): (i32, i32)) {
    use Shape::*;
    let mut shapes = [shape(a, b), shape(b, a), Empty];
    for shape in &mut shapes {
        match shape {
            Empty => *shape = Disc(9.0),
            Disc(radius) if *radius > 2.0 => *radius *= 0.5,
            Box { corner: Some((n, axis @ Axis::X)), .. } => (*n, *axis) = (*n + 1, Axis::Y),
            Box { width, corner: corner @ None } => *corner = Some((*width as u8, Axis::X)),
            _ => {}
        }
    }
    for pair in [(shapes[0], &shapes[1]), (shapes[a.rem_euclid(3) as usize], &shapes[2])] {
        match pair {
            (Disc(r), &Disc(s)) => t.put(r - s),
            (Box { width: w @ 4.., corner: Some((n, Axis::Y)) }, Disc(r)) => t.put((w, n, r)),
            (Box { corner: Some((n, _)), .. }, _) | (_, &Box { corner: Some((n, _)), .. }) => {
                t.put(n)
            }
            _ => t.put(-1),
        }
    }
}

#[device]
fn slice_patterns(t: &mut Trace, (mut list, i, j): Sample) {
    match &list[i.min(j)..j] {
        [] => t.put(0),
        [only] => t.put(only),
        [0, .., last] | [last, 1] => t.put((1, last)),
        [first, middle @ .., last] if first < last => t.put((first, middle, last)),
        [_, rest @ ..] => t.put(rest),
    }
    let [head, tail @ ..] = list;
    let [.., x, y] = tail;
    t.put((head, tail, x - y));
    let [front @ .., back] = &mut list;
    front[i % 5] = *back;
    *front = front.map(|x| x + 1);
    if let [x, .., y] = &mut list[..i] {
        std::mem::swap(x, y);
    }
    let mut rest = &list[j..];
    while let [x, y, others @ ..] = rest {
        t.put(x * y);
        rest = others;
    }
    let [[p, _], [_, q]] = [[list[0], list[1]], [list[2], list[3]]];
    t.put((list, p, q, matches!(&[i as u8 + b'a', b'b'], b"ab")));
}
