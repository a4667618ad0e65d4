//! Copies for which CUDA has rules of its own. `fake_cuda` runs them with a strict driver too.

use guanaco::prelude::*;

/// Each copy's slice lies partly in pages that a loan has pinned.
pub fn around_a_loan<A: Acc>(dev: &Device<A>) -> Result<()> {
    const LEN: usize = 40 * 30 * 50;
    let (pinned, values) = (dev.allocator().kind(MemoryKind::Host), Vec::from_iter(0..LEN as u32));
    let mut row = Buffer::from_slice(dev, &vec![0; LEN])?;
    let mut whole = Buffer::from_shape(dev, [41, 32, 53], &vec![0; 41 * 32 * 53])?;
    let mut inner = whole.slice_mut((1.., 2.., 3..))?;
    for lent in [0..LEN / 2, LEN / 3..LEN / 2, LEN / 2..LEN] {
        pinned.lend(lent.len(), &values[lent], |_| {
            row.write(&values).and(inner.write(&values))?;
            pinned.lend(LEN, &values, |again| again.to_vec().map(|seen| assert!(seen == values)))
        })?;
    }
    let mut host = vec![0; 7 + LEN + 7];
    let (lent, rest) = host.split_at_mut(7);
    pinned.lend_mut(7, lent, |_| {
        row.read(&mut rest[..LEN])?;
        assert!(rest[..LEN] == values);
        rest.fill(0);
        inner.read(&mut rest[..LEN])
    })?;
    assert!(host == [&[0; 7], &values[..], &[0; 7]].concat());
    Ok(())
}

pub fn of_managed_memory_in_a_graph<A: Acc>(dev: &Device<A>) -> Result<()> {
    let kinds = [
        MemoryKind::Device,
        MemoryKind::Managed,
        MemoryKind::Managed,
        MemoryKind::Host,
        MemoryKind::Managed,
        MemoryKind::Device,
    ];
    let new = |kind| dev.allocator().kind(kind).zeros::<u8, 1>(4);
    let mut chain = kinds.into_iter().map(new).collect::<Result<Vec<_>>>()?;
    let graph = Graph::record(dev, |recorder| {
        (1..kinds.len()).try_for_each(|next| {
            let (from, to) = chain.split_at_mut(next);
            recorder.copy(&mut to[0].slice_mut(1..)?, &from[next - 1].slice(1..)?)
        })
    })?;
    chain[0].write(&[1, 2, 3, 4])?;
    Queue::blocking(dev)?.replay(&graph)?;
    assert_eq!(chain[kinds.len() - 1].to_vec()?, [0, 2, 3, 4]);
    Ok(())
}

conformance! {
    fn a_slice_is_copied_while_a_part_of_it_is_lent<A: Acc>(dev: &Device<A>) -> Result<()> {
        around_a_loan(dev)
    }

    fn a_graph_copies_managed_memory<A: Acc>(dev: &Device<A>) -> Result<()> {
        if dev.has(Aspect::ManagedMemory) {
            return of_managed_memory_in_a_graph(dev);
        }
        crate::support::refused(of_managed_memory_in_a_graph(dev), ErrorKind::Unsupported, &["ManagedMemory"]);
        Ok(())
    }
}
