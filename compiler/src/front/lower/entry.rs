//! The start of lowering: a kernel's parameters, as values made of the launch's arguments.

use super::{
    Flow, Gather, Lowering, Stop,
    value::{ByAddress, Head, Place, Store, Value},
};
use crate::{
    Combiner, Purpose,
    abi::Slots,
    description::Callee,
    inputs::Part,
    ir::{Build, Coordinate, Kernel, Op, Operand, Space, Stmt, walk_mut},
    message::Message,
    planes::unfold,
    signature::Signature,
    tiling::{TileNeeds, Tiling},
    types::{Adt, Layout, Parameter, Scalar, Shape, Type},
};

pub(crate) struct Lowered {
    pub kernel: Kernel,
    pub signature: Signature,
    pub messages: Vec<Message>,
    pub choices: super::Choices,
    pub uses_warps: bool,
    pub tile_needs: Option<TileNeeds>,
}

#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub purpose: Purpose,
    pub fast_math: bool,
    pub has_checks: super::HasChecks,
    /// The kernel has already been accepted for devices. This second lowering must not refuse it
    /// for its size or its barriers.
    pub is_accepted: bool,
    pub tiling: Option<Tiling>,
}

/// Lowers `callee`, or says why it is refused. `signature` gains what the kernel declares.
pub(crate) fn kernel(
    mut signature: Signature,
    callee: Callee,
    Options { purpose, fast_math, has_checks, is_accepted, tiling }: Options,
) -> Result<Lowered, String> {
    let globals = super::global::Globals::after_parameters_of(&signature);
    let mut lowering = Lowering {
        purpose,
        fast_math: fast_math && purpose != Purpose::Host,
        has_checks: (purpose == Purpose::Host).then_some(has_checks),
        // The first lowering has already applied the size limit. Applying it again could make tags
        // refuse different kernels.
        has_limit: !is_accepted && tiling.is_none(),
        tiling,
        globals,
        ..Lowering::new()
    };
    let results = match lowering.run_kernel(&signature, callee) {
        Ok(results) => results,
        Err(Stop::Diverged) => Vec::new(),
        Err(Stop::Refused(why)) => return Err(why),
    };
    let Lowering { ir, messages, choices, globals, shared, uses_warps, tile_needs, .. } = lowering;
    let mut kernel = ir.finish(results);
    globals.declare(&kernel, &mut signature);
    shared.declare(&mut signature);
    walk_mut(&mut kernel.body, &mut |stmt| {
        if let Some(access) = stmt.access_mut() {
            access.sharing = signature.sharing(access.space);
        }
    });
    Ok(Lowered { kernel, signature, messages, choices, uses_warps, tile_needs })
}

/// A cursor in a signature: the next part and the next parameter to turn into values.
struct Rest<'a> {
    signature: &'a Signature,
    part: usize,
    param: u16,
    /// If these parts are the columns of a table, the parameter of its first column.
    table: Option<u16>,
}

impl Lowering {
    /// Gives the types of the scalars that the kernel returns.
    fn run_kernel(&mut self, signature: &Signature, callee: Callee) -> Flow<Vec<Type>> {
        let (mut rest, mut args) = (Rest { signature, part: 0, param: 0, table: None }, Vec::new());
        while rest.part < signature.parts.len() {
            args.push(self.input(&mut rest)?);
        }
        let kernel = self.describe(callee)?;
        let (result, mut values) = (self.invoke(&kernel, args, true)?, Vec::new());
        self.list_scalars(&result, &mut values)?;
        let types = values.iter().map(|value| value.ty()).collect();
        self.ir.push(Stmt::Return { values });
        Ok(types)
    }

    /// Lists the scalars of a value, but no more than a reduction's result can have.
    pub(super) fn list_scalars(&mut self, value: &Value, scalars: &mut Vec<Operand>) -> Flow<()> {
        match value {
            _ if scalars.len() == Combiner::MAX_BYTES => {}
            Value::Scalar(_) | Value::Choice(..) => scalars.extend(self.stored_bits(value)?),
            Value::Record(_, fields) => {
                fields.iter().try_for_each(|field| self.list_scalars(field, scalars))?
            }
            Value::Array(array) => {
                for index in 0..array.len.min(Combiner::MAX_BYTES) {
                    self.spend(1)?;
                    let element =
                        self.element(&Place::Value(value.clone()), Operand::size(index))?;
                    let element = self.load(&element)?;
                    self.list_scalars(&element, scalars)?;
                }
            }
        }
        Ok(())
    }

