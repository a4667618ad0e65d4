//! Statements, and walks over them.

use super::{Access, FenceScope, Label, Op, Operand, Operands, Origin, Temp, Tensor, Var};

#[derive(Clone, Debug, PartialEq)]
#[rustfmt::skip]
pub enum Stmt {
    Let { result: Temp, op: Op },
    /// Brings the variable into scope, afresh. It keeps nothing from an earlier round of a loop.
    Declare { var: Var },
    Set { var: Var, index: Operand, value: Operand },
    Store { access: Access, value: Operand },
    /// Neighbours of one type. For a GPU they are aligned to their whole size.
    LoadVector { results: Vec<Temp>, access: Access },
    StoreVector { access: Access, values: Vec<Operand> },
    /// Takes an index in bounds, and the stored scalar of each channel.
    WritePixel { image: u16, at: Vec<Operand>, channels: Vec<Operand> },
    /// Only for a target with a `MatrixUnit` that has it.
    Tensor { tensor: Tensor, results: Vec<Temp>, operands: Vec<Operand> },
    /// An `else` is what follows an `If` that ends in a jump.
    If { condition: Operand, body: Vec<Stmt> },
    Block(Block),
    Loop(Loop),
    /// Goes to the end of a block, or to the start of a loop.
    Jump { label: Label, values: Vec<Operand> },
    Return { values: Vec<Operand> },
    /// Reports the message with this number and ends the thread.
    Fault { message: u32, values: Vec<Operand> },
    /// The next word of the message that is open.
    Put { value: Operand },
    /// Only the user's own barriers have an origin.
    Barrier { origin: Option<Origin> },
    WarpBarrier { origin: Origin },
    Fence { scope: FenceScope },
    /// Where the next access to memory is. Only a program that is lowered for checking has these.
    Line { origin: Origin },
}

/// Runs its body until that jumps to the label, with the values of the results.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub label: Label,
    pub results: Vec<Temp>,
    pub body: Vec<Stmt>,
}

/// Runs its body again whenever that jumps to the label. It is left by a jump to an outer one.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    pub label: Label,
    pub params: Vec<Temp>,
    /// The parameters of the first round.
    pub initial: Vec<Operand>,
    pub kind: LoopKind,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LoopKind {
    /// It may go on for as long as what it reads stays the same, and so may wait for another thread.
    pub may_wait: bool,
    /// The device's compiler should not unroll it.
    pub stays_rolled: bool,
    /// The device's compiler must not vectorise it.
    pub stays_scalar: bool,
    /// The device's compiler must not assume that it ends.
    pub may_not_end: bool,
}

/// The body of a function that visits each operand, through a shared or a mutable reference.
macro_rules! visit_operands {
    ($stmt:expr, $visit:ident, $of_op:ident, $iter:ident) => {
        match $stmt {
            Stmt::Let { op, .. } => op.$of_op($visit),
            Stmt::Set { index: at, value, .. }
            | Stmt::Store { access: Access { offset: at, .. }, value } => {
                $visit(at);
                $visit(value);
            }
            Stmt::LoadVector { access: Access { offset: value, .. }, .. }
            | Stmt::Put { value }
            | Stmt::If { condition: value, .. } => $visit(value),
            Stmt::StoreVector { access: Access { offset, .. }, values } => {
                $visit(offset);
                values.$iter().for_each($visit);
            }
            Stmt::WritePixel { at, channels, .. } => at.$iter().chain(channels).for_each($visit),
            Stmt::Loop(Loop { initial: values, .. })
            | Stmt::Jump { values, .. }
            | Stmt::Return { values }
            | Stmt::Tensor { operands: values, .. }
            | Stmt::Fault { values, .. } => values.$iter().for_each($visit),
            Stmt::Declare { .. }
            | Stmt::Block(_)
            | Stmt::Barrier { .. }
            | Stmt::WarpBarrier { .. }
            | Stmt::Fence { .. }
            | Stmt::Line { .. } => {}
        }
    };
}

