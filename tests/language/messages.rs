//! A fault says what the same panic says on the host.

use crate::support::refused;
use guanaco::prelude::*;
use std::fmt::{self, Debug, Display};

#[derive(Clone, Copy, Debug, PartialEq, Element)]
pub struct Celsius(pub f32);

impl Display for Celsius {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.0, f).and_then(|()| f.write_str(" °C"))
    }
}

#[derive(Clone, Copy, PartialEq, Element)]
pub struct Cell {
    pub heat: Celsius,
    pub tags: [u8; 2],
}

impl Debug for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} tagged {}",
            self.heat,
            String::from_iter(self.tags.map(|tag| tag.to_string()))
        )
    }
}

#[device]
#[derive(Debug, PartialEq)]
pub enum Shape {
    Point,
    Circle(f32),
    Box { corner: [i16; 2], fill: Option<char> },
}

#[device]
pub fn shape(number: i32) -> Shape {
    match number {
        0 => Shape::Point,
        1 => Shape::Circle(number as f32 / 3.0),
        _ => Shape::Box { corner: [number as i16, -1], fill: (number > 2).then_some('x') },
    }
}

#[device]
pub trait Body: Debug {
    fn describe(&self) {
        println!("a body: {self:?}");
    }
}

#[device]
impl Body for Shape {}

#[device]
#[derive(Debug)]
#[allow(dead_code, reason = "only `Debug` reads the fields")]
pub struct Named<'a, 'b, T> {
    pub name: &'static str,
    pub values: &'a [T],
    pub first: &'b f32,
}

#[device]
pub struct Spiteful(pub i32);

impl Display for Spiteful {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        panic!("not {}", self.0)
    }
}

#[device]
fn same<T: PartialEq + Debug>(a: T, b: T) {
    assert_eq!(a, b, "in generic code");
}

const CASES: i32 = 44;

#[device]
fn fail(case: i32, n: i32, all: &[i32]) {
    let (at, x, mut own) = (n as usize, n as f32, [n; 3]);
    match case {
        0 => panic!("{n:#06x} {:05} {x:+.2e} {} {:?}", -n, n > 0, if n > 0 { "yes" } else { "no" }),
        1 => panic!(
            "{0} {1} {2} {3} {4} {5} {6} {7} {8} {0}",
            n,
            n + 1,
            n + 2,
            n + 3,
            n + 4,
            n + 5,
            n + 6,
            n + 7,
            x
        ),
        2 => panic!("{all:?}"),
        3 => assert_eq!(shape(n), shape(n - 4)),
        4 => assert_ne!(
            Cell { heat: Celsius(x), tags: [1, 2] },
            Cell { heat: Celsius(5.0), tags: [1, 2] }
        ),
        5 => assert!(x < 0.0, "{:at$.1}", Celsius(x)),
        6 => same((n, [x; 2]), (0, [0.5; 2])),
        7 => same(&all[..at], &own),
        8 => _ = u8::try_from(-n).unwrap(),
        9 => _ = Err::<i32, _>(shape(n)).expect("a shape"),
        10 => _ = Ok::<_, ()>(n as u128 * 3).unwrap_err(),
        11 => _ = <[i32; 2]>::try_from(all).unwrap(),
        12 => unreachable!("{}", char::from(n as u8 + b'a')),
        13 => _ = &own[at..],
        14 => _ = &own[..at],
        15 => _ = &own[at - 3..at - 4],
        16 => _ = &own[at..at + 1],
        17 => _ = &own[1..=at - 2],
        18 => _ = &own[at - 3..=at - 5],
        19 => _ = &own[at..=at - 4],
        20 => _ = &own[..=usize::MAX - 5 + at],
        21 => _ = own.split_at(at),
        22 => own.swap(0, at),
        23 => own.copy_from_slice(&all[..at]),
        24 => own.clone_from_slice(&all[..at]),
        25 => own.rotate_left(at),
        26 => own.rotate_right(at),
        27 => own.copy_within(0..2, at - 3),
        28 => _ = own.chunks(at - 5),
        29 => _ = own.chunks_exact(at - 5),
        30 => _ = own.windows(at - 5),
        31 => _ = (0..n).step_by(at - 5),
        32 => _ = n.clamp(n, 0),
        33 => _ = x.clamp(x, 0.0),
        34 => _ = (n - 5).ilog2(),
        35 => _ = (-n).isqrt(),
        36 => _ = n.rem_euclid(n - 5),
        37 => _ = (i32::MIN + n - 5) / (n - 6),
        38 => _ = (i32::MIN + n - 5) % (n - 6),
        39 => _ = at.div_ceil(at - 5),
        40 => _ = own.select_nth_unstable(at),
        41 => own.swap_with_slice(&mut [0; 7][..at]),
        42 => _ = n.ilog(n - 4),
        _ => todo!("{:?}", [[n; 30]; 30]),
    }
}

#[kernel]
fn fail_where_asked(case: &i32, n: i32, all: &[i32]) {
    if *case >= 0 {
        fail(*case, n, all);
    }
}

#[kernel]
fn check_rows(t: Thread<1>, rows: &[[u16; 12]], culprit: usize) {
    t.sync();
    let [me] = t.thread_idx();
    assert!(me != culprit, "{:?}", rows[me]);
    t.sync();
}

conformance! {
    fn a_fault_has_the_text_of_the_hosts_panic<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, all) = (Queue::blocking(dev)?, Vec::from_iter(-500..500));
        let on_device = Buffer::from_slice(dev, &all)?;
        let mut differences = String::new();
        for case in 0..CASES {
            let panic = std::panic::catch_unwind(|| fail(case, 5, &all)).unwrap_err();
            let text = panic.downcast_ref::<&str>().copied().unwrap_or_else(|| panic.downcast_ref::<String>().unwrap());
            let cases = Buffer::from_slice(dev, &[-1, case, case])?;
            let error = queue.for_each(fail_where_asked::bind(&cases, 5, &on_device)).unwrap_err().to_string();
            if !error.trim_end_matches(" (in index [1])").ends_with(&format!(": {text}")) {
                differences += &format!("case {case}: {text}\n{error}\n");
            }
        }
        assert!(differences.is_empty(), "{differences}");
        Ok(())
    }

    fn each_of_many_queued_launches_has_its_own_long_message<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let mut outputs = (0..100).map(|n| Buffer::from_slice(dev, &[n])).collect::<Result<Vec<_>>>()?;
        for output in &mut outputs {
            queue.for_each(inline_kernel!(|n: &mut u32| assert!(*n % 3 == 0, "{:?}", [*n; 10])).bind(output))?;
        }
        refused(queue.wait(), ErrorKind::KernelFault, &[&format!("{:?}", [1; 10])]);
        for (n, output) in (0..).zip(&outputs) {
            match n % 3 {
                0 => assert_eq!(output.to_vec()?, [n]),
                _ => _ = refused(output.to_vec(), ErrorKind::KernelFault, &[&format!("{:?}", [n; 10])]),
            }
        }
        Ok(())
    }

    fn a_long_message_comes_from_between_barriers_in_a_graph<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, rows) = (Queue::blocking(dev)?, Buffer::from_slice(dev, &[0, 1, 2, 3].map(|n| [n; 12]))?);
        let graph = Graph::record(dev, |graph| {
            [9, 2].iter().try_for_each(|&culprit| graph.launch(WorkDiv::new([3], [4]), check_rows::bind(&rows, culprit)))
        })?;
        refused(queue.replay(&graph), ErrorKind::KernelFault, &[&format!("{:?}", [2; 12])]);
        Ok(())
    }
}
