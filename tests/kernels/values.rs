//! `bool`, enums and `Option`: in buffers, by value, and where their bits could be invalid.

use crate::support::refused;
use guanaco::{
    DeviceGlobal, PageAccess, PhysicalMemory, VirtualRange, VirtualVec, device_global, prelude::*,
};

/// Its discriminants count up, through zero.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Element)]
#[repr(i8)]
enum Step {
    Fall = -2,
    Sink,
    Rest,
    Rise,
    Soar,
    Leave,
}

const STEPS: [Step; 6] = [Step::Fall, Step::Sink, Step::Rest, Step::Rise, Step::Soar, Step::Leave];

/// Zero is none of its values.
#[device]
#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(i32)]
enum Spin {
    Down = -1,
    Up = 70_000,
}

/// It has no bytes.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Only {
    One,
}

/// rustc orders its fields by their niches.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Site {
    visits: u32,
    step: Step,
    only: Only,
    spin: Spin,
    periodic: [bool; 3],
    charge: f64,
}

fn site(i: usize) -> Site {
    let (spin, periodic) = ([Spin::Down, Spin::Up][i / 5 % 2], [1, 2, 4].map(|bit| i & bit != 0));
    Site { visits: 0, step: STEPS[i % 6], only: Only::One, spin, periodic, charge: i as f64 }
}

#[device]
impl Spin {
    fn flip(&mut self) {
        *self = match self {
            Self::Down => Self::Up,
            Self::Up => Self::Down,
        };
    }
}

#[kernel]
fn advance(site: &mut Site, is_seed: &mut bool, step: &Step, all: &[Step], like: Site) {
    if let Step::Rise | Step::Fall = step {
        site.spin.flip();
    }
    let axis = (*step as i8 + 2) as usize % 3;
    site.periodic[axis] ^= like.periodic[axis];
    site.charge += f64::from(site.spin as i32) + f64::from(all[axis] as i16);
    let mut spare = like.step;
    let chosen = if *is_seed { &mut site.step } else { &mut spare };
    *is_seed = std::mem::replace(chosen, *step) < like.step && site.only == Only::One;
}

