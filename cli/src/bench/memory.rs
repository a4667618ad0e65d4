//! Copies, fills, transfers and allocation.

use super::{
    check, noise,
    row::{Bench, Row},
};
use crate::results::{Measurement, Work};
use anyhow::{Result, ensure};
use guanaco::{VirtualVec, prelude::*};
use rayon::prelude::*;

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    vec![
        Row::new("memcpy", "a contiguous copy within the device", memcpy_row),
        Row::new("box-copy", "the interior of a cube of f32, into a smaller cube", box_row),
        Row::new("fill-12", "a fill with an element of 12 bytes", fill_row),
        Row::new("pool", "allocating from a queue's pool, and freeing", pool_row),
        Row::new("upload", "from an ordinary Vec to the device", upload_row),
        Row::new("download", "from the device to an ordinary Vec", download_row),
        Row::new("virtual-grow", "one of 128 steps that grow a VirtualVec", grow_row),
    ]
}

fn memcpy_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = bench.size.elements;
    let (mut to, from) = (bench.zeros::<f32, 1>([n])?, bench.noise([n], 1)?);
    let timing = bench.time(|| bench.queue.copy(&mut to, &from))?;
    check::every(&to, |i| noise::at(1, i))?;
    Ok(Measurement::new(&[n], Work::Bytes(8 * n), timing))
}

fn box_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = bench.size.side(3);
    let m = n - 2;
    let (mut to, cube) = (bench.zeros::<f32, 3>([m, m, m])?, bench.noise([n, n, n], 1)?);
    let interior = cube.slice([1..n - 1, 1..n - 1, 1..n - 1])?;
    let timing = bench.time(|| bench.queue.copy(&mut to, &interior))?;
    check::every(&to, |i| {
        let inner = Idx::unflatten(i, [m; 3]).0.map(|index| index + 1);
        noise::at(1, Idx(inner).flatten([n; 3]))
    })?;
    Ok(Measurement::new(&[m, m, m], Work::Bytes(8 * to.len()), timing))
}

fn fill_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    const VALUE: [f32; 3] = [0.1, 0.2, 0.3];
    let n = bench.size.elements.div_ceil(3);
    let mut array = bench.zeros([n])?;
    let timing = bench.time(|| bench.queue.fill(&mut array, VALUE))?;
    check::every(&array, |_| VALUE)?;
    Ok(Measurement::new(&[n], Work::Bytes(12 * n), timing))
}

fn pool_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    const PAIRS: usize = 1000;
    let n = bench.size.elements.div_ceil(16);
    let allocate = || bench.queue.allocator().unspecified::<f32, 1>(n);
    let timing = bench.time_on_host(|| {
        (0..PAIRS).try_for_each(|_| allocate().map(drop))?;
        bench.queue.wait()
    })?;
    let mut reused = allocate()?;
    bench.queue.for_each(noise::fill::bind(&mut reused, 1))?;
    check::every(&reused, |i| noise::at(1, i))?;
    Ok(Measurement::new(&[n], Work::Calls(PAIRS), timing))
}

fn upload_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = bench.size.elements;
    let mut array = bench.zeros([n])?;
    let host: Vec<f32> = (0..n).into_par_iter().map(|i| noise::at(1, i)).collect();
    let timing = bench.time_on_host(|| array.write(&host))?;
    check::every(&array, |i| host[i])?;
    Ok(Measurement::new(&[n], Work::Bytes(4 * n), timing))
}

fn download_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = bench.size.elements;
    let array = bench.noise([n], 1)?;
    let mut host = vec![0.0_f32; n];
    let timing = bench.time_on_host(|| array.read(&mut host))?;
    check::every_on_host(&host, 0, &|i| noise::at(1, i))?;
    Ok(Measurement::new(&[n], Work::Bytes(4 * n), timing))
}

fn grow_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    const STEPS: usize = 128;
    // At the default size a GPU's vector has 8 GiB. A CPU's can too, since it is hardly touched.
    let wanted = if bench.size.is_default { 1 << 28 } else { bench.size.elements };
    let step = wanted.min(bench.dev.memory_bytes() / 2 / 32).div_ceil(STEPS / 8);
    let (n, mut moves) = (step * STEPS, 0);
    let mut grow = || {
        let mut vector = VirtualVec::new(&bench.dev, n)?;
        vector.extend_from_slice(&[7_u32])?;
        let address = vector.address();
        (1..=STEPS).try_for_each(|steps| vector.resize(steps * step))?;
        moves += usize::from(vector.address() != address);
        Ok(vector)
    };
    let timing = bench.time_on_host(|| {
        drop(grow()?);
        bench.dev.release_unused_memory()
    })?;
    let vector = grow()?;
    check::every(&*vector.slice(..2)?, |i| [7, 0][i])?;
    check::every(&*vector.slice(n - 1..)?, |_| 0)?;
    ensure!(moves == 0, "wrong result: the vector moved as it grew");
    Ok(Measurement::new(&[n], Work::Calls(STEPS), timing))
}
