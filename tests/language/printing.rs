//! `print!` and `println!`, whose output only another process can read.

use crate::support::{is_child, passes, this_test_again};
use guanaco::{bf16, f16, prelude::*};

#[kernel]
fn report(Idx([i]): Idx, x: &(f32, i64, u8, f16)) {
    let (real, whole, byte, half) = *x;
    if i == 1 {
        print!("<{i}: {real:.3} {} {:04x} ", real * 2.0, byte);
        println!("{:?} 100% \"{text}\" {{{whole:6}}}>", [whole; 2], text = "é");
        println!("<{half} {:.2} {:?} {half:x}>", -half, (bf16::from_f32(real), bf16::EPSILON));
    }
}

#[device]
fn greet(number: usize) {
    std::println!("<greeting {number}>")
}

#[kernel]
fn greet_from_an_element(Idx([i]): Idx) {
    if i == 60_000 {
        greet(i);
    }
}

#[kernel]
fn greet_from_a_block(t: Thread<1>) {
    t.sync();
    println!("<block {}>", t.block_rank());
}

conformance! {
    fn a_kernel_prints_numbers_and_text<A: Acc>(dev: &Device<A>) -> Result<()> {
        if is_child() {
            let x = Buffer::from_slice(dev, &[(1.25, -70, 0xab, f16::from_f32(0.5)); 3])?;
            return Queue::blocking(dev)?.for_each(report::bind(&x));
        }
        let output = String::from_utf8(passes(&mut this_test_again()).stdout).unwrap();
        assert!(output.contains("<1: 1.250 2.5 00ab [-70, -70] 100% \"é\" {   -70}>\n"), "{output}");
        assert!(output.contains("<0.5 -0.50 (1.25, 0.0078125) 3800>\n"), "{output}");
        assert_eq!(output.matches("100%").count(), 1);
        Ok(())
    }

    fn a_kernel_prints_while_its_caller_holds_stdout<A: Acc>(dev: &Device<A>) -> Result<()> {
        if is_child() {
            let (_held, queue) = (std::io::stdout().lock(), Queue::non_blocking(dev)?);
            queue.for_each(greet_from_an_element::bind().over(1 << 16))?;
            queue.launch(WorkDiv::new([2], [1]), greet_from_a_block::bind())?;
            return queue.wait();
        }
        let output = String::from_utf8(passes(&mut this_test_again()).stdout).unwrap();
        assert!(["<greeting 60000>\n", "<block 0>\n", "<block 1>\n"].iter().all(|line| output.contains(line)), "{output}");
        Ok(())
    }
}
