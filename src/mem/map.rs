//! Guards that show a region to the host as a slice.

use super::Region;
use crate::{
    acc::Acc,
    backend::MapMode,
    error::Result,
    kernel::{Element, patterns},
    runtime::Mapping,
};
use std::{
    alloc::Layout,
    fmt,
    marker::PhantomData,
    ops::{Deref, DerefMut},
    slice,
};

/// A region's elements for the host to read. See [`Region::map`].
///
/// ```compile_fail,E0505
/// # use guanaco::prelude::*;
/// fn after_the_guard<A: Acc>(x: &Region<u8, A>) -> Result<u8> {
///     let guard = x.map()?;
///     let elements: &[u8] = &guard;
///     drop(guard);
///     Ok(elements[0])
/// }
/// ```
pub struct Map<'a, T> {
    mapping: Mapping,
    length: usize,
    borrow: PhantomData<&'a [T]>,
}

/// A region's elements for the host to write. See [`Region::map_mut`].
pub struct MapMut<'a, T>(Map<'a, T>, PhantomData<&'a mut [T]>);

/// A map shows the elements in row-major order, once the commands that it conflicts with are done.
/// Nothing is copied if the host shares the memory and the region has no gaps.
///
/// It locks the whole buffer as an `RwLock` would, and a command or map that conflicts with it
/// gets [`Busy`](crate::ErrorKind::Busy).
impl<T: Element, A: Acc, const D: usize> Region<T, A, D> {
    /// Maps for reading.
    ///
    /// # Errors
    /// What [`Region::to_vec`] gives if the buffer is poisoned.
    pub fn map(&self) -> Result<Map<'_, T>> {
        self.map_as(MapMode::Read)
    }

    /// Maps for reading and writing. The device has the new values once the guard is dropped.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// # for_each_device!(|dev| {
    /// let mut x = Buffer::from_slice(&dev, &[3, 1, 2])?;
    /// x.map_mut()?.sort();
    /// assert_eq!(*x.map()?, [1, 2, 3]);
    /// # Ok(()) }).unwrap();
    /// ```
    pub fn map_mut(&mut self) -> Result<MapMut<'_, T>> {
        Ok(MapMut(self.map_as(MapMode::Write)?, PhantomData))
    }

    /// Maps for writing, without fetching the old values. The elements start with unspecified
    /// values.
    pub fn map_discard(&mut self) -> Result<MapMut<'_, T>> {
        let map = self.map_as(MapMode::Discard)?;
        // SAFETY: the mapping shows this many initialised elements, and only it may write them.
        unsafe { patterns::mend_all::<T>(map.mapping.as_ptr(), map.length) };
        Ok(MapMut(map, PhantomData))
    }

    fn map_as(&self, mode: MapMode) -> Result<Map<'_, T>> {
        let mapping = Mapping::new(self.span(), Layout::new::<T>(), mode)?;
        Ok(Map { mapping, length: self.len(), borrow: PhantomData })
    }
}

impl<T> Deref for Map<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the mapping shows this many aligned `Element`s, and its lock keeps writers away.
        unsafe { slice::from_raw_parts(self.mapping.as_ptr().cast(), self.length) }
    }
}

impl<T> Deref for MapMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for MapMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `Map`, and a writing map's lock keeps readers away too.
        unsafe { slice::from_raw_parts_mut(self.0.mapping.as_ptr().cast(), self.0.length) }
    }
}

impl<T: fmt::Debug> fmt::Debug for Map<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: fmt::Debug> fmt::Debug for MapMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
