//! NVIDIA's instructions for tiles, as functions. [`TensorOp`] says what each does.

use super::share::List;
use crate::{
    Cell,
    compiler::{
        intrinsic::{Intrinsic, TensorOp, TileIntrinsic},
        ir::TensorInput,
    },
    linear::Scalar,
};
use guanaco_macros::builtin;

/// Each takes a tuple of its operands, and then one with the earlier value of each result.
macro_rules! instructions {
    ($($name:ident [$($generics:tt)*] ($($param:ty),*) -> $result:ty = $op:expr;)*) => { $(
        #[builtin]
        pub(super) fn $name<$($generics)*>($(_: $param),*) -> $result {
            intrinsic!(Intrinsic::Tile(TileIntrinsic::Tensor($op)))
        }
    )* };
}

/// The twins are described for every type, but only those that have one reach these instructions.
fn input<T: Scalar>() -> TensorInput {
    T::__TENSOR_INPUT.unwrap_or(TensorInput::F64)
}

instructions! {
    address [T] (&Cell<T>, (), usize) -> (usize,) = TensorOp::Address;
    copy [T] (&Cell<T>, (usize, usize, usize), ()) -> () = TensorOp::Copy;
    commit_copies [] ((), ()) -> () = TensorOp::CommitCopies;
    await_copies [] (usize, ()) -> () = TensorOp::AwaitCopies;
    publish [] ((), ()) -> () = TensorOp::Publish;
    load_matrices [] ((usize, bool), [u32; 4]) -> (u32, u32, u32, u32) = TensorOp::LoadMatrices;
    warp_product [T: Scalar, Parts] (Parts, List<T::Sum>) -> List<T::Sum> =
        TensorOp::WarpProduct(input::<T>());
    start_group_products [] ((), ()) -> () = TensorOp::StartGroupProducts;
    group_product [T: Scalar] (([usize; 2], [bool; 2]), List<T::Sum>) -> List<T::Sum> =
        TensorOp::GroupProduct(input::<T>());
    commit_group_products [] ((), ()) -> () = TensorOp::CommitGroupProducts;
    await_group_products [Sums] (usize, Sums) -> Sums = TensorOp::AwaitGroupProducts;
}
