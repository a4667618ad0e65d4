//! `inline_kernel!` with captures, as a kernel and as a kernel's parameter.

use crate::support::refused;
use guanaco::{Closure, prelude::*};

#[derive(Clone, Copy, Element)]
struct Line {
    slope: f32,
    offset: u8,
}

#[device]
impl Line {
    fn at(&self, x: f32) -> f32 {
        self.slope * x + f32::from(self.offset)
    }
}

impl Line {
    fn apply<A: Acc>(&self, queue: &Queue<A>, x: &mut Region<f32, A>) -> Result<()> {
        queue.for_each(inline_kernel!(move |x: &mut f32| *x = self.at(*x)).bind(x))
    }
}

struct Solver<T, A: Acc> {
    queue: Queue<A>,
    x: Buffer<T, A>,
    step: T,
    limits: (T, [T; 2]),
}

impl<T: Real, A: Acc> Solver<T, A> {
    fn advance(&mut self) -> Result<T> {
        let kernel = inline_kernel!(|x: &mut T| {
            *x = (*x + self.step).max(self.limits.0).min(self.limits.1[1]);
            *x
        });
        self.queue.reduce(op::Sum, kernel.bind(&mut self.x))
    }
}

fn scale<T: Number, A: Acc, const D: usize>(
    queue: &Queue<A>,
    x: &mut Region<T, A, D>,
    by: T,
) -> Result<()> {
    queue.for_each(inline_kernel!(move |x: &mut T| *x *= by).bind(x))?;
    queue.for_each(inline_kernel!(|Idx(at): Idx<D>, x: &mut T| *x += T::of(at[D - 1])).bind(x))
}

#[device]
fn halve(x: f32) -> f32 {
    x / 2.0
}

#[kernel]
fn transform<T: Element, F: Fn(T) -> T>(y: &mut T, f: F) {
    *y = f(*y);
}

#[device]
fn twice(f: &impl Fn(f32) -> f32, x: f32) -> f32 {
    f(f(x))
}

#[kernel]
fn sum_where<P, F>(x: &f32, keeps: P, f: Option<F>, table: &[f32]) -> f32
where
    P: Fn(&f32, &[f32]) -> bool,
    F: Fn(f32) -> f32,
{
    let own = Some(*x).filter(|x| keeps(x, table));
    own.map_or(0.0, |x| f.map_or(x, |f| twice(&f, x)))
}

#[kernel]
fn last_first<F: FnMut(&mut u32)>(t: Thread, x: Cells<u32>, mut change: F) {
    let mut own = x[x.len() - 1 - t.thread_rank()].get();
    t.sync();
    change(&mut own);
    x[t.thread_rank()].set(own);
}

fn own_transform<T: Element, A: Acc>(
    queue: &Queue<A>,
    x: &mut Region<T, A>,
    f: impl Closure<Function: Fn(T) -> T>,
) -> Result<()> {
    queue.for_each(inline_kernel!(move |x: &mut T| *x = f(*x)).bind(x))
}

fn one_two_three<A: Acc>(dev: &Device<A>) -> Result<(Queue<A>, Buffer<f32, A>)> {
    Ok((Queue::non_blocking(dev)?, Buffer::from_slice(dev, &[1.0, 2.0, 3.0])?))
}

