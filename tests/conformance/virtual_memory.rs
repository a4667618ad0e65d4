//! Virtual memory, and the vector on top of it.

use crate::{
    kernels::{look_up, value},
    poison::{buffers, faulted},
    queues::shut,
    support::{self, refused},
};
use guanaco::{PageAccess, PhysicalMemory, VirtualRange, VirtualVec, prelude::*};

const INVALID: ErrorKind = ErrorKind::InvalidArgument;
const WRITABLE: PageAccess = PageAccess::ReadWrite;

/// The minimum granularity. `None` if the device has no virtual memory, and rightly refuses it.
pub fn granule<A: Acc>(dev: &Device<A>) -> Result<Option<usize>> {
    if support::has(dev, Aspect::VirtualMemory) {
        return Ok(Some(dev.granularity()?.minimum));
    }
    let (unsupported, words) = (ErrorKind::Unsupported, &["VirtualMemory"]);
    refused(dev.context().granularity(), unsupported, words);
    refused(VirtualRange::reserve(dev, 1 << 21), unsupported, words);
    refused(PhysicalMemory::new(dev, 1 << 21), unsupported, words);
    refused(VirtualVec::<u8, A>::new(dev, 1), unsupported, words);
    Ok(None)
}

conformance! {
    fn commands_cross_the_joint_of_two_mappings<A: Acc>(dev: &Device<A>) -> Result<()> {
        let Some(page) = granule(dev)? else { return Ok(()) };
        let units = dev.context().granularity()?;
        assert!(units.minimum % page == 0 && units.recommended % units.minimum == 0);
        let queue = Queue::non_blocking(dev)?;
        let mut ranges = [(); 3].map(|()| VirtualRange::reserve(dev, 8 * page).unwrap());
        for range in &mut ranges {
            range.map(0, &PhysicalMemory::new(dev, page)?, WRITABLE)?;
            queue.fill(&mut range.region_mut(0, page)?, 1_u8)?;
            range.map(page, &PhysicalMemory::new(dev, 2 * page)?, WRITABLE)?;
            assert!(range.region::<u8, 1>(page, 2 * page)?.map()?.iter().all(|byte| *byte == 0));
            queue.fill(&mut range.region_mut(page, 2 * page)?, 2_u8)?;
        }
        for range in &mut ranges {
            let mut seen = Buffer::zeros(dev, 4)?;
            queue.copy(&mut seen, &range.region::<u8, 1>(page - 2, 4)?)?;
            let words = range.region(page / 4 - 1, 2)?;
            assert_eq!(queue.reduce(op::Sum, value::bind(&words))?, 0x0303_0303);
            drop(words);
            range.unmap(page..3 * page)?;
            assert_eq!(seen.to_vec()?, [1, 1, 2, 2]);
            assert_eq!(range.region::<u8, 1>(page - 2, 2)?.to_vec()?, [1, 1]);
            refused(range.region::<u8, 1>(page - 2, 4), INVALID, &[&format!("byte {page} is not")]);
        }
        Ok(())
    }

    fn physical_memory_keeps_its_contents_and_has_one_address<A: Acc>(dev: &Device<A>) -> Result<()> {
        let Some(page) = granule(dev)? else { return Ok(()) };
        let (mut range, memory) = (VirtualRange::reserve(dev, 4 * page)?, PhysicalMemory::new(dev, page)?);
        range.map(0, &memory, WRITABLE)?;
        range.region_mut(1, 2)?.write(&[5_u32, 6])?;
        refused(range.map(page, &memory, WRITABLE), ErrorKind::Busy, &["mapped already"]);
        range.unmap(0..page)?;
        range.map(3 * page, &memory, PageAccess::Read)?;
        assert_eq!(range.region::<u32, 1>(3 * page / 4, 3)?.to_vec()?, [0, 5, 6]);

        // A hint is only that, but one that is taken must not be granted.
        assert_ne!(VirtualRange::reserve_at(dev, page, range.address())?.address(), range.address());
        Ok(())
    }

    fn access_is_checked_when_a_region_is_taken<A: Acc>(dev: &Device<A>) -> Result<()> {
        let Some(page) = granule(dev)? else { return Ok(()) };
        let mut range = VirtualRange::reserve(dev, 2 * page)?;
        range.map(0, &PhysicalMemory::new(dev, page)?, PageAccess::Read)?;
        assert_eq!([page - 1, page].map(|at| range.access(at)), [Some(PageAccess::Read), None]);
        assert_eq!(range.region::<u8, 1>(0, 1)?.to_vec()?, [0]);
        refused(range.region_mut::<u8, 1>(0, 1), INVALID, &["PageAccess::Read", "set_access"]);
        range.set_access(0..page, WRITABLE)?;
        range.region_mut(0, 1)?.write(&[3_u8])?;
        range.set_access(0..page, PageAccess::None)?;
        refused(range.region::<u8, 1>(0, 1), INVALID, &["PageAccess::None"]);
        range.set_access(0..page, PageAccess::Read)?;
        assert_eq!(range.region::<u8, 1>(0, 1)?.to_vec()?, [3]);
        Ok(())
    }

    fn bad_virtual_ranges_are_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let Some(page) = granule(dev)? else { return Ok(()) };
        refused(VirtualRange::reserve(dev, page + 1), INVALID, &[&page.to_string()]);
        refused(VirtualRange::reserve(dev, 0), INVALID, &["size of 0"]);
        refused(VirtualRange::reserve_at(dev, page, 1), INVALID, &["address 1"]);
        assert!(VirtualRange::reserve(dev, 1 << 62).is_err());
        refused(PhysicalMemory::new(dev, 1 << 50), ErrorKind::OutOfMemory, &[]);

        let mut range = VirtualRange::reserve(dev, 4 * page)?;
        let (two, one) = (PhysicalMemory::new(dev, 2 * page)?, PhysicalMemory::new(dev, page)?);
        refused(range.map(3 * page, &two, WRITABLE), INVALID, &["outside"]);
        refused(range.map(1, &two, WRITABLE), INVALID, &["offset 1"]);
        range.map(0, &two, WRITABLE)?;
        refused(range.map(page, &one, WRITABLE), INVALID, &["mapped already"]);
        let foreign = PhysicalMemory::new(&support::private_device(dev)?, page)?;
        refused(range.map(2 * page, &foreign, WRITABLE), INVALID, &["not that of"]);
        for bytes in [0..page, page..2 * page, 0..3 * page, 3 * page..4 * page] {
            refused(range.unmap(bytes), INVALID, &["whole mappings"]);
        }
        refused(range.region::<u64, 1>(usize::MAX, 2), INVALID, &["not mapped"]);
        Ok(())
    }

    fn a_range_in_use_stays_mapped<A: Acc>(dev: &Device<A>) -> Result<()> {
        let Some(page) = granule(dev)? else { return Ok(()) };
        let (queue, mut seen) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, 2)?);
        let mut range = VirtualRange::reserve(dev, page)?;
        range.map(0, &PhysicalMemory::new(dev, page)?, WRITABLE)?;
        let graph = Graph::record(dev, |recorder| {
            recorder.fill(&mut range.region_mut(0, 2)?, 4_u8)?;
            recorder.copy(&mut seen, &range.region::<u8, 1>(0, 2)?)
        })?;
        refused(range.unmap(0..page), ErrorKind::Busy, &["graph"]);
        refused(range.set_access(0..page, PageAccess::None), ErrorKind::Busy, &["graph"]);
        let open = shut(&queue)?;
        queue.replay(&graph)?;
        drop((graph, range));
        drop(open);
        assert_eq!(seen.to_vec()?, [4, 4]);
        Ok(())
    }

    fn the_vector_grows_without_moving<A: Acc>(dev: &Device<A>) -> Result<()> {
        let Some(_) = granule(dev)? else { return Ok(()) };
        let (queue, mut x) = (Queue::non_blocking(dev)?, VirtualVec::new(dev, 1 << 33)?);
        x.extend_from_slice(&[[1_u32, 2, 3]])?;
        let address = x.address();
        // Growing waits for nothing, not even for a command on the vector.
        let open = shut(&queue)?;
        queue.fill(&mut x, [4, 5, 6])?;
        for len in (1..=20).map(|step| step * 100_000) {
            x.resize(len)?;
            assert!(x.address() == address && (len..2 * len + (1 << 20)).contains(&x.capacity()));
        }
        drop(open);
        queue.fill(&mut x.slice_mut(2..)?, [7, 8, 9])?;
        assert_eq!(x.slice(..3)?.to_vec()?, [[4, 5, 6], [0; 3], [7, 8, 9]]);

        let capacity = x.capacity();
        x.resize(3)?;
        x.shrink_to_fit()?;
        assert!((3..capacity / 2).contains(&x.capacity()));
        x.resize(1_000_000)?;
        assert!(x.slice(3..)?.map()?.iter().all(|element| *element == [0; 3]));
        refused(x.resize((1 << 33) + 1), INVALID, &["8589934593", "8589934592"]);
        assert_eq!(x.slice(2..4)?.to_vec()?, [[7, 8, 9], [0; 3]]);
        Ok(())
    }

    fn the_vector_grows_to_8_gib<A: Acc>(dev: &Device<A>) -> Result<()> {
        let Some(_) = granule(dev)? else { return Ok(()) };
        if dev.memory_bytes() < 16 << 30 {
            support::note_left_out("the device has less than 16 GiB");
            return Ok(());
        }
        let mut x = VirtualVec::new(&support::private_device(dev)?, 1 << 40)?;
        x.extend_from_slice(&[7_u8])?;
        let address = x.address();
        for shift in 20..=33 {
            x.resize((1 << shift) - 1)?;
            x.extend_from_slice(&[shift])?;
        }
        assert_eq!((x.address(), x.len(), x.slice(..1)?.to_vec()?), (address, 8 << 30, vec![7]));
        assert_eq!(x.slice((1 << 32) - 1..=1 << 32)?.to_vec()?, [32, 0]);
        refused(x.resize(1 << 40), ErrorKind::OutOfMemory, &[]);
        Ok(())
    }

    fn a_replayed_fill_clears_poison_only_while_it_covers_the_vector<A: Acc>(dev: &Device<A>) -> Result<()> {
        let Some(_) = granule(dev)? else { return Ok(()) };
        let (queue, [table], mut x) = (Queue::blocking(dev)?, buffers(dev), VirtualVec::new(dev, 1000)?);
        x.resize(4)?;
        let header = Graph::record(dev, |recorder| recorder.fill(&mut x, 1))?;
        for len in [4, 1000, 3] {
            x.resize(len)?;
            faulted(queue.for_each(look_up::bind(&mut x, &table, 7030)), 7030);
            queue.replay(&header)?;
            if len > 4 { faulted(x.to_vec(), 7030) } else { assert_eq!(x.to_vec()?, vec![1; len]) }
        }
        Ok(())
    }

    fn physical_memory_takes_its_poison_from_a_dropped_range_past_a_queued_fill<A: Acc>(dev: &Device<A>) -> Result<()> {
        let Some(page) = granule(dev)? else { return Ok(()) };
        let (queue, [table]) = (Queue::non_blocking(dev)?, buffers(dev));
        let [spoilt, sound] = [PhysicalMemory::new(dev, page)?, PhysicalMemory::new(dev, page)?];
        let [mut first, mut second] = [VirtualRange::reserve(dev, page)?, VirtualRange::reserve(dev, 2 * page)?];
        first.map(0, &spoilt, WRITABLE)?;
        faulted(Queue::blocking(dev)?.for_each(look_up::bind(&mut first.region_mut(0, 4)?, &table, 7031)), 7031);
        drop(first);
        dev.release_unused_memory()?;

        second.map(0, &sound, WRITABLE)?;
        let open = shut(&queue)?;
        queue.fill(&mut second.region_mut(0, page)?, 1_u8)?;
        second.map(page, &spoilt, WRITABLE)?;
        drop(open);
        faulted(second.region::<u8, 1>(page, 4)?.to_vec(), 7031);
        queue.fill(&mut second.region_mut(0, 2 * page)?, 2_u8)?;
        assert_eq!(second.region::<u8, 1>(page, 4)?.to_vec()?, [2; 4]);
        Ok(())
    }
}
