//! A closure without `move` may still own a field, or borrow only what a reference points to.

use crate::trace::Trace;
use guanaco::prelude::*;

agree! {
    later_assignments_do_not_show, (i32, i32): [(1, 2), (7, -3)];
    own_changes_reach_the_variable, (i32, i32): [(1, 2), (7, -3)];
    what_is_moved_is_the_closures_own, (i32, i32): [(1, 2), (7, -3)];
    fields_are_captured_one_by_one, (i32, i32): [(1, 2), (7, -3)];
    a_closure_outlives_its_round, (i32, i32): [(1, 2), (7, -3)];
    later_uses_tell_a_move_from_a_borrow, (i32, i32): [(1, 2), (7, -3)];
    an_unused_field_is_left_behind, (i32, i32): [(1, 2), (7, -3)];
    closures_become_pointers, (i32, i32): [(1, 2), (7, -3)];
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

#[device]
fn add_to(target: &mut i32, amount: i32) {
    *target += amount;
}

#[device]
fn give_up() -> ! {
    panic!("no input gets here")
}

#[device]
fn counter(mut count: i32) -> impl FnMut() -> i32 {
    move || {
        count += 1;
        count
    }
}

#[device]
fn later_uses_tell_a_move_from_a_borrow(t: &mut Trace, (a, b): (i32, i32)) {
    t.put(repointed_after_a_move(a as f32));

    // It only borrows, and is called on the path that does not assign.
    let mut cells = [a, b, 3];
    let [first, second, third] = &mut cells;
    let (mut to, mut spare) = (first, second);
    let mut swap = || {
        std::mem::swap(&mut to, &mut spare);
        add_to(to, 10);
    };
    if a > b {
        to = third
    } else {
        swap()
    }
    *to += 100;
    t.put(cells);

    // Nothing uses the variable afterwards, and the closure keeps it from call to call.
    let mut next = counter(a);
    let mut pair = || (next(), next());
    t.put((pair(), (|| pair())(), pair()));

    let mut next = counter(a);
    let last = || (next(), { next }());
    if b == 99 {
        give_up()
    } else {
        next = counter(b)
    }
    t.put((last(), next()));

    let mut next = counter(a);
    let outer = || {
        let inner = || (next(), { next }());
        if a > b {
            next = counter(b);
            next();
        }
        inner()
    };
    t.put(outer());

    let (mut kept, mut next) = (None, counter(a));
    for round in 0..3 {
        if let Some(earlier) = kept.replace(|| (next(), { next }())) {
            t.put(earlier());
        }
        next = counter(b * round);
    }
    t.put(next());
}

#[device]
fn an_unused_field_is_left_behind(t: &mut Trace, (a, b): (i32, i32)) {
    let mut kept = None;
    for round in 0..3 {
        let mut pair = (Token(a + round), (b, [b; 2]));
        if round == 1 {
            kept = Some(|| {
                pair.0.double();
                let (token, (_, _)) = pair;
                token.spend()
            });
        }
    }
    t.put(kept.unwrap()());
}

#[device]
struct Rule {
    step: fn(i32) -> i32,
}

#[device]
impl Rule {
    fn before(&self, other: fn(&i32, i32) -> i32, x: i32) -> i32 {
        other(&(self.step)(x), x)
    }
}

#[device]
fn chosen(is_up: bool) -> fn(i32) -> i32 {
    match is_up {
        true => |x| x.wrapping_add(1),
        false => |x| x - 1,
    }
}

#[device]
fn closures_become_pointers(t: &mut Trace, (a, b): (i32, i32)) {
    let typed: fn(i32) -> i32 = |x| x.abs() + 1;
    let named = |x| x * 3;
    let later: fn(i32) -> i32 = named;
    let either = if a < b { |x: i32| x + 2 } else { |x| x / 2 };
    t.put([typed(b), later(a), either(a), chosen(a < b)(b)]);

    let (inferred, after_a_function) =
        ([|x: i32| x + 1, |x| x * 5], [i32::abs, i32::signum, |x| x - 7]);
    let table: &[fn(i32, i32) -> i32] = &[|x, y| x.min(y), |x, _| x.pow(2)];
    let at = (a > b) as usize;
    t.put([inferred[at](a), after_a_function[at + 1](b), table[at](a, b)]);

    let scale = |x| x * 2.0;
    t.put(scale(1.5) as f32);

    let pick: Option<fn(&(i32, i32)) -> &i32> = Some(|(_, second)| second);
    t.put((*pick.unwrap()(&(a, b)), Rule { step: |x| x << 1 }.before(|x, y| x.pow(2) + y, a)));
}
