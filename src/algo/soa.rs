//! What `#[derive(Soa)]` gives its buffers: the operations on all fields as one.

#![allow(missing_docs, reason = "the derive documents its methods")]

use crate::{
    Acc, Buffer, Commands, Device, Element, Error, Extent, Flag, Idx, Integer, Number, Queue,
    QueueKind, Region, Result, kernel,
};

/// A struct whose fields are stored apart, with the types that the derive has made for it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not stored field by field",
    note = "the type of a field with #[soa(nested)] needs #[derive(Soa)] too"
)]
pub trait Soa: Element {
    type Buffers<A: Acc, const D: usize>;
    type Ref<'a>;
    type Mut<'a>;
    type Slices<'a>;
    type Cells<'a>;
    type Views<'a, const D: usize>;
}

/// A buffer, or a struct of `Columns`.
pub trait Columns<A: Acc, const D: usize>: Sized {
    type Row: Element;

    /// Without `rows` it is all zeros.
    fn allocate(
        device: &Device<A>,
        extent: [usize; D],
        rows: Option<&dyn Fn(usize) -> Self::Row>,
    ) -> Result<Self>;

    /// All columns must have one extent.
    fn rows(&self) -> Result<Vec<Self::Row>>;

    fn extents(&self, visit: &mut dyn FnMut([usize; D]));

    fn rebuilt(&self, step: &impl Step<A, D>) -> Result<Self>;

    fn copy(&mut self, queue: &impl Commands<A>, from: &Self) -> Result<()>;
}

/// Makes a new buffer from an old one.
pub trait Step<A: Acc, const D: usize> {
    fn apply<T: Element>(&self, old: &Region<T, A, D>) -> Result<Buffer<T, A, D>>;
}

impl<T: Element, A: Acc, const D: usize> Columns<A, D> for Buffer<T, A, D> {
    type Row = T;

    fn allocate(
        device: &Device<A>,
        extent: [usize; D],
        rows: Option<&dyn Fn(usize) -> T>,
    ) -> Result<Self> {
        let Some(rows) = rows else { return Self::zeros(device, extent) };
        let len = if extent.contains(&0) { 0 } else { extent.iter().product() };
        Self::from_shape(device, extent, &Vec::from_iter((0..len).map(rows)))
    }

    fn rows(&self) -> Result<Vec<T>> {
        self.to_vec()
    }

    fn extents(&self, visit: &mut dyn FnMut([usize; D])) {
        visit(self.extent());
    }

    fn rebuilt(&self, step: &impl Step<A, D>) -> Result<Self> {
        step.apply(self)
    }

    fn copy(&mut self, queue: &impl Commands<A>, from: &Self) -> Result<()> {
        queue.copy(self, from)
    }
}

/// [`Columns::allocate`] for one field of `rows`.
pub fn allocate_part<R, C: Columns<A, D>, A: Acc, const D: usize>(
    device: &Device<A>,
    extent: [usize; D],
    rows: Option<&dyn Fn(usize) -> R>,
    field: fn(R) -> C::Row,
) -> Result<C> {
    match rows {
        Some(rows) => C::allocate(device, extent, Some(&|at| field(rows(at)))),
        None => C::allocate(device, extent, None),
    }
}

pub fn first_extent<A: Acc, const D: usize>(columns: &impl Columns<A, D>) -> [usize; D] {
    let mut first = None;
    columns.extents(&mut |extent| first = first.or(Some(extent)));
    first.unwrap_or([0; D])
}

pub fn first_len<A: Acc, const D: usize>(columns: &impl Columns<A, D>) -> usize {
    count(&first_extent(columns))
}

/// It saturates.
fn count(extent: &[usize]) -> usize {
    extent.iter().fold(1, |count, &len| count.saturating_mul(len))
}

/// The fields are public, so one may have been replaced by a buffer of another extent.
fn common_extent<A: Acc, const D: usize>(columns: &impl Columns<A, D>) -> Result<[usize; D]> {
    let (first, mut other) = (first_extent(columns), None);
    columns.extents(&mut |extent| other = other.or(Some(extent).filter(|own| *own != first)));
    other.map_or(Ok(first), |other| Err(crate::queue::ragged(&first, &other)))
}

