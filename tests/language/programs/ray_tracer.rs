//! A path tracer with only exact operations, so that each device draws the host's very picture.

use guanaco::prelude::*;
use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Range, Sub};

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
struct Vec3 {
    x: f32,
    y: f32,
    z: f32,
}

#[device]
const fn vec3(x: f32, y: f32, z: f32) -> Vec3 {
    Vec3 { x, y, z }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:tt),*) => { $(
        #[device]
        impl $name for Vec3 {
            type Output = Vec3;
            fn $method(self, rhs: Vec3) -> Vec3 {
                vec3(self.x $op rhs.x, self.y $op rhs.y, self.z $op rhs.z)
            }
        }

        #[device]
        impl $name<f32> for Vec3 {
            type Output = Vec3;
            fn $method(self, rhs: f32) -> Vec3 {
                self.$method(Vec3::splat(rhs))
            }
        }
    )* };
}
operators!(Add add +, Sub sub -, Mul mul *, Div div /);

#[device]
impl Neg for Vec3 {
    type Output = Vec3;
    fn neg(self) -> Self::Output {
        self * -1.
    }
}

#[device]
impl AddAssign for Vec3 {
    fn add_assign(&mut self, rhs: Self) {
        *self = *self + rhs;
    }
}

#[device]
impl<T> MulAssign<T> for Vec3
where
    Vec3: Mul<T, Output = Vec3>,
{
    fn mul_assign(&mut self, rhs: T) {
        *self = *self * rhs;
    }
}

#[device]
impl Vec3 {
    const ONE: Self = Self::splat(1.0);

    const fn splat(v: f32) -> Self {
        vec3(v, v, v)
    }

    fn dot(&self, other: &Self) -> f32 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    fn unit(self) -> Self {
        self / self.dot(&self).sqrt()
    }

    fn lerp(self, other: Self, t: f32) -> Self {
        self * (1.0 - t) + other * t
    }

    fn map(self, f: impl Fn(f32) -> f32) -> Self {
        vec3(f(self.x), f(self.y), f(self.z))
    }
}

#[device]
struct Pcg(u64);

#[device]
impl Pcg {
    fn next_f32(&mut self) -> f32 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let word = (((self.0 >> 18) ^ self.0) >> 27) as u32;
        (word.rotate_right((self.0 >> 59) as u32) >> 8) as f32 / (1 << 24) as f32
    }

    fn in_ball(&mut self) -> Vec3 {
        std::iter::repeat_with(|| vec3(self.next_f32(), self.next_f32(), self.next_f32()) * 2. - 1.)
            .find(|p| p.dot(p) < 1.0)
            .unwrap()
    }
}

#[device]
#[derive(Clone, Copy)]
struct Ray {
    origin: Vec3,
    direction: Vec3,
}

#[device]
enum Material {
    Matte(Vec3),
    Metal { albedo: Vec3, fuzz: f32 },
    Light,
}

#[device]
struct Hit {
    t: f32,
    point: Vec3,
    normal: Vec3,
    material: Material,
}

#[device]
trait Hittable {
    fn hit(&self, ray: &Ray, within: Range<f32>) -> Option<Hit>;
}

#[derive(Clone, Copy, Element)]
struct Sphere {
    centre: Vec3,
    radius: f32,
    colour: Vec3,
    kind: u32,
}

#[device]
impl Hittable for Sphere {
    fn hit(&self, &Ray { origin, direction }: &Ray, within: Range<f32>) -> Option<Hit> {
        let offset = origin - self.centre;
        let (a, b) = (direction.dot(&direction), offset.dot(&direction));
        let discriminant = b * b - a * (offset.dot(&offset) - self.radius.powi(2));
        let root = (discriminant >= 0.0).then(|| discriminant.sqrt())?;
        let t = [(-b - root) / a, (-b + root) / a].into_iter().find(|t| within.contains(t))?;
        let point = origin + direction * t;
        let material = match self.kind {
            0 => Material::Matte(self.colour),
            1 => Material::Metal { albedo: self.colour, fuzz: 0.1 },
            _ => Material::Light,
        };
        Some(Hit { t, point, normal: (point - self.centre) / self.radius, material })
    }
}

#[device]
impl<H: Hittable> Hittable for [H] {
    fn hit(&self, ray: &Ray, within: Range<f32>) -> Option<Hit> {
        let hits = self.iter().filter_map(|object| object.hit(ray, within.clone()));
        hits.min_by(|a, b| a.t.total_cmp(&b.t))
    }
}

#[device]
fn radiance<W: Hittable + ?Sized>(mut ray: Ray, world: &W, rng: &mut Pcg) -> Vec3 {
    use Material::*;
    let mut throughput = Vec3::ONE;
    for _bounce in 0..6 {
        let Some(Hit { point, normal, material, .. }) = world.hit(&ray, 1e-3..f32::INFINITY) else {
            let height = 0.5 * (ray.direction.unit().y + 1.0);
            return throughput * Vec3::ONE.lerp(vec3(0.5, 0.7, 1.0), height);
        };
        let (albedo, direction) = match material {
            Matte(albedo) => (albedo, normal + rng.in_ball()),
            Metal { albedo, fuzz } => {
                let v = ray.direction.unit();
                (albedo, v + -normal * 2.0 * v.dot(&normal) + rng.in_ball() * fuzz)
            }
            Light => return throughput * 4.0,
        };
        throughput *= albedo;
        ray = Ray { origin: point, direction };
    }
    Vec3::default()
}

#[kernel]
fn render(Idx([y, x]): Idx<2>, pixel: &mut [u8; 3], world: &[Sphere], samples: u32) {
    let (mut rng, mut colour) = (Pcg((y << 32 | x) as u64), Vec3::default());
    for _ in 0..samples {
        let [u, v] = [x, y].map(|at| (at as f32 + rng.next_f32()) / 8.0 - 1.0);
        let ray = Ray { origin: Vec3::default(), direction: vec3(u, -v, -1.0) };
        colour += radiance(ray, world, &mut rng);
    }
    colour *= (samples as f32).recip();
    let Vec3 { x: r, y: g, z: b } = colour.map(f32::sqrt).map(|c| c.clamp(0.0, 0.999) * 256.0);
    *pixel = [r as u8, g as u8, b as u8];
}

conformance! {
    fn the_picture_is_the_hosts<A: Acc>(dev: &Device<A>) -> Result<()> {
        let sphere = |x, y, radius, kind| Sphere { centre: vec3(x, y, -1.5), radius, colour: vec3(0.8, 0.5, 0.3), kind };
        let world = [sphere(0.0, -100.5, 100.0, 0), sphere(-0.6, 0.0, 0.5, 1), sphere(0.6, 0.0, 0.5, 0), sphere(0.0, 1.0, 0.3, 2)];
        let mut expected = [[0; 3]; 256];
        for (at, pixel) in expected.iter_mut().enumerate() {
            render(Idx([at / 16, at % 16]), pixel, &world, 4);
        }
        assert_eq!(expected[2 * 16 + 8], [255; 3], "the lamp is in the picture");

        let (mut picture, world) = (Buffer::zeros(dev, [16, 16])?, Buffer::from_slice(dev, &world)?);
        Queue::blocking(dev)?.for_each(render::bind(&mut picture, &world, 4))?;
        assert_eq!(picture.to_vec()?, expected);
        Ok(())
    }
}