    /// Makes the value of the signature's next part, including any parts that are nested in it.
    fn input(&mut self, rest: &mut Rest) -> Flow<Value> {
        let (part, number) = (rest.signature.parts[rest.part], rest.param);
        rest.part += 1;
        rest.param += u16::from(matches!(part, Part::Leaf | Part::Const(_) | Part::Option { .. }));
        let (signature, table) = (rest.signature, rest.table);
        rest.table = table.or(matches!(part, Part::Table(_)).then_some(number));
        let mut children = |count: usize| (0..count).map(|_| self.input(rest)).gather();
        let value = match part {
            // All columns of a table take the first one's length, so that a row needs only one
            // bounds check.
            Part::Leaf => {
                let slots = &signature.param(table.unwrap_or(number)).slots;
                self.parameter(signature, number, slots)?
            }
            Part::Const(bytes) => {
                let Parameter::Value(layout) = &signature.param(number).kind else {
                    unreachable!("a `Const` holds a value")
                };
                Value::tuple([self.argument(layout, Some(bytes), 0)?])
            }
            Part::Reference => {
                let value = children(1)?.remove(0);
                self.borrow(&Place::Value(value), false)?
            }
            Part::Closure { callee, captures } => {
                let captures = Value::tuple(children(captures)?);
                let description = self.describe(callee)?;
                self.case(Head::Inline(ByAddress(description)), captures)
            }
            Part::Group(adt) | Part::Table(adt) => {
                let fields = children(adt.variants[0].fields.len())?;
                self.build(adt, 0, fields)
            }
            Part::Array(len) => {
                let elements = children(len)?;
                self.listed(elements)
            }
            Part::Option { is_some } => {
                let value = children(is_some.into())?;
                self.build(Adt::OPTION, is_some.into(), value)
            }
        };
        rest.table = table;
        Ok(value)
    }

    fn parameter(&mut self, signature: &Signature, number: u16, slots: &Slots) -> Flow<Value> {
        let (kind, space) = (&signature.param(number).kind, Space::Parameter(number));
        let memory = |layout: &Layout| Store::Memory(space, layout.clone());
        match kind {
            Parameter::Index(rank) => {
                let mut index = Vec::from_iter((3_usize.saturating_sub(*rank)..3).map(|axis| {
                    self.ir.op(Type::U64, Op::Coordinate { which: Coordinate::Index, axis })
                }));
                if *rank > 3 {
                    index = [&unfold(&mut self.ir, index[0], rank - 2), &index[1..]].concat();
                }
                if let Some((numbering, ranges)) = signature.numbering {
                    numbering.apply(&mut self.ir, ranges, &mut index);
                }
                Ok(Value::tuple([self.listed(index.into_iter().map(Value::from).collect())]))
            }
            Parameter::Thread(_) => Ok(Value::unit()),
            Parameter::Element(layout, _) => {
                self.borrow(&Place::At(memory(layout), Operand::size(0)), false)
            }
            Parameter::Slice(layout) => {
                let len = self.ir.word(slots.extent(0));
                self.borrow(&Place::Run(memory(layout), Operand::size(0), len, false), false)
            }
            Parameter::View(layout, _)
            | Parameter::Cells(layout, _)
            | Parameter::Image(layout, _)
            | Parameter::Shared(layout, _) => {
                let extent =
                    (0..slots.rank()).map(|axis| self.ir.word(slots.extent(axis))).collect();
                let mut strides: Vec<_> =
                    (0..slots.rank() - 1).map(|axis| self.ir.word(slots.stride(axis))).collect();
                strides.push(Operand::size(1));
                self.grid(memory(layout), extent, strides)
            }
            Parameter::Value(layout) => self.argument(layout, None, slots.byte(0)),
        }
    }

    /// The scalar at `offset`: a constant if its bytes are `known`, and otherwise a read of the
    /// launch's arguments.
    fn argument_bits(&mut self, ty: Type, known: Option<&[u8]>, offset: usize) -> Operand {
        let Some(known) = known else { return self.ir.op(ty, Op::Argument { offset }) };
        let mut bits = [0; 8];
        bits[..ty.bytes()].copy_from_slice(&known[offset..][..ty.bytes()]);
        Operand::Constant(Scalar::new(ty, u64::from_le_bytes(bits)))
    }

    fn argument(&mut self, layout: &Layout, known: Option<&[u8]>, offset: usize) -> Flow<Value> {
        self.spend(1)?;
        Ok(match &layout.shape {
            Shape::Scalar(_) | Shape::Bool | Shape::Enum(_) => {
                let bits = layout.stored_type().map(|ty| self.argument_bits(ty, known, offset));
                self.stored_value(&layout.shape, bits)
            }
            Shape::Packed(adt, fields) => self.packed(adt, fields, known, offset)?,
            Shape::Array(element, len) => {
                let elements = (0..*len)
                    .map(|index| self.argument(element, known, offset + index * element.size))
                    .gather()?;
                self.listed(elements)
            }
            Shape::Record(names, fields) => Value::Record(
                names,
                fields
                    .iter()
                    .map(|(at, field)| self.argument(field, known, offset + at))
                    .gather()?
                    .into(),
            ),
        })
    }

    /// Reads a struct or enum that is passed by value. An enum's variants share their bytes, so the
    /// fields of the other variants get nonsense, which is never used.
    fn packed(
        &mut self,
        adt: &'static Adt,
        fields: &[Layout],
        known: Option<&[u8]>,
        offset: usize,
    ) -> Flow<Value> {
        let (mut fields, mut cases) = (fields.iter(), Vec::new());
        for (number, variant) in adt.variants.iter().enumerate() {
            let (mut at, mut own) = (offset + Layout::packed_room(Type::U32.bytes()), Vec::new());
            for field in fields.by_ref().take(variant.fields.len()) {
                own.push(self.argument(field, known, at)?);
                at += Layout::packed_room(field.size);
            }
            match self.build(adt, number, own) {
                Value::Choice(_, case) => cases.extend_from_slice(&case),
                record => return Ok(record),
            }
        }
        let number = self.argument_bits(Type::U32, known, offset);
        let numbers = Vec::from_iter(cases.iter().map(|case| case.0).zip(0..));
        Ok(Value::Choice(self.tag_of_number(number, &numbers), cases.into()))
    }
}
