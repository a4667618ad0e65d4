//! Statics that live on the device. Each becomes a parameter that follows the kernel's own, so that
//! it is bound, ordered and checked as a buffer is.

use super::{
    Flow, Lowering,
    value::{Store, Value},
};
use crate::{
    ir::{Effect, Kernel, Operand, Space, Stmt},
    signature::Signature,
    types::{Declaration, Parameter},
};

#[derive(Default)]
pub(super) struct Globals {
    /// The number of the first static's parameter.
    first: usize,
    used: Vec<&'static dyn Declaration>,
}

impl Globals {
    pub fn after_parameters_of(signature: &Signature) -> Self {
        Self { first: signature.params.len(), used: Vec::new() }
    }

    /// Adds a parameter for each static that `kernel` uses. One that it only reads is declared
    /// read-only, so that launches which share it can run side by side.
    pub fn declare(self, kernel: &Kernel, signature: &mut Signature) {
        for global in &self.used {
            let space = Space::Parameter(signature.params.len() as u16);
            let writes = |stmt: &Stmt| {
                stmt.effect() == Effect::Writes
                    && stmt.access().is_some_and(|own| own.space == space)
            };
            let (layout, _) = global.elements();
            signature.push(match kernel.contains(&writes) {
                true => Parameter::Cells(layout, 1),
                false => Parameter::View(layout, 1),
            });
        }
        signature.globals = self.used;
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
