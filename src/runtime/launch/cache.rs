//! The kernel cache in memory: each kernel's program, and the functions that devices built from it.

use super::{
    proofs::{Proofs, Proved},
    recent::RecentGrids,
    reduce::ReductionFaults,
};
use crate::{
    backend::{
        Aspect,
        launch::{Args, FaultDecoder, Function},
    },
    compiler::{
        Combiner, Dialect, FAULT_WORDS, Program, Source, Specialisation, Target, Warps, emit,
        on_deep_stack,
    },
    error::{Error, ErrorKind, Result},
    host::Total,
    kernel::{Kernel, lower},
    runtime::DeviceState,
};
use once_cell::sync::OnceCell;
use parking_lot::RwLock;
use std::{
    any::TypeId,
    cell::Cell,
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
    sync::{Arc, LazyLock},
};

/// Names a folder that gets the source of each kernel that is built.
const DUMP_VARIABLE: &str = "GUANACO_DUMP";

/// A kernel's type, and whether it is for `CpuChecked`.
type Key = (TypeId, bool);

/// A device, as it is since its last reset, and a form of the kernel.
#[derive(Clone, Copy, PartialEq)]
struct VariantKey {
    device: usize,
    generation: u64,
    /// The number of the form that a proof chose, if any did.
    form: Option<usize>,
    specialisation: Specialisation,
}

/// Threads that want one function at once share one build.
type Built = OnceCell<Arc<dyn Function>>;

/// All that has been made of one kernel.
pub(crate) struct KernelCache {
    pub program: Arc<Program>,
    pub(super) proofs: Proofs,
    pub(super) recent: RecentGrids,
    combiner: OnceCell<Combiner>,
    functions: RwLock<Vec<(VariantKey, Arc<Built>)>>,
}

impl FaultDecoder for Program {
    fn decode(&self, record: &[u64; FAULT_WORDS]) -> Error {
        self.decode_fault(&self.messages, record)
    }
}

