//! Ranges, adaptors and consumers, each also from the back where it can go that way.

use crate::{inputs::*, namesakes::refusals, support::refused, trace::Trace};
use guanaco::prelude::*;
use std::iter;

agree! {
    ranges, (u8, u8): pairs(&[0, 1, 2, 7, 8, 250, 254, 255]);
    adaptors, Sample: samples();
    adaptors_from_the_back, Sample: samples();
    stateful_adaptors, Sample: samples();
    consumers, Sample: samples();
    effects_beside_a_zip, Sample: samples();
}

refusals! {
    a_closure_before_a_zip_changes_a_variable: |x| {
        let mut calls = 0.0;
        for _ in (0..9).map(|_| calls += 1.0).zip(0..*x as u8) {}
        calls
    } => ["first iterator of a `zip`", "make it the second"];
    a_borrowed_iterator_is_compared: |x| {
        let mut rest = 0..*x as u32;
        (rest.by_ref().eq([0]) as u32 + rest.start) as f32
    } => ["`eq` or `ne`", "use `cmp`"];
    a_closure_before_a_zip_changes_memory: |x| (0..9).map(|_| *x += 1.0).zip(0..3).count() as f32 => ["`zip`"];
    a_zip_folds_a_borrowed_iterator: |x| {
        let mut items = 0..9;
        items.by_ref().zip(0..*x as u8).count() as f32 + items.start as f32
    } => ["`zip`", "`for` loop"];
    a_sort_counts_its_keys: |x| {
        let mut calls = 0.0;
        [*x as u8, 2, 1].sort_by_key(|item| (calls += 1.0, *item));
        calls
    } => ["key of a sort changes something"];
}

#[device]
fn effects_beside_a_zip(t: &mut Trace, (list, i, j): Sample) {
    let (mut calls, mut own) = (0, 0);
    let counted = list[j..].iter().map(|x| (calls += 1, x).1);
    t.all((0..i).map(move |k| (own += k, own).1).zip(counted));
    let mut items = list.iter();
    t.all(items.by_ref().zip(0..i));
    t.put((calls, items.next()));
}

#[device]
fn ranges(t: &mut Trace, (a, b): (u8, u8)) {
    let (low, high, step) = (a as i8, b as i8, usize::from(a % 3) * 50 + 40);
    for i in (a..b).rev() {
        if b - i > 3 {
            break;
        }
        t.put(i);
    }
    t.all((a..=b).take(9));
    t.all((a..=b).rev().take(9));
    t.all((low..high).step_by(step));
    t.all((low..=high).step_by(step));
    t.all((low..=high).rev().step_by(step));
    t.all((a..b).step_by(step).rev());
    t.all((u32::from(a)..).step_by(3).take(2));
    t.put(((a..b).len(), (a..=b).len(), (low..=high).count(), (a..=b).last()));
    let mut range = a..=b;
    t.put((range.next(), range.nth(5), range.next_back(), range.is_empty()));
    t.put((range.clone().nth_back(1), range.map(u32::from).sum::<u32>()));
}

#[device]
fn adaptors(t: &mut Trace, (mut list, i, j): Sample) {
    let part = &list[..i];
    t.all(part.iter().copied().skip(j / 2).step_by(2));
    t.all(part.iter().cloned().take(j).enumerate());
    t.all(part.iter().zip(&list[j..]).map(|(x, y)| x * y));
    t.all(part.iter().chain(&list[j..]).filter(|&&x| x > 0));
    t.all(list.into_iter().filter_map(|x| 12_i32.checked_div(x)));
    t.all(list.into_iter().map_while(|x| u8::try_from(x + 2).ok()));
    t.all(list.iter().skip_while(|x| **x < 0).take_while(|x| **x != 3));
    t.all((0..i).flat_map(|y| (y..j).map(move |x| x * 10 + y)));
    t.all([[1, 2], [list[0], 4]].into_iter().flatten().enumerate().skip(j));
    let mut items = list.iter();
    t.all(items.by_ref().take(i));
    for item in &mut items {
        if *item > 0 {
            break;
        }
    }
    t.put((items.len(), items.clone().next()));
    for (k, (x, y)) in list.iter_mut().zip(1..).enumerate().skip(j) {
        *x = *x * y + k as i32;
    }
    t.put(list);
}

