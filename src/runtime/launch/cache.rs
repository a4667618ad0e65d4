//! The kernel cache in memory: each kernel's program, and the functions that devices built from it.

use super::{
    builds::Builds, cpu::Codes, dump::dump, messages::WithOperator, proofs::Proofs,
    recent::RecentGrids,
};
use crate::{
    backend::{
        Aspect,
        launch::{Decoder, Function},
    },
    compiler::{
        Combiner, Program, Purpose, Routine, Variant,
        inputs::{Known, Pattern},
        ir::{FenceScope, Stmt},
        numbering::Numbering,
        stopwatch::Lap,
        tiling::Tiling,
        types::Type,
    },
    error::{Error, Result},
    host::{Total, catch_fault},
    kernel::{Definition, Kernel},
    library::{exact, subnormal},
    runtime::{DeviceState, profile::Identity},
    stack::{USUAL_BYTES, on_stack},
};
use once_cell::sync::OnceCell;
use parking_lot::{Mutex, RwLock};
use std::{
    any::TypeId,
    cell::Cell,
    collections::HashMap,
    ops::Range,
    sync::{Arc, LazyLock},
    time::Instant,
};

/// A kernel's type, and the devices and launches that it is lowered for.
type Key = (TypeId, Purpose, Pattern);

/// A device, as it is since its last reset, and a form of the kernel.
#[derive(Clone, Copy, PartialEq)]
struct VariantKey {
    device: usize,
    generation: u64,
    variant: Variant,
}

/// All that has been made of one kernel.
pub(crate) struct KernelCache {
    pub program: Arc<Program>,
    pub(in crate::runtime) identity: Identity,
    /// When it was lowered, until a profile has taken note.
    pub(in crate::runtime) lowering: Mutex<Option<Range<Instant>>>,
    /// A joined kernel has its first member's, and is never lowered again.
    made_by: (Key, &'static Definition),
    pub(super) proofs: Proofs,
    pub(super) recent: RecentGrids,
    pub(super) codes: Codes,
    combiner: OnceCell<Combiner>,
    functions: Builds<VariantKey, Arc<dyn Function>>,
}

/// A program has as many kernels as its source does, each for a few patterns, so they are kept for good.
static KERNELS: LazyLock<RwLock<HashMap<Key, &'static OnceCell<KernelCache>>>> =
    LazyLock::new(RwLock::default);

/// Joined kernels are kept too, so that a graph which is recorded again compiles nothing. They are
/// sorted by their recipes.
static JOINED: Mutex<Vec<(Vec<usize>, &'static KernelCache)>> = Mutex::new(Vec::new());
/// A program could make ever new ones. Past this many, kernels stay apart.
const MOST_JOINED: usize = 1024;

impl KernelCache {
    /// The kernel for a device's compiler.
    pub fn of<K: Kernel>() -> Result<&'static Self> {
        Self::lowered::<K>(Purpose::Device)
    }

    /// Lowers a kernel on first use.
    pub fn lowered<K: Kernel>(purpose: Purpose) -> Result<&'static Self> {
        Self::knowing(Definition::of::<K>(), purpose, Known::default())
    }

