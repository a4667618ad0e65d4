//! Groups of devices that share host and managed memory.

use crate::{
    backend::{Aspect, Backend, Members, MemoryKind},
    error::{Error, Result},
    runtime::DeviceState,
};
use parking_lot::Mutex;
use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Arc, Weak},
};

/// A back end, and its device if one exists. That link is weak, since a device keeps its context
/// alive.
type Member = (Arc<dyn Backend>, Mutex<Weak<DeviceState>>);

pub(crate) struct ContextState {
    /// The name of the tag.
    pub tag: &'static str,
    members: Vec<Member>,
    /// The end and kind of each allocation, by its first address.
    addresses: Mutex<BTreeMap<usize, (usize, MemoryKind)>>,
}

impl ContextState {
    pub fn new(tag: &'static str, members: Members) -> Arc<Self> {
        let members = members.into_iter().map(|backend| (backend, Mutex::default())).collect();
        Arc::new(Self { tag, members, addresses: Mutex::default() })
    }

    /// A new context over the hardware of `devices`.
    pub fn over(devices: &[&DeviceState]) -> Result<Arc<Self>> {
        let Some(first) = devices.first() else {
            return Err(Error::invalid("a context needs at least one device, and got none"));
        };
        if let Some(other) = devices.iter().find(|device| device.tag() != first.tag()) {
            return Err(Error::invalid(format!(
                "no context can hold both {first} and {other}; make one for each tag, and `copy` \
                 between their buffers"
            )));
        }
        let mut backends: Vec<&dyn Backend> = Vec::new();
        for backend in devices.iter().map(|device| device.backend()) {
            if backends.iter().all(|known| known.hardware() != backend.hardware()) {
                backends.push(backend);
            }
        }
        Ok(Self::new(first.context().tag, first.backend().new_context(&backends)?))
    }

    pub fn devices(self: &Arc<Self>) -> Vec<Arc<DeviceState>> {
        let intern = |(backend, known): &Member| {
            let mut known = known.lock();
            known.upgrade().unwrap_or_else(|| {
                let device = DeviceState::new(self.clone(), backend.clone());
                *known = Arc::downgrade(&device);
                device
            })
        };
        self.members.iter().map(intern).collect()
    }

    /// A member that can allocate host memory which all the others reach.
    pub(in crate::runtime) fn host_allocator(&self) -> Option<&dyn Backend> {
        let mut backends = self.members.iter().map(|(backend, _)| &**backend);
        backends.find(|backend| backend.properties().has(Aspect::HostMemory))
    }

    pub(in crate::runtime) fn add_addresses(&self, range: Range<usize>, kind: MemoryKind) {
        self.addresses.lock().insert(range.start, (range.end, kind));
    }

    pub(in crate::runtime) fn remove_addresses(&self, start: usize) {
        self.addresses.lock().remove(&start);
    }

    pub fn kind_at(&self, address: usize) -> Option<MemoryKind> {
        let addresses = self.addresses.lock();
        let (_, &(end, kind)) = addresses.range(..=address).next_back()?;
        (address < end).then_some(kind)
    }
}
