//! The Mandelbrot set, against its known area. Writes `mandelbrot.png`.

mod picture;

use guanaco::{Complex, prelude::*};
use std::path::Path;

const EXTENT: [usize; 2] = [400, 480];
/// The side of a pixel.
const STEP: f32 = 2.5 / EXTENT[0] as f32;
const ROUNDS: u32 = 200;

/// The round in which the orbit of `c` escapes, if it does.
#[device]
fn escape(c: Complex<f32>) -> Option<u32> {
    let mut z = c;
    for round in 0..ROUNDS {
        if z.norm_sqr() > 4.0 {
            return Some(round);
        }
        z = z * z + c;
    }
    None
}

/// Paints a pixel and returns 1 if it is in the set, so that one pass does both jobs.
#[kernel]
fn paint(Idx([y, x]): Idx<2>, pixel: &mut [u8; 3], corner: Complex<f32>) -> u32 {
    let Some(round) = escape(corner + Complex::new(x as f32 * STEP, y as f32 * STEP)) else {
        *pixel = [0; 3];
        return 1;
    };
    *pixel = [(9, 0), (6, 10), (3, 70)].map(|(slope, base)| (base + slope * round).min(255) as u8);
    0
}

fn render<A: Acc>(dev: &Device<A>) -> Result<Vec<[u8; 3]>> {
    let mut pixels = Buffer::zeros(dev, EXTENT)?;
    let corner = Complex::new(-2.2, -1.25);
    let inside = Queue::blocking(dev)?.reduce(op::Sum, paint::bind(&mut pixels, corner))?;

    // The area is 1.507. Points just outside need more than `ROUNDS` to escape, and add to it.
    let area = inside as f32 * STEP * STEP;
    println!("{:<10} finds an area of {area:.4}", A::NAME);
    assert!((1.5..1.55).contains(&area));
    pixels.to_vec()
}

fn draw(path: &Path) -> picture::Outcome {
    let mut pixels = Vec::new();
    for_each_device!(|dev| render(&dev).map(|rendered| pixels = rendered))?;
    picture::save(path, EXTENT, &pixels)
}

fn main() -> picture::Outcome {
    draw(Path::new("mandelbrot.png"))
}

#[test]
fn runs() -> picture::Outcome {
    picture::check(draw, EXTENT)
}
