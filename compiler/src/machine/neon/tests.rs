//! What kernels seldom need: rare constants and registers, and distances past an instruction's reach.

use super::{super::*, FRAME, Place, Program, Reach, Step, assemble_with};
use crate::{ir::AtomicOp, types::Type};
use memmap2::MmapMut;

fn assembly() -> Assembly {
    Assembly::new(Machine::vectors(InstructionSet::Neon))
}

/// Runs it on a frame that starts with these words.
fn run(code: &MachineCode, words: &mut [u64]) {
    let mut memory = MmapMut::map_anon(code.bytes.len()).unwrap();
    memory.copy_from_slice(&code.bytes);
    let memory = memory.make_exec().unwrap();
    let (span, slots) = (memory.as_ptr_range(), code.spill_bytes / 8);
    let mut frame = [&vec![0; slots], &*words].concat();
    // SAFETY: it is such a function, and each test's touches only its slots and its words.
    unsafe {
        assert!(clear_cache::clear_cache(span.start, span.end));
        let function = std::mem::transmute::<*const u8, unsafe extern "C" fn(*mut u64)>(span.start);
        function(frame.as_mut_ptr().add(slots));
    }
    words.copy_from_slice(&frame[slots..]);
}

#[test]
fn constants_of_every_form_give_the_hosts_results() {
    let mut constants =
        vec![0, 0x1001, 0xffff_1234_ffff_5678, 0x0123_4567_89ab_cdef, 0x5_0000_0005];
    for period in [2, 4, 8, 16, 32, 64] {
        for ones in [1, period / 2, period - 1, 12.min(period - 1)] {
            let bits = u64::MAX / (u64::MAX >> (64 - period)) * ((1 << ones) - 1);
            constants.extend([0, 1, 12, 13, 31, 33, 63].map(|by| bits.rotate_left(by)));
        }
    }
    constants.extend(constants.clone().into_iter().map(u64::wrapping_neg));
    let (value, mut code, mut expected) = (0xffff_ffff_ffff_f801_u64, assembly(), Vec::new());
    let register = code.load(Type::U64, Address::in_frame(0));
    expected.push(value);
    for own in constants {
        let arithmetic = [
            (Op::Add, value.wrapping_add(own)),
            (Op::Sub, value.wrapping_sub(own)),
            (Op::And, value & own),
            (Op::Or, value | own),
            (Op::Xor, value ^ own),
        ];
        let cases = arithmetic.into_iter().flat_map(|(op, result)| {
            [(op, Type::U64, result), (op, Type::U32, u64::from(result as u32))]
        });
        for (op, ty, result) in cases.chain([
            (Op::Mul, Type::U64, value.wrapping_mul(own)),
            (Op::Compare(Condition::Lt), Type::U64, (value < own).into()),
            (Op::Compare(Condition::Ge), Type::I64, (value as i64 >= own as i64).into()),
        ]) {
            let computed = code.by(op, ty, register, own);
            code.store(Type::U64, computed, Address::in_frame(8 * expected.len()));
            expected.push(result);
        }
    }
    let mut words = vec![value; expected.len()];
    run(&code.assemble(), &mut words);
    assert_eq!(words, expected);
}

