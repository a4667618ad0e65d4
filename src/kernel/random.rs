//! Random numbers for kernels and the host.

use super::Real;
use guanaco_macros::device;

/// The counter-based generator Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
///
/// It is cheap to make, so give each element its own stream. Its numbers are
/// then the same on every tag and for every division of the work.
///
/// ```
/// # use guanaco::{prelude::*, random::Philox};
/// #[kernel]
/// fn hits(Idx([i]): Idx<1>, seed: u64) -> u32 {
///     let mut random = Philox::new(seed, i as u64);
///     let (x, y): (f32, f32) = (random.uniform(), random.uniform());
///     u32::from(x * x + y * y < 1.0)
/// }
/// # for_each_device!(|dev| {
/// # let queue = Queue::blocking(&dev)?;
/// let inside = queue.reduce(op::Sum, hits::bind(7).over(100_000))?;
/// assert!((4.0 * f64::from(inside) / 1e5 - std::f64::consts::PI).abs() < 0.02);
/// # Ok(()) }).unwrap();
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, guanaco_macros::Element)]
#[repr(C)]
pub struct Philox {
    key: [u32; 2],
    /// The number of the next block, then the stream; each low half first.
    counter: [u32; 4],
    /// What is left of the last block, the next word first.
    words: [u32; 4],
    words_left: u32,
}

#[device(library)]
impl Philox {
    /// A generator at the start of a stream. Each seed has 2^64 streams, each of 2^66 32-bit words.
    pub fn new(seed: u64, stream: u64) -> Self {
        Self::at_block(seed, stream, 0)
    }

    /// A generator that has skipped the first `block` blocks of a stream. A block is four words.
    pub fn at_block(seed: u64, stream: u64, block: u64) -> Self {
        let counter = [block as u32, (block >> 32) as u32, stream as u32, (stream >> 32) as u32];
        Self { key: [seed as u32, (seed >> 32) as u32], counter, words: [0; 4], words_left: 0 }
    }

    /// Philox's stateless function, which gives the four words for a counter and a key.
    pub fn block(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
        for _ in 0..10 {
            let [a, b, c, d] = counter;
            let (first, second) = (u64::from(a) * 0xD251_1F53, u64::from(c) * 0xCD9E_8D57);
            counter = [
                (second >> 32) as u32 ^ b ^ key[0],
                second as u32,
                (first >> 32) as u32 ^ d ^ key[1],
                first as u32,
            ];
            key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
        }
        counter
    }

    /// The next word.
    pub fn next_u32(&mut self) -> u32 {
        if self.words_left == 0 {
            self.words = Self::block(self.counter, self.key);
            self.words_left = 4;
            self.counter[0] = self.counter[0].wrapping_add(1);
            self.counter[1] = self.counter[1].wrapping_add(u32::from(self.counter[0] == 0));
        }
        let [word, b, c, d] = self.words;
        self.words = [b, c, d, 0];
        self.words_left -= 1;
        word
    }

    /// The next two words, the first as the low half.
    pub fn next_u64(&mut self) -> u64 {
        u64::from(self.next_u32()) | u64::from(self.next_u32()) << 32
    }

    /// A uniform integer below `bound`.
    ///
    /// # Panics
    /// If `bound` is 0. In a kernel, that is a fault.
    pub fn below(&mut self, bound: u32) -> u32 {
        assert!(bound != 0, "no integer is below the bound 0");
        // Dropping the few products whose low half is below this leaves each result equally likely.
        let excess = bound.wrapping_neg() % bound;
        loop {
            let product = u64::from(self.next_u32()) * u64::from(bound);
            if product as u32 >= excess {
                return (product >> 32) as u32;
            }
        }
    }

    /// A uniform number in `[0, 1)`: a multiple of 2^-24 for `f32`, and of 2^-53 for `f64`.
    pub fn uniform<T: Real>(&mut self) -> T {
        let whole = if T::__BITS == 32 {
            T::of(self.next_u32() >> 8)
        } else {
            T::of(self.next_u64() >> 11)
        };
        whole * (T::epsilon() * T::of(0.5_f32))
    }

    /// A normal number with mean 0 and variance 1, from two uniform ones by Box and Muller's method.
    pub fn normal<T: Real>(&mut self) -> T {
        let (radius, turn) = (T::one() - self.uniform::<T>(), self.uniform::<T>());
        (T::of(-2_i8) * radius.ln()).sqrt() * (T::TAU() * turn).cos()
    }
}
