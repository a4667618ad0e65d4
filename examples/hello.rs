//! Lists the devices, greets from the threads of each, and adds two vectors with a closure.

use guanaco::prelude::*;

#[kernel]
fn greet(t: Thread<2>) {
    let ([by, bx], [ty, tx]) = (t.block_idx(), t.thread_idx());
    println!("  hello from thread [{}, {}] of block [{}, {}]", ty, tx, by, bx);
}

fn run<A: Acc>(dev: &Device<A>) -> Result<()> {
    let (units, gib) = (dev.compute_units(), dev.memory_bytes() >> 30);
    println!("{}: {}, {units} compute units, {gib} GiB", A::NAME, dev.name());
    let queue = Queue::blocking(dev)?;
    queue.launch(WorkDiv::new([2, 1], [1, 2]), greet::bind())?;

    let mut sum = Buffer::from_slice(dev, &[1, 2, 3])?;
    let term = Buffer::from_slice(dev, &[10, 20, 30])?;
    queue.for_each(
        inline_kernel!(|sum: &mut i32, term: &i32| *sum += *term).bind(&mut sum, &term),
    )?;
    assert_eq!(sum.to_vec()?, [11, 22, 33]);
    Ok(())
}

fn main() -> Result<()> {
    for_each_device!(|dev| run(&dev))
}

#[test]
fn runs() -> Result<()> {
    main()
}
