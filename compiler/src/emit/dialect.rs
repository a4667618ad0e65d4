//! The parts of the source that CUDA C++ and OpenCL C spell differently.

use crate::{
    Residents,
    image::ImageParameter,
    ir::{AtomicOp, FenceScope, Native, Sampling, UnaryOp},
    types::Type,
};

/// The definitions that a kernel's text has used, each once.
#[derive(Default)]
pub(super) struct Helpers(Vec<(String, String)>);

impl Helpers {
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|own| own.0 == name)
    }

    pub fn define(&mut self, name: &str, definition: String) {
        if !self.has(name) {
            self.0.push((name.into(), definition));
        }
    }

    /// Calls a function that is defined on first use, from its parameters and body.
    pub fn call(
        &mut self,
        result: Type,
        name: &str,
        params: &str,
        body: &str,
        args: &str,
    ) -> String {
        self.define(name, format!("FUNCTION {result} {name}({params}) {{\n  {body}\n}}"));
        format!("{name}({args})")
    }

    /// The name of a struct that has an array `lane`, and is aligned to its size.
    pub fn pack(&mut self, dialect: &dyn Dialect, ty: Type, lanes: usize) -> String {
        let (name, aligned) = (format!("{ty}x{lanes}"), dialect.aligned(ty.bytes() * lanes));
        self.define(&name, format!("typedef struct {aligned} {{ {ty} lane[{lanes}]; }} {name};"));
        name
    }

    pub fn text(&self) -> String {
        self.0.iter().flat_map(|own| [&own.1, "\n"]).collect()
    }
}

/// What a kernel needs of the language.
pub(super) struct Needs {
    pub f64: bool,
    pub atomics64: bool,
    pub exact_arithmetic: bool,
}

/// An image parameter as an operation sees it.
pub(super) struct Image<'a> {
    pub parameter: ImageParameter,
    /// The name of the entry point's parameter.
    pub name: &'a str,
    /// The word that the launch has for this use of it.
    pub handle: &'a str,
    /// The coordinates, the fastest first.
    pub at: &'a [String],
}

/// Arguments are expressions without effects, which bind as tightly as a cast.
pub(super) trait Dialect {
    /// Defines the scalar types but `f64`, and the macros `KERNEL`, `FUNCTION`, `TABLE`, `GLOBAL`,
    /// `LOCAL`, `BLOCK_VARIABLE`, `RESTRICT`, `BARRIER()` and `AS_` each float and its bits.
    fn prelude(&self, needs: Needs) -> String;
    /// The suffix of a 64-bit literal.
    fn long(&self) -> &'static str;
    /// How large all `TABLE`s together may be.
    fn table_bytes(&self) -> usize;

    /// The attribute that tells the driver's compiler the size of a block, the fastest axis first, and
    /// how many blocks it should leave registers for.
    fn block_attribute(
        &self,
        threads: Option<[usize; 3]>,
        residents: Option<Residents>,
    ) -> Option<String>;
    /// The function that loads from a pointer without keeping the line in the cache, if there is one.
    fn streaming_load(&self) -> Option<&'static str>;
    /// A statement that tells the compiler what holds, if the language has one.
    fn assumption(&self, holds: &str) -> Option<String>;
    /// The parameter for shared memory, if there is one, and what declares the pointer `shared`.
    fn shared_memory(&self) -> (Option<&'static str>, &'static str);
    /// The type of an image as a parameter, unless kernels get it as handles.
    fn image_type(&self, image: ImageParameter) -> Option<String>;

    /// A type of so many lanes that moves as one, and what names a lane of it.
    fn vector(
        &self,
        helpers: &mut Helpers,
        ty: Type,
        lanes: usize,
    ) -> (String, fn(usize) -> String);
    /// The attribute that aligns a struct.
    fn aligned(&self, bytes: usize) -> String;

    /// `axis` counts from the slowest of three.
    fn native(&self, which: Native, axis: usize) -> String;
    /// The name of a function of C's math library.
    fn math(&self, name: &str, ty: Type) -> String;
    /// A count of bits, or a conversion of a half.
    fn bit_operation(&self, helpers: &mut Helpers, op: UnaryOp, from: Type, value: &str) -> String;
    fn multiply_high(&self, ty: Type) -> &'static str;
    /// The function that takes a pointer and then the values.
    fn atomic(&self, op: AtomicOp, ty: Type) -> String;
    /// The qualifier of that pointer.
    fn atomic_qualifier(&self) -> &'static str;
    /// A memory fence, for a target without inline PTX.
    fn fence(&self, scope: FenceScope) -> &'static str;
    /// A barrier that counts the threads for which `holds` is true, if the language has one.
    fn counting_barrier(&self, holds: &str) -> Option<String>;

    fn read_pixel(
        &self,
        helpers: &mut Helpers,
        image: Image,
        sampling: Sampling,
        channel: u8,
    ) -> String;
    fn write_pixel(&self, helpers: &mut Helpers, image: Image, channels: &[String]) -> String;
}
