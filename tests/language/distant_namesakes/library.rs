//! Marked traits with the names of methods that std's types have and kernels lack.

use crate::{namesakes::refusals, support::refused, trace::Trace};
use guanaco::prelude::*;

agree! {
    the_trait_has_the_call, u8: [0, 32];
}

refusals! {
    of_a_slice_in_a_generic_function: |x| trimmed(&[*x as u8, 1], ()) as f32 => ["trim_ascii` cannot be used", "trait's path"];
    of_a_number: |x| (*x as u32).strict_add(1) as f32 => ["u32::strict_add` cannot be used"];
    from_a_blanket_impl: |x| char::from(*x as u8).is_alphabetic().into() => ["char::is_alphabetic` cannot be used"];
    of_a_generic_type: |x| is_absent(Some(*x)).into() => ["as_slice` cannot be used"];
}

#[device]
trait Trim<T> {
    fn trim_ascii(&self) -> &[T];
}

#[device]
impl<T> Trim<T> for [T] {
    fn trim_ascii(&self) -> &[T] {
        &self[1..]
    }
}

#[device]
fn trimmed<T>(text: &[u8], _: T) -> usize {
    text.trim_ascii().len()
}

#[device]
trait Strict {
    fn strict_add(self, other: Self) -> Self;
}

#[device]
impl Strict for u32 {
    fn strict_add(self, other: u32) -> u32 {
        self + other + 9
    }
}

#[device]
trait Letter: Copy {
    fn is_alphabetic(self) -> bool {
        true
    }
}

#[device]
impl<T: Copy> Letter for T {}

#[device]
trait Items<T> {
    fn as_slice(&self) -> &[T];
}

#[device]
impl<T> Items<T> for Option<T> {
    fn as_slice(&self) -> &[T] {
        &[]
    }
}

#[device]
fn is_absent<T>(option: Option<T>) -> bool {
    option.as_slice().is_empty()
}

#[device]
fn by_bounds<S: Strict, L: Letter, I: Items<u8>>(
    a: S,
    b: S,
    letter: L,
    items: I,
) -> (S, bool, usize) {
    (a.strict_add(b), letter.is_alphabetic(), items.as_slice().len())
}

#[device]
fn the_trait_has_the_call(t: &mut Trace, x: u8) {
    t.put(by_bounds(u32::from(x), 1, char::from(x), Some(x)));
    let (bytes, floats): (&[u8], &[f32]) = (&[x, 1], &[1.0, 2.0]);
    t.put((Trim::trim_ascii(bytes).len(), floats.trim_ascii().len(), x.is_alphabetic()));
}
