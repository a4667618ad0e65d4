//! Runs an element kernel on a box of indices. All loads of its own elements come first and all
//! stores last, so that many are in flight at once.
//!
//! ```text
//! %0 = load param1[0]            %0, %1 = load param1[%at]
//! %1 = neg %0             =>     %2 = neg %0
//! store param0[0], %1            %3 = neg %1
//!                                store param0[%at], %2, %3
//! ```

use super::{ElementLoop, fault_record::Handler, inline::inline};
use crate::{
    abi::PLANE_AXES,
    analysis::{Field, Usage},
    ir::{
        Access, BinaryOp, Build, Builder, Coordinate, Kernel, Local, Op, Operand, Rewriter, Space,
        Stmt,
    },
    planes::unfold,
    signature::Signature,
    types::{Parameter, Type},
};

/// A form of an element kernel.
#[derive(Clone, Copy)]
pub struct Body<'a> {
    pub kernel: &'a Kernel,
    pub usage: &'a Usage,
}

#[derive(Clone, Copy)]
pub(super) struct Tile<'a> {
    pub signature: &'a Signature,
    pub shape: ElementLoop,
    pub body: Body<'a>,
    pub first: [Operand; 3],
    pub extent: [usize; 3],
}

/// The kernel with the addresses of its own elements, in a launch of this shape. It returns values of these types.
pub fn at_one_index(
    signature: &Signature,
    body: Body,
    shape: ElementLoop,
    types: &[Type],
) -> Kernel {
    let mut ir = Builder::default();
    let first =
        [0, 1, 2].map(|axis| ir.op(Type::U64, Op::Coordinate { which: Coordinate::Index, axis }));
    let tile = Tile { signature, shape, body, first, extent: [1; 3] };
    let mut values = Vec::new();
    tile.run(&mut ir, types, None, &mut |_, own| values = own.to_vec());
    ir.push(Stmt::Return { values });
    ir.finish(types.to_vec())
}

/// One field of the elements of a row of the tile, in registers.
struct Lanes {
    param: u16,
    field: Field,
    /// The access to this field in the row's first element.
    access: Access,
    locals: Vec<Local>,
}

