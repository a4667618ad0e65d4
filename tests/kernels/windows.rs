//! Parts of views, cells and shared arrays.

use crate::support::refused;
use guanaco::prelude::*;

/// Gives the window's height, its width and the sum of its rows.
#[kernel]
fn describe(found: &mut [usize; 3], asked: &[[usize; 2]; 2], planes: View<u16, 3>, layer: usize) {
    let window = planes.plane(layer).window(asked[0], asked[1]);
    let [height, width] = window.extent();
    let rows = (0..height).map(|y| window.row(y).iter().map(|&own| own as usize).sum::<usize>());
    *found = [height, width, rows.sum()];
}

#[kernel]
fn write_through(t: Thread, to: Cells<u32, 3>, beyond: usize) {
    let shared = t.shared::<u32, 1>([4]);
    shared.window([2], [9])[1].set(7);
    to.window([1, 0, 1], [1, 2, 1]).plane(0)[[1, beyond]].set(shared[3].get());
}

conformance! {
    fn a_window_is_cut_off_at_the_edges<A: Acc>(dev: &Device<A>) -> Result<()> {
        let all = Buffer::from_shape(dev, [2, 4, 5], &Vec::from_iter(0..40))?;
        let planes = all.slice((.., 1.., 1..))?;
        let far = usize::MAX;
        let asked = [[[0, 0], [1, 1]], [[1, 2], [far, far]], [[3, 0], [1, 2]], [[0, far], [2, 2]]];
        let (asked, mut found) = (Buffer::from_slice(dev, &asked)?, Buffer::zeros(dev, 4)?);
        let queue = Queue::blocking(dev)?;
        queue.for_each(describe::bind(&mut found, &asked, &planes, 1))?;
        assert_eq!(found.to_vec()?, [[1, 1, 26], [2, 2, 33 + 34 + 38 + 39], [0, 2, 0], [2, 0, 0]]);
        let outcome = queue.for_each(describe::bind(&mut found, &asked, &planes, 2));
        refused(outcome, ErrorKind::KernelFault, &["windows.rs:9", "plane 2", "length 2"]);
        Ok(())
    }

    fn a_window_writes_its_own_elements_only<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut to) = (Queue::blocking(dev)?, Buffer::zeros(dev, [2, 2, 3])?);
        queue.launch(WorkDiv::new([1], [1]), write_through::bind(&mut to, 0))?;
        assert_eq!(to.to_vec()?, [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 7, 0]);
        let outcome = queue.launch(WorkDiv::new([1], [1]), write_through::bind(&mut to, 1));
        refused(outcome, ErrorKind::KernelFault, &["[1, 1] is out of bounds for extent [2, 1]"]);
        Ok(())
    }
}
