//! SHA-256 over a trait for its word, and a test for primes that multiplies in 128 bits.

use guanaco::prelude::*;
use std::ops::{BitAnd, BitXor, Not, Shr};

#[device]
trait Word:
    Copy + BitAnd<Output = Self> + BitXor<Output = Self> + Not<Output = Self> + Shr<u32, Output = Self>
{
    fn rotate_right(self, n: u32) -> Self;
    fn wrapping_add(self, other: Self) -> Self;

    fn sigma(self, [a, b, c]: [u32; 3], rotates_last: bool) -> Self {
        let last = if rotates_last { self.rotate_right(c) } else { self >> c };
        self.rotate_right(a) ^ self.rotate_right(b) ^ last
    }
}

#[device]
impl Word for u32 {
    fn rotate_right(self, n: u32) -> u32 {
        self.rotate_right(n)
    }

    fn wrapping_add(self, other: u32) -> u32 {
        u32::wrapping_add(self, other)
    }
}

#[device]
fn sum<W: Word, const N: usize>(words: [W; N]) -> W {
    words.into_iter().reduce(W::wrapping_add).expect("at least one word")
}

/// The first 32 bits after the point of a root of each of the first primes.
const fn roots<const N: usize>(degree: u32) -> [u32; N] {
    let (mut table, mut found, mut n) = ([0; N], 0, 2_u128);
    while found < N {
        let mut divisor = 2;
        while n % divisor != 0 {
            divisor += 1;
        }
        if divisor == n {
            let (mut root, mut bit) = (0_u128, 1 << 36);
            while bit > 0 {
                root += if (root + bit).pow(degree) <= n << (32 * degree) { bit } else { 0 };
                bit >>= 1;
            }
            (table[found], found) = (root as u32, found + 1);
        }
        n += 1;
    }
    table
}

static K: [u32; 64] = roots(3);

#[device]
struct Sha256 {
    state: [u32; 8],
    buffer: [u8; 64],
    len: usize,
}

#[device]
impl Sha256 {
    const INITIAL: [u32; 8] = roots(2);

    fn new() -> Self {
        Self { state: Self::INITIAL, buffer: [0; 64], len: 0 }
    }

    fn update(&mut self, bytes: impl IntoIterator<Item = u8>) -> &mut Self {
        for byte in bytes {
            self.buffer[self.len % 64] = byte;
            self.len += 1;
            if self.len.is_multiple_of(64) {
                self.compress();
            }
        }
        self
    }

    fn compress(&mut self) {
        let mut w = [0_u32; 64];
        for (word, bytes) in w.iter_mut().zip(self.buffer.chunks_exact(4)) {
            *word = u32::from_be_bytes(bytes.try_into().unwrap());
        }
        for i in 16..64 {
            let (s0, s1) =
                (w[i - 15].sigma([7, 18, 3], false), w[i - 2].sigma([17, 19, 10], false));
            w[i] = sum([w[i - 16], s0, w[i - 7], s1]);
        }
        let mut v = self.state;
        for (&k, &w) in K.iter().zip(w.iter()) {
            let [a, b, c, d, e, f, g, h] = v;
            let t1 = sum([h, e.sigma([6, 11, 25], true), (e & f) ^ (!e & g), k, w]);
            let t2 = a.sigma([2, 13, 22], true).wrapping_add((a & b) ^ (a & c) ^ (b & c));
            v = [t1.wrapping_add(t2), a, b, c, d.wrapping_add(t1), e, f, g];
        }
        self.state.iter_mut().zip(v).for_each(|(state, v)| *state = v.wrapping_add(*state));
    }
}

#[kernel]
fn digest(out: &mut [u8; 32], len: &usize, text: &[u8]) {
    let zeros = std::iter::repeat_n(0, (119 - len % 64) % 64);
    let padding = [0x80].into_iter().chain(zeros).chain((*len as u64 * 8).to_be_bytes());
    let state = Sha256::new().update(text[..*len].iter().copied().chain(padding)).state;
    out.copy_from_slice(state.map(u32::to_be_bytes).as_flattened());
}

#[device]
fn mul_mod(a: u64, b: u64, m: u64) -> u64 {
    (a as u128 * b as u128 % m as u128) as u64
}

#[kernel]
fn is_prime(out: &mut u8, &n: &u64) {
    fn pow_mod(mut base: u64, mut exponent: u64, m: u64) -> u64 {
        let mut result = 1;
        while exponent != 0 {
            if exponent % 2 == 1 {
                result = mul_mod(result, base, m);
            }
            base = mul_mod(base, base, m);
            exponent /= 2;
        }
        result
    }

    let twos = (n - 1).trailing_zeros();
    let passes = |witness: &u64| {
        let first = pow_mod(*witness, (n - 1) >> twos, n);
        let squares = std::iter::successors(Some(first), |&x| Some(mul_mod(x, x, n)));
        first == 1 || squares.take(twos as usize).any(|x| x == n - 1)
    };
    *out = [2, 3, 5].iter().all(passes).into();
}

conformance! {
    fn sha256_gives_the_published_digests<A: Acc>(dev: &Device<A>) -> Result<()> {
        let text = Buffer::from_slice(dev, b"abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq")?;
        let (lengths, mut digests) = (Buffer::from_slice(dev, &[0, 3, 56])?, Buffer::zeros(dev, 3)?);
        Queue::blocking(dev)?.for_each(digest::bind(&mut digests, &lengths, &text))?;
        let hex = |bytes: &[u8; 32]| bytes.map(|byte| format!("{byte:02x}")).concat();
        assert_eq!(Vec::from_iter(digests.to_vec()?.iter().map(hex)), [
            "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
            "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1",
        ]);
        Ok(())
    }

    fn miller_and_rabin_tell_primes<A: Acc>(dev: &Device<A>) -> Result<()> {
        let numbers = Buffer::from_slice(dev, &[97, 561, (1 << 61) - 1, u64::MAX - 58, u64::MAX - 56])?;
        let mut verdicts = Buffer::zeros(dev, 5)?;
        Queue::blocking(dev)?.for_each(is_prime::bind(&mut verdicts, &numbers))?;
        assert_eq!(verdicts.to_vec()?, [1, 0, 1, 1, 0]);
        Ok(())
    }
}