impl Tile<'_> {
    /// Runs the kernel at each index of the tile. `each` gets the results for one index, as many as
    /// there are `types`.
    pub fn run(
        self,
        ir: &mut Builder,
        types: &[Type],
        handler: Option<Handler>,
        each: &mut dyn FnMut(&mut Builder, &[Operand]),
    ) {
        let [depth, height, _] = self.extent;
        let starts = (0..depth * height)
            .map(|row| self.moved(ir, self.first, [row / height, row % height, 0]));
        let starts = Vec::from_iter(starts);
        self.run_rows(ir, &starts, types, handler, each);
    }

    /// The same, for rows of the tile's width that start anywhere.
    pub fn run_rows(
        self,
        ir: &mut Builder,
        starts: &[[Operand; 3]],
        types: &[Type],
        handler: Option<Handler>,
        each: &mut dyn FnMut(&mut Builder, &[Operand]),
    ) {
        let rows = Vec::from_iter(starts.iter().map(|&first| (first, self.load_row(ir, first))));
        for (first, fields) in &rows {
            for lane in 0..self.extent[2] {
                let index = self.moved(ir, *first, [0, 0, lane]);
                let change = &mut |to: &mut Rewriter, stmt: &Stmt| {
                    self.at_index(to, stmt, index, fields, lane)
                };
                let values = inline(ir, self.body.kernel, types, handler, change);
                each(ir, &values);
            }
        }
        rows.iter().flat_map(|row| &row.1).for_each(|lanes| self.store(ir, lanes));
    }

    fn moved(&self, ir: &mut Builder, index: [Operand; 3], by: [usize; 3]) -> [Operand; 3] {
        [0, 1, 2].map(|axis| {
            ir.no_wrap(
                BinaryOp::Add,
                index[axis],
                Operand::integer(index[axis].ty(), by[axis] as i128),
            )
        })
    }

    fn element_bytes(&self, param: u16) -> usize {
        self.signature.param(param).kind.region().map_or(0, |layout| layout.size)
    }

    /// The byte offset of a parameter's element in its region.
    fn element_offset(&self, ir: &mut Builder, param: u16, index: [Operand; 3]) -> Operand {
        let (slots, plane_axes) =
            (self.signature.param(param).slots, self.shape.spacing.plane_axes);
        let (mut position, mut axes) = (Operand::size(0), self.shape.axes());
        if plane_axes > 1 {
            let plane = ir.cast(index[0], index[0].ty().unsigned());
            for (axis, index) in (PLANE_AXES - plane_axes..).zip(unfold(ir, plane, plane_axes)) {
                let (stride, index) = (ir.word(slots.stride(axis)), ir.cast(index, Type::U64));
                position = ir.offset(position, index, stride);
            }
            axes.start = 1;
        }
        for axis in axes {
            let stride = match axis {
                2 => self.step(ir, param),
                _ => ir.word(slots.launch_stride(axis)),
            };
            let index = ir.cast(index[axis], Type::U64);
            position = ir.offset(position, index, stride);
        }
        ir.by(BinaryOp::Mul, position, self.element_bytes(param))
    }

    /// How many elements apart a parameter's neighbours in a row lie.
    fn step(&self, ir: &mut Builder, param: u16) -> Operand {
        let word = self.signature.param(param).slots.launch_stride(2);
        self.shape.spacing.step_of(param).operand(ir, word)
    }

    fn is_vector(&self, param: u16) -> bool {
        self.extent[2] > 1 && param < 64 && self.shape.vectors >> param & 1 == 1
    }

    fn lane(&self, ir: &mut Builder, param: u16, first: Access, lane: usize) -> Access {
        let step = self.step(ir, param);
        let bytes = ir.by(BinaryOp::Mul, step, lane * self.element_bytes(param));
        Access { offset: ir.binary(BinaryOp::Add, first.offset, bytes), ..first }
    }

    fn load_row(&self, ir: &mut Builder, first: [Operand; 3]) -> Vec<Lanes> {
        let (mut row, width) = (Vec::new(), self.extent[2]);
        for (param, _) in self.signature.regions() {
            for &field in self.body.usage.fields.get(param).into_iter().flatten() {
                let (space, element) =
                    (Space::Parameter(param), self.element_offset(ir, param, first));
                let offset = ir.by(BinaryOp::Add, element, field.offset);
                let access = Access::new(space, offset, self.signature.sharing(space));
                let values: Vec<Operand> = if !field.is_loaded {
                    vec![Operand::zero(field.ty); width]
                } else if self.is_vector(param) {
                    let results = Vec::from_iter((0..width).map(|_| ir.temp(field.ty)));
                    ir.push(Stmt::LoadVector { results: results.clone(), access });
                    results.into_iter().map(Operand::from).collect()
                } else {
                    let load = |lane| {
                        let access = self.lane(ir, param, access, lane);
                        ir.load(field.ty, access)
                    };
                    (0..width).map(load).collect()
                };
                let locals = values.into_iter().map(|value| ir.scalar(value)).collect();
                row.push(Lanes { param, field, access, locals });
            }
        }
        row
    }

    fn store(&self, ir: &mut Builder, &Lanes { param, field, access, ref locals }: &Lanes) {
        if !field.is_stored {
            return;
        }
        let values = Vec::from_iter(locals.iter().map(|&local| ir.read(local)));
        if self.is_vector(param) {
            return ir.push(Stmt::StoreVector { access, values });
        }
        for (lane, value) in values.into_iter().enumerate() {
            let access = self.lane(ir, param, access, lane);
            ir.push(Stmt::Store { access, value });
        }
    }

    /// If `stmt` depends on the index, writes it for this `index` and returns true.
    fn at_index(
        &self,
        to: &mut Rewriter,
        stmt: &Stmt,
        index: [Operand; 3],
        row: &[Lanes],
        lane: usize,
    ) -> bool {
        if let Stmt::Let { result, op: Op::Coordinate { which: Coordinate::Index, axis } } = *stmt {
            let value = to.cast(index[axis], Type::U64);
            to.bind(result, value);
            return true;
        }
        let Some(&Access { space: Space::Parameter(param), offset, .. }) = stmt.access() else {
            return false;
        };
        if !matches!(self.signature.param(param).kind, Parameter::Element(..)) {
            return false;
        }
        let is_here =
            |own: &&Lanes| own.param == param && offset == Operand::size(own.field.offset);
        match (row.iter().find(is_here), stmt) {
            (Some(lanes), Stmt::Store { value, .. }) => {
                let value = to.get(*value);
                to.set(lanes.locals[lane], value);
            }
            (Some(lanes), _) => {
                let value = to.read(lanes.locals[lane]);
                to.bind_all(stmt.results(), &[value]);
            }
            (None, _) => {
                let (mut moved, element) = (to.mapped(stmt), self.element_offset(to, param, index));
                if let Some(access) = moved.access_mut() {
                    access.offset = to.binary(BinaryOp::Add, element, access.offset);
                }
                to.finish(moved);
            }
        }
        true
    }
}
