//! Combining a region across all ranks.

use super::{
    Link,
    calls::{check, enter},
    rsmpi::{
        Count, Rank,
        collective::UnsafeUserOperation,
        datatype::UserDatatype,
        ffi,
        raw::AsRaw,
        topology::SimpleCommunicator,
        traits::{Communicator, Equivalence},
    },
    wire::{Header, MessageShape},
};
use crate::{
    acc::Acc,
    backend::MapMode,
    error::{Error, Result},
    kernel::{Element, op::Operator, patterns::mended},
    mem::Region,
    queue::QueueKind,
};
use std::{cmp, ffi::c_void, mem::MaybeUninit, slice};

/// The `mpi` crate has no `MPI_IN_PLACE`, so a piece of this size is copied at a time.
const PIECE_BYTES: usize = 16 << 20;

impl<A: Acc, K: QueueKind> Link<A, K> {
    /// Replaces each element with its combination over all ranks, in the order of the ranks.
    ///
    /// Every rank must call it. It waits for the queue's earlier commands and for the other ranks.
    /// The operator runs on the host, where a panic in it ends the process. If the region is
    /// poisoned on one rank, it becomes poisoned on all of them.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument), on every rank, if their extents or
    /// element sizes differ.
    pub fn all_reduce<T: Element, O: Operator<T>, const D: usize>(
        &mut self,
        _: O,
        region: &mut Region<T, A, D>,
    ) -> Result<()> {
        let _turn = enter()?;
        let (queue, span) = (self.queue.state(), region.span());
        let parcel = self.staging.parcel_for(region);
        // Whatever fails here, this rank must go on to tell the others.
        let opened = parcel.as_ref().map_err(Error::clone).and_then(|parcel| {
            parcel.pack(queue, span)?;
            parcel.open(MapMode::Write)
        });
        let shape = MessageShape::of::<T>(&region.extent());
        let failure = agree(&self.communicator, shape, opened.as_ref().err())?;
        let parcel = parcel?;
        match failure {
            Some(failure) => {
                drop(opened);
                parcel.poison(failure)?;
            }
            None if parcel.len() == 0 => drop(opened),
            // SAFETY: the mapping shows the region's elements for writing, aligned as they ask.
            None => unsafe {
                let mapping = opened?;
                let values = slice::from_raw_parts_mut(mapping.as_ptr().cast(), region.len());
                // Another rank may have another type of this size.
                let combine = |a, b| MaybeUninit::new(O::combine(mended(a), mended(b)));
                all_reduce::<MaybeUninit<T>, _>(&self.communicator, values, combine)?;
                parcel.mend(&mapping);
            },
        }
        parcel.unpack(queue, span)?;
        self.staging.give_back([parcel]);
        Ok(())
    }
}

/// What a run of neighbouring ranks has. Each field is a rank, or `NO_RANK`, with its header.
#[derive(Clone, Copy)]
#[repr(C)]
struct Vote {
    first: (Rank, Header),
    /// The first whose shape is not that of `first`.
    misfit: (Rank, Header),
    failed: (Rank, Header),
}

const NO_RANK: Rank = Rank::MAX;

impl Vote {
    fn merge(self, later: Self) -> Self {
        let earliest = |a, b| cmp::min_by_key(a, b, |(rank, _): &(Rank, Header)| *rank);
        let fits = self.first.1.shape == later.first.1.shape;
        let misfit = earliest(self.misfit, if fits { later.misfit } else { later.first });
        Self { first: self.first, misfit, failed: earliest(self.failed, later.failed) }
    }
}

/// Checks that all ranks have the same shape, and returns the error of the first rank that failed.
fn agree(
    communicator: &SimpleCommunicator,
    shape: MessageShape,
    failure: Option<&Error>,
) -> Result<Option<Error>> {
    let (header, mut text) = match failure {
        Some(failure) => Header::of_failure(shape, failure),
        None => (Header::of_elements(shape, 0), Vec::new()),
    };
    let (own, none) = ((communicator.rank(), header), (NO_RANK, header));
    let failed = if header.is_failure() { own } else { none };
    let mut vote = Vote { first: own, misfit: none, failed };
    // SAFETY: any bits are a vote.
    unsafe { all_reduce(communicator, slice::from_mut(&mut vote), Vote::merge) }?;
    let Vote { first: (_, first), misfit: (misfit_rank, misfit), failed: (rank, header) } = vote;
    if misfit_rank != NO_RANK {
        return Err(Error::invalid(format!(
            "cannot combine {} on rank 0 with {} on rank {misfit_rank}; make all ranks match",
            first.shape, misfit.shape
        )));
    }
    if rank == NO_RANK {
        return Ok(None);
    }
    text.resize(header.bytes.min(Count::MAX as usize), 0);
    // SAFETY: the text has that many bytes on every rank.
    check("MPI_Bcast", unsafe {
        let (at, count) = (text.as_mut_ptr().cast(), text.len() as Count);
        ffi::MPI_Bcast(at, count, ffi::RSMPI_UINT8_T, rank, communicator.as_raw())
    })?;
    Ok(Some(header.failure(rank, &text)))
}

/// MPI's own operators lack most element types, and its minimum and maximum lose NaN.
///
/// # Safety
/// Any bits are a `T`, since they come from other processes.
unsafe fn all_reduce<T: Copy, F: Fn(T, T) -> T + Copy>(
    communicator: &SimpleCommunicator,
    values: &mut [T],
    _: F,
) -> Result<()> {
    unsafe extern "C" fn combine<T: Copy, F: Fn(T, T) -> T + Copy>(
        earlier: *mut c_void,
        later: *mut c_void,
        len: *mut Count,
        _: *mut ffi::MPI_Datatype,
    ) {
        const { assert!(size_of::<F>() == 0, "MPI passes no state to an operator") };
        let (earlier, later) = (earlier.cast::<T>(), later.cast::<T>());
        // SAFETY: `F` has no bytes and `all_reduce` was given one. MPI passes `len` values on each
        // side, in buffers of its own that need not be aligned.
        unsafe {
            let combine: F = std::mem::zeroed();
            for at in 0..*len as usize {
                let (a, b) = (earlier.add(at), later.add(at));
                b.write_unaligned(combine(a.read_unaligned(), b.read_unaligned()));
            }
        }
    }

    let too_large = |_| Error::invalid("MPI cannot combine elements of 2 GiB or more");
    let size = size_of::<T>().try_into().map_err(too_large)?;
    let datatype = UserDatatype::contiguous(size, &u8::equivalent_datatype());
    // SAFETY: `combine` is only used with this datatype, and calls nothing of MPI's.
    let operation = unsafe { UnsafeUserOperation::associative(combine::<T, F>) };
    values.chunks_mut(PIECE_BYTES.div_ceil(size_of::<T>())).try_for_each(|piece| {
        let (own, count) = (piece.to_vec(), piece.len() as Count);
        let (from, to) = (own.as_ptr().cast(), piece.as_mut_ptr().cast());
        let (datatype, operation) = (datatype.as_raw(), operation.as_raw());
        // SAFETY: both sides have `count` values of the datatype.
        check("MPI_Allreduce", unsafe {
            ffi::MPI_Allreduce(from, to, count, datatype, operation, communicator.as_raw())
        })
    })
}
