//! Copies between regions and ndarray's arrays.

use super::{Buffer, Region};
use crate::{
    acc::Acc,
    dev::Device,
    error::{Error, Result},
    kernel::Element,
};
use ndarray::{Array, ArrayRef, ArrayView, ArrayViewMut, Dim, Dimension, ShapeError};

impl<T: Element, A: Acc, const D: usize> Buffer<T, A, D>
where
    Dim<[usize; D]>: Dimension,
{
    /// A copy of an array or view with any strides. It needs the Cargo feature `ndarray`.
    #[track_caller]
    pub fn from_ndarray(device: &Device<A>, host: &ArrayRef<T, Dim<[usize; D]>>) -> Result<Self> {
        let extent: [usize; D] = std::array::from_fn(|axis| host.shape()[axis]);
        let mut buffer = device.allocator().unspecified(extent)?;
        buffer.write_ndarray(host)?;
        Ok(buffer)
    }
}

/// These need the Cargo feature `ndarray`. An array may have any strides, and one in standard
/// layout takes a single copy.
impl<T: Element, A: Acc, const D: usize> Region<T, A, D>
where
    Dim<[usize; D]>: Dimension,
{
    /// As [`Region::to_vec`], to an array in standard layout.
    pub fn to_ndarray(&self) -> Result<Array<T, Dim<[usize; D]>>> {
        let mut shape = Dim::default();
        (0..D).for_each(|axis| shape[axis] = self.extent()[axis]);
        Array::from_shape_vec(shape, self.to_vec()?).map_err(|cause| self.unfit(cause))
    }

    /// Copies the elements into an array or view of the same extent.
    pub fn read_ndarray(&self, host: &mut ArrayRef<T, Dim<[usize; D]>>) -> Result<()> {
        self.check_shape(host.shape())?;
        if let Some(host) = host.as_slice_mut() {
            return self.read(host);
        }
        let elements = self.map()?;
        let view = ArrayView::from_shape(host.raw_dim(), &elements);
        host.assign(&view.map_err(|cause| self.unfit(cause))?);
        Ok(())
    }

    /// Replaces the elements with those of an array or view of the same extent.
    pub fn write_ndarray(&mut self, host: &ArrayRef<T, Dim<[usize; D]>>) -> Result<()> {
        self.check_shape(host.shape())?;
        if let Some(host) = host.as_slice() {
            return self.write(host);
        }
        let written = ArrayViewMut::from_shape(host.raw_dim(), &mut self.map_discard()?)
            .map(|mut view| view.assign(host));
        written.map_err(|cause| self.unfit(cause))
    }

    fn check_shape(&self, shape: &[usize]) -> Result<()> {
        match self.extent() {
            extent if extent == shape => Ok(()),
            extent => Err(Error::invalid(format!(
                "the array has shape {shape:?}, but the region has extent {extent:?}; slice one to match"
            ))),
        }
    }

    fn unfit(&self, cause: ShapeError) -> Error {
        Error::invalid(format!("ndarray refuses extent {:?}: {cause}", self.extent()))
    }
}
