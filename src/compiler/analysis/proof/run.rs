//! Runs a kernel for all of a launch's threads at once, with an interval for each integer.

use super::{
    Claim, Claims, Facts, Proof,
    interval::Interval,
    outline::{Followed, Name, Outline, Slot},
    state::State,
};
use crate::compiler::{
    Program,
    dense::DenseMap,
    header,
    ir::{BinaryOp, Coordinate, Label, Op, Operand, Stmt, Var, walk},
    types::{Scalar, Type},
};

/// A proof that takes more steps than this, some milliseconds' worth, is given up.
const MAX_STEPS: usize = 1 << 20;
/// Copying or joining this many intervals counts as a step.
const SLOTS_PER_STEP: usize = 16;
const MAX_STATES: usize = 8;
/// The round of a loop from which temporaries are widened too.
const LATE_ROUND: usize = 4;

/// The ways to reach a point. With none, it is unreachable.
type States<'a> = Vec<State<'a>>;

/// All values that something has been seen to have.
type Seen = Option<Interval>;

pub(super) struct Run<'a> {
    program: &'a Program,
    outline: &'a Outline,
    facts: &'a Facts<'a>,
    exits: DenseMap<Label, States<'a>>,
    assigned: Vec<Seen>,
    tested: Vec<Seen>,
    /// For the result of a `%`, the quotient.
    quotients: Vec<Seen>,
    reached_faults: Vec<bool>,
    steps: usize,
}

fn note(seen: &mut Seen, values: Interval) {
    *seen = Some(seen.map_or(values, |earlier| earlier.hull(values)));
}

impl<'a> Run<'a> {
    pub fn new(program: &'a Program, outline: &'a Outline, facts: &'a Facts<'a>) -> Self {
        let unseen = || vec![None; outline.slots.len()];
        Self {
            program,
            outline,
            facts,
            exits: DenseMap::default(),
            assigned: unseen(),
            tested: unseen(),
            quotients: unseen(),
            reached_faults: vec![false; program.messages.len()],
            steps: 0,
        }
    }

    /// What holds for every thread. What no thread reaches is claimed as if all went well there,
    /// so that launches which differ in what they reach share a form of the kernel.
    pub fn finish(mut self) -> Proof {
        let mut claims = Claims::new();
        if self.body(&self.program.body, vec![State::new(self.outline)]).is_none() {
            return Proof { claims, doubts: usize::MAX, steps: self.steps };
        }
        let mut doubts = self.reached_faults.iter().filter(|&&is_reached| is_reached).count();
        walk(&self.program.body, &mut |stmt| match *stmt {
            Stmt::Fault(message, _) if !self.reached_faults[message as usize] => {
                claims.insert(Claim::NeverFaults(message));
            }
            _ => {}
        });
        for (slot, &Followed { name, ty, is_positional, is_offset, .. }) in
            self.outline.slots.iter().enumerate()
        {
            let is_narrow = ty.bytes() == 8
                && self.assigned[slot].is_none_or(|values| values.is_within(Interval::NARROW));
            let single =
                |seen: &[Seen]| seen[slot].and_then(Interval::single).filter(|_| is_positional);
            let is_open =
                |seen: &[Seen]| is_positional && seen[slot].is_some() && single(seen).is_none();
            doubts += usize::from(is_open(&self.tested) || is_open(&self.quotients));
            match name {
                Name::Var(var) => claims.extend(is_narrow.then_some(Claim::NarrowVariable(var))),
                Name::Temp(temp) => {
                    claims.extend((is_narrow && !is_offset).then_some(Claim::Narrow(temp)));
                    claims
                        .extend(single(&self.tested).map(|value| Claim::Decided(temp, value == 1)));
                    let times = single(&self.quotients).filter(|times| (0..=1).contains(times));
                    claims.extend(
                        times.map(|times| Claim::Remainder { of: temp, wraps: times == 1 }),
                    );
                }
            }
        }
        Proof { claims, doubts, steps: self.steps }
    }

