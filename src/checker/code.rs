//! The IR as a flat list of steps on registers, so that a thread can stop anywhere.

use super::{
    Launch,
    latitude::{Doubt, doubts},
    polls::polls,
};
use crate::{
    compiler::{
        dense::{DenseMap, DenseSet},
        ir::{
            Access, AtomicOp, Coordinate, FenceScope, Label, Loop, Native, Op, Operand, Origin,
            Space, Stmt, Temp, Var, Vote,
            evaluate::{self, Function, Wrap},
        },
        types::Type,
    },
    error::{Error, ErrorKind, Result},
};
use std::collections::HashMap;

pub(super) type Register = usize;

/// The registers that a thread gets when it starts. An index takes three.
pub(super) mod given {
    pub const THREAD: usize = 0;
    pub const BLOCK: usize = 3;
    pub const WARP: usize = 6;
    pub const COUNT: usize = 7;
}

pub(super) enum Step<'a> {
    Compute(Register, Function, Wrap, [Register; 3]),
    Copy {
        to: Register,
        from: Register,
    },
    Get {
        to: Register,
        first: Register,
        len: usize,
        index: Register,
    },
    Set {
        from: Register,
        first: Register,
        len: usize,
        index: Register,
    },
    LookUp {
        to: Register,
        table: &'a [u64],
        wrap: Wrap,
        index: Register,
    },
    /// Runs the [`Site`] with this number.
    Access(usize),
    JumpUnless(Register, usize),
    Jump(usize),
    /// Goes back to the start of a loop.
    Repeat(usize),
    /// Start and count the rounds of the loop with this number, which holds a [`Meeting`].
    ResetRounds(usize),
    CountRound(usize),
    Meet(Meeting),
    Fence(FenceScope),
    Yield(usize, Register),
    Fault(u32, Vec<Register>),
    /// A message, and how many words it prints.
    Open {
        to: Register,
        message: u32,
        printed: Option<Register>,
    },
    Put(Register),
    Doubt(Doubt, Type, [Register; 2]),
    End,
    #[cfg(feature = "testing")]
    Audit(super::audit::Step),
}

/// Where the threads of a block or warp wait for each other.
pub(super) struct Meeting {
    pub purpose: Purpose,
    pub origin: Origin,
    pub to: Register,
    pub operands: [Register; 3],
    /// The loops around it, whose rounds must be the same in all threads.
    pub loops: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// Counts the threads whose operand is true.
    Barrier,
    WarpBarrier,
    Shuffle,
    Vote(Vote),
}

/// An access to memory in the code.
pub(super) struct Site {
    pub action: Action,
    pub space: Space,
    pub ty: Type,
    pub wrap: Wrap,
    pub origin: Origin,
    pub to: Register,
    /// The byte offset, then the values.
    pub operands: [Register; 3],
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    Load,
    /// A load that looks for what atomics leave. See [`polls`].
    Poll,
    Store,
    Atomic(AtomicOp, Function),
}

pub(super) struct Code<'a> {
    pub steps: Vec<Step<'a>>,
    pub sites: Vec<Site>,
    /// What a thread's registers start as. Constants and arguments are among them.
    pub registers: Vec<u64>,
    pub counted_loops: usize,
    pub prints: bool,
}

/// What has a register.
#[derive(PartialEq, Eq, Hash)]
enum Holder {
    Temp(Temp),
    /// What a loop's parameter is about to become.
    Next(Temp),
    Variable(Var),
    Constant(u64),
}

pub(super) struct Decoder<'a> {
    pub launch: Launch<'a>,
    pub code: Code<'a>,
    #[cfg(feature = "testing")]
    pub is_audit: bool,
    holders: HashMap<Holder, Register>,
    polls: DenseSet<Temp>,
    targets: DenseMap<Label, Target<'a>>,
    loops: Vec<usize>,
    line: Origin,
}