#[kernel]
fn visit(Idx([i]): Idx, sites: Cells<Site>, seen: Cells<bool>) {
    let site = &sites[i % sites.len()];
    if site.visits.fetch_add(1) == 0 {
        site.spin.set(if site.periodic[0].get() { Spin::Up } else { Spin::Down });
        seen[(site.step.get() as isize + 2) as usize].set(true);
    }
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
enum Edge {
    Open,
    Closed = 9,
}

#[device]
#[derive(Clone, Copy)]
enum Filter<T> {
    Off,
    Scale(T),
    Clip { low: Option<T>, high: Option<T>, edge: Edge },
    Table([T; 3], u8, bool),
    Spin(Spin),
}

#[device]
#[derive(Clone, Copy)]
struct Settings {
    filter: Filter<f32>,
    then: Option<Filter<f32>>,
}

#[device]
fn filtered<T: Real>(x: T, filter: Filter<T>) -> T {
    match filter {
        Filter::Off => x,
        Filter::Scale(by) => x * by,
        Filter::Clip { low, high, edge } => {
            let clipped = x.max(low.unwrap_or(x)).min(high.unwrap_or(T::max_value()));
            if edge == Edge::Open && clipped != x { T::zero() } else { clipped }
        }
        Filter::Table(table, at, is_added) => table[at as usize] + if is_added { x } else { -x },
        Filter::Spin(spin) => T::of(spin as i32),
    }
}

#[kernel]
fn filter(x: &mut f32, settings: Settings, edge: Edge, last: Option<Filter<f32>>, negates: bool) {
    *x = filtered(*x, settings.filter) + f32::from(edge as u8);
    *x = settings.then.map_or(*x, |then| filtered(*x, then));
    *x = last.map_or(*x, |last| filtered(*x, last));
    *x *= if negates { -1.0 } else { 1.0 };
}

#[kernel]
fn filter_wide<T: Real>(x: &mut T, filter: Filter<T>) {
    *x = filtered(*x, filter);
}

#[kernel]
fn reverse(t: Thread<1>, sites: Cells<Site>, edge: Edge) {
    let (tile, me): (Shared<Site>, _) = (t.shared([64]), t.thread_rank());
    let own = sites[me].get();
    tile[me].set(t.shuffle_xor(t.shuffle_xor(own, 1), 1));
    if edge == Edge::Closed {
        t.sync();
        sites[me].set(tile[63 - me].get());
    }
}

#[kernel]
fn leak(t: Thread<1>, out: Cells<(Spin, Step, bool)>, tile: Shared<(Spin, Step, bool)>) {
    out[t.thread_rank()].set(tile[t.thread_rank()].get());
}

/// Whether any `Spin` is up, the highest `Step`, and whether any flag is set.
#[device]
#[derive(Clone, Copy)]
struct Summary;

#[device]
impl op::Operator<(Spin, Step, bool)> for Summary {
    fn identity() -> (Spin, Step, bool) {
        (Spin::Down, Step::Fall, false)
    }

    fn combine(a: (Spin, Step, bool), b: (Spin, Step, bool)) -> (Spin, Step, bool) {
        (if b.0 == Spin::Up { b.0 } else { a.0 }, if a.1 < b.1 { b.1 } else { a.1 }, a.2 | b.2)
    }
}

#[kernel]
fn summary(site: &Site) -> (Spin, Step, bool) {
    assert!(site.visits == 0, "{:?} and {:?} are visited", site.step, site.periodic);
    (site.spin, site.step, site.charge == 700.0)
}

device_global! {
    static FIELD: DeviceGlobal<Spin, 2> = [Spin::Up; 2];
}

#[kernel]
fn turn(_: Idx) {
    let mut spin = FIELD[0].get();
    spin.flip();
    FIELD[1].set(spin);
}

/// Reads the bits, since rustc assumes that a `bool` or an enum has valid ones.
fn bits<T, Bits: Copy>(value: &T) -> Bits {
    assert_eq!(size_of::<T>(), size_of::<Bits>());
    // SAFETY: the callers give integers of the size of a `bool` or an enum.
    unsafe { std::ptr::from_ref(value).cast::<Bits>().read_volatile() }
}

fn is_valid((spin, step, flag): &(Spin, Step, bool)) -> bool {
    [-1, 70_000].contains(&bits::<_, i32>(spin))
        && (-2..4).contains(&bits::<_, i8>(step))
        && bits::<_, u8>(flag) < 2
}

conformance! {
    fn buffers_hold_them<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut sites = Vec::from_iter((0..1003).map(site));
        let mut seeds = Vec::from_iter((0..1003).map(|i| i % 7 < 3));
        let steps = Vec::from_iter((0..1003).map(|i| STEPS[i / 3 % 6]));
        let (mut on_device, mut flags) = (Buffer::from_slice(dev, &sites)?, Buffer::from_slice(dev, &seeds)?);
        let (queue, all, like) = (Queue::blocking(dev)?, Buffer::from_slice(dev, &steps)?, site(3));
        queue.for_each(advance::bind(&mut on_device, &mut flags, &all, &all, like))?;
        (0..1003).for_each(|i| advance(&mut sites[i], &mut seeds[i], &steps[i], &steps, like));
        assert_eq!((on_device.to_vec()?, flags.to_vec()?), (sites.clone(), seeds.clone()));

        let mut kept = dev.allocator().unspecified(1003)?;
        let count = queue.select(&mut kept, &on_device, &flags)?;
        let expected = sites.into_iter().zip(seeds).filter_map(|(site, seed)| seed.then_some(site));
        assert_eq!(kept.slice(..count)?.to_vec()?, Vec::from_iter(expected));

        queue.for_each(turn::bind().over(1))?;
        assert_eq!(FIELD.on(dev)?.to_vec()?, [Spin::Up, Spin::Down]);
        Ok(())
    }

    fn cells_hold_them<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (mut sites, mut seen) = (Buffer::from_slice(dev, &[site(1), site(8)])?, Buffer::zeros(dev, 6)?);
        Queue::blocking(dev)?.for_each(visit::bind(&mut sites, &mut seen).over(100))?;
        let visited = |i, spin| Site { visits: 50, spin, ..site(i) };
        assert_eq!(sites.to_vec()?, [visited(1, Spin::Up), visited(8, Spin::Down)]);
        assert_eq!(seen.to_vec()?, [false, true, true, false, false, false]);
        Ok(())
    }

    fn they_pass_through_shared_memory_and_warps<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut sites = Buffer::from_vec(dev, (0..64).map(site).collect())?;
        Queue::blocking(dev)?.launch(WorkDiv::new([1], [64]), reverse::bind(&mut sites, Edge::Closed))?;
        assert_eq!(sites.to_vec()?, Vec::from_iter((0..64).rev().map(site)));
        Ok(())
    }

    fn they_pass_by_value<A: Acc>(dev: &Device<A>) -> Result<()> {
        let filters = [
            Filter::Off,
            Filter::Scale(-2.5),
            Filter::Clip { low: Some(-1.0), high: None, edge: Edge::Closed },
            Filter::Clip { low: None, high: Some(12.0), edge: Edge::Open },
            Filter::Table([1.0, 2.0, 4.0], 2, true),
            Filter::Table([1.0, 2.0, 4.0], 1, false),
            Filter::Spin(Spin::Down),
        ];
        let (queue, start) = (Queue::blocking(dev)?, Vec::from_iter((-20..20).map(|x| x as f32)));
        for (i, first) in filters.into_iter().enumerate() {
            let settings = Settings { filter: first, then: filters.get(i + 2).copied() };
            let (edge, last) = ([Edge::Open, Edge::Closed][i % 2], filters.get(2 * i).copied());
            let (mut x, mut expected) = (Buffer::from_slice(dev, &start)?, start.clone());
            queue.for_each(filter::bind(&mut x, settings, edge, last, i % 3 == 0))?;
            expected.iter_mut().for_each(|x| filter(x, settings, edge, last, i % 3 == 0));
            assert_eq!(x.to_vec()?, expected, "for filter {i}");
        }

        let mut x = Buffer::from_slice(dev, &[1.0_f64, 5.0])?;
        queue.for_each(filter_wide::bind(&mut x, Filter::Table([0.5, 0.25, 0.125], 1, false)))?;
        assert_eq!(x.to_vec()?, [-0.75, -4.75]);
        let (captured, floor) = (Filter::Scale(-4.0_f64), Some(5.0_f64));
        let scale = inline_kernel!(move |x: &mut f64| *x = filtered(*x, captured).max(floor.unwrap_or(0.0)));
        queue.for_each(scale.bind(&mut x))?;
        assert_eq!(x.to_vec()?, [5.0, 19.0]);
        let outside = queue.for_each(filter_wide::bind(&mut x, Filter::Table([0.0; 3], 3, true)));
        refused(outside, ErrorKind::KernelFault, &["the len is 3 but the index is 3"]);
        Ok(())
    }

    fn they_are_reduced_scanned_and_shown<A: Acc>(dev: &Device<A>) -> Result<()> {
        use op::Operator;
        let (queue, sites) = (Queue::blocking(dev)?, Vec::from_iter((0..5000).map(site)));
        let mut on_device = Buffer::from_slice(dev, &sites)?;
        assert_eq!(queue.reduce(Summary, summary::bind(&on_device))?, (Spin::Up, Step::Leave, true));
        let first = on_device.slice(..4)?;
        assert_eq!(queue.reduce(Summary, summary::bind(&first))?, (Spin::Down, Step::Rise, false));

        let mut values = Vec::from_iter(sites.iter().map(summary));
        let mut scanned = Buffer::from_slice(dev, &values)?;
        queue.inclusive_scan_in_place(Summary, &mut scanned)?;
        (1..5000).for_each(|i| values[i] = Summary::combine(values[i - 1], values[i]));
        assert_eq!(scanned.to_vec()?, values);

        on_device.slice_mut(..1)?.write(&[Site { visits: 1, ..site(4) }])?;
        let fault = queue.reduce(Summary, summary::bind(&on_device));
        refused(fault, ErrorKind::KernelFault, &["Soar and [false, false, true] are visited"]);
        Ok(())
    }

    fn bytes_that_are_no_value_are_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let invalid = |outcome: Result<()>, words| refused(outcome, ErrorKind::InvalidArgument, words);
        let (queue, mut pairs) = (Queue::blocking(dev)?, Buffer::<(u16, [bool; 2], Step), A>::zeros(dev, 3)?);
        assert_eq!(pairs.to_vec()?, [(0, [false; 2], Step::Rest); 3]);
        queue.set_bytes(&mut pairs, 1)?;
        invalid(queue.set_bytes(&mut pairs, 2), &["0x02", "Step", "`fill`"]);
        assert_eq!(pairs.to_vec()?, [(257, [true; 2], Step::Rise); 3]);

        let mut spins = Buffer::from_slice(dev, &[Spin::Up; 3])?;
        invalid(queue.set_bytes(&mut spins, 0), &["0x00", "Spin"]);
        queue.set_bytes(&mut spins, 0xff)?;
        assert_eq!(spins.to_vec()?, [Spin::Down; 3]);
        invalid(Buffer::<Site, A>::zeros(dev, 3).map(drop), &["Site", "discriminant 0", "`fill`"]);

        if dev.has(Aspect::VirtualMemory) {
            invalid(VirtualVec::<Spin, A>::new(dev, 9).map(drop), &["Spin", "discriminant 0"]);
            let mut flags = VirtualVec::new(dev, 9)?;
            flags.extend_from_slice(&[true])?;
            flags.resize(2)?;
            assert_eq!(flags.to_vec()?, [true, false]);

            let bytes = dev.granularity()?.recommended;
            let mut range = VirtualRange::reserve(dev, bytes)?;
            range.map(0, &PhysicalMemory::new(dev, bytes)?, PageAccess::ReadWrite)?;
            queue.fill(&mut range.region_mut(0, 4)?, 7_u8)?;
            invalid(range.region::<bool, 1>(0, 4).map(drop), &["`bool`", "VirtualVec"]);
            invalid(range.region_mut::<Step, 1>(0, 4).map(drop), &["Step", "VirtualVec"]);
        }
        Ok(())
    }

    fn unwritten_memory_is_valid<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::blocking(dev)?;
        for allocator in [dev.allocator(), queue.allocator(), queue.allocator().kind(MemoryKind::Host)] {
            // Each buffer may get the memory of the one before.
            let litter = || queue.fill(&mut allocator.unspecified(800)?, 0xa5_u8);
            litter()?;
            let flags = allocator.unspecified::<bool, 1>(800)?.to_vec()?;
            assert!(flags.iter().all(|flag| bits::<_, u8>(flag) < 2));
            litter()?;
            let mut values = allocator.unspecified([10, 10])?;
            assert!(values.to_vec()?.iter().all(is_valid));
            assert!(values.map_discard()?.iter().all(is_valid));
            assert!(values.slice_mut((.., 2..7))?.map_discard()?.iter().all(is_valid));
            assert!(values.to_vec()?.iter().all(is_valid));
        }

        let mut out = dev.allocator().unspecified(64)?;
        let launched = queue.launch(WorkDiv::new([1], [64]), leak::bind(&mut out, 64));
        if A::NAME == CpuChecked::NAME {
            assert!(launched.is_err_and(|error| error.to_string().contains("is unwritten")));
        } else {
            launched?;
            assert!(out.to_vec()?.iter().all(is_valid));
        }
        Ok(())
    }
}
