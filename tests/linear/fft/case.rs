//! One transform of random values, and all that must hold of its result.

use super::reference::{Axis, Exact, sum};
use guanaco::{Complex, Idx, prelude::*};
use std::{array::from_fn, iter::StepBy, ops::Range};

/// The reference sums about so many terms for a case. That is enough for all results of a small one.
const TERMS: usize = 20_000;
/// What lies around a region.
const FILLER: f32 = 1e9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Forward,
    Inverse,
    ForwardInPlace,
    InverseInPlace,
    Real,
    InverseReal,
}

pub const CALLS: [Call; 6] = {
    use Call::*;
    [Forward, Inverse, ForwardInPlace, InverseInPlace, Real, InverseReal]
};

/// Where a region lies in its buffer.
#[derive(Clone, Copy, Debug)]
pub struct Window<const D: usize> {
    /// On both sides.
    pub margins: [usize; D],
    pub steps: [usize; D],
}

#[derive(Clone, Copy, Debug)]
pub struct Case<'a, const D: usize> {
    pub call: Call,
    pub extent: [usize; D],
    pub axes: &'a [usize],
    pub to: Window<D>,
    pub from: Window<D>,
}

/// A region, with the buffer around it.
struct Framed<E, const D: usize> {
    buffer: Buffer<E, AnyAcc, D>,
    ranges: [StepBy<Range<usize>>; D],
    filler: E,
}

impl<E: Element + PartialEq, const D: usize> Framed<E, D> {
    fn new(dev: &Device<AnyAcc>, extent: [usize; D], window: Window<D>, filler: E) -> Result<Self> {
        let Window { margins, steps } = window;
        let ends: [usize; D] = from_fn(|axis| margins[axis] + extent[axis] * steps[axis]);
        let whole: [usize; D] = from_fn(|axis| ends[axis] + margins[axis]);
        let buffer = Buffer::from_shape(dev, whole, &vec![filler; whole.iter().product()])?;
        Ok(Self {
            buffer,
            ranges: from_fn(|axis| (margins[axis]..ends[axis]).step_by(steps[axis])),
            filler,
        })
    }

    fn region(&mut self) -> Result<guanaco::SliceMut<'_, E, AnyAcc, D>> {
        self.buffer.slice_mut(self.ranges.clone())
    }

    /// The region's elements. Nothing else may have been written.
    fn read(mut self) -> Result<Vec<E>> {
        let (inside, all) = (self.region()?.to_vec()?, self.buffer.to_vec()?);
        let untouched = |elements: &[E]| elements.iter().filter(|&&own| own == self.filler).count();
        assert_eq!((untouched(&inside), untouched(&all)), (0, all.len() - inside.len()));
        Ok(inside)
    }
}

impl<'a, const D: usize> Case<'a, D> {
    pub fn new(call: Call, extent: [usize; D], axes: &'a [usize]) -> Self {
        let whole = Window { margins: [0; D], steps: [1; D] };
        Self { call, extent, axes, to: whole, from: whole }
    }

    /// The results are within the manual's bound of the exact ones, and have the bits of `cpu-serial`.
    pub fn check<T: Real>(self, dev: &Device<AnyAcc>) -> Result<()> {
        let ([input, output], host) = (self.run::<T>(dev)?, Device::select("cpu-serial")?);
        self.compare(&input, &output, f64::of(T::epsilon()));
        if dev.tag() != host.tag() {
            let [_, expected] = Self::new(self.call, self.extent, self.axes).run::<T>(&host)?;
            let bits = |z: &Complex<f64>| [z.re.to_bits(), z.im.to_bits()];
            assert!(
                output.iter().map(bits).eq(expected.iter().map(bits)),
                "other bits in {self:?}"
            );
        }
        Ok(())
    }

    /// The extents of the input and the output.
    fn extents(&self) -> [[usize; D]; 2] {
        let (mut half, last) = (self.extent, *self.axes.iter().max().unwrap());
        half[last] = if half[last] == 0 { 0 } else { half[last] / 2 + 1 };
        [Call::InverseReal, Call::Real]
            .map(|call| if self.call == call { half } else { self.extent })
    }

