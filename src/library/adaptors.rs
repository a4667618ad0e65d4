//! The iterator adaptors. A record of ours stands for each, since `core`'s fields are private.

use super::{
    effects::{advances, now, refuse_effects_in_zip},
    looping::{Looping, exhaust, fold_in_loop, is_known, may_not_end},
    mirrors::{
        CloneTwin, DoubleEndedIteratorTwin, ExactSizeIteratorTwin, IntoIteratorTwin, IteratorTwin,
    },
    pretend, state, state_mut,
};
use guanaco_macros::{builtin, device};
use std::iter::*;

#[device(library)]
pub(super) struct With<I, F> {
    pub inner: I,
    pub with: F,
}

#[device(library)]
pub(super) struct Counted<I> {
    pub inner: I,
    pub count: usize,
}

#[device(library)]
pub(super) struct Stepped<I> {
    pub inner: I,
    /// One less than the step.
    pub skipped: usize,
    pub is_first: bool,
}

#[device(library)]
pub(super) struct Chained<A, B> {
    pub first: A,
    pub second: B,
    pub are_done: (bool, bool),
}

#[device(library)]
pub(super) struct Flattened<O, I> {
    pub outer: Option<O>,
    pub inner: Option<I>,
}

/// Gives an iterator its methods, each of which sees the iterator's record as `this`. Each trait after
/// the first adds its own bounds. `numbered` is a condition, the count and an item: see [`Looping`].
macro_rules! adaptor {
    (
        $generics:tt $t:ty as $state:ty, |$this:ident|
        next $next:block $(nth($skipped:ident) $nth:block)?
        $(fold[$($inner:ty),*]($total:ident, $step:ident) $fold:block)?
        $(drive($visit:ident) $drive:block)?
        $(numbered($is_numbered:expr, $count:expr, |$number:ident| $item:expr))?
        $(back $back_bounds:tt $next_back:block $(nth_back($back_skipped:ident) $nth_back:block)? $(rfold($back_total:ident, $back_step:ident) $rfold:block)?)?
        $(len $len_bounds:tt $len:block)?
    ) => {
        adaptor!(@impl $generics [] IteratorTwin for $t {
            fn next(&mut self) -> Option<Self::Item> { let $this: &mut $state = state_mut(self); $next }
            $(fn nth(&mut self, $skipped: usize) -> Option<Self::Item> { let $this: &mut $state = state_mut(self); $nth })?
            $(
                const __HAS_OWN_FOLD: bool = $(<$inner as IteratorTwin>::__HAS_OWN_FOLD)||*;

                fn fold<Total, Step: FnMut(Total, Self::Item) -> Total>(self, mut $total: Total, mut $step: Step) -> Total {
                    if !<Self as IteratorTwin>::__HAS_OWN_FOLD { return fold_in_loop(self, $total, $step); }
                    let mut $this: $state = pretend(self);
                    $fold
                }
            )?
            $(fn __drive<V: FnMut(Self::Item)>(self, mut $visit: V) { let $this: $state = pretend(self); $drive })?
            $(
                fn __is_numbered(&self) -> bool { let $this: &$state = state(self); $is_numbered }
                fn __count(&self) -> usize { let $this: &$state = state(self); $count }
                fn __item(&self, $number: usize) -> Self::Item { let $this: &$state = state(self); $item }
            )?
        });
        $(adaptor!(@impl $generics $back_bounds DoubleEndedIteratorTwin for $t {
            fn next_back(&mut self) -> Option<Self::Item> { let $this: &mut $state = state_mut(self); $next_back }
            $(fn nth_back(&mut self, $back_skipped: usize) -> Option<Self::Item> { let $this: &mut $state = state_mut(self); $nth_back })?
            $(fn rfold<Total, Step: FnMut(Total, Self::Item) -> Total>(self, $back_total: Total, mut $back_step: Step) -> Total {
                let mut $this: $state = pretend(self);
                $rfold
            })?
        });)?
        $(adaptor!(@impl $generics $len_bounds ExactSizeIteratorTwin for $t {
            fn len(&self) -> usize { let $this: &$state = state(self); $len }
        });)?
    };
    (@impl [$($generics:tt)*] [$($bounds:tt)*] $twin:ident for $t:ty { $($methods:tt)* }) => {
        #[builtin]
        impl<$($generics)*> $twin for $t where $($bounds)* { $($methods)* }
    };
}
pub(super) use adaptor;

