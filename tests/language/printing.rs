//! `print!` and `println!`, whose output only another process can read.

use crate::{
    messages::{Body, Cell, Celsius, Named, Spiteful, shape},
    support::{is_child, passes, refused, this_test_again},
};
use guanaco::{Complex, bf16, f16, op::Operator, prelude::*};
use std::{
    fmt::{Debug, Display},
    num::Wrapping,
};

#[device]
fn with_flags(n: i32, x: f64) {
    let (width, digits, r#type) = (n as usize + 4, 2, n as u8);
    println!(
        "{n:b} {:o} {n:#x} {n:#06X} {n:+} [{n:<4}] [{n:*^7}] [{n:}>4}] {:05} {:e}",
        n * 3,
        -n,
        n * 100
    );
    println!("{x} {x:?} {x:e} {x:+09.2E} {} {:?} {}", x as f32 / 3.0, x * 1e300 * 1e300, -0.0 * x);
    println!("{x:width$.digits$} {:.*} {1:0$} {x:é<w$.1} {{{type }}} 100% \"\\", 3, x, w = width);
    println!("{x:0$} {1:02x?} {2:#?}", 6, [n, -n], (n, [x]));
    print!("{} {:?} {:5}|", if n > 0 { "yes" } else { "no" }, ["a\n", "é"][n as usize % 2], n > 0);
    println!("{} {:?} {:x}", (b'a' + r#type) as char, char::from(r#type), (n as u128) << 100 | 7);
    let half = f16::from_f32(x as f32);
    println!("{half} {:.2} {:?} {half:x} {:.1}", -half, bf16::from_f64(x), Complex::new(x, -x));
    println!();
}

#[device]
fn labelled<T: Display>(label: &str, value: T) {
    println!("{label}: {value:>9.1}");
}

#[device]
fn debugged<T: Debug + ?Sized>(value: &T) {
    println!("{value:?}");
}

#[device]
fn of_every_type(n: i32, all: &[(f32, i8)]) {
    let (at, mut own) = (n as usize, [n; 40]);
    own[at] = 0;
    println!(
        "{all:?} {:?} {:?} {:?} {:?}",
        &all[at..],
        all.get(at),
        all.get(at * 9),
        &mut own[..at]
    );
    println!(
        "{own:?} {:?} {:?}",
        [&own[1..at], &[], &[1, 2]],
        (n..7, ..n, n.., ..=n, n..=9, .., ())
    );
    println!("{:?} {:?} {}", u8::try_from(-n), n.cmp(&3), Wrapping(n));
    for number in 0..n {
        let cell = Cell { heat: Celsius(number as f32), tags: [number as u8, 9] };
        println!("{0:?} {0:#?} {cell:?} {1:8.3}", shape(number), cell.heat);
        shape(number).describe();
    }
    debugged(&Named {
        name: if n > 2 { "many" } else { "few" },
        values: &own[at - 1..=at],
        first: &all[0].0,
    });
    debugged(&own[..2]);
    debugged("text");
    labelled("heat", Celsius(all[1].0));
    labelled("number", &all[1].0);
}

#[kernel]
fn show_all(n: &i32, all: &[(f32, i8)]) {
    with_flags(*n, f64::from(*n) / 4.0);
    of_every_type(*n, all);
}

#[kernel]
fn show_what_the_host_lacks(n: &i32, view: View<i32, 1>) {
    println!("<{view:?} {:?} {n}>", (0..*n).map(|n| n + 1));
}

#[kernel]
fn show_spite(n: &mut i32) {
    println!("{}", Spiteful(*n));
}

#[kernel]
fn show_and_fault(Idx([i]): Idx, all: &[u32]) {
    println!("<{i} has {:?}>", &all[..i % 4]);
    assert_ne!([i; 9], [all.len(); 9]);
}

#[kernel]
fn flood(Idx([i]): Idx, row: &[u8], len: usize) {
    println!("<{i} {:?}>", &row[..len]);
}

#[device]
#[derive(Clone, Copy)]
struct LoudSum;

#[device]
impl Operator<u32> for LoudSum {
    fn identity() -> u32 {
        0
    }

    fn combine(a: u32, b: u32) -> u32 {
        if a != 0 && b != 0 {
            println!("<sum {}>", a + b);
        }
        a + b
    }
}

#[kernel]
fn loud_term(x: &u32) -> u32 {
    println!("<term {x}>");
    *x
}

fn output_of_child() -> String {
    String::from_utf8(passes(&mut this_test_again()).stdout).unwrap()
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
    fn a_kernel_prints_what_the_host_does<A: Acc>(dev: &Device<A>) -> Result<()> {
        if is_child() {
            let all = [(0.1, -1), (2.25, 2), (f32::NAN, 3), (1e-9, i8::MIN), (5e20, 5), (6.0, 6)];
            println!("@");
            [2, 5].iter().for_each(|n| show_all(n, &all));
            println!("@");
            for n in [2, 5] {
                Queue::blocking(dev)?.for_each(show_all::bind(&Buffer::from_slice(dev, &[n])?, &Buffer::from_slice(dev, &all)?))?;
            }
            println!("@");
            return Ok(());
        }
        let output = output_of_child();
        let [_, host, device, _] = Vec::from_iter(output.split('@'))[..] else { panic!("{output}") };
        assert!(host.contains("101 17 0x5 0x0005 +5 [5   ] [***5***] [}}}5] -0005 5e2\n") && host.contains("2.2 °C"), "{host}");
        assert_eq!(device, host);
        Ok(())
    }

    fn a_value_that_the_host_cannot_rebuild_leaves_the_others_whole<A: Acc>(dev: &Device<A>) -> Result<()> {
        if is_child() {
            let x = Buffer::from_slice(dev, &[7])?;
            return Queue::blocking(dev)?.for_each(show_what_the_host_lacks::bind(&x, &x));
        }
        let output = output_of_child();
        assert!(output.contains("<.. .. 7>") || output.contains("<View { extent: [1], .. } Map { iter: 0..7 } 7>"), "{output}");
        Ok(())
    }

    fn a_display_that_panics_is_a_fault<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut x = Buffer::from_slice(dev, &[7])?;
        refused(Queue::blocking(dev)?.for_each(show_spite::bind(&mut x)), ErrorKind::KernelFault, &["`show_spite`", "not 7"]);
        refused(x.to_vec(), ErrorKind::KernelFault, &["not 7"]);
        Ok(())
    }

    fn each_thread_of_each_replay_prints_whole_lines<A: Acc>(dev: &Device<A>) -> Result<()> {
        if is_child() {
            let (queue, all) = (Queue::non_blocking(dev)?, Buffer::from_slice(dev, &[1; 20_000])?);
            let graph = Graph::record(dev, |graph| graph.for_each(show_and_fault::bind(&all).over(20_000)))?;
            (0..2).try_for_each(|_| queue.replay(&graph))?;
            queue.wait()?;
            queue.for_each(show_and_fault::bind(&all.slice(..3)?).over(4))?;
            refused(queue.wait(), ErrorKind::KernelFault, &["right: [3, 3, 3, 3, 3, 3, 3, 3, 3]"]);
            return Ok(());
        }
        let output = output_of_child();
        let mut counts = vec![0; 20_000];
        for line in output.split('<').skip(1) {
            let i: usize = line.split(' ').next().unwrap().parse().unwrap();
            assert!(line.starts_with(&format!("{i} has {:?}>\n", vec![1; i % 4])), "{line}");
            counts[i] += 1;
        }
        assert!(counts[3] == 3 && counts[4..].iter().all(|&count| count == 2));
        Ok(())
    }

    fn output_past_the_limit_is_cut_with_a_line_that_says_so<A: Acc>(dev: &Device<A>) -> Result<()> {
        const LEN: usize = 700_000;
        if is_child() {
            let (queue, row) = (Queue::blocking(dev)?, Buffer::zeros(dev, LEN)?);
            queue.for_each(flood::bind(&row, LEN).over(3))?;
            return queue.for_each(flood::bind(&row, 1).over(1));
        }
        let output = output_of_child();
        let whole = output.matches(&format!(" {:?}>\n", vec![0; LEN])).count();
        let cuts = output.matches("\nguanaco: the output of kernel `flood` is cut").count();
        assert_eq!((whole, cuts), if A::NAME.starts_with("cpu-") { (3, 0) } else { (2, 1) });
        assert!(output.contains("\n<0 [0]>\n"));
        Ok(())
    }

    fn an_operator_prints_its_own_messages<A: Acc>(dev: &Device<A>) -> Result<()> {
        if is_child() {
            return Queue::blocking(dev)?.reduce(LoudSum, loud_term::bind(&Buffer::from_slice(dev, &[3, 4])?)).map(drop);
        }
        let output = output_of_child();
        assert!(["<term 3>", "<term 4>", "<sum 7>"].iter().all(|line| output.contains(line)), "{output}");
        Ok(())
    }

    fn a_kernel_prints_while_its_caller_holds_stdout<A: Acc>(dev: &Device<A>) -> Result<()> {
        if is_child() {
            let (_held, queue) = (std::io::stdout().lock(), Queue::non_blocking(dev)?);
            queue.for_each(greet_from_an_element::bind().over(1 << 16))?;
            queue.launch(WorkDiv::new([2], [1]), greet_from_a_block::bind())?;
            return queue.wait();
        }
        let output = output_of_child();
        assert!(["<greeting 60000>\n", "<block 0>\n", "<block 1>\n"].iter().all(|line| output.contains(line)), "{output}");
        Ok(())
    }
}
