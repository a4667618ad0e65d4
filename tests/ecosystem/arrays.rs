//! ndarray's arrays, both ways and with any strides.

use crate::support::refused;
use guanaco::prelude::*;
use ndarray::{Array, Array2, Array3, ShapeBuilder, arr1, s};

conformance! {
    fn any_strides_go_both_ways<A: Acc>(dev: &Device<A>) -> Result<()> {
        let whole = Array::from_shape_fn((4, 5, 6), |(z, y, x)| 100 * z + 10 * y + x);
        let row = arr1(&[1, 2, 3]);
        let views = [
            whole.view(),
            whole.t(),
            whole.slice(s![1.., 1..4, 2..]),
            whole.slice(s![..;-1, ..;2, ..;-3]),
            whole.slice(s![.., 2..2, ..;2]),
            row.broadcast((2, 2, 3)).unwrap(),
        ];
        for view in views {
            let buffer = Buffer::from_ndarray(dev, &view)?;
            assert_eq!(buffer.to_vec()?, view.iter().copied().collect::<Vec<_>>());
            assert_eq!(buffer.to_ndarray()?, view);
            for is_column_major in [false, true] {
                let mut back = Array3::zeros(view.raw_dim().set_f(is_column_major));
                buffer.read_ndarray(&mut back)?;
                assert_eq!(back, view);
            }
        }
        Ok(())
    }

    fn ranks_go_up_to_six<A: Acc>(dev: &Device<A>) -> Result<()> {
        let whole = Array::from_iter(0..720).into_shape_with_order((2, 3, 4, 5, 2, 3)).unwrap();
        let buffer = Buffer::from_ndarray(dev, &whole.t())?;
        assert_eq!(buffer.extent(), [3, 2, 5, 4, 3, 2]);
        assert_eq!(buffer.to_ndarray()?, whole.t());
        assert_eq!(buffer.layer(2)?.layer(1)?.to_ndarray()?, whole.t().slice(s![2, 1, .., .., .., ..]));
        Ok(())
    }

    fn gaps_on_both_sides_are_left_alone<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut grid = Buffer::from_shape(dev, [2, 3], &[9; 6])?;
        grid.slice_mut((.., 1..))?.write_ndarray(&ndarray::arr2(&[[1, 2], [3, 4]]).t())?;
        assert_eq!(grid.to_vec()?, [9, 1, 3, 9, 2, 4]);
        let mut host = Array2::zeros((2, 3));
        grid.slice((.., 1..))?.read_ndarray(&mut host.slice_mut(s![.., ..;-2]))?;
        assert_eq!(host, ndarray::arr2(&[[3, 0, 1], [4, 0, 2]]));
        Ok(())
    }

    fn shapes_that_do_not_fit_are_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (mut grid, mut host) = (Buffer::<u8, A, 2>::zeros(dev, [2, 3])?, Array2::ones((3, 2)));
        refused(grid.write_ndarray(&host), ErrorKind::InvalidArgument, &["[3, 2]", "[2, 3]"]);
        refused(grid.read_ndarray(&mut host), ErrorKind::InvalidArgument, &["[3, 2]", "[2, 3]"]);
        let endless = Buffer::<u8, A, 2>::zeros(dev, [0, usize::MAX])?;
        refused(endless.to_ndarray(), ErrorKind::InvalidArgument, &["ndarray"]);
        let one = arr1(&[1_u8]);
        let huge = Buffer::from_ndarray(dev, &one.broadcast(1 << 60).unwrap());
        refused(huge, ErrorKind::OutOfMemory, &[]);
        Ok(())
    }
}
