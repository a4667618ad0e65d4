//! Which arrays a graph reads past the cache.

use crate::{
    backend::simulated::CACHE_BYTES, dev::simulation, prelude::*, runtime::launch::KernelCache,
};

#[kernel]
fn weigh(x: &mut f32, weight: &f32, table: &[f32]) {
    *x = *x * weight + table[0];
}

#[kernel]
fn differences(Idx([i]): Idx, x: &mut f32, u: &[f32]) {
    *x += u[i] - u[i.saturating_sub(1)];
}

/// The parameters that the graph's versions of `K` stream.
fn streams<K: crate::Kernel>() -> Result<Vec<Vec<usize>>> {
    let versions = KernelCache::of::<K>()?.alone_in_graphs().into_iter();
    let numbers = |own: &KernelCache| {
        let params = own.program.signature.params.iter().enumerate();
        params.filter_map(|(number, param)| param.is_streamed.then_some(number)).collect()
    };
    Ok(versions.map(numbers).collect())
}

#[test]
fn only_what_would_evict_the_written_arrays_is_streamed() -> Result<()> {
    let [dev, ..] = simulation::devices();
    // Everything fits, then nothing does, and then only the written array.
    for (share, is_streamed) in [(8, false), (1, false), (2, true)] {
        let len = CACHE_BYTES / share / size_of::<f32>();
        let host = Vec::from_iter((0..len).map(|i| (i % 7) as f32));
        let (mut x, u) = (Buffer::from_slice(&dev, &host)?, Buffer::from_slice(&dev, &host)?);
        let table = Buffer::from_slice(&dev, &[0.5])?;
        let graph = Graph::record(&dev, |recorder| {
            recorder.for_each(weigh::bind(&mut x, &u, &table))?;
            recorder.barrier();
            recorder.for_each(differences::bind(&mut x, &u))
        })?;
        Queue::blocking(&dev)?.replay(&graph)?;
        let expected = |i: usize| host[i] * host[i] + 0.5 + (host[i] - host[i.saturating_sub(1)]);
        assert!(x.to_vec()?.into_iter().eq((0..len).map(expected)));
        let versions = Vec::from_iter(is_streamed.then(|| vec![1]));
        assert_eq!([streams::<weigh>()?, streams::<differences>()?], [versions.clone(), versions]);
    }
    Ok(())
}
