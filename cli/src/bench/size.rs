//! How large a row's problem is.

use crate::machine::DeviceDescription;
use anyhow::{Result, ensure};
use bytesize::ByteSize;

/// The elements in each array. Rows of other shapes derive their extents from it.
#[derive(Clone, Copy)]
pub struct Size {
    pub elements: usize,
    /// Nobody asked for this size, so sides are rounded down to the customary powers of two.
    pub is_default: bool,
}

impl Size {
    /// The sizes that were asked for, or else one that fits the device, or a sweep up to that.
    pub fn for_device(
        device: &DeviceDescription,
        asked: &[usize],
        sweep: bool,
    ) -> Result<Vec<Self>> {
        if asked.is_empty() {
            let top = fitting(device.is_cpu(), device.memory_bytes, device.max_allocation_bytes);
            let below = (10..top.ilog2()).step_by(2).map(|power| 1 << power).filter(|_| sweep);
            let sizes =
                below.chain([top]).map(|elements| Self { elements, is_default: elements == top });
            return Ok(sizes.collect());
        }
        let most = device.max_allocation_bytes / size_of::<f32>();
        let check = |&elements: &usize| {
            ensure!(
                elements <= most,
                "--size {elements} does not fit {}, whose largest array is {}: {most} elements of f32",
                device.id,
                ByteSize(device.max_allocation_bytes as u64),
            );
            Ok(Self { elements, is_default: false })
        };
        asked.iter().map(check).collect()
    }

    /// The side of a square or cube of at most this many elements. It always has an interior.
    pub fn side(self, rank: u32) -> usize {
        let near = (self.elements as f64).powf(f64::from(rank).recip()).round() as usize;
        let side = if near.pow(rank) > self.elements { near - 1 } else { near };
        let side = if self.is_default { 1 << side.ilog2() } else { side };
        side.max(3)
    }
}

/// Far more than the caches hold, but three arrays of `f64` take at most half of the memory.
fn fitting(is_cpu: bool, memory_bytes: usize, max_allocation_bytes: usize) -> usize {
    let room = (memory_bytes / 2 / 3).min(max_allocation_bytes) / size_of::<f64>();
    1 << room.max(1).ilog2().min(if is_cpu { 25 } else { 28 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_shrinks_to_fit() {
        const GIB: usize = 1 << 30;
        assert_eq!(fitting(false, 80 * GIB, 20 * GIB), 1 << 28);
        assert_eq!(fitting(true, 80 * GIB, 80 * GIB), 1 << 25);
        assert_eq!(fitting(false, 4 * GIB, 4 * GIB), 1 << 26);
        assert_eq!(fitting(false, 80 * GIB, GIB / 8), 1 << 24);
    }

    #[test]
    fn only_default_sides_are_rounded() {
        let sides = |elements, is_default| [2, 3].map(|d| Size { elements, is_default }.side(d));
        assert_eq!(sides(1 << 28, true), [16384, 512]);
        assert_eq!(sides(1 << 25, true), [4096, 256]);
        assert_eq!(sides(1_000_000, false), [1000, 100]);
        assert_eq!(sides(999_999, false), [999, 99]);
        assert_eq!(sides(1, false), [3, 3]);
    }
}