    /// The same, for launches that may give a `Const`, or `None` for some parameters.
    #[inline]
    pub fn knowing(
        kernel: &'static Definition,
        purpose: Purpose,
        known: Known,
    ) -> Result<&'static Self> {
        Self::cached((kernel.id, purpose, Pattern { known, ..Pattern::default() }), kernel)
    }

    /// The same kernel for launches over ranges. Only one with an `Idx` needs lowering again.
    pub(super) fn numbered(&'static self, numbering: Option<Numbering>) -> Result<&'static Self> {
        if numbering.is_none() || !self.program.signature.has_index() {
            return Ok(self);
        }
        let ((id, purpose, pattern), kernel) = self.made_by;
        Self::cached((id, purpose, Pattern { numbering, ..pattern }), kernel)
    }

    /// The same kernel with its matrix tiles spread for a launch.
    pub(super) fn tiled(&'static self, tiling: Tiling) -> Result<&'static Self> {
        let ((id, purpose, pattern), kernel) = self.made_by;
        Self::cached((id, purpose, Pattern { tiling: Some(tiling), ..pattern }), kernel)
    }

    /// A thread's recent kernels take no lock.
    fn cached(key: Key, kernel: &'static Definition) -> Result<&'static Self> {
        type Recent = Cell<Option<(Key, &'static KernelCache)>>;
        thread_local!(static RECENT: [Recent; 31] = const { [const { Cell::new(None) }; 31] });
        RECENT.with(|recent| {
            // Each kernel has a `callee` of its own, whose address is a free hash.
            let Pattern { known: Known { absent, constants }, numbering, tiling } = key.2;
            let hash = (kernel.callee as usize ^ absent as usize ^ constants.as_ptr().addr())
                .wrapping_add((numbering.is_some() || tiling.is_some()).into());
            let slot = &recent[hash % recent.len()];
            match slot.get() {
                Some((known, cache)) if known == key => Ok(cache),
                _ => Self::shared(key, kernel).inspect(|found| slot.set(Some((key, found)))),
            }
        })
    }

    #[cold]
    fn shared(key: Key, kernel: &'static Definition) -> Result<&'static Self> {
        let known = KERNELS.read().get(&key).copied();
        let slot = known.unwrap_or_else(|| {
            *KERNELS.write().entry(key).or_insert_with(|| Box::leak(Box::default()))
        });
        slot.get_or_try_init(|| {
            let (start, path) = (Instant::now(), (kernel.path)());
            let identity = Identity { id: kernel.id, path, members: &[] };
            Ok(Self::new(kernel.lower(key.1, key.2)?, identity, start, (key, kernel)))
        })
    }

    fn new(
        program: Program,
        identity: Identity,
        start: Instant,
        made_by: (Key, &'static Definition),
    ) -> Self {
        Self {
            program: Arc::new(program),
            identity,
            lowering: Mutex::new(Some(start..Instant::now())),
            made_by,
            proofs: Proofs::default(),
            recent: RecentGrids::default(),
            codes: Codes::default(),
            combiner: OnceCell::new(),
            functions: Builds::default(),
        }
    }

    /// The kernel that `join` makes of these `members`, given a name. `recipe` is all that it depends on.
    pub(super) fn joined(
        recipe: Vec<usize>,
        members: &[&'static Self],
        join: &dyn Fn(&'static str) -> Result<Program>,
    ) -> Result<&'static Self> {
        let mut all = JOINED.lock();
        let place = match all.binary_search_by_key(&&recipe, |own| &own.0) {
            Ok(known) => return Ok(all[known].1),
            Err(_) if all.len() == MOST_JOINED => {
                return Err(Error::unsupported("too many joined kernels"));
            }
            Err(place) => place,
        };
        let (start, first) = (Instant::now(), members[0]);
        let name = match members.len() - 1 {
            0 => first.program.name,
            more => format!("{} and {more} more", first.program.name).leak(),
        };
        let members = Vec::from_iter(members.iter().map(|own| own.identity)).leak();
        let identity = Identity { members, ..first.identity };
        let joined = &*Box::leak(Box::new(Self::new(join(name)?, identity, start, first.made_by)));
        all.insert(place, (recipe, joined));
        Ok(joined)
    }

    /// Drops all that was built for the device with this id, since that keeps its context alive.
    pub(in crate::runtime) fn forget_device(device: usize) {
        let mut kernels = Vec::from_iter(KERNELS.read().values().filter_map(|&slot| slot.get()));
        kernels.extend(JOINED.lock().iter().map(|own| own.1));
        for kernel in kernels {
            kernel.recent.forget_device(device);
            kernel.functions.remove(&|key| key.device == device);
        }
    }

    #[cfg(all(test, not(shuttle)))]
    pub(in crate::runtime) fn functions(&self) -> Vec<Arc<dyn Function>> {
        self.functions.values()
    }

    /// The joined kernels whose only member is this one.
    #[cfg(all(test, not(shuttle)))]
    pub(in crate::runtime) fn alone_in_graphs(&self) -> Vec<&'static Self> {
        let all = JOINED.lock();
        all.iter().map(|own| own.1).filter(|own| own.identity.members == [self.identity]).collect()
    }

    /// This kernel, which combines its two arguments, as the operator of a reduction.
    pub fn combiner(
        &'static self,
        bytes: usize,
        is_orderless: bool,
        identity: fn() -> Total,
    ) -> Result<&'static Combiner> {
        let identity = || {
            let mut total = Total::new();
            match catch_fault(&false.into(), || total = identity()) {
                Some((place, why)) => Err(self.program.fault(place, &why)),
                None => Ok(total.into_vec()),
            }
        };
        self.combiner
            .get_or_try_init(|| Combiner::new(&self.program, bytes, is_orderless, identity))
    }

    /// Says why the device cannot run the kernel, if it cannot.
    #[inline]
    pub(super) fn check_aspects(&self, device: &DeviceState) -> Result<()> {
        let (usage, properties) = (self.program.usage(), device.properties());
        let needs = [
            (usage.uses_f64, Aspect::Fp64, "uses `f64`"),
            (usage.uses_atomics64, Aspect::Atomics64, "uses 64-bit atomics"),
        ];
        match needs.into_iter().find(|&(is_needed, aspect, _)| is_needed && !properties.has(aspect))
        {
            Some((_, aspect, why)) => Err(properties
                .lacks(&format!("`Aspect::{aspect:?}`, and kernel `{}` {why}", self.program.name))),
            None => Ok(()),
        }
    }

    pub(super) fn function(
        &self,
        device: &DeviceState,
        variant: Variant,
    ) -> Result<Arc<dyn Function>> {
        let key = VariantKey { device: device.id(), generation: device.generation(), variant };
        self.functions.get(&key).map_or_else(|| self.build(device, key), Ok)
    }

    #[cold]
    fn build(&self, device: &DeviceState, key: VariantKey) -> Result<Arc<dyn Function>> {
        let is_fence = |stmt: &Stmt| matches!(stmt, Stmt::Fence { scope: FenceScope::Device });
        if !key.variant.specialisation.target.features.device_fence
            && self.program.kernel().contains(&is_fence)
        {
            let name = self.program.name;
            return Err(device.properties().lacks(&format!(
                "a fence that other blocks heed, and kernel `{name}` calls `fence_device`; split it into two launches"
            )));
        }
        self.functions.remove(&|own| own.device == key.device && own.generation != key.generation);
        let build = || {
            let _lap = Lap::start();
            dump(&self.program, key.variant)?;
            let compiled = key.variant.compile(&self.program, exact_arithmetic)?;
            #[cfg(feature = "testing")]
            if let Some(device) = crate::backend::simulated::Simulated::behind(device.backend()) {
                return Ok(device.load(self.program.clone(), key.variant, &compiled.1.history));
            }
            device.build(&compiled.0)
        };
        // Drivers' compilers recurse, and so does dropping IR.
        self.functions.build_once(key, || on_stack(USUAL_BYTES, build)?)
    }

    pub(super) fn fault_decoder(&'static self, variant: Variant) -> Option<Arc<dyn Decoder>> {
        variant.record().map(|_| match variant.specialisation.reduction {
            Some(combiner) => Arc::new(WithOperator(&self.program, combiner.program)) as _,
            None => self.program.clone() as _,
        })
    }
}

pub(crate) fn exact_arithmetic(routine: Routine) -> Result<&'static Program> {
    let kernel = match routine {
        Routine::Add => KernelCache::of::<subnormal::add>(),
        Routine::Multiply => KernelCache::of::<subnormal::multiply>(),
        Routine::MultiplyAdd(Type::F32) => KernelCache::of::<subnormal::multiply_add>(),
        Routine::MultiplyAdd(_) => KernelCache::of::<exact::double_multiply_add>(),
        Routine::Divide => KernelCache::of::<exact::divide>(),
        Routine::SquareRoot => KernelCache::of::<exact::square_root>(),
        Routine::Remainder(Type::F32) => KernelCache::of::<exact::remainder>(),
        Routine::Remainder(_) => KernelCache::of::<exact::double_remainder>(),
        Routine::NearestRemainder(Type::F32) => KernelCache::of::<exact::nearest_remainder<f32>>(),
        Routine::NearestRemainder(_) => KernelCache::of::<exact::nearest_remainder<f64>>(),
    };
    Ok(&kernel?.program)
}
