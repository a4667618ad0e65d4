//! Fourier transforms.
//!
//! A transform's kernels are compiled for its lengths, so `cpu-serial` takes the sweeps and the
//! other tags a few cases of each kind. `cpu-checked` divides the work as a GPU does.

mod case;
mod reference;

use crate::support::{device, has, note_left_out, private_device, refused};
use case::{CALLS, Call::*, Case, Window};
use guanaco::{Complex, prelude::*};
use reference::Exact;

fn any<A: Acc>(dev: &Device<A>) -> Device<AnyAcc> {
    dev.clone().into_any()
}

fn host() -> Device<AnyAcc> {
    any(&device::<CpuSerial>().unwrap())
}

fn is_gpu<A: Acc>() -> bool {
    [Cuda::NAME, SyclGpu::NAME].contains(&A::NAME)
}

/// Each number type takes every other turn, so that both meet each of the six calls.
fn check_in_turn(dev: &Device<AnyAcc>, turn: usize, case: Case<3>) -> Result<()> {
    if (turn + turn / CALLS.len()).is_multiple_of(2) || !dev.has(Aspect::Fp64) {
        case.check::<f32>(dev)
    } else {
        case.check::<f64>(dev)
    }
}

fn random_cases(dev: &Device<AnyAcc>, count: usize, longest: usize) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for turn in 0..count {
        let (mut extent, mut axes) =
            ([random.usize(1..=longest), random.usize(1..=20), random.usize(1..=4)], [0, 1, 2]);
        random.shuffle(&mut extent);
        random.shuffle(&mut axes);
        let [to, from] = [(); 2].map(|()| Window {
            margins: [(); 3].map(|()| random.usize(..2)),
            steps: [(); 3].map(|()| random.usize(..3).max(1)),
        });
        let axes = &axes[..random.usize(1..=3)];
        check_in_turn(dev, turn, Case { call: CALLS[turn % CALLS.len()], extent, axes, to, from })?;
    }
    Ok(())
}

#[test]
fn every_short_length_is_right() -> Result<()> {
    (1..=40).try_for_each(|len| {
        check_in_turn(&host(), len, Case::new(CALLS[len % CALLS.len()], [1, 1, len], &[2]))
    })
}

#[test]
fn random_boxes_are_right() -> Result<()> {
    random_cases(&host(), 12, 60)
}

#[test]
fn the_bits_are_those_of_every_host() -> Result<()> {
    let [_, output] = Case::new(Forward, [1, 37, 60], &[1, 2]).run::<f64>(&host())?;
    let numbers = output.iter().flat_map(|z| [z.re, z.im]);
    let hash = numbers.fold(0_u64, |hash, number| {
        (hash ^ number.to_bits()).wrapping_mul(0x100_0000_01b3).rotate_left(7)
    });
    assert_eq!(hash, 11_983_695_457_170_910_382);
    Ok(())
}

