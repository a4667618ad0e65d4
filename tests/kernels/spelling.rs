//! What Rust allows and a device's C does not: some names, large constants and long prints.

use crate::support::{is_child, passes, this_test_again};
use guanaco::prelude::*;

#[kernel]
fn φ(λ: &mut u32) {
    *λ += 1;
}

/// With the suffix of an entry point, it is a function of OpenCL C 2.0.
#[kernel]
fn enqueue(x: &mut u32) {
    *x += 10;
}

/// An array of this length with this value at each index.
macro_rules! table {
    ($len:expr, |$i:ident| $value:expr) => {{
        let (mut table, mut $i) = (
            [{
                let $i = 0_usize;
                $value
            }; $len],
            0,
        );
        while $i < $len {
            table[$i] = $value;
            $i += 1;
        }
        table
    }};
}

// OpenCL promises 64 KiB of constant memory. The first has more, and the second fills it.
static WORDS: [u32; 20_001] = table!(20_001, |i| (i * i) as u32);
static FLOATS: [f32; 16_384] = table!(16_384, |i| 1.0 / i as f32);
static FLAGS: [bool; 11] = table!(11, |i| i.is_multiple_of(3));
static SHORTS: [i16; 7] = table!(7, |i| -300 * i as i16);
static SMALL_FLOATS: [f32; 5] = [0.5, -0.0, f32::INFINITY, 1e-3, 7.0];

type Entries = (u32, f32, bool, i16, f32);

#[device]
fn entries(i: usize) -> Entries {
    (WORDS[i], FLOATS[i % 16_384], FLAGS[i % 11], SHORTS[i % 7], SMALL_FLOATS[i % 5])
}

#[kernel]
fn look_up(Idx([i]): Idx, out: &mut Entries) {
    *out = entries(i);
}

/// CUDA's `printf` takes 32 values.
#[kernel]
fn show(matrix: &[[u32; 6]; 6]) {
    println!("<{matrix:?}>");
}

conformance! {
    fn a_kernel_may_have_any_name<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut x) = (Queue::blocking(dev)?, Buffer::zeros(dev, 1)?);
        queue.for_each(φ::bind(&mut x))?;
        queue.for_each(enqueue::bind(&mut x))?;
        assert_eq!(x.to_vec()?, [11]);
        Ok(())
    }

    fn tables_may_exceed_constant_memory<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut out = Buffer::zeros(dev, WORDS.len())?;
        Queue::blocking(dev)?.for_each(look_up::bind(&mut out))?;
        assert!(out.to_vec()?.into_iter().eq((0..WORDS.len()).map(entries)));
        Ok(())
    }

    fn a_print_may_have_more_than_32_values<A: Acc>(dev: &Device<A>) -> Result<()> {
        let matrix: [[u32; 6]; 6] = std::array::from_fn(|y| std::array::from_fn(|x| (10 * y + x) as u32));
        if is_child() {
            return Queue::blocking(dev)?.for_each(show::bind(&Buffer::from_slice(dev, &[matrix])?));
        }
        let output = String::from_utf8(passes(&mut this_test_again()).stdout).unwrap();
        assert!(output.contains(&format!("<{matrix:?}>\n")), "{output}");
        Ok(())
    }
}