#[builtin]
impl<I: DoubleEndedIteratorTwin> DoubleEndedIteratorTwin for &mut I {
    fn next_back(&mut self) -> Option<I::Item> {
        advances::<I>(self);
        <I as DoubleEndedIterator>::next_back(*self)
    }
}

#[builtin]
impl<I: IteratorTwin> IteratorTwin for &mut I {
    fn next(&mut self) -> Option<I::Item> {
        advances::<I>(self);
        <I as Iterator>::next(*self)
    }

    fn nth(&mut self, skipped: usize) -> Option<I::Item> {
        advances::<I>(self);
        <I as Iterator>::nth(*self, skipped)
    }
}

adaptor! {
    [I: IteratorTwin, B, F: FnMut(I::Item) -> B] Map<I, F> as With<I, F>, |this|
    next { Some((this.with)(this.inner.next()?)) }
    fold[I](total, step) { let mut with = this.with; this.inner.fold(total, |total, item| step(total, with(item))) }
    drive(visit) { let mut with = this.with; this.inner.__drive(|item| visit(with(item))) }
    back [I: DoubleEndedIteratorTwin] { Some((this.with)(this.inner.next_back()?)) }
    rfold(total, step) { let mut with = this.with; this.inner.rfold(total, |total, item| step(total, with(item))) }
    len [I: ExactSizeIteratorTwin] { this.inner.len() }
}

adaptor! {
    [I: IteratorTwin, P: FnMut(&I::Item) -> bool] Filter<I, P> as With<I, P>, |this|
    next { this.inner.find(&mut this.with) }
    fold[I](total, step) {
        let mut test = this.with;
        this.inner.fold(total, |total, item| if test(&item) { step(total, item) } else { total })
    }
    drive(visit) { let mut test = this.with; this.inner.__drive(|item| if test(&item) { visit(item) }) }
    back [I: DoubleEndedIteratorTwin] { this.inner.rfind(&mut this.with) }
}

adaptor! {
    [I: IteratorTwin, B, F: FnMut(I::Item) -> Option<B>] FilterMap<I, F> as With<I, F>, |this|
    next { this.inner.find_map(&mut this.with) }
    fold[I](total, step) {
        let mut with = this.with;
        this.inner.fold(total, |total, item| if let Some(found) = with(item) { step(total, found) } else { total })
    }
    drive(visit) {
        let mut with = this.with;
        this.inner.__drive(|item| if let Some(found) = with(item) { visit(found) })
    }
    back [I: DoubleEndedIteratorTwin] {
        loop {
            if let Some(found) = (this.with)(this.inner.next_back()?) {
                return Some(found);
            }
        }
    }
}

adaptor! {
    [I: IteratorTwin, B, F: FnMut(I::Item) -> Option<B>] MapWhile<I, F> as With<I, F>, |this|
    next { (this.with)(this.inner.next()?) }
}

adaptor! {
    [I: IteratorTwin, P: FnMut(&I::Item) -> bool] TakeWhile<I, P> as With<I, (P, bool)>, |this|
    next {
        let (test, has_ended) = &mut this.with;
        let item = if *has_ended { None } else { this.inner.next() }?;
        *has_ended = !test(&item);
        (!*has_ended).then_some(item)
    }
}

adaptor! {
    [I: IteratorTwin, P: FnMut(&I::Item) -> bool] SkipWhile<I, P> as With<I, (P, bool)>, |this|
    next {
        let (test, has_begun) = &mut this.with;
        this.inner.find(|item| {
            *has_begun = *has_begun || !test(item);
            *has_begun
        })
    }
    fold[I](total, step) {
        let (mut test, has_begun) = this.with;
        if !has_begun {
            let Some(first) = this.inner.find(|item| !test(item)) else { return total };
            total = step(total, first);
        }
        this.inner.fold(total, step)
    }
}

