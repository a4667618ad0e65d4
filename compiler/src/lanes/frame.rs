//! The layout of a *frame*, the memory that one call of generated code works in. The constants are
//! byte offsets, and the first part is `u64` words.

/// The address of the launch's words. `BASES` is that of an array with the start of each region's
/// allocation.
pub const WORDS: usize = 0;
pub const BASES: usize = 8;
/// The address of a `u32` that is not zero once any thread of the launch has faulted.
pub const ALARM: usize = 16;
/// For the caller's own use in a [`Helper`](super::Helper).
pub const CONTEXT: usize = 24;

/// The indices or blocks to run: a plane, and ranges of rows and columns that are not empty.
pub const PLANE: usize = 32;
pub const ROWS: [usize; 2] = [40, 48];
pub const COLUMNS: [usize; 2] = [56, 64];

/// For a reduction: the first total to combine, how many there are, and the total that gets the
/// result.
pub const FIRST_TOTAL: usize = 72;
pub const TOTALS: usize = 80;
pub const RESULT: usize = 88;

/// The four words that a helper takes. It leaves its result in the first.
pub const CALL: usize = 96;
/// A short [`Record`](crate::abi::Record). Code that faults fills it in and returns at once.
pub const FAULT: usize = 128;

/// Scratch memory for reading vectors lane by lane. Each row holds one 64-bit value for each lane.
pub(super) const SCRATCH: usize = 256;
pub(super) const SCRATCH_ROW: usize = 8 * super::MOST_LANES;
pub(super) const SCRATCH_ROWS: usize = 8;

/// The kernel's workspace. A block's shared memory comes after it.
pub const WORKSPACE: usize = SCRATCH + SCRATCH_ROWS * SCRATCH_ROW;
/// The room around the workspace and shared memory. A load there has no mask, so an inactive lane
/// may read this far past either end.
pub const PADDING: usize = 4 * SCRATCH_ROW;