    /// The input and the output.
    pub fn run<T: Real>(&self, dev: &Device<AnyAcc>) -> Result<[Vec<Complex<f64>>; 2]> {
        let (queue, plan) =
            (Queue::non_blocking(dev)?, FftPlan::along(dev, self.extent, self.axes)?);
        let mut random = fastrand::Rng::with_seed(18);
        let mut number = || T::of(2.0 * random.f64() - 1.0);
        let mut input = vec![Complex::from(T::zero()); self.extents()[0].iter().product()];
        for z in &mut input {
            *z = Complex::new(number(), if self.call == Call::Real { T::zero() } else { number() });
        }
        let (real, complex) = (T::of(FILLER), Complex::from(T::of(FILLER)));
        let output = match self.call {
            Call::Forward => {
                self.apart(dev, &input, (complex, complex), &|to, from| queue.fft(&plan, to, from))?
            }
            Call::Inverse => self.apart(dev, &input, (complex, complex), &|to, from| {
                queue.inverse_fft(&plan, to, from)
            })?,
            Call::Real => {
                let input = Vec::from_iter(input.iter().map(|z| z.re));
                self.apart(dev, &input, (complex, real), &|to, from| {
                    queue.real_fft(&plan, to, from)
                })?
            }
            Call::InverseReal => {
                let output = self.apart(dev, &input, (real, complex), &|to, from| {
                    queue.inverse_real_fft(&plan, to, from)
                })?;
                output.into_iter().map(Complex::from).collect()
            }
            Call::ForwardInPlace | Call::InverseInPlace => {
                let mut both = Framed::new(dev, self.extent, self.to, complex)?;
                both.region()?.write(&input)?;
                match self.call {
                    Call::ForwardInPlace => queue.fft_in_place(&plan, &mut *both.region()?)?,
                    _ => queue.inverse_fft_in_place(&plan, &mut *both.region()?)?,
                }
                both.read()?
            }
        };
        let widened = |z: Complex<T>| Complex::new(f64::of(z.re), f64::of(z.im));
        Ok([input, output].map(|values| values.into_iter().map(widened).collect()))
    }

    fn apart<To: Element + PartialEq, From: Element + PartialEq>(
        &self,
        dev: &Device<AnyAcc>,
        input: &[From],
        fillers: (To, From),
        transform: Transform<To, From, D>,
    ) -> Result<Vec<To>> {
        let mut from = Framed::new(dev, self.extents()[0], self.from, fillers.1)?;
        let mut to = Framed::new(dev, self.extents()[1], self.to, fillers.0)?;
        from.region()?.write(input)?;
        transform(&mut *to.region()?, &*from.region()?)?;
        assert!(from.read()? == input, "the input has changed in {self:?}");
        to.read()
    }

    fn compare(&self, input: &[Complex<f64>], output: &[Complex<f64>], epsilon: f64) {
        let ([from, to], mut input) = (self.extents(), input.to_vec());
        let is_inverse =
            matches!(self.call, Call::Inverse | Call::InverseInPlace | Call::InverseReal);
        let (count, last) = (
            self.axes.iter().map(|&axis| self.extent[axis]).product::<usize>(),
            *self.axes.iter().max().unwrap(),
        );
        if self.call == Call::InverseReal {
            // A value also stands for its mirror image, whose term has the same real part.
            for (at, z) in input.iter_mut().enumerate() {
                let k = Idx::unflatten(at, from).0[last];
                *z *= if (2 * k).is_multiple_of(self.extent[last]) { 1.0 } else { 2.0 };
            }
        }
        let mut random = fastrand::Rng::with_seed(19);
        let samples = match (TERMS / (count + 100 * self.axes.len())).max(3) {
            all if all >= output.len() => Vec::from_iter(0..output.len()),
            some => {
                (1..some).map(|_| random.usize(..output.len())).chain([output.len() - 1]).collect()
            }
        };
        let typical =
            (output.iter().map(Complex::norm_sqr).sum::<f64>() / output.len() as f64).sqrt();
        for at in samples {
            let mut index = Idx::unflatten(at, to);
            let axes = Vec::from_iter(self.axes.iter().map(|&axis| {
                let k = std::mem::take(&mut index.0[axis]) as f64;
                let root = Exact::turn(if is_inverse { k } else { -k }, self.extent[axis]);
                Axis { count: from[axis], stride: from[axis + 1..].iter().product(), root }
            }));
            let exact =
                sum(&input[index.flatten(from)..], &axes).over(if is_inverse { count } else { 1 });
            let error = exact.minus(output[at]);
            let error = if self.call == Call::InverseReal { error.re.abs() } else { error.norm() };
            let (error, bound) = (error / typical / epsilon, 2.0 + 0.5 * (count as f64).log2());
            assert!(
                error <= bound,
                "result {at} is off by {error:.1} epsilons, not {bound:.1}, in {self:?}"
            );
        }
    }
}

type Transform<'a, To, From, const D: usize> =
    &'a dyn Fn(&mut Region<To, AnyAcc, D>, &Region<From, AnyAcc, D>) -> Result<()>;