conformance! {
    fn a_capture_is_copied_when_the_closure_is_made<A: Acc>(dev: &Device<A>) -> Result<()> {
        let ((queue, mut y), x) = (one_two_three(dev)?, Buffer::from_slice(dev, &[1.0_f32; 3])?);
        let (mut a, mut kernels) = (2.0, Vec::new());
        for is_added in [true, false, true] {
            kernels.push(inline_kernel!(|y: &mut f32, x: &f32| if is_added { *y += a * x }));
            a *= 10.0;
        }
        for kernel in kernels {
            queue.for_each(kernel.bind(&mut y, &x))?;
        }
        assert_eq!(y.to_vec()?, [203.0, 204.0, 205.0]);
        Ok(())
    }

    fn a_closure_has_the_generics_of_its_function<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut x) = one_two_three(dev)?;
        let mut plane = Buffer::from_shape(dev, [2, 2], &[1_i16, 2, 3, 4])?;
        scale(&queue, &mut x, 0.5)?;
        scale(&queue, &mut plane, -10)?;
        assert_eq!((x.to_vec()?, plane.to_vec()?), (vec![0.5, 2.0, 3.5], vec![-10, -19, -30, -39]));
        Ok(())
    }

    fn fields_and_references_are_captured<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut x) = one_two_three(dev)?;
        Line { slope: 2.0, offset: 1 }.apply(&queue, &mut x)?;
        for by in &[2.0_f32, 0.5] {
            queue.for_each(inline_kernel!(move |x: &mut f32| *x = *x * by + *by).bind(&mut x))?;
        }
        assert_eq!(x.to_vec()?, [4.5, 6.5, 8.5]);

        let mut solver = Solver { queue, x, step: 1.0, limits: (6.0, [0.0, 9.0]) };
        assert_eq!(solver.advance()?, 6.0 + 7.5 + 9.0);
        Ok(())
    }

    #[allow(non_snake_case)]
    fn a_name_means_what_it_does_to_rustc<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, x) = one_two_three(dev)?;
        {
            let halve = 8.0_f32;
            assert_eq!(queue.reduce(op::Sum, inline_kernel!(|x: &f32| x.max(halve)).bind(&x))?, 24.0);
        }
        let kernel = inline_kernel!(move |x: &f32| [*x].map(halve)[0] + halve(*x));
        assert_eq!(queue.reduce(op::Sum, kernel.bind(&x))?, 6.0);

        let (line, L) = (Line { slope: 3.0, offset: 1 }, 0);
        let N: u8 = L + 2;
        let kernel = inline_kernel!(|x: &f32| {
            let line = Line { slope: line.slope * 2.0, offset: N };
            line.slope * x + f32::from(line.offset)
        });
        assert_eq!(queue.reduce(op::Sum, kernel.bind(&x))?, 42.0);

        macro_rules! plus_hidden {
            ($outer:expr) => {{
                let line = 100.0_f32;
                inline_kernel!(|x: &f32| x + line + $outer)
            }};
        }
        assert_eq!(queue.reduce(op::Sum, plus_hidden!(line.slope).bind(&x))?, 315.0);
        macro_rules! bound_by_macro {
            ($name:ident) => {{
                let $name = 2.0_f32;
                inline_kernel!(|x: &f32| x * $name)
            }};
        }
        assert_eq!(queue.reduce(op::Sum, bound_by_macro!(weight).bind(&x))?, 12.0);
        let Some(sum) = Some(2.0_f32).map(|by| match (by, line) {
            (_, Line { offset: 0, .. }) => Ok(0.0),
            (_, Line { slope, .. }) => queue.reduce(op::Sum, inline_kernel!(|x: &f32| x * by * slope).bind(&x)),
        }) else { unreachable!() };
        assert_eq!(sum?, 36.0);
        Ok(())
    }

    fn a_closure_has_the_bits_and_faults_of_a_kernel<A: Acc>(dev: &Device<A>) -> Result<()> {
        #[device]
        fn decayed(x: f32, rate: f32) -> f32 {
            (x * rate).exp()
        }
        let ((queue, mut x), rate) = (one_two_three(dev)?, -0.37_f32);
        queue.for_each(inline_kernel!(move |x: &mut f32| *x = (*x * rate).exp()).bind(&mut x))?;
        assert_eq!(x.to_vec()?, [1.0, 2.0, 3.0].map(|x| decayed(x, rate)));

        let early = inline_kernel!(move |Idx([i]): Idx| {
            fn triple(x: usize) -> usize {
                x * 3
            }
            let third = || Some(triple(i.checked_sub(1)?));
            let Some(third) = third() else { return 7 };
            third
        });
        assert_eq!(queue.reduce(op::Sum, early.bind().over(3))?, 10);

        let (limit, line) = (2_usize, line!() + 1);
        queue.for_each(inline_kernel!(|Idx([i]): Idx| assert!(i < limit, "{i} is not below {limit}")).bind().over(3))?;
        refused(queue.wait(), ErrorKind::KernelFault, &["inline_kernel", "2 is not below 2", &format!("closures.rs:{line}")]);
        Ok(())
    }

    fn a_block_kernel_captures<A: Acc>(dev: &Device<A>) -> Result<()> {
        let ((queue, mut x), shift) = (one_two_three(dev)?, 1_usize);
        let rotate = inline_kernel!(move |t: Thread, x: Cells<f32>, tile: Shared<f32>| {
            let (me, fixed) = (t.thread_rank(), t.shared::<f32, 1>([3]));
            tile[me].set(x[me].get());
            t.sync();
            fixed[me].set(tile[(me + shift) % 3].get());
            t.sync();
            x[me].set(fixed[2 - me].get());
        });
        queue.launch(WorkDiv::new([1], [3]), rotate.bind(&mut x, 3))?;
        assert_eq!(x.to_vec()?, [1.0, 3.0, 2.0]);

        let (mut words, mask) = (Buffer::from_slice(dev, &[1, 2, 3])?, 8_u32);
        let kernel = last_first::bind(&mut words, inline_kernel!(|word: &mut u32| *word |= mask));
        queue.launch(WorkDiv::new([1], [3]), kernel)?;
        queue.launch(WorkDiv::new([1], [3]), last_first::bind(&mut words, inline_kernel!(|word: &mut u32| *word += 1)))?;
        assert_eq!(words.to_vec()?, [10, 11, 12]);
        Ok(())
    }

    fn a_kernel_calls_a_closure<A: Acc>(dev: &Device<A>) -> Result<()> {
        let ((queue, mut x), by) = (one_two_three(dev)?, 3.0_f32);
        let times = inline_kernel!(move |x: f32| x * by);
        queue.for_each(transform::bind(&mut x, times))?;
        own_transform(&queue, &mut x, inline_kernel!(|x: f32| x + 1.0))?;
        own_transform(&queue, &mut x, inline_kernel!(move |x: f32| times(x) - by))?;
        assert_eq!(x.to_vec()?, [9.0, 18.0, 27.0]);

        let row = 1_usize;
        let keeps = inline_kernel!(move |x: &f32, table: &[f32]| *x >= table[row]);
        assert_eq!(queue.reduce(op::Sum, sum_where::bind(&x, keeps, Some(times), &x))?, 405.0);
        assert_eq!(queue.reduce(op::Sum, sum_where::bind(&x, keeps, Some(times).filter(|_| false), &x))?, 45.0);
        Ok(())
    }
}

