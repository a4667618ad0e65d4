//! A device that has no driver, for tests. Its memory is the host's, launches are planned for it as
//! for any other, and it runs each of them after every pass of the compiler. See [`Audit`].

mod model;
mod stream;

pub(crate) use model::Model;

use super::{
    AllocRequest, Backend, BoxSize, Members, Memory, Properties, Stream, cpu, launch::Function,
};
use crate::{
    checker::audit::{Audit, Change, Stage},
    compiler::{History, Program, Target, Variant},
    error::Result,
};
use parking_lot::Mutex;
use std::{any::Any, collections::BTreeSet, sync::Arc};
use stream::SimulatedStream;

/// It is small, since interpreting is slow.
pub(crate) const CACHE_BYTES: usize = 8 << 10;

/// Each thread of a block has all of a kernel's registers, so large blocks are slow to start.
const ELEMENT_BLOCK_THREADS: usize = 64;

#[derive(Clone)]
pub(crate) struct Simulated {
    host: Arc<dyn Backend>,
    target: Target,
    properties: Properties,
    /// Lets a test put a pass of its own among the compiler's.
    pub tamper: fn(&mut Vec<Stage>),
    /// What the passes have done to the kernels that it has loaded.
    pub changes: Arc<Mutex<BTreeSet<Change>>>,
}

struct Loaded {
    audit: Audit,
    max_block_threads: usize,
}

impl Function for Loaded {
    fn max_block_threads(&self) -> usize {
        self.max_block_threads
    }
}

impl Simulated {
    pub fn new(model: Model) -> Self {
        let host = cpu::serial();
        let (target, properties) = (model.target(), model.properties(host.properties()));
        Self { host, target, properties, tamper: |_| {}, changes: Arc::default() }
    }

    pub fn behind(backend: &dyn Backend) -> Option<&Self> {
        (backend as &dyn Any).downcast_ref()
    }

    /// What [`Backend::build`] is to a driver.
    pub fn load(
        &self,
        program: Arc<Program>,
        variant: Variant,
        shaped: &History,
    ) -> Arc<dyn Function> {
        let max_block_threads = match program.signature.is_block_kernel() {
            true => self.properties.max_block_threads,
            false => ELEMENT_BLOCK_THREADS,
        };
        let mut audit = Audit::new(program, variant, shaped);
        (self.tamper)(&mut audit.stages);
        self.changes.lock().extend(audit.stages.iter().map(Stage::change));
        Arc::new(Loaded { audit, max_block_threads })
    }
}

impl Backend for Simulated {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn target(&self) -> Option<Target> {
        Some(self.target)
    }

    fn cache_bytes(&self) -> usize {
        if self.target.language == crate::compiler::Language::Cuda { CACHE_BYTES } else { 0 }
    }

    fn hardware(&self) -> usize {
        0
    }

    fn new_context(&self, _members: &[&dyn Backend]) -> Result<Members> {
        Ok(vec![Arc::new(self.clone())])
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(SimulatedStream::new(self.host.stream()?)))
    }

    fn allocate(&self, request: &AllocRequest) -> Result<Box<dyn Memory>> {
        self.host.allocate(request)
    }

    fn shares_host_memory(&self) -> bool {
        true
    }

    fn fills(&self, size: BoxSize, pattern: usize) -> bool {
        self.host.fills(size, pattern)
    }
}