#[test]
fn every_offset_and_scale_reads_its_own_bytes() {
    const MIDDLE: isize = 17 << 20;
    let offsets = [0, 1, 8, 255, 256, 257, 4095, 4096, 4097, 32760, 32768, 65536, 70001, 1 << 24];
    let mut words = Vec::from_iter((0..MIDDLE as u64 / 4).map(|own| own.wrapping_mul(!0 / 251)));
    words[..2].copy_from_slice(&[MIDDLE as u64, -3_i64 as u64]);
    let (mut code, mut expected) = (assembly(), Vec::new());
    let [middle, index] = [0, 8].map(|own| code.load(Type::U64, Address::in_frame(own)));
    let base = Address::at(code.op(Op::Add, Type::U64, &[Value::FRAME, middle]), 0);
    for scale in [0, 1, 2, 4, 8] {
        for offset in offsets.into_iter().flat_map(|own: isize| [own, own + 16, -own]) {
            let at = if scale == 0 { base } else { base.indexed(index, scale) }.moved(offset);
            let start = (MIDDLE + offset) as usize - 3 * scale;
            let pair = u128::from(words[start / 8]) | u128::from(words[start / 8 + 1]) << 64;
            let bits = (pair >> (start % 8 * 8)) as u64;
            let vectors =
                [Op::Load, Op::Splat].map(|op| code.read(op, Type::U64, Class::Vector, &[], at));
            let [whole, spread] = vectors.map(|own| code.op(Op::First, Type::U64, &[own]));
            let [byte, word] = [Type::U8, Type::U64].map(|ty| code.load(ty, at));
            for (value, bits) in [(whole, bits), (spread, bits), (word, bits), (byte, bits & 0xff)]
            {
                code.store(Type::U64, value, Address::in_frame(16 + 8 * expected.len()));
                expected.push(bits);
            }
        }
    }
    run(&code.assemble(), &mut words);
    assert_eq!(words[2..2 + expected.len()], expected);
}

#[test]
fn atomics_give_the_old_value_and_leave_their_neighbours() {
    for (ty, above) in [(Type::U32, 7 << 32), (Type::U64, 0)] {
        let (mut code, mut words) = (assembly(), [0, 0, 0, 0, above | 5]);
        let steps: [(_, &[u64]); 4] = [
            (AtomicOp::Add, &[2]),
            (AtomicOp::Swap, &[9]),
            (AtomicOp::CompareSwap, &[8, 1]),
            (AtomicOp::CompareSwap, &[9, 3]),
        ];
        for (number, (op, values)) in steps.into_iter().enumerate() {
            let values = Vec::from_iter(values.iter().map(|&own| code.integer(own)));
            let old = code.read(Op::Atomic(op), ty, Class::Integer, &values, Address::in_frame(32));
            code.store(Type::U64, old, Address::in_frame(8 * number));
        }
        run(&code.assemble(), &mut words);
        assert_eq!(words, [5, 7, 9, 9, above | 3]);
    }
}

#[test]
fn a_result_may_share_a_register_with_any_operand() {
    use {Op::*, Type::*};
    let machine = Machine::vectors(InstructionSet::Neon);
    let vector = |number| Place::Register(Class::Vector, number);
    let at = |number| Place::Memory { base: FRAME, index: None, scale: 1, offset: 16 * number };
    let step = |op, ty, result, own: &[Place]| Step::Do { op, ty, result, operands: own.into() };
    let floats = [1.5, -2.0, 3.25, 7.0, 0.5, -9.0, 11.0, 0.125, -4.0, 6.0, 0.75, -1.0];
    let words = floats.as_chunks().0.iter().map(|pair: &[f32; 2]| {
        u64::from(pair[0].to_bits()) << 32 | u64::from(pair[1].to_bits() + 3)
    });
    let words = Vec::from_iter(words);
    let of_two = [Min, Max, Narrow, Compare(Condition::Ne)].map(|op| (op, F32, 2));
    let of_integers = [MulHigh, MulHalves, Shr, Narrow].map(|op| (op, I32, 2));
    let others = [(MulAdd, F32, 3), (Select, U32, 3), (RotateLeft, U32, 1)];
    for (op, ty, count) in [&of_two[..], &of_integers, &others].concat() {
        for numbers in [[0, 1, 2], [0, 0, 2], [0, 1, 0], [0, 1, 1]] {
            let mut operands = Vec::from_iter(numbers.map(vector).into_iter().take(count));
            operands.extend((op == RotateLeft).then_some(Place::Immediate(5)));
            let results = [0, 1, 2, 3].map(vector).map(|result| {
                let load = |own: u8| step(Load, U32, Some(vector(own)), &[at(own.into())]);
                let mut steps = Vec::from([0, 1, 2].map(load));
                steps.push(step(op, ty, Some(result), &operands));
                steps.push(step(Store, U32, None, &[result, at(0)]));
                let bytes = super::assemble(&Program { steps, marks: 0, spill_bytes: 0 }, machine);
                let mut words = words.clone();
                run(
                    &MachineCode { instruction_bytes: bytes.len(), bytes, spill_bytes: 0 },
                    &mut words,
                );
                words
            });
            assert!(results.iter().all(|own| *own == results[3]), "{op:?} of {numbers:?}");
        }
    }
}

