//! Integer overflow as a fault, where what rustc compiled would panic. Only the host has these checks.
//!
//! This follows rustc's rules. An operator is checked if the crate of its function has overflow
//! checks. std's `abs`, `sum` and operators on references always contain a check. But all of these
//! are inlined into the kernel, and rustc drops every such check in a crate that has them turned
//! off. So the kernel's crate must have them too.

use super::{
    Flow, Lowering, unless_diverged,
    value::{Place, Value},
};
use crate::{
    description::{Body, Description},
    intrinsic::Overflow,
    ir::{BinaryOp, Build, Operand, Stmt},
    message::Part,
    syntax::{Function, Probe},
};
use std::rc::Rc;

/// Says whether the crate that a probe is from has overflow checks.
pub type HasChecks = fn(&Probe) -> bool;

/// What is checked in one function.
#[derive(Clone, Copy, Default)]
pub(super) struct Checks {
    /// Whether its own operators on numbers are checked.
    operators: bool,
    /// Whether the functions of std that it calls are checked. The outermost user function decides
    /// that.
    inherited: Option<bool>,
}

impl Checks {
    fn inherits(self) -> bool {
        self.inherited == Some(true)
    }
}

impl Overflow {
    fn of(op: BinaryOp) -> Option<Self> {
        Some(match op {
            BinaryOp::Add => Self::Add,
            BinaryOp::Sub => Self::Subtract,
            BinaryOp::Mul => Self::Multiply,
            BinaryOp::Shl => Self::ShiftLeft,
            BinaryOp::Shr => Self::ShiftRight,
            _ => return None,
        })
    }

    fn verb(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Subtract => "subtract",
            Self::Multiply => "multiply",
            Self::Negate => "negate",
            Self::ShiftLeft => "shift left",
            Self::ShiftRight => "shift right",
        }
    }
}

impl Lowering {
    /// The checks of a function that is called from here.
    pub(super) fn checks_of(&self, function: &Function) -> Checks {
        let inherited = self.frames.last().and_then(|caller| caller.checks.inherited);
        let (Some(probe), Some(has_checks)) = (&function.probe, self.has_checks) else {
            return Checks { operators: false, inherited };
        };
        let operators = inherited != Some(false) && has_checks(probe);
        Checks { operators, inherited: inherited.or(Some(operators)) }
    }

    pub(super) fn inherit_checks(&mut self) {
        let checks = &mut self.frame().checks;
        checks.operators = checks.inherits();
    }

    /// Calls the twin of an operator that the source writes as a symbol, such as `a + b`.
    pub(super) fn operate(&mut self, callee: &Rc<Description>, args: Vec<Value>) -> Flow<Value> {
        let (checks, is_library) = (self.frame().checks, self.frame().tree.is_library);
        let calls_std = callee.params.iter().any(|param| param.depth > 0 && !param.is_mutable);
        if matches!(callee.body, Body::Intrinsic(_)) && (is_library || !calls_std) {
            // An intrinsic has no frame of its own, and checks whatever std's functions do. Here it
            // must follow the caller's operators instead.
            self.frame().checks.inherited = Some(checks.operators);
        }
        let result = self.invoke(callee, args, false);
        self.frame().checks = checks;
        result
    }

    pub(super) fn check_binary(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Flow<()> {
        let Some(overflow) = Overflow::of(op).filter(|_| self.is_checked(left)) else {
            return Ok(());
        };
        self.fault_if(overflow, &|this| {
            if !matches!(op, BinaryOp::Shl | BinaryOp::Shr) {
                return Ok(this.ir.overflows(op, left, right));
            }
            let count = this.ir.cast(right, right.ty().unsigned());
            let fits = this.ir.by(BinaryOp::Lt, count, left.ty().bits() as usize);
            Ok(this.ir.not(fits))
        })
    }

    pub(super) fn check_negation(&mut self, value: Operand) -> Flow<()> {
        if !self.is_checked(value) {
            return Ok(());
        }
        let zero = Operand::zero(value.ty());
        self.fault_if(Overflow::Negate, &|this| Ok(this.ir.overflows(BinaryOp::Sub, zero, value)))
    }

    /// Faults if the function `test` says that an operation overflows, and such overflows are
    /// checked here.
    pub(super) fn check_by(
        &mut self,
        overflow: Overflow,
        is_operator: bool,
        test: &Value,
    ) -> Flow<()> {
        let user = self.frames.iter().rfind(|frame| !frame.tree.is_library);
        let checks = user.map(|frame| frame.checks).unwrap_or_default();
        if !(if is_operator { checks.operators } else { checks.inherits() }) {
            return Ok(());
        }
        self.fault_if(overflow, &|this| {
            this.call(Place::Value(test.clone()), &[], false).and_then(|holds| this.scalar(holds))
        })
    }

    fn is_checked(&mut self, operand: Operand) -> bool {
        !operand.ty().is_float() && self.frame().checks.inherits()
    }

    /// Adds an overflow check. It does not count towards the kernel's size, and lowering goes on
    /// even if it always fails. Otherwise the host could refuse other kernels than a device does.
    fn fault_if(
        &mut self,
        overflow: Overflow,
        condition: &dyn Fn(&mut Self) -> Flow<Operand>,
    ) -> Flow<()> {
        let spent = (self.steps, self.ir.emitted);
        let condition = unless_diverged(condition(self))?;
        if let Some(condition) = condition.filter(|condition| condition.known() != Some(0)) {
            let text = format!("attempt to {} with overflow", overflow.verb());
            let message = self.message(vec![Part::Text(text)]);
            let body = vec![Stmt::Fault { message, values: Vec::new() }];
            self.ir.push(Stmt::If { condition, body });
        }
        (self.steps, self.ir.emitted) = spent;
        Ok(())
    }
}
