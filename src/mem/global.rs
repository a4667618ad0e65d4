//! The host's side of the statics that live on devices.

use super::Buffer;
use crate::{
    acc::Acc,
    dev::Device,
    error::Result,
    kernel::{DeviceConstant, DeviceGlobal, Element},
};

macro_rules! instances {
    ($($kind:ident)*) => { $(
        impl<T: Element, const N: usize> $kind<T, N> {
            /// The instance on `device`, to read, write, slice, copy and map as any buffer.
            ///
            /// Each call gives another handle of the same memory. Its uses are ordered with the
            /// kernels that name the static.
            ///
            /// # Errors
            /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if this is the first use on the
            /// device, and the device has too little memory left.
            #[track_caller]
            pub fn on<A: Acc>(&'static self, device: &Device<A>) -> Result<Buffer<T, A>> {
                Ok(Buffer::new(device.state().global(self)?))
            }
        }
    )* };
}
instances!(DeviceGlobal DeviceConstant);
