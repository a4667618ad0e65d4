//! Unmarked methods, in another file than their types.

use super::{Body, Far, Wrapper};
use geometry::Shape;
use guanaco::device;

macro_rules! is_sorted {
    () => {
        pub fn is_sorted(self) -> bool {
            true
        }
    };
}

impl Body {
    pub fn energy(&self) -> f32 {
        9.0
    }

    pub fn tripled(&self) -> f32 {
        9.0
    }

    pub fn max(self) -> Option<u8> {
        Some(9)
    }

    pub fn map<B, F: FnMut(u8) -> B>(self, with: F) -> std::iter::Map<Self, F> {
        Iterator::map(Self(9.0), with)
    }

    pub fn ne(self, _: Self) -> bool {
        true
    }

    pub fn into_iter(self) -> Self {
        Self(9.0)
    }

    fn all(&mut self, _: impl FnMut(u8) -> bool) -> bool {
        true
    }

    #[cfg(false)]
    pub fn quadrupled(&self) -> f32 {
        9.0
    }

    pub fn product<P>(&mut self) {}

    is_sorted!();
}

type Alias = Body;

impl Alias {
    pub fn min(self) -> Option<u8> {
        Some(9)
    }
}

impl Wrapper<f32> {
    pub fn energy(&self) -> f32 {
        9.0
    }
}

macro_rules! total {
    ($vis:vis $name:ident for $($t:ty),*) => { $(
        impl $t {
            $vis fn $name<S: From<u8>>(self) -> S {
                9.into()
            }
        }
    )* };
}

macro_rules! totals {
    ($($all:tt)*) => {
        total!($($all)*);
    };
}

macro_rules! both_totals {
    ($t:ty) => {
        totals!(pub total for $t);
        totals!(pub sum for $t);
    };
}

mod by_macro {
    both_totals!(crate::distant_namesakes::hiders::Alias);
}

geometry::namesakes!(Far);

#[device]
pub fn beside_foreign(x: f32) -> f32 {
    Far(x).half() + Shape::half(&Far(x))
}

include!("included.rs");

#[device]
pub fn beside_private(x: f32) -> f32 {
    Body(x).all(|v| v < 2).into()
}