impl Stmt {
    pub fn body(&self) -> &[Stmt] {
        match self {
            Self::If { body, .. }
            | Self::Block(Block { body, .. })
            | Self::Loop(Loop { body, .. }) => body,
            _ => &[],
        }
    }

    pub fn body_mut(&mut self) -> Option<&mut Vec<Stmt>> {
        match self {
            Self::If { body, .. }
            | Self::Block(Block { body, .. })
            | Self::Loop(Loop { body, .. }) => Some(body),
            _ => None,
        }
    }

    /// What the statement itself reads, not counting its body.
    pub fn operands(&self) -> Operands {
        let mut operands = Operands::new();
        self.each_operand(&mut |operand| operands.push(*operand));
        operands
    }

    pub fn each_operand(&self, visit: &mut dyn FnMut(&Operand)) {
        visit_operands!(self, visit, each_operand, iter)
    }

    pub fn each_operand_mut(&mut self, visit: &mut dyn FnMut(&mut Operand)) {
        visit_operands!(self, visit, each_operand_mut, iter_mut)
    }

    /// The temporaries that it defines for the statements after it.
    pub fn results(&self) -> &[Temp] {
        match self {
            Self::Let { result, .. } => std::slice::from_ref(result),
            Self::LoadVector { results, .. }
            | Self::Tensor { results, .. }
            | Self::Block(Block { results, .. }) => results,
            _ => &[],
        }
    }

    /// Where it loads, stores or updates memory.
    pub fn access(&self) -> Option<&Access> {
        match self {
            Self::Let { op: Op::Load { access } | Op::Atomic { access, .. }, .. }
            | Self::Store { access, .. }
            | Self::LoadVector { access, .. }
            | Self::StoreVector { access, .. } => Some(access),
            _ => None,
        }
    }

    pub fn access_mut(&mut self) -> Option<&mut Access> {
        match self {
            Self::Let { op: Op::Load { access } | Op::Atomic { access, .. }, .. }
            | Self::Store { access, .. }
            | Self::LoadVector { access, .. }
            | Self::StoreVector { access, .. } => Some(access),
            _ => None,
        }
    }

    /// The variable that it reads or writes, and the index.
    pub fn indexed(&self) -> Option<(Var, Operand)> {
        match *self {
            Self::Let { op: Op::Get { var, index }, .. } | Self::Set { var, index, .. } => {
                Some((var, index))
            }
            _ => None,
        }
    }

    /// Whether control never gets to the statement after it.
    pub fn is_terminator(&self) -> bool {
        matches!(self, Self::Jump { .. } | Self::Return { .. } | Self::Fault { .. } | Self::Loop(_))
    }

    pub fn jumps_to(&self, target: Label) -> bool {
        matches!(self, Self::Jump { label, .. } if *label == target)
    }

    /// If this is a check, which is a branch that can only fault: the condition of failing.
    pub fn check(&self) -> Option<Operand> {
        let Self::If { condition, body } = self else { return None };
        let (Self::Fault { .. }, before) = body.split_last()? else { return None };
        before.iter().all(|stmt| matches!(stmt, Self::Let { .. })).then_some(*condition)
    }

    /// Whether `test` holds for this statement or one inside it.
    pub fn contains(&self, test: &dyn Fn(&Stmt) -> bool) -> bool {
        test(self) || self.body().iter().any(|inner| inner.contains(test))
    }
}

/// Visits every statement, each before those inside it. That is the order of their numbers.
pub fn walk<'a>(body: &'a [Stmt], visit: &mut dyn FnMut(&'a Stmt)) {
    for stmt in body {
        visit(stmt);
        walk(stmt.body(), visit);
    }
}

pub fn walk_mut(body: &mut [Stmt], visit: &mut dyn FnMut(&mut Stmt)) {
    for stmt in body {
        visit(stmt);
        if let Some(inner) = stmt.body_mut() {
            walk_mut(inner, visit);
        }
    }
}

/// How many statements there are, at any depth.
pub fn size(body: &[Stmt]) -> usize {
    body.iter().map(|stmt| 1 + size(stmt.body())).sum()
}
