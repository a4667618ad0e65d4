//! A plan, and the order in which it takes its axes.

use super::{
    bluestein::Bluestein,
    factors::legs,
    form::Form,
    lines::{Batch, Kind, hull},
    mixed_radix::{Adjustments, MixedRadix},
};
use crate::{
    Complex, Error, Extent,
    algo::steps::Steps,
    compiler::abi::MAX_RANK,
    prelude::*,
    queue::HasSink,
    runtime::{Sink, Span},
};
use std::{fmt, marker::PhantomData, sync::Arc};

/// The tables for Fourier transforms of one extent on one device, with `f32` or `f64` as `T`.
///
/// Make it once, and give it to the commands of [`Fourier`]. It serves complex and real transforms
/// in both directions, for regions with any offset and strides, and on any number of queues at once.
///
/// ```
/// use guanaco::{Complex, prelude::*};
///
/// # for_each_device!(|dev| {
/// // Each of the two rows has a transform of its own.
/// let plan = FftPlan::along(&dev, [2, 2], &[1])?;
/// let mut x = Buffer::from_shape(&dev, [2, 2], &[1.0_f32, 2.0, 5.0, 1.0].map(Complex::from))?;
/// Queue::non_blocking(&dev)?.fft_in_place(&plan, &mut x)?;
/// assert_eq!(x.to_vec()?, [3.0, -1.0, 6.0, 4.0].map(Complex::from));
/// # Ok(()) }).unwrap();
/// ```
pub struct FftPlan<T, A, const D: usize = 1> {
    pub(super) untagged: Plan<T>,
    tag: PhantomData<A>,
}

impl<T: Real, A: Acc, const D: usize> FftPlan<T, A, D> {
    /// A plan for transforms along all axes of `extent`.
    ///
    /// # Errors
    /// As [`along`](Self::along).
    pub fn new(device: &Device<A>, extent: impl Extent<D>) -> Result<Self> {
        Self::along(device, extent, &std::array::from_fn::<_, D, _>(|axis| axis))
    }

    /// A plan for transforms along some `axes` of `extent`, in whichever order they are listed. Each
    /// index of the other axes has a transform of its own.
    ///
    /// # Errors
    /// - [`InvalidArgument`](ErrorKind::InvalidArgument) if there is no axis, if one is out of range
    ///   or listed twice, or if the size overflows.
    /// - [`Unsupported`](ErrorKind::Unsupported) for `f64` on a device without [`Aspect::Fp64`].
    /// - [`OutOfMemory`](ErrorKind::OutOfMemory) if there is no room for the tables.
    pub fn along(device: &Device<A>, extent: impl Extent<D>, axes: &[usize]) -> Result<Self> {
        let untagged = Plan::new(device.clone().into_any(), &extent.lengths(), axes)?;
        Ok(Self { untagged, tag: PhantomData })
    }

    /// The extent that it was made for.
    pub fn extent(&self) -> [usize; D] {
        std::array::from_fn(|axis| self.untagged.extent[axis])
    }

    /// The extent of the spectrum of real values. The last of the transformed axes has `n / 2 + 1`
    /// elements in place of `n`, unless it is empty.
    pub fn half_extent(&self) -> [usize; D] {
        std::array::from_fn(|axis| self.untagged.stored_len(axis, Kind::Half))
    }
}

impl<T, A, const D: usize> fmt::Debug for FftPlan<T, A, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Plan { device, extent, axes, .. } = &self.untagged;
        f.debug_struct("FftPlan")
            .field("number", &std::any::type_name::<T>())
            .field("extent", extent)
            .field("axes", axes)
            .field("device", device)
            .finish()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Forward,
    Inverse,
}

enum Method<T> {
    MixedRadix(MixedRadix<T>),
    Bluestein(Bluestein<T>),
}

/// A plan without its tag and rank, so that a program compiles the transform only once for each
/// number type.
pub(super) struct Plan<T> {
    device: Device<AnyAcc>,
    extent: Vec<usize>,
    /// In ascending order.
    axes: Vec<usize>,
    /// One for each axis, unless the extent is empty. Axes of the same length share a method.
    methods: Vec<Arc<Method<T>>>,
}

/// `axes` in ascending order.
fn checked_axes(extent: &[usize], axes: &[usize]) -> Result<Vec<usize>> {
    let (rank, sorted) = (extent.len(), (0..extent.len()).filter(|axis| axes.contains(axis)));
    let sorted = Vec::from_iter(sorted);
    let why = match axes.iter().find(|&&axis| axis >= rank) {
        Some(axis) => format!("it has no axis {axis}; count them from 0 to {}", rank - 1),
        None if axes.is_empty() => "list at least one axis".into(),
        None if sorted.len() < axes.len() => "list each axis once".into(),
        None => return Ok(sorted),
    };
    Err(Error::invalid(format!(
        "cannot transform extent {extent:?} along the axes {axes:?}: {why}"
    )))
}

