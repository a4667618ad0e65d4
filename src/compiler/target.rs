//! What the compiler must know of a device, and what it hands to the device's own compiler.

/// The `u64` words of a fault record. A kernel claims the record by changing the low 32 bits of
/// the first word from zero, and then fills in the others.
pub(crate) const FAULT_WORDS: usize = 8;

/// The language of generated source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Dialect {
    Cuda,
    OpenCl,
}

/// How generated code reaches the other lanes of a warp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Warps {
    /// Every thread is a warp of its own.
    Single,
    /// NVIDIA's warps of 32, through inline PTX in either dialect.
    Ptx,
}

impl Warps {
    pub fn size(self) -> usize {
        if self == Self::Ptx { 32 } else { 1 }
    }
}

/// Everything about a device that changes generated source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    pub dialect: Dialect,
    pub warps: Warps,
    /// The device is a CPU, whose threads want runs of neighbouring elements.
    pub is_cpu: bool,
    /// Its compiler may repeat a load after a barrier, and so read a later value, unless the load is
    /// volatile. PoCL 7 does (pocl/pocl#2269).
    pub repeats_loads: bool,
}

impl Target {
    pub fn gpu(dialect: Dialect, warps: Warps) -> Self {
        Self { dialect, warps, is_cpu: false, repeats_loads: false }
    }

    /// Whether a block of several threads must have several along the driver's first axis. If it has
    /// only one there, PoCL 3 runs the block's first thread twice in some kernels with a barrier.
    pub fn needs_wide_blocks(self) -> bool {
        self.warps == Warps::Single
    }

    /// The axis of a block kernel that trades places with the last one, in what the driver sees.
    pub fn leading_axis(self, threads: [usize; 3]) -> usize {
        threads.iter().rposition(|&len| len > 1).filter(|_| self.needs_wide_blocks()).unwrap_or(2)
    }
}

/// One translation unit with one entry point.
#[derive(Debug)]
pub(crate) struct Source {
    pub text: String,
    pub entry: String,
    /// Allows contraction to FMA, and inexact division and square root.
    pub fast_math: bool,
    pub thread_bytes: ThreadBytes,
}

impl Source {
    /// Source with exact arithmetic, whose threads keep nothing of any size.
    pub fn plain(text: String, entry: String) -> Self {
        Self { text, entry, fast_math: false, thread_bytes: ThreadBytes::default() }
    }
}

/// The memory that a thread needs for itself.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ThreadBytes {
    pub arrays: usize,
    /// What it keeps across barriers, with each version of a value counted.
    pub kept: usize,
}
