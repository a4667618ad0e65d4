//! What travels: a header, and then the elements or the text of a failure.

use super::{
    calls::check,
    rsmpi::{Count, Rank, Tag, ffi, raw::AsRaw, topology::SimpleCommunicator},
};
use crate::{
    compiler::abi::{Axes, MAX_RANK, pad},
    error::{Error, ErrorKind, Result},
    runtime::transfer,
};
use std::{fmt, mem::MaybeUninit, ops::Range};

/// MPI counts in `int`.
const PIECE_BYTES: usize = 1 << 30;

/// What the two ends of a message must agree on.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub(super) struct MessageShape {
    element_bytes: usize,
    rank: usize,
    padded: Axes,
}

impl MessageShape {
    pub fn of<T>(extent: &[usize]) -> Self {
        Self { element_bytes: size_of::<T>(), rank: extent.len(), padded: pad(extent) }
    }

    fn extent(&self) -> &[usize] {
        &self.padded[MAX_RANK - self.rank..]
    }

    /// Checks that a message of the shape `sent` fits this one, by the same rule as `copy`.
    pub fn check_takes(&self, sent: &Self, sender: Rank) -> Result<()> {
        let fits = transfer::check_extents(self.extent(), sent.extent()).is_ok();
        if fits && self.element_bytes == sent.element_bytes {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "cannot receive {sent} from rank {sender} into {self}; make both ends match"
        )))
    }
}

impl fmt::Display for MessageShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "extent {:?} of {}-byte elements", self.extent(), self.element_bytes)
    }
}

/// It has no padding, and every bit pattern is valid.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Header {
    pub shape: MessageShape,
    /// The size of what follows the header.
    pub bytes: usize,
    /// One of the constants below.
    contents: usize,
}

const ELEMENTS: usize = 0;
const KERNEL_FAULT: usize = 1;
const OTHER_FAILURE: usize = 2;

impl Header {
    pub fn of_elements(shape: MessageShape, bytes: usize) -> Self {
        Self { shape, bytes, contents: ELEMENTS }
    }

    /// With the text that follows it.
    pub fn of_failure(shape: MessageShape, failure: &Error) -> (Self, Vec<u8>) {
        let text = failure.to_string().into_bytes();
        let is_fault = failure.kind() == ErrorKind::KernelFault;
        let contents = if is_fault { KERNEL_FAULT } else { OTHER_FAILURE };
        (Self { shape, bytes: text.len(), contents }, text)
    }

    pub fn is_failure(&self) -> bool {
        self.contents != ELEMENTS
    }

    pub fn failure(&self, sender: Rank, text: &[u8]) -> Error {
        let is_fault = self.contents == KERNEL_FAULT;
        let kind = if is_fault { ErrorKind::KernelFault } else { ErrorKind::Driver };
        // Only the first rank is named, or the text would grow with each step of a simulation.
        let text = String::from_utf8_lossy(text);
        let is_named = text.starts_with("on rank ");
        Error::new(kind, if is_named { text.into() } else { format!("on rank {sender}: {text}") })
    }
}

/// Cuts `0..len` into pieces that MPI can count.
fn pieces(len: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(PIECE_BYTES).map(move |start| start..len.min(start + PIECE_BYTES))
}

/// The other end of a message. Messages with one address arrive in the order of sending.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Address {
    pub rank: Rank,
    pub tag: Tag,
}

impl Address {
    /// # Safety
    /// The bytes stay valid and unchanged until the requests are complete.
    pub unsafe fn start_sending(
        self,
        communicator: &SimpleCommunicator,
        (start, len): (*const u8, usize),
        requests: &mut Vec<ffi::MPI_Request>,
    ) -> Result<()> {
        for piece in pieces(len) {
            let mut request = MaybeUninit::uninit();
            // SAFETY: the piece lies in the caller's bytes, and a call that succeeds sets `request`.
            unsafe {
                let (at, count) = (start.add(piece.start).cast(), piece.len() as Count);
                let (bytes, raw) = (ffi::RSMPI_UINT8_T, communicator.as_raw());
                let code = ffi::MPI_Isend(
                    at,
                    count,
                    bytes,
                    self.rank,
                    self.tag,
                    raw,
                    request.as_mut_ptr(),
                );
                check("MPI_Isend", code)?;
                requests.push(request.assume_init());
            }
        }
        Ok(())
    }

    /// # Safety
    /// The bytes are valid for writing any values.
    pub unsafe fn receive(
        self,
        communicator: &SimpleCommunicator,
        (start, len): (*mut u8, usize),
    ) -> Result<()> {
        pieces(len).try_for_each(|piece| {
            // SAFETY: the piece lies in the caller's bytes.
            check("MPI_Recv", unsafe {
                let (at, count) = (start.add(piece.start).cast(), piece.len() as Count);
                let (bytes, raw) = (ffi::RSMPI_UINT8_T, communicator.as_raw());
                ffi::MPI_Recv(at, count, bytes, self.rank, self.tag, raw, ffi::RSMPI_STATUS_IGNORE)
            })
        })
    }

    pub fn receive_header(self, communicator: &SimpleCommunicator) -> Result<Header> {
        let mut header = Header::default();
        // SAFETY: any bits are a header.
        unsafe { self.receive(communicator, ((&raw mut header).cast(), size_of::<Header>())) }?;
        Ok(header)
    }

    /// Takes what follows a header. That is the text of a failure, or else it is dropped.
    pub fn receive_text(
        self,
        communicator: &SimpleCommunicator,
        header: &Header,
    ) -> Result<Vec<u8>> {
        let mut bytes = vec![0; header.bytes.min(PIECE_BYTES)];
        for piece in pieces(header.bytes) {
            // SAFETY: the vector is as long as any piece.
            unsafe { self.receive(communicator, (bytes.as_mut_ptr(), piece.len())) }?;
        }
        Ok(bytes)
    }
}
