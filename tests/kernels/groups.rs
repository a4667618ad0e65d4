//! Groups, arrays and `Option`s of parameters.

use crate::support::refused;
use guanaco::{Image, Texture, Trigger, prelude::*};

#[derive(Clone, Copy, Element)]
struct Domain {
    len: f32,
    cells: u8,
}

#[device]
#[derive(Clone, Copy, Group)]
struct Positions<'a> {
    x: &'a [f32],
    y: &'a [f32],
}

#[device]
impl Positions<'_> {
    fn at(&self, i: usize) -> [f32; 2] {
        [self.x[i], self.y[i]]
    }
}

#[derive(Group)]
struct Force<'a>(&'a mut f32, &'a mut f32);

#[derive(Group)]
struct System<'a> {
    flipped: bool,
    positions: Positions<'a>,
    domain: Domain,
    force: Force<'a>,
    mass: &'a f32,
}

#[kernel]
fn pull(Idx([i]): Idx, system: System, offset: f32) -> f32 {
    let System { positions, domain, force: Force(fx, fy), .. } = system;
    let [x, y] = positions.clone().at(if system.flipped { 2 - i } else { i });
    *fx = x * domain.len + offset;
    *fy += y * f32::from(domain.cells);
    *system.mass
}

#[kernel]
fn first_y(to: &mut f32, from: Positions<'_>) {
    *to = from.y[0];
}

#[derive(Clone, Copy, Group)]
struct Append<'a, T> {
    items: Cells<'a, T>,
    len: Cells<'a, u32>,
}

#[device]
impl<T: Element> Append<'_, T> {
    fn push(&self, item: T) {
        self.items[self.len[0].fetch_add(1) as usize].set(item);
    }
}

#[kernel]
fn keep_above<T: Real>(x: &T, least: T, out: Append<T>) {
    if *x > least {
        out.push(*x);
    }
}

/// Its parameters have the names that the derive would like for its own.
#[derive(Group)]
pub struct Scaled<'v, A: Number, const D: usize = 2> {
    grid: View<'v, A, D>,
    by: A,
    own: &'v mut Domain,
}

#[kernel]
fn last_scaled<T: Number, const D: usize>(scaled: Scaled<'_, T, D>) -> T {
    scaled.own.cells += 1;
    scaled.grid[scaled.grid.extent().map(|len| len - 1)] * scaled.by
}

#[kernel]
fn optional(x: &mut f32, weights: Option<&[f32]>, old: Option<&mut f32>, plus: Option<f32>) {
    if let Some(old) = old {
        *old = *x;
    }
    *x = *x * weights.map_or(1.0, |weights| weights[1]) + plus.unwrap_or(0.5);
}

#[kernel]
fn layers<const N: usize>(Idx([i]): Idx, from: [&[u32]; N], to: [Cells<u32>; 2]) {
    let all: u32 = from.iter().map(|layer| layer[0]).sum();
    to[i % 2][i / 2].set(all + from[i % N][i / N]);
}

#[derive(Group)]
struct Tile<'a> {
    memory: Shared<'a, u32>,
}

#[kernel]
fn reverse(t: Thread, tile: Tile, x: Option<Cells<u32>>) {
    let (me, x) = (t.thread_rank(), x.unwrap());
    tile.memory[me].set(x[me].get());
    t.sync();
    x[me].set(tile.memory[tile.memory.len() - 1 - me].get());
}

/// Its result outlives no other argument's borrow.
fn with_system<A: Acc>(queue: &Queue<A>, system: SystemArgs<'_, A>) -> Result<f32> {
    let kernel = inline_kernel!(|system: System, more: &f32| -> f32 { system.mass + more });
    let more = Buffer::from_slice(&system.mass.device(), &[1.0; 3])?;
    queue.reduce(op::Sum, kernel.bind(system, &more))
}

