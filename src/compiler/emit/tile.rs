//! An element kernel as a function of one index, and the loads, calls and stores for a box of indices.

use super::{Emitter, alignment::vector, put};
use crate::compiler::{
    Program,
    analysis::{Field, Residue},
    ir::Space,
    types::Parameter,
};

/// A function that has been emitted. It returns whether it ran without a fault.
#[derive(Clone, Copy)]
pub(super) struct Form<'a> {
    name: &'static str,
    program: &'a Program,
}

impl Form<'_> {
    /// Every scalar that is kept in a register, with its parameter's number.
    fn fields(self) -> impl Iterator<Item = (usize, Field)> {
        let fields = self.program.usage.fields.iter();
        fields.flat_map(|(number, fields)| fields.iter().map(move |&field| (number.into(), field)))
    }
}

impl<'a> Emitter<'a> {
    /// The regions that a form accesses through a pointer.
    fn regions_in_memory(&self, form: Form) -> Vec<usize> {
        let mut regions = self.regions();
        regions.retain(|&number| !form.program.usage.fields.contains_key(number as u16));
        regions
    }

    pub(super) fn element_function(
        &mut self,
        name: &'static str,
        program: &'a Program,
    ) -> Form<'a> {
        let (form, outer) = (Form { name, program }, std::mem::replace(&mut self.program, program));
        let mut params = vec!["const Words* w, Index z, Index y, Index x".to_owned()];
        params.extend(self.regions_in_memory(form).into_iter().map(|number| self.pointer(number)));
        params.extend(
            form.fields()
                .map(|(number, field)| format!("{}* e{number}_{}", field.ty, field.offset)),
        );
        params.extend(self.specialisation.reduction.map(|_| "Total* result".into()));
        params.extend(program.usage.can_fault.then(|| "GLOBAL u64* fault".into()));
        put!(self, "FUNCTION bool {name}({}) {{", params.join(", "));
        self.declared_body();
        put!(self, "return true;");
        put!(self, "}}");
        put!(self, "");
        self.program = outer;
        form
    }

    /// Runs `form` on the box of `extent` that starts at the indices with these names. All loads
    /// come first and all stores last, so that many are in flight at once.
    pub(super) fn tile(
        &mut self,
        form: Form,
        [z, y, x]: [&str; 3],
        [depth, height, lanes]: [usize; 3],
    ) {
        let rows = (0..depth * height).map(|row| {
            (
                row,
                [
                    format!("{z} + {}", row / height),
                    format!("{y} + {}", row % height),
                    x.to_owned(),
                ],
            )
        });
        let mut stores = Vec::new();
        for (row, index) in rows.clone() {
            for (number, field) in form.fields() {
                let name = format!("e{number}_{}_{row}", field.offset);
                for (register, memory) in self.declare_lanes(&name, number, field, &index, lanes) {
                    if field.is_loaded {
                        put!(self, "{register} = {memory};");
                    }
                    stores.extend(field.is_stored.then(|| format!("{memory} = {register};")));
                }
            }
        }
        let reduces = self.specialisation.reduction.is_some();
        for (row, index) in rows {
            for lane in 0..lanes {
                let mut args = vec![format!("w, {} + {lane}", index.join(", "))];
                args.extend(self.regions_in_memory(form).into_iter().map(|number| {
                    match self.program.params[number].0 {
                        Parameter::Element(..) => self.element_address(number, &index, lane),
                        _ => format!("p{number}"),
                    }
                }));
                args.extend(form.fields().map(|(number, field)| {
                    format!("&e{number}_{}_{row}.lane[{lane}]", field.offset)
                }));
                args.extend(reduces.then(|| "&result".into()));
                args.extend(form.program.usage.can_fault.then(|| "fault".into()));
                put!(
                    self,
                    "if (!{}({})) {}",
                    form.name,
                    args.join(", "),
                    if reduces { "goto done;" } else { "return;" }
                );
                if reduces {
                    put!(self, "COMBINE(part, result);");
                }
            }
        }
        stores.iter().for_each(|store| self.line(store));
    }

    /// Declares the registers for one field of `lanes` neighbours, and pairs them with their memory.
    fn declare_lanes(
        &mut self,
        name: &str,
        number: usize,
        Field { ty, offset, .. }: Field,
        index: &[String; 3],
        lanes: usize,
    ) -> Vec<(String, String)> {
        let pack = self.pack(ty, lanes);
        put!(self, "{pack} {name};");
        let addresses: Vec<_> = (0..lanes)
            .map(|lane| format!("{} + {offset}", self.element_address(number, index, lane)))
            .collect();
        if lanes > 1 && number < 64 && self.specialisation.elements.vectors >> number & 1 == 1 {
            let (member, whole) =
                if self.is_cuda() { ("", pack) } else { (".whole", vector(ty, lanes)) };
            let memory = format!("*(GLOBAL {whole}*)({})", addresses[0]);
            return vec![(format!("{name}{member}"), memory)];
        }
        let (space, offset) =
            (Space::Parameter(number as u16), Residue::new(u32::MAX, offset as u32));
        let pair = |(lane, address): (usize, String)| {
            (format!("{name}.lane[{lane}]"), self.scalar_at(&address, space, offset, ty))
        };
        addresses.into_iter().enumerate().map(pair).collect()
    }

    /// The address of a parameter's element that lies `lane` places after `index`.
    fn element_address(&self, number: usize, index: &[String; 3], lane: usize) -> String {
        let (param, word) = &self.program.params[number];
        let terms = self.specialisation.elements.axes().map(|(axis, _)| match axis {
            2 => format!("(i64){} + {lane}", index[axis]),
            _ => format!("({}) * (i64)w->at[{}] + ", index[axis], word + 1 + axis),
        });
        format!(
            "p{number} + ({}) * {}",
            String::from_iter(terms),
            param.region().map_or(0, |layout| layout.size)
        )
    }
}
