//! Statics that live on the device. Each becomes a parameter that follows the kernel's own, so that
//! it is bound, ordered and checked as a buffer is.

use super::{
    Flow, Lowering,
    value::{Store, Value},
};
use crate::compiler::{
    Program,
    ir::{Op, Operand, Space, Stmt},
    types::{Declaration, Parameter},
};

#[derive(Default)]
pub(super) struct Globals {
    /// The number of the first one's parameter.
    first: usize,
    used: Vec<&'static dyn Declaration>,
}

impl Globals {
    pub fn after_parameters_of(program: &Program) -> Self {
        Self { first: program.params.len(), used: Vec::new() }
    }

    /// Adds the parameters to a program that has its body. One that is only read says so, which
    /// lets its launches run side by side.
    pub fn declare(self, program: &mut Program) {
        for global in &self.used {
            let space = Space::Parameter(program.params.len() as u16);
            let writes = |stmt: &Stmt| matches!(stmt, Stmt::Store(to, ..) | Stmt::Let(_, _, Op::Atomic(_, to), _) if *to == space);
            let (layout, _) = global.elements();
            let param = match program.body.iter().any(|stmt| stmt.contains(&writes)) {
                true => Parameter::Cells(layout, 1),
                false => Parameter::View(layout, 1),
            };
            let first_word = program.words;
            program.words += param.words();
            program.params.push((param, first_word));
        }
        program.globals = self.used;
    }
}

impl Lowering {
    /// A static, as the record of a `View` or `Cells`.
    pub(super) fn global(&mut self, global: &'static dyn Declaration) -> Flow<Value> {
        let Globals { first, used } = &mut self.globals;
        let known = used.iter().position(|other| other.address() == global.address());
        let number = *first + known.unwrap_or(used.len());
        used.extend(known.is_none().then_some(global));
        let (layout, len) = global.elements();
        let memory = Store::Memory(Space::Parameter(number as u16), layout);
        self.grid(memory, vec![Operand::size(len)], vec![Operand::size(1)])
    }
}
