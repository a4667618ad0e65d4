//! A closure without `move` may still own a field, or borrow only what a reference points to.

use crate::{support::refused, trace::Trace};
use guanaco::prelude::*;

agree! {
    later_assignments_do_not_show, (i32, i32): [(1, 2), (7, -3)];
    own_changes_reach_the_variable, (i32, i32): [(1, 2), (7, -3)];
    what_is_moved_is_the_closures_own, (i32, i32): [(1, 2), (7, -3)];
    fields_are_captured_one_by_one, (i32, i32): [(1, 2), (7, -3)];
    a_closure_outlives_its_round, (i32, i32): [(1, 2), (7, -3)];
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

#[device]
fn alone(a: i32, b: i32) -> (i32, i32) {
    let mut token = Token(a);
    let spend = || {
        token.double();
        token.spend()
    };
    token = Token(b);
    (spend(), token.0)
}

/// It moves whatever `T` is, since nothing says that `T` is `Copy`.
#[device]
fn generic<T>(mut value: T, mut other: T, next: T) -> (T, T) {
    let same = |value| value;
    let take = || {
        std::mem::swap(&mut value, &mut other);
        value
    };
    value = same(next);
    (take(), value)
}

#[device]
fn what_is_moved_is_the_closures_own(t: &mut Trace, (a, b): (i32, i32)) {
    t.put(Some(a).map(|a| alone(a, b)));
    t.put(generic(a, b, 9));

    let mut copied = (a, b);
    let mut bump = || {
        copied.0 += 1;
        copied
    };
    t.put((bump(), bump()));
    t.put(copied);

    let mut maybe = Some(Token(a));
    let open = || {
        if let Some(ref mut token) = maybe {
            token.double();
        }
        match maybe {
            Some(token) => token.spend(),
            None => 0,
        }
    };
    maybe = Some(Token(b));
    t.put((open(), maybe.map(Token::spend)));

    let mut token = Token(a);
    let outer = || {
        token.double();
        move || token.spend()
    };
    token = Token(b);
    t.put((outer()(), token.0));

    let mut count = 0;
    let mut pending = None;
    assert!(pending.is_none());
    pending = Some(|| count += a);
    let mut run = || pending.take().map(|mut step| step()).is_some();
    t.put((run(), run(), count));

    let numbers = [a, b, 3];
    let mut items = numbers.iter();
    let rest = || {
        items.next();
        items.sum::<i32>()
    };
    items = numbers.iter();
    t.put((rest(), items.len()));
}

#[device]
fn fields_are_captured_one_by_one(t: &mut Trace, (a, b): (i32, i32)) {
    let mut holder = (&a, 0);
    let mut read = || {
        holder.1 += 1;
        *holder.0
    };
    holder.0 = &b;
    t.put((read(), holder));

    let mut state = (Token(a), 0, [a; 3]);
    let finish = || {
        state.0.double();
        state.1 += state.2[1];
        state.0.spend()
    };
    state.0 = Token(b);
    t.put((finish(), state.0.0, state.1));

    let mut state = (Token(a), 0, b);
    let finish = || {
        state.0.double();
        let (token, ref mut count, ..) = state;
        let mut inner = || *count += token.0;
        inner();
        token.spend()
    };
    (state.0, state.2) = (Token(b), 4);
    t.put((finish(), state.0.0, state.1, state.2));
}

#[device]
struct Route([i32; 2]);

#[device]
fn cost(route: Route) -> i32 {
    route.0[0] + route.0[1]
}

#[device]
fn a_closure_outlives_its_round(t: &mut Trace, (a, b): (i32, i32)) {
    let (mut reads, mut changes) = (None, None);
    for round in 0..3 {
        let (mut first, mut second) = (Route([a, 0]), Route([b, 0]));
        (first.0[1], second.0[1]) = (round * 100, round * 1000);
        if round == a % 2 {
            reads = Some(|| cost(first));
            changes = Some(|| {
                second.0[0] *= 2;
                cost(second)
            });
        }
    }
    t.put((reads.unwrap()(), changes.unwrap()()));
}

/// The closure changes `to` and then moves it, so the later assignment is to another variable.
#[device]
fn repointed_after_a_move(x: f32) -> f32 {
    let (mut a, mut b, mut c) = (x, 2.0, 3.0);
    let (mut to, other) = (&mut a, &mut b);
    let add = || {
        *to += 1.0;
        to = other;
        let moved = to;
        *moved += 10.0;
    };
    to = &mut c;
    add();
    *to += 100.0;
    a + b + c
}

crate::namesakes::refusals! {
    a_reference_is_assigned_after_a_closure_moved_it: |x| repointed_after_a_move(*x) => ["was assigned", "write `move`"];
}
