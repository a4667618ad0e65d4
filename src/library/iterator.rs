//! The iterator traits. `adaptors.rs` has the types that their methods return.

use super::{
    adaptors::{Chained, Counted, Flattened, Stepped, With},
    effects::{now, refuse_effects_in_eq},
    looping::{Looping, LoopingBack, exhaust, fold_in_loop, may_not_end},
    overflow::Checks,
    pretend, read,
};
use crate::twin::hiding::Hider;
use crate::{compiler::intrinsic::Intrinsic, kernel::Number, twin::Data};
use guanaco_macros::builtin;
use std::{cmp::Ordering, iter::*};

#[builtin]
#[diagnostic::on_unimplemented(
    message = "a kernel cannot iterate over `{Self}`",
    note = "if the iterator is your own, put #[device] on its impl; otherwise write a loop over a range"
)]
pub trait IteratorTwin: Iterator + Sized {
    /// Whether a program could observe which methods are called on this iterator, because it
    /// contains a user's iterator or a borrowed one. If so, a fold calls the same methods as std's,
    /// and not the quickest.
    const __IS_WATCHED: bool = false;

    // An impl has one of the next two, or both.

    fn next(&mut self) -> Option<Self::Item> {
        Self::__next(self, false)
    }

    fn __next(&mut self, _: bool) -> Option<Self::Item> {
        Iterator::next(self)
    }

    fn __advance(&mut self, mut count: usize) -> usize {
        while count > 0 && Self::__next(self, true).is_some() {
            count -= 1;
        }
        count
    }