adaptor! {
    ['a, T: Copy + 'a, I: IteratorTwin + Iterator<Item = &'a T>] Copied<I> as I, |this|
    next { I::next(this).copied() }
    nth(skipped) { I::nth(this, skipped).copied() }
    fold[I](total, step) { this.fold(total, |total, item| step(total, *item)) }
    drive(visit) { this.__drive(|item| visit(*item)) }
    numbered(I::__is_numbered(this), I::__count(this), |number| *I::__item(this, number))
    back [I: DoubleEndedIteratorTwin] { I::next_back(this).copied() }
    len [I: ExactSizeIteratorTwin] { I::len(this) }
}

adaptor! {
    ['a, T: CloneTwin + 'a, I: IteratorTwin + Iterator<Item = &'a T>] Cloned<I> as I, |this|
    next { I::next(this).cloned() }
    fold[I](total, step) { this.fold(total, |total, item| step(total, T::clone(item))) }
    drive(visit) { this.__drive(|item| visit(T::clone(item))) }
    numbered(I::__is_numbered(this), I::__count(this), |number| T::clone(I::__item(this, number)))
    back [I: DoubleEndedIteratorTwin] { I::next_back(this).cloned() }
    len [I: ExactSizeIteratorTwin] { I::len(this) }
}

adaptor! {
    [I: DoubleEndedIteratorTwin] Rev<I> as (I,), |this|
    next { I::next_back(&mut this.0) }
    nth(skipped) { I::nth_back(&mut this.0, skipped) }
    fold[I](total, step) { I::rfold(this.0, total, step) }
    numbered(I::__is_numbered(&this.0), I::__count(&this.0), |number| I::__item(&this.0, I::__count(&this.0) - 1 - number))
    back [] { I::next(&mut this.0) }
    nth_back(skipped) { I::nth(&mut this.0, skipped) }
    rfold(total, step) { I::fold(this.0, total, step) }
    len [I: ExactSizeIteratorTwin] { I::len(&this.0) }
}

adaptor! {
    [I: IteratorTwin] Enumerate<I> as Counted<I>, |this|
    next {
        let item = this.inner.next()?;
        this.count += 1;
        Some((this.count - 1, item))
    }
    nth(skipped) {
        let item = this.inner.nth(skipped)?;
        this.count += skipped + 1;
        Some((this.count - 1, item))
    }
    fold[I](total, step) {
        let mut count = this.count;
        this.inner.fold(total, |total, item| {
            count += 1;
            step(total, (count - 1, item))
        })
    }
    drive(visit) {
        let mut count = this.count;
        this.inner.__drive(|item| {
            visit((count, item));
            count += 1;
        })
    }
    numbered(this.inner.__is_numbered(), this.inner.__count(), |number| (this.count + number, this.inner.__item(number)))
    back [I: DoubleEndedIteratorTwin + ExactSizeIteratorTwin] {
        let item = this.inner.next_back()?;
        Some((this.count + this.inner.len(), item))
    }
    len [I: ExactSizeIteratorTwin] { this.inner.len() }
}

adaptor! {
    [I: IteratorTwin] Skip<I> as Counted<I>, |this|
    next { if this.count > 0 { this.inner.nth(std::mem::take(&mut this.count)) } else { this.inner.next() } }
    nth(skipped) { this.inner.nth(std::mem::take(&mut this.count).saturating_add(skipped)) }
    fold[I](total, step) {
        if this.count > 0 && this.inner.nth(this.count - 1).is_none() { total } else { this.inner.fold(total, step) }
    }
    numbered(this.inner.__is_numbered(), this.inner.__count().saturating_sub(this.count), |number| this.inner.__item(this.count + number))
    back [I: DoubleEndedIteratorTwin + ExactSizeIteratorTwin] {
        if this.inner.len() > this.count { this.inner.next_back() } else { None }
    }
    len [I: ExactSizeIteratorTwin] { this.inner.len().saturating_sub(this.count) }
}

adaptor! {
    [I: IteratorTwin] Take<I> as Counted<I>, |this|
    next {
        this.count = this.count.checked_sub(1)?;
        this.inner.next()
    }
    nth(skipped) {
        let count = this.count;
        this.count = count.saturating_sub(skipped).saturating_sub(1);
        let item = this.inner.nth(skipped.min(count.checked_sub(1)?));
        if skipped < count { item } else { None }
    }
    numbered(this.inner.__is_numbered(), this.inner.__count().min(this.count), |number| this.inner.__item(number))
    back [I: DoubleEndedIteratorTwin + ExactSizeIteratorTwin] {
        let excess = this.inner.len().saturating_sub(this.count);
        this.count = this.count.checked_sub(1)?;
        this.inner.nth_back(excess)
    }
    len [I: ExactSizeIteratorTwin] { this.inner.len().min(this.count) }
}

adaptor! {
    [I: IteratorTwin] StepBy<I> as Stepped<I>, |this|
    next { this.inner.nth(if std::mem::take(&mut this.is_first) { 0 } else { this.skipped }) }
    drive(visit) {
        let (step, is_fresh) = (this.skipped + 1, is_known(this.is_first) && this.is_first);
        if !(is_fresh && this.inner.__is_numbered()) {
            exhaust(pretend::<_, Self>(this), visit)
        } else if is_known(step) {
            (0..this.inner.__count().div_ceil(step)).__drive(|number| visit(this.inner.__item(number * step)))
        } else {
            // Counting the rounds would take a division.
            this.inner.__drive_by(step, visit)
        }
    }
    numbered(
        is_known(this.is_first) && this.is_first && this.inner.__is_numbered(),
        this.inner.__count().div_ceil(this.skipped + 1),
        |number| this.inner.__item(number * (this.skipped + 1))
    )
    back [I: DoubleEndedIteratorTwin + ExactSizeIteratorTwin] {
        let remainder = this.inner.len() % (this.skipped + 1);
        this.inner.nth_back(if !this.is_first { remainder } else if remainder == 0 { this.skipped } else { remainder - 1 })
    }
    len [I: ExactSizeIteratorTwin] {
        if this.is_first { this.inner.len().div_ceil(this.skipped + 1) } else { this.inner.len() / (this.skipped + 1) }
    }
}

adaptor! {
    [A: IteratorTwin, B: IteratorTwin] Zip<A, B> as (A, B), |this|
    next {
        let (start, first) = (now(), this.0.next()?);
        refuse_effects_in_zip(start, &this.0);
        Some((first, this.1.next()?))
    }
    numbered(
        this.0.__is_numbered() && this.1.__is_numbered(),
        this.0.__count().min(this.1.__count()),
        |number| (this.0.__item(number), this.1.__item(number))
    )
    back [A: DoubleEndedIteratorTwin + ExactSizeIteratorTwin, B: DoubleEndedIteratorTwin + ExactSizeIteratorTwin] {
        let (first, second) = (this.0.len(), this.1.len());
        if first > second {
            this.0.nth_back(first - second - 1);
        } else if second > first {
            this.1.nth_back(second - first - 1);
        }
        Some((this.0.next_back()?, this.1.next_back()?))
    }
    len [A: ExactSizeIteratorTwin, B: ExactSizeIteratorTwin] { this.0.len().min(this.1.len()) }
}

adaptor! {
    [A: IteratorTwin, B: IteratorTwin + Iterator<Item = A::Item>] Chain<A, B> as Chained<A, B>, |this|
    next {
        if !this.are_done.0 && let Some(item) = this.first.next() {
            return Some(item);
        }
        this.are_done.0 = true;
        if this.are_done.1 { None } else { this.second.next() }
    }
    fold[A, B](total, step) {
        if !this.are_done.0 {
            total = this.first.fold(total, &mut step);
        }
        if this.are_done.1 { total } else { this.second.fold(total, step) }
    }
    back [A: DoubleEndedIteratorTwin, B: DoubleEndedIteratorTwin] {
        if !this.are_done.1 && let Some(item) = this.second.next_back() {
            return Some(item);
        }
        this.are_done.1 = true;
        if this.are_done.0 { None } else { this.first.next_back() }
    }
}

#[builtin]
fn next_flattened<O: Iterator<Item = U>, U: IntoIterator>(
    this: &mut Flattened<O, U::IntoIter>,
) -> Option<U::Item> {
    loop {
        if let Some(inner) = &mut this.inner
            && let Some(item) = Iterator::next(inner)
        {
            return Some(item);
        }
        this.inner = Iterator::next(this.outer.as_mut()?).map(IntoIterator::into_iter);
        if this.inner.is_none() {
            this.outer = None;
        }
    }
}

#[builtin]
fn drive_flattened<O: Iterator<Item = U>, U: IntoIterator, V: FnMut(U::Item)>(
    this: Flattened<O, U::IntoIter>,
    mut visit: V,
) {
    if let Some(inner) = this.inner {
        inner.__drive(&mut visit);
    }
    if let Some(outer) = this.outer {
        outer.__drive(|items| IntoIterator::into_iter(items).__drive(&mut visit));
    }
}

#[builtin]
fn fold_flattened<O: Iterator<Item = U>, U: IntoIterator, B, F: FnMut(B, U::Item) -> B>(
    this: Flattened<O, U::IntoIter>,
    mut total: B,
    mut step: F,
) -> B {
    if let Some(inner) = this.inner {
        total = inner.fold(total, &mut step);
    }
    let Some(outer) = this.outer else { return total };
    outer.fold(total, |total, items| IntoIterator::into_iter(items).fold(total, &mut step))
}

adaptor! {
    [I: IteratorTwin, U: IntoIteratorTwin, F: FnMut(I::Item) -> U] FlatMap<I, U, F> as Flattened<Map<I, F>, U::IntoIter>, |this|
    next { next_flattened::<_, U>(this) }
    fold[I, U::IntoIter](total, step) { fold_flattened::<_, U, Total, Step>(this, total, step) }
    drive(visit) { drive_flattened::<_, U, V>(this, visit) }
}

adaptor! {
    [I: IteratorTwin + Iterator<Item = U>, U: IntoIteratorTwin] Flatten<I> as Flattened<I, U::IntoIter>, |this|
    next { next_flattened::<_, U>(this) }
    fold[I, U::IntoIter](total, step) { fold_flattened::<_, U, Total, Step>(this, total, step) }
    drive(visit) { drive_flattened::<_, U, V>(this, visit) }
}

adaptor! {
    [I: IteratorTwin, S, B, F: FnMut(&mut S, I::Item) -> Option<B>] Scan<I, S, F> as With<I, (S, F)>, |this|
    next { (this.with.1)(&mut this.with.0, this.inner.next()?) }
}

adaptor! {
    [I: IteratorTwin, F: FnMut(&I::Item)] Inspect<I, F> as With<I, F>, |this|
    next { this.inner.next().inspect(&mut this.with) }
    fold[I](total, step) {
        let mut look = this.with;
        this.inner.fold(total, |total, item| { look(&item); step(total, item) })
    }
}

adaptor! {
    [I: IteratorTwin] Fuse<I> as Option<I>, |this|
    next {
        let item = I::next(this.as_mut()?);
        if item.is_none() {
            *this = None;
        }
        item
    }
    nth(skipped) {
        let item = I::nth(this.as_mut()?, skipped);
        if item.is_none() {
            *this = None;
        }
        item
    }
    fold[I](total, step) { if let Some(inner) = this { I::fold(inner, total, step) } else { total } }
}

adaptor! {
    [I: IteratorTwin + CloneTwin] Cycle<I> as With<I, I>, |this|
    next {
        may_not_end();
        this.inner.next().or_else(|| {
            this.inner = I::clone(&this.with);
            this.inner.next()
        })
    }
}

/// `with` is what `peek` took, if it did.
type Peeked<I> = With<I, Option<Option<<I as Iterator>::Item>>>;

adaptor! {
    [I: IteratorTwin] Peekable<I> as Peeked<I>, |this|
    next { this.with.take().unwrap_or_else(|| this.inner.next()) }
    nth(skipped) {
        let Some(peeked) = this.with.take() else { return this.inner.nth(skipped) };
        if skipped == 0 || peeked.is_none() { peeked } else { this.inner.nth(skipped - 1) }
    }
    fold[I](total, step) {
        if let Some(peeked) = this.with {
            let Some(first) = peeked else { return total };
            total = step(total, first);
        }
        this.inner.fold(total, step)
    }
}

#[builtin(extension)]
impl<I: IteratorTwin> PeekableTwin<I> for Peekable<I> {
    fn peek(&mut self) -> Option<&I::Item> {
        let With { inner, with }: &mut Peeked<I> = state_mut(self);
        with.get_or_insert_with(|| I::next(inner)).as_ref()
    }

    fn next_if(&mut self, test: impl FnOnce(&I::Item) -> bool) -> Option<I::Item> {
        if test(self.peek()?) { self.next() } else { None }
    }
}
