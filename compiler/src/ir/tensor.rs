//! The instructions of NVIDIA's tensor cores, and of the copies that feed them.
//!
//! A *place* is a byte offset into the staging area, with which shared memory starts. No pass looks
//! into these: `src/linear/tile` keeps them in bounds and in order.

use super::Space;

/// What tensor cores multiply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TensorInput {
    F16,
    Bf16,
    /// An `f32` of which only the first 10 bits after the point count.
    Tf32,
    I8,
    F64,
}

/// Each takes the operands that it names, and then the earlier value of each of its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TensorOp {
    /// Takes an offset into the memory, and gives its address.
    Address,
    /// Takes an offset into the memory, a place, a constant size of 4, 8 or 16, and how many of those
    /// bytes are to be read. The rest become zeros. It goes on in the background.
    Copy,
    /// Makes a batch of this thread's copies since the last one.
    CommitCopies,
    /// Takes a constant, and waits until no more batches than that are under way.
    AwaitCopies,
    /// Makes this thread's writes visible to the products of a *group*: four warps that multiply
    /// together.
    Publish,
    /// Takes a place, and a constant that says whether to transpose. A warp loads four matrices of
    /// 8 rows of 16 bytes, and each lane names one row.
    LoadMatrices,
    /// Takes a lane's parts of two matrices. A warp adds their product to 16 by 8 sums.
    WarpProduct(TensorInput),
    /// Lets a group's products see the registers that this thread has written.
    StartGroupProducts,
    /// Takes the places of two matrices, and for each a constant that says whether it is transposed.
    /// Four warps start to add their product to 64 rows of sums.
    GroupProduct(TensorInput),
    /// Makes a batch of this group's products since the last one.
    CommitGroupProducts,
    /// Takes a constant, and waits until no more batches than that are under way. Sums that pass through
    /// it are then safe to read.
    AwaitGroupProducts,
}

/// A [`TensorOp`], with the memory that it reads if that is not the staging area.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tensor {
    pub op: TensorOp,
    pub memory: Option<Space>,
}
