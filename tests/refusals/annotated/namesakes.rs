//! Unmarked things that rustc would pick in place of the marked ones of the same name.

use guanaco::prelude::*;

mod earlier_step {
    use super::*;

    trait Early: Sized {
        fn abs(self) -> f32 {
            9.0
        }
    }

    impl Early for &f32 {}

    #[device]
    fn on_a_reference(x: &f32) -> f32 {
        x.abs()
        //~ E0034 | `Early` | mark_the_other_method_with_the_device_attribute
    }

    #[device]
    fn on_three_references(x: &&&f32) -> f32 {
        x.abs()
        //~ E0034 | `Early` | mark_the_other_method_with_the_device_attribute
    }

    #[device]
    fn on_a_borrowed_reference(x: &mut &f32) -> f32 {
        x.abs()
        //~ E0034 | `Early` | mark_the_other_method_with_the_device_attribute
    }
}

mod before_unsizing {
    use super::*;

    trait Short {
        fn len(&self) -> usize {
            9
        }
    }

    impl Short for [u8; 4] {}

    #[device]
    fn on_an_array(x: [u8; 4]) -> usize {
        x.len()
        //~ E0034 | Short` | mark_the_other_method_with_the_device_attribute
    }
}

mod original_not_imported {
    use super::*;

    trait Sloppy: Sized {
        fn neg(self) -> f32 {
            9.0
        }
    }

    impl Sloppy for f32 {}

    #[device]
    fn on_a_number(x: f32) -> f32 {
        x.neg()
        //~ E0034 | `Sloppy` | `Neg`
    }
}

#[device]
#[allow(non_snake_case, unused_variables)]
fn hidden_by_an_import(E: f32) -> f32 {
    //~ RenameThisVariableSinceAnItemHidesIt
    if true {
        use std::f32::consts::*;
        return E;
    }
    E
}

#[device]
#[allow(unused_variables)]
fn hidden_by_a_function(step: fn(f32) -> f32) -> f32 {
    //~ RenameThisVariableSinceAnItemHidesIt
    fn step(x: f32) -> f32 {
        x
    }
    step(1.0)
}

fn main() {}
