//! A simulated device names the pass that is wrong, for each way of being so.

use crate::{
    backend::simulated::{Model, Simulated},
    checker::audit::Stage,
    compiler::{
        ir::{BinaryOp, KnownBits, Op, Operand, Space, Stmt, walk_mut},
        types::Type,
    },
    prelude::*,
    simulation,
};
use std::sync::Arc;

type Tamper = fn(&mut Vec<Stage>);

/// Puts the pass `wrong` after the first or the last of the compiler's.
fn insert(stages: &mut Vec<Stage>, is_last: bool, change: fn(&mut Stmt)) {
    let at = if is_last { stages.len() } else { 1 };
    let mut stage = stages[at - 1].clone();
    stage.pass = "wrong";
    walk_mut(&mut Arc::make_mut(&mut stage.kernel).body, &mut |stmt| change(stmt));
    stages.insert(at, stage);
}

fn queue(model: Model, tamper: Tamper) -> Result<(Device<SyclGpu>, Queue<SyclGpu>)> {
    let mut backend = Simulated::new(model);
    backend.tamper = tamper;
    let dev = simulation::device(backend);
    Queue::non_blocking(&dev).map(|queue| (dev, queue))
}

#[track_caller]
fn assert_named<T: std::fmt::Debug>(outcome: Result<T>, why: &str) {
    let error = outcome.unwrap_err().to_string();
    assert!(error.contains("the pass `wrong` breaks") && error.contains(why), "{error}");
}

#[kernel]
fn gather(y: &mut i32, at: &u32, x: &[i32]) -> i32 {
    *y = (x[*at as usize] ^ 6).wrapping_mul(3) / (*at as i32 | 1);
    *y
}

/// Sums a gather whose indices go up to `last`, from 100 values.
fn gathered(last: u32, tamper: Tamper) -> Result<i32> {
    let (dev, queue) = queue(Model::CudaGpu, tamper)?;
    let at = Buffer::from_slice(&dev, &Vec::from_iter((0..300).map(|i| i % (last + 1))))?;
    let (x, mut y) = (Buffer::from_slice(&dev, &[1 << 30; 100])?, Buffer::zeros(&dev, 300)?);
    queue.reduce(op::Max, gather::bind(&mut y, &at, &x))
}

#[test]
fn right_passes_give_the_value_and_the_fault() {
    assert_eq!(gathered(0, |_| {}), Ok(((1_i32 << 30) ^ 6).wrapping_mul(3)));
    let fault = gathered(100, |_| {}).unwrap_err();
    assert_eq!(fault.kind(), ErrorKind::KernelFault);
    assert!(fault.to_string().contains("the len is 100 but the index is 100"), "{fault}");
}

#[test]
fn a_wrong_value_is_named() {
    fn change(stmt: &mut Stmt) {
        if let Stmt::Let { op: Op::Binary { op: op @ BinaryOp::Xor, .. }, .. } = stmt {
            *op = BinaryOp::And;
        }
    }
    assert_named(gathered(99, |all| insert(all, false, change)), "in parameter 0, byte 0");
    assert_named(gathered(99, |all| insert(all, true, change)), "in parameter 0, byte 0");
}

#[test]
fn a_wrong_result_or_total_is_named() {
    fn change(stmt: &mut Stmt) {
        match stmt {
            Stmt::Return { values } => values.fill(Operand::zero(Type::I32)),
            Stmt::Store { access, value } if access.space == Space::Partials => {
                *value = Operand::zero(Type::I32);
            }
            _ => {}
        }
    }
    assert_named(gathered(99, |all| insert(all, false, change)), "the result at position 0");
    assert_named(gathered(99, |all| insert(all, true, change)), "in the total");
}

#[test]
fn a_wrong_fault_is_named() {
    fn other_numbers(stmt: &mut Stmt) {
        match stmt {
            Stmt::Fault { values, .. } => values.fill(Operand::size(7)),
            Stmt::Store { access, value } if access.space == Space::FaultRecord => {
                *value = Operand::size(7);
            }
            _ => {}
        }
    }
    assert_named(gathered(100, |all| insert(all, false, other_numbers)), "adds a fault");
    assert_named(gathered(100, |all| insert(all, true, other_numbers)), "no index has");
    fn no_fault(stmt: &mut Stmt) {
        if let Stmt::Fault { .. } = stmt {
            *stmt = Stmt::Return { values: vec![Operand::zero(Type::I32)] };
        }
    }
    assert_named(gathered(100, |all| insert(all, false, no_fault)), "loses the fault");
}

