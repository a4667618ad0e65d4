//! Names that collide across files, crates and macros, and names that only seem to.
#![allow(dead_code)]

mod hiders;
mod library;
mod variants;

use crate::{namesakes::refusals, support::refused, trace::Trace};
use geometry::{Measured, Shape};
use guanaco::prelude::*;

agree! {
    methods_that_hide_nothing, u8: [0, 3];
}

refusals! {
    a_blanket_method: |x| Body(*x).energy() => ["Body::energy` is not marked", "hides"];
    a_blanket_method_in_a_generic_function: |x| in_generic(&Body(*x), 1) => ["Body::energy` is not marked"];
    a_blanket_method_in_a_trait_method: |x| Body(*x).halved() => ["Body::energy` is not marked"];
    a_blanket_method_of_a_generic_type: |x| Wrapper(*x).energy() => ["Wrapper<f32>::energy` is not marked"];
    a_blanket_method_of_another_crate: |x| Body(*x).tripled() => ["Body::tripled` is not marked"];
    a_blanket_method_of_core: |x| Body(*x).into_iter().count() as f32 => ["Body::into_iter` is not marked"];
    a_generic_default_method: |x| Body(*x).max().unwrap().into() => ["Body::max` is not marked"];
    a_generic_method: |x| Body(*x).map(f32::from).sum() => ["Body::map` is not marked"];
    a_comparison_of_an_iterator: |x| Body(*x).ne(Body(1.0)).into() => ["Body::ne` is not marked"];
    a_method_of_an_alias: |x| Body(*x).min().unwrap().into() => ["Body::min` is not marked"];
    a_method_that_a_macro_names: |x| Body(*x).sum::<u8>().into() => ["Body::sum` is not marked"];
    a_method_from_a_macro_in_the_impl: |x| Body(*x).is_sorted().into() => ["Body::is_sorted` is not marked"];
    a_method_in_an_included_file: |x| Body(*x).any(|_| true).into() => ["Body::any` is not marked"];
    a_private_method_where_it_is_seen: |x| hiders::beside_private(*x) => ["Body::all` is not marked"];
    a_blanket_method_from_a_foreign_macro: |x| Lent(*x).tripled() => ["Lent::tripled` is not marked"];
    a_default_method_from_a_foreign_macro: |x| Lent(*x).min().unwrap().into() => ["Lent::min` is not marked"];
    an_iterator_from_a_foreign_macro: |x| Count(*x as u8).max().unwrap().into() => ["Count::max` is not marked"];
    a_bounded_method_from_a_foreign_macro: |x| Unbounded(*x as u8).tripled() => ["Unbounded<u8>::tripled` is not marked"];
    a_generic_type_from_a_foreign_macro: |x| Bounded(*x).tripled() => ["another crate's macro", "trait's path"];
    one_argument_of_a_type_from_a_foreign_macro: |x| Bounded(*x).half() => ["another crate's macro"];
    a_private_method_from_a_foreign_macro: |x| hiders::beside_foreign(*x) => ["another crate's macro"];
}

#[device]
trait Energy {
    fn energy(&self) -> f32;
}

#[device]
impl<T: Shape> Energy for T {
    fn energy(&self) -> f32 {
        self.size() * self.size()
    }
}

/// Makes a type that is a shape and an iterator.
macro_rules! shape {
    ($name:ident) => {
        #[device]
        pub struct $name(pub f32);

        #[device]
        impl Shape for $name {
            fn size(&self) -> f32 {
                self.0
            }
        }

        #[device]
        impl Iterator for $name {
            type Item = u8;

            fn next(&mut self) -> Option<u8> {
                self.0 -= 1.0;
                (self.0 >= 0.0).then_some(self.0 as u8)
            }
        }
    };
}

shape!(Body);
shape!(Far);
shape!(Lent);
geometry::namesakes!(Lent);

#[device]
struct Count(u8);
geometry::counting!(Count);

#[device]
struct Plain(u8);
geometry::mapping!(Plain);

#[device]
struct Wrapper<T>(T);

#[device]
impl<T: Real> Shape for Wrapper<T> {
    fn size(&self) -> f32 {
        1.0
    }
}

#[device]
struct Unbounded<T>(T);
geometry::ordered!(Unbounded);

#[device]
impl<T> Shape for Unbounded<T> {
    fn size(&self) -> f32 {
        1.0
    }
}

#[device]
struct Bounded<T: Real>(T);
geometry::namesakes!(Bounded<f32>);

#[device]
impl<T: Real> Shape for Bounded<T> {
    fn size(&self) -> f32 {
        1.0
    }
}

#[device]
fn in_generic<T>(body: &Body, _: T) -> f32 {
    body.energy()
}

#[device]
trait Halved {
    fn halved(&self) -> f32;
}

#[device]
impl Halved for Body {
    fn halved(&self) -> f32 {
        self.energy() / 2.0
    }
}

/// Its type has just the name of the one with namesakes.
mod other {
    use super::{Shape, device};

    shape!(Body);
}

#[device]
fn by_bounds<T: Shape + Iterator<Item = u8>>(body: T) -> (f32, f32, Option<u8>) {
    (body.energy(), body.tripled(), body.max())
}

#[device]
fn methods_that_hide_nothing(t: &mut Trace, x: u8) {
    t.all(Count(x).map(|v| Plain(v).0));
    let x = f32::from(x);
    t.put((by_bounds(Body(x)), by_bounds(Lent(x))));
    t.put([Energy::energy(&Body(x)), Measured::tripled(&Bounded(x))]);
    t.put((other::Body(x).energy(), other::Body(x).max(), other::Body(x).tripled()));
    t.put((Lent(x).energy(), Lent(x).quadrupled(), Lent(x).max(), Lent(x).keep(x)));
    t.put(Unbounded(x).quadrupled());
    t.put((Far(x).half(), Far(x).tripled(), Far(x).min()));
    // The namesakes are private, are not compiled, and come after the trait's method.
    t.put((Body(x).all(|v| v < 2), Body(x).quadrupled(), Body(x).product::<u8>()));
}
