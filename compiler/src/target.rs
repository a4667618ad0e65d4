//! What the compiler must know of a device. A back end states these facts, and nothing above it
//! asks whose device that is.

use super::tiling::MatrixUnit;

/// The language of generated source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Cuda,
    OpenCl,
}

/// Everything about a device that changes generated source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub language: Language,
    /// More than 1 needs [`Features::inline_ptx`] or [`Features::sub_groups`]. A back end states the
    /// preferred size, and a launch may ask for another.
    pub warp_size: usize,
    pub features: Features,
    pub quirks: Quirks,
    pub tuning: Tuning,
}

/// What a device can do. `legalise` and `phases` make up for what it cannot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features {
    /// Its compiler takes PTX in `asm` statements.
    pub inline_ptx: bool,
    /// Its warps are OpenCL's sub-groups.
    pub sub_groups: Option<SubGroups>,
    /// A barrier or warp operation does not wait for a thread that has ended.
    pub threads_may_leave_barriers: bool,
    /// A block that has started keeps running, so a later one may wait for it.
    pub blocks_make_progress: bool,
    /// It has a barrier that counts threads.
    pub counting_barrier: bool,
    /// `/`, `sqrt` and `%` of `f32` are correctly rounded.
    pub exact_division: bool,
    /// It keeps subnormal `f32` values.
    pub subnormals: bool,
    /// It has a fence that orders memory for other blocks too. No pass can emulate that.
    pub device_fence: bool,
    /// A grid may have 2^32 threads or more along an axis.
    pub wide_grids: bool,
    /// The most bytes of an entry point's parameters, if that is less than the language allows a kernel.
    pub parameter_bytes: Option<u16>,
    /// Its `fmin` and `fmax` take -0 to be less than +0.
    pub orders_zeros: bool,
    pub atomic_add_f32: bool,
    pub atomic_add_f64: bool,
    /// It has the atomic minimum, maximum and bit operations for 64 bits.
    pub all_atomics64: bool,
    /// What multiplies tiles, if it is a GPU.
    pub matrix_unit: MatrixUnit,
    /// Its tensor cores take 16 rows of `f64` at once, and not only 8.
    pub tall_f64_products: bool,
}

/// How OpenCL C reaches a device's sub-groups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SubGroups {
    pub shuffles: Shuffles,
    /// It has `cl_khr_subgroup_ballot`.
    pub has_ballot: bool,
    /// It has `cl_intel_required_subgroup_size`. If not, it has only one size.
    pub takes_required_size: bool,
    /// A quirk: a sub-group's barrier is one of the whole block. Its lanes run in step, so a fence will do.
    pub barriers_stop_the_block: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Shuffles {
    /// Those of `cl_khr_subgroup_shuffle`.
    #[default]
    Khronos,
    /// Those of `cl_intel_subgroups`.
    Intel,
    /// Clang's builtins for AMD's GPUs, which then serve for votes and barriers too.
    Amd,
}

/// Faults of a driver, which generated code works around. The back ends say which driver has which.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Quirks {
    /// It may repeat a load after a barrier, and so read a later value, unless the load is volatile.
    pub repeats_loads: bool,
    /// It may run a block's first thread twice, if it has barriers and one thread along its first axis.
    pub needs_wide_blocks: bool,
    /// It copies all later code for each branch around a barrier, and miscompiles many.
    pub fails_on_branches_around_barriers: bool,
    /// Its math library casts a NaN or a huge argument to an integer. If that turns out to be a
    /// constant, it takes the cast for undefined behaviour and drops the code around the call.
    pub casts_math_arguments: bool,
    /// It negates -32768 to 32768, in any arithmetic that it can narrow to 16 bits.
    pub widens_16_bit_negation: bool,
    /// Its atomic sum of `f32` flushes subnormals.
    pub flushes_atomic_sums: bool,
    /// It loses updates when it vectorises a loop that sets a private array at a computed index.
    pub vectorises_array_updates: bool,
    /// It vectorises a loop that adds up floats, and so adds them in another order.
    pub reorders_sums: bool,
    /// It assumes that a loop without effects ends, as C++ allows.
    pub drops_endless_loops: bool,
    /// Its compiler crashes if nested branches all end right at a barrier.
    pub crashes_on_merges_at_barriers: bool,
    /// It may drop a mask when it vectorises arithmetic on bytes.
    pub miscompiles_byte_vectors: bool,
    /// It simplifies arithmetic on floats as if they were real numbers.
    pub rewrites_arithmetic: bool,
    /// It takes the remainder of `f64` from a rounded quotient.
    pub rounds_f64_remainders: bool,
    /// It rounds the product in a fused multiply-add of `f64`.
    pub splits_f64_fma: bool,
    /// Its compiler corrupts the constant in a select between a constant and a number that was
    /// widened from 8 or 16 bits.
    pub narrows_choices: bool,
    /// Its compiler overruns an array if branches nest more than 80 deep.
    pub crashes_on_deep_branches: bool,
}

