//! The generator of the NAS benchmarks. Their published answers depend on its exact sequence.

use guanaco::prelude::*;

const SEED: u64 = 314_159_265;
const MULTIPLIER: u64 = 5_u64.pow(13);
const MODULUS: u64 = 1 << 46;

/// Each state is the last one times a constant, so any number of them can be skipped at once.
#[derive(Clone, Copy, Element)]
pub struct Random {
    state: u64,
}

/// The factor that skips some of the numbers.
#[derive(Clone, Copy, Element)]
pub struct Jump {
    factor: u64,
}

impl Jump {
    pub fn over(count: usize) -> Self {
        let count = u32::try_from(count).expect("no problem has 2^32 numbers");
        Self { factor: MULTIPLIER.wrapping_pow(count) }
    }
}

#[device]
impl Random {
    pub fn new() -> Self {
        Self { state: SEED }
    }

    pub fn after(self, jump: Jump) -> Self {
        Self { state: self.state.wrapping_mul(jump.factor) % MODULUS }
    }

    /// The next number, between 0 and 1.
    pub fn draw(&mut self) -> f64 {
        *self = self.after(Jump { factor: MULTIPLIER });
        self.state as f64 / MODULUS as f64
    }
}
