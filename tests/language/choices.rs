//! Where two functions could serve, a kernel calls the one that rustc and std call.
#![allow(clippy::reversed_empty_ranges, reason = "they are the subject")]

use crate::trace::Trace;
use guanaco::prelude::*;
use std::ops::{Index, IndexMut};

agree! {
    ref_mut_takes_index_mut, u32: [1, 7];
    a_derived_clone_may_copy, u32: [1, 7];
    adaptors_clone_what_they_hold, u32: [1, 7];
    closures_clone_what_they_own, u32: [1, 7];
    adaptors_hand_a_fold_on, u32: [1, 7];
    adaptors_hand_other_methods_on, u32: [1, 7];
    adaptors_hand_on_from_the_back, u32: [1, 7];
    a_repeated_element_is_coerced, u32: [1, 7];
    reversed_ranges_end_as_on_the_host, u32: [0, 1, 2, 7];
}

#[device]
struct Tracked {
    cells: [Option<u32>; 2],
    writes: u32,
}

#[device]
impl Index<usize> for Tracked {
    type Output = Option<u32>;

    fn index(&self, at: usize) -> &Option<u32> {
        &self.cells[at]
    }
}

#[device]
impl IndexMut<usize> for Tracked {
    fn index_mut(&mut self, at: usize) -> &mut Option<u32> {
        self.writes += 1;
        &mut self.cells[at]
    }
}

#[device]
fn ref_mut_takes_index_mut(t: &mut Trace, x: u32) {
    let mut grid = Tracked { cells: [Some(x), None], writes: 0 };
    if let Some(ref mut value) = grid[0] {
        *value += 10;
    }
    let ref mut second = grid[1];
    *second = Some(2);
    match grid[1] {
        None => {}
        Some(ref mut value) => *value += x,
    }
    let Some(ref read) = grid[0] else { return };
    t.put((*read, grid.cells, grid.writes));
}

#[device]
#[derive(Copy)]
struct Seed(u32);

#[device]
impl Clone for Seed {
    fn clone(&self) -> Self {
        Seed(self.0 + 100)
    }
}

#[device]
#[derive(Clone, Copy)]
struct Copied(Seed);

#[device]
#[derive(Clone, Copy)]
struct Generic<T>(T);

#[device]
#[derive(Clone)]
struct Cloned(Seed);

#[device]
fn a_derived_clone_may_copy(t: &mut Trace, x: u32) {
    let seed = Seed(x);
    t.put([Copied(seed).clone().0.0, Generic(seed).clone().0.0, Cloned(seed).clone().0.0]);
    t.put([(seed, 1).clone().0.0, Some(seed).clone().unwrap().0]);
}

#[device]
impl Iterator for Seed {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        self.0 += 1;
        Some(self.0)
    }
}

#[device]
fn adaptors_clone_what_they_hold(t: &mut Trace, x: u32) {
    t.all(Seed(x).take(2).clone());
    t.all(Seed(x).map(|v| v + x).step_by(2).zip(x..).take(2).cycle().take(5));
    t.all(Seed(x).take_while(|v| *v < 110).peekable().fuse().take(2).clone());
    t.all([Seed(x)].into_iter().flat_map(|seed| seed.take(2)).chain(std::iter::once(x)).clone());
}

#[device]
struct Settings {
    seed: Seed,
    scale: u32,
}

/// No closure below owns a whole one.
#[device]
impl Clone for Settings {
    fn clone(&self) -> Self {
        Settings { seed: Seed(0), scale: 0 }
    }
}

#[device]
fn twice_round<T: Clone>(own: T, read: fn(&T) -> u32) -> u32 {
    (0..2).map(move |v| v + read(&own)).cycle().take(5).sum()
}