/// An open block or loop.
enum Target<'a> {
    Block { results: &'a [Temp], jumps: Vec<usize> },
    Loop { params: &'a [Temp], start: usize },
}

impl<'a> Decoder<'a> {
    pub fn new(launch: Launch<'a>) -> Self {
        let registers = vec![0; given::COUNT];
        Self {
            launch,
            #[cfg(feature = "testing")]
            is_audit: false,
            code: Code {
                steps: Vec::new(),
                sites: Vec::new(),
                registers,
                counted_loops: 0,
                prints: true,
            },
            holders: HashMap::new(),
            polls: polls(launch.kernel),
            targets: DenseMap::default(),
            loops: Vec::new(),
            line: Origin { file: "its signature", line: 0 },
        }
    }

    pub fn decode(mut self) -> Result<Code<'a>> {
        self.body(&self.launch.kernel.body)?;
        Ok(self.code)
    }

    fn register(&mut self, holder: Holder, len: usize, value: u64) -> Register {
        let registers = &mut self.code.registers;
        *self.holders.entry(holder).or_insert_with(|| {
            registers.extend(std::iter::repeat_n(value, len.max(1)));
            registers.len() - len.max(1)
        })
    }

    pub fn constant(&mut self, value: u64) -> Register {
        self.register(Holder::Constant(value), 1, value)
    }

    pub fn operand(&mut self, operand: Operand) -> Register {
        match operand {
            Operand::Temp(temp) => self.register(Holder::Temp(temp), 1, 0),
            Operand::Constant(value) => self.constant(Wrap::to(value.ty).apply(value.bits)),
        }
    }

    /// Three registers: those of `operands`, then of `constants`.
    fn operands(&mut self, operands: &[Operand], constants: [u64; 2]) -> [Register; 3] {
        std::array::from_fn(|at| match operands.get(at) {
            Some(&operand) => self.operand(operand),
            None => self.constant(constants.get(at - operands.len()).copied().unwrap_or(0)),
        })
    }

    pub fn list(&mut self, operands: &[Operand]) -> Vec<Register> {
        operands.iter().map(|&operand| self.operand(operand)).collect()
    }

    /// A register for a result that nothing reads.
    pub fn discard(&mut self) -> Register {
        self.operand(Temp { id: u32::MAX, ty: Type::U64 }.into())
    }

    fn body(&mut self, body: &'a [Stmt]) -> Result<()> {
        for stmt in body {
            #[cfg(feature = "testing")]
            if self.is_audit && self.audit(stmt) {
                continue;
            }
            let step = self.statement(stmt)?;
            self.code.steps.extend(step);
        }
        Ok(())
    }

    /// The first register of a variable, and how many it has.
    fn variable(&mut self, var: Var) -> (Register, usize) {
        let len = self.launch.kernel.variable(var).len;
        (self.register(Holder::Variable(var), len, 0), len)
    }

    fn assign(&mut self, temps: &[Temp], values: &[Register]) {
        for (&temp, &from) in temps.iter().zip(values) {
            let to = self.operand(temp.into());
            self.code.steps.push(Step::Copy { to, from });
        }
    }

    fn statement(&mut self, stmt: &'a Stmt) -> Result<Option<Step<'a>>> {
        let here = self.code.steps.len();
        Ok(Some(match stmt {
            Stmt::Let { result, op } => return self.operation(*result, op),
            Stmt::Declare { var } => {
                Step::Copy { to: self.variable(*var).0, from: self.constant(0) }
            }
            Stmt::Set { var, index, value } => match (self.variable(*var), self.operand(*value)) {
                ((to, ..=1), from) => Step::Copy { to, from },
                ((first, len), from) => Step::Set { from, first, len, index: self.operand(*index) },
            },
            Stmt::Store { access, value } => {
                let to = self.discard();
                self.access(Action::Store, *access, value.ty(), to, &stmt.operands())
            }
            Stmt::If { condition, body } => {
                self.code.steps.push(Step::End);
                self.body(body)?;
                self.code.steps[here] =
                    Step::JumpUnless(self.operand(*condition), self.code.steps.len());
                return Ok(None);
            }
            Stmt::Block(block) => {
                self.targets.insert(
                    block.label,
                    Target::Block { results: &block.results, jumps: Vec::new() },
                );
                self.body(&block.body)?;
                if let Some(Target::Block { jumps, .. }) = self.targets.remove(block.label) {
                    let end = self.code.steps.len();
                    jumps.into_iter().for_each(|jump| self.code.steps[jump] = Step::Jump(end));
                }
                return Ok(None);
            }
            Stmt::Loop(own) => {
                return self.repeat(own, stmt.contains(&Stmt::is_collective)).map(|()| None);
            }
            Stmt::Jump { label, values } => self.jump(*label, values),
            Stmt::Return { values } => {
                for (number, value) in self.list(values).into_iter().enumerate() {
                    self.code.steps.push(Step::Yield(number, value));
                }
                Step::End
            }
            Stmt::Barrier { origin } => {
                self.meeting(Purpose::Barrier, origin.unwrap_or(self.line), None, &[])
            }
            Stmt::WarpBarrier { origin } => self.meeting(Purpose::WarpBarrier, *origin, None, &[]),
            Stmt::Fence { scope } => Step::Fence(*scope),
            Stmt::Fault { message, values } => Step::Fault(*message, self.list(values)),
            Stmt::Put { value } => Step::Put(self.operand(*value)),
            Stmt::Line { origin } => {
                self.line = *origin;
                return Ok(None);
            }
            Stmt::LoadVector { .. }
            | Stmt::StoreVector { .. }
            | Stmt::WritePixel { .. }
            | Stmt::Tensor { .. } => {
                return Err(self.lacks(stmt));
            }
        }))
    }

    /// The rounds of a loop that `meets` other threads are counted.
    fn repeat(&mut self, own: &'a Loop, meets: bool) -> Result<()> {
        let (initial, number) = (self.list(&own.initial), self.code.counted_loops);
        self.assign(&own.params, &initial);
        let start = self.code.steps.len() + usize::from(meets);
        self.targets.insert(own.label, Target::Loop { params: &own.params, start });
        if meets {
            self.code.counted_loops += 1;
            self.code.steps.extend([Step::ResetRounds(number), Step::CountRound(number)]);
            self.loops.push(number);
        }
        self.body(&own.body)?;
        self.loops.pop_if(|_| meets);
        Ok(())
    }

    fn jump(&mut self, label: Label, values: &[Operand]) -> Step<'a> {
        let mut values = self.list(values);
        match self.targets[label] {
            Target::Block { results, .. } => {
                self.assign(results, &values);
                if let Some(Target::Block { jumps, .. }) = self.targets.get_mut(label) {
                    jumps.push(self.code.steps.len());
                }
                Step::End
            }
            Target::Loop { params, start } => {
                // A value may be another parameter, which is about to change.
                for (&param, value) in params.iter().zip(&mut values).filter(|_| params.len() > 1) {
                    let to = self.register(Holder::Next(param), 1, 0);
                    self.code.steps.push(Step::Copy { to, from: std::mem::replace(value, to) });
                }
                self.assign(params, &values);
                Step::Repeat(start)
            }
        }
    }

    fn lacks(&self, what: &dyn std::fmt::Debug) -> Error {
        let why =
            format!("cpu-checked lacks {what:?}, which kernel `{}` uses", self.launch.program.name);
        Error::new(ErrorKind::Unsupported, why)
    }

    /// The register that has the result of `op` from the start, if there is one.
    fn known(&mut self, op: &Op, ty: Type) -> Option<Register> {
        let value = match *op {
            Op::Coordinate { which, axis } => match which {
                Coordinate::Thread => return Some(given::THREAD + axis),
                Coordinate::Index | Coordinate::Block => return Some(given::BLOCK + axis),
                Coordinate::ThreadsInBlock => self.launch.threads[axis] as u64,
                Coordinate::BlocksInGrid => self.launch.blocks[axis] as u64,
            },
            Op::Native { which, axis } => match which {
                Native::Thread => return Some(given::THREAD + axis),
                Native::Block => return Some(given::BLOCK + axis),
                Native::Threads => self.launch.threads[axis] as u64,
                Native::Blocks => self.launch.blocks[axis] as u64,
            },
            Op::WarpIndex => return Some(given::WARP),
            Op::WarpSize => self.launch.warp_size as u64,
            Op::Argument { offset } => self.launch.words[offset / 8] >> (offset % 8 * 8),
            _ => return None,
        };
        Some(self.constant(Wrap::to(ty).apply(value)))
    }

    fn operation(&mut self, result: Temp, op: &'a Op) -> Result<Option<Step<'a>>> {
        let ty = result.ty;
        if let Some(register) = self.known(op, ty) {
            self.holders.insert(Holder::Temp(result), register);
            return Ok(None);
        }
        let (to, wrap, operands) = (self.operand(result.into()), Wrap::to(ty), &op.operands());
        Ok(Some(match *op {
            Op::Get { var, index } => match self.variable(var) {
                (from, ..=1) => Step::Copy { to, from },
                (first, len) => Step::Get { to, first, len, index: self.operand(index) },
            },
            Op::Lookup { ref table, index } => {
                Step::LookUp { to, table: &table.0, wrap, index: self.operand(index) }
            }
            Op::Load { access } => {
                let action = if self.polls.contains(result) { Action::Poll } else { Action::Load };
                self.access(action, access, ty, to, operands)
            }
            Op::Atomic { op: atomic, access, .. } => {
                let function = evaluate::atomic(atomic, ty).ok_or_else(|| self.lacks(op))?;
                self.access(Action::Atomic(atomic, function), access, ty, to, operands)
            }
            Op::Open { message, printed } => {
                Step::Open { to, message, printed: printed.map(|words| self.operand(words)) }
            }
            Op::BarrierCount { origin, .. } => {
                self.meeting(Purpose::Barrier, origin, Some(to), operands)
            }
            Op::Shuffle { origin, .. } => {
                self.meeting(Purpose::Shuffle, origin, Some(to), operands)
            }
            Op::Vote { vote, origin, .. } => {
                self.meeting(Purpose::Vote(vote), origin, Some(to), operands)
            }
            _ => {
                if let Some(doubt) = doubts(op) {
                    let ends = [0, operands.len() - 1].map(|end| self.operand(operands[end]));
                    self.code.steps.push(Step::Doubt(doubt, operands[0].ty(), ends));
                }
                let (function, constants) =
                    evaluate::function(op, ty).ok_or_else(|| self.lacks(op))?;
                Step::Compute(to, function, wrap, self.operands(operands, constants))
            }
        }))
    }

    pub fn access(
        &mut self,
        action: Action,
        Access { space, .. }: Access,
        ty: Type,
        to: Register,
        operands: &[Operand],
    ) -> Step<'a> {
        let (operands, wrap) = (self.operands(operands, [0; 2]), Wrap::to(ty));
        self.code.sites.push(Site { action, space, ty, wrap, origin: self.line, to, operands });
        Step::Access(self.code.sites.len() - 1)
    }

    fn meeting(
        &mut self,
        purpose: Purpose,
        origin: Origin,
        to: Option<Register>,
        operands: &[Operand],
    ) -> Step<'a> {
        let (to, operands) =
            (to.unwrap_or_else(|| self.discard()), self.operands(operands, [0; 2]));
        Step::Meet(Meeting { purpose, origin, to, operands, loops: self.loops.clone() })
    }
}
