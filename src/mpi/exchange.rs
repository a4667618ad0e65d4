//! Messages between two ranks.

use super::{
    Link,
    calls::{check, enter},
    rsmpi::{Rank, Tag, ffi, traits::Communicator},
    staging::Parcel,
    wire::{Address, Header, MessageShape},
};
use crate::{
    acc::Acc,
    backend::MapMode,
    error::{Error, Result},
    kernel::Element,
    mem::Region,
    queue::{Event, NonBlocking, QueueKind},
    runtime::{Mapping, Span},
};
use std::{fmt, mem, sync::Arc};

/// The greatest tag that every MPI allows.
const MAX_TAG: Tag = 32767;

/// A set of messages that travel together. See [`Link::exchange`].
///
/// A rank of `None` makes a call do nothing, which suits the edge of a grid. A tag is from 0 to
/// 32767, and messages with the same sender and tag arrive in order.
pub struct Exchange<'a, A, K = NonBlocking> {
    link: &'a mut Link<A, K>,
    /// Sends whose copy to the host is in the queue.
    packing: Vec<(Parcel<A>, MessageShape, Address)>,
    /// An event after those copies, so that waiting for them does not wait for later kernels too.
    packed: Option<Event<A>>,
    sending: Sending,
    /// The tags of this rank's messages to itself that MPI has, and that it has not received.
    own_tags: Vec<Tag>,
    /// The parcels that this exchange has used. None is used twice, since its copy may still be
    /// waiting behind a long kernel.
    used: Vec<Parcel<A>>,
}

/// What MPI may still be reading.
#[derive(Default)]
struct Sending {
    requests: Vec<ffi::MPI_Request>,
    headers: Vec<Arc<Header>>,
    elements: Vec<Mapping>,
    texts: Vec<Vec<u8>>,
}

impl<'a, A: Acc, K: QueueKind> Exchange<'a, A, K> {
    pub(super) fn new(link: &'a mut Link<A, K>) -> Self {
        let (packing, sending, own_tags, used) = Default::default();
        Self { link, packing, packed: None, sending, own_tags, used }
    }

    /// Sends what the region holds after the queue's earlier commands. It does not wait: the message
    /// leaves at the next [`receive`](Self::receive), or at the end of the exchange.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for a rank or tag out of range.
    pub fn send<T: Element, const D: usize>(
        &mut self,
        region: &Region<T, A, D>,
        to: impl Into<Option<Rank>>,
        tag: Tag,
    ) -> Result<()> {
        let _turn = enter()?;
        let Some(to) = self.address(to.into(), tag)? else { return Ok(()) };
        let parcel = self.link.staging.parcel_for(region)?;
        parcel.pack(self.link.queue.state(), region.span())?;
        self.packed = Some(self.link.queue.event()?);
        self.packing.push((parcel, MessageShape::of::<T>(&region.extent()), to));
        Ok(())
    }

    /// Waits for a message, and submits its copy into the region. It does not wait for the commands
    /// that were submitted after the last `send`.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for a rank or tag out of range, or if
    /// the message's extent or element size does not fit as in [`copy`](crate::Commands::copy), or it
    /// has an invalid `bool` or enum. The message is then dropped, and the region is unchanged.
    pub fn receive<T: Element, const D: usize>(
        &mut self,
        region: &mut Region<T, A, D>,
        from: impl Into<Option<Rank>>,
        tag: Tag,
    ) -> Result<()> {
        let _turn = enter()?;
        let Some(from) = self.address(from.into(), tag)? else { return Ok(()) };
        let parcel = self.link.staging.parcel_for(region)?;
        self.receive_through(parcel, region.span(), MessageShape::of::<T>(&region.extent()), from)
    }

    fn receive_through(
        &mut self,
        parcel: Parcel<A>,
        region: &Span,
        shape: MessageShape,
        from: Address,
    ) -> Result<()> {
        self.post()?;
        self.check_not_waiting_for_self(from)?;
        let communicator = &*self.link.communicator;
        let header = from.receive_header(communicator)?;
        let opened = shape.check_takes(&header.shape, from.rank);
        match opened.and_then(|()| parcel.open(MapMode::Discard)) {
            // SAFETY: the mapping shows the whole parcel for writing.
            Ok(mapping) if !header.is_failure() => unsafe {
                from.receive(communicator, (mapping.as_ptr(), parcel.len()))?;
                if let Some(index) = parcel.mend(&mapping) {
                    return Err(Error::invalid(format!(
                        "element {index} from rank {} is no value of the region's type, which has a \
                         `bool` or an enum; send and receive the same type",
                        from.rank
                    )));
                }
            },
            opened => {
                // Even a message that is refused is taken, so that the next one can be.
                let contents = from.receive_text(communicator, &header)?;
                drop(opened?);
                parcel.poison(header.failure(from.rank, &contents))?;
            }
        }
        parcel.unpack(self.link.queue.state(), region)?;
        self.used.push(parcel);
        Ok(())
    }