#[device]
fn closures_clone_what_they_own(t: &mut Trace, x: u32) {
    let (seed, mut draws, nested) = (Seed(x), Seed(x), Cloned(Seed(x)));
    t.all((0..2).map(move |v| v + { seed }.0).clone());
    t.all((0..2).map(move |v| v + seed.0).clone());
    t.all((0..2).map(|v| v + { seed }.0).clone());
    t.all((0..2).map(move |_| draws.next().unwrap()).cycle().take(5));
    t.all((0..9).take_while(move |v| *v < nested.clone().0.0 / 100).clone());
    t.all(std::iter::from_fn(move || draws.next()).take(2).clone());
    t.all(std::iter::successors(Some(x), move |_| draws.next()).take(2).clone());
    t.all((0..2).scan(x, move |_, _| draws.next()).clone());
    t.put(twice_round(seed, |seed| seed.0));

    let mut settings = Settings { seed, scale: 3 };
    t.all((0..2).map(move |_| settings.seed.next().unwrap() * settings.scale).clone());
    let (reference, pair, choice) = (&seed, (x, 2), Some(seed));
    t.all((0..2).map(move |v| v + { *reference }.0 + reference.0).clone());
    t.all((0..2).map(move |v| if let (7, b) = pair { b } else { v }).clone());
    t.all((0..2).map(move |v| if let Some(seed) = choice { seed.0 } else { v }).clone());
    let inner = move |v: u32| v + { seed }.0;
    t.all((0..2).map(move |v| inner(v) + x).clone());
    let row = (0..2).map(move |v| v + { seed }.0).fuse();
    t.all((0..2).flat_map(move |_| row.clone()).clone());
}

/// Its folds give other items than its `next`, to show which ran.
#[device]
struct Odd(u32);

#[device]
impl Iterator for Odd {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        self.0 = self.0.checked_sub(1)?;
        Some(self.0)
    }

    fn fold<B, F: FnMut(B, u32) -> B>(self, start: B, mut step: F) -> B {
        step(start, 1000 + self.0)
    }
}

#[device]
impl DoubleEndedIterator for Odd {
    fn next_back(&mut self) -> Option<u32> {
        self.next()
    }

    fn rfold<B, F: FnMut(B, u32) -> B>(self, start: B, mut step: F) -> B {
        step(start, 2000 + self.0)
    }
}

#[device]
fn adaptors_hand_a_fold_on(t: &mut Trace, x: u32) {
    t.put(Odd(x).map(|v| v + 1).filter(|v| *v > 1).sum::<u32>());
    t.put(Odd(x).filter_map(|v| v.checked_sub(1)).enumerate().last());
    t.put(Odd(x).map(|v| v + 1).rev().max());
    t.put(Odd(x).skip(1).chain(0..3).fuse().sum::<u32>());
    t.put(Odd(x).skip_while(|v| *v > 3).inspect(|_| {}).peekable().sum::<u32>());
    t.put((0..2).flat_map(|v| Odd(x + v)).sum::<u32>());
    t.put((Odd(x).take(3).sum::<u32>(), Odd(x).by_ref().sum::<u32>()));
    Odd(x).for_each(|v| t.put(v));
    t.all(Odd(x).map(|v| v + 1));
}

/// Each of its methods leaves another digit in the items.
#[device]
#[derive(Clone)]
struct Marking {
    digits: u32,
    left: usize,
}

#[device]
impl Marking {
    fn mark(&mut self, digit: u32, skipped: usize) -> Option<u32> {
        self.left = self.left.checked_sub(skipped + 1)?;
        self.digits = self.digits.wrapping_mul(10).wrapping_add(digit);
        Some(self.digits)
    }
}

#[device]
impl Iterator for Marking {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        self.mark(1, 0)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }

    fn nth(&mut self, skipped: usize) -> Option<u32> {
        self.mark(2, skipped)
    }

    fn find<P: FnMut(&u32) -> bool>(&mut self, _: P) -> Option<u32> {
        self.mark(3, 0)
    }

    fn any<F: FnMut(u32) -> bool>(&mut self, _: F) -> bool {
        true
    }

    fn count(self) -> usize {
        self.left + 100
    }

    fn last(mut self) -> Option<u32> {
        self.mark(4, 0)
    }
}

