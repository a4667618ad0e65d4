//! The entry point: its parameters, and the declarations that its statements need.

use super::{Emitter, Unit, Warps, dialect::Needs, ptx, put, tables};
use crate::{
    abi::EntryParameter,
    analysis::Usage,
    dense::DenseSet,
    ir::{Native, Op, Space, Stmt, Temp, walk},
    signature::Param,
    tiling::Tiling,
    types::{Parameter, Type},
};

const NAMES_PER_LINE: usize = 16;

impl Emitter<'_> {
    pub(super) fn prelude(&self) -> String {
        let usage = Usage::of(self.unit.kernel, self.unit.signature);
        let exact_arithmetic = !self.unit.fast_math;
        let needs =
            Needs { f64: usage.uses_f64, atomics64: usage.uses_atomics64, exact_arithmetic };
        let f64 = if usage.uses_f64 { "typedef double f64;\n" } else { "" };
        let (prelude, words) = (self.dialect.prelude(needs), self.unit.signature.words);
        format!("{prelude}{f64}typedef struct {{ u64 at[{words}]; }} Words;\n")
    }

    /// The pointer that `space` starts at, and its address space.
    pub(super) fn memory(&self, space: Space) -> (String, &'static str) {
        let signature = self.unit.signature;
        let pointer = match space {
            Space::Parameter(number) => format!("p{number}"),
            Space::Shared(number) => {
                format!("shared + {}", signature.shared_arrays[usize::from(number)].offset)
            }
            Space::Workspace => "(LOCAL char*)workspace".into(),
            Space::Partials => "partials".into(),
            Space::Total => "total".into(),
            Space::FaultRecord | Space::Journal => "fault".into(),
        };
        (pointer, if signature.is_in_block(space) { "LOCAL" } else { "GLOBAL" })
    }

    fn image_type(&self, param: &Param) -> Option<String> {
        let Parameter::Image(_, image) = param.kind else { return None };
        self.dialect.image_type(image)
    }

    fn parameter(&self, parameter: EntryParameter) -> Option<String> {
        let declaration = match parameter {
            EntryParameter::Region(position) => {
                let (number, param) = self.unit.signature.regions().nth(position)?;
                let pointer = match param.kind {
                    // `restrict` would let the compiler move these accesses across barriers.
                    Parameter::Cells(..) => "GLOBAL char*",
                    Parameter::Element(_, true) => "GLOBAL char* RESTRICT",
                    _ => "GLOBAL const char* RESTRICT",
                };
                return Some(format!(
                    "{} p{number}",
                    self.image_type(param).as_deref().unwrap_or(pointer)
                ));
            }
            EntryParameter::Partials => "GLOBAL char* partials",
            EntryParameter::Total(_) => "GLOBAL char* total",
            EntryParameter::FaultRecords => "GLOBAL char* fault",
            EntryParameter::FaultIndex => "u32 fault_index",
            EntryParameter::Words if self.unit.has_words_in_memory => {
                "GLOBAL const Words* RESTRICT all_words"
            }
            EntryParameter::Words => "const Words words",
            EntryParameter::Shared => self.dialect.shared_memory().0?,
        };
        Some(declaration.into())
    }

    /// An attribute that keeps the kernel scalar. Intel's compiler does not vectorise a kernel that
    /// claims to use vectors already.
    fn stays_scalar(&self) -> &'static str {
        let is_on_bytes = |stmt: &Stmt| {
            matches!(
                stmt,
                Stmt::Let { result: Temp { ty: Type::U8 | Type::I8, .. }, op: Op::Binary { .. } }
            )
        };
        let Unit { target, kernel, .. } = self.unit;
        let is_at_risk = target.quirks.miscompiles_byte_vectors && kernel.contains(&is_on_bytes);
        if is_at_risk { "__attribute__((vec_type_hint(float4))) " } else { "" }
    }

    pub(super) fn function(&mut self, name: &str) {
        let name = format!("{}{name}", self.stays_scalar());
        let params = self.unit.entry_point.parameters().filter_map(|own| self.parameter(own));
        let mut params = Vec::from_iter(params);
        params.extend((!self.tables.buffer.is_empty()).then(|| tables::PARAMETER.into()));
        let block = self.flat_block().map(|flat| [1, 1, flat.threads]).or(self.unit.block);
        let block = block.map(|[z, y, x]| [x, y, z]);
        let block = self.dialect.block_attribute(block, self.unit.residents).map(|own| own + " ");
        let warps = self.warps.map(Warps::attribute).unwrap_or_default();
        put!(self, "KERNEL {}{warps}{name}({}) {{", block.unwrap_or_default(), params.join(", "));
        self.pointers();
        self.threads();
        self.declarations();
        self.body(&self.unit.kernel.body, None);
        put!(self, "}}");
    }

    /// Makes each pointer that of the first byte of its space.
    fn pointers(&mut self) {
        let (signature, entry_point) = (self.unit.signature, self.unit.entry_point);
        if self.unit.has_words_in_memory {
            self.line("#define words (*all_words)");
        }
        if self.unit.kernel.workspace_bytes > 0 {
            put!(self, "BLOCK_VARIABLE u64 workspace[{}];", self.unit.kernel.workspace_bytes / 8);
        }
        if self.unit.kernel.contains(&|stmt| matches!(stmt, Stmt::Tensor { .. })) {
            put!(self, "extern __shared__ __align__({}) char shared[];", Tiling::STAGING_ALIGN);
        } else if entry_point.has_shared {
            self.line(self.dialect.shared_memory().1);
        }
        for (number, param) in signature.params.iter().enumerate() {
            let offset = format!("words.at[{}]", param.slots.offset());
            if matches!(param.kind, Parameter::Shared(..)) {
                put!(self, "LOCAL char* p{number} = shared + {offset};");
            } else if param.kind.region().is_some() && self.image_type(param).is_none() {
                put!(self, "p{number} += {offset};");
            }
        }
        if entry_point.record.is_some() {
            put!(self, "fault += (u64)fault_index * 8u;");
        }
    }

    fn threads(&mut self) {
        if let Some(warps) = self.warps {
            return put!(self, "{}", warps.rank(&mut self.helpers));
        }
        let thread = [0, 1, 2].map(|axis| self.dialect.native(Native::Thread, axis));
        let threads = [0, 1, 2].map(|axis| match self.unit.block {
            Some(block) => format!("{}u", block[axis]),
            None => self.dialect.native(Native::Threads, axis),
        });
        let is_fixed = self.unit.block.is_some();
        for (thread, threads) in thread.iter().zip(&threads).filter(|_| is_fixed) {
            if let Some(assumption) = self.dialect.assumption(&format!("{thread} < {threads}")) {
                self.line(&assumption);
            }
        }
        if self.unit.kernel.contains(&Stmt::is_warp_operation) {
            let ([z, y, x], [_, height, width]) = (&thread, &threads);
            self.line(&ptx::lanes(
                &format!("({z} * {height} + {y}) * {width} + {x}"),
                &threads.join(" * "),
            ));
        }
    }

    /// Declares all variables at the top of the function, because of the `goto`s. C++ forbids one
    /// past a declaration. And Clang turns one that leaves a scope with declarations into a
    /// `switch`, in which form LLVM 15 miscounts the rounds of some loops.
    pub(super) fn declarations(&mut self) {
        let (kernel, mut declared) = (self.unit.kernel, DenseSet::default());
        let mut temps: Vec<(Type, Vec<String>)> = Vec::new();
        walk(&kernel.body, &mut |stmt| {
            if let Stmt::Declare { var } = *stmt
                && declared.insert(var)
            {
                let array = kernel.variable(var);
                put!(self, "{} v{}[{}];", array.ty, var.0, array.len.max(1));
            }
            let params: &[Temp] = if let Stmt::Loop(own) = stmt { &own.params } else { &[] };
            for temp in stmt.results().iter().chain(params) {
                let group =
                    temps.iter().position(|group| group.0 == temp.ty).unwrap_or_else(|| {
                        temps.push((temp.ty, Vec::new()));
                        temps.len() - 1
                    });
                temps[group].1.push(format!("t{}", temp.id));
            }
        });
        for (ty, names) in temps {
            names.chunks(NAMES_PER_LINE).for_each(|names| put!(self, "{ty} {};", names.join(", ")));
        }
    }
}
