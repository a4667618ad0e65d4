//! The start of lowering: a kernel's parameters, as values made of the launch's arguments.

use super::{
    Flow, Gather, Lowering, Stop,
    value::{Place, Store, Value},
};
use crate::compiler::{
    Combiner, Program,
    image::ImageParameter,
    ir::{Coordinate, Op, Operand, Space, Stmt},
    twin::Callee,
    types::{Layout, Parameter, Shape, Type},
};

/// Fills in the body of `program`, or says why the kernel is refused.
pub(in crate::compiler) fn kernel(program: &mut Program, callee: Callee) -> Result<(), String> {
    let mut lowering = Lowering { is_checked: program.is_checked, ..Lowering::new() };
    lowering.globals = super::global::Globals::after_parameters_of(program);
    if let Err(Stop::Refused(why)) = lowering.run_kernel(&program.params, callee) {
        return Err(why);
    }
    (program.body, program.temps, program.variables) = lowering.ir.finish();
    (program.messages, program.shared_arrays) = (lowering.messages, lowering.shared.arrays);
    lowering.globals.declare(program);
    (program.shared_offsets, program.shared_bytes) =
        (lowering.shared.offsets, lowering.shared.bytes);
    let sized_at_launch = program
        .params
        .iter()
        .map(|param| if let Parameter::Shared(layout, _) = &param.0 { layout.align } else { 1 });
    program.shared_align =
        sized_at_launch.fold(program.shared_align.max(lowering.shared.align), usize::max);
    Ok(())
}

impl Lowering {
    fn run_kernel(&mut self, params: &[(Parameter, usize)], callee: Callee) -> Flow<()> {
        let args = params.iter().enumerate().map(|(number, (param, word))| {
            self.parameter(param, Space::Parameter(number as u16), *word)
        });
        let (args, kernel) = (args.gather()?, self.describe(callee)?);
        let result = self.invoke(&kernel, args, true)?;
        self.yield_scalars(&result, &mut 0)
    }

    /// Yields as much of a result as a reduction could take. `count` scalars have been yielded.
    fn yield_scalars(&mut self, value: &Value, count: &mut usize) -> Flow<()> {
        match value {
            _ if *count == Combiner::MAX_BYTES => {}
            Value::Scalar(scalar) => {
                self.ir.push(Stmt::Yield(*count, *scalar));
                *count += 1;
            }
            Value::Record(_, fields) => {
                fields.iter().try_for_each(|field| self.yield_scalars(field, count))?
            }
            Value::Array(array) => {
                for index in 0..array.len.min(Combiner::MAX_BYTES) {
                    self.spend(1)?;
                    let element =
                        self.element(&Place::Value(value.clone()), Operand::size(index))?;
                    let element = self.load(&element)?;
                    self.yield_scalars(&element, count)?;
                }
            }
            Value::Choice(..) => {}
        }
        Ok(())
    }

    fn words(&mut self, words: std::ops::Range<usize>) -> Vec<Operand> {
        words.map(|word| self.ir.op(Type::U64, Op::Argument(8 * word), &[])).collect()
    }

    /// The words of `param` start at `word`, with the offset that the entry point adds to its pointer.
    fn parameter(&mut self, param: &Parameter, space: Space, word: usize) -> Flow<Value> {
        let memory = |layout: &Layout| Store::Memory(space, layout.clone());
        match param {
            Parameter::Index(rank) => {
                let axes = (3 - rank..3).map(|axis| {
                    self.ir.op(Type::U64, Op::Coordinate(Coordinate::Index, axis), &[]).into()
                });
                let axes = axes.collect();
                Ok(Value::tuple([self.listed(axes)]))
            }
            Parameter::Thread(_) => Ok(Value::unit()),
            Parameter::Element(layout, _) => {
                self.borrow(&Place::At(memory(layout), Operand::size(0)), false)
            }
            Parameter::Slice(layout) => {
                let len = self.words(word + 1..word + 2)[0];
                self.borrow(&Place::Run(memory(layout), Operand::size(0), len, false), false)
            }
            Parameter::View(layout, rank)
            | Parameter::Cells(layout, rank)
            | Parameter::Image(layout, ImageParameter { rank, .. })
            | Parameter::Shared(layout, rank) => {
                let (extent, mut strides) = (
                    self.words(word + 1..word + 1 + rank),
                    self.words(word + 1 + rank..word + 2 * rank),
                );
                strides.push(Operand::size(1));
                self.grid(memory(layout), extent, strides)
            }
            Parameter::Value(layout) => self.argument(layout, 8 * word),
        }
    }

    fn argument(&mut self, layout: &Layout, offset: usize) -> Flow<Value> {
        self.spend(1)?;
        Ok(match &layout.shape {
            Shape::Scalar(ty) => self.ir.op(*ty, Op::Argument(offset), &[]).into(),
            Shape::Array(element, len) => {
                let elements = (0..*len)
                    .map(|index| self.argument(element, offset + index * element.size))
                    .gather()?;
                self.listed(elements)
            }
            Shape::Record(names, fields) => Value::Record(
                names,
                fields.iter().map(|(at, field)| self.argument(field, offset + at)).gather()?.into(),
            ),
        })
    }
}