impl KernelCache {
    /// Lowers a kernel on first use. CPU tags do so too, so that every tag refuses the same kernels.
    pub fn of<K: Kernel>() -> Result<&'static Self> {
        Self::lowered::<K>(false)
    }

    /// As [`Self::of`], or for `CpuChecked`.
    pub fn lowered<K: Kernel>(is_checked: bool) -> Result<&'static Self> {
        Self::cached((TypeId::of::<K>(), is_checked), lower::<K>)
    }

    /// A thread's recent kernels take no lock.
    fn cached(kernel: Key, lower: fn(bool) -> Result<Program>) -> Result<&'static Self> {
        type Recent = Cell<Option<(Key, &'static KernelCache)>>;
        thread_local!(static RECENT: [Recent; 31] = const { [const { Cell::new(None) }; 31] });
        RECENT.with(|recent| {
            // Each kernel has a `lower` of its own, whose address is a free hash.
            let slot = &recent[lower as usize % recent.len()];
            match slot.get() {
                Some((key, cache)) if key == kernel => Ok(cache),
                _ => Self::shared(kernel, lower).inspect(|found| slot.set(Some((kernel, found)))),
            }
        })
    }

    #[cold]
    fn shared(kernel: Key, lower: fn(bool) -> Result<Program>) -> Result<&'static Self> {
        // A program has as many kernels as its source does, so they are kept for good.
        static KERNELS: LazyLock<RwLock<HashMap<Key, &'static OnceCell<KernelCache>>>> =
            LazyLock::new(RwLock::default);
        let known = KERNELS.read().get(&kernel).copied();
        let slot = known.unwrap_or_else(|| {
            *KERNELS.write().entry(kernel).or_insert_with(|| Box::leak(Box::default()))
        });
        slot.get_or_try_init(|| {
            Ok(Self {
                program: Arc::new(lower(kernel.1)?),
                proofs: Proofs::default(),
                recent: RecentGrids::default(),
                combiner: OnceCell::new(),
                functions: RwLock::default(),
            })
        })
    }

    /// This kernel, which combines its two arguments, as the operator of a reduction.
    pub fn combiner(&'static self, identity: fn() -> Total) -> Result<&'static Combiner> {
        self.combiner.get_or_try_init(|| Combiner::new(&self.program, || identity().into_vec()))
    }

    /// The plainest form of the kernel for a device, or why the device cannot run it.
    #[inline]
    pub(super) fn specialisation(
        &self,
        device: &DeviceState,
        target: Target,
    ) -> Result<Specialisation> {
        let (usage, properties) = (&self.program.usage, device.properties());
        let widens_division =
            usage.divides_f32 && !self.program.fast_math && !properties.has(Aspect::ExactDivision);
        let needs = [
            (usage.uses_f64, Aspect::Fp64, "uses `f64`"),
            (usage.uses_atomics64, Aspect::Atomics64, "uses 64-bit atomics"),
            (
                widens_division && !properties.has(Aspect::Fp64),
                Aspect::ExactDivision,
                "divides, and is not #[kernel(fast_math)]",
            ),
        ];
        match needs.into_iter().find(|&(is_needed, aspect, _)| is_needed && !properties.has(aspect))
        {
            Some((_, aspect, why)) => Err(properties
                .lacks(&format!("`Aspect::{aspect:?}`, and kernel `{}` {why}", self.program.name))),
            None => Ok(Specialisation { widens_division, ..Specialisation::plain(target) }),
        }
    }

    pub(super) fn function(
        &self,
        device: &DeviceState,
        proved: Option<Proved>,
        specialisation: Specialisation,
    ) -> Result<Arc<dyn Function>> {
        let variant = VariantKey {
            device: device.id(),
            generation: device.generation(),
            form: proved.map(|proved| proved.number),
            specialisation,
        };
        let built = self
            .functions
            .read()
            .iter()
            .find(|entry| entry.0 == variant)
            .and_then(|entry| entry.1.get().cloned());
        built.map_or_else(|| self.build(device, proved, variant), Ok)
    }

    #[cold]
    fn build(
        &self,
        device: &DeviceState,
        proved: Option<Proved>,
        variant @ VariantKey { specialisation, .. }: VariantKey,
    ) -> Result<Arc<dyn Function>> {
        let slot = {
            let mut functions = self.functions.write();
            functions.retain(|(key, _)| {
                key.device != variant.device || key.generation == variant.generation
            });
            let position =
                functions.iter().position(|entry| entry.0 == variant).unwrap_or_else(|| {
                    functions.push((variant, Arc::default()));
                    functions.len() - 1
                });
            functions[position].1.clone()
        };
        let build = || {
            if let Some(folder) =
                std::env::var_os(DUMP_VARIABLE).filter(|folder| !folder.is_empty())
            {
                self.dump(Path::new(&folder), proved, specialisation)?;
            }
            device.build(&self.source(proved, specialisation)?)
        };
        slot.get_or_try_init(build).cloned()
    }

    /// The form of the kernel that runs at the ends of a launch, and so has every check that is left.
    fn outermost(&self, proved: Option<Proved>) -> &Program {
        proved
            .filter(|proved| proved.margin == [0; 3])
            .map_or(&self.program, |proved| proved.program)
    }

    pub(super) fn source(
        &self,
        proved: Option<Proved>,
        specialisation: Specialisation,
    ) -> Result<Source> {
        let outermost = self.outermost(proved);
        let inner = proved.map_or(outermost, |proved| proved.program);
        on_deep_stack(|| emit(outermost, inner, specialisation))
            .map_err(|why| Error::new(ErrorKind::Compile, why))
    }

    /// Writes the source that is about to be built, and the same form of the kernel for CUDA.
    fn dump(
        &self,
        folder: &Path,
        proved: Option<Proved>,
        specialisation: Specialisation,
    ) -> Result<()> {
        let cuda =
            Specialisation { target: Target::gpu(Dialect::Cuda, Warps::Ptx), ..specialisation };
        for form in [specialisation, cuda] {
            let (source, mut hasher) = (self.source(proved, form)?, DefaultHasher::new());
            source.text.hash(&mut hasher);
            let extension = if form.target.dialect == Dialect::Cuda { "cu" } else { "cl" };
            let path =
                folder.join(format!("{}-{:016x}.{extension}", source.entry, hasher.finish()));
            std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, source.text)).map_err(|error| {
                Error::invalid(format!("cannot write {}: {error}; set {DUMP_VARIABLE} to a writable folder, or unset it", path.display()))
            })?;
        }
        Ok(())
    }

    /// The entry point's arguments, in the order that [`emit`] declares them.
    pub(super) fn args(
        &self,
        proved: Option<Proved>,
        allocations: usize,
        reduction: Option<&'static Combiner>,
        shared_bytes: usize,
    ) -> Args {
        let shared_bytes =
            if self.program.uses_shared() { shared_bytes.max(1).next_multiple_of(16) } else { 0 };
        Args {
            allocations: (allocations - usize::from(reduction.is_some())) as u16,
            reduces: reduction.is_some(),
            can_fault: self.outermost(proved).can_fault_with(reduction),
            shared_bytes: shared_bytes as u32,
        }
    }

    pub(super) fn fault_decoder(
        &'static self,
        proved: Option<Proved>,
        reduction: Option<&'static Combiner>,
    ) -> Option<Arc<dyn FaultDecoder>> {
        match reduction.filter(|combiner| combiner.program.usage.can_fault) {
            Some(combiner) => Some(Arc::new(ReductionFaults(&self.program, combiner))),
            None => self.outermost(proved).usage.can_fault.then(|| self.program.clone() as _),
        }
    }
}
