//! The feature `mpi`: for each tag, a job of three ranks goes through every case.

#[macro_use]
extern crate harness;
use harness::main;

#[path = "../../examples/mpirun/mod.rs"]
mod mpirun;
mod standard;
#[macro_use]
#[path = "../support/mod.rs"]
mod support;

use guanaco::{
    Trigger,
    mpi::{
        Link,
        rsmpi::{self, Threading, topology::SimpleCommunicator, traits::Communicator},
    },
    prelude::*,
};
use support::refused;

const RANKS: i32 = 3;

/// What one rank of a ring has.
struct Member<A> {
    dev: Device<A>,
    queue: Queue<A>,
    link: Link<A>,
    rank: i32,
    before: i32,
    after: i32,
}

#[kernel]
fn divide(x: &mut i32, by: i32) {
    *x /= by;
}

/// It does not commute.
#[device]
#[derive(Clone, Copy)]
struct Append;

#[device]
impl op::Operator<(u32, u8)> for Append {
    fn identity() -> (u32, u8) {
        (0, 0)
    }

    fn combine(a: (u32, u8), b: (u32, u8)) -> (u32, u8) {
        (a.0 << b.1 | b.0, a.1 + b.1)
    }
}

#[device]
#[derive(Clone, Copy)]
struct Either;

#[device]
impl op::Operator<bool> for Either {
    fn identity() -> bool {
        false
    }

    fn combine(a: bool, b: bool) -> bool {
        a | b
    }
}

impl<A: Acc> Member<A> {
    /// Passes a region to the next rank of the ring.
    fn pass<T: Element, U: Element, const D: usize, const E: usize>(
        &mut self,
        to: &mut Region<T, A, D>,
        from: &Region<U, A, E>,
    ) -> Result<()> {
        self.link.exchange(|ring| {
            ring.send(from, self.after, 0)?;
            // Inside, so that the exchange ends well whatever this gives.
            Ok(ring.receive(to, self.before, 0))
        })?
    }

    fn strided_regions_travel_in_the_order_of_the_queue(&mut self) -> Result<()> {
        let mut from = Buffer::zeros(&self.dev, [3, 4, 5])?;
        let mut to = Buffer::<i32, A, 2>::zeros(&self.dev, [6, 3])?;
        for round in 1..4 {
            self.queue.fill(&mut from, 10 * round + self.rank)?;
            self.queue.fill(&mut from.plane_mut(2)?, -1)?;
            self.pass(&mut to.slice_mut((.., 1..2))?, &from.slice((1.., 1.., 3..4))?)?;
            let row = |y| [0, if y < 3 { 10 * round + self.before } else { -1 }, 0];
            assert_eq!(to.to_vec()?, (0..6).flat_map(row).collect::<Vec<_>>());
        }
        let from = Buffer::from_shape(&self.dev, [3; 5], &Vec::from_iter(0..243))?;
        let (corner, mut to) =
            ([1..3, 1..3, 1..3, 1..3, 1..3], Buffer::<i32, A, 5>::zeros(&self.dev, [3; 5])?);
        self.pass(&mut to.slice_mut(corner.clone())?, &from.slice(corner.clone())?)?;
        assert_eq!(to.slice(corner.clone())?.to_vec()?, from.slice(corner)?.to_vec()?);
        Ok(())
    }

    fn large_and_empty_messages_pass_round_a_ring(&mut self) -> Result<()> {
        for len in [0, 1_000_003] {
            let values = |rank| (0..len).map(|at| at ^ rank).collect::<Vec<i32>>();
            let mut to = Buffer::<i32, A>::zeros(&self.dev, len as usize)?;
            self.pass(&mut to, &Buffer::from_vec(&self.dev, values(self.rank))?)?;
            assert!(to.to_vec()? == values(self.before));
        }
        Ok(())
    }