    fn address(&self, rank: Option<Rank>, tag: Tag) -> Result<Option<Address>> {
        let size = self.link.communicator.size();
        if !(0..=MAX_TAG).contains(&tag) {
            return Err(Error::invalid(format!("the tag {tag} is not from 0 to {MAX_TAG}")));
        }
        match rank {
            Some(rank) if !(0..size).contains(&rank) => Err(Error::invalid(format!(
                "there is no rank {rank} among the {size} of this link; give `None` for no rank"
            ))),
            _ => Ok(rank.map(|rank| Address { rank, tag })),
        }
    }

    fn check_not_waiting_for_self(&mut self, from: Address) -> Result<()> {
        if from.rank == self.link.communicator.rank() {
            let Some(found) = self.own_tags.iter().position(|tag| *tag == from.tag) else {
                return Err(Error::invalid(format!(
                    "rank {} would wait for ever for its own message with the tag {}; send it \
                     earlier in the same exchange",
                    from.rank, from.tag
                )));
            };
            self.own_tags.remove(found);
        }
        Ok(())
    }

    /// Hands the packed messages to MPI. If one could not be packed, its error is sent instead.
    fn post(&mut self) -> Result<()> {
        let packed = self.packed.take().map_or(Ok(()), |event| event.wait());
        let Sending { requests, headers, elements, texts } = &mut self.sending;
        for (parcel, shape, to) in self.packing.drain(..) {
            let (header, start) = match packed.clone().and_then(|()| parcel.open(MapMode::Read)) {
                Ok(mapping) => {
                    let start = elements.push_mut(mapping).as_ptr().cast_const();
                    (Header::of_elements(shape, parcel.len()), start)
                }
                Err(failure) => {
                    let (header, text) = Header::of_failure(shape, &failure);
                    (header, texts.push_mut(text).as_ptr())
                }
            };
            self.used.push(parcel);
            let head = Arc::as_ptr(headers.push_mut(Arc::new(header))).cast();
            for bytes in [(head, size_of::<Header>()), (start, header.bytes)] {
                // SAFETY: `Sending` holds both until the requests are complete, or else leaks them.
                unsafe { to.start_sending(&self.link.communicator, bytes, requests) }?;
            }
            if to.rank == self.link.communicator.rank() {
                self.own_tags.push(to.tag);
            }
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<()> {
        let _turn = enter()?;
        self.post()?;
        let unreceived = self.drop_own_messages()?;
        for request in &mut self.sending.requests {
            // SAFETY: `post` made the request, and nothing has waited for it.
            check("MPI_Wait", unsafe { ffi::MPI_Wait(request, ffi::RSMPI_STATUS_IGNORE) })?;
        }
        self.sending.requests.clear();
        self.link.staging.give_back(self.used.drain(..));
        unreceived.map_or(Ok(()), |tag| {
            Err(Error::invalid(format!(
                "this rank sent itself a message with the tag {tag}; receive it in the same exchange"
            )))
        })
    }
}

impl<A, K> Exchange<'_, A, K> {
    /// Receives and discards the messages that this rank has sent itself. Returns the tag of the
    /// last.
    fn drop_own_messages(&mut self) -> Result<Option<Tag>> {
        let (communicator, tags) = (&*self.link.communicator, mem::take(&mut self.own_tags));
        for &tag in &tags {
            let from = Address { rank: communicator.rank(), tag };
            from.receive_text(communicator, &from.receive_header(communicator)?)?;
        }
        Ok(tags.last().copied())
    }
}

impl Sending {
    /// Frees each request, since `MPI_Finalize` allows none that is left. It does not wait.
    fn give_up(&mut self) {
        // SAFETY: `post` made the request, or a wait has made it null. One that is freed before it is
        // complete stays in the list, and so its bytes are leaked.
        self.requests.retain_mut(|request| unsafe {
            let mut is_done = 0;
            if check("MPI_Test", ffi::MPI_Test(request, &mut is_done, ffi::RSMPI_STATUS_IGNORE))
                .is_ok()
                && is_done == 0
            {
                ffi::MPI_Request_free(request);
            }
            is_done == 0
        });
    }
}

impl<A, K> Drop for Exchange<'_, A, K> {
    /// After a failure, a later exchange must not receive what this rank has sent itself in this one.
    fn drop(&mut self) {
        if !self.sending.requests.is_empty()
            && let Ok(_turn) = enter()
        {
            self.drop_own_messages().ok();
            self.sending.give_up();
        }
    }
}

impl Drop for Sending {
    /// After a failure, a wait for the receivers might never end. So the memory is left to MPI
    /// instead.
    fn drop(&mut self) {
        if !self.requests.is_empty() {
            let Self { headers, elements, texts, .. } = self;
            mem::forget((mem::take(headers), mem::take(elements), mem::take(texts)));
        }
    }
}

impl<A: Acc, K: QueueKind> fmt::Debug for Exchange<'_, A, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exchange").field("link", &self.link).finish_non_exhaustive()
    }
}
