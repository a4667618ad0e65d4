use crate::{support::refused, *};
use guanaco::{SortKey, f16};
use std::cmp::Ordering;

/// Sorts keys with their positions, which shows both the order and its stability.
fn is_stable<K: SortKey, A: Acc>(
    dev: &Device<A>,
    host: &[K],
    order: fn(&K, &K) -> Ordering,
) -> Result<()> {
    let mut expected = Vec::from_iter(0..host.len() as u32);
    let (mut keys, mut positions) =
        (Buffer::from_slice(dev, host)?, Buffer::from_slice(dev, &expected)?);
    Queue::non_blocking(dev)?.sort_pairs(&mut keys, &mut positions)?;
    expected.sort_by(|&a, &b| order(&host[a as usize], &host[b as usize]));
    same(&positions.to_vec()?, &expected);
    assert!(
        keys.to_vec()?.iter().zip(expected).all(|(key, i)| order(key, &host[i as usize]).is_eq())
    );
    Ok(())
}

/// A GPU takes another form for each size of a pair.
fn carries<const N: usize, A: Acc>(dev: &Device<A>) -> Result<()> {
    let mut pairs = random(2100, |rng| (rng.u8(..), [(); N].map(|()| rng.u64(..))));
    let (keys, values): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
    let (mut keys, mut values) =
        (Buffer::from_slice(dev, &keys)?, Buffer::from_slice(dev, &values)?);
    Queue::non_blocking(dev)?.sort_pairs(&mut keys, &mut values)?;
    pairs.sort_by_key(|pair| pair.0);
    same(&Vec::from_iter(keys.to_vec()?.into_iter().zip(values.to_vec()?)), &pairs);
    Ok(())
}

conformance! {
    fn keys_are_ordered<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        for len in lengths::<A>() {
            let mut host = random(len + 2, |rng| rng.u32(..) | if rng.bool() { 0xffff_ff00 } else { 0 });
            let mut keys = Buffer::from_slice(dev, &host)?;
            queue.sort(&mut keys.slice_mut(1..=len)?)?;
            host[1..=len].sort_unstable();
            same(&keys.to_vec()?, &host);
        }
        Ok(())
    }

    fn equal_keys_keep_their_order<A: Acc>(dev: &Device<A>) -> Result<()> {
        lengths::<A>().try_for_each(|len| is_stable(dev, &random(len, |rng| rng.i8(..)), Ord::cmp))?;
        is_stable(dev, &random(5000, |rng| rng.i64(..) >> rng.u32(..64)), Ord::cmp)
    }

    fn floats_take_the_total_order<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut floats = random(3000, |rng| f32::from_bits(rng.u32(..)));
        floats.extend([0.0, -0.0, f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.0]);
        is_stable(dev, &floats, f32::total_cmp)?;
        is_stable(dev, &random(3000, |rng| f16::from_bits(rng.u16(..))), f16::total_cmp)?;
        if dev.has(Aspect::Fp64) {
            is_stable(dev, &random(3000, |rng| f64::from_bits(rng.u64(..))), f64::total_cmp)?;
        }
        Ok(())
    }

    fn values_may_be_large<A: Acc>(dev: &Device<A>) -> Result<()> {
        carries::<3, A>(dev)?;
        carries::<15, A>(dev)?;
        carries::<17, A>(dev)
    }

    fn a_graph_sorts_again<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut keys) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, 9000)?);
        let graph = Graph::record(dev, |recorder| recorder.sort(&mut keys))?;
        for shift in [0, 20] {
            let mut host = random(9000, |rng| rng.u32(..) >> shift);
            keys.write(&host)?;
            queue.replay(&graph)?;
            host.sort_unstable();
            same(&keys.to_vec()?, &host);
        }
        Ok(())
    }

    fn the_sorts_of_a_graph_share_their_scratch_memory<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut host = random(9000, |rng| rng.u32(..));
        let mut keys = Buffer::from_slice(dev, &host)?;
        let mut record = |sorts: usize| {
            Graph::record(dev, |recorder| {
                (0..sorts).try_for_each(|n| recorder.sort(&mut keys.slice_mut(3000 * n..3000 * (n + 1))?))
            })
        };
        let (one, three) = (record(1)?, record(3)?);
        let buffers = |dot: String| (0..).take_while(|n| dot.contains(&format!("buffer {n}"))).count();
        assert_eq!(buffers(three.to_dot()), buffers(one.to_dot()));
        Queue::non_blocking(dev)?.replay(&three)?;
        host.chunks_mut(3000).for_each(<[u32]>::sort_unstable);
        same(&keys.to_vec()?, &host);
        Ok(())
    }

    fn each_key_needs_a_value<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (mut keys, mut values) = (Buffer::from_slice(dev, &[2_i8, 1])?, Buffer::from_slice(dev, &[7_u32])?);
        let outcome = Queue::non_blocking(dev)?.sort_pairs(&mut keys, &mut values);
        refused(outcome, ErrorKind::InvalidArgument, &["2 keys with 1 values"]);
        assert_eq!(keys.to_vec()?, [2, 1]);
        Ok(())
    }
}
