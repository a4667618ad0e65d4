//! Monte Carlo transport of neutrons through a shield of slabs, one event at a time for a whole bank of them.
//!
//! Two cases have exact answers: a beam that is only absorbed, and the rod model, in which a neutron scatters
//! straight on or straight back.

use guanaco::{prelude::*, random::Philox};

const HISTORIES: usize = 10_000;

#[derive(Clone, Copy, Element)]
struct Material {
    /// Collisions in a unit of length.
    total: f32,
    /// The share of them that scatter.
    albedo: f32,
}

#[derive(Clone, Copy, Group)]
struct Shield<'a> {
    faces: &'a [f32],
    materials: &'a [Material],
    scattering: Scattering,
}

#[device]
#[derive(Clone, Copy)]
enum Scattering {
    Isotropic,
    Rod { back: f32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Fate {
    Alive,
    Reflected,
    Absorbed,
    Transmitted,
}

#[derive(Clone, Copy, Element, Soa)]
struct Neutron {
    x: f32,
    /// The cosine of its angle with the x axis.
    mu: f32,
    slab: usize,
    rng: Philox,
}

#[device]
impl Neutron {
    /// Flies to the next face or collision. Returns how far that was, and what became of the neutron.
    fn fly(&mut self, shield: Shield) -> (f32, Fate) {
        let Material { total, albedo } = shield.materials[self.slab];
        let face = shield.faces[self.slab + usize::from(self.mu > 0.0)];
        let to_face = ((face - self.x) / self.mu).abs();
        let to_collision = -(1.0 - self.rng.uniform::<f32>()).ln() / total;
        if to_face <= to_collision {
            self.x = face;
            return match self.slab.checked_add_signed(self.mu.signum() as isize) {
                None => (to_face, Fate::Reflected),
                Some(next) if next == shield.materials.len() => (to_face, Fate::Transmitted),
                Some(next) => {
                    self.slab = next;
                    (to_face, Fate::Alive)
                }
            };
        }
        self.x += self.mu * to_collision;
        if self.rng.uniform::<f32>() >= albedo {
            return (to_collision, Fate::Absorbed);
        }
        self.mu = match shield.scattering {
            Scattering::Isotropic => 2.0 * self.rng.uniform::<f32>() - 1.0,
            Scattering::Rod { back } if self.rng.uniform::<f32>() < back => -self.mu,
            Scattering::Rod { .. } => self.mu,
        };
        (to_collision, Fate::Alive)
    }
}

/// Returns a one in the place of the neutron's fate, so that a sum counts them.
#[kernel]
fn event(
    mut neutron: NeutronMut,
    alive: &mut bool,
    shield: Shield,
    track: Cells<f32>,
) -> [usize; 4] {
    let mut own = neutron.get();
    let slab = own.slab;
    let (length, fate) = own.fly(shield);
    track[slab].fetch_add(length);
    neutron.set(own);
    *alive = fate == Fate::Alive;
    let mut count = [0; 4];
    count[fate as usize] = 1;
    count
}

#[derive(Debug)]
struct Shares {
    reflected: f32,
    absorbed: f32,
    transmitted: f32,
    /// `absorbed` again, estimated from the length of the tracks.
    absorbed_by_track: f32,
}

fn transport(
    queue: &Queue<AnyAcc>,
    faces: &[f32],
    materials: &[Material],
    scattering: Scattering,
    mu: f32,
) -> Result<Shares> {
    let dev = &queue.device();
    let on_device = (Buffer::from_slice(dev, faces)?, Buffer::from_slice(dev, materials)?);
    let shield = ShieldArgs { faces: &on_device.0, materials: &on_device.1, scattering };
    let mut track = Buffer::zeros(dev, materials.len())?;

    let mut bank = NeutronBuffers::zeros(dev, HISTORIES)?;
    let x = faces[0];
    let source = inline_kernel!(|Idx([i]): Idx, mut neutron: NeutronMut| {
        neutron.set(Neutron { x, mu, slab: 0, rng: Philox::new(2024, i as u64) });
    });
    queue.for_each(source.bind(&mut bank))?;

    let mut fates = [0; 4];
    while !bank.is_empty() {
        let mut alive = Buffer::zeros(dev, bank.len())?;
        let counts =
            queue.reduce(op::Sum, event::bind(&mut bank, &mut alive, shield, &mut track))?;
        fates = std::array::from_fn(|fate| fates[fate] + counts[fate]);
        bank.retain(queue, &alive)?;
    }

    let share = |fate: Fate| fates[fate as usize] as f32 / HISTORIES as f32;
    let absorption =
        inline_kernel!(|length: &f32, m: &Material| length * m.total * (1.0 - m.albedo));
    Ok(Shares {
        reflected: share(Fate::Reflected),
        absorbed: share(Fate::Absorbed),
        transmitted: share(Fate::Transmitted),
        absorbed_by_track: queue.reduce(op::Sum, absorption.bind(&track, &on_device.1))?
            / HISTORIES as f32,
    })
}

/// Within four standard deviations of a count.
fn assert_near(share: f32, exact: f32) {
    let deviation = (exact * (1.0 - exact) / HISTORIES as f32).sqrt();
    assert!((share - exact).abs() <= 4.0 * deviation, "{share} against {exact}");
}

fn run(dev: &Device<AnyAcc>) -> Result<()> {
    let queue = Queue::non_blocking(dev)?;
    let (faces, totals, depth) = ([0.0, 1.0, 1.5, 3.5], [0.5, 1.0, 0.25], 1.5_f32);
    let slabs = |albedo| totals.map(|total| Material { total, albedo });

    // Beer and Lambert's law, for a slanted beam.
    let beam = transport(&queue, &faces, &slabs(0.0), Scattering::Isotropic, 0.8)?;
    assert_near(beam.transmitted, (-depth / 0.8).exp());
    assert_near(beam.reflected, 0.0);

    // Kubelka and Munk's solution of the rod.
    let (albedo, back) = (0.8, 0.5);
    let rod = transport(&queue, &faces, &slabs(albedo), Scattering::Rod { back }, 1.0)?;
    let (turned, lost) = (albedo * back, 1.0 - albedo + albedo * back);
    let decay = (lost * lost - turned * turned).sqrt();
    let below = decay * (decay * depth).cosh() + lost * (decay * depth).sinh();
    assert_near(rod.transmitted, decay / below);
    assert_near(rod.reflected, turned * (decay * depth).sinh() / below);

    let diffuse = transport(&queue, &faces, &slabs(albedo), Scattering::Isotropic, 1.0)?;
    for shares in [beam, rod, diffuse] {
        assert!((shares.reflected + shares.absorbed + shares.transmitted - 1.0).abs() < 1e-6);
        assert!((shares.absorbed_by_track - shares.absorbed).abs() < 0.04, "{shares:?}");
    }
    println!("ok {} {}", dev.tag(), dev.name());
    Ok(())
}

fn main() -> Result<()> {
    for_each_device!(|dev| run(&dev.into_any()))
}
