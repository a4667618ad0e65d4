//! The entry point of an element kernel: its loop over the launch.

use super::{Emitter, put, tile::Form};
use crate::compiler::{Program, header};

pub(super) const AXES: [&str; 3] = ["z", "y", "x"];

/// How the threads of an element kernel share out its indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ElementLoop {
    pub rank: usize,
    /// The box of indices that a GPU's thread takes at once.
    pub tile: [usize; 3],
    /// A bit for each parameter whose part of a tile's row is aligned, and so moves as one vector.
    pub vectors: u64,
    /// The indices this near to either end of an axis are outside of what has been proved.
    pub margin: [usize; 3],
    /// The grid may be smaller than the launch, so threads stride by it.
    pub strides: bool,
    /// An axis may be longer than [`Self::LONGEST_NARROW_AXIS`].
    pub is_wide: bool,
}

impl ElementLoop {
    /// An index below this still fits an `i32` after a stride of a grid that covers it.
    pub const LONGEST_NARROW_AXIS: usize = (1 << 30) - (1 << 16);

    /// A loop that is right for any launch of this rank.
    pub fn plain(rank: usize) -> Self {
        Self { rank, tile: [1; 3], vectors: 0, margin: [0; 3], strides: true, is_wide: true }
    }

    /// The number and name of each axis that the launch has.
    pub(super) fn axes(self) -> impl Iterator<Item = (usize, &'static str)> {
        AXES.into_iter().enumerate().skip(3 - self.rank)
    }
}

impl<'a> Emitter<'a> {
    pub(super) fn element_kernel(&mut self, name: &str, inner: &'a Program) {
        let ElementLoop { margin, is_wide, .. } = self.specialisation.elements;
        put!(self, "typedef {} Index;", if is_wide { "i64" } else { "i32" });
        if let Some(combiner) = self.specialisation.reduction {
            self.define_combine(combiner);
        }
        let edge = self.element_function("element", self.program);
        let inner =
            if margin == [0; 3] { edge } else { self.element_function("inner_element", inner) };
        self.open_entry(name);
        match self.specialisation.reduction {
            Some(combiner) => self.reduction(combiner, |emitter| emitter.launch_loop(inner, edge)),
            None => self.launch_loop(inner, edge),
        }
        put!(self, "}}");
    }

    /// A thread's share starts at `z0`, `y0` and `x0`.
    fn launch_loop(&mut self, inner: Form, edge: Form) {
        let (shape @ ElementLoop { rank, tile, strides, .. }, is_cpu) =
            (self.specialisation.elements, self.specialisation.target.is_cpu);
        for name in &AXES[..3 - rank] {
            put!(self, "const Index {name} = 0, {name}0 = 0;");
        }
        for (axis, name) in shape.axes() {
            put!(self, "const Index {name}_len = w->at[{}];", header::EXTENT + axis);
            let (share, skew) = match (name, is_cpu) {
                ("x", true) => (format!("(Index)w->at[{}]", header::RUN), String::new()),
                ("x", false) => {
                    (tile[axis].to_string(), format!(" - (Index)w->at[{}]", header::SKEW))
                }
                _ => (tile[axis].to_string(), String::new()),
            };
            put!(
                self,
                "Index {name}0 = ((Index)BLOCK({name}) * (Index)THREADS({name}) + (Index)THREAD({name})) * {share}{skew};"
            );
            if strides {
                self.forbid_unrolling();
                put!(
                    self,
                    "for (; {name}0 < {name}_len; {name}0 += (Index)BLOCKS({name}) * (Index)THREADS({name}) * {share}) {{"
                );
            } else {
                put!(self, "if ({name}0 < {name}_len) {{");
            }
        }
        if self.specialisation.reduction.is_some() {
            put!(self, "Total part = identity(), result = part;");
        }
        if is_cpu {
            self.run_of_elements(inner, edge)
        } else {
            self.tile_of_elements(inner, edge)
        }
        if self.specialisation.reduction.is_some() {
            put!(self, "COMBINE(total, part);");
        }
        (0..rank).for_each(|_| put!(self, "}}"));
    }

    /// A GPU's compiler would unroll loops that mostly run once.
    pub(super) fn forbid_unrolling(&mut self) {
        if !self.specialisation.target.is_cpu {
            put!(self, "#pragma unroll 1");
        }
    }

    /// The condition that the thread's tile keeps the margin along the first `axes` axes.
    fn keeps_margin(&self, axes: usize) -> String {
        let shape @ ElementLoop { tile, margin, .. } = self.specialisation.elements;
        let tests = shape.axes().filter(|&(axis, _)| axis < axes).map(|(axis, name)| {
            format!(
                "{name}0 >= {} && {name}0 <= {name}_len - {}",
                margin[axis],
                margin[axis] + tile[axis]
            )
        });
        tests.reduce(|all, test| format!("{all} && {test}")).unwrap_or_else(|| "true".into())
    }

    /// A GPU's thread takes a whole tile in straight code, and what is left of one by a loop.
    fn tile_of_elements(&mut self, inner: Form, edge: Form) {
        let shape @ ElementLoop { tile, margin, .. } = self.specialisation.elements;
        put!(self, "if ({}) {{", self.keeps_margin(3));
        self.tile(inner, ["z0", "y0", "x0"], tile);
        if tile != [1; 3] || margin != [0; 3] {
            put!(self, "}} else {{");
            for (axis, name) in shape.axes() {
                self.forbid_unrolling();
                put!(
                    self,
                    "for (Index {name} = max({name}0, (Index)0); {name} < min({name}0 + {}, {name}_len); {name}++)",
                    tile[axis]
                );
            }
            put!(self, "{{");
            self.tile(edge, AXES, [1; 3]);
            put!(self, "}}");
        }
        put!(self, "}}");
    }

    /// A CPU's thread takes a run of one row, in loops that its compiler can vectorise.
    fn run_of_elements(&mut self, inner: Form, edge: Form) {
        let margin = self.specialisation.elements.margin;
        put!(self, "const Index end = x0 + min(x_len - x0, (Index)w->at[{}]);", header::RUN);
        put!(self, "for (Index x = x0; x < end; x++) {{");
        if margin != [0; 3] {
            put!(self, "if ({} && x >= {}) {{", self.keeps_margin(2), margin[2]);
            put!(
                self,
                "for (const Index last = min(end, x_len - {}); x < last; x++) {{",
                margin[2]
            );
            self.tile(inner, ["z0", "y0", "x"], [1; 3]);
            put!(self, "}}");
            put!(self, "if (x == end) break;");
            put!(self, "}}");
        }
        self.tile(edge, ["z0", "y0", "x"], [1; 3]);
        put!(self, "}}");
    }
}