#[device]
fn adaptors_from_the_back(t: &mut Trace, (list, i, j): Sample) {
    let part = &list[..i];
    t.all(part.iter().copied().enumerate().rev());
    t.all(part.iter().cloned().skip(j / 2).rev());
    t.all(part.iter().take(j).rev().skip(1));
    t.all(part.iter().step_by(j + 1).rev());
    t.all(part.iter().zip(&list[j..]).rev());
    t.all(part.iter().chain(&list[j..]).rev().map(|x| x + 1));
    t.all(list.into_iter().filter(|x| x % 2 == 0).rev());
    t.all(list.into_iter().filter_map(|x| 12_i32.checked_div(x)).rev());
    let mut both = part.iter().map(|x| x * 2).step_by(2);
    t.put((both.len(), both.next(), both.len(), both.next_back()));
    t.put((
        part.iter().skip(j).len(),
        part.iter().take(j).rev().len(),
        part.iter().zip(j..9).len(),
    ));
    t.put((part.iter().rfind(|x| **x < 0), part.iter().rposition(|x| *x > 0)));
    t.put(part.iter().rfold(0, |total, x| total * 3 + x));
}

#[device]
fn stateful_adaptors(t: &mut Trace, (list, i, j): Sample) {
    t.all(list.iter().scan(0, |total, x| {
        *total += x;
        (*total < 5).then_some(*total)
    }));
    let mut seen = 0;
    t.put(list.iter().inspect(|x| seen = seen * 3 + **x).take(i).fuse().any(|x| *x == 2));
    t.put(seen);
    let mut items = list[..i].iter().copied().peekable();
    while let Some(x) = items.next() {
        t.put((x, items.next_if(|y| *y > x), items.peek()));
    }
    t.all(list[..j].iter().cycle().take(i + 3));
    t.all(iter::once(7).chain(iter::repeat(j)).take(i));
    t.all(iter::successors(Some(i + 1), |n| (*n < 40).then_some(n * 3)));
    t.all(iter::zip(list, j..5));
    let squares = list.iter().zip(0..j).map(|(x, k)| x * k as i32).skip(1);
    t.put((squares.clone().sum::<i32>(), squares.max()));
}

#[device]
fn consumers(t: &mut Trace, (list, i, j): Sample) {
    let items = || list[..i].iter();
    t.put((
        items().sum::<i32>(),
        items().copied().product::<i32>(),
        items().count(),
        items().last(),
    ));
    t.put((items().fold(1, |total, x| total * 2 - x), items().copied().reduce(|a, b| a * 2 + b)));
    t.put((items().any(|x| *x > 3), items().all(|x| *x > -3), items().nth(j)));
    t.put((
        items().find(|x| **x > 1),
        items().position(|x| *x < 0),
        items().find_map(|x| 9_i32.checked_rem(*x)),
    ));
    t.put((items().min(), items().max()));
    // Which of equal items wins shows in its position.
    let numbered = || items().map(|&x| x as f32).enumerate();
    t.put((
        numbered().min_by(|a, b| a.1.total_cmp(&b.1)),
        numbered().max_by(|a, b| a.1.partial_cmp(&b.1).unwrap()),
    ));
    t.put((
        numbered().min_by_key(|item| item.1.abs() as u8),
        numbered().max_by_key(|item| item.1.abs() as u8),
    ));
    t.put((
        items().try_fold(1_i32, |total, x| total.wrapping_mul(60).checked_div(*x)),
        items().eq(&list[j..]),
    ));
    let mut rest = items();
    t.put((rest.any(|x| *x == 0), rest.next()));
    items().for_each(|x| t.put(x));
}
