//! glam's vectors give glam's own bits in kernels.

use glam::*;
use guanaco::prelude::*;

/// Makes a test that runs `$body` on random pairs, in a kernel and on the host.
macro_rules! same_as_glam {
    ($($name:ident: $vector:ident of $lane:expr, |$a:ident, $b:ident| $body:expr;)*) => { $(
        mod $name {
            use super::*;

            #[kernel]
            #[allow(clippy::op_ref)]
            fn apply(out: &mut ([$vector; 6], [$vector; 2]), left: &$vector, $b: $vector) {
                let $a = *left;
                let mut c = $vector::default();
                c += $a;
                c *= $b;
                c -= $a.y;
                c /= $b.x;
                c.y = $b.x;
                let chosen = if $a.min($b) == $b { $vector::ONE } else { $a.max($b) };
                let turned = $vector::from_array($a.to_array().map(|lane| lane + $b.y));
                let scaled = $a.x * ($b + $vector::splat($a.y)) / $b.y + $b.x;
                let summed = [left * $b, &$b.x * left, $a.min($b)].iter().sum();
                *out = ([c, chosen, turned, scaled, $a / $b, summed], $body);
            }

            conformance! {
                fn has_the_same_bits<A: Acc>(dev: &Device<A>) -> Result<()> {
                    let mut random = fastrand::Rng::with_seed(1);
                    let mut vector =
                        || $vector::from_array(std::array::from_fn(|_| $lane(random.u16(100..999))));
                    let (right, left): (_, Vec<_>) = (vector(), (0..70).map(|_| vector()).collect());
                    let mut expected = vec![Default::default(); left.len()];
                    expected.iter_mut().zip(&left).for_each(|(out, left)| apply(out, left, right));

                    let (mut out, left) = (Buffer::zeros(dev, 70)?, Buffer::from_vec(dev, left)?);
                    Queue::blocking(dev)?.for_each(apply::bind(&mut out, &left, right))?;
                    assert_eq!(out.to_vec()?, expected);
                    Ok(())
                }
            }
        }
    )* };
}

same_as_glam! {
    vec2: Vec2 of |n| f32::from(n) / 7.0 - 80.1, |a, b| [a.normalize(), Vec2::new(a.dot(b), a.distance(b))];
    vec3: Vec3 of |n| f32::from(n) / 7.0 - 80.1, |a, b| [
        -a.cross(b).normalize().abs(),
        Vec3 { x: a.length(), y: a.distance_squared(b), z: a.element_sum() },
    ];
    vec4: Vec4 of |n| f32::from(n) / 7.0 - 80.1, |a, b| [-a.abs(), Vec4::new(b.w, a.z, b.y, a.x) + Vec4::Z];
    dvec4: DVec4 of |n| f64::from(n) / 7.0 - 80.1, |a, b| [a.normalize(), -b * a.dot(b)];
    ivec3: IVec3 of |n| 2 * i32::from(n) - 1001, |a, b| [a.cross(b).abs(), -IVec3::splat(a.dot(b))];
    uvec2: UVec2 of u32::from, |a, b| [UVec2::new(a.length_squared(), b.y), a + UVec2::X];
}

#[kernel]
fn add_up(force: &Vec4, total: Cells<Vec4>) {
    total[0].y.fetch_add(force.y);
    total[0].w.fetch_sub(force.x);
}

conformance! {
    fn atomics_reach_a_lane<A: Acc>(dev: &Device<A>) -> Result<()> {
        let forces = Buffer::from_slice(dev, &[Vec4::new(1.0, 2.0, 3.0, 4.0); 100])?;
        let mut total = Buffer::zeros(dev, 1)?;
        Queue::blocking(dev)?.for_each(add_up::bind(&forces, &mut total))?;
        assert_eq!(total.to_vec()?, [Vec4::new(0.0, 200.0, 0.0, -100.0)]);
        Ok(())
    }
}