    fn __hider(_: &str) -> Hider {
        Hider::Unchecked
    }

    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        if Self::__advance(self, skipped) == 0 { Iterator::next(self) } else { None }
    }

    fn __drive<V: FnMut(Self::Item)>(self, mut visit: V) {
        if !self.__is_numbered() {
            return exhaust(self, false, visit);
        }
        for number in 0..self.__count() {
            visit(self.__item(number));
        }
    }

    fn __drive_by<V: FnMut(Self::Item)>(self, step: usize, mut visit: V) {
        (0..self.__count()).__drive_by(step, |number| visit(self.__item(number)));
    }

    fn __is_numbered(&self) -> bool {
        intrinsic!(Intrinsic::Constant(false.__constant()))
    }

    fn __count(&self) -> usize {
        intrinsic!(Intrinsic::Refused("an iterator is not numbered"))
    }

    fn __item(&self, _: usize) -> Self::Item {
        intrinsic!(Intrinsic::Refused("an iterator is not numbered"))
    }

    fn by_ref(&mut self) -> &mut Self {
        self
    }

    fn map<B, F: FnMut(Self::Item) -> B>(self, with: F) -> Map<Self, F> {
        pretend(With { inner: self, with })
    }

    fn filter<P: FnMut(&Self::Item) -> bool>(self, with: P) -> Filter<Self, P> {
        pretend(With { inner: self, with })
    }

    fn filter_map<B, F: FnMut(Self::Item) -> Option<B>>(self, with: F) -> FilterMap<Self, F> {
        pretend(With { inner: self, with })
    }

    fn map_while<B, F: FnMut(Self::Item) -> Option<B>>(self, with: F) -> MapWhile<Self, F> {
        pretend(With { inner: self, with })
    }

    fn take_while<P: FnMut(&Self::Item) -> bool>(self, test: P) -> TakeWhile<Self, P> {
        pretend(With { inner: self, with: (test, false) })
    }

    fn skip_while<P: FnMut(&Self::Item) -> bool>(self, test: P) -> SkipWhile<Self, P> {
        pretend(With { inner: self, with: (test, false) })
    }

    fn scan<S, B, F: FnMut(&mut S, Self::Item) -> Option<B>>(
        self,
        start: S,
        step: F,
    ) -> Scan<Self, S, F> {
        pretend(With { inner: self, with: (start, step) })
    }

    fn inspect<F: FnMut(&Self::Item)>(self, with: F) -> Inspect<Self, F> {
        pretend(With { inner: self, with })
    }

    fn fuse(self) -> Fuse<Self> {
        pretend(Some(self))
    }

    fn peekable(self) -> Peekable<Self> {
        pretend(With { inner: self, with: None::<Option<Self::Item>> })
    }

    fn cycle(self) -> Cycle<Self>
    where
        Self: Clone,
    {
        pretend(With { with: Clone::clone(&self), inner: self })
    }

    fn flat_map<U: IntoIterator, F: FnMut(Self::Item) -> U>(self, with: F) -> FlatMap<Self, U, F> {
        pretend(Flattened::<_, U::IntoIter> { outer: Some(self.map(with)), inner: None })
    }

    fn flatten(self) -> Flatten<Self>
    where
        Self::Item: IntoIterator,
    {
        pretend(Flattened::<_, <Self::Item as IntoIterator>::IntoIter> {
            outer: Some(self),
            inner: None,
        })
    }

    fn copied<'a, T: Copy + 'a>(self) -> Copied<Self>
    where
        Self: Iterator<Item = &'a T>,
    {
        pretend(self)
    }

    fn cloned<'a, T: Clone + 'a>(self) -> Cloned<Self>
    where
        Self: Iterator<Item = &'a T>,
    {
        pretend(self)
    }

    fn rev(self) -> Rev<Self>
    where
        Self: DoubleEndedIterator,
    {
        pretend((self,))
    }

    fn enumerate(self) -> Enumerate<Self> {
        pretend(Counted { inner: self, count: 0 })
    }

    fn skip(self, count: usize) -> Skip<Self> {
        pretend(Counted { inner: self, count })
    }

    fn take(self, count: usize) -> Take<Self> {
        pretend(Counted { inner: self, count })
    }

    fn step_by(self, step: usize) -> StepBy<Self> {
        assert!(step != 0);
        pretend(Stepped { inner: self, skipped: step - 1, is_first: true })
    }

    fn zip<U: IntoIterator>(self, other: U) -> Zip<Self, U::IntoIter> {
        pretend((self, IntoIterator::into_iter(other)))
    }

    fn chain<U: IntoIterator<Item = Self::Item>>(self, other: U) -> Chain<Self, U::IntoIter> {
        pretend(Chained {
            first: self,
            second: IntoIterator::into_iter(other),
            are_done: (false, false),
        })
    }

    fn fold<B, F: FnMut(B, Self::Item) -> B>(self, mut total: B, mut step: F) -> B {
        if !Self::__IS_WATCHED {
            for item in self {
                total = step(total, item);
            }
            return total;
        }
        let mut items = self;
        while let Some(item) = Self::__next(&mut items, true) {
            may_not_end();
            total = step(total, item);
        }
        total
    }

    fn try_fold<B, F: FnMut(B, Self::Item) -> R, R: Tried<Output = B>>(
        &mut self,
        mut total: B,
        mut step: F,
    ) -> R {
        while let Some(item) = Self::__next(self, true) {
            let tried = step(total, item);
            let Some(next) = output(&tried) else { return tried };
            total = next;
        }
        if R::IS_OPTION { pretend(Some(total)) } else { pretend(Ok::<_, ()>(total)) }
    }

    fn try_for_each<F: FnMut(Self::Item) -> R, R: Tried<Output = ()>>(
        &mut self,
        mut visit: F,
    ) -> R {
        while let Some(item) = Self::__next(self, true) {
            let tried = visit(item);
            if output(&tried).is_none() {
                return tried;
            }
        }
        if R::IS_OPTION { pretend(Some(())) } else { pretend(Ok::<_, ()>(())) }
    }

    fn eq<U: IntoIterator>(self, other: U) -> bool
    where
        Self::Item: PartialEq<U::Item>,
    {
        let others = IntoIterator::into_iter(other);
        let (start, result) = (now(), are_equal(self, others));
        refuse_effects_in_eq(start, &());
        result
    }

    fn ne<U: IntoIterator>(self, other: U) -> bool
    where
        Self::Item: PartialEq<U::Item>,
    {
        !Iterator::eq(self, other)
    }

    fn cmp<U: IntoIterator<Item = Self::Item>>(self, other: U) -> Ordering
    where
        Self::Item: Ord,
    {
        let (mut items, mut others) = (self, IntoIterator::into_iter(other));
        while let Some(item) = Self::__next(&mut items, true) {
            may_not_end();
            let order = others.next().map_or(Ordering::Greater, |other| Ord::cmp(&item, &other));
            if order.is_ne() {
                return order;
            }
        }
        if others.next().is_some() { Ordering::Less } else { Ordering::Equal }
    }

    fn is_sorted_by<F: FnMut(&Self::Item, &Self::Item) -> bool>(mut self, mut in_order: F) -> bool {
        let Some(mut last) = self.next() else { return true };
        Iterator::all(&mut self, |item| {
            let holds = in_order(&last, &item);
            last = item;
            holds
        })
    }

    fn is_sorted(self) -> bool
    where
        Self::Item: PartialOrd,
    {
        self.is_sorted_by(|a, b| *a <= *b)
    }

    fn rposition<P: FnMut(Self::Item) -> bool>(&mut self, mut test: P) -> Option<usize>
    where
        Self: ExactSizeIterator + DoubleEndedIterator,
    {
        let mut position = ExactSizeIterator::len(self) - 1;
        while !test(Self::__next_back(self, true)?) {
            position -= 1;
        }
        Some(position)
    }

    fn reduce<F: FnMut(Self::Item, Self::Item) -> Self::Item>(
        mut self,
        step: F,
    ) -> Option<Self::Item> {
        let first = self.next()?;
        Some(self.fold(first, step))
    }

    fn for_each<F: FnMut(Self::Item)>(self, mut visit: F) {
        self.fold((), |(), item| visit(item))
    }

    fn count(self) -> usize {
        self.fold(0, |count, _| count + 1)
    }

    fn last(self) -> Option<Self::Item> {
        self.fold(None, |_, item| Some(item))
    }

    fn sum<S: Sum<Self::Item>>(self) -> S {
        Sum::sum(self)
    }

    fn product<P: Product<Self::Item>>(self) -> P {
        Product::product(self)
    }

    fn find_map<B, F: FnMut(Self::Item) -> Option<B>>(&mut self, mut test: F) -> Option<B> {
        loop {
            if let Some(found) = test(Self::__next(self, true)?) {
                return Some(found);
            }
        }
    }

    fn find<P: FnMut(&Self::Item) -> bool>(&mut self, mut test: P) -> Option<Self::Item> {
        loop {
            let item = Self::__next(self, true)?;
            if test(&item) {
                return Some(item);
            }
        }
    }

    fn position<P: FnMut(Self::Item) -> bool>(&mut self, mut test: P) -> Option<usize> {
        let mut position = 0;
        while !test(Self::__next(self, true)?) {
            position += 1;
        }
        Some(position)
    }

    fn any<F: FnMut(Self::Item) -> bool>(&mut self, mut test: F) -> bool {
        while let Some(item) = Self::__next(self, true) {
            if test(item) {
                return true;
            }
        }
        false
    }

    fn all<F: FnMut(Self::Item) -> bool>(&mut self, mut test: F) -> bool {
        while let Some(item) = Self::__next(self, true) {
            if !test(item) {
                return false;
            }
        }
        true
    }

    // Of equal items, the least is the first and the greatest is the last.

    fn min_by<F: FnMut(&Self::Item, &Self::Item) -> Ordering>(
        self,
        mut compare: F,
    ) -> Option<Self::Item> {
        self.reduce(|best, item| if compare(&best, &item).is_gt() { item } else { best })
    }

    fn max_by<F: FnMut(&Self::Item, &Self::Item) -> Ordering>(
        self,
        mut compare: F,
    ) -> Option<Self::Item> {
        self.reduce(|best, item| if compare(&best, &item).is_gt() { best } else { item })
    }

    fn min(self) -> Option<Self::Item>
    where
        Self::Item: Ord,
    {
        self.min_by(Ord::cmp)
    }

    fn max(self) -> Option<Self::Item>
    where
        Self::Item: Ord,
    {
        self.max_by(Ord::cmp)
    }

    fn min_by_key<B: Ord, F: FnMut(&Self::Item) -> B>(self, mut key: F) -> Option<Self::Item> {
        Some(self.map(|item| (key(&item), item)).min_by(|a, b| Ord::cmp(&a.0, &b.0))?.1)
    }

    fn max_by_key<B: Ord, F: FnMut(&Self::Item) -> B>(self, mut key: F) -> Option<Self::Item> {
        Some(self.map(|item| (key(&item), item)).max_by(|a, b| Ord::cmp(&a.0, &b.0))?.1)
    }
}

