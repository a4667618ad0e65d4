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
    }
}

fn main() {}
