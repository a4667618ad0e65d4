//! A device's instances of the statics that kernels use by name.

use crate::compiler::id_map::IdMap;
use crate::{
    backend::{AllocRequest, MemoryKind},
    compiler::types::Declaration,
    error::{Error, Result},
    runtime::{
        Access, Allocation, Contents, DeviceState, Span,
        schedule::command::Uses,
        transfer::{self, HostBox},
    },
};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use std::sync::Arc;

/// Threads that want one instance at once share its initialisation.
type Instance = OnceCell<(&'static str, Span)>;

/// A device's instances, by the address of their static. The user's handles own them, and the
/// device does not: each instance holds its device, so that would be a cycle which is never freed.
#[derive(Default)]
pub(crate) struct Globals(Mutex<IdMap<usize, Arc<Instance>>>);

impl Globals {
    pub fn clear(&self) {
        let instances = std::mem::take(&mut *self.0.lock());
        drop(instances);
    }
}

impl DeviceState {
    pub fn globals(&self) -> Arc<Globals> {
        let mut known = self.globals.lock();
        known.upgrade().unwrap_or_else(|| {
            let new = Arc::default();
            *known = Arc::downgrade(&new);
            new
        })
    }

    /// The instance of a static, which is made at first use.
    pub fn global(&self, global: &dyn Declaration) -> Result<Span> {
        let instance =
            self.globals().0.lock().get_or_insert_with(global.address(), Arc::default).clone();
        let new = || Ok::<_, Error>((global.name(), initialise(&self.to_arc(), global)?));
        Ok(instance.get_or_try_init(new)?.1.clone())
    }
}

fn initialise(device: &Arc<DeviceState>, global: &dyn Declaration) -> Result<Span> {
    let ((element, len), initial) = (global.elements(), global.initial_bytes());
    let bytes = Span::count(&[len], element.size)? * element.size;
    let align = element.align.max(AllocRequest::MIN_ALIGN);
    let request = AllocRequest { align, ..AllocRequest::new(bytes.max(1), MemoryKind::Device) };
    let contents = if initial.is_some() { Contents::Any } else { Contents::Zeros };
    let span = Span::dense(device.allocate(request, contents)?, [len]);
    if let Some(mut initial) = initial {
        let from = HostBox::dense(initial.as_mut_ptr(), span.extent);
        // SAFETY: the initial value has the bytes of all the elements.
        unsafe { transfer::write(&span, from, element.size) }?;
    }
    Ok(span)
}

impl Allocation {
    /// The name of the static, if this is an instance of one. Such memory has many handles, so the
    /// borrow checker cannot keep two uses of it apart.
    pub(in crate::runtime) fn global_name(&self) -> Option<&'static str> {
        let globals = self.device().globals();
        let instances = globals.0.lock();
        let mut instances = instances.values().filter_map(|instance| instance.get());
        instances.find(|(_, span)| span.allocation.id() == self.id()).map(|(name, _)| *name)
    }
}

/// Refuses a launch that writes a static and reaches it twice, such as by its name and as an
/// argument.
#[inline]
pub(in crate::runtime) fn check_aliases(kernel: &str, memory: &Uses) -> Result<()> {
    for (position, (allocation, access)) in memory.iter().enumerate() {
        let conflicts = |(other, other_access): &(Arc<Allocation>, Access)| {
            Arc::ptr_eq(allocation, other) && (access.writes() || other_access.writes())
        };
        if memory[..position].iter().any(conflicts)
            && let Some(name) = allocation.global_name()
        {
            return Err(Error::invalid(format!(
                "cannot run kernel `{kernel}`: it writes `{name}`, and reaches it twice, by name \
                 or as arguments; pass a copy"
            )));
        }
    }
    Ok(())
}