#[test]
fn a_broken_promise_is_named() {
    fn no_check(stmt: &mut Stmt) {
        if let (Some(_), Stmt::If { condition, .. }) = (stmt.check(), stmt) {
            *condition = Operand::flag(false);
        }
    }
    assert_named(gathered(100, |all| insert(all, false, no_check)), "reaches outside");
    fn no_wrap(stmt: &mut Stmt) {
        if let Stmt::Let { result: own, op } = stmt
            && let Op::Binary { op: BinaryOp::Mul, left, right } = *op
            && own.ty == Type::I32
        {
            *op = Op::NoWrap { op: BinaryOp::Mul, left, right };
        }
    }
    assert_named(gathered(99, |all| insert(all, false, no_wrap)), "NoWrap(Mul)");
    fn by_zero(stmt: &mut Stmt) {
        if let Stmt::Let { op: Op::Binary { op: BinaryOp::Div, right, .. }, .. } = stmt {
            *right = Operand::zero(right.ty());
        }
    }
    assert_named(gathered(99, |all| insert(all, false, by_zero)), "Divides");
    fn aligned(stmt: &mut Stmt) {
        stmt.access_mut().into_iter().for_each(|access| access.alignment = KnownBits::new(4, 0));
    }
    assert_named(gathered(99, |all| insert(all, true, aligned)), "Aligned");
}

#[kernel]
fn convert(y: &mut u8, nan: &mut f32, x: &f32) {
    (*y, *nan) = (*x as u8, -(*x * f32::INFINITY * 0.0));
}

fn converted(tamper: Tamper) -> Result<Vec<u8>> {
    let (dev, queue) = queue(Model::PlainGpu, tamper)?;
    let (mut y, mut nan) = (Buffer::zeros(&dev, 2)?, Buffer::zeros(&dev, 2)?);
    queue.for_each(convert::bind(&mut y, &mut nan, &Buffer::from_slice(&dev, &[255.9, 256.0])?))?;
    queue.wait().and_then(|()| y.to_vec())
}

#[test]
fn a_truncation_out_of_range_is_named() {
    fn change(stmt: &mut Stmt) {
        if let Stmt::Let { op, .. } = stmt
            && let Op::Cast { value } = *op
            && value.ty().is_float()
        {
            *op = Op::Truncate { value };
        }
    }
    assert_named(converted(|all| insert(all, false, change)), "Truncates { to: U8 } with 256.0");
}

#[test]
fn another_nan_is_no_difference() {
    fn change(stmt: &mut Stmt) {
        if let Stmt::Store { value, .. } = stmt
            && value.ty() == Type::F32
        {
            *value = Operand::integer(Type::F32, 0x7fc1_2345);
        }
    }
    assert_eq!(converted(|all| insert(all, true, change)), Ok(vec![255, 255]));
}

#[kernel]
fn leave_early(t: Thread<1>, out: Cells<u32>, x: &[u32]) {
    let own = x[t.thread_rank()];
    t.sync();
    out[t.thread_rank()].set(own);
}

#[test]
fn a_thread_leaves_a_barrier_only_where_the_device_lets_it() {
    fn change(stmt: &mut Stmt) {
        if let Stmt::Fault { .. } = stmt {
            *stmt = Stmt::Return { values: Vec::new() };
        }
    }
    let run = |model, tamper| {
        let (dev, queue) = queue(model, tamper)?;
        let (mut out, x) = (Buffer::zeros(&dev, 4)?, Buffer::zeros(&dev, 3)?);
        queue.launch(WorkDiv::new([1], [4]), leave_early::bind(&mut out, &x))?;
        queue.wait()
    };
    for model in Model::ALL {
        assert_eq!(run(model, |_| {}).unwrap_err().kind(), ErrorKind::KernelFault);
    }
    assert_named(run(Model::PlainGpu, |all| insert(all, false, change)), "divergent barrier");
}
