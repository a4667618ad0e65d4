//! The types and constant values that a kernel's description is made of.

use std::{fmt, rc::Rc, sync::Arc};

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!(
    "guanaco needs a 64-bit little-endian host, since buffers have the same bytes on every device"
);

/// A primitive type. `usize` and `isize` are the 64-bit ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

impl Type {
    pub fn bytes(self) -> usize {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    pub fn bits(self) -> u32 {
        8 * self.bytes() as u32
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The unsigned integer of the same size.
    pub fn unsigned(self) -> Self {
        match self.bytes() {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            _ => Self::U64,
        }
    }

    /// The signed integer of the same size.
    pub fn signed(self) -> Self {
        [Self::I8, Self::I16, Self::I32, Self::I64][self.bytes().ilog2() as usize]
    }

    /// Whether every value of the integer type `other` is one of this too.
    pub fn holds(self, other: Self) -> bool {
        let ((least, greatest), (low, high)) = (self.limits(), other.limits());
        least <= low && high <= greatest
    }

    /// The least and the greatest value of an integer type or `bool`.
    pub fn limits(self) -> (i128, i128) {
        match self {
            Self::Bool => (0, 1),
            _ if self.is_signed() => (-(1 << (self.bits() - 1)), (1 << (self.bits() - 1)) - 1),
            _ => (0, (1 << self.bits()) - 1),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A value of a primitive type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    pub ty: Type,
    /// Zero above the type's own bits.
    pub bits: u64,
}

impl Scalar {
    /// Keeps as many of the low `bits` as the type has.
    pub fn new(ty: Type, bits: u64) -> Self {
        Self { ty, bits: bits & (u64::MAX >> (64 - ty.bits())) }
    }

    /// The value of an integer or `bool`.
    pub fn integer(self) -> i128 {
        let spare = 64 - self.ty.bits();
        if self.ty.is_signed() {
            i128::from(((self.bits << spare) as i64) >> spare)
        } else {
            i128::from(self.bits)
        }
    }

    /// The value of a float.
    pub fn float(self) -> f64 {
        if self.ty == Type::F32 {
            f32::from_bits(self.bits as u32).into()
        } else {
            f64::from_bits(self.bits)
        }
    }
}

/// The shape of a struct or enum.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Adt {
    pub name: &'static str,
    /// Where it is defined.
    pub module: &'static str,
    pub is_enum: bool,
    /// A struct has one.
    pub variants: &'static [Variant],
    /// The size of a marked enum without fields, and 0 for any other type.
    pub bytes: usize,
}

impl Adt {
    pub const OPTION: &Self = &Self {
        name: "Option",
        module: "core",
        is_enum: true,
        bytes: 0,
        variants: &[
            Variant { name: "None", fields: &[], discriminant: 0, is_alias: false },
            Variant { name: "Some", fields: &["0"], discriminant: 0, is_alias: false },
        ],
    };

    /// The integer that memory holds for an enum without fields, unless it has no bytes.
    #[inline]
    pub fn stored_type(&self) -> Option<Type> {
        [Type::U8, Type::U16, Type::U32, Type::U64].into_iter().find(|ty| ty.bytes() == self.bytes)
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub name: &'static str,
    pub fields: &'static [&'static str],
    /// What `as` gives. Zero where the type cannot be cast.
    pub discriminant: i128,
    /// Its crate may export another variant under this one's name.
    pub is_alias: bool,
}

/// A value that the host computed.
#[derive(Clone, Debug)]
pub enum Constant {
    Scalar(Scalar),
    Text(String),
    Tuple(Vec<Constant>),
    Array(Vec<Constant>),
    /// The variant's number and its fields.
    Adt(&'static Adt, usize, Vec<Constant>),
    Reference(Rc<Constant>),
    Global(&'static dyn Declaration),
}

/// A static array that has an instance on each device.
pub trait Declaration: fmt::Debug + Sync {
    fn name(&self) -> &'static str;
    /// The layout of an element, and how many there are.
    fn elements(&self) -> (Layout, usize);
    /// `None` if all are zero.
    fn initial_bytes(&self) -> Option<Vec<u8>>;

    /// What tells it from every other.
    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

/// Where the scalars of an `Element` lie in memory, or those of any value among a launch's arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub size: usize,
    pub align: usize,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// A number.
    Scalar(Type),
    Bool,
    /// An enum without fields, as its discriminant.
    Enum(&'static Adt),
    Array(Arc<Layout>, usize),
    /// The names of the fields (none for a tuple), and the offset and layout of each.
    Record(&'static [&'static str], Arc<[(usize, Layout)]>),
    /// Only for an argument: a `u32` that is the number of the variant, and then its fields. These are
    /// the fields of one variant after the other.
    Packed(&'static Adt, Arc<[Layout]>),
}

impl Layout {
    pub fn scalar(ty: Type) -> Self {
        Self { size: ty.bytes(), align: ty.bytes(), shape: Shape::Scalar(ty) }
    }

    pub fn of_bool() -> Self {
        Self { size: 1, align: 1, shape: Shape::Bool }
    }

    pub fn of_enum(adt: &'static Adt) -> Self {
        Self { size: adt.bytes, align: adt.bytes.max(1), shape: Shape::Enum(adt) }
    }

    pub fn packed(adt: &'static Adt, size: usize, fields: Vec<Self>) -> Self {
        Self { size, align: size_of::<u64>(), shape: Shape::Packed(adt, fields.into()) }
    }

    /// What a part of this size takes of a packed value. Each starts a word, and so is aligned.
    #[inline(always)]
    pub const fn packed_room(size: usize) -> usize {
        size.next_multiple_of(size_of::<u64>())
    }

    /// The type that is loaded and stored, if the value is just one scalar.
    pub fn stored_type(&self) -> Option<Type> {
        match self.shape {
            Shape::Scalar(ty) => Some(ty),
            Shape::Bool => Some(Type::U8),
            Shape::Enum(adt) => adt.stored_type(),
            Shape::Array(..) | Shape::Record(..) | Shape::Packed(..) => None,
        }
    }

    pub fn array(element: Self, len: usize) -> Self {
        Self {
            size: element.size * len,
            align: element.align,
            shape: Shape::Array(Arc::new(element), len),
        }
    }

    pub fn record<T>(names: &'static [&'static str], fields: Vec<(usize, Self)>) -> Self {
        Self {
            size: size_of::<T>(),
            align: align_of::<T>(),
            shape: Shape::Record(names, fields.into()),
        }
    }
}

/// What a parameter of a kernel is. Each `usize` is a rank.
#[derive(Clone, Debug)]
pub enum Parameter {
    Index(usize),
    Thread(usize),
    /// The flag is set for `&mut T`.
    Element(Layout, bool),
    Slice(Layout),
    View(Layout, usize),
    Cells(Layout, usize),
    Shared(Layout, usize),
    Image(Layout, super::image::ImageParameter),
    Value(Layout),
}
