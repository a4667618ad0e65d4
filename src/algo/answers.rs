//! The algorithms that wait for their result. They are methods of a queue only, since a graph
//! recorder cannot wait.

use super::{Algorithms, Flag};
use crate::{QueueKind, prelude::*};

#[kernel(library)]
fn with_index<T: Number, const D: usize>(Idx(index): Idx<D>, value: &T) -> ([usize; D], T) {
    (index, *value)
}

impl<A: Acc, K: QueueKind> Queue<A, K> {
    /// Waits for the index and value of the first least element, or of the first NaN if there is
    /// one. An empty region gives `None`.
    ///
    /// To do so for what a kernel computes, or without waiting, reduce with [`op::ArgMin`].
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// # for_each_device!(|dev| {
    /// let grid = Buffer::from_shape(&dev, [2, 3], &[5, 3, 4, 1, 9, 1])?;
    /// assert_eq!(Queue::blocking(&dev)?.argmin(&grid)?, Some(([1, 0], 1)));
    /// # Ok(()) }).unwrap();
    /// ```
    ///
    /// # Errors
    /// Those of [`reduce`](Self::reduce).
    pub fn argmin<T: Number, const D: usize>(
        &self,
        values: &Region<T, A, D>,
    ) -> Result<Option<([usize; D], T)>> {
        let found = self.reduce(op::ArgMin, with_index::bind(values))?;
        Ok((!values.is_empty()).then_some(found))
    }

    /// As [`argmin`](Self::argmin), for the first greatest element.
    ///
    /// # Errors
    /// Those of [`reduce`](Self::reduce).
    pub fn argmax<T: Number, const D: usize>(
        &self,
        values: &Region<T, A, D>,
    ) -> Result<Option<([usize; D], T)>> {
        let found = self.reduce(op::ArgMax, with_index::bind(values))?;
        Ok((!values.is_empty()).then_some(found))
    }

    /// Copies each element of `from` whose flag in `keep` is set to the start of `to`, in their
    /// order, waits, and returns how many there were. The rest of `to` stays as it is.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// # for_each_device!(|dev| {
    /// let (x, mut kept) = (Buffer::from_slice(&dev, &[3, 1, 4, 1])?, Buffer::zeros(&dev, 4)?);
    /// let keep = Buffer::from_slice(&dev, &[true, false, true, false])?;
    /// let count = Queue::blocking(&dev)?.select(&mut kept, &x, &keep)?;
    /// assert_eq!(kept.slice(..count)?.to_vec()?, [3, 4]);
    /// # Ok(()) }).unwrap();
    /// ```
    ///
    /// # Errors
    /// Those of [`select_into`](Algorithms::select_into) and of [`wait`](Self::wait).
    pub fn select<T: Element, F: Flag>(
        &self,
        to: &mut Region<T, A>,
        from: &Region<T, A>,
        keep: &Region<F, A>,
    ) -> Result<usize> {
        let mut count = self.allocator().unspecified(1)?;
        self.select_into(to, &mut count, from, keep)?;
        self.wait()?;
        Ok(count.to_vec()?[0])
    }
}
