//! The entry point of an element kernel: the loop over the launch, and the fused reduction.

use super::{Emitter, Specialisation, put};
use crate::compiler::{
    analysis::Field,
    header,
    ir::BinaryOp,
    types::{Combine, Parameter, Type},
};

impl Emitter<'_> {
    pub(super) fn element_kernel(&mut self, name: &str) {
        self.element_function();
        self.open_entry(name);
        let Some((combine, ty)) = self.specialisation.reduction else {
            self.launch_loop();
            return put!(self, "}}");
        };
        self.define_combine(combine, ty);
        put!(self, "BLOCK_VARIABLE {ty} tree[{}];", Specialisation::REDUCTION_THREADS);
        put!(self, "{ty} total = {};", self.constant(combine.identity(ty)));
        put!(
            self,
            "for (u64 i = THREAD_IN_BLOCK; i < w->at[{}]; i += THREADS_IN_BLOCK) total = combine(total, partials[i]);",
            header::PARTIALS
        );
        self.launch_loop();
        put!(self, "done: tree[THREAD_IN_BLOCK] = total;");
        put!(self, "for (u32 width = THREADS_IN_BLOCK / 2; width > 0; width /= 2) {{");
        put!(self, "BARRIER();");
        put!(
            self,
            "if (THREAD_IN_BLOCK < width) tree[THREAD_IN_BLOCK] = combine(tree[THREAD_IN_BLOCK], tree[THREAD_IN_BLOCK + width]);"
        );
        put!(self, "}}");
        put!(self, "if (THREAD_IN_BLOCK == 0u) {{");
        put!(
            self,
            "if (BLOCKS(z) * BLOCKS(y) * BLOCKS(x) == 1u) *(GLOBAL {ty}*)(results + w->at[{}]) = tree[0];",
            header::RESULT
        );
        put!(
            self,
            "else partials[(BLOCK(z) * BLOCKS(y) + BLOCK(y)) * BLOCKS(x) + BLOCK(x)] = tree[0];"
        );
        put!(self, "}}");
        put!(self, "}}");
    }

    /// Every scalar that is kept in a register, with its parameter's number.
    fn fields(&self) -> Vec<(u16, Field)> {
        self.program
            .usage
            .fields
            .iter()
            .flat_map(|(&number, fields)| fields.iter().map(move |&field| (number, field)))
            .collect()
    }

    /// The regions that the body accesses through a pointer.
    fn regions_in_memory(&self) -> Vec<usize> {
        self.regions()
            .into_iter()
            .filter(|&number| !self.program.usage.fields.contains_key(&(number as u16)))
            .collect()
    }

    /// The kernel at one index. It returns whether it ran without a fault.
    fn element_function(&mut self) {
        let mut params = vec!["const Words* w, u64 z, u64 y, u64 x".to_owned()];
        params.extend(self.regions_in_memory().into_iter().map(|number| self.pointer(number)));
        params.extend(
            self.fields()
                .into_iter()
                .map(|(number, field)| format!("{}* e{number}_{}", field.ty, field.offset)),
        );
        params.extend(self.specialisation.reduction.map(|(_, ty)| format!("{ty}* result")));
        params.extend(self.program.usage.can_fault.then(|| "GLOBAL u64* fault".into()));
        put!(self, "FUNCTION bool element({}) {{", params.join(", "));
        self.declared_body();
        put!(self, "return true;");
        put!(self, "}}");
        put!(self, "");
    }

    fn define_combine(&mut self, combine: Combine, ty: Type) {
        // A NaN wins, and -0 counts as less than +0, so that the order makes no difference.
        let extreme = |beats: &str, sign: &str| match ty.is_float() {
            true => format!(
                "a != a || a {beats} b || (a == b && (AS_{}(a) >> {}) {sign} 0) ? a : b",
                ty.unsigned(),
                ty.bits() - 1
            ),
            false => format!("a {beats} b ? a : b"),
        };
        let result = match combine {
            Combine::Sum => self.binary(BinaryOp::Add, ty, "a", "b"),
            Combine::Product => self.binary(BinaryOp::Mul, ty, "a", "b"),
            Combine::Min => extreme("<", "!="),
            Combine::Max => extreme(">", "=="),
        };
        self.helpers.insert(
            "combine".into(),
            format!("FUNCTION {ty} combine({ty} a, {ty} b) {{ return {result}; }}"),
        );
    }

    /// Each loop strides by the grid, so no extent is bound by the grid's limits. Mostly it runs once.
    fn launch_loop(&mut self) {
        let Specialisation { rank, lanes, target, reduction, .. } = self.specialisation;
        let (width, run) = (
            format!("w->at[{}]", header::EXTENT + 2),
            if target.is_cpu { format!("w->at[{}]", header::RUN) } else { format!("{lanes}u") },
        );
        for (axis, name) in ["z", "y"].into_iter().enumerate() {
            if axis + rank < 3 {
                put!(self, "const u64 {name} = 0;");
            }
        }
        for (axis, name) in ["z", "y", "x"].into_iter().enumerate().skip(3 - rank) {
            let (counter, scale) =
                if name == "x" { ("first", format!(" * {run}")) } else { (name, String::new()) };
            let (start, step) = (
                format!("((u64)BLOCK({name}) * THREADS({name}) + THREAD({name}))"),
                format!("(u64)BLOCKS({name}) * THREADS({name})"),
            );
            if !target.is_cpu {
                put!(self, "#pragma unroll 1");
            }
            put!(
                self,
                "for (u64 {counter} = {start}{scale}; {counter} < w->at[{}]; {counter} += {step}{scale}) {{",
                header::EXTENT + axis
            );
        }
        if let Some((combine, ty)) = reduction {
            put!(self, "{ty} part = {}, result = part;", self.constant(combine.identity(ty)));
        }
        if lanes > 1 {
            put!(self, "if ({width} - first >= {lanes}u) {{");
            put!(self, "const u64 x = first;");
            self.step(lanes);
            put!(self, "}} else");
        }
        match lanes > 1 || target.is_cpu {
            true => put!(
                self,
                "for (u64 x = first, end = first + min({width} - first, (u64){run}); x < end; x++) {{"
            ),
            false => {
                put!(self, "{{");
                put!(self, "const u64 x = first;");
            }
        }
        self.step(1);
        put!(self, "}}");
        if reduction.is_some() {
            put!(self, "total = combine(total, part);");
        }
        (0..rank).for_each(|_| put!(self, "}}"));
    }

    /// The address of the element of a parameter at `z`, `y` and `x`.
    fn element_address(&self, number: usize) -> String {
        let (param, word) = &self.program.params[number];
        let outer = ["z", "y"].into_iter().enumerate().skip(3 - self.specialisation.rank);
        let outer: String =
            outer.map(|(axis, name)| format!("{name} * w->at[{}] + ", word + 1 + axis)).collect();
        format!("p{number} + ({outer}x) * {}u", param.region().map_or(0, |layout| layout.size))
    }

    /// Loads `lanes` elements from `x` on, runs the kernel on each, and stores them.
    fn step(&mut self, lanes: usize) {
        let fields = self.fields();
        let name = |(number, field): &(u16, Field)| format!("e{number}_{}", field.offset);
        let mut places = Vec::new();
        for entry @ (number, Field { ty, offset, is_loaded, .. }) in &fields {
            let pack = format!("{ty}x{lanes}");
            // A vector of OpenCL's, unlike an aligned struct, is sure to move as one.
            let whole = if lanes > 1 && !self.is_cuda() {
                format!("{}{lanes}", opencl_name(*ty))
            } else {
                ty.to_string()
            };
            let definition = format!(
                "typedef union __attribute__((aligned({}))) {{ {ty} lane[{lanes}]; {whole} whole; }} {pack};",
                ty.bytes() * lanes
            );
            let definition = if self.is_cuda() {
                format!(
                    "struct __align__({}) {pack} {{ {ty} lane[{lanes}]; }};",
                    ty.bytes() * lanes
                )
            } else {
                definition
            };
            self.helpers.insert(pack.clone(), definition);
            let (moved, member) = if self.is_cuda() { (&pack, "") } else { (&whole, ".whole") };
            let place = format!(
                "*(GLOBAL {moved}*)({} + {offset})",
                self.element_address(*number as usize)
            );
            put!(self, "{pack} {};", name(entry));
            if *is_loaded {
                put!(self, "{}{member} = {place};", name(entry));
            }
            places.push(format!("{place} = {}{member};", name(entry)));
        }
        let reduces = self.specialisation.reduction.is_some();
        for lane in 0..lanes {
            let mut args = vec![format!("w, z, y, x + {lane}u")];
            args.extend(self.regions_in_memory().into_iter().map(|number| {
                match &self.program.params[number].0 {
                    Parameter::Element(layout, _) => {
                        format!("{} + {}u", self.element_address(number), lane * layout.size)
                    }
                    _ => format!("p{number}"),
                }
            }));
            args.extend(fields.iter().map(|field| format!("&{}.lane[{lane}]", name(field))));
            args.extend(reduces.then(|| "&result".into()));
            args.extend(self.program.usage.can_fault.then(|| "fault".into()));
            put!(
                self,
                "if (!element({})) {}",
                args.join(", "),
                if reduces { "goto done;" } else { "return;" }
            );
            if reduces {
                put!(
                    self,
                    "part = {};",
                    if lane == 0 && lanes > 1 { "result" } else { "combine(part, result)" }
                );
            }
        }
        for (store, _) in places.iter().zip(&fields).filter(|(_, (_, field))| field.is_stored) {
            put!(self, "{store}");
        }
    }
}

fn opencl_name(ty: Type) -> String {
    match ty {
        Type::F32 => "float".into(),
        Type::F64 => "double".into(),
        _ => format!(
            "{}{}",
            if ty.is_signed() { "" } else { "u" },
            ["char", "short", "int", "long"][ty.bytes().ilog2() as usize]
        ),
    }
}
