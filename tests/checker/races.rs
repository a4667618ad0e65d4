//! Races on `Cells` and `Shared`, each beside the kernel that is right.

use crate::{reports, setting};
use guanaco::{DeviceGlobal, Image, Surface, device_global, prelude::*};

#[kernel]
fn scatter(Idx([i]): Idx, x: Cells<u32>, places: usize) {
    x[i % places].set(i as u32); // scatter
}

#[test]
fn two_indices_write_one_element() -> Result<()> {
    let (queue, mut x) = setting(8)?;
    queue.for_each(scatter::bind(&mut x, 8).over(8))?;
    reports(
        queue.for_each(scatter::bind(&mut x, 5).over(8)),
        &["element [0] of argument 1", "index [5] writes it", "index [0] wrote it at @scatter"],
    );
    Ok(())
}

#[test]
fn a_stencil_in_place_races_whichever_neighbour_it_reads() -> Result<()> {
    #[kernel]
    fn smooth(Idx([y, x]): Idx<2>, rows: usize, u: Cells<f32, 2>) {
        let other = u[[(y + rows) % 4, x]].get(); // neighbour
        u[[y, x]].set(other + 1.0); // centre
    }
    let (queue, x) = setting(0)?;
    let mut u = Buffer::zeros(&x.device(), [6, 9])?;
    let mut run = |rows| {
        let mut part = u.slice_mut([1..5, 2..5])?;
        queue.for_each(smooth::bind(rows, &mut part).over([4, 3]))
    };
    run(0)?;
    let words = ["element [1, 0] of argument 2", "index [1, 0] writes", "read it at @neighbour"];
    reports(run(1), &words);
    queue.fill(&mut u, 0.0)?;
    reports(
        queue.for_each(smooth::bind(3, &mut u).over([4, 3])),
        &["at @neighbour", "index [1, 0] reads it", "index [0, 0] wrote it at @centre"],
    );
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Debug, Element)]
struct Mixed {
    small: u8,
    large: f64,
}

#[test]
fn neighbours_of_any_size_do_not_race() -> Result<()> {
    #[kernel]
    fn own(Idx([i]): Idx, bytes: Cells<u8>, mixed: Cells<Mixed>, step: usize) {
        bytes[i].set(bytes[i].get() + 1);
        mixed[i / step].set(Mixed { small: 1, large: i as f64 });
    }
    let (queue, x) = setting(0)?;
    let (mut bytes, mut mixed) = (Buffer::zeros(&x.device(), 9)?, Buffer::zeros(&x.device(), 9)?);
    queue.for_each(own::bind(&mut bytes, &mut mixed, 1).over(9))?;
    assert_eq!(mixed.to_vec()?[8], Mixed { small: 1, large: 8.0 });
    reports(queue.for_each(own::bind(&mut bytes, &mut mixed, 8).over(9)), &["[0] of argument 2"]);
    Ok(())
}

#[test]
fn writers_of_one_value_do_not_race() -> Result<()> {
    #[kernel]
    fn flag(Idx([i]): Idx, found: Cells<u32>, odd_one: usize) {
        found[0].set(if i == odd_one { 0 } else { 1 });
    }
    let (queue, mut found) = setting(1)?;
    queue.for_each(flag::bind(&mut found, 9).over(9))?;
    for odd_one in [0, 4, 8] {
        queue.fill(&mut found, 0)?;
        reports(queue.for_each(flag::bind(&mut found, odd_one).over(9)), &["race"]);
    }
    Ok(())
}

#[test]
fn atomics_race_only_with_plain_accesses() -> Result<()> {
    #[kernel]
    fn tally(Idx([i]): Idx, x: Cells<u32>, resets: bool, peeks: bool) {
        if resets && i == 0 {
            x[0].set(0); // reset
        }
        x[0].fetch_add(1); // add
        x[1].update(|old| old * 2 + 1);
        if peeks {
            x[2 + i].set(x[0].get());
        }
    }
    let (queue, mut x) = setting(6)?;
    queue.for_each(tally::bind(&mut x, false, false).over(4))?;
    assert_eq!(x.to_vec()?[..2], [4, 15]);
    let outcome = queue.for_each(tally::bind(&mut x, true, false).over(4));
    reports(outcome, &["at @add", "index [1] changes it atomically", "wrote it at @reset"]);
    queue.fill(&mut x, 0)?;
    reports(queue.for_each(tally::bind(&mut x, false, true).over(4)), &["index [0] read it"]);
    Ok(())
}