impl<T: Real> Plan<T> {
    fn new(device: Device<AnyAcc>, extent: &[usize], axes: &[usize]) -> Result<Self> {
        let (axes, bytes) = (checked_axes(extent, axes)?, size_of::<Complex<T>>());
        let is_empty = Span::count(extent, bytes)? == 0;
        if size_of::<T>() == size_of::<f64>() && !device.has(Aspect::Fp64) {
            let need = "`Aspect::Fp64`, which a transform of `f64` needs; use `f32`";
            return Err(device.state().properties().lacks(need));
        }
        let queue = Queue::blocking(&device)?;
        let steps = Steps::new(queue.sink(), &[], &[])?;
        let form = Form::new(device.state(), steps.hardware, bytes);
        let mut methods = Vec::<Arc<Method<T>>>::new();
        for len in axes.iter().map(|&axis| extent[axis]).filter(|_| !is_empty) {
            let earlier = axes.iter().zip(&methods).find(|(axis, _)| extent[**axis] == len);
            methods.push(match (earlier, legs(len)) {
                (Some((_, method)), _) => method.clone(),
                (_, Some(legs)) => {
                    Method::MixedRadix(MixedRadix::new(&device, form, &legs)?).into()
                }
                (_, None) => Method::Bluestein(Bluestein::new(&steps, &device, form, len)?).into(),
            });
        }
        Ok(Self { device, extent: extent.into(), axes, methods })
    }

    /// The length of an axis, in a region of this kind.
    fn stored_len(&self, axis: usize, kind: Kind) -> usize {
        let len = self.extent[axis];
        if kind == Kind::Half && self.axes.last() == Some(&axis) {
            len.min(len / 2 + 1)
        } else {
            len
        }
    }

    fn check(&self, sink: &dyn Sink, ends: [(&Span, Kind); 2]) -> Result<()> {
        let Self { device, extent, .. } = self;
        if !Arc::ptr_eq(device.state(), sink.device()) {
            let own = Device::<AnyAcc>::from_state(sink.device().clone());
            return Err(Error::invalid(format!(
                "cannot transform on {own:?} with a plan of {device:?}; make a plan for each device and context"
            )));
        }
        for ((span, kind), name) in ends.into_iter().zip(["output", "input"]).rev() {
            let (given, wanted) = (
                span.axes(extent.len()),
                (0..extent.len()).map(|axis| self.stored_len(axis, kind)),
            );
            if wanted.clone().eq(given.iter().copied()) {
                continue;
            }
            let why = match kind {
                Kind::Half => {
                    format!("its spectrum has the `half_extent` {:?}", Vec::from_iter(wanted))
                }
                _ => "make a plan for each extent".into(),
            };
            return Err(Error::invalid(format!(
                "cannot transform with an {name} of extent {given:?} and a plan for {extent:?}; {why}"
            )));
        }
        Ok(())
    }

    /// `to` and `from` are the same in a transform in place.
    pub fn run(
        &self,
        sink: &dyn Sink,
        direction: Direction,
        ends: [(&Span, Kind); 2],
    ) -> Result<()> {
        self.check(sink, ends)?;
        let [(to, to_kind), (from, from_kind)] = ends;
        let steps = Steps::<AnyAcc>::new(sink, &[&hull(to)], &[&hull(from)])?;

        let count = self.axes.iter().map(|&axis| self.extent[axis] as f64).product::<f64>();
        let (sign, scale) = match direction {
            Direction::Forward => (T::one(), T::one()),
            Direction::Inverse => (-T::one(), T::of(count.recip())),
        };
        // The other axes are transformed while the last is a spectrum, which may be the shorter. Real
        // results have no room for that, and the input is not to be changed.
        let (turns, is_to_real) = (self.methods.len(), to_kind == Kind::Real);
        let scratch = (is_to_real && turns > 1).then(|| steps.scratch::<Complex<T>>(from.len()));
        let scratch =
            scratch.transpose()?.map(|own| Span::dense(own.span().allocation.clone(), from.extent));
        let between = scratch.as_ref().unwrap_or(to);
        for turn in 0..turns {
            let number = if is_to_real { turn } else { turns - 1 - turn };
            let kind = |own| if number + 1 == turns { own } else { Kind::Complex };
            let (source, (target, scale)) = (
                if turn == 0 { from } else { between },
                if turn + 1 == turns { (to, scale) } else { (between, T::one()) },
            );
            let (axis, ends) =
                (self.axes[number], [(target, kind(to_kind)), (source, kind(from_kind))]);
            let (batch, lines) =
                Batch::along(MAX_RANK - self.extent.len() + axis, self.extent[axis], ends);
            let adjustments =
                Adjustments { sign, scales: [scale, sign * scale], ..Adjustments::none() };
            match &*self.methods[number] {
                Method::MixedRadix(own) => own.run(&steps, &batch, lines, adjustments)?,
                Method::Bluestein(own) => own.run(&steps, &batch, lines, adjustments)?,
            }
        }
        Ok(())
    }
}
