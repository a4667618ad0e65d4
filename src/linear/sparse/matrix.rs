//! The matrix that users make, and its checks.

use super::plan::{MOST_ROWS, Pass, plan};
use crate::{Error, linear::Scalar, prelude::*};
use std::fmt;

/// A sparse matrix in compressed sparse rows, for [`spmv`](crate::linear::Linear::spmv).
///
/// Row `i` has the entries `offsets[i]..offsets[i + 1]`, each with a column and a value. They may be
/// in any order, and two in one column add up. This pattern is checked once and then fixed, while the
/// [values](Self::values_mut) can change. They are `f32`, `f64`, `i32`, or a `Complex` of those floats.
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
    offsets: Buffer<u32, A>,
    columns: Buffer<u32, A>,
    values: Buffer<T, A>,
    pub(super) passes: Vec<Pass>,
}

impl<T: Scalar<Sum = T>, A: Acc> CsrMatrix<T, A> {
    /// A copy of a matrix on the host, whose `extent` is its numbers of rows and columns.
    ///
    /// # Errors
    /// Those of [`from_buffers`](Self::from_buffers).
    pub fn from_slices(
        device: &Device<A>,
        extent: [usize; 2],
        offsets: &[u32],
        columns: &[u32],
        values: &[T],
    ) -> Result<Self> {
        let [offsets, columns] = [offsets, columns].map(|host| Buffer::from_slice(device, host));
        Self::from_buffers(extent, offsets?, columns?, Buffer::from_slice(device, values)?)
    }

    /// Takes over a matrix that is on a device already. It waits for the commands that write the
    /// offsets and the columns, and copies only the offsets to the host.
    ///
    /// # Errors
    /// - [`InvalidArgument`](crate::ErrorKind::InvalidArgument) unless there is one offset more than
    ///   rows and a column for each value, the offsets rise from 0 to the number of values and never
    ///   fall, and each column lies in the extent. The same for more than 2^31 rows, or buffers of
    ///   different devices.
    /// - Those of [`to_vec`](Region::to_vec) and [`Buffer::zeros`].
    pub fn from_buffers(
        extent: [usize; 2],
        offsets: Buffer<u32, A>,
        columns: Buffer<u32, A>,
        values: Buffer<T, A>,
    ) -> Result<Self> {
        let device = values.device().into_any();
        let passes = analyse(&device, extent, offsets.as_any(), columns.as_any(), values.len())?;
        Ok(Self { extent, offsets, columns, values, passes })
    }

    /// The numbers of rows and of columns.
    pub fn extent(&self) -> [usize; 2] {
        self.extent
    }

    /// Where each row starts among the entries, and then their number.
    pub fn offsets(&self) -> &Region<u32, A> {
        &self.offsets
    }

    /// The column of each entry.
    pub fn columns(&self) -> &Region<u32, A> {
        &self.columns
    }

    /// The value of each entry.
    pub fn values(&self) -> &Region<T, A> {
        &self.values
    }

    /// The values, for any command to write. A graph that has recorded a product sees the new ones.
    pub fn values_mut(&mut self) -> &mut Region<T, A> {
        &mut self.values
    }

    /// The offsets, the columns and the values at once, for a kernel that computes each value from
    /// its place.
    #[expect(clippy::type_complexity, reason = "an alias would hide what the three are")]
    pub fn parts_mut(&mut self) -> (&Region<u32, A>, &Region<u32, A>, &mut Region<T, A>) {
        (&self.offsets, &self.columns, &mut self.values)
    }
}

impl<T: Scalar<Sum = T>, A: Acc> fmt::Debug for CsrMatrix<T, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CsrMatrix")
            .field("extent", &self.extent)
            .field("values", &self.values)
            .finish_non_exhaustive()
    }
}

fn analyse(
    device: &Device<AnyAcc>,
    extent @ [rows, width]: [usize; 2],
    offsets: &Region<u32, AnyAcc>,
    columns: &Region<u32, AnyAcc>,
    values: usize,
) -> Result<Vec<Pass>> {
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
    offsets.span().allocation.usable_on(device.state())?;
    let offsets = offsets.to_vec()?;
    if let Some(why) = damage(&offsets, values) {
        return refuse(why);
    }
    let entry = Queue::blocking(device)?.reduce(op::Min, if_outside::bind(columns, width))?;
    if entry < values {
        let column = columns.slice(entry..=entry)?.to_vec()?[0];
        let row = offsets.partition_point(|&offset| offset as usize <= entry) - 1;
        return refuse(format!(
            "entry {entry}, in row {row}, has column {column}; columns count from 0, and must be \
             less than {width}"
        ));
    }
    plan(device, &offsets)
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