/// What is fast. None of it changes a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tuning {
    pub threads: Threads,
    /// It joins neighbouring accesses into one, if it is told how they are aligned.
    pub joins_accesses: bool,
    /// It takes little longer to compile many barriers than one.
    pub unrolls_barriers: bool,
    /// In a wider warp, a shuffle is quicker through shared memory.
    pub widest_quick_shuffle: u8,
    /// A launch of fewer indices or threads takes about as long whatever its code is like.
    pub least_tuned_positions: u32,
}

/// How a device runs the threads of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Threads {
    /// At once, as a GPU does.
    Parallel,
    /// In the lanes of one CPU core's vectors.
    InLanes,
    /// One after the other on a CPU core, so each wants a run of neighbouring elements.
    InTurn,
}

impl Target {
    /// A GPU with what the language promises.
    pub fn standard(language: Language) -> Self {
        let tuning = Tuning {
            threads: Threads::Parallel,
            joins_accesses: false,
            unrolls_barriers: true,
            widest_quick_shuffle: u8::MAX,
            least_tuned_positions: 1 << 14,
        };
        match language {
            Language::Cuda => Self {
                language,
                warp_size: 32,
                features: Features {
                    inline_ptx: true,
                    sub_groups: None,
                    threads_may_leave_barriers: true,
                    blocks_make_progress: true,
                    counting_barrier: true,
                    exact_division: true,
                    subnormals: true,
                    device_fence: true,
                    wide_grids: true,
                    parameter_bytes: None,
                    orders_zeros: true,
                    atomic_add_f32: true,
                    atomic_add_f64: true,
                    all_atomics64: true,
                    matrix_unit: MatrixUnit::Threads,
                    tall_f64_products: false,
                },
                quirks: Quirks {
                    widens_16_bit_negation: true,
                    flushes_atomic_sums: true,
                    drops_endless_loops: true,
                    ..Quirks::default()
                },
                tuning: Tuning { joins_accesses: true, ..tuning },
            },
            Language::OpenCl => Self {
                language,
                warp_size: 1,
                features: Features {
                    exact_division: true,
                    subnormals: true,
                    device_fence: true,
                    ..Features::default()
                },
                quirks: Quirks::default(),
                tuning,
            },
        }
    }

    /// Whether a launch of this many indices or threads is worth a proof and code of its own.
    pub fn tunes(self, positions: usize) -> bool {
        positions >= self.tuning.least_tuned_positions as usize
    }

    pub fn is_cpu(self) -> bool {
        self.tuning.threads != Threads::Parallel
    }

    pub fn matrix_unit(self) -> MatrixUnit {
        if self.is_cpu() { MatrixUnit::Lanes } else { self.features.matrix_unit }
    }

    /// The most blocks of these `threads` along each axis, on a device whose grid has these `limits`.
    #[inline]
    pub fn most_blocks(self, limits: [usize; 3], threads: [usize; 3]) -> [usize; 3] {
        let is_narrow = |axis: usize| limits[axis] as u64 * threads[axis] as u64 <= u32::MAX.into();
        std::array::from_fn(|axis| match self.features.wide_grids || is_narrow(axis) {
            true => limits[axis],
            false => (u32::MAX / threads[axis] as u32) as usize,
        })
    }

    /// The shared memory that a block kernel may need besides its own.
    pub fn reserved_shared_bytes(self) -> usize {
        let needs_none = self.features.counting_barrier && self.features.threads_may_leave_barriers;
        if needs_none { 0 } else { Self::MOST_RESERVED_SHARED_BYTES }
    }

    pub const MOST_RESERVED_SHARED_BYTES: usize = 32;

    /// The shared memory through which a block would shuffle, if it does so.
    pub fn shuffle_bytes(self, block: [usize; 3]) -> Option<usize> {
        (self.warp_size > self.tuning.widest_quick_shuffle.into())
            .then(|| 4 * block.iter().product::<usize>().next_multiple_of(self.warp_size))
    }

    /// The axes of a block kernel's grid or block, in the order that the driver gets them. Doing
    /// this twice gives the kernel's own again.
    pub fn arrange<T>(self, mut axes: [T; 3], threads: [usize; 3]) -> [T; 3] {
        if self.quirks.needs_wide_blocks {
            axes.swap(threads.iter().rposition(|&len| len > 1).unwrap_or(2), 2);
        }
        axes
    }
}