#[test]
fn an_inline_kernel_may_have_type_parameters() -> Result<()> {
    fn take_roots<T: Real, A: Acc>(queue: &Queue<A>, x: &mut Region<T, A>) -> Result<()> {
        queue.for_each(inline_kernel!(<T: Real> |x: &mut T| *x = x.sqrt()).bind(x))
    }
    let (queue, mut x) = one_two_three(&Platform::<CpuChecked>::new()?.device(0)?)?;
    take_roots(&queue, &mut x)?;
    assert_eq!(x.to_vec()?, [1.0_f32, 2.0, 3.0].map(f32::sqrt));
    Ok(())
}

/// Proofs and passes see only the flat parameters, so the same text means the same speed.
#[test]
fn a_capture_is_translated_as_an_argument_is() -> Result<()> {
    let ((_, mut x), by) = (one_two_three(&Platform::<CpuSerial>::new()?.device(0)?)?, 2.0_f32);
    let plain = inline_kernel!(|x: &mut f32, by: f32| *x *= by).bind(&mut x, by).cuda_source()?;
    assert_eq!(inline_kernel!(|x: &mut f32| *x *= by).bind(&mut x).cuda_source()?, plain);
    let called = transform::bind(&mut x, inline_kernel!(|x: f32| x * by)).cuda_source()?;
    assert_eq!(called.replace("transform", "inline_kernel"), plain);
    Ok(())
}