    fn tags_pair_messages_and_none_is_no_rank(&mut self) -> Result<()> {
        let mut x = Buffer::from_slice(&self.dev, &[self.rank, self.rank + 10])?;
        self.link.exchange(|ring| {
            ring.send(&x.slice(..1)?, self.after, 1)?;
            ring.send(&x.slice(1..)?, self.after, 32767)?;
            ring.receive(&mut x.slice_mut(..1)?, self.before, 32767)?;
            ring.receive(&mut x.slice_mut(1..)?, self.before, 1)
        })?;
        assert_eq!(x.to_vec()?, [self.before + 10, self.before]);
        self.link.receive(&mut x, (self.rank > 0).then_some(self.before), 0)?;
        self.link.send(&x, (self.after > 0).then_some(self.after), 0)?;
        assert_eq!(x.to_vec()?, [RANKS + 9, RANKS - 1]);
        Ok(())
    }

    fn an_exchange_does_not_wait_for_later_commands(&mut self) -> Result<()> {
        let mut x = Buffer::from_slice(&self.dev, &[self.rank, -1, -1])?;
        // The second round draws on the first one's staging memory.
        for _ in 0..2 {
            let gate = Trigger::new();
            self.link.exchange(|ring| {
                ring.send(&x.slice(..1)?, self.after, 0)?;
                ring.send(&x.slice(..1)?, self.before, 1)?;
                self.queue.wait_for(&gate.event())?;
                ring.receive(&mut x.slice_mut(1..2)?, self.before, 0)?;
                ring.receive(&mut x.slice_mut(2..)?, self.after, 1)
            })?;
            assert!(!self.queue.is_empty()?);
        }
        assert_eq!(x.to_vec()?, [self.rank, self.before, self.after]);
        Ok(())
    }

    fn all_reduce_has_the_library_s_operators_and_the_user_s(&mut self) -> Result<()> {
        let own = self.rank as f32;
        let odd = if self.rank == 1 { f32::NAN } else { own };
        let mut grid = Buffer::from_shape(&self.dev, [2, 2], &[own, own, odd, own])?;
        self.link.all_reduce(op::Max, &mut grid.slice_mut((.., ..1))?)?;
        assert_eq!(format!("{:?}", grid.to_vec()?), format!("{:?}", [2.0, own, f32::NAN, own]));

        let mut sums =
            Buffer::from_vec(&self.dev, (0..100_000).map(|at| at + self.rank).collect())?;
        self.link.all_reduce(op::Sum, &mut sums)?;
        assert!(sums.to_vec()?.into_iter().eq((0..100_000).map(|at| 3 * at + 3)));
        self.link.all_reduce(op::Sum, &mut sums.slice_mut(..0)?)?;

        let mut digits = Buffer::from_slice(&self.dev, &[(self.rank as u32 + 1, 4); 9])?;
        self.link.all_reduce(Append, &mut digits)?;
        assert_eq!(digits.to_vec()?, [(0x123, 12); 9]);
        Ok(())
    }

    fn a_fault_travels_as_poison(&mut self) -> Result<()> {
        let mut x = Buffer::from_slice(&self.dev, &[4, 6])?;
        let mut y = Buffer::<i32, A>::zeros(&self.dev, 2)?;
        self.queue.for_each(divide::bind(&mut x, if self.rank == 1 { 0 } else { 2 }))?;
        self.pass(&mut y, &x)?;
        if self.before == 1 {
            refused(y.to_vec(), ErrorKind::KernelFault, &["on rank 1", "divide"]);
        } else {
            assert_eq!(y.to_vec()?, [2, 3]);
        }
        self.link.all_reduce(op::Sum, &mut x)?;
        refused(x.to_vec(), ErrorKind::KernelFault, &["on rank 1", "divide"]);
        assert_eq!(self.queue.wait().is_err(), self.rank == 1);

        self.queue.fill(&mut x, 5)?;
        self.pass(&mut y, &x)?;
        self.link.all_reduce(op::Sum, &mut y)?;
        assert_eq!(y.to_vec()?, [15, 15]);
        Ok(())
    }

