//! Appends IR, and folds what is known already.

use crate::compiler::{
    dense::DenseMap,
    ir::{BinaryOp, Label, Op, Operand, Operands, Stmt, Temp, UnaryOp, Var, Variable},
    types::Type,
};

/// Counts up through lowering, so that events can be ordered.
pub(super) type Time = u64;

struct OpenBlock {
    opened: Time,
    stmts: Vec<Stmt>,
}

pub(super) struct Builder {
    open: Vec<OpenBlock>,
    clock: Time,
    temps: u32,
    labels: u32,
    pub variables: Vec<Variable>,
    /// The statements that each patch stands for.
    patches: DenseMap<Label, Vec<Stmt>>,
    /// How many statements have been made, including discarded ones.
    pub emitted: usize,
    /// When the last statement was made that other threads or the host can tell from memory.
    pub last_effect: Time,
}

impl Builder {
    pub fn new() -> Self {
        let open = vec![OpenBlock { opened: 0, stmts: Vec::new() }];
        Self {
            open,
            clock: 0,
            temps: 0,
            labels: 0,
            variables: Vec::new(),
            patches: DenseMap::default(),
            emitted: 0,
            last_effect: 0,
        }
    }

    pub fn tick(&mut self) -> Time {
        self.clock += 1;
        self.clock
    }

    #[inline(never)]
    pub fn push(&mut self, stmt: Stmt) {
        self.emitted += 1;
        if matches!(stmt, Stmt::Store(..))
            || matches!(stmt, Stmt::Let(_, _, op, _) if op.has_effect())
        {
            self.last_effect = self.tick();
        }
        self.extend([stmt]);
    }

    pub fn extend(&mut self, stmts: impl IntoIterator<Item = Stmt>) {
        self.open.last_mut().expect("the outermost block stays open").stmts.extend(stmts);
    }

    /// Statements go to a new block until [`Builder::close`].
    #[inline(never)]
    pub fn open(&mut self) {
        let opened = self.tick();
        self.open.push(OpenBlock { opened, stmts: Vec::new() });
    }

    #[inline(never)]
    pub fn close(&mut self) -> Vec<Stmt> {
        self.open.pop().expect("blocks are closed as they were opened").stmts
    }

    /// Appends `stmts` to the outermost block in which everything made by `time` is ready, and
    /// returns what [`Builder::is_open`] knows that block by.
    pub fn hoist(&mut self, time: Time, stmts: Vec<Stmt>) -> Time {
        let block = self
            .open
            .iter_mut()
            .rfind(|block| block.opened <= time)
            .expect("the outermost block opened first");
        block.stmts.extend(stmts);
        block.opened
    }