#[test]
fn signs_are_kept_between_classes_and_in_high_products() {
    let (value, mut code) = (0x8000_0001_9000_00f3_u64, assembly());
    let register = code.load(Type::U64, Address::in_frame(0));
    code.write(Op::Prefetch, Type::U8, &[], Address::in_frame(2048));
    code.effect(Op::Fence);
    let vector = code.op(Op::Splat, Type::I32, &[register]);
    let high = code.op(Op::MulHigh, Type::I32, &[vector, vector]);
    let results = [
        (code.op(Op::Extend, Type::I8, &[register]), value as i8 as u64),
        (code.op(Op::First, Type::I32, &[vector]), value as i32 as u64),
        (code.op(Op::First, Type::I32, &[high]), (i64::from(value as i32).pow(2) >> 32) as u64),
        (
            code.op(Op::MulHigh, Type::I64, &[register, register]),
            (i128::from(value as i64).pow(2) >> 64) as u64,
        ),
    ];
    for (number, (result, _)) in results.into_iter().enumerate() {
        code.store(Type::U64, result, Address::in_frame(8 * number));
    }
    let mut words = [value; 4];
    run(&code.assemble(), &mut words);
    assert_eq!(words, results.map(|own| own.1));
}

/// In each of the first word's rounds, it adds `count` multiples of the second to that, all live at once.
fn long_loop(count: u64) -> Assembly {
    let mut code = assembly();
    let (rounds, done) = (code.load(Type::U64, Address::in_frame(0)), code.open_block());
    let (again, left) = code.open_loop(&[rounds]);
    let is_over = code.not(left[0]);
    code.jump_if(is_over, done, &[]);
    let first = code.read(Op::Splat, Type::U32, Class::Vector, &[], Address::in_frame(8));
    let terms = Vec::from_iter((0..count).map(|by| code.by(Op::Mul, Type::U32, first, by)));
    let sum = terms.into_iter().fold(first, |sum, own| code.op(Op::Add, Type::U32, &[sum, own]));
    code.write(Op::StoreFirst, Type::U32, &[sum], Address::in_frame(8));
    let left = code.by(Op::Sub, Type::U64, left[0], 1);
    let goes_on = code.by(Op::Compare(Condition::Gt), Type::U64, left, 0);
    code.jump_if(goes_on, again, &[left]);
    code.jump(done, &[]);
    code.close_loop();
    code.close_block(done);
    code
}

fn check_long_loop(code: &MachineCode, count: u64) {
    for rounds in [0, 3] {
        let mut words = [rounds.into(), 1];
        run(code, &mut words);
        assert_eq!(
            words[1],
            u64::from(((1 + count * (count - 1) / 2) as u32).wrapping_pow(rounds))
        );
    }
}

#[test]
fn a_function_of_megabytes_reaches_its_marks_slots_and_pool() {
    let code = long_loop(60_000).assemble();
    assert!(code.instruction_bytes > 1 << 20 && code.spill_bytes > 1 << 16);
    check_long_loop(&code, 60_000);
}

#[test]
fn the_longest_form_of_jumps_does_the_same() {
    let code = long_loop(50);
    let (machine, function) = (code.machine, code.finish());
    let program = layout::layout(&function, allocate::allocate(&function, machine), machine);
    let mut bytes = assemble_with(&program, machine, Reach::Any).unwrap();
    let instruction_bytes = bytes.len();
    bytes.resize(step::pool_start(instruction_bytes), 0);
    bytes.extend(function.pool);
    check_long_loop(
        &MachineCode { bytes, instruction_bytes, spill_bytes: program.spill_bytes },
        50,
    );
}
