//! A map's elements as bytes, such as for saving them to a file.

use super::{Map, MapMut};
use crate::{
    error::{Error, ErrorKind, Result},
    kernel::{
        Element, bytes_of,
        patterns::{self, Patterns},
    },
};
use std::{any::type_name, borrow::Cow, mem::MaybeUninit, slice};

fn has_padding<T: Element>() -> bool {
    let mut bytes = 0;
    T::__scalars(0, &mut |_, size| bytes += size);
    bytes < size_of::<T>()
}

fn bytes<T: Element>(elements: &[T]) -> Result<Cow<'_, [u8]>> {
    let (len, mut copy) = (size_of_val(elements), Vec::new());
    if !has_padding::<T>() {
        // SAFETY: each byte belongs to a scalar, and so is initialised.
        return Ok(unsafe { slice::from_raw_parts(elements.as_ptr().cast::<u8>(), len) }.into());
    }
    copy.try_reserve_exact(len).map_err(|_| {
        Error::new(ErrorKind::OutOfMemory, format!("the host cannot allocate {len} bytes"))
    })?;
    elements.iter().for_each(|element| copy.extend_from_slice(&bytes_of(element)));
    Ok(copy.into())
}

impl<T: Element> Map<'_, T> {
    /// The bytes of the elements, with zeros for any padding. They are copied only if `T` has
    /// padding.
    ///
    /// A struct needs `#[repr(C)]` if another build is to read them.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// # let dev = Device::select("")?;
    /// let saved = Buffer::from_slice(&dev, &[1.5_f32, 2.5])?.map()?.to_bytes()?.into_owned();
    /// let mut restored = Buffer::<f32, _>::zeros(&dev, 2)?;
    /// restored.map_discard()?.copy_from_bytes(&saved)?;
    /// assert_eq!(restored.to_vec()?, [1.5, 2.5]);
    /// # Ok::<(), guanaco::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::OutOfMemory`] if there is no room for that copy.
    #[doc(alias = "as_bytes")]
    pub fn to_bytes(&self) -> Result<Cow<'_, [u8]>> {
        bytes(self)
    }
}

impl<T: Element> MapMut<'_, T> {
    /// As [`Map::to_bytes`].
    #[doc(alias = "as_bytes")]
    pub fn to_bytes(&self) -> Result<Cow<'_, [u8]>> {
        bytes(self)
    }

    /// The bytes of the elements, to read a file into.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`] if `T` has a `bool` or an enum. Those take
    /// [`copy_from_bytes`](Self::copy_from_bytes).
    pub fn as_bytes_mut(&mut self) -> Result<&mut [u8]> {
        patterns::require_any_bits::<T>(
            "write the bytes of",
            "use `copy_from_bytes`, which checks them",
        )?;
        let elements: &mut [T] = self;
        if has_padding::<T>() {
            for element in &mut *elements {
                let bytes = bytes_of(element);
                // SAFETY: these are the element's own bytes, with its padding initialised.
                unsafe { (&raw mut *element).cast::<u8>().copy_from(bytes.as_ptr(), bytes.len()) };
            }
        }
        // SAFETY: every byte is initialised now, and any bytes are a `T`.
        Ok(unsafe {
            slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), size_of_val(elements))
        })
    }

    /// Replaces the elements with what [`Map::to_bytes`] gave.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`] if the length differs, or a `bool` or an enum would be invalid.
    /// Nothing is written then.
    pub fn copy_from_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        let (elements, name): (&mut [T], _) = (self, type_name::<T>());
        if bytes.len() != size_of_val(elements) {
            return Err(Error::invalid(format!(
                "cannot copy {} bytes to {} elements of `{name}`, which have {}",
                bytes.len(),
                elements.len(),
                size_of_val(elements)
            )));
        }
        let is_invalid = |bytes: &[u8]| {
            let mut value = MaybeUninit::<T>::uninit();
            let at = value.as_mut_ptr().cast::<u8>();
            // SAFETY: a chunk has the size of a `T`, so it initialises all that `__mend` reads.
            unsafe {
                at.copy_from(bytes.as_ptr(), bytes.len());
                !T::__mend(at)
            }
        };
        if T::__PATTERNS != Patterns::All
            && let Some(index) = bytes.chunks(size_of::<T>().max(1)).position(is_invalid)
        {
            return Err(Error::invalid(format!(
                "the bytes of element {index} are no value of `{name}`; they are damaged, or those of another type"
            )));
        }
        // SAFETY: the lengths agree, and each element's bytes are a `T`.
        unsafe { elements.as_mut_ptr().cast::<u8>().copy_from(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }
}