conformance! {
    fn rows_are_right<A: Acc>(dev: &Device<A>) -> Result<()> {
        Case::new(Forward, [1, 3, 512], &[2]).check::<f32>(&any(dev))
    }

    fn columns_of_an_offset_region_are_right<A: Acc>(dev: &Device<A>) -> Result<()> {
        let to = Window { margins: [1; 3], steps: [1; 3] };
        let case = Case { to, ..Case::new(InverseInPlace, [2, 42, 19], &[1]) };
        if has(dev, Aspect::Fp64) { case.check::<f64>(&any(dev)) } else { Ok(()) }
    }

    fn real_values_with_steps_are_right<A: Acc>(dev: &Device<A>) -> Result<()> {
        let window = Window { margins: [0, 1, 3], steps: [1, 3, 2] };
        Case { from: window, ..Case::new(Real, [1, 3, 15], &[2]) }.check::<f32>(&any(dev))?;
        Case { to: window, ..Case::new(InverseReal, [1, 3, 10], &[2, 1]) }.check::<f32>(&any(dev))
    }

    fn a_prime_length_is_right<A: Acc>(dev: &Device<A>) -> Result<()> {
        Case::new(Inverse, [1, 2, 37], &[2]).check::<f32>(&any(dev))
    }

    fn a_prime_length_too_long_for_a_block_is_right<A: Acc>(dev: &Device<A>) -> Result<()> {
        if [CpuChecked::NAME, SyclCpu::NAME].contains(&A::NAME) {
            note_left_out("it would take too long");
            return Ok(());
        }
        Case::new(Real, [1, 1, 8209], &[2]).check::<f32>(&any(dev))
    }

    fn a_line_of_two_passes_is_right<A: Acc>(dev: &Device<A>) -> Result<()> {
        Case::new(ForwardInPlace, [1, 1, 17_280], &[2]).check::<f32>(&any(dev))
    }

    fn all_axes_of_rank_6_are_told_apart<A: Acc>(dev: &Device<A>) -> Result<()> {
        let from = Window { margins: [0, 1, 0, 1, 0, 1], steps: [1, 1, 2, 1, 2, 1] };
        Case { from, ..Case::new(Forward, [2, 3, 2, 4, 2, 3], &[3]) }.check::<f32>(&any(dev))
    }

    fn an_empty_region_is_left_alone<A: Acc>(dev: &Device<A>) -> Result<()> {
        let window = Window { margins: [1; 3], steps: [1; 3] };
        for (call, extent) in CALLS.into_iter().flat_map(|call| [(call, [2, 3, 0]), (call, [0, 3, 5])]) {
            Case { call, extent, axes: &[1, 2], to: window, from: window }.check::<f32>(&any(dev))?;
        }
        assert_eq!(FftPlan::<f32, A, 2>::new(dev, [3, 0])?.half_extent(), [3, 0]);
        Ok(())
    }

    fn many_shapes_are_right<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !is_gpu::<A>() && std::env::var_os("GUANACO_ALL_SHAPES").is_none() {
            note_left_out("only a GPU takes these, unless GUANACO_ALL_SHAPES is set");
            return Ok(());
        }
        let rows = [1, 29, 64, 100, 23 * 19, 1000, 4096, 15_625, 16_384, 1 << 17, 20_011, 4093].map(|len| ([1, 2, len], [2]));
        let columns = [13 * 11, 31 * 17, 4096, 1 << 15, 257, 1009].map(|len| ([1, len, 5], [1]));
        for (turn, (extent, axes)) in rows.into_iter().chain(columns).enumerate() {
            check_in_turn(&any(dev), turn, Case::new(CALLS[turn % CALLS.len()], extent, &axes))?;
        }
        random_cases(&any(dev), 6, 300)
    }

    fn twiddles_stay_accurate_over_three_passes<A: Acc>(dev: &Device<A>) -> Result<()> {
        const LEN: usize = 5 << 20;
        const AT: usize = 3_141_593;
        if !is_gpu::<A>() && A::NAME != CpuRayon::NAME {
            note_left_out("it would take too long");
            return Ok(());
        }
        let (dev, one) = (any(dev), Complex::from(1.0_f32));
        let (queue, mut x) = (Queue::non_blocking(&dev)?, Buffer::zeros(&dev, LEN)?);
        x.slice_mut(AT..=AT)?.write(&[one])?;
        queue.fft_in_place(&FftPlan::new(&dev, LEN)?, &mut x)?;
        for (found, k) in x.slice((0..).step_by(10_007))?.to_vec()?.into_iter().zip((0..).step_by(10_007)) {
            let exact = Exact::turn(-((k * AT % LEN) as f64), LEN);
            let error = exact.minus(Complex::new(found.re.into(), found.im.into())).norm();
            assert!(error < 4.0 * f64::from(f32::EPSILON), "result {k} is off by {error}");
        }
        Ok(())
    }

    fn a_graph_outlives_its_plan<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (dev, case) = (any(dev), Case::new(Inverse, [1, 2, 37], &[2]));
        let [input, output] = case.run::<f32>(&dev)?.map(|values| {
            Vec::from_iter(values.iter().map(|z| Complex::new(z.re as f32, z.im as f32)))
        });
        let (mut to, mut from) = (Buffer::zeros(&dev, case.extent)?, Buffer::zeros(&dev, case.extent)?);
        let plan = FftPlan::along(&dev, case.extent, case.axes)?;
        let graph = Graph::record(&dev, |recorder| recorder.inverse_fft(&plan, &mut to, &from))?;
        drop(plan);
        let queue = Queue::non_blocking(&dev)?;
        queue.replay(&graph)?;
        assert_eq!(to.to_vec()?, [Complex::from(0.0); 74]);
        from.write(&input)?;
        queue.replay(&graph)?;
        assert_eq!(to.to_vec()?, output);
        Ok(())
    }

    fn one_half_of_a_buffer_is_transformed_into_the_other<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (dev, given) = (any(dev), [1.0_f32, 2.0, 0.0, 0.0, 5.0, 1.0, 0.0, 0.0]);
        let mut x = Buffer::from_shape(&dev, [2, 4], &given.map(Complex::from))?;
        let (left, mut right) = x.split_at_mut(1, 2)?;
        Queue::blocking(&dev)?.fft(&FftPlan::along(&dev, [2, 2], &[1])?, &mut right, &left)?;
        assert_eq!(x.to_vec()?, [1.0, 2.0, 3.0, -1.0, 5.0, 1.0, 6.0, 4.0].map(Complex::from));
        Ok(())
    }

    fn wrong_shapes_are_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        shapes_are_refused(&any(dev))
    }
}

