//! The methods of `Option`, `Result` and `Ordering`, and the free functions of `core`.
#![allow(clippy::unnecessary_lazy_evaluations)]

use crate::{inputs::*, trace::Trace};
use guanaco::prelude::*;
use std::{cmp, mem};

agree! {
    option_methods, (i32, i32): small_pairs();
    result_methods, (i32, i32): small_pairs();
    comparisons, (i32, i32): small_pairs();
}

#[device]
fn option_methods(t: &mut Trace, (a, b): (i32, i32)) {
    let (mut p, mut q) = ((a > 1).then_some(a), (b % 2 == 0).then_some(b));
    t.put([p.is_some(), p.is_none(), p.is_some_and(|x| x > b), p.is_none_or(|x| x > b)]);
    t.put([p.unwrap_or(b), p.unwrap_or_else(|| b * 2), p.unwrap_or_default()]);
    t.put((p.map(|x| x as f32), p.map_or(0, |x| x + b), p.map_or_else(|| b, |x| x * 3)));
    t.put([p.and(q), p.or(q), p.xor(q), p.or_else(|| q), p.filter(|x| *x > b)]);
    t.put((p.and_then(|x| x.checked_div(b)), p.zip(q), p.ok_or(b), p.ok_or_else(|| 1.5)));
    t.put((p.as_ref().copied(), p.as_ref().cloned(), (a > 3).then_some(q).flatten()));
    t.put(p.zip(q).unzip());
    t.all(p.into_iter().chain(q));
    t.all([p, q].iter().flatten());
    t.all(p.iter());
    if p.is_some() && a > 0 {
        t.put(p.inspect(|x| q = Some(x + 1)).unwrap() + q.expect("it was just set"));
    }
    if let Some(x) = p.as_mut() {
        *x += 1;
    }
    *q.get_or_insert(4) += 1;
    t.put((q.take_if(|x| *x > 4), q, p.take(), p));
    *p.get_or_insert_with(|| b) *= 2;
    t.put((q.replace(a), q, p));
    *q.insert(b) -= 1;
    t.put((mem::take(&mut q), mem::replace(&mut p, q), p));
}

#[device]
fn result_methods(t: &mut Trace, (a, b): (i32, i32)) {
    let r: Result<i32, u8> = if a > 1 { Ok(a) } else { Err(b as u8) };
    t.put((
        [r.is_ok(), r.is_err(), r.is_ok_and(|x| x > b), r.is_err_and(|e| e > 3)],
        r.ok(),
        r.err(),
    ));
    t.put([
        r.unwrap_or(b),
        r.unwrap_or_default(),
        r.unwrap_or_else(i32::from),
        r.map_or(1, |x| -x),
    ]);
    t.put((
        r.map(|x| x > b),
        r.map_err(f32::from),
        r.and_then(|x| if x > b { Ok(1) } else { Err(2) }),
    ));
    t.put((
        r == Ok(3),
        Clone::clone(&r),
        r.as_ref(),
        r.or_else(|e| if e > 2 { Ok(0) } else { Err(b) }),
    ));
    if a > 1 {
        t.put(r.unwrap() + r.expect("it is large"));
    }
}

#[device]
fn comparisons(t: &mut Trace, (a, b): (i32, i32)) {
    let order = a.cmp(&b);
    t.put([
        order.is_eq(),
        order.is_ne(),
        order.is_lt(),
        order.is_le(),
        order.is_gt(),
        order.is_ge(),
    ]);
    t.put([order.reverse(), (a / 3).cmp(&(b / 3)).then(b.cmp(&a)), order.then_with(|| a.cmp(&3))]);
    t.put((
        order == cmp::Ordering::Less,
        order < b.cmp(&2),
        cmp::min(a, b),
        cmp::max((a, 1), (b, 2)),
    ));
    let (x, y) = (a as f32 / b as f32, b as f32);
    t.put(((x, a).partial_cmp(&(y, b)), (a, x) < (b, y), (a, x) >= (a, x), [x, y] <= [x, 2.0]));
    t.put((
        [a, b].cmp(&[b, 3]),
        [a, b] == [b, a],
        [a, b][..] == [a, 2],
        [a, b][..1].cmp(&[b, 0][..]),
    ));
    let (p, q) = ((a > 1).then_some(a), (b > 1).then_some(b));
    t.put((p == q, p < q, p.cmp(&q), p.max(q)));
    t.put([
        (a..b).contains(&3),
        (a..=b).contains(&3),
        (a..).contains(&b),
        (..a).contains(&b),
        (..=a).contains(&b),
    ]);
    t.put((
        [(a..b).is_empty(), (a..=b).is_empty(), (0.0..1.0).contains(&x)],
        (a..=b).start(),
        (a..=b).end(),
    ));
}
