//! Running one closure on each device, with the device's own tag.

use super::select::Selection;
use crate::{
    acc::Acc,
    dev::Device,
    error::{Error, Result},
};
use std::{marker::PhantomData, ops::Deref};

/// Runs a closure once for each device of this machine, and stops at the first error.
///
/// The closure takes a [`Device`](crate::Device), and is compiled once for each tag. A loop over
/// [`Platform::select`](crate::Platform::select) is compiled just once. Tags without a driver are
/// passed over, and so is [`CpuChecked`](crate::CpuChecked) unless it is named.
///
/// ```
/// # use guanaco::prelude::*;
/// for_each_device!(|dev| {
///     println!("{} has {} bytes", dev.name(), dev.memory_bytes());
///     Ok(())
/// })?;
/// # Ok::<(), guanaco::Error>(())
/// ```
///
/// The environment variable `GUANACO_DEVICE` narrows the choice to a list such as
/// `cuda:0,cpu-rayon`. A tag alone stands for all its devices, and letter case and spaces do not
/// matter. Naming a device that is absent is an error, and then nothing runs.
///
/// `for_each_device!(in list, |dev| ...)` takes the list from a `&str` instead. It ignores the
/// variable, so an empty list stands for all devices.
///
/// The closure returns `Result<(), E>`, and so does the macro. `E` is [`Error`](crate::Error),
/// unless the closure or the code around the macro asks for another type that implements
/// `From<Error>`:
///
/// ```
/// # use guanaco::prelude::*;
/// fn main() -> Result<(), Box<dyn std::error::Error>> {
///     for_each_device!(|dev| {
///         let len: usize = "64".parse()?;
///         assert_eq!(Buffer::<f32, _>::zeros(&dev, len)?.len(), 64);
///         Ok(())
///     })
/// }
/// ```
#[macro_export]
macro_rules! for_each_device {
    (in $list:expr, $visit:expr $(,)?) => {
        $crate::for_each_device!(@ $crate::__private::Selection::parse($list), $visit)
    };
    (@ $selection:expr, $visit:expr) => {
        $crate::for_each_device!(
            @ $selection, $visit,
            CpuSerial CpuRayon Cuda SyclCpu SyclGpu SyclAccelerator CpuChecked
        )
    };
    (@ $selection:expr, $visit:expr, $($tag:ident)*) => {{
        let visits = $crate::__private::Visits::NEW;
        match $selection {
            // This arm is first, so that it takes the type which is expected of the whole.
            ::core::result::Result::Err(error) => visits.refuse(error),
            ::core::result::Result::Ok(selection) => {
                let outcome = visits.all(|| {
                    $(visits.of_tag::<$crate::$tag>(&selection, $visit)?;)*
                    ::core::result::Result::Ok(())
                });
                visits.or_guanacos();
                outcome
            }
        }
    }};
    ($visit:expr $(,)?) => {
        $crate::for_each_device!(@ $crate::__private::Selection::from_environment(), $visit)
    };
}

/// The error type `E` of one `for_each_device!`, while rustc infers it.
///
/// The type that is expected of the macro's value decides first, and then the closure. A closure
/// that ends in `Ok(())` leaves `E` open, and Rust has no default for such a type. But method
/// lookup takes the first `impl` that could fit, so `or_guanacos` makes an open `E` into [`Error`].
/// For any other `E`, the lookup finds the method of the same name behind `Deref`.
pub struct Visits<E>(PhantomData<E>);

impl<E: From<Error>> Visits<E> {
    pub const NEW: Self = Self(PhantomData);

    pub fn refuse<T: IsNothing>(&self, error: Error) -> Result<T, E> {
        Err(error.into())
    }

    pub fn all(&self, visits: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
        visits()
    }

    /// Calls `visit` with each chosen device of a tag.
    pub fn of_tag<A: Acc>(
        &self,
        selection: &Selection,
        mut visit: impl FnMut(Device<A>) -> Result<(), E>,
    ) -> Result<(), E> {
        for device in selection.devices_of(A::TAG.expect("the macro names back ends")) {
            visit(Device::from_state(device))?;
        }
        Ok(())
    }
}

#[diagnostic::on_unimplemented(
    message = "`for_each_device!` gives no value, and here it is to give a `{Self}`",
    note = "for one device write `let dev = Device::select(list)?;`, and for several push to a `Vec` in the closure"
)]
pub trait IsNothing {}
impl IsNothing for () {}

impl Visits<Error> {
    pub fn or_guanacos(&self) {}
}

pub struct OwnError;

impl OwnError {
    pub fn or_guanacos(&self) {}
}

impl<E> Deref for Visits<E> {
    type Target = OwnError;

    fn deref(&self) -> &OwnError {
        &OwnError
    }
}