fn shapes_are_refused(dev: &Device<AnyAcc>) -> Result<()> {
    use ErrorKind::{Busy, InvalidArgument, OutOfMemory};
    let along = |extent: [usize; 2], axes: &[usize]| FftPlan::<f32, _, 2>::along(dev, extent, axes);
    refused(along([4, 6], &[0, 2]), InvalidArgument, &["[4, 6]", "no axis 2", "0 to 1"]);
    refused(along([4, 6], &[1, 1]), InvalidArgument, &["[1, 1]", "once"]);
    refused(along([4, 6], &[]), InvalidArgument, &["at least one axis"]);
    refused(along([1 << 40, 1 << 40], &[0]), InvalidArgument, &["overflows"]);
    refused(along([1, 1 << 59], &[1]), OutOfMemory, &[]);
    refused(along([1, (1 << 50) + 1], &[1]), OutOfMemory, &[]);

    let (queue, plan) = (Queue::blocking(dev)?, along([4, 6], &[0, 1])?);
    assert_eq!((plan.extent(), plan.half_extent()), ([4, 6], [4, 4]));
    assert_eq!(along([4, 6], &[0])?.half_extent(), [3, 6]);
    let (mut right, mut wrong) = (Buffer::zeros(dev, [4, 6])?, Buffer::zeros(dev, [6, 4])?);
    let mut real = Buffer::zeros(dev, [4, 6])?;
    refused(
        queue.fft(&plan, &mut right, &wrong),
        InvalidArgument,
        &["input of extent [6, 4]", "[4, 6]"],
    );
    refused(
        queue.inverse_fft(&plan, &mut wrong, &right),
        InvalidArgument,
        &["output of extent [6, 4]"],
    );
    refused(queue.fft_in_place(&plan, &mut wrong), InvalidArgument, &["[6, 4]", "[4, 6]"]);
    refused(
        queue.real_fft(&plan, &mut right, &real),
        InvalidArgument,
        &["output", "`half_extent` [4, 4]"],
    );
    refused(
        queue.inverse_real_fft(&plan, &mut real, &right),
        InvalidArgument,
        &["input", "[4, 4]"],
    );

    let foreign = FftPlan::new(&private_device(dev)?, [4, 6])?;
    refused(queue.fft_in_place(&foreign, &mut right), InvalidArgument, &["a plan for each device"]);
    std::mem::forget(right.map_mut()?);
    refused(queue.fft_in_place(&plan, &mut right), Busy, &[]);
    Ok(())
}
