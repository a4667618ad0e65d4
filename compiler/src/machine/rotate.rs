//! Repeats a loop's first test at its end, so that a round takes one branch and not two.
//!
//! ```text
//! 1: if a >= b goto 2           1: if a >= b goto 2
//!    ..                   =>    3: ..
//!    goto 1                        if a < b goto 3
//! 2:                            2:
//! ```

use super::step::{Program, Step};

/// A longer test is not worth its copy.
const MAX_TEST_STEPS: usize = 12;

pub(super) fn rotate(program: &mut Program) {
    // By the mark of each loop that has been rotated: the steps that replace a jump back to it.
    let mut endings = vec![Vec::new(); program.marks];
    let (mut steps, mut old) = (Vec::new(), &program.steps[..]);
    while let [step, rest @ ..] = old {
        old = rest;
        match *step {
            Step::Mark { number, is_loop: true }
                if let Some((test, &Step::Branch { condition, ty, operands, mark })) =
                    first_test(rest)
                    && ends_in_goto(rest, number) =>
            {
                let (round, condition) = (program.marks, condition.negated());
                program.marks += 1;
                old = &rest[test.len() + 1..];
                steps.push(Step::Mark { number, is_loop: false });
                steps.extend_from_slice(&rest[..=test.len()]);
                steps.push(Step::Mark { number: round, is_loop: true });
                let again = Step::Branch { condition, ty, operands, mark: round };
                endings[number] = [test, &[again, Step::Goto(mark)]].concat();
            }
            Step::Goto(mark) if !endings[mark].is_empty() => {
                steps.extend_from_slice(&endings[mark]);
            }
            Step::Mark { number, .. } => {
                super::layout::fall_into(&mut steps, number);
                steps.push(step.clone());
            }
            _ => steps.push(step.clone()),
        }
    }
    program.steps = steps;
}

/// The test at the start of a loop: a few steps without effects, and the branch after them.
fn first_test(steps: &[Step]) -> Option<(&[Step], &Step)> {
    let is_plain =
        |step: &Step| matches!(step, Step::Do { result: Some(_), .. } | Step::Copy { .. });
    let len = steps.iter().take(MAX_TEST_STEPS).position(|step| !is_plain(step))?;
    Some((&steps[..len], &steps[len]))
}

/// Whether the loop is short, and goes back by a plain jump. A long one gains nothing from one
/// branch less.
fn ends_in_goto(steps: &[Step], mark: usize) -> bool {
    const MAX_ROUND_STEPS: usize = 64;
    steps.iter().take(MAX_ROUND_STEPS).any(|step| matches!(*step, Step::Goto(to) if to == mark))
}