    pub fn is_open(&self, opened: Time) -> bool {
        self.open.iter().any(|block| block.opened == opened)
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    /// Leaves room for statements that are not known yet.
    #[inline(never)]
    pub fn patch(&mut self) -> Label {
        let patch = self.label();
        self.patches.insert(patch, Vec::new());
        self.push(Stmt::Block(patch, Vec::new()));
        patch
    }

    pub fn fill(&mut self, patch: Label, stmts: Vec<Stmt>) {
        self.patches.entry(patch).get_or_insert_default().extend(stmts);
    }

    pub fn variable(&mut self, ty: Type, len: usize) -> Var {
        self.variables.push(Variable { ty, len, table: None });
        Var(self.variables.len() as u32 - 1)
    }

    /// The body, the number of temporaries, and the variables.
    pub fn finish(mut self) -> (Vec<Stmt>, usize, Vec<Variable>) {
        let body = self.close();
        (self.apply_patches(body), self.temps as usize, self.variables)
    }

    fn apply_patches(&mut self, body: Vec<Stmt>) -> Vec<Stmt> {
        let mut patched = Vec::with_capacity(body.len());
        for mut stmt in body {
            if let Stmt::Block(label, _) = stmt
                && let Some(patch) = self.patches.remove(label)
            {
                patched.extend(self.apply_patches(patch));
                continue;
            }
            if let Some(inner) = stmt.body_mut() {
                *inner = self.apply_patches(std::mem::take(inner));
            }
            patched.push(stmt);
        }
        patched
    }

    #[inline(never)]
    pub fn op(&mut self, ty: Type, op: Op, operands: &[Operand]) -> Operand {
        self.temps += 1;
        let temp = Temp(self.temps - 1);
        self.push(Stmt::Let(temp, ty, op, Operands::from_slice(operands)));
        Operand::Temp(temp, ty)
    }

    pub fn get(&mut self, var: Var, index: Operand) -> Operand {
        self.op(self.variables[var.0 as usize].ty, Op::Get(var), &[index])
    }

    pub fn unary(&mut self, op: UnaryOp, value: Operand) -> Operand {
        let ty = match op {
            UnaryOp::Neg | UnaryOp::Not => value.ty(),
            UnaryOp::CountOnes | UnaryOp::LeadingZeros => Type::U32,
            UnaryOp::FromHalf => Type::F32,
            UnaryOp::ToHalf => Type::U16,
        };
        match (op, value.known()) {
            (UnaryOp::Not, Some(known)) if ty == Type::Bool => Operand::flag(known == 0),
            (UnaryOp::Not, Some(known)) => Operand::integer(ty, !known),
            (UnaryOp::Neg, Some(known)) => Operand::integer(ty, -known),
            _ => self.op(ty, Op::Unary(op), &[value]),
        }
    }

    pub fn not(&mut self, value: Operand) -> Operand {
        self.unary(UnaryOp::Not, value)
    }

    /// Floats are never folded here: the device's compiler does that exactly.
    pub fn binary(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        use BinaryOp::*;
        let ty = if op.is_comparison() { Type::Bool } else { a.ty() };
        if let Some(value) = a.known().zip(b.known()).and_then(|(x, y)| op.fold(a.ty(), x, y)) {
            return Operand::integer(ty, value);
        }
        match (op, a.known(), b.known()) {
            (Add | Sub | Or | Xor | Shl | Shr, _, Some(0))
            | (Mul | Div, _, Some(1))
            | (Mul | And, Some(0), _) => a,
            (Add | Or | Xor, Some(0), _) | (Mul, Some(1), _) | (Mul | And, _, Some(0)) => b,
            (And, _, Some(1)) | (Or, Some(1), _) if ty == Type::Bool => a,
            (And, Some(1), _) | (Or, _, Some(1)) if ty == Type::Bool => b,
            (Le, Some(0), _) | (Ge, _, Some(0)) if !a.ty().is_signed() => Operand::flag(true),
            (Eq | Le | Ge, ..) if a == b && !a.ty().is_float() => Operand::flag(true),
            _ => self.op(ty, Op::Binary(op), &[a, b]),
        }
    }

    /// `base + index * stride`.
    pub fn offset(&mut self, base: Operand, index: Operand, stride: Operand) -> Operand {
        let step = self.binary(BinaryOp::Mul, index, stride);
        self.binary(BinaryOp::Add, base, step)
    }

    pub fn cast(&mut self, value: Operand, ty: Type) -> Operand {
        match value.known() {
            _ if value.ty() == ty => value,
            Some(known) if !ty.is_float() => Operand::integer(ty, known),
            _ => self.op(ty, Op::Cast, &[value]),
        }
    }

    /// The same bits as another type of the same size.
    pub fn reinterpret(&mut self, value: Operand, ty: Type) -> Operand {
        match value {
            Operand::Constant(constant) => Operand::integer(ty, constant.bits.into()),
            _ if value.ty().is_float() == ty.is_float() => self.cast(value, ty),
            _ => self.op(ty, Op::Reinterpret, &[value]),
        }
    }

    pub fn select(&mut self, condition: Operand, a: Operand, b: Operand) -> Operand {
        match condition.known() {
            Some(0) => b,
            None if a != b => self.op(a.ty(), Op::Select, &[condition, a, b]),
            _ => a,
        }
    }
}
