//! Cryptography: the ChaCha20 stream cipher.

use super::{Bench, Measurement, Sample, measurement, noise, scaled};
use anyhow::Result;
use guanaco::prelude::*;

#[device]
fn quarter_round(x: &mut [u32; 16], a: usize, b: usize, c: usize, d: usize) {
    x[a] = x[a].wrapping_add(x[b]);
    x[d] = (x[d] ^ x[a]).rotate_left(16);
    x[c] = x[c].wrapping_add(x[d]);
    x[b] = (x[b] ^ x[c]).rotate_left(12);
    x[a] = x[a].wrapping_add(x[b]);
    x[d] = (x[d] ^ x[a]).rotate_left(8);
    x[c] = x[c].wrapping_add(x[d]);
    x[b] = (x[b] ^ x[c]).rotate_left(7);
}

/// Rounds of integer arithmetic over a private array, whose indices are constant once unrolled.
#[kernel]
fn cipher(
    Idx([block]): Idx,
    out: &mut [u32; 16],
    text: &[u32; 16],
    key: [u32; 8],
    nonce: [u32; 3],
) {
    let mut start = [0_u32; 16];
    start[..4].copy_from_slice(&[0x6170_7865, 0x3320_646e, 0x7962_2d32, 0x6b20_6574]);
    start[4..12].copy_from_slice(&key);
    start[12] = block as u32;
    start[13..].copy_from_slice(&nonce);
    let mut x = start;
    for _ in 0..10 {
        for i in 0..4 {
            quarter_round(&mut x, i, 4 + i, 8 + i, 12 + i);
        }
        for i in 0..4 {
            quarter_round(&mut x, i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4);
        }
    }
    for i in 0..16 {
        out[i] = text[i] ^ x[i].wrapping_add(start[i]);
    }
}

fn words<const N: usize>(seed: u32, block: usize) -> [u32; N] {
    std::array::from_fn(|i| noise::bits(seed, N * block + i))
}

pub fn row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = scaled(bench.size, 256 * 1024);
    let text = bench.upload(&Vec::from_iter((0..n).map(|block| words(1, block))))?;
    let (mut out, key, nonce) = (bench.zeros([n])?, words(2, 0), words(3, 0));
    let timing = bench.time(|| bench.queue.for_each(cipher::bind(&mut out, &text, key, nonce)))?;
    let checksum = Sample::of(&out)?.equals(&|block| {
        let mut out = [0; 16];
        cipher(Idx([block]), &mut out, &words(1, block), key, nonce);
        out
    })?;
    Ok(measurement(&[n], timing, checksum))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_of_zeros_gives_chacha20s_known_stream() {
        let mut out = [0; 16];
        cipher(Idx([0]), &mut out, &[0; 16], [0; 8], [0; 3]);
        assert_eq!([out[0], out[1], out[15]], [0xade0_b876, 0x903d_f1a0, 0x8665_eeb2]);
    }
}
