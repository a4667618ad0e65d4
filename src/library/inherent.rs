//! Lists the inherent methods of other crates' types. rustc prefers those to a method of the same
//! name in a user's trait.

use crate::twin::inherent::{Call, Owner, Receiver, Takes};
use half::{bf16, f16};
use num_complex::Complex;
use std::{array, cmp::Ordering, iter::Peekable, num::Wrapping, ops::*, slice::*};

/// Paragraphs of a line of types, a line with a receiver, and methods. `.ci/thorough inherent` writes it.
const TABLE: &str = include_str!("inherent.txt");

fn takes(call: &Call, key: &str) -> Takes {
    let receiver = match call.receiver {
        Receiver::Value => "self",
        Receiver::Shared => "&self",
        Receiver::Mutable => "&mut self",
    };
    let lists = |paragraph: &[&str]| {
        let mut lines = paragraph.iter().copied();
        lines
            .next()
            .is_some_and(|types| types.split(' ').any(|own| own == key || own == call.owner))
            && lines.next() == Some(receiver)
            && lines.any(|methods| methods.split(' ').any(|own| own == call.method))
    };
    // A twin of the library's is that of the very method.
    let is_listed = || Vec::from_iter(TABLE.lines()).split(|line| line.is_empty()).any(lists);
    if !call.is_library && is_listed() { Takes::Yes } else { Takes::No }
}

macro_rules! owners {
    ($([$($generics:tt)*] $t:ty as $key:expr),*) => { $(
        impl<$($generics)*> Owner for $t {
            fn __takes(call: &Call) -> Takes {
                takes(call, $key)
            }
        }
    )* };
    ($($name:ident $(<$($life:lifetime)? $($t:ident)*>)?)*) => {
        owners!($([$($($t),*)?] $name$(<$($life,)? $($t),*>)? as stringify!($name)),*);
    };
}

owners!(bool char f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize str);
owners!(f16 bf16 Complex<T> Wrapping<T> Ordering Option<T> Result<T E>);
owners!(Range<T> RangeFrom<T> RangeInclusive<T> RangeTo<T> RangeToInclusive<T>);
owners!(ChunksExact<'_ T> ChunksExactMut<'_ T> Iter<'_ T> IterMut<'_ T>);
owners!([T] [T] as "[T]", [T, const N: usize] [T; N] as "[T;N]");
owners!([I: Iterator] Peekable<I> as "Peekable", [T, const N: usize] array::IntoIter<T, N> as "IntoIter");

#[cfg(feature = "glam")]
const _: () = {
    use glam::*;
    owners!(Vec2 Vec3 Vec4 DVec2 DVec3 DVec4 IVec2 IVec3 IVec4 UVec2 UVec3 UVec4);
};
