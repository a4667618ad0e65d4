//! The methods of [`Tile`] on a device, where it is the [`List`] of a thread's share.

use super::{
    MatrixView, Tile,
    matrix::{MatrixRecord, record_of},
    plan::{Factors, Pipeline, Spread, check_extent},
    product::add_product,
    share::{List, thread},
    storing::store_share,
};
use crate::{
    Cells, Element, Shared, Thread,
    compiler::{
        intrinsic::{Intrinsic, TileIntrinsic},
        tiling::TileNeeds,
    },
    kernel::{map_words, window::at_offset},
    library::{mirrors::CloneTwin, pretend, state, state_mut},
    linear::Scalar,
    twin::Data,
};
use guanaco_macros::builtin;

#[builtin]
fn spread<const M: usize, const N: usize>() -> Spread {
    intrinsic!({
        const { check_extent(M, N) };
        let plan = |tiling| Spread::new([M, N], tiling).__constant();
        Intrinsic::Tile(TileIntrinsic::Plan { plan, needs: TileNeeds::NONE })
    })
}

#[builtin]
fn pipeline<T: Scalar, const M: usize, const N: usize, const IS_FAST: bool>() -> Pipeline {
    intrinsic!({
        let plan = |tiling| Pipeline::new([M, N], factors::<T>(IS_FAST), tiling).__constant();
        Intrinsic::Tile(TileIntrinsic::Plan { plan, needs: factors::<T>(IS_FAST).needs() })
    })
}

fn factors<T: Scalar>(is_fast: bool) -> Factors {
    let (bytes, sum_bytes) = (size_of::<T>(), size_of::<T::Sum>());
    Factors { bytes, sum_bytes, input: T::__TENSOR_INPUT.filter(|_| is_fast || bytes < sum_bytes) }
}

#[builtin]
impl<T: Element, const M: usize, const N: usize> Tile<T, M, N> {
    pub fn fill<const D: usize>(t: Thread<D>, value: T) -> Self {
        check_same(spread::<M, N>(), value);
        t.sync();
        pretend(spread::<M, N>().share(|_, _| value))
    }

    pub fn load<'a, S: Into<MatrixView<'a, T>>, const D: usize>(
        _: Thread<D>,
        from: S,
        padding: T,
    ) -> Self {
        let from: MatrixView<T> = from.into();
        pretend(load::<T>(spread::<M, N>(), pretend(from), padding))
    }

    pub fn store<const D: usize>(&self, _: Thread<D>, to: Cells<T, 2>) {
        store::<T>(spread::<M, N>(), state(self), record_of(pretend(to), false));
    }

    pub fn store_shared<const D: usize>(&self, _: Thread<D>, to: Shared<T, 2>) {
        store::<T>(spread::<M, N>(), state(self), record_of(pretend(to), true));
    }

    pub fn multiply_add<'a, I, L, R, const D: usize>(&mut self, _: Thread<D>, a: L, b: R)
    where
        I: Scalar<Sum = T>,
        L: Into<MatrixView<'a, I>>,
        R: Into<MatrixView<'a, I>>,
    {
        let plan = pipeline::<I, M, N, false>();
        multiply_add::<I>(state_mut(self), spread::<M, N>(), plan, a.into(), b.into());
    }

    pub fn fast_multiply_add<'a, I, L, R, const D: usize>(&mut self, _: Thread<D>, a: L, b: R)
    where
        I: Scalar<Sum = T>,
        L: Into<MatrixView<'a, I>>,
        R: Into<MatrixView<'a, I>>,
    {
        let plan = pipeline::<I, M, N, true>();
        multiply_add::<I>(state_mut(self), spread::<M, N>(), plan, a.into(), b.into());
    }

    pub fn map<U: Element, F: Fn(T) -> U>(&self, change: F) -> Tile<U, M, N> {
        self.map_indexed(|_, value| change(value))
    }

    pub fn map_indexed<U: Element, F: Fn([usize; 2], T) -> U>(&self, change: F) -> Tile<U, M, N> {
        let own: &List<T> = state(self);
        pretend(spread::<M, N>().share(|slot, at| change(at, own.item(slot))))
    }

    pub fn zip_map<U: Element, V: Element, F: Fn(T, U) -> V>(
        &self,
        other: &Tile<U, M, N>,
        combine: F,
    ) -> Tile<V, M, N> {
        let (own, other): (&List<T>, &List<U>) = (state(self), state(other));
        pretend(spread::<M, N>().share(|slot, _| combine(own.item(slot), other.item(slot))))
    }
}

#[builtin]
impl<T: Element, const M: usize, const N: usize> CloneTwin for Tile<T, M, N> {
    fn clone(&self) -> Self {
        intrinsic!(Intrinsic::Read)
    }
}

/// On `CpuChecked`, faults unless all threads have the same `arguments`. A barrier must follow.
#[builtin]
fn check_same<T: Element>(spread: Spread, arguments: T) {
    if !spread.is_checked {
        return;
    }
    let digest = |value: T| {
        let mut digest = 0_u64;
        map_words(value, |word| {
            digest = (digest + u64::from(word)) * 0x9e37_79b9_7f4a_7c15;
            word
        });
        digest
    };
    let first: Shared<u64> = thread().shared([1]);
    if thread().thread_rank() == 0 {
        first[0].set(digest(arguments));
    }
    thread().sync();
    assert!(
        first[0].get() == digest(arguments),
        "a tile gets other arguments here than in the block's first thread; all must give the same"
    );
}

#[builtin]
fn check_fit(spread: Spread, [height, width]: [usize; 2]) {
    let [rows, columns] = spread.extent;
    assert!(
        (height <= rows) & (width <= columns),
        "extent [{height}, {width}] does not fit a tile of [{rows}, {columns}]; cut it with `window`"
    );
}

#[builtin]
fn multiply_add<'a, T: Scalar>(
    sums: &mut List<T::Sum>,
    spread: Spread,
    plan: Pipeline,
    a: MatrixView<'a, T>,
    b: MatrixView<'a, T>,
) {
    let (a, b): (MatrixRecord<T>, MatrixRecord<T>) = (pretend(a), pretend(b));
    let ([height, depth], [rows, width]) = (a.rows_and_columns(), b.rows_and_columns());
    assert!(depth == rows, "cannot multiply extents [{height}, {depth}] and [{rows}, {width}]");
    check_fit(spread, [height, width]);
    check_same(spread, [a.identity(), b.identity()]);
    add_product(sums, spread, plan, [a, b]);
}

#[builtin]
fn load<T: Element>(spread: Spread, from: MatrixRecord<'_, T>, padding: T) -> List<T> {
    let [height, width] = from.rows_and_columns();
    check_fit(spread, [height, width]);
    check_same(spread, (from.identity(), padding));
    thread().sync();
    let share = spread.share(|_, [y, x]| {
        let offset = from.offset(if from.is_transposed { [x, y] } else { [y, x] });
        if (y < height) & (x < width) { at_offset(from.first, offset).get() } else { padding }
    });
    thread().sync();
    share
}

#[builtin]
fn store<T: Element>(spread: Spread, share: &List<T>, to: MatrixRecord<'_, T>) {
    check_fit(spread, to.extent);
    check_same(spread, to.identity());
    thread().sync();
    store_share(spread, share, &to);
    thread().sync();
}
