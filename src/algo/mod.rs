//! Scan, sort, select, histogram, reductions along an axis and the operations on a structure of arrays,
//! written as guanaco kernels.

mod answers;
mod axis;
pub(crate) mod chunks;
mod histogram;
mod reduce;
mod scan;
mod segments;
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
use segments::with_offsets;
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

    /// Combines each line of `from` along `axis` into one element of `to`, which has the extent of
    /// `from` without that axis, or with 1 there.
    ///
    /// Each total has the bits that [`reduce`](crate::Queue::reduce) gives for its line alone.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// # let dev = Device::select("cpu-serial")?;
    /// let grid = Buffer::from_shape(&dev, [2, 3], &[1, 2, 3, 4, 5, 6])?;
    /// let mut column_sums = Buffer::zeros(&dev, 3)?;
    /// Queue::non_blocking(&dev)?.reduce_axis(op::Sum, &mut column_sums, &grid, 0)?;
    /// assert_eq!(column_sums.to_vec()?, [5, 7, 9]);
    /// # Ok::<(), guanaco::Error>(())
    /// ```
    fn reduce_axis<T: Element, O: Operator<T>, const D: usize, const E: usize>(
        &self,
        op: O,
        to: &mut Region<T, A, E>,
        from: &Region<T, A, D>,
        axis: usize,
    ) -> Result<()> {
        let (_, steps) = (op, Steps::for_any_strides(self.sink(), &[to.span()], &[from.span()])?);
        reduce::along_axis::<T, O, A::Alike>(&steps, [to.span(), from.span()], [E, D], axis)
    }

    /// An [`inclusive_scan`](Self::inclusive_scan) of each line along `axis`.
    fn inclusive_scan_axis<T: Element, O: Operator<T>, const D: usize>(
        &self,
        op: O,
        to: &mut Region<T, A, D>,
        from: &Region<T, A, D>,
        axis: usize,
    ) -> Result<()> {
        let (_, steps) = (op, Steps::for_any_strides(self.sink(), &[to.span()], &[from.span()])?);
        scan::along_axis::<T, O, A::Alike>(&steps, [to.span(), from.span()], D, axis, true)
    }

    /// An [`exclusive_scan`](Self::exclusive_scan) of each line along `axis`.
    fn exclusive_scan_axis<T: Element, O: Operator<T>, const D: usize>(
        &self,
        op: O,
        to: &mut Region<T, A, D>,
        from: &Region<T, A, D>,
        axis: usize,
    ) -> Result<()> {
        let (_, steps) = (op, Steps::for_any_strides(self.sink(), &[to.span()], &[from.span()])?);
        scan::along_axis::<T, O, A::Alike>(&steps, [to.span(), from.span()], D, axis, false)
    }

    /// A [`sort`](Self::sort) of each line along `axis`.
    fn sort_axis<K: SortKey, const D: usize>(
        &self,
        keys: &mut Region<K, A, D>,
        axis: usize,
    ) -> Result<()> {
        let steps = Steps::<A::Alike>::for_any_strides(self.sink(), &[keys.span()], &[])?;
        let values = steps.scratch::<sort::NoValue>(0)?;
        sort::segmented::along_axis::<K, sort::NoValue, _>(
            &steps,
            [keys.span(), values.span()],
            D,
            axis,
        )
    }

    /// A [`sort_pairs`](Self::sort_pairs) of each line along `axis`.
    fn sort_pairs_axis<K: SortKey, V: Element, const D: usize>(
        &self,
        keys: &mut Region<K, A, D>,
        values: &mut Region<V, A, D>,
        axis: usize,
    ) -> Result<()> {
        sort::segmented::check_extents(&keys.extent(), &values.extent())?;
        let spans = [keys.span(), values.span()];
        let steps = Steps::for_any_strides(self.sink(), &spans, &[])?;
        sort::segmented::along_axis::<K, V, A::Alike>(&steps, spans, D, axis)
    }

    /// Sets `to[i]` to the total of segment `i`, which is `from[offsets[i]..offsets[i + 1]]`.
    ///
    /// Each total has the bits that [`reduce`](crate::Queue::reduce) gives for its segment alone. That
    /// of an empty segment is the identity of `op`.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// # let dev = Device::select("cpu-serial")?;
    /// let (x, mut sums) = (Buffer::from_slice(&dev, &[3, 1, 4, 1, 5])?, Buffer::zeros(&dev, 3)?);
    /// let offsets = Buffer::from_slice(&dev, &[0_u32, 2, 2, 5])?;
    /// Queue::non_blocking(&dev)?.reduce_segments(op::Sum, &mut sums, &x, &offsets)?;
    /// assert_eq!(sums.to_vec()?, [4, 0, 10]);
    /// # Ok::<(), guanaco::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) unless there is one offset more than
    /// totals. The device reads the offsets, and it is a [`KernelFault`](crate::ErrorKind::KernelFault)
    /// unless they start at 0, never fall, and end at the length of `from`.
    fn reduce_segments<T: Element, O: Operator<T>, I: Integer>(
        &self,
        op: O,
        to: &mut Region<T, A>,
        from: &Region<T, A>,
        offsets: &Region<I, A>,
    ) -> Result<()> {
        let (_, steps) =
            (op, Steps::new(self.sink(), &[to.span()], &[from.span(), offsets.span()])?);
        reduce::by_segments::<T, O, I, _>(&steps, to.alike_mut(), from.alike(), offsets.alike())
    }

    /// An [`inclusive_scan`](Self::inclusive_scan) of each segment. The offsets are as for
    /// [`reduce_segments`](Self::reduce_segments).
    fn inclusive_scan_segments<T: Element, O: Operator<T>, I: Integer>(
        &self,
        op: O,
        to: &mut Region<T, A>,
        from: &Region<T, A>,
        offsets: &Region<I, A>,
    ) -> Result<()> {
        let (_, steps) =
            (op, Steps::new(self.sink(), &[to.span()], &[from.span(), offsets.span()])?);
        scan::by_offsets::<T, O, I, _>(&steps, to.alike_mut(), from.alike(), offsets.alike(), true)
    }

    /// An [`exclusive_scan`](Self::exclusive_scan) of each segment. The offsets are as for
    /// [`reduce_segments`](Self::reduce_segments).
    fn exclusive_scan_segments<T: Element, O: Operator<T>, I: Integer>(
        &self,
        op: O,
        to: &mut Region<T, A>,
        from: &Region<T, A>,
        offsets: &Region<I, A>,
    ) -> Result<()> {
        let (_, steps) =
            (op, Steps::new(self.sink(), &[to.span()], &[from.span(), offsets.span()])?);
        scan::by_offsets::<T, O, I, _>(&steps, to.alike_mut(), from.alike(), offsets.alike(), false)
    }

    /// A [`sort`](Self::sort) of each segment. The offsets are as for
    /// [`reduce_segments`](Self::reduce_segments).
    fn sort_segments<K: SortKey, I: Integer>(
        &self,
        keys: &mut Region<K, A>,
        offsets: &Region<I, A>,
    ) -> Result<()> {
        let steps = Steps::new(self.sink(), &[keys.span()], &[offsets.span()])?;
        let mut values = steps.scratch::<sort::NoValue>(0)?;
        with_offsets(&steps, offsets.alike(), keys.len(), |segments| {
            sort::segmented::by_segments(&steps, (keys.alike_mut(), &mut values), segments)
        })
    }

    /// A [`sort_pairs`](Self::sort_pairs) of each segment. The offsets are as for
    /// [`reduce_segments`](Self::reduce_segments).
    fn sort_pairs_segments<K: SortKey, V: Element, I: Integer>(
        &self,
        keys: &mut Region<K, A>,
        values: &mut Region<V, A>,
        offsets: &Region<I, A>,
    ) -> Result<()> {
        sort::check_lengths(keys.len(), values.len())?;
        let steps = Steps::new(self.sink(), &[keys.span(), values.span()], &[offsets.span()])?;
        with_offsets(&steps, offsets.alike(), keys.len(), |segments| {
            sort::segmented::by_segments(&steps, (keys.alike_mut(), values.alike_mut()), segments)
        })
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
