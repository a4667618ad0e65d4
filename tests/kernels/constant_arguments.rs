//! A device's compiler folds math on constants, and PoCL's would lose the whole kernel for some.

use guanaco::prelude::*;

#[kernel]
fn of_constants<T: Real>(Idx([i]): Idx, out: &mut T) {
    let nan = T::nan();
    *out = match i {
        0 => nan.floor(),
        1 => nan.ceil(),
        2 => nan.round(),
        3 => nan.trunc(),
        4 => nan.exp(),
        5 => nan.exp2(),
        6 => nan.exp_m1(),
        7 => nan.sinh(),
        _ => nan.tanh(),
    };
}

#[kernel]
fn ties_of_constants(Idx([i]): Idx, out: &mut f64) {
    *out = match i {
        0 => 3e9_f32.round_ties_even().into(),
        1 => f32::NEG_INFINITY.round_ties_even().into(),
        2 => 8_388_607.5_f32.round_ties_even().into(),
        3 => (-4.9e18_f64).round_ties_even(),
        _ => 3_000_000_000.5_f64.round_ties_even(),
    };
}

fn gives_nans<T: Real, A: Acc>(dev: &Device<A>) -> Result<bool> {
    let mut out = Buffer::<T, A>::zeros(dev, 9)?;
    Queue::blocking(dev)?.for_each(of_constants::bind(&mut out))?;
    Ok(out.to_vec()?.iter().all(|x| x.is_nan()))
}

conformance! {
    fn nan_and_huge_constants_come_through<A: Acc>(dev: &Device<A>) -> Result<()> {
        assert!(gives_nans::<f32, A>(dev)? && gives_nans::<f64, A>(dev)?);
        let mut out = Buffer::zeros(dev, 5)?;
        Queue::blocking(dev)?.for_each(ties_of_constants::bind(&mut out))?;
        assert_eq!(out.to_vec()?, [3e9, f64::NEG_INFINITY, 8_388_608.0, -4.9e18, 3e9]);
        Ok(())
    }
}
