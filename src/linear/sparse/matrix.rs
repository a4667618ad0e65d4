//! The matrix that users make, and its checks.

use super::{
    panels::{Layout, Panels},
    plan::{MOST_ROWS, Pass, plan},
};
use crate::{
    Error,
    algo::steps::Steps,
    linear::Scalar,
    prelude::*,
    queue::HasSink,
    runtime::{Sink, Span},
};
use std::{fmt, marker::PhantomData};

/// A sparse matrix in compressed sparse rows, for [`spmv`](crate::linear::Linear::spmv).
///
/// Row `i` has the entries `offsets[i]..offsets[i + 1]`, each with a column and a value. They may be
/// in any order, and two in one column add up. This pattern is checked once and then fixed, while the
/// [values](crate::linear::Linear::set_values) can change. They are `f32`, `f64`, `i32`, or a `Complex` of those floats.
///
/// ```
/// # use guanaco::prelude::*;
/// # let dev = Device::select("cpu-serial")?;
/// // | 1 0 2 |
/// // | 0 3 0 |
/// let a = CsrMatrix::from_slices(&dev, [2, 3], &[0, 2, 3], &[0, 2, 1], &[1.0_f32, 2.0, 3.0])?;
/// let (x, mut y) = (Buffer::from_slice(&dev, &[1.0, 10.0, 100.0])?, Buffer::zeros(&dev, 2)?);
/// Queue::non_blocking(&dev)?.spmv(&mut y, &a, &x)?;
/// assert_eq!(y.to_vec()?, [201.0, 30.0]);
/// # Ok::<(), guanaco::Error>(())
/// ```
pub struct CsrMatrix<T, A> {
    extent: [usize; 2],
    offsets: Buffer<u32, AnyAcc>,
    pub(super) columns: Buffer<u32, AnyAcc>,
    pub(super) format: Format<T>,
    tag: PhantomData<A>,
}

/// How the values are stored.
pub(super) enum Format<T> {
    Rows { values: Buffer<T, AnyAcc>, passes: Vec<Pass> },
    Panels(Panels<T>),
}

impl<T: Scalar<Sum = T>, A: Acc> CsrMatrix<T, A> {
    /// A copy of a matrix on the host, whose `extent` is its numbers of rows and columns.
    ///
    /// # Errors
    /// Those of [`from_regions`](Self::from_regions).
    pub fn from_slices(
        device: &Device<A>,
        extent: [usize; 2],
        offsets: &[u32],
        columns: &[u32],
        values: &[T],
    ) -> Result<Self> {
        let [offsets, columns] = [offsets, columns].map(|host| Buffer::from_slice(device, host));
        Self::new(extent, offsets?, columns?, Buffer::from_slice(device, values)?)
    }

    /// A copy of a matrix that is on a device already. It waits for the commands that write it, and
    /// does not copy its entries to the host.
    ///
    /// # Errors
    /// - [`InvalidArgument`](crate::ErrorKind::InvalidArgument) unless there is one offset more than
    ///   rows and a column for each value, the offsets rise from 0 to the number of values and never
    ///   fall, and each column lies in the extent. The same for more than 2^31 rows, or regions of
    ///   different devices.
    /// - Those of [`to_vec`](Region::to_vec) and [`Buffer::zeros`].
    pub fn from_regions(
        extent: [usize; 2],
        offsets: &Region<u32, A>,
        columns: &Region<u32, A>,
        values: &Region<T, A>,
    ) -> Result<Self> {
        Self::new(extent, offsets.to_buffer()?, columns.to_buffer()?, values.to_buffer()?)
    }

    fn new(
        extent: [usize; 2],
        offsets: Buffer<u32, A>,
        columns: Buffer<u32, A>,
        values: Buffer<T, A>,
    ) -> Result<Self> {
        let (offsets, columns, values) =
            (offsets.into_any(), columns.into_any(), values.into_any());
        let queue = Queue::blocking(&values.device())?;
        let on_host = checked(&queue, extent, &offsets, &columns, values.len())?;
        let panels = match const { !A::IS_HOST } {
            true => in_panels(&queue, extent, &on_host, [&offsets, &columns], &values)?,
            false => None,
        };
        let format = match panels {
            Some(panels) => Format::Panels(panels),
            None => Format::Rows { values, passes: plan(&queue.device(), &on_host)? },
        };
        Ok(Self { extent, offsets, columns, format, tag: PhantomData })
    }

    /// The numbers of rows and of columns.
    pub fn extent(&self) -> [usize; 2] {
        self.extent
    }

