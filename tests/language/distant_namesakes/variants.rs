//! Variants that another file, a macro or another crate exports under each other's names.

use crate::{namesakes::refusals, support::refused, trace::Trace};
use geometry::{End, flipped};
use guanaco::prelude::*;

agree! {
    variants_under_their_own_names, u8: [0, 1];
}

refusals! {
    a_unit_variant: |x| *x + mirrored::West as u8 as f32 => ["`West` may be another name", "write `Heading::`"];
    a_unit_pattern: |x| *x + f32::from(matches!(Heading::West, mirrored::West)) => ["`West` may be another name"];
    a_struct_variant: |x| by_macro::Before { by: *x }.delay() => ["`Before` may be another name"];
    a_struct_pattern: |x| matches!(Time::After { by: *x }, by_macro::After { .. }).into() => ["`After` may be another name"];
    a_tuple_variant_of_another_crate: |x| matches!(flipped::Low(*x), End::Low(_)).into() => ["`Low` may be another name"];
    a_tuple_pattern_of_another_crate: |x| matches!(End::Low(*x), flipped::High(_)).into() => ["`High` may be another name"];
    a_variant_from_a_third_crate: |x| *x + flipped::Less as i8 as f32 => ["`Less` may be another name"];
    a_variant_from_a_foreign_macro: |x| *x + by_foreign_macro::Odd as u8 as f32 => ["`Odd` may be another name"];
}

#[device]
pub enum Heading {
    West,
    East,
    North,
}

mod mirrored {
    pub use super::Heading::{East as Sunrise, North};
    pub use Sunrise as West;
}

#[device]
pub enum Time {
    Before { by: f32 },
    After { by: f32 },
}

#[device]
impl Time {
    fn delay(self) -> f32 {
        match self {
            Self::Before { by } => -by,
            Self::After { by } => by,
        }
    }
}

macro_rules! export {
    ($($from:ident $to:ident),*) => { $(pub use super::Time::$from as $to;)* };
}

mod by_macro {
    export!(Before After, After Before);
}

#[device]
pub enum Parity {
    Even,
    Odd,
}

mod by_foreign_macro {
    use super::Parity;
    geometry::renamed!(Parity: Even => Odd);
}

#[device]
fn variants_under_their_own_names(t: &mut Trace, x: u8) {
    let heading = if x == 0 { Heading::West } else { mirrored::North };
    t.put((matches!(heading, mirrored::North), heading as u8, Parity::Odd as u8));
    t.put((Time::Before { by: x.into() }.delay(), matches!(End::Low(1.0), geometry::Middle)));
}
