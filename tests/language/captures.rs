//! A closure without `move` may still own a field, or borrow only what a reference points to.

use crate::{namesakes::refusals, support::refused, trace::Trace};
use guanaco::prelude::*;

agree! {
    later_assignments_do_not_show, (i32, i32): [(1, 2), (7, -3)];
    own_changes_reach_the_variable, (i32, i32): [(1, 2), (7, -3)];
}

refusals! {
    a_field_is_repointed_under_a_closure: |x| repointed(x, &0.0) => ["was assigned", "as an argument"];
}

#[device]
fn repointed(a: &f32, b: &f32) -> f32 {
    let mut holder = (a, 0);
    let mut read = || {
        holder.1 += 1;
        *holder.0
    };
    holder.0 = b;
    read() + *holder.0
}

#[device]
struct Token(i32);

#[device]
impl Token {
    fn spend(self) -> i32 {
        self.0
    }

    fn double(&mut self) {
        self.0 *= 2;
    }
}

#[device]
#[expect(unused_assignments, reason = "the closures must not see them")]
fn later_assignments_do_not_show(t: &mut Trace, (a, b): (i32, i32)) {
    let (mut holder, mut first, mut second) = ((&a, [b; 3]), &a, &b);
    let (through_field, through_variable) = (|| *holder.0, || *first);
    holder.0 = &b;
    std::mem::swap(&mut first, &mut second);
    t.put((through_field(), through_variable()));

    let mut wallet = (Token(a), 1);
    let spend = || wallet.0.spend();
    wallet.0 = Token(b);
    t.put(spend());

    let (mut x, mut y) = (a, b);
    let mut target = &mut x;
    let mut bump = || *target += 10;
    target = &mut y;
    bump();
    t.put((x, y));

    let inside_another = || {
        let mut chosen = &a;
        let read = || *chosen;
        (0..2).fold(0, |sum, _| {
            chosen = &b;
            sum + read()
        })
    };
    t.put(inside_another());
}

#[device]
fn own_changes_reach_the_variable(t: &mut Trace, (a, b): (i32, i32)) {
    let (mut by_method, mut by_pattern, mut by_borrow) = ((Token(a), 0), Some(a), (a, b));
    let (mut pointer, mut count) = (&a, 0);
    let mut next = move || {
        count += 1;
        count
    };
    let mut change = || {
        by_method.0.double();
        if let Some(ref mut inner) = by_pattern {
            *inner += next();
        }
        std::mem::swap(&mut by_borrow.0, &mut by_borrow.1);
        [pointer] = [&b];
    };
    (0..3).for_each(|_| change());
    t.put((by_method.0.spend(), by_pattern, by_borrow, (pointer, next())));
}
