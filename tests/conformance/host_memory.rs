//! Maps, and buffers over the user's memory.

use crate::{buffers::kinds, queues::shut, support::refused};
use guanaco::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// Whether the host and the device use the very same bytes for this kind.
fn is_shared<A: Acc>(kind: MemoryKind) -> bool {
    A::NAME.starts_with("cpu") || A::NAME == "cuda" && kind != MemoryKind::Device
}

fn is_in_place<A: Acc>(kind: MemoryKind) -> bool {
    A::NAME.starts_with("cpu") || A::NAME == "cuda" && kind == MemoryKind::Host
}

conformance! {
    fn maps_show_and_change_the_elements<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        for kind in kinds(dev) {
            let mut x = dev.allocator().kind(kind).zeros([3, 3])?;
            queue.fill(&mut x, 1_u32)?;
            x.row_mut(1)?.map_mut()?[2] += 5;
            x.slice_mut((.., ..1))?.map_mut()?.iter_mut().for_each(|first| *first += 1);
            x.slice_mut((2.., 1..))?.map_discard()?.copy_from_slice(&[8, 9]);
            let mut y = Buffer::zeros(dev, 9)?;
            queue.copy(&mut y, &x)?;
            assert_eq!(*y.map()?, [2, 1, 1, 2, 1, 6, 2, 8, 9], "{kind:?}");
            assert_eq!(*x.slice((1.., 1..))?.map()?, [1, 6, 8, 9]);
            if is_shared::<A>(kind) {
                assert_eq!(Some(x.map()?.as_ptr().addr()), x.address());
            }
        }
        Ok(())
    }

    fn a_map_gives_and_takes_bytes<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut x = Buffer::from_shape(dev, [2, 2], &[1_u16, 0x0302, 4, 0x0605])?;
        assert_eq!(*x.slice((.., 1..))?.map()?.to_bytes()?, [2, 3, 5, 6]);
        x.row_mut(1)?.map_discard()?.as_bytes_mut()?.copy_from_slice(&[7, 0, 0, 1]);
        assert_eq!(x.to_vec()?, [1, 0x0302, 7, 256]);
        refused(x.map_mut()?.copy_from_bytes(&[0; 7]), ErrorKind::InvalidArgument, &["7 bytes", "have 8"]);

        #[derive(Clone, Copy, Debug, PartialEq, Element)]
        #[repr(C)]
        struct Padded<T>(T, u16);
        let mut padded = Buffer::<Padded<u8>, A>::zeros(dev, 2)?;
        Queue::blocking(dev)?.set_bytes(&mut padded, 9)?;
        assert_eq!(*padded.map()?.to_bytes()?, [9, 0, 9, 9, 9, 0, 9, 9]);
        assert_eq!(padded.map_mut()?.as_bytes_mut()?, [9, 0, 9, 9, 9, 0, 9, 9]);

        let mut flags = Buffer::<Padded<bool>, A>::zeros(dev, 2)?;
        let mut map = flags.map_mut()?;
        refused(map.as_bytes_mut(), ErrorKind::InvalidArgument, &["`copy_from_bytes`"]);
        map.copy_from_bytes(&[1, 99, 5, 0, 0, 0, 6, 0])?;
        refused(map.copy_from_bytes(&[0, 0, 0, 0, 2, 0, 0, 0]), ErrorKind::InvalidArgument, &["element 1"]);
        assert_eq!(*map.to_bytes()?, [1, 0, 5, 0, 0, 0, 6, 0]);
        drop(map);
        assert_eq!(flags.to_vec()?, [Padded(true, 5), Padded(false, 6)]);
        Ok(())
    }

    fn a_map_is_a_lock<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let (mut x, mut y) = (Buffer::from_slice(dev, &[1, 2, 3, 4])?, Buffer::zeros(dev, 2)?);
        let (mut left, mut right) = x.split_at_mut(0, 2)?;

        let reading = left.map()?;
        assert_eq!((&*right.map()?, right.to_vec()?), (&[3, 4][..], vec![3, 4]));
        queue.copy(&mut y, &right)?;
        refused(queue.fill(&mut right, 0), ErrorKind::Busy, &["mapped for reading"]);
        refused(right.map_mut(), ErrorKind::Busy, &[]);
        drop(reading);

        let writing = left.map_mut()?;
        refused(queue.copy(&mut y, &right), ErrorKind::Busy, &["mapped for writing"]);
        refused(right.to_vec(), ErrorKind::Busy, &[]);
        drop(writing);
        queue.fill(&mut right, 0)?;
        assert_eq!(x.to_vec()?, [1, 2, 0, 0]);
        queue.wait()
    }

    fn a_forgotten_map_keeps_its_lock<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, 2)?);
        std::mem::forget(x.map_mut()?);
        refused(queue.fill(&mut x, 0), ErrorKind::Busy, &[]);
        queue.wait()
    }

    fn a_vector_is_adopted_and_comes_back<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        for kind in kinds(dev) {
            let host = vec![1_u16; 100_000];
            let address = host.as_ptr();
            let mut x = dev.allocator().kind(kind).adopt([2, 50_000], host)?;
            assert_eq!(x.kind(), kind);
            let open = shut(&queue)?;
            queue.fill(&mut x.row_mut(1)?, 2)?;
            drop(open);
            if is_in_place::<A>(kind) {
                assert_eq!(x.address(), Some(address.addr()));
            }
            let host = x.into_vec()?;
            assert_eq!(host[49_999..50_001], [1, 2]);
            assert!(!is_in_place::<A>(kind) || host.as_ptr() == address);
        }
        assert!(Buffer::<u8, A>::from_vec(dev, Vec::new())?.into_vec()?.is_empty());
        refused(dev.allocator().adopt([2, 2], vec![0; 3]), ErrorKind::InvalidArgument, &["3", "4"]);
        Ok(())
    }

    fn a_graph_keeps_an_adopted_vector_to_itself<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut x = Buffer::from_vec(dev, vec![1; 4])?;
        let graph = Graph::record(dev, |recorder| recorder.fill(&mut x, 2))?;
        let host = x.into_vec()?;
        Queue::blocking(dev)?.replay(&graph)?;
        assert_eq!(host, [1; 4]);
        Ok(())
    }

    fn a_slice_is_lent_for_a_scope<A: Acc>(dev: &Device<A>) -> Result<()> {
        static CONSTANT: [u8; 7] = [1, 2, 3, 4, 5, 6, 7];
        let queue = Queue::non_blocking(dev)?;
        for kind in kinds(dev) {
            let (allocator, mut host) = (dev.allocator().kind(kind), [9_u8; 14]);
            let address = host[1..].as_ptr().addr();
            allocator.lend(6, &CONSTANT[1..], |from| {
                allocator.lend_mut([2, 6], &mut host[1..13], |to| {
                    assert!(!A::NAME.starts_with("cpu") || to.address() == Some(address));
                    queue.copy(&mut to.row_mut(1)?, from)?;
                    queue.fill(&mut to.slice_mut((.., 4..))?, 0)
                })
            })?;
            assert_eq!(host, [9, 9, 9, 9, 9, 0, 0, 2, 3, 4, 5, 0, 0, 9], "{kind:?}");
        }
        Ok(())
    }

    fn the_end_of_a_loan_revokes_it_also_on_a_panic<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let (mut host, mut escaped) = (vec![0_u32; 1 << 20], None);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            dev.allocator().kind(MemoryKind::Host).lend_mut(1 << 20, &mut host, |x| -> Result<()> {
                escaped = Some(Graph::record(dev, |recorder| recorder.fill(x, 2))?);
                (0..20).try_for_each(|_| queue.fill(x, 1))?;
                resume_unwind(Box::new("in the middle of the loan"))
            })
        }));
        assert!(outcome.is_err());
        assert_eq!(host[(1 << 20) - 1], u32::from(is_in_place::<A>(MemoryKind::Host)));
        host.fill(7);
        refused(queue.replay(&escaped.unwrap()), ErrorKind::InvalidArgument, &["loan has ended"]);
        queue.wait()?;
        assert!(host.iter().all(|value| *value == 7));
        Ok(())
    }

    fn a_loan_in_a_host_task_cannot_deadlock<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let (own, dev) = (queue.clone(), dev.clone());
        queue.host_task(move || {
            let outcome = dev.allocator().lend_mut(2, &mut [0, 0], |x| own.fill(x, 1));
            refused(outcome, ErrorKind::InvalidArgument, &["host task"]);
        })?;
        queue.wait()
    }
}
