//! `Const`: an argument that a kernel is compiled for.

use guanaco::{Const, prelude::*};

#[device]
#[derive(Clone, Copy)]
enum Edge {
    Clamped,
    Padded(i16),
}

#[derive(Clone, Copy, Group)]
struct Signal<'a> {
    values: &'a [i16],
    edge: Const<Edge>,
}

#[kernel]
fn filter(
    Idx([i]): Idx,
    y: &mut i16,
    Const(taps): Const<(u8, [i16; 3])>,
    x: Signal,
    bias: Option<Const<i16>>,
) {
    let at = |i: usize| match x.edge.0 {
        Edge::Clamped => x.values[i.min(x.values.len() - 1)],
        Edge::Padded(filler) => x.values.get(i).copied().unwrap_or(filler),
    };
    *y = (0..taps.0 as usize).map(|k| taps.1[k] * at(i + k)).sum();
    if let Some(Const(bias)) = bias {
        *y += bias;
    }
}

#[kernel]
fn scale(y: &mut u32, Const(factor): Const<u32>) {
    *y *= factor;
}

conformance! {
    fn each_launch_has_its_own_constants<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, values) = (Queue::blocking(dev)?, Buffer::from_slice(dev, &[1, 2, 3])?);
        let mut y = Buffer::zeros(dev, 3)?;
        let first = (2, Edge::Clamped, None, [-19, -28, -27]);
        for (count, edge, bias, expected) in [first, (3, Edge::Padded(-4), Some(Const(5)), [286, -423, -352]), first] {
            let x = SignalArgs { values: &values, edge: Const(edge) };
            queue.for_each(filter::bind(&mut y, Const((count, [1, -10, 100])), x, bias))?;
            assert_eq!(y.to_vec()?, expected);
        }
        Ok(())
    }
}

#[test]
fn the_value_is_in_the_code() -> Result<()> {
    let mut y = Buffer::zeros(&crate::support::device::<CpuSerial>().unwrap(), 1)?;
    for (factor, other) in [(31_337, 27_183), (27_183, 31_337)] {
        let source = scale::bind(&mut y, Const(factor)).cuda_source()?;
        assert!(
            source.contains(&factor.to_string()) && !source.contains(&other.to_string()),
            "{source}"
        );
    }
    Ok(())
}
