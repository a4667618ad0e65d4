//! A fast Fourier transform in each thread, generic over its precision and length.

use guanaco::{Complex, prelude::*};

#[device]
fn fft<T: Real>(data: &mut [Complex<T>]) {
    let n = data.len();
    debug_assert!(n.is_power_of_two(), "cannot transform {n} points");
    for i in 1..n {
        let j = i.reverse_bits() >> (usize::BITS - n.ilog2());
        if i < j {
            data.swap(i, j);
        }
    }
    for len in (1..=n.trailing_zeros()).map(|stage| 1 << stage) {
        let root = Complex::from_polar(T::one(), -T::TAU() / T::of(len));
        for block in data.chunks_exact_mut(len) {
            let (even, odd) = block.split_at_mut(len / 2);
            let mut twiddle = Complex::new(T::one(), T::zero());
            for (a, b) in even.iter_mut().zip(odd) {
                (*a, *b) = (*a + twiddle * *b, *a - twiddle * *b);
                twiddle *= root;
            }
        }
    }
}

#[kernel]
fn loudest<T: Real, const N: usize>(peak: &mut (usize, T), signal: &[T; N]) {
    let mut spectrum = signal.map(Complex::from);
    fft(&mut spectrum);
    let amplitudes = spectrum[..N / 2].iter().map(|c| c.norm() * T::of(2) / T::of(N));
    *peak = amplitudes.enumerate().max_by(|(_, a), (_, b)| a.partial_cmp(b).unwrap()).unwrap();
}

conformance! {
    fn a_tone_is_found<A: Acc>(dev: &Device<A>) -> Result<()> {
        let wave = |tone: usize, at: usize| (std::f32::consts::TAU * (tone * at) as f32 / 32.0).sin();
        let signals = [1, 5, 15].map(|tone| std::array::from_fn::<_, 32, _>(|at| 3.0 * wave(tone, at) + wave(7, at)));
        let (signals, mut peaks) = (Buffer::from_slice(dev, &signals)?, Buffer::zeros(dev, 3)?);
        Queue::blocking(dev)?.for_each(loudest::bind(&mut peaks, &signals))?;
        for ((found, amplitude), tone) in peaks.to_vec()?.into_iter().zip([1, 5, 15]) {
            assert!(found == tone && (amplitude - 3.0).abs() < 1e-4, "{amplitude} at {found}");
        }
        Ok(())
    }
}
