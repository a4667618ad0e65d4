//! The operations that a stream carries out.

use super::{Backend, ImageCopy, NativeGraph, launch::Pass};
use crate::host::HostKernel;
use std::ops::Range;

/// What a driver calls an allocation: an address, or a `cl_mem`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Handle(pub usize);

/// The start of the memory that holds a box.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Base {
    Memory(Handle),
    /// An address in host memory that the driver may not know.
    Host(usize),
}

impl Base {
    /// For back ends whose handles are addresses.
    pub fn address(self) -> usize {
        let (Self::Memory(Handle(address)) | Self::Host(address)) = self;
        address
    }
}

/// Where a box lies, in bytes. Neither pitch is zero. For a driver, `plane_pitch` is a multiple of `row_pitch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BoxPlace {
    pub base: Base,
    pub offset: usize,
    pub row_pitch: usize,
    pub plane_pitch: usize,
}

impl BoxPlace {
    /// A box with no gaps.
    pub fn dense(base: Base, offset: usize, size: BoxSize) -> Self {
        Self { base, offset, row_pitch: size.row_bytes, plane_pitch: size.row_bytes * size.rows }
    }

    /// The address of a row, for back ends whose handles are addresses.
    pub fn row_address(&self, plane: usize, row: usize) -> usize {
        self.base.address() + self.offset + plane * self.plane_pitch + row * self.row_pitch
    }
}

/// The size of a box. No part is zero, and there are several planes only with several rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BoxSize {
    pub planes: usize,
    pub rows: usize,
    pub row_bytes: usize,
}

impl BoxSize {
    pub fn row(row_bytes: usize) -> Self {
        Self { planes: 1, rows: 1, row_bytes }
    }

    pub fn is_row(&self) -> bool {
        self.rows == 1
    }

    pub fn bytes(&self) -> usize {
        self.planes * self.rows * self.row_bytes
    }
}

/// The memory behind the arguments of a [`Pass`].
#[derive(Clone, Copy)]
pub(crate) struct Bindings<'a> {
    pub allocations: &'a [Handle],
    pub scratch: Handle,
    /// The fault records, and the index of the first word of this launch's own.
    pub fault_record: (Handle, u32),
}

impl<'a> Bindings<'a> {
    /// With no scratch memory and no fault record.
    pub fn of(allocations: &'a [Handle]) -> Self {
        Self { allocations, scratch: Handle(0), fault_record: (Handle(0), 0) }
    }
}

/// How managed memory is going to be used. Advice changes speed, never results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Advice {
    /// It is seldom written, so each reader may keep a copy.
    ReadMostly,
    /// It should stay on the queue's device.
    PreferDevice,
    /// It should stay on the host.
    PreferHost,
    /// The queue's device should keep it mapped wherever it lies.
    AccessedByDevice,
    /// Forget earlier advice.
    Normal,
}

/// One step of a stream.
#[derive(Clone)]
pub(crate) enum StreamOp<'a> {
    /// At most one end is [`Base::Host`], unless the device is the host.
    Copy {
        to: BoxPlace,
        from: BoxPlace,
        size: BoxSize,
    },
    /// From the device memory of `peer` to the stream's own. See [`Backend::reaches`].
    CopyFromPeer {
        to: BoxPlace,
        from: BoxPlace,
        size: BoxSize,
        peer: &'a dyn Backend,
    },
    CopyImage(ImageCopy),
    /// A row is a whole number of patterns, and starts at a multiple of the pattern's length.
    Fill {
        to: BoxPlace,
        size: BoxSize,
        pattern: &'a [u8],
    },
    Launch {
        pass: &'a Pass,
        bindings: Bindings<'a>,
    },
    HostKernel {
        kernel: &'a dyn HostKernel,
        allocations: &'a [Handle],
    },
    /// Moves managed memory to the device.
    Prefetch {
        memory: Handle,
        bytes: Range<usize>,
    },
    Advise {
        memory: Handle,
        bytes: Range<usize>,
        advice: Advice,
    },
    Graph(&'a dyn NativeGraph),
}

impl StreamOp<'_> {
    /// Copies one run of bytes between two pairs of a base and an offset.
    pub fn copy_bytes(to: (Base, usize), from: (Base, usize), bytes: usize) -> Self {
        let size = BoxSize::row(bytes);
        let (to, from) = (BoxPlace::dense(to.0, to.1, size), BoxPlace::dense(from.0, from.1, size));
        Self::Copy { to, from, size }
    }

    pub fn zero(memory: Handle, bytes: Range<usize>) -> Self {
        let size = BoxSize::row(bytes.len());
        Self::Fill {
            to: BoxPlace::dense(Base::Memory(memory), bytes.start, size),
            size,
            pattern: &[0],
        }
    }
}

/// An operation of a graph, and the numbers of the earlier nodes that it waits for.
pub(crate) struct Node<'a> {
    /// `None` if it only joins the nodes that it follows.
    pub op: Option<StreamOp<'a>>,
    pub after: Vec<usize>,
}