fn floats<A: Acc, const N: usize>(dev: &Device<A>) -> [Buffer<f32, A>; N] {
    let own = |at: usize| [1.0, 2.0, 3.0].map(|x| x + 10.0 * at as f32);
    std::array::from_fn(|at| Buffer::from_slice(dev, &own(at)).unwrap())
}

conformance! {
    fn nested_groups_have_methods_values_and_elements<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, [x, y, mut fx, mut fy]) = (Queue::non_blocking(dev)?, floats(dev));
        let (positions, domain) = (PositionsArgs { x: &x, y: &y }, Domain { len: 2.0, cells: 3 });
        let force = ForceArgs(&mut fx, &mut fy);
        let system = SystemArgs { flipped: true, positions, domain, force, mass: &y };
        assert_eq!(queue.reduce(op::Sum, pull::bind(system, 0.5))?, 36.0);
        assert_eq!((fx.to_vec()?, fy.to_vec()?), (vec![6.5, 4.5, 2.5], vec![70.0, 68.0, 66.0]));

        let force = ForceArgs(&mut fx, &mut fy);
        assert_eq!(with_system(&queue, SystemArgs { flipped: false, positions, domain, force, mass: &x })?, 9.0);

        let mut plane = Buffer::zeros(dev, [2, 2])?;
        queue.for_each(first_y::bind(&mut plane, positions))?;
        assert_eq!(plane.to_vec()?, [11.0; 4]);
        Ok(())
    }

    fn generic_groups_infer_their_arguments<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, [x, mut items]) = (Queue::non_blocking(dev)?, floats(dev));
        let mut len = Buffer::zeros(dev, 1)?;
        queue.for_each(keep_above::bind(&x, 2.5, AppendArgs { items: &mut items, len: &mut len }))?;
        assert_eq!((items.to_vec()?, len.to_vec()?), (vec![3.0, 12.0, 13.0], vec![1]));

        let grid = Buffer::from_shape(dev, [2, 3], &[1, 2, 3, 4, 5, 6])?;
        let mut own = Buffer::zeros(dev, [1, 2, 2])?;
        let scaled = ScaledArgs { grid: &grid.slice((.., ..2))?, by: 10_i16, own: &mut own };
        assert_eq!(queue.reduce(op::Sum, last_scaled::bind(scaled))?, 200);
        assert!(own.to_vec()?.iter().all(|domain| domain.cells == 1));
        Ok(())
    }

    fn each_option_may_come_and_go<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        for given in (0..8).chain(0..8) {
            let ([mut x, weights, mut old], has) = (floats(dev), |bit: u32| given >> bit & 1 == 1);
            let kernel = optional::bind(&mut x, has(0).then_some(&weights), has(1).then_some(&mut old), has(2).then_some(7.0));
            queue.for_each(kernel)?;
            let (weight, plus) = (if has(0) { 12.0 } else { 1.0 }, if has(2) { 7.0 } else { 0.5 });
            assert_eq!(x.to_vec()?, [1.0, 2.0, 3.0].map(|x| x * weight + plus));
            assert_eq!(old.to_vec()?[2], if has(1) { 3.0 } else { 23.0 });
        }
        Ok(())
    }

    fn arrays_and_options_nest<A: Acc>(dev: &Device<A>) -> Result<()> {
        #[kernel]
        fn count(Idx([i]): Idx, all: Option<[Option<Positions<'_>>; 3]>, _: [&[u8]; 0], last: Option<u8>) -> f32 {
            let own = all.and_then(|all| all[i]).map_or(0.0, |own| own.x[i]);
            own + f32::from(last.unwrap_or(0))
        }
        let (queue, [x, y]) = (Queue::non_blocking(dev)?, floats(dev));
        let all = [Some(PositionsArgs { x: &x, y: &y }), None, Some(PositionsArgs { x: &y, y: &x })];
        assert_eq!(queue.reduce(op::Sum, count::bind(Some(all), [], None).over(3))?, 14.0);
        assert_eq!(queue.reduce(op::Sum, count::bind(Some(all), [], Some(1)).over(3))?, 17.0);
        assert_eq!(queue.reduce(op::Sum, count::bind(None, [], Some(2)).over(3))?, 6.0);
        Ok(())
    }

    fn an_array_of_regions_takes_any_index<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, from) = (Queue::non_blocking(dev)?, Buffer::from_slice(dev, &Vec::from_iter(0..200))?);
        let (mut even, mut odd) = (Buffer::zeros(dev, 50)?, Buffer::zeros(dev, 50)?);
        let tail = from.slice(100..)?;
        queue.for_each(layers::bind([&from, &tail, &from], [&mut even, &mut odd]).over(100))?;
        let expected = |i: u32| 100 + [0, 100, 0][i as usize % 3] + i / 3;
        assert_eq!(odd.to_vec()?, Vec::from_iter((0..50).map(|i| expected(2 * i + 1))));

        // The index takes 16 bytes of arrays for each pair of regions, and AMD's GPUs give a thread 128 KiB.
        let parts = (0..80).map(|start| from.slice(start..)).collect::<Result<Vec<_>>>()?;
        let parts: [_; 80] = std::array::from_fn(|at| &*parts[at]);
        queue.for_each(layers::bind(parts, [&mut even, &mut odd]).over(100))?;
        assert_eq!(even.to_vec()?, Vec::from_iter((0..50).map(|i| 3160 + 2 * i % 80 + 2 * i / 80)));

        let outcome = queue.for_each(layers::bind([&*from; 130], [&mut even, &mut odd]).over(1));
        refused(outcome, ErrorKind::Compile, &["the limit is 4000", "rows of one `View`"]);
        Ok(())
    }

    fn a_block_kernel_takes_shared_memory_in_a_group<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut x = Buffer::from_slice(dev, &[1, 2, 3])?;
        let kernel = reverse::bind(TileArgs { memory: [3] }, Some(&mut x));
        Queue::blocking(dev)?.launch(WorkDiv::new([1], [3]), kernel)?;
        assert_eq!(x.to_vec()?, [3, 2, 1]);
        Ok(())
    }

    fn a_group_holds_an_image<A: Acc>(dev: &Device<A>) -> Result<()> {
        #[derive(Group)]
        struct Table<'a> {
            texture: Option<Texture<'a, u32, 2>>,
            row: usize,
        }
        #[kernel]
        fn read(table: Table) -> u32 {
            table.texture.map_or(0, |texture| texture.read([table.row, 1]))
        }
        let queue = Queue::blocking(dev)?;
        assert_eq!(queue.reduce(op::Sum, read::bind(TableArgs { texture: None, row: 1 }).over(1))?, 0);
        match Image::from_shape(dev, [2, 2], &[1, 2, 3, 4]) {
            Ok(image) => {
                let table = TableArgs { texture: Some(&image), row: 1 };
                assert_eq!(queue.reduce(op::Sum, read::bind(table).over(1))?, 4);
            }
            Err(error) => assert_eq!(error.kind(), ErrorKind::Unsupported),
        }
        Ok(())
    }

    fn each_field_is_ordered_and_poisoned_by_itself<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (first, second) = (Queue::non_blocking(dev)?, Queue::non_blocking(dev)?);
        let ([x, mut items, mut out], mut len) = (floats(dev), Buffer::zeros(dev, 1)?);
        let trigger = Trigger::new();
        first.wait_for(&trigger.event())?;
        first.for_each(keep_above::bind(&x, 2.5, AppendArgs { items: &mut items, len: &mut len }))?;
        second.for_each(first_y::bind(&mut out, PositionsArgs { x: &x, y: &items }))?;
        trigger.fire();
        assert_eq!(out.to_vec()?, [3.0; 3]);

        first.for_each(keep_above::bind(&x, 0.0, AppendArgs { items: &mut items, len: &mut len }))?;
        second.for_each(first_y::bind(&mut out, PositionsArgs { x: &x, y: &items }))?;
        for outcome in [first.wait(), len.wait(), items.wait(), out.wait()] {
            refused(outcome, ErrorKind::KernelFault, &["keep_above", "index [3]"]);
        }
        assert_eq!(x.to_vec()?, [1.0, 2.0, 3.0]);
        second.wait().ok();
        Ok(())
    }

    fn an_error_names_the_field<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, [x, mut fx, mut fy]) = (Queue::blocking(dev)?, floats(dev));
        let (positions, domain) = (PositionsArgs { x: &x, y: &x }, Domain { len: 2.0, cells: 3 });
        let force = ForceArgs(&mut fx, &mut fy);
        let system = SystemArgs { flipped: false, positions, domain, force, mass: &x.slice(1..)? };
        let words = ["argument 1.mass has extent [2], but argument 1.force.0 has [3]"];
        refused(queue.for_each(pull::bind(system, 0.0)), ErrorKind::InvalidArgument, &words);

        #[kernel]
        fn in_block(_: Thread, _: u8, _: [Option<Force<'_>>; 2]) {}
        let kernel = in_block::bind(0, [None, Some(ForceArgs(&mut fx, &mut fy))]);
        let words = ["argument 2[1].0 is a `&T` or `&mut T`", "no element of its own"];
        refused(queue.launch(WorkDiv::new([1], [1]), kernel), ErrorKind::Compile, &words);

        #[kernel]
        fn without_block(_: &mut f32, _: Tile) {}
        let kernel = without_block::bind(&mut fx, TileArgs { memory: [1] });
        refused(queue.for_each(kernel), ErrorKind::Compile, &["argument 2.memory is `Shared`"]);

        #[kernel]
        fn many(_: &mut f32, _: [Option<u8>; 65]) {}
        refused(queue.for_each(many::bind(&mut fx, [None; 65])), ErrorKind::Compile, &["more than 64 `Option`s"]);
        Ok(())
    }
}

