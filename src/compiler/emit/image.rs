//! Images: CUDA's texture and surface objects, whose handles are among the words, and OpenCL's
//! image parameters.

use super::Emitter;
use crate::compiler::{
    image::{Channel, Format, ImageOp, ImageParameter},
    ir::UnaryOp,
    types::{Parameter, Type},
};

/// PTX's operands from `%first` on, for coordinates of this rank. A vector cannot have three.
fn ptx_coordinates(first: usize, rank: usize) -> String {
    let axes = [0, 1, 2, 2].map(|axis| format!("%{}", first + axis));
    axes[..if rank == 3 { 4 } else { rank }].join(", ")
}

/// `spell` for each axis, the fastest first.
fn each_axis(rank: usize, spell: impl Fn(&str) -> String) -> String {
    ["x", "y", "z"].map(spell)[..rank].join(", ")
}

/// An OpenCL vector of this scalar type, padded with zeros to a length that the image functions take.
fn opencl_vector(scalar: &str, parts: &[String], len: usize) -> String {
    let parts = parts.iter().map(|part| format!("({scalar})({part})"));
    let parts: Vec<_> = parts.chain(std::iter::repeat(format!("({scalar})0"))).take(len).collect();
    if len == 1 { parts.concat() } else { format!("({scalar}{len})({})", parts.join(", ")) }
}