    fn no_invalid_bool_arrives(&mut self) -> Result<()> {
        let mut flags = Buffer::from_slice(&self.dev, &[true; 3])?;
        let bytes = Buffer::from_slice(&self.dev, &[0_u8, 1, 2])?;
        refused(
            self.pass(&mut flags, &bytes),
            ErrorKind::InvalidArgument,
            &["element 2", "`bool`"],
        );
        assert_eq!(flags.to_vec()?, [true; 3]);
        self.pass(&mut flags, &Buffer::from_slice(&self.dev, &[false, true, false])?)?;
        assert_eq!(flags.to_vec()?, [false, true, false]);

        if self.rank == 0 {
            return self
                .link
                .all_reduce(op::Max, &mut Buffer::from_slice(&self.dev, &[7_u8, 0, 0])?);
        }
        self.link.all_reduce(Either, &mut flags)?;
        assert_eq!(flags.to_vec()?.into_iter().map(u8::from).collect::<Vec<_>>(), [1, 1, 0]);
        Ok(())
    }

    fn bad_input_is_refused_and_the_link_goes_on(&mut self) -> Result<()> {
        let invalid = |outcome, words: &[&str]| refused(outcome, ErrorKind::InvalidArgument, words);
        let mut x = Buffer::from_vec(&self.dev, vec![self.rank; 50_000])?;
        let (mut short, mut narrow) =
            (Buffer::zeros(&self.dev, 3)?, Buffer::zeros(&self.dev, 50_000)?);
        invalid(self.link.send(&x, RANKS, 0), &["no rank 3"]);
        invalid(self.link.receive(&mut x, -1, 0), &["no rank -1"]);
        invalid(self.link.send(&x, self.after, -1), &["tag -1"]);
        invalid(self.link.send(&x, self.rank, 5), &["itself", "tag 5"]);
        invalid(self.link.receive(&mut x, self.rank, 5), &["for ever", "tag 5"]);
        invalid(self.pass::<i32, _, _, _>(&mut short, &x), &["[50000]", "[3]"]);
        invalid(self.pass::<u8, _, _, _>(&mut narrow, &x), &["4-byte", "1-byte"]);
        let mut uneven = x.slice_mut(..if self.rank == 2 { 7 } else { 8 })?;
        invalid(self.link.all_reduce(op::Sum, &mut uneven), &["[8]", "[7]", "rank 2"]);
        assert_eq!(short.to_vec()?, [0; 3]);
        self.pass(&mut short, &x.slice(..3)?)?;
        assert_eq!(short.to_vec()?, [self.before; 3]);
        Ok(())
    }
}

fn all_cases<A: Acc>(world: &SimpleCommunicator) -> Result<()> {
    let (platform, rank) = (Platform::<A>::new()?, world.rank());
    let dev = platform.device_for_rank(world)?;
    assert_eq!(dev, platform.device(rank as usize % platform.devices().len())?);
    let queue = Queue::non_blocking(&dev)?;
    let (before, after) = ((rank + RANKS - 1) % RANKS, (rank + 1) % RANKS);
    let mut member = Member { link: Link::new(&queue, world)?, dev, queue, rank, before, after };
    member.strided_regions_travel_in_the_order_of_the_queue()?;
    member.large_and_empty_messages_pass_round_a_ring()?;
    member.tags_pair_messages_and_none_is_no_rank()?;
    member.an_exchange_does_not_wait_for_later_commands()?;
    member.all_reduce_has_the_library_s_operators_and_the_user_s()?;
    member.a_fault_travels_as_poison()?;
    member.no_invalid_bool_arrives()?;
    member.bad_input_is_refused_and_the_link_goes_on()
}

conformance! {
    fn three_ranks<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !mpirun::is_a_rank() {
            mpirun::this_test(&support::this_test(), RANKS as usize);
            return Ok(());
        }
        let (universe, _) = rsmpi::initialize_with_threading(Threading::Funneled).unwrap();
        let world = universe.world();
        // A rank that fails must not wait for the others in `MPI_Finalize`.
        std::panic::set_hook(Box::new(|panic| {
            eprintln!("{panic}");
            std::process::exit(1);
        }));
        all_cases::<A>(&world).unwrap();

        let (mut link, x) = (Link::new(&Queue::blocking(dev)?, &world)?, Buffer::<u8, _>::zeros(dev, 1)?);
        drop(universe);
        refused(link.send(&x, 0, 0), ErrorKind::InvalidArgument, &["MPI is not running"]);
        Ok(())
    }
}
