//! The IR as a flat list of steps on registers, so that a thread can stop anywhere.

use super::{
    Launch, WARP_SIZE,
    arithmetic::{self, Function, Wrap},
};
use crate::{
    compiler::{
        dense::{DenseMap, DenseSet},
        ir::{
            AtomicOp, Coordinate, FenceScope, Label, Op, Operand, Origin, Space, Stmt, Temp, Var,
            Vote,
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
    Print(u32, Vec<Register>),
    End,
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
    /// A load that looks for what atomics leave. See [`Program::polls`](crate::compiler::Program::polls).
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
}

/// What has a register.
#[derive(PartialEq, Eq, Hash)]
enum Holder {
    Temp(Temp),
    Variable(Var),
    Constant(u64),
}

struct Decoder<'a> {
    launch: Launch<'a>,
    code: Code<'a>,
    holders: HashMap<Holder, Register>,
    polls: DenseSet<Temp>,
    /// The jumps to each label that is still open.
    exits: DenseMap<Label, Vec<usize>>,
    loops: Vec<usize>,
    line: Origin,
}

impl<'a> Code<'a> {
    pub fn new(launch: Launch<'a>) -> Result<Self> {
        let registers = vec![0; given::COUNT];
        let mut decoder = Decoder {
            launch,
            code: Self { steps: Vec::new(), sites: Vec::new(), registers, counted_loops: 0 },
            holders: HashMap::new(),
            polls: launch.program.polls(),
            exits: DenseMap::default(),
            loops: Vec::new(),
            line: Origin { file: "its signature", line: 0 },
        };
        decoder.body(&launch.program.body)?;
        decoder.code.steps.push(Step::End);
        Ok(decoder.code)
    }
}

fn is_meeting(stmt: &Stmt) -> bool {
    stmt.is_barrier()
        || matches!(stmt, Stmt::WarpBarrier(_) | Stmt::Let(_, _, Op::Shuffle(_) | Op::Vote(..), _))
}

impl<'a> Decoder<'a> {
    fn register(&mut self, holder: Holder, len: usize, value: u64) -> Register {
        let registers = &mut self.code.registers;
        *self.holders.entry(holder).or_insert_with(|| {
            registers.extend(std::iter::repeat_n(value, len.max(1)));
            registers.len() - len.max(1)
        })
    }

    fn constant(&mut self, value: u64) -> Register {
        self.register(Holder::Constant(value), 1, value)
    }

    fn operand(&mut self, operand: Operand) -> Register {
        match operand {
            Operand::Temp(temp, _) => self.register(Holder::Temp(temp), 1, 0),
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

    fn list(&mut self, operands: &[Operand]) -> Vec<Register> {
        operands.iter().map(|&operand| self.operand(operand)).collect()
    }

    /// A register for a result that nothing reads.
    fn discard(&mut self) -> Register {
        self.operand(Operand::Temp(Temp(u32::MAX), Type::U64))
    }

    fn body(&mut self, body: &'a [Stmt]) -> Result<()> {
        for stmt in body {
            let step = self.statement(stmt)?;
            self.code.steps.extend(step);
        }
        Ok(())
    }

    fn statement(&mut self, stmt: &'a Stmt) -> Result<Option<Step<'a>>> {
        let here = self.code.steps.len();
        Ok(Some(match stmt {
            Stmt::Let(temp, ty, op, operands) => return self.operation(*temp, *ty, *op, operands),
            Stmt::Set(var, index, value) => {
                let len = self.launch.program.variables[var.0 as usize].len;
                let first = self.register(Holder::Variable(*var), len, 0);
                match (self.operand(*value), self.operand(*index)) {
                    (from, _) if len <= 1 => Step::Copy { to: first, from },
                    (from, index) => Step::Set { from, first, len, index },
                }
            }
            Stmt::Store(space, at, value) => {
                let to = self.discard();
                self.access(Action::Store, *space, value.ty(), to, &[*at, *value])
            }
            Stmt::If(condition, body) => {
                self.code.steps.push(Step::End);
                self.body(body)?;
                self.code.steps[here] =
                    Step::JumpUnless(self.operand(*condition), self.code.steps.len());
                return Ok(None);
            }
            Stmt::Block(label, body) => {
                self.body(body)?;
                for exit in self.exits.remove(*label).unwrap_or_default() {
                    self.code.steps[exit] = Step::Jump(self.code.steps.len());
                }
                return Ok(None);
            }
            Stmt::Exit(label) => {
                self.exits.entry(*label).get_or_insert_default().push(here);
                Step::End
            }
            Stmt::Loop(_, body) if stmt.contains(&is_meeting) => {
                let number = self.code.counted_loops;
                self.code.counted_loops += 1;
                self.code.steps.extend([Step::ResetRounds(number), Step::CountRound(number)]);
                self.loops.push(number);
                self.body(body)?;
                self.loops.pop();
                Step::Repeat(here + 1)
            }
            Stmt::Loop(_, body) => self.body(body).map(|()| Step::Repeat(here))?,
            Stmt::Barrier(origin) => self.meeting(Purpose::Barrier, *origin, None, &[]),
            Stmt::WarpBarrier(origin) => self.meeting(Purpose::WarpBarrier, *origin, None, &[]),
            Stmt::Fence(scope) => Step::Fence(*scope),
            Stmt::Yield(number, value) => Step::Yield(*number, self.operand(*value)),
            Stmt::Fault(message, numbers) => Step::Fault(*message, self.list(numbers)),
            Stmt::Print(message, numbers) => Step::Print(*message, self.list(numbers)),
            Stmt::Line(origin) => {
                self.line = *origin;
                return Ok(None);
            }
            Stmt::Checkpoint => return Ok(None),
        }))
    }

    /// The register that has the result of `op` from the start, if there is one.
    fn known(&mut self, op: Op, ty: Type) -> Option<Register> {
        let value = match op {
            Op::Coordinate(Coordinate::Thread, axis) => return Some(given::THREAD + axis),
            Op::Coordinate(Coordinate::Index | Coordinate::Block, axis) => {
                return Some(given::BLOCK + axis);
            }
            Op::WarpIndex => return Some(given::WARP),
            Op::Coordinate(Coordinate::ThreadsInBlock, axis) => self.launch.threads[axis] as u64,
            Op::Coordinate(Coordinate::BlocksInGrid, axis) => self.launch.blocks()[axis] as u64,
            Op::WarpSize => WARP_SIZE as u64,
            Op::Argument(offset) => self.launch.words[offset / 8] >> (offset % 8 * 8),
            _ => return None,
        };
        Some(self.constant(Wrap::to(ty).apply(value)))
    }

    fn operation(
        &mut self,
        temp: Temp,
        ty: Type,
        op: Op,
        operands: &[Operand],
    ) -> Result<Option<Step<'a>>> {
        if let Some(register) = self.known(op, ty) {
            self.holders.insert(Holder::Temp(temp), register);
            return Ok(None);
        }
        let (to, wrap, name) =
            (self.operand(Operand::Temp(temp, ty)), Wrap::to(ty), self.launch.program.name);
        let unknown = || {
            let why = format!("cpu-checked lacks {op:?} on {ty}, which kernel `{name}` uses");
            Error::new(ErrorKind::Unsupported, why)
        };
        Ok(Some(match op {
            Op::Get(var) => {
                let (variable, index) =
                    (&self.launch.program.variables[var.0 as usize], self.operand(operands[0]));
                match (&variable.table, variable.len) {
                    (Some(table), _) => Step::LookUp { to, table, wrap, index },
                    (None, len) => match self.register(Holder::Variable(var), len, 0) {
                        from if len <= 1 => Step::Copy { to, from },
                        first => Step::Get { to, first, len, index },
                    },
                }
            }
            Op::Image(..) => unreachable!("a checked program has its images in plain memory"),
            Op::Load(space) => {
                let action = if self.polls.contains(temp) { Action::Poll } else { Action::Load };
                self.access(action, space, ty, to, operands)
            }
            Op::Atomic(op, space) => {
                let function = arithmetic::atomic(op, ty).ok_or_else(unknown)?;
                self.access(Action::Atomic(op, function), space, ty, to, operands)
            }
            Op::BarrierCount(origin) => self.meeting(Purpose::Barrier, origin, Some(to), operands),
            Op::Shuffle(origin) => self.meeting(Purpose::Shuffle, origin, Some(to), operands),
            Op::Vote(vote, origin) => self.meeting(Purpose::Vote(vote), origin, Some(to), operands),
            _ => {
                let from = operands.first().map_or(ty, |operand| operand.ty());
                let (function, constants) =
                    arithmetic::function(op, from, ty).ok_or_else(unknown)?;
                Step::Compute(to, function, wrap, self.operands(operands, constants))
            }
        }))
    }

    fn access(
        &mut self,
        action: Action,
        space: Space,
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