impl Emitter<'_> {
    /// The declaration of the parameter with this number, if that is an image and not a pointer.
    pub(super) fn image_declaration(&self, number: usize) -> Option<String> {
        let Parameter::Image(_, image) = &self.program.params[number].0 else { return None };
        let access = if image.is_written { "write_only" } else { "read_only" };
        (!self.is_cuda()).then(|| format!("{access} image{}d_t p{number}", image.rank))
    }

    pub(super) fn image_operation(&mut self, op: ImageOp, number: u16, args: &[String]) -> String {
        let (Parameter::Image(_, image), word) = &self.program.params[number as usize] else {
            unreachable!("lowering makes image operations only of image parameters")
        };
        let (at, channels) = args.split_at(image.rank);
        let at: Vec<_> = at.iter().rev().cloned().collect();
        if !self.is_cuda() {
            return self.opencl_image(op, *image, &format!("p{number}"), &at, channels);
        }
        let handle = |which: usize| format!("w->at[{}]", word + 2 * image.rank + which);
        match op {
            ImageOp::Read(channel) => {
                let centres: Vec<_> =
                    at.iter().map(|at| format!("(f32)(u32){at} + 0.5f")).collect();
                self.texture_call(&handle(0), image.format.channel.fetched(), channel, &centres)
            }
            ImageOp::Filter { channel, repeats } => {
                self.texture_call(&handle(1 + usize::from(repeats)), Type::F32, channel, &at)
            }
            ImageOp::Write => self.surface_call(&handle(0), image.format, &at, channels),
        }
    }

    /// The compiler merges the fetches of one pixel's channels, since they differ in nothing.
    fn texture_call(&mut self, texture: &str, ty: Type, channel: u8, at: &[String]) -> String {
        let (rank, name) = (at.len(), format!("texture_{}d_{ty}", at.len()));
        let (fetched, register) = match ty {
            Type::F32 => ("f32", 'f'),
            Type::I32 => ("s32", 'r'),
            _ => ("u32", 'r'),
        };
        let definition = format!(
            "FUNCTION {ty} {name}(u64 texture, u32 channel, {}) {{\n  {ty} c[4];\n  \
             asm(\"tex.{rank}d.v4.{fetched}.f32 {{%0, %1, %2, %3}}, [%4, {{{}}}];\" : {} : \"l\"(texture), {});\n  \
             return c[channel];\n}}",
            each_axis(rank, |axis| format!("f32 {axis}")),
            ptx_coordinates(5, rank),
            [0, 1, 2, 3].map(|channel| format!("\"={register}\"(c[{channel}])")).join(", "),
            each_axis(rank, |axis| format!("\"f\"({axis})")),
        );
        self.helpers.insert(name.clone(), definition);
        format!("{name}({texture}, {channel}u, {})", at.join(", "))
    }

    fn surface_call(
        &mut self,
        surface: &str,
        format: Format,
        at: &[String],
        channels: &[String],
    ) -> String {
        let (rank, count, stored) = (at.len(), format.channels, format.channel.stored());
        let (bits, name) = (stored.bits(), format!("surface_{rank}d_{stored}x{count}"));
        let each_channel =
            |spell: &dyn Fn(usize) -> String| (0..count).map(spell).collect::<Vec<_>>().join(", ");
        let register = match stored {
            Type::F32 => "\"r\"(AS_u32",
            _ if bits == 32 => "\"r\"((u32)",
            _ => "\"h\"((u16)",
        };
        let definition = format!(
            "FUNCTION u32 {name}(u64 surface, {}, {}) {{\n  x *= {}u;\n  \
             asm volatile(\"sust.b.{rank}d{}.b{bits}.zero [%0, {{{}}}], {{{}}};\" :: \"l\"(surface), {}, {});\n  \
             return 0u;\n}}",
            each_axis(rank, |axis| format!("u32 {axis}")),
            each_channel(&|channel| format!("{stored} c{channel}")),
            format.bytes(),
            if count == 1 { String::new() } else { format!(".v{count}") },
            ptx_coordinates(1, rank),
            each_channel(&|channel| format!("%{}", 1 + rank + channel)),
            each_axis(rank, |axis| format!("\"r\"({axis})")),
            each_channel(&|channel| format!("{register}(c{channel}))")),
        );
        self.helpers.insert(name.clone(), definition);
        format!("{name}({surface}, {}, {})", at.join(", "), channels.join(", "))
    }

    fn opencl_image(
        &mut self,
        op: ImageOp,
        ImageParameter { format, rank, .. }: ImageParameter,
        image: &str,
        at: &[String],
        channels: &[String],
    ) -> String {
        let coordinates = |scalar| opencl_vector(scalar, at, rank.next_power_of_two());
        let (suffix, scalar) = match format.channel {
            Channel::Integer(ty) if ty.is_signed() => ("i", "int"),
            Channel::Integer(_) => ("ui", "uint"),
            _ => ("f", "float"),
        };
        match op {
            ImageOp::Read(channel) => {
                let read =
                    format!("read_image{suffix}({image}, {}).s{channel}", coordinates("int"));
                let Channel::Unorm(ty) = format.channel else { return read };
                format!("(u32)({read} * {}.0f + 0.5f)", ty.limits().1)
            }
            ImageOp::Filter { channel, repeats } => {
                let (name, mode) = match repeats {
                    true => ("repeating_sampler", "TRUE | CLK_ADDRESS_REPEAT"),
                    false => ("clamping_sampler", "FALSE | CLK_ADDRESS_CLAMP_TO_EDGE"),
                };
                let flags = format!("CLK_FILTER_LINEAR | CLK_NORMALIZED_COORDS_{mode}");
                self.helpers.insert(name.into(), format!("constant sampler_t {name} = {flags};"));
                format!("read_imagef({image}, {name}, {}).s{channel}", coordinates("float"))
            }
            ImageOp::Write => {
                if rank == 3 {
                    let pragma = "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable";
                    self.helpers.insert("3d_image_writes".into(), pragma.into());
                }
                let convert = |stored: &String| match format.channel {
                    Channel::Unorm(ty) => format!("(f32){stored} * (1.0f / {}.0f)", ty.limits().1),
                    Channel::Half => {
                        self.bit_operation(UnaryOp::FromHalf, Type::U16, stored.clone())
                    }
                    _ => stored.clone(),
                };
                let colour =
                    opencl_vector(scalar, &Vec::from_iter(channels.iter().map(convert)), 4);
                format!("(write_image{suffix}({image}, {}, {colour}), 0u)", coordinates("int"))
            }
        }
    }
}