/// Proofs and passes see only the flat parameters, so the same text means the same speed.
#[test]
fn a_group_is_translated_as_its_fields_are() -> Result<()> {
    mod plain {
        use super::*;

        #[kernel]
        pub fn shift(Idx([i]): Idx, fx: &mut f32, fy: &mut f32, x: &[f32], y: &[f32]) {
            (*fx, *fy) = (x[i], y[i]);
        }
    }
    #[kernel]
    fn shift(Idx([i]): Idx, force: Force, from: Positions) {
        [*force.0, *force.1] = from.at(i);
    }
    let [x, y, mut fx, mut fy] = floats(&Platform::<CpuSerial>::new()?.device(0)?);
    let grouped =
        shift::bind(ForceArgs(&mut fx, &mut fy), PositionsArgs { x: &x, y: &y }).cuda_source()?;
    assert_eq!(grouped, plain::shift::bind(&mut fx, &mut fy, &x, &y).cuda_source()?);

    let mut source = |weights| optional::bind(&mut fx, weights, None, None).cuda_source();
    assert!(source(Some(&x))?.contains(" p2") && !source(None)?.contains(" p2"));
    Ok(())
}

#[test]
fn the_checker_names_the_field_that_is_raced_on() -> Result<()> {
    #[kernel]
    fn racy(x: &f32, out: Append<f32>) {
        out.len[0].set(*x as u32);
    }
    let dev = Platform::<CpuChecked>::new()?.device(0)?;
    let ([x, mut items], mut len) = (floats(&dev), Buffer::zeros(&dev, 1)?);
    let kernel = racy::bind(&x, AppendArgs { items: &mut items, len: &mut len });
    let words = ["race", "element [0] of argument 2.len"];
    refused(Queue::blocking(&dev)?.for_each(kernel), ErrorKind::KernelFault, &words);
    Ok(())
}