#[test]
fn a_race_on_a_device_global_names_it() -> Result<()> {
    device_global! {
        static SEEN: DeviceGlobal<u32, 1>;
        static TOTALS: DeviceGlobal<u32, 4>;
    }
    #[kernel]
    fn gather(Idx([i]): Idx, x: &u32, bins: usize) {
        SEEN[0].fetch_add(1);
        TOTALS[i % bins].set(TOTALS[i % bins].get() + *x + 1); // totals
    }
    let (queue, x) = setting(4)?;
    queue.for_each(gather::bind(&x, 4))?;
    assert_eq!(SEEN.on(&x.device())?.to_vec()?, [4]);
    reports(
        queue.for_each(gather::bind(&x, 3)),
        &["element [0] of `TOTALS`", "index [3] reads it", "index [0] wrote it at @totals"],
    );
    Ok(())
}

#[test]
fn two_indices_write_one_pixel() -> Result<()> {
    #[kernel]
    fn paint(Idx([y, x]): Idx<2>, width: usize, canvas: Surface<[u8; 4], 2>) {
        canvas.write([y, x % width], [1, 2, 3, x as u8]); // paint
    }
    let (queue, x) = setting(0)?;
    let mut canvas = Image::from_shape(&x.device(), [2, 3], &[[0; 4]; 6])?;
    queue.for_each(paint::bind(3, &mut canvas).over([2, 3]))?;
    reports(
        queue.for_each(paint::bind(2, &mut canvas).over([2, 3])),
        &["pixel [0, 0] of argument 2", "index [0, 2] writes it", "at @paint", "one writer"],
    );
    Ok(())
}

/// Each thread takes the number of the one that is `distance` further, twice.
#[kernel]
fn rotate(t: Thread, out: Cells<u32>, distance: usize, syncs: [u8; 2]) {
    let tile: Shared<u32> = t.shared([64]); // tile
    let ([me], [i]) = (t.thread_idx(), t.global_idx());
    let mut value = me as u32;
    for _ in 0..2 {
        tile[me].set(value); // offer
        wait(t, syncs[0]);
        value = tile[me ^ distance].get() + 1; // take
        wait(t, syncs[1]);
    }
    out[i].set(value);
}

const NOTHING: u8 = 0;
const WARP: u8 = 1;
const BLOCK: u8 = 2;

#[device]
fn wait(t: Thread, whom: u8) {
    match whom {
        WARP => t.sync_warp(),
        BLOCK => t.sync(),
        _ => {}
    }
}

#[test]
fn shared_memory_needs_a_barrier_on_each_side() -> Result<()> {
    let run = |distance, syncs| {
        let (queue, mut out) = setting(128)?;
        queue.launch(WorkDiv::new([2], [64]), rotate::bind(&mut out, distance, syncs))?;
        assert_eq!(out.to_vec()?[64..67], [2, 3, 4]);
        Ok(())
    };
    run(32, [BLOCK, BLOCK])?;
    run(1, [WARP, WARP])?;
    run(0, [NOTHING, NOTHING])?;
    let array = "race on element [1] of the shared array from @tile";
    let reader = "thread [0] of block [0] read it at @take";
    reports(
        run(1, [NOTHING, BLOCK]),
        &["at @offer", array, "thread [1] of block [0] writes", reader],
    );
    reports(run(1, [BLOCK, NOTHING]), &["thread [1] of block [0] reads it", "`sync_warp`"]);
    reports(run(32, [WARP, BLOCK]), &["thread [32] of block [0] writes", "put `sync` between"]);
    reports(run(32, [BLOCK, WARP]), &["thread [32] of block [0] reads", "put `sync` between"]);
    Ok(())
}

#[test]
fn a_barrier_does_not_order_blocks() -> Result<()> {
    #[kernel]
    fn shift(t: Thread, x: Cells<u32>, out: Cells<u32>) {
        let [i] = t.global_idx();
        x[i].set(1);
        t.sync();
        out[i].set(x[i.saturating_sub(1)].get());
    }
    let ((queue, mut x), (_, mut out)) = (setting(8)?, setting(8)?);
    queue.launch(WorkDiv::new([1], [8]), shift::bind(&mut x, &mut out))?;
    reports(
        queue.launch(WorkDiv::new([2], [4]), shift::bind(&mut x, &mut out)),
        &["element [3]", "thread [0] of block [1] reads", "thread [3] of block [0] wrote"],
    );
    Ok(())
}

#[test]
fn a_block_that_the_device_chooses_has_many_threads() -> Result<()> {
    #[kernel]
    fn total(t: Thread, x: Cells<u32>) {
        for [i] in t.block_elements([100]) {
            x[0].set(x[0].get() + i as u32);
        }
    }
    let (queue, mut x) = setting(1)?;
    reports(queue.launch(WorkDiv::blocks([1]), total::bind(&mut x)), &["thread [1] of block [0]"]);
    Ok(())
}
