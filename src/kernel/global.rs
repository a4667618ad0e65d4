//! Statics that have an instance on each device, and that kernels use by name.

use super::{Cell, Cells, Element, View, bytes_of, patterns::Patterns, view::Grid};
use crate::{
    compiler::{
        intrinsic::Intrinsic,
        types::{Constant, Declaration, Layout},
    },
    host::instance_of,
    library::mirrors::IndexTwin,
    twin::Data,
};
use guanaco_macros::{builtin, device};
use std::{fmt, marker::PhantomData, ops::Index, ptr};

/// Declares statics of the types [`DeviceGlobal`] and [`DeviceConstant`].
///
/// Each device has its own instance of one, which all its kernels share. It starts as the array
/// after the `=`, or as zeros, and lasts until the device is reset or the process ends.
///
/// ```
/// use guanaco::{DeviceConstant, DeviceGlobal, device_global, prelude::*};
///
/// device_global! {
///     static LIMIT: DeviceConstant<f32, 1> = [1.0];
///     static CLIPPED: DeviceGlobal<u32, 1>;
/// }
///
/// #[kernel]
/// fn clip(x: &mut f32) {
///     if *x > LIMIT[0] {
///         *x = LIMIT[0];
///         CLIPPED[0].fetch_add(1);
///     }
/// }
///
/// for_each_device!(|dev| {
///     let mut x = Buffer::from_slice(&dev, &[1.5, 2.5, 3.5])?;
///     LIMIT.on(&dev)?.write(&[2.0])?;
///     Queue::non_blocking(&dev)?.for_each(clip::bind(&mut x))?;
///     assert_eq!(CLIPPED.on(&dev)?.to_vec()?, [2]);
///     Ok(())
/// })
/// .unwrap();
/// ```
#[macro_export]
macro_rules! device_global {
    (@initial) => { ::core::option::Option::None };
    (@initial $initial:expr) => { ::core::option::Option::Some(&const { $initial }) };
    ($($(#[$attribute:meta])* $vis:vis static $name:ident: $ty:ty $(= $initial:expr)?;)*) => { $(
        $(#[$attribute])*
        $vis static $name: $ty =
            <$ty>::__new(&$name, stringify!($name), $crate::device_global!(@initial $($initial)?));
    )* };
}

macro_rules! declared {
    ($(#[$doc:meta])* $kind:ident, $whole:ident -> $handle:ident, $output:ty) => {
        $(#[$doc])*
        ///
        /// Declare it with [`device_global!`](crate::device_global). The host reaches a device's
        /// instance with [`on`](Self::on); indexing it outside a launch panics.
        pub struct $kind<T: 'static, const N: usize> {
            this: &'static Self,
            name: &'static str,
            initial: Option<&'static [T; N]>,
        }

        impl<T: Element, const N: usize> $kind<T, N> {
            #[doc(hidden)]
            pub const fn __new(
                this: &'static Self,
                name: &'static str,
                initial: Option<&'static [T; N]>,
            ) -> Self {
                assert!(
                    initial.is_some() || !matches!(T::__PATTERNS, Patterns::WithoutZero),
                    "an enum in this static has no variant with the discriminant 0; give the static a value after `=`"
                );
                Self { this, name, initial }
            }

            /// All the elements, to pass to a device function.
            #[inline(always)]
            #[track_caller]
            pub fn $whole(&self) -> $handle<'_, T> {
                $handle { grid: self.grid(), borrow: PhantomData }
            }

            #[inline(always)]
            #[track_caller]
            fn grid(&self) -> Grid<T, 1> {
                let first = instance_of(ptr::from_ref(self).addr(), self.name).cast();
                Grid { first, extent: [N], strides: [1] }
            }
        }

        #[builtin]
        impl<T: Element, const N: usize> $kind<T, N> {
            pub fn $whole(&self) -> $handle<'_, T> {
                intrinsic!(Intrinsic::Read)
            }
        }

        #[device(library)]
        #[allow(clippy::len_without_is_empty, reason = "the length is in the type")]
        impl<T: Element, const N: usize> $kind<T, N> {
            /// The number of elements.
            pub fn len(&self) -> usize {
                N
            }
        }

        impl<T: Element, const N: usize> Index<usize> for $kind<T, N> {
            type Output = $output;

            #[inline(always)]
            #[track_caller]
            fn index(&self, index: usize) -> &$output {
                // SAFETY: `at` checks the bounds, the running launch holds the instance with the
                // access that its kernel needs, and the output is `T` or a transparent cell of it.
                unsafe { &*self.grid().at([index]).cast() }
            }
        }

        #[builtin]
        impl<T: Element, const N: usize> IndexTwin<usize> for $kind<T, N> {
            fn index(&self, _: usize) -> &$output {
                intrinsic!(Intrinsic::IndexGrid)
            }
        }

        impl<T: Element, const N: usize> Declaration for $kind<T, N> {
            fn name(&self) -> &'static str {
                self.name
            }

            fn elements(&self) -> (Layout, usize) {
                (T::__layout(), N)
            }

            fn initial_bytes(&self) -> Option<Vec<u8>> {
                self.initial.map(|initial| bytes_of(initial).into_vec())
            }
        }

        impl<T: Element, const N: usize> Data for $kind<T, N> {
            fn __constant(&self) -> Constant {
                Constant::Global(self.this)
            }
        }

        crate::library::received::opaque!([T, const N: usize] $kind<T, N>;);

        impl<T, const N: usize> fmt::Debug for $kind<T, N> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($kind)).field(&self.name).finish()
            }
        }
    };
}

declared! {
    /// An array on each device that kernels read and write by name. Indexing checks the bounds
    /// and gives a [`Cell`].
    DeviceGlobal, cells -> Cells, Cell<T>
}

declared! {
    /// An array on each device that the host writes and kernels read by name. Indexing checks the
    /// bounds.
    DeviceConstant, view -> View, T
}
