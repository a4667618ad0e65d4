//! The library's sums and products, as functions of the source.
//!
//! A kernel has hundreds of those operations. Written out at each, they would take Rusticl minutes
//! to compile. So the device's compiler decides what to inline.

use super::{Emitter, Unit, put};
use crate::{Routine, passes::shape::Callable, types::Type};
use std::mem;

impl Emitter<'_> {
    /// Defines the function `name` on first use. Its parameters and its result are of the type `ty`.
    pub(super) fn define(&mut self, name: &str, routine: Routine, ty: Type) {
        if self.helpers.has(name) {
            return;
        }
        let Callable { signature, kernel } = (self.unit.routines)(routine);
        let caller = self.unit;
        let (text, indent, targets) =
            (mem::take(&mut self.text), mem::take(&mut self.indent), mem::take(&mut self.targets));
        self.unit = Unit { signature, kernel, is_routine: true, ..caller };
        let params = signature.params.iter().map(|own| format!("{ty} a{}", own.slots.byte(0)));
        put!(self, "static {ty} {name}({}) {{", Vec::from_iter(params).join(", "));
        self.declarations();
        self.body(&kernel.body, None);
        self.text.push('}');
        (self.unit, self.indent, self.targets) = (caller, indent, targets);
        let definition = mem::replace(&mut self.text, text);
        self.helpers.define(name, definition);
    }
}
