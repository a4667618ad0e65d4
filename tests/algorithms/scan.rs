use crate::{support::refused, *};

fn agrees<T: Element + PartialEq + Debug, A: Acc>(
    dev: &Device<A>,
    op: impl Operator<T>,
    host: &[T],
) -> Result<()> {
    let (queue, len, totals) = (Queue::non_blocking(dev)?, host.len(), totals(op, host));
    let (mut x, mut y) = (Buffer::from_slice(dev, host)?, Buffer::zeros(dev, len)?);
    queue.inclusive_scan(op, &mut y, &x)?;
    same(&y.to_vec()?, &totals[1..]);
    queue.exclusive_scan_in_place(op, &mut x)?;
    same(&x.to_vec()?, &totals[..len]);
    Ok(())
}

#[derive(Clone, Copy)]
struct SumUpTo99;

#[device]
impl Operator<u64> for SumUpTo99 {
    fn identity() -> u64 {
        0
    }

    fn combine(a: u64, b: u64) -> u64 {
        assert!(a + b < 100, "the sum is too great");
        a + b
    }
}

conformance! {
    fn a_fault_of_the_operator_leaves_no_block_waiting<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, lengths::<A>().last().unwrap())?);
        queue.fill(&mut x.slice_mut(..100)?, 1)?;
        queue.inclusive_scan_in_place(SumUpTo99, &mut x)?;
        refused(queue.wait(), ErrorKind::KernelFault, &["scan.rs", "too great"]);
        Ok(())
    }

    fn sums_wrap<A: Acc>(dev: &Device<A>) -> Result<()> {
        lengths::<A>().try_for_each(|len| agrees(dev, op::Sum, &random(len, |rng| rng.u32(..))))
    }

    fn an_operator_need_not_commute<A: Acc>(dev: &Device<A>) -> Result<()> {
        lengths::<A>().try_for_each(|len| agrees(dev, Compose, &random(len, Affine::random)))
    }

    fn elements_may_be_large<A: Acc>(dev: &Device<A>) -> Result<()> {
        // A GPU takes another form for each size.
        agrees(dev, op::Sum, &random(1400, |rng| [(); 4].map(|()| rng.u64(..))))?;
        agrees(dev, op::Max, &random(300, |rng| [(); 16].map(|()| rng.i64(..))))?;
        agrees(dev, op::Sum, &random(8200, |rng| [(); 17].map(|()| rng.u64(..))))
    }

    fn floats_are_accurate_and_repeat<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, len) = (Queue::non_blocking(dev)?, lengths::<A>().last().unwrap());
        let host = random(len, Rng::f32);
        let (x, mut y) = (Buffer::from_slice(dev, &host)?, Buffer::zeros(dev, len)?);
        let mut run = || queue.inclusive_scan(op::Sum, &mut y, &x).and_then(|()| y.to_vec());
        let (first, mut exact) = (run()?, 0.0);
        for (&found, &term) in first.iter().zip(&host) {
            exact += f64::from(term);
            assert!((f64::from(found) - exact).abs() <= 1e-5 * exact, "{found}, not {exact}");
        }
        same(&run()?, &first);
        Ok(())
    }

    fn parts_of_one_buffer_keep_to_themselves<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::from_slice(dev, &[1_u32; 9])?);
        let (from, mut to) = x.split_at_mut(0, 4)?;
        queue.exclusive_scan(op::Sum, &mut to.slice_mut(1..4)?, &from.slice(1..)?)?;
        queue.inclusive_scan_in_place(op::Sum, &mut x.slice_mut(1..4)?)?;
        assert_eq!(x.to_vec()?, [1, 1, 2, 3, 1, 0, 1, 2, 1]);
        Ok(())
    }

    fn lengths_must_match<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (x, mut y) = (Buffer::<u32, A>::zeros(dev, 0)?, Buffer::zeros(dev, 4)?);
        let outcome = Queue::non_blocking(dev)?.inclusive_scan(op::Sum, &mut y, &x);
        refused(outcome, ErrorKind::InvalidArgument, &["scan 0 elements into 4"]);
        Ok(())
    }
}
