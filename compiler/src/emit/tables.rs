//! Constant arrays. They are written into the source as long as the language is sure to have room
//! for them. The rest go in a buffer, which is the entry point's last parameter.

use super::Emitter;
use crate::{
    ir::{Kernel, Op, Stmt, Table, walk},
    types::{Scalar, Type},
};

pub(super) const PARAMETER: &str = "GLOBAL const char* RESTRICT tables";

#[derive(Default)]
pub(super) struct Tables {
    /// In the order of their names. One that is in the buffer has its offset.
    all: Vec<(Table, Option<usize>)>,
    pub buffer: Vec<u8>,
}

impl Tables {
    /// Collects a kernel's tables, of which `room` bytes can be written into the source.
    pub fn of(kernel: &Kernel, mut room: usize) -> Self {
        let mut tables = Self::default();
        walk(&kernel.body, &mut |stmt| {
            let Stmt::Let { result, op: Op::Lookup { table, .. } } = stmt else { return };
            if tables.all.iter().any(|own| own.0 == *table) {
                return;
            }
            let (size, start) = (result.ty.bytes(), tables.buffer.len());
            let bytes = (size * table.0.len()).next_multiple_of(8);
            tables.all.push((table.clone(), (bytes > room).then_some(start)));
            if bytes <= room {
                room -= bytes;
                return;
            }
            for bits in table.0.iter() {
                tables.buffer.extend_from_slice(&bits.to_le_bytes()[..size]);
            }
            tables.buffer.resize(start + bytes, 0);
        });
        tables
    }
}

impl Emitter<'_> {
    /// Floats are stored as bits, since a NaN or an infinity has no constant expression.
    pub(super) fn lookup(&mut self, table: &Table, ty: Type, index: &str) -> String {
        let stored = if ty.is_float() { ty.unsigned() } else { ty };
        let number = self.tables.all.iter().position(|own| own.0 == *table);
        let number = number.expect("`Tables::of` has seen each lookup");
        let name = format!("table{number}");
        if !self.helpers.has(&name) {
            let definition = match self.tables.all[number].1 {
                Some(offset) => {
                    // C does not say how large a `bool` is.
                    let stored = if stored == Type::Bool { Type::U8 } else { stored };
                    format!("#define {name} ((GLOBAL const {stored}*)(tables + {offset}))")
                }
                None => {
                    let values = Vec::from_iter(
                        table.0.iter().map(|&bits| self.constant(Scalar::new(stored, bits))),
                    );
                    let rows = Vec::from_iter(values.chunks(8).map(|row| row.join(", ")));
                    let (len, rows) = (values.len(), rows.join(",\n  "));
                    format!("TABLE {stored} {name}[{len}] = {{\n  {rows}\n}};")
                }
            };
            self.helpers.define(&name, definition);
        }
        if ty.is_float() { format!("AS_{ty}({name}[{index}])") } else { format!("{name}[{index}]") }
    }
}