pub fn zeros<C: Columns<A, D>, A: Acc, const D: usize>(
    device: &Device<A>,
    extent: impl Extent<D>,
) -> Result<C> {
    C::allocate(device, extent.lengths(), None)
}

pub fn from_shape<C: Columns<A, D>, A: Acc, const D: usize>(
    device: &Device<A>,
    extent: impl Extent<D>,
    rows: &[C::Row],
) -> Result<C> {
    let (extent, len) = (extent.lengths(), rows.len());
    if count(&extent) != len {
        return Err(Error::invalid(format!(
            "{len} rows do not fill extent {extent:?}; give one for each index"
        )));
    }
    C::allocate(device, extent, Some(&|at| rows[at]))
}

pub fn to_vec<C: Columns<A, D>, A: Acc, const D: usize>(columns: &C) -> Result<Vec<C::Row>> {
    common_extent(columns).and_then(|_| columns.rows())
}

pub fn copy<C: Columns<A, D>, A: Acc, const D: usize>(
    to: &mut C,
    queue: &impl Commands<A>,
    from: &C,
) -> Result<()> {
    // Then the first field's copy refuses unequal extents, before anything is written.
    common_extent(to).and(common_extent(from)).and_then(|_| to.copy(queue, from))
}

/// The buffers stay as they are unless every new one could be made.
fn rebuild<C: Columns<A, 1>, A: Acc>(columns: &mut C, step: &impl Step<A, 1>) -> Result<()> {
    common_extent(columns)?;
    *columns = columns.rebuilt(step)?;
    Ok(())
}

struct Resize<'a, A: Acc, K: QueueKind>(&'a Queue<A, K>, usize);

impl<A: Acc, K: QueueKind> Step<A, 1> for Resize<'_, A, K> {
    fn apply<T: Element>(&self, old: &Region<T, A>) -> Result<Buffer<T, A>> {
        let Self(queue, len) = *self;
        let (mut new, kept) = (queue.allocator().kind(old.kind()).zeros(len)?, len.min(old.len()));
        queue.copy(&mut *new.slice_mut(..kept)?, &*old.slice(..kept)?)?;
        Ok(new)
    }
}

pub fn resize<A: Acc>(
    columns: &mut impl Columns<A, 1>,
    queue: &Queue<A, impl QueueKind>,
    len: usize,
) -> Result<()> {
    rebuild(columns, &Resize(queue, len))
}

#[kernel(library)]
fn permute_field<T: Element, I: Integer>(to: &mut T, order: &I, from: &[T]) {
    *to = from[usize::of(*order)];
}

struct Permute<'a, I, A: Acc, K: QueueKind>(&'a Queue<A, K>, &'a Region<I, A>);

impl<I: Integer, A: Acc, K: QueueKind> Step<A, 1> for Permute<'_, I, A, K> {
    fn apply<T: Element>(&self, old: &Region<T, A>) -> Result<Buffer<T, A>> {
        let Self(queue, order) = *self;
        let mut new = queue.allocator().kind(old.kind()).unspecified(order.len())?;
        queue.for_each(permute_field::bind(&mut new, order, old))?;
        Ok(new)
    }
}

pub fn permute<A: Acc>(
    columns: &mut impl Columns<A, 1>,
    queue: &Queue<A, impl QueueKind>,
    order: &Region<impl Integer, A>,
) -> Result<()> {
    rebuild(columns, &Permute(queue, order))
}

#[kernel(library)]
fn number_rows(Idx([i]): Idx, row: &mut usize) {
    *row = i;
}

/// It selects the numbers of the rows once, so that each field costs only a gather.
pub fn retain<A: Acc>(
    columns: &mut impl Columns<A, 1>,
    queue: &Queue<A, impl QueueKind>,
    keep: &Region<impl Flag, A>,
) -> Result<()> {
    let [len] = common_extent(columns)?;
    let mut rows = queue.allocator().unspecified(len)?;
    let mut kept = queue.allocator().unspecified(len)?;
    queue.for_each(number_rows::bind(&mut rows))?;
    let count = queue.select(&mut kept, &rows, keep)?;
    permute(columns, queue, &*kept.slice(..count)?)
}
