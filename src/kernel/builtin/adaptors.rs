//! The iterator adaptors. A record of ours stands for each, since `core`'s fields are private.

use super::{
    mirrors::{
        CloneTwin, DoubleEndedIteratorTwin, ExactSizeIteratorTwin, IntoIteratorTwin, IteratorTwin,
    },
    state, state_mut,
};
use guanaco_macros::{builtin, device};
use std::iter::*;

#[device]
pub(super) struct With<I, F> {
    pub inner: I,
    pub with: F,
}

#[device]
pub(super) struct Counted<I> {
    pub inner: I,
    pub count: usize,
}

#[device]
pub(super) struct Stepped<I> {
    pub inner: I,
    /// One less than the step.
    pub skipped: usize,
    pub is_first: bool,
}

#[device]
pub(super) struct Chained<A, B> {
    pub first: A,
    pub second: B,
    pub are_done: (bool, bool),
}

#[device]
pub(super) struct Flattened<O, I> {
    pub outer: Option<O>,
    pub inner: Option<I>,
}

/// Gives an adaptor its methods, each of which sees the adaptor's record as `this`. Each trait after
/// the first adds its own bounds.
macro_rules! adaptor {
    (
        $generics:tt $t:ty as $state:ty, |$this:ident|
        next $next:block $(nth($skipped:ident) $nth:block)?
        $(back $back_bounds:tt $next_back:block $(nth_back($back_skipped:ident) $nth_back:block)?)?
        $(len $len_bounds:tt $len:block)?
    ) => {
        adaptor!(@impl $generics [] IteratorTwin for $t {
            fn next(&mut self) -> Option<Self::Item> { let $this: &mut $state = state_mut(self); $next }
            $(fn nth(&mut self, $skipped: usize) -> Option<Self::Item> { let $this: &mut $state = state_mut(self); $nth })?
        });
        $(adaptor!(@impl $generics $back_bounds DoubleEndedIteratorTwin for $t {
            fn next_back(&mut self) -> Option<Self::Item> { let $this: &mut $state = state_mut(self); $next_back }
            $(fn nth_back(&mut self, $back_skipped: usize) -> Option<Self::Item> { let $this: &mut $state = state_mut(self); $nth_back })?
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

#[builtin]
impl<I: IteratorTwin> IteratorTwin for &mut I {
    fn next(&mut self) -> Option<I::Item> {
        <I as Iterator>::next(*self)
    }

    fn nth(&mut self, skipped: usize) -> Option<I::Item> {
        <I as Iterator>::nth(*self, skipped)
    }
}

adaptor! {
    [I: IteratorTwin, B, F: FnMut(I::Item) -> B] Map<I, F> as With<I, F>, |this|
    next { Some((this.with)(this.inner.next()?)) }
    back [I: DoubleEndedIteratorTwin] { Some((this.with)(this.inner.next_back()?)) }
    len [I: ExactSizeIteratorTwin] { this.inner.len() }
}

adaptor! {
    [I: IteratorTwin, P: FnMut(&I::Item) -> bool] Filter<I, P> as With<I, P>, |this|
    next { this.inner.find(&mut this.with) }
    back [I: DoubleEndedIteratorTwin] { this.inner.rfind(&mut this.with) }
}

adaptor! {
    [I: IteratorTwin, B, F: FnMut(I::Item) -> Option<B>] FilterMap<I, F> as With<I, F>, |this|
    next { this.inner.find_map(&mut this.with) }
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
}

adaptor! {
    ['a, T: Copy + 'a, I: IteratorTwin + Iterator<Item = &'a T>] Copied<I> as I, |this|
    next { I::next(this).copied() }
    nth(skipped) { I::nth(this, skipped).copied() }
    back [I: DoubleEndedIteratorTwin] { I::next_back(this).copied() }
    len [I: ExactSizeIteratorTwin] { I::len(this) }
}

adaptor! {
    ['a, T: CloneTwin + 'a, I: IteratorTwin + Iterator<Item = &'a T>] Cloned<I> as I, |this|
    next { I::next(this).cloned() }
    back [I: DoubleEndedIteratorTwin] { I::next_back(this).cloned() }
    len [I: ExactSizeIteratorTwin] { I::len(this) }
}

// It needs a record of its own, or `for` would take a reversed range for a plain one.
adaptor! {
    [I: DoubleEndedIteratorTwin] Rev<I> as (I,), |this|
    next { I::next_back(&mut this.0) }
    nth(skipped) { I::nth_back(&mut this.0, skipped) }
    back [] { I::next(&mut this.0) }
    nth_back(skipped) { I::nth(&mut this.0, skipped) }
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
    back [I: DoubleEndedIteratorTwin + ExactSizeIteratorTwin] {
        let item = this.inner.next_back()?;
        Some((this.count + this.inner.len(), item))
    }
    len [I: ExactSizeIteratorTwin] { this.inner.len() }
}

adaptor! {
    [I: IteratorTwin] Skip<I> as Counted<I>, |this|
    next { this.inner.nth(std::mem::take(&mut this.count)) }
    nth(skipped) { this.inner.nth(std::mem::take(&mut this.count).saturating_add(skipped)) }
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
    next { Some((this.0.next()?, this.1.next()?)) }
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

adaptor! {
    [I: IteratorTwin, U: IntoIteratorTwin, F: FnMut(I::Item) -> U] FlatMap<I, U, F> as Flattened<Map<I, F>, U::IntoIter>, |this|
    next { next_flattened::<_, U>(this) }
}

adaptor! {
    [I: IteratorTwin + Iterator<Item = U>, U: IntoIteratorTwin] Flatten<I> as Flattened<I, U::IntoIter>, |this|
    next { next_flattened::<_, U>(this) }
}
