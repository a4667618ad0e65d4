//! An operand that assigns to a variable shows when the others are read.
#![allow(unused_assignments, reason = "the cases show which are unused")]

use crate::trace::Trace;
use guanaco::prelude::*;

agree! {
    a_callee_is_read_before_its_arguments, (u32, u32): [(1, 2), (7, 3)];
    operands_are_read_in_turn, (u32, u32): [(1, 2), (7, 3)];
    an_array_is_found_after_its_index, (u32, u32): [(1, 2), (7, 3)];
}

#[device]
fn twice(x: u32) -> u32 {
    x * 2
}

#[device]
fn adding(amount: u32) -> impl FnOnce(u32) -> u32 {
    move |x| x + amount
}

#[device]
#[rustfmt::skip]
fn a_callee_is_read_before_its_arguments(t: &mut Trace, (a, b): (u32, u32)) {
    let mut pointer: fn(u32) -> u32 = twice;
    t.put(pointer({ pointer = u32::count_ones; a }));
    t.put(pointer({ pointer = twice; a }));
    let (add, multiply) = (|x| x + b, |x| x * b);
    let mut reference: &dyn Fn(u32) -> u32 = &add;
    t.put(reference({ reference = &multiply; a }));
    let mut once = adding(a);
    t.put(once({ once = adding(b); 1 }));
}

#[device]
#[rustfmt::skip]
fn operands_are_read_in_turn(t: &mut Trace, (a, b): (u32, u32)) {
    let (mut wide, mut letter, mut flag) = (a as u128, 'a', a < b);
    t.put(wide == { wide = b as u128; wide });
    t.put(wide < { wide += 1; wide });
    t.put(letter == { letter = 'b'; letter });
    t.put(flag == { flag = !flag; flag });
    wide += { wide = 5; 1 };
    t.put(wide as u64);
}

#[device]
#[rustfmt::skip]
fn by_a_call<'a, T: std::ops::Index<usize, Output = u32>>(mut chosen: &'a T, other: &'a T) -> u32 {
    chosen[{ chosen = other; 0 }]
}

#[device]
#[rustfmt::skip]
fn an_array_is_found_after_its_index(t: &mut Trace, (a, b): (u32, u32)) {
    let (first, second) = ([a; 2], [b; 2]);
    let mut chosen = &first;
    t.put(chosen[{ chosen = &second; 0 }]);
    t.put((*chosen)[{ chosen = &first; 1 }]);
    t.put(&chosen[{ chosen = &second; 1.. }]);

    let (upper, lower, row) = ([[a, 1], [a, 2]], [[b, 3], [b, 4]], a as usize % 2);
    let mut rows = &upper;
    t.put(rows[row][{ rows = &lower; 1 }]);
    let mut links = [(0, &first), (1, &second)];
    t.put(links[row].1[{ links.swap(0, 1); 0 }]);
    let (mut left, mut right) = (upper, lower);
    let mut target = &mut left;
    target[row][{ target = &mut right; 0 }] = 9;
    t.put((left, right));
    t.put(by_a_call(&first, &second));
}