    /// The number of entries.
    pub fn entries(&self) -> usize {
        self.columns.len()
    }

    pub(in crate::linear) fn set_values(
        &mut self,
        sink: &dyn Sink,
        from: &Region<T, A>,
    ) -> Result<()> {
        let (given, entries) = (from.len(), self.entries());
        if given != entries {
            return Err(Error::invalid(format!(
                "cannot set the {entries} values of a sparse matrix from {given} elements"
            )));
        }
        let steps = Steps::<AnyAcc>::new(sink, &[self.format.values()], &[from.span()])?;
        match &mut self.format {
            Format::Rows { values, .. } => steps.copy(values, from.as_any()),
            Format::Panels(panels) => {
                panels.pack(&steps, [&self.offsets, &self.columns], from.as_any())
            }
        }
    }
}

impl<T: Element> Format<T> {
    pub fn values(&self) -> &Span {
        match self {
            Self::Rows { values, .. } => values.span(),
            Self::Panels(panels) => panels.values.span(),
        }
    }
}

impl<T: Scalar<Sum = T>, A: Acc> fmt::Debug for CsrMatrix<T, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format = match self.format {
            Format::Rows { .. } => "rows",
            Format::Panels(_) => "panels",
        };
        f.debug_struct("CsrMatrix")
            .field("extent", &self.extent)
            .field("entries", &self.entries())
            .field("format", &format)
            .finish_non_exhaustive()
    }
}

/// The matrix in panels, if that makes its products quicker and the device has room for both forms.
fn in_panels<T: Scalar<Sum = T>>(
    queue: &Queue<AnyAcc, Blocking>,
    extent: [usize; 2],
    offsets: &[u32],
    pattern: [&Region<u32, AnyAcc>; 2],
    values: &Region<T, AnyAcc>,
) -> Result<Option<Panels<T>>> {
    let steps = Steps::new(queue.sink(), &[], &[])?;
    let Some(layout) = Layout::new(&steps, extent, offsets, size_of::<T>()) else {
        return Ok(None);
    };
    match Panels::new(queue, layout, pattern) {
        Ok(Some(mut panels)) => panels.pack(&steps, pattern, values).map(|()| Some(panels)),
        Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(None),
        other => other,
    }
}

/// Gives the offsets of a valid matrix.
fn checked(
    queue: &Queue<AnyAcc, Blocking>,
    extent @ [rows, width]: [usize; 2],
    offsets: &Region<u32, AnyAcc>,
    columns: &Region<u32, AnyAcc>,
    values: usize,
) -> Result<Vec<u32>> {
    let refuse = |why: String| {
        Err(Error::invalid(format!("cannot make a sparse matrix of extent {extent:?}: {why}")))
    };
    if rows > MOST_ROWS {
        return refuse(format!("the limit is {MOST_ROWS} rows; split it into several"));
    }
    if offsets.len() != rows + 1 {
        return refuse(format!("it has {} offsets, and needs {}", offsets.len(), rows + 1));
    }
    if columns.len() != values {
        let columns = columns.len();
        return refuse(format!("it has {columns} columns for {values} values, and needs as many"));
    }
    offsets.span().allocation.usable_on(queue.device().state())?;
    let offsets = offsets.to_vec()?;
    if let Some(why) = damage(&offsets, values) {
        return refuse(why);
    }
    let entry = queue.reduce(op::Min, if_outside::bind(columns, width))?;
    if entry < values {
        let column = columns.slice(entry..=entry)?.to_vec()?[0];
        let row = offsets.partition_point(|&offset| offset as usize <= entry) - 1;
        return refuse(format!(
            "entry {entry}, in row {row}, has column {column}; columns count from 0, and must be \
             less than {width}"
        ));
    }
    Ok(offsets)
}

/// What is wrong with the offsets of so many entries.
fn damage(offsets: &[u32], entries: usize) -> Option<String> {
    let (first, last) = (offsets[0], offsets[offsets.len() - 1]);
    if first != 0 {
        return Some(format!("the first offset is {first}; it must be 0"));
    }
    if let Some(row) = offsets.windows(2).position(|ends| ends[0] > ends[1]) {
        let (start, end) = (offsets[row], offsets[row + 1]);
        return Some(format!("row {row} goes from offset {start} to {end}; offsets must not fall"));
    }
    (last as usize != entries)
        .then(|| format!("the last offset is {last}; it must be the number of values, {entries}"))
}

#[kernel(library)]
fn if_outside(Idx([entry]): Idx, column: &u32, width: usize) -> usize {
    if (*column as usize) < width { usize::MAX } else { entry }
}
