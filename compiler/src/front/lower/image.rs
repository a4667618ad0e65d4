//! Reading, writing and filtering images. The host and the checker find pixels in plain memory.

use super::{
    Flow, Lowering,
    value::{Place, Store, Value},
};
use crate::{
    Purpose,
    image::{Channel, Format, ImageMethod},
    ir::{BinaryOp, Build, Op, Operand, Sampling, Space, Stmt, UnaryOp},
    types::{Layout, Shape, Type},
};

fn float(value: f32) -> Operand {
    Operand::float(Type::F32, value.into())
}

impl Lowering {
    pub(super) fn on_image(
        &mut self,
        method: ImageMethod,
        format: Format,
        args: &[Value],
    ) -> Flow<Value> {
        let is_native = self.purpose == Purpose::Device;
        let (image, at, pixel) = match (method, args) {
            (ImageMethod::CanFilter, _) => {
                return Ok(Operand::flag(is_native && format.channel.is_filterable()).into());
            }
            (ImageMethod::Narrow, [_, floats]) => {
                let floats = self.numbers(floats)?;
                let channels = floats[..format.channels].iter().map(|&channel| channel.into());
                return Ok(match format.channels {
                    1 => floats[0].into(),
                    _ => self.listed(channels.collect()),
                });
            }
            (_, [image, at, pixel @ ..]) => (image, at, pixel.first()),
            _ => return Err(self.defect("an image's method has the wrong arguments")),
        };
        let image = self.innermost(Place::Value(image.clone()))?;
        let place = match method {
            ImageMethod::Fetch | ImageMethod::Filter { .. } if is_native => {
                let first = self.field(&image, "first").and_then(|first| self.load(&first))?;
                self.pointee(&first)?
            }
            _ => self.index_grid(&image, at)?,
        };
        let at = self.numbers(at)?;
        let value = match (is_native, pixel) {
            (true, _) => self.native_access(&place, method, format, &at, pixel)?,
            (false, Some(pixel)) => self.store(&place, pixel).map(|()| Value::unit())?,
            (false, None) => self.load(&place)?,
        };
        if !matches!(method, ImageMethod::Fetch) {
            return Ok(value);
        }
        let channels = self.channels(&value)?.into_iter();
        let floats = channels.map(|stored| self.channel_as_float(stored, format.channel)).collect();
        Ok(self.four(floats))
    }

    fn native_access(
        &mut self,
        place: &Place,
        method: ImageMethod,
        format: Format,
        at: &[Operand],
        pixel: Option<&Value>,
    ) -> Flow<Value> {
        let (image, layout) = match place {
            Place::At(Store::Memory(Space::Parameter(number), layout), _) => (*number, layout),
            Place::Either(tag, places) => {
                return self.switch(*tag, places, &|this, place| {
                    this.native_access(place, method, format, at, pixel)
                });
            }
            _ => return Err(self.defect("an image is not a parameter")),
        };
        let channels = 0..format.channels as u8;
        if let Some(pixel) = pixel {
            let channels = self.channels(pixel)?;
            self.ir.push(Stmt::WritePixel { image, at: at.to_vec(), channels });
            return Ok(Value::unit());
        }
        let op = |channel, sampling| Op::ReadPixel { image, channel, sampling, at: at.into() };
        if let ImageMethod::Filter { repeats } = method {
            let sampling = if repeats { Sampling::Repeated } else { Sampling::Clamped };
            let floats =
                channels.map(|channel| self.ir.op(Type::F32, op(channel, sampling))).collect();
            return Ok(self.four(floats));
        }
        let read = |channel| {
            let fetched = self.ir.op(format.channel.fetched(), op(channel, Sampling::Exact));
            match format.channel {
                Channel::Half => self.ir.unary(UnaryOp::ToHalf, fetched),
                other => self.ir.cast(fetched, other.stored()),
            }
        };
        let stored: Vec<_> = channels.map(read).collect();
        Ok(self.pixel(layout, &stored))
    }

    fn four(&mut self, mut floats: Vec<Operand>) -> Value {
        floats.resize(4, float(0.0));
        self.listed(floats.into_iter().map(Value::from).collect())
    }

    fn channel_as_float(&mut self, stored: Operand, channel: Channel) -> Operand {
        match channel {
            Channel::Half => self.ir.unary(UnaryOp::FromHalf, stored),
            Channel::Float | Channel::Integer(_) => self.ir.cast(stored, Type::F32),
            Channel::Unorm(ty) => {
                let whole = self.ir.cast(stored, Type::F32);
                self.ir.binary(BinaryOp::Div, whole, float(ty.limits().1 as f32))
            }
        }
    }

    /// The stored scalar of each channel of a pixel.
    fn channels(&mut self, pixel: &Value) -> Flow<Vec<Operand>> {
        let mut channels = Vec::new();
        match pixel {
            Value::Array(array) => {
                for index in 0..array.len {
                    let place = self.element(&Place::Value(pixel.clone()), Operand::size(index))?;
                    let channel = self.load(&place)?;
                    channels.extend(self.channels(&channel)?);
                }
            }
            Value::Record(_, fields) => return self.channels(&fields[0]),
            _ => channels.push(self.scalar(pixel.clone())?),
        }
        Ok(channels)
    }

    /// The inverse of [`Lowering::channels`].
    fn pixel(&mut self, layout: &Layout, channels: &[Operand]) -> Value {
        match &layout.shape {
            Shape::Record(names, fields) => {
                Value::Record(names, [self.pixel(&fields[0].1, channels)].into())
            }
            Shape::Array(channel, _) => {
                let channels = channels.chunks(1).map(|one| self.pixel(channel, one)).collect();
                self.listed(channels)
            }
            _ => channels[0].into(),
        }
    }
}
