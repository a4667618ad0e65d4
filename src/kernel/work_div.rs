//! How a block kernel's work is divided into blocks and threads.

/// The blocks and threads of a [`launch`](crate::Commands::launch). Axis 0 is the slowest.
///
/// The device's limits on the grid do not apply: a larger grid runs in several parts. With no
/// blocks, a launch does nothing.
///
/// ```
/// # use guanaco::prelude::*;
/// #[kernel]
/// fn count(t: Thread, threads: Cells<u32>) {
///     threads[t.block_rank()].fetch_add(1);
/// }
///
/// # let dev = Device::select("")?;
/// let mut threads = Buffer::zeros(&dev, 3)?;
/// Queue::non_blocking(&dev)?.launch(WorkDiv::new([3], [8]), count::bind(&mut threads))?;
/// assert_eq!(threads.to_vec()?, [8, 8, 8]);
/// # Ok::<(), guanaco::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WorkDiv<const D: usize = 1>(pub(crate) Division);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Division {
    pub extents: Extents,
    /// `None` for the device's preferred one.
    pub warp_size: Option<usize>,
}

/// Each extent is padded to rank 3 with leading 1s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extents {
    Exact { blocks: [usize; 3], threads: [usize; 3] },
    Blocks([usize; 3]),
    Cover([usize; 3]),
}

use super::indices::padded;

impl<const D: usize> WorkDiv<D> {
    /// Exactly these blocks, each of exactly these threads.
    pub fn new(blocks: [usize; D], threads: [usize; D]) -> Self {
        Self::of(Extents::Exact { blocks: padded(blocks, 1), threads: padded(threads, 1) })
    }

    /// Exactly these blocks, with as many threads in each as suit the device and the kernel. On a
    /// CPU that is one thread, except that `cpu-rayon` takes 32 for a kernel that divides its work
    /// with loops such as `block_elements`. A kernel that uses warps gets whole warps.
    pub fn blocks(blocks: [usize; D]) -> Self {
        Self::of(Extents::Blocks(padded(blocks, 1)))
    }

    /// At least one thread for each index of `extent`, in blocks that suit the device and the kernel.
    pub fn cover(extent: [usize; D]) -> Self {
        Self::of(Extents::Cover(padded(extent, 1)))
    }

    /// Runs the launch with warps of `lanes` threads, instead of the device's preferred size.
    ///
    /// The launch is [`InvalidArgument`](crate::ErrorKind::InvalidArgument) unless `lanes` is among
    /// the device's [`warp_sizes`](crate::DeviceInfo::warp_sizes).
    #[must_use]
    pub fn with_warp_size(self, lanes: usize) -> Self {
        Self(Division { warp_size: Some(lanes), ..self.0 })
    }

    fn of(extents: Extents) -> Self {
        Self(Division { extents, warp_size: None })
    }
}
