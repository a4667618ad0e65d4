use crate::{support::refused, *};

conformance! {
    fn flagged_elements_keep_their_order<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        for (len, share) in lengths::<A>().map(|len| (len, 0.3)).chain([(17_000, 0.0), (17_000, 1.0)]) {
            let flags = random(len, |rng| if rng.f32() < share { rng.u8(1..) } else { 0 });
            let host = Vec::from_iter(0..len as u32);
            let (from, keep) = (Buffer::from_slice(dev, &host)?, Buffer::from_slice(dev, &flags)?);
            let mut to = Buffer::from_slice(dev, &vec![u32::MAX; len])?;
            let mut expected = Vec::from_iter(host.into_iter().filter(|&i| flags[i as usize] != 0));
            assert_eq!(queue.select(&mut to, &from, &keep)?, expected.len());
            expected.resize(len, u32::MAX);
            same(&to.to_vec()?, &expected);
        }
        Ok(())
    }

    fn a_selection_needs_flags_and_room<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut to, mut counts) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, 2)?, Buffer::zeros(dev, 2)?);
        let (from, keep) = (Buffer::from_slice(dev, &[5_u32, 6, 7, 8])?, Buffer::from_slice(dev, &[1_u8, 0, 1, 1])?);
        let (first, flags, invalid) = (from.slice(..3)?, keep.slice(..3)?, ErrorKind::InvalidArgument);
        refused(queue.select(&mut to, &from, &flags), invalid, &["4 elements with 3 flags"]);
        refused(queue.select_into(&mut to, &mut counts, &from, &keep), invalid, &["into 2 elements"]);
        queue.select_into(&mut to, &mut counts.slice_mut(1..)?, &first, &flags)?;
        assert_eq!((to.to_vec()?, counts.to_vec()?), (vec![5, 7], vec![0, 2]));
        refused(queue.select(&mut to, &from, &keep), ErrorKind::KernelFault, &["3 elements are selected", "room for 2"]);
        Ok(())
    }
}
