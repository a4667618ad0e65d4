//! Iterators whose items show which of their methods have run.

use guanaco::prelude::*;

/// A hash of the calls so far, and how many items are left.
type State = (u32, u32);

/// Takes the item after `skipped` others, for the method with this `mark`.
#[device]
fn take(state: &mut State, mark: u32, skipped: usize) -> Option<u32> {
    let left = state.1.checked_sub(1)?;
    *state = (state.0 * 31 + mark + skipped as u32 * 16, left.saturating_sub(skipped as u32));
    (skipped as u32 <= left).then_some(state.0)
}

macro_rules! iterator {
    ($name:ident { $($front:item)* } { $($back:item)* }) => {
        #[device]
        #[derive(Clone)]
        pub struct $name(pub State);

        #[device]
        impl $name {
            pub fn new(seed: u32) -> Self {
                Self((seed, seed % 7))
            }
        }

        #[device]
        impl Iterator for $name {
            type Item = u32;

            fn next(&mut self) -> Option<u32> {
                take(&mut self.0, 1, 0)
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                (self.0.1 as usize, Some(self.0.1 as usize))
            }

            $($front)*
        }

        #[device]
        impl DoubleEndedIterator for $name {
            fn next_back(&mut self) -> Option<u32> {
                take(&mut self.0, 2, 0)
            }

            $($back)*
        }

        #[device]
        impl ExactSizeIterator for $name {
            fn len(&self) -> usize {
                self.0.1 as usize
            }
        }
    };
}

iterator!(Stroll {} {});

iterator!(Walk {
    fn nth(&mut self, skipped: usize) -> Option<u32> {
        take(&mut self.0, 3, skipped)
    }

    fn count(self) -> usize {
        self.0.0 as usize
    }

    fn last(self) -> Option<u32> {
        (self.0.1 > 0).then_some(!self.0.0)
    }

    fn fold<B, F: FnMut(B, u32) -> B>(mut self, mut total: B, mut step: F) -> B {
        while let Some(item) = take(&mut self.0, 4, 0) {
            total = step(total, item);
        }
        total
    }

    #[allow(clippy::unnecessary_find_map, reason = "this is `find`")]
    fn find<P: FnMut(&u32) -> bool>(&mut self, mut test: P) -> Option<u32> {
        self.find_map(|item| test(&item).then_some(item))
    }

    fn find_map<B, F: FnMut(u32) -> Option<B>>(&mut self, mut test: F) -> Option<B> {
        loop {
            if let Some(found) = test(take(&mut self.0, 5, 0)?) {
                return Some(found);
            }
        }
    }

    fn any<F: FnMut(u32) -> bool>(&mut self, mut test: F) -> bool {
        self.find_map(|item| test(item).then_some(())).is_some()
    }
} {
    fn nth_back(&mut self, skipped: usize) -> Option<u32> {
        take(&mut self.0, 6, skipped)
    }

    fn rfold<B, F: FnMut(B, u32) -> B>(mut self, mut total: B, mut step: F) -> B {
        while let Some(item) = take(&mut self.0, 7, 0) {
            total = step(total, item);
        }
        total
    }

    fn rfind<P: FnMut(&u32) -> bool>(&mut self, mut test: P) -> Option<u32> {
        loop {
            let item = take(&mut self.0, 8, 0)?;
            if test(&item) {
                return Some(item);
            }
        }
    }
});
