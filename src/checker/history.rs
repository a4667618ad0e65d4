//! Who last used each scalar of one `Cells` or `Shared`.

use super::{
    order::{Event, Order},
    room::{NoRoom, try_collect},
};
use crate::compiler::types::Type;

const PAGE: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Read,
    /// A read that may meet atomics.
    Poll,
    Write,
    /// A write that does not change the value. If all threads write the same value, the result is
    /// certain.
    Rewrite,
    Atomic,
}

/// A value for each scalar, in pages that are made when they are first written.
struct Table<T>(Vec<Option<Box<[T; PAGE]>>>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy + Default> Table<T> {
    fn get(&self, at: usize) -> Option<&T> {
        Some(&self.0.get(at / PAGE)?.as_ref()?[at % PAGE])
    }

    fn entry(&mut self, at: usize) -> Result<&mut T, NoRoom> {
        if self.0.len() <= at / PAGE {
            self.0.try_reserve(at / PAGE + 1 - self.0.len()).map_err(|_| NoRoom)?;
            self.0.resize(at / PAGE + 1, None);
        }
        let page = match &mut self.0[at / PAGE] {
            Some(page) => page,
            missing => {
                let page = try_collect(std::iter::repeat_n(T::default(), PAGE))?;
                missing.insert(page.try_into().map_err(|_| NoRoom)?)
            }
        };
        Ok(&mut page[at % PAGE])
    }
}

/// Of any number of uses that nothing orders, the two whose threads are furthest apart. A barrier
/// that orders both before a later use orders all the others too.
type Witnesses = [Option<Event>; 2];

#[derive(Default)]
pub(super) struct History {
    /// The bytes of the smallest scalar, or zero before there is one.
    grain: usize,
    writes: Table<Option<Event>>,
    reads: Table<Witnesses>,
    polls: Table<Witnesses>,
    atomics: Table<Witnesses>,
}

impl History {
    /// Makes room for scalars of this type. It comes before any is recorded.
    pub fn admit(&mut self, ty: Type) {
        if self.grain == 0 || ty.bytes() < self.grain {
            self.grain = ty.bytes();
        }
    }

    pub fn clear(&mut self) {
        *self = Self { grain: self.grain, ..Self::default() };
    }

    pub fn is_written(&self, offset: usize) -> bool {
        let at = offset / self.grain;
        matches!(self.writes.get(at), Some(Some(_)))
            || matches!(self.atomics.get(at), Some([Some(_), _]))
    }

    /// Notes a use of the scalar at `offset`, or gives an earlier one that it races with.
    pub fn record(
        &mut self,
        offset: usize,
        now: Event,
        how: Use,
        order: &mut Order,
    ) -> Result<Option<Event>, NoRoom> {
        let at = offset / self.grain;
        if let Some(&Some(write)) = self.writes.get(at)
            && how != Use::Rewrite
            && !order.precedes(write, now)
        {
            return Ok(Some(write));
        }
        let rivals: &[_] = match how {
            Use::Read => &[&self.atomics],
            Use::Poll => &[],
            Use::Atomic => &[&self.reads],
            Use::Write | Use::Rewrite => &[&self.reads, &self.polls, &self.atomics],
        };
        for table in rivals {
            for &earlier in table.get(at).into_iter().flatten().flatten() {
                if !order.precedes(earlier, now) {
                    return Ok(Some(earlier));
                }
            }
        }
        match how {
            Use::Read => add(self.reads.entry(at)?, now, order),
            Use::Poll => add(self.polls.entry(at)?, now, order),
            Use::Atomic => add(self.atomics.entry(at)?, now, order),
            Use::Write | Use::Rewrite => *self.writes.entry(at)? = Some(now),
        }
        Ok(None)
    }
}

fn add(witnesses: &mut Witnesses, now: Event, order: &mut Order) {
    let mut is_open = |event: &Event| !order.precedes(*event, now);
    *witnesses = match (witnesses[0].filter(&mut is_open), witnesses[1].filter(is_open)) {
        (Some(first), Some(second))
            if order.distance(first, second) > order.distance(first, now) =>
        {
            return;
        }
        (Some(first), _) | (None, Some(first)) => [Some(first), Some(now)],
        (None, None) => [Some(now), None],
    };
}
