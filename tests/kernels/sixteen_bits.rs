//! Negating the least `i16` wraps, which NVIDIA's assembler would lose in a later widening or test.

use guanaco::prelude::*;

#[kernel]
fn negate(x: &i16, out: &mut [i64; 7]) {
    let (x, sign) = (*x, *x >> 15);
    *out = [
        x.wrapping_neg().into(),
        x.wrapping_abs().into(),
        x.wrapping_mul(-1).into(),
        (x ^ sign).wrapping_sub(sign).into(),
        ((x as u16).wrapping_neg() as i16).into(),
        (i32::from(x).abs() as i16).into(),
        (x.wrapping_abs() < x.wrapping_add(1)).into(),
    ];
}

conformance! {
    fn the_least_value_is_its_own_negative<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (x, mut out) = (Buffer::from_slice(dev, &[i16::MIN, -5])?, Buffer::zeros(dev, 2)?);
        Queue::blocking(dev)?.for_each(negate::bind(&x, &mut out))?;
        let least = i16::MIN.into();
        assert_eq!(out.to_vec()?, [[least, least, least, least, least, least, 1], [5, 5, 5, 5, 5, 5, 0]]);
        Ok(())
    }
}
