//! Scan, sort, select, histogram and the operations on a structure of arrays, written as guanaco kernels.

mod answers;
pub(crate) mod chunks;
mod histogram;
mod scan;
mod select;
pub mod soa;
mod sort;
pub(crate) mod steps;
#[cfg(test)]
mod tests;

pub use select::Flag;
pub use sort::SortKey;

use crate::{Acc, Atomic, Commands, Element, Integer, Number, Region, Result, op::Operator};
use scan::scan;
use std::ops::RangeBounds;
use steps::Steps;

/// The algorithms, which queues and graph recorders both take.
///
/// Each submits a few [`Commands`] and does not wait for them. Its scratch memory comes from the
/// queue's pool, or belongs to the graph.
///
/// # Errors
/// Those of [`Commands`], and [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if there is no room
/// for the scratch memory.
pub trait Algorithms<A: Acc>: Commands<A> {
    /// Sets `to[i]` to the elements of `from` up to and including `i`, combined with `op`.
    ///
    /// Elements are combined in their order, so `op` need not be commutative. Floats give the same
    /// bits on every device.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// # for_each_device!(|dev| {
    /// let (x, mut sums) = (Buffer::from_slice(&dev, &[3, 1, 4, 1])?, Buffer::zeros(&dev, 4)?);
    /// Queue::non_blocking(&dev)?.inclusive_scan(op::Sum, &mut sums, &x)?;
    /// assert_eq!(sums.to_vec()?, [3, 4, 8, 9]);
    /// # Ok(()) }).unwrap();
    /// ```
    fn inclusive_scan<T: Element, O: Operator<T>>(
        &self,
        op: O,
        to: &mut Region<T, A>,
        from: &Region<T, A>,
    ) -> Result<()> {
        let steps = Steps::new(self.sink(), &[to.span()], &[from.span()])?;
        scan(&steps, op, to.alike_mut(), Some(from.alike()), true)
    }

    /// As [`inclusive_scan`](Self::inclusive_scan), but without element `i` itself. `to[0]` is the
    /// identity of `op`.
    fn exclusive_scan<T: Element, O: Operator<T>>(
        &self,
        op: O,
        to: &mut Region<T, A>,
        from: &Region<T, A>,
    ) -> Result<()> {
        let steps = Steps::new(self.sink(), &[to.span()], &[from.span()])?;
        scan(&steps, op, to.alike_mut(), Some(from.alike()), false)
    }

    /// An [`inclusive_scan`](Self::inclusive_scan) that replaces its input.
    fn inclusive_scan_in_place<T: Element, O: Operator<T>>(
        &self,
        op: O,
        region: &mut Region<T, A>,
    ) -> Result<()> {
        let steps = Steps::new(self.sink(), &[region.span()], &[])?;
        scan(&steps, op, region.alike_mut(), None, true)
    }

    /// An [`exclusive_scan`](Self::exclusive_scan) that replaces its input.
    fn exclusive_scan_in_place<T: Element, O: Operator<T>>(
        &self,
        op: O,
        region: &mut Region<T, A>,
    ) -> Result<()> {
        let steps = Steps::new(self.sink(), &[region.span()], &[])?;
        scan(&steps, op, region.alike_mut(), None, false)
    }

    /// Sorts from the least key to the greatest. Floats take the order of [`f32::total_cmp`].
    ///
    /// It is a radix sort, with a pass for each byte of a key and a copy of the keys as scratch.
    fn sort<K: SortKey>(&self, keys: &mut Region<K, A>) -> Result<()> {
        let steps = Steps::new(self.sink(), &[keys.span()], &[])?;
        sort::sort(&steps, keys.alike_mut(), &mut *steps.scratch::<sort::NoValue>(0)?)
    }

    /// As [`sort`](Self::sort), and moves each value with its key. Equal keys keep their order.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// # for_each_device!(|dev| {
    /// let mut depths = Buffer::from_slice(&dev, &[2.5_f32, -1.0, 2.5, 0.0])?;
    /// let mut order = Buffer::from_slice(&dev, &[0_u32, 1, 2, 3])?;
    /// Queue::non_blocking(&dev)?.sort_pairs(&mut depths, &mut order)?;
    /// assert_eq!(order.to_vec()?, [1, 3, 0, 2]);
    /// # Ok(()) }).unwrap();
    /// ```
    fn sort_pairs<K: SortKey, V: Element>(
        &self,
        keys: &mut Region<K, A>,
        values: &mut Region<V, A>,
    ) -> Result<()> {
        sort::check_lengths(keys.len(), values.len())?;
        let steps = Steps::new(self.sink(), &[keys.span(), values.span()], &[])?;
        sort::sort(&steps, keys.alike_mut(), values.alike_mut())
    }

    /// As [`Queue::select`](crate::Queue::select), but leaves the number of elements in `count`, a
    /// region of one element, where later kernels can read it. It does not wait.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if `from` and `keep` differ in length.
    /// `to` may be shorter than they are, and it is a [`KernelFault`](crate::ErrorKind::KernelFault)
    /// if more elements are selected than it holds.
    fn select_into<T: Element, F: Flag>(
        &self,
        to: &mut Region<T, A>,
        count: &mut Region<usize, A>,
        from: &Region<T, A>,
        keep: &Region<F, A>,
    ) -> Result<()> {
        let (writes, reads) = ([to.span(), count.span()], [from.span(), keep.span()]);
        let steps = Steps::new(self.sink(), &writes, &reads)?;
        select::select(&steps, to.alike_mut(), count.alike_mut(), from.alike(), keep.alike())
    }

    /// Cuts `range` into as many bins of equal width as `counts` has elements, and sets each to the
    /// number of samples in its bin. NaNs and samples outside the range count nowhere.
    ///
    /// A bin includes its lower edge, and no edge is rounded. For integers an open end stands for
    /// the type's limit.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// # for_each_device!(|dev| {
    /// let samples = Buffer::from_slice(&dev, &[0.1_f32, 0.5, 0.9, 1.0, 7.0])?;
    /// let mut counts: Buffer<u32, _> = Buffer::zeros(&dev, 2)?;
    /// Queue::non_blocking(&dev)?.histogram(&mut counts, &samples, 0.0..=1.0)?;
    /// assert_eq!(counts.to_vec()?, [1, 3]);
    /// # Ok(()) }).unwrap();
    /// ```
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if there is no bin, if the range is
    /// empty or not finite, or if `C` cannot hold the number of samples.
    fn histogram<T: Number, C: Atomic + Integer, const D: usize>(
        &self,
        counts: &mut Region<C, A>,
        samples: &Region<T, A, D>,
        range: impl RangeBounds<T>,
    ) -> Result<()> {
        let steps = Steps::new(self.sink(), &[counts.span()], &[samples.span()])?;
        let range = (range.start_bound(), range.end_bound());
        histogram::histogram(&steps, counts.alike_mut(), samples.alike(), range)
    }
}

impl<A: Acc, C: Commands<A>> Algorithms<A> for C {}