    /// `None` if it has taken too long.
    fn body(&mut self, body: &[Stmt], mut states: States<'a>) -> Option<States<'a>> {
        for stmt in body {
            self.steps += states.len();
            if self.steps > MAX_STEPS {
                return None;
            }
            match stmt {
                _ if states.is_empty() => break,
                Stmt::Let(temp, _, op, operands) => {
                    if let Some(slot) = self.outline.temp(*temp) {
                        states.iter_mut().for_each(|state| self.define(state, slot, *op, operands));
                    } else if *op == Op::Select {
                        // A decided condition is replaced here too, though the result is not followed.
                        for state in &states {
                            self.test(state, operands[0]);
                        }
                    }
                }
                Stmt::Set(var, _, value) => states = self.set(states, *var, *value),
                Stmt::If(condition, inner) => {
                    let [skipping, entering] = self.split(states, *condition);
                    states = self.body(inner, entering)?;
                    states.extend(skipping);
                    if let Some(flag) = self.outline.tested(*condition) {
                        states.iter_mut().for_each(|state| state.flags.retain(|own| own.0 != flag));
                    }
                    states = self.tidy(states);
                }
                Stmt::Block(label, inner) => {
                    states = self.body(inner, states)?;
                    states.extend(self.exits.remove(*label).unwrap_or_default());
                    states = self.tidy(states);
                }
                Stmt::Loop(_, inner) => self.repeat(inner, std::mem::take(&mut states))?,
                Stmt::Exit(label) => {
                    states.extend(self.exits.remove(*label).unwrap_or_default());
                    let waiting = self.tidy(std::mem::take(&mut states));
                    self.exits.insert(*label, waiting);
                }
                Stmt::Fault(message, _) => {
                    self.reached_faults[*message as usize] = true;
                    states.clear();
                }
                _ => {}
            }
        }
        Some(states)
    }

    fn repeat(&mut self, body: &[Stmt], states: States<'a>) -> Option<()> {
        let Some(mut head) = self.merge(states) else { return Some(()) };
        for round in 0.. {
            let start = self.copy(&head);
            let ends = self.body(body, vec![start])?;
            if !self.merge(ends).is_some_and(|end| head.widen(&end, round >= LATE_ROUND)) {
                break;
            }
        }
        Some(())
    }

    fn copy(&mut self, state: &State<'a>) -> State<'a> {
        self.steps += state.ranges.len() / SLOTS_PER_STEP;
        state.clone()
    }

    /// Joins all states. Each was paid for when it was copied.
    fn merge(&self, states: States<'a>) -> Option<State<'a>> {
        let mut states = states.into_iter();
        let mut all = states.next()?;
        all.flags.clear();
        states.for_each(|state| all.join(&state));
        Some(all)
    }

    /// Joins the states that no flag keeps apart.
    fn tidy(&self, states: States<'a>) -> States<'a> {
        let mut distinct = States::new();
        for state in states {
            match distinct.iter_mut().find(|other| other.flags == state.flags) {
                Some(other) => other.join(&state),
                None => distinct.push(state),
            }
        }
        if distinct.len() > MAX_STATES {
            self.merge(distinct).into_iter().collect()
        } else {
            distinct
        }
    }

    /// The states in which a condition is false, and those in which it is true.
    fn split(&mut self, states: States<'a>, condition: Operand) -> [States<'a>; 2] {
        let mut sides = [States::new(), States::new()];
        for state in states {
            let outcomes = self.test(&state, condition);
            match outcomes.single() {
                Some(value) => sides[value as usize].push(state),
                None => {
                    sides[0].extend(self.copy(&state).given(condition, false));
                    sides[1].extend(state.given(condition, true));
                }
            }
        }
        sides
    }

    fn test(&mut self, state: &State, condition: Operand) -> Interval {
        let outcomes = state.range(condition);
        self.outline
            .slot(condition)
            .into_iter()
            .for_each(|slot| note(&mut self.tested[slot], outcomes));
        outcomes
    }

    fn set(&mut self, mut states: States<'a>, var: Var, value: Operand) -> States<'a> {
        let Some(slot) = self.outline.variable(var) else { return states };
        let followed = &self.outline.slots[slot];
        if followed.is_flag && value.known().is_none() && states.len() <= MAX_STATES {
            states = self.split(states, value).into_iter().flatten().collect();
        }
        for state in &mut states {
            let values = state.range(value);
            state.ranges[slot] = values;
            note(&mut self.assigned[slot], values);
            followed.reads.iter().for_each(|&read| state.is_current[read] = false);
            if followed.is_flag {
                state.flags.retain(|own| own.0 != slot);
                state.flags.extend(values.single().map(|value| (slot, value)));
            }
        }
        self.steps += followed.reads.len() / SLOTS_PER_STEP;
        states
    }

    fn define(&mut self, state: &mut State<'a>, slot: Slot, op: Op, operands: &[Operand]) {
        let Followed { ty, equal, .. } = self.outline.slots[slot];
        let has_float = operands.iter().any(|operand| operand.ty().is_float());
        let values = if has_float { None } else { self.evaluate(state, ty, op, operands) };
        let values = values.unwrap_or(Interval::of(ty));
        let values = equal.and_then(|equal| state.ranges[equal].overlap(values)).unwrap_or(values);
        if let (Op::Binary(BinaryOp::Rem), &[a, b]) = (op, operands) {
            note(
                &mut self.quotients[slot],
                state.range(a).over(state.range(b)).unwrap_or(Interval::of(ty)),
            );
        }
        note(&mut self.assigned[slot], values);
        (state.ranges[slot], state.is_current[slot]) = (values, matches!(op, Op::Get(_)));
    }

    /// `None` is for any value at all.
    fn evaluate(
        &mut self,
        state: &State<'a>,
        ty: Type,
        op: Op,
        operands: &[Operand],
    ) -> Option<Interval> {
        let Facts { words, indices, threads, warp_size } = self.facts;
        let (below, exactly) =
            (|end: usize| Interval::new(0, end as i128 - 1), |n: usize| Interval::point(n as i128));
        let block_len: usize = threads.iter().product();
        match (op, operands) {
            (Op::Unary(op), &[a]) => state.range(a).unary(op, a.ty()),
            (Op::Binary(op), &[a, b]) if op.is_comparison() => {
                Some(state.difference(a, b).compared(op))
            }
            (Op::Binary(op), &[a, b]) => state.range(a).binary(op, state.range(b), ty),
            (Op::Cast, &[a]) if ty != Type::Bool => Some(state.range(a).wrapped(ty)),
            (Op::Select, &[condition, yes, no]) => match self.test(state, condition).single() {
                Some(holds) => Some(state.range(if holds == 1 { yes } else { no })),
                None => [(true, yes), (false, no)]
                    .into_iter()
                    .filter_map(|(holds, value)| {
                        Some(self.copy(state).given(condition, holds)?.range(value))
                    })
                    .reduce(Interval::hull),
            },
            (Op::Argument(offset), _) => {
                let value = Scalar::new(ty, words[offset / 8] >> (offset % 8 * 8)).integer();
                Some(Interval::point(if ty == Type::Bool { (value != 0).into() } else { value }))
            }
            (Op::Coordinate(which, axis), _) => Some(match which {
                Coordinate::Index | Coordinate::Block => {
                    Interval::new(indices[axis].start as i128, indices[axis].end as i128 - 1)
                }
                Coordinate::BlocksInGrid => Interval::point(words[header::EXTENT + axis].into()),
                Coordinate::Thread => below(threads[axis]),
                Coordinate::ThreadsInBlock => exactly(threads[axis]),
            }),
            (Op::WarpSize, _) => Some(exactly(*warp_size)),
            (Op::WarpIndex, _) => Some(below(block_len.div_ceil(*warp_size))),
            (Op::BarrierCount(_), _) => Some(below(block_len + 1)),
            (Op::Get(var), &[index]) => match self.outline.variable(var) {
                Some(slot) => Some(state.ranges[slot]),
                None => {
                    let table = self.program.variables[var.0 as usize].table.as_ref()?;
                    let Interval { low, high } = state.range(index).overlap(below(table.len()))?;
                    self.steps += (high - low) as usize / SLOTS_PER_STEP;
                    let entries = table[low as usize..=high as usize].iter();
                    entries
                        .map(|&bits| Interval::point(Scalar::new(ty, bits).integer()))
                        .reduce(Interval::hull)
                }
            },
            _ => None,
        }
    }
}