#[builtin]
#[diagnostic::on_unimplemented(
    message = "a kernel cannot iterate over `{Self}` from the back",
    note = "write a loop over a reversed range"
)]
pub trait DoubleEndedIteratorTwin: DoubleEndedIterator + IteratorTwin {
    fn next_back(&mut self) -> Option<Self::Item> {
        Self::__next_back(self, false)
    }

    fn __next_back(&mut self, _: bool) -> Option<Self::Item> {
        DoubleEndedIterator::next_back(self)
    }

    fn __advance_back(&mut self, mut count: usize) -> usize {
        // Unlike `advance_by`, std's is no fold.
        while count > 0 && DoubleEndedIterator::next_back(self).is_some() {
            count -= 1;
        }
        count
    }

    fn nth_back(&mut self, skipped: usize) -> Option<Self::Item> {
        if Self::__advance_back(self, skipped) > 0 {
            return None;
        }
        DoubleEndedIterator::next_back(self)
    }

    fn rfold<B, F: FnMut(B, Self::Item) -> B>(mut self, mut total: B, mut step: F) -> B {
        if !<Self as IteratorTwin>::__IS_WATCHED {
            return fold_in_loop(self.rev(), total, step);
        }
        while let Some(item) = Self::__next_back(&mut self, true) {
            may_not_end();
            total = step(total, item);
        }
        total
    }

