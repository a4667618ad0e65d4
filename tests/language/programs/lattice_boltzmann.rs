//! Flow through a channel on a D2Q9 lattice, which must settle to Poiseuille's parabola.

use guanaco::prelude::*;

const Q: usize = 9;
const VELOCITIES: [(i32, i32); Q] =
    [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)];
const OPPOSITE: [usize; Q] = [0, 3, 4, 1, 2, 7, 8, 5, 6];
const WEIGHTS: [f64; Q] =
    [4. / 9., 1. / 9., 1. / 9., 1. / 9., 1. / 9., 1. / 36., 1. / 36., 1. / 36., 1. / 36.];

type Populations = [f64; Q];

#[derive(Clone, Copy, Element)]
struct Fluid {
    tau: f64,
    force: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[device]
enum Node {
    Fluid,
    Wall,
}

#[device]
impl From<u8> for Node {
    fn from(flag: u8) -> Self {
        if flag == b'#' { Node::Wall } else { Node::Fluid }
    }
}

#[device]
fn moments(f: &Populations) -> (f64, [f64; 2]) {
    let rho: f64 = f.iter().sum();
    let (jx, jy) = f
        .iter()
        .zip(VELOCITIES)
        .fold((0.0, 0.0), |(jx, jy), (f, (cx, cy))| (jx + f * cx as f64, jy + f * f64::from(cy)));
    (rho, [jx, jy].map(|j| j / rho))
}

#[device]
fn equilibrium(rho: f64, [ux, uy]: [f64; 2]) -> Populations {
    let speed2 = ux.powi(2) + uy.powi(2);
    core::array::from_fn(|q| {
        let cu = 3.0 * (VELOCITIES[q].0 as f64 * ux + VELOCITIES[q].1 as f64 * uy);
        WEIGHTS[q] * rho * (1.0 + cu + 0.5 * cu * cu - 1.5 * speed2)
    })
}

#[kernel]
fn step(
    Idx([y, x]): Idx<2>,
    next: &mut Populations,
    now: View<Populations, 2>,
    flags: View<u8, 2>,
    fluid: Fluid,
) {
    if Node::from(flags[[y, x]]) == Node::Wall {
        return;
    }
    let [height, width] = now.extent();
    let back = |at: usize, by: i32, len: usize| (at as i32 - by).rem_euclid(len as i32) as usize;
    let mut f = Populations::default();
    for (q, &(cx, cy)) in VELOCITIES.iter().enumerate() {
        let from = [back(y, cy, height), back(x, cx, width)];
        f[q] = match flags[from].into() {
            Node::Fluid => now[from][q],
            Node::Wall => now[[y, x]][OPPOSITE[q]],
        };
    }
    let (rho, mut u) = moments(&f);
    u[0] += fluid.tau * fluid.force / rho;
    for ((next, f), feq) in next.iter_mut().zip(&f).zip(equilibrium(rho, u)) {
        *next = f - (f - feq) / fluid.tau;
    }
}

conformance! {
    fn channel_flow_is_a_parabola<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, fluid) = (Queue::non_blocking(dev)?, Fluid { tau: 0.933, force: 1e-5 });
        let flags = Buffer::from_shape(dev, [8, 2], b"##............##")?;
        let mut now = Buffer::from_shape(dev, [8, 2], &[WEIGHTS; 16])?;
        let mut next = Buffer::from_shape(dev, [8, 2], &[WEIGHTS; 16])?;
        for _ in 0..250 {
            queue.for_each(step::bind(&mut next, &now, &flags, fluid))?;
            std::mem::swap(&mut now, &mut next);
        }
        let (viscosity, nodes) = ((fluid.tau - 0.5) / 3.0, now.to_vec()?);
        for row in 1..7 {
            let ((rho, [ux, _]), y) = (moments(&nodes[2 * row]), row as f64 - 0.5);
            let exact = fluid.force / (2.0 * viscosity) * y * (6.0 - y);
            let measured = ux - fluid.force / 2.0;
            assert!((measured / exact - 1.0).abs() < 1e-3, "{measured} is not {exact}");
            assert!((rho - 1.0).abs() < 1e-9);
        }
        Ok(())
    }
}