#[device]
impl DoubleEndedIterator for Marking {
    fn next_back(&mut self) -> Option<u32> {
        self.mark(5, 0)
    }

    fn nth_back(&mut self, skipped: usize) -> Option<u32> {
        self.mark(6, skipped)
    }

    fn rfind<P: FnMut(&u32) -> bool>(&mut self, _: P) -> Option<u32> {
        self.mark(7, 0)
    }

    fn rfold<B, F: FnMut(B, u32) -> B>(self, start: B, mut step: F) -> B {
        step(start, self.digits * 10 + 8)
    }
}

#[device]
impl ExactSizeIterator for Marking {
    fn len(&self) -> usize {
        self.left
    }
}

#[device]
fn adaptors_hand_other_methods_on(t: &mut Trace, x: u32) {
    let (own, yes) = (|| Marking { digits: x, left: 6 }, |_: &u32| true);
    t.put([own().enumerate().count(), own().skip(1).count(), own().chain(own()).count()]);
    t.put([own().fuse().peekable().count(), [own()].into_iter().flatten().count()]);
    t.put([own().skip(2).last(), (0..2).chain(own()).last(), own().peekable().fuse().last()]);
    t.put([own().chain(own()).nth(7), own().step_by(2).nth(1), own().map(|v| v).nth(1)]);
    t.put([own().skip(1).chain(0..1).nth(0), own().skip(2).cycle().nth(5)]);
    t.put([own().chain(0..1).find(yes), own().fuse().find(yes), own().rev().find(yes)]);
    t.put([own().filter(yes).next(), own().filter(yes).find(yes), own().filter(yes).nth(1)]);
    t.put([own().step_by(2).sum::<u32>(), own().skip(1).take(2).sum()]);
    t.put(own().all(|_| true));
    for item in own().filter(yes).map(|item| item + 1) {
        t.put(item);
    }
}

#[device]
#[allow(clippy::double_ended_iterator_last)]
fn adaptors_hand_on_from_the_back(t: &mut Trace, x: u32) {
    let (own, yes) = (|| Marking { digits: x, left: 6 }, |_: &u32| true);
    t.put([
        own().filter(yes).rev().last(),
        own().chain(own()).rev().max(),
        own().take(4).rev().min(),
    ]);
    t.put((own().enumerate().rev().last(), own().filter_map(Some).rev().last()));
    t.put([own().skip(1).nth_back(1), own().take(4).nth_back(1), own().step_by(2).nth_back(1)]);
    t.put([
        own().by_ref().nth_back(1),
        own().chain(0..1).nth_back(2),
        own().chain(0..0).rfind(yes),
    ]);
    t.put(own().filter(yes).nth_back(2));
    t.put((own().enumerate().nth_back(1), own().zip(0..4).next_back()));
    t.put(own().by_ref().enumerate().rev().next());
}

#[device]
fn reversed_ranges_end_as_on_the_host(t: &mut Trace, x: u32) {
    let n = x as usize;
    let mut ranges = [x + 5..3, 9..3, 9..3, 9..3, 9..3, 0..5, 9..3, 9..3, 9..3];
    t.put(ranges[0].by_ref().skip(n).next());
    t.put(ranges[1].by_ref().take(n).nth(1));
    t.put(ranges[2].by_ref().fuse().nth(n));
    t.put(ranges[3].by_ref().peekable().nth(n));
    t.put(ranges[4].by_ref().step_by(2).next());
    t.put(ranges[5].by_ref().take(n).nth(1));
    t.put(ranges[6].by_ref().step_by(2).count());
    t.put(ranges[7].by_ref().step_by(2).nth(n));
    t.put(ranges[8].by_ref().rev().step_by(2).last());
    t.all(ranges.map(|range| (range.start, range.end)));
}

#[device]
fn a_repeated_element_is_coerced(t: &mut Trace, x: u32) {
    let (data, mut rows): (_, [&[u32]; 3]) = ([x, x], [&[]; 3]);
    rows[1] = &data;
    t.put(rows);
}