    fn rfind<P: FnMut(&Self::Item) -> bool>(&mut self, mut test: P) -> Option<Self::Item> {
        loop {
            let item = Self::__next_back(self, true)?;
            if test(&item) {
                return Some(item);
            }
        }
    }
}

#[builtin]
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take the length of `{Self}`",
    note = "if the iterator is your own, write `len` in a #[device] impl"
)]
pub trait ExactSizeIteratorTwin: ExactSizeIterator + IteratorTwin {
    fn len(&self) -> usize;
}

#[builtin]
#[diagnostic::on_unimplemented(
    message = "a kernel cannot iterate over `{Self}`",
    note = "if the type is your own, put #[device] on its impl; otherwise write a loop over a range"
)]
pub trait IntoIteratorTwin: IntoIterator<IntoIter: IteratorTwin> + Sized {
    fn into_iter(self) -> Self::IntoIter;
}

#[builtin]
#[diagnostic::do_not_recommend]
impl<I: IteratorTwin> IntoIteratorTwin for I {
    fn into_iter(self) -> Self {
        intrinsic!(Intrinsic::Identity)
    }
}

#[builtin]
fn are_equal<I: Iterator<Item: PartialEq<J::Item>>, J: Iterator>(
    mut items: I,
    mut others: J,
) -> bool {
    while let Some(item) = I::__next(&mut items, true) {
        may_not_end();
        if !others.next().is_some_and(|other| item == other) {
            return false;
        }
    }
    others.next().is_none()
}

/// `Option` or `Result`, as `try_fold` sees it.
pub trait Tried {
    type Output;
    const IS_OPTION: bool;
}

impl<T> Tried for Option<T> {
    type Output = T;
    const IS_OPTION: bool = true;
}

impl<T, E> Tried for Result<T, E> {
    type Output = T;
    const IS_OPTION: bool = false;
}

#[builtin]
fn output<R: Tried>(tried: &R) -> Option<R::Output> {
    if R::IS_OPTION { pretend(read(tried)) } else { pretend::<_, Result<_, ()>>(read(tried)).ok() }
}

macro_rules! totals {
    ($($total:ident $twin:ident $method:ident $op:tt $start:expr;)*) => { $(
        #[builtin]
        #[diagnostic::on_unimplemented(message = "a kernel cannot total `{A}` into `{Self}`", note = "put #[device] on the impl, or use `fold`")]
        pub trait $twin<A = Self>: $total<A> {
            fn $method<I: Iterator<Item = A>>(items: I) -> Self;
        }

        #[builtin]
        impl<T: Number> $twin for T {
            fn $method<I: Iterator<Item = T>>(items: I) -> T {
                items.fold($start, |total, item| { Checks::inherit(); total $op item })
            }
        }

        #[builtin]
        impl<'a, T: Number> $twin<&'a T> for T {
            fn $method<I: Iterator<Item = &'a T>>(items: I) -> T {
                items.fold($start, |total, item| { Checks::inherit(); total $op read(item) })
            }
        }
    )* };
}

totals! {
    // A float's sum starts from -0, as `core`'s does.
    Sum SumTwin sum + T::of(-0.0_f32);
    Product ProductTwin product * T::__ONE;
}
