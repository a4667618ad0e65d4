//! Values that the host computed.

use super::{
    Flow, Gather, Lowering,
    value::{ByAddress, Head, Place, Value},
};
use crate::{
    description::Fact,
    ir::Operand,
    syntax::Site,
    types::{Adt, Constant},
};

impl Lowering {
    /// The value of a literal or constant. A table is converted once, however often it is named.
    pub(super) fn constant_at(&mut self, site: Site) -> Flow<Value> {
        let description = self.frame().description.clone();
        self.frame().site = site;
        let Some(Fact::Constant(constant)) = &description.facts[site as usize] else {
            return Err(self.defect("a constant has no value"));
        };
        if let Constant::Scalar(scalar) = constant {
            return Ok(Operand::Constant(*scalar).into());
        }
        let key = (ByAddress(description.clone()), site);
        if !self.constants.contains_key(&key) {
            let value = self.constant(constant)?;
            self.constants.insert(key.clone(), value);
        }
        Ok(self.constants[&key].clone())
    }

    pub(super) fn constant(&mut self, constant: &Constant) -> Flow<Value> {
        let mut all = |parts: &[Constant]| parts.iter().map(|part| self.constant(part)).gather();
        Ok(match constant {
            Constant::Scalar(scalar) => Operand::Constant(*scalar).into(),
            Constant::Text(text) => self.case(Head::Text(text.as_str().into()), Value::unit()),
            Constant::Tuple(fields) => Value::tuple(all(fields)?),
            Constant::Array(elements) => {
                let elements = all(elements)?;
                self.listed(elements)
            }
            Constant::Adt(adt, variant, fields) => {
                let fields = all(fields)?;
                self.build(adt, *variant, fields)
            }
            Constant::Global(global) => self.global(*global)?,
            Constant::Reference(inner) => {
                let place = Place::Value(self.constant(inner)?);
                self.borrow(&place, false)?
            }
        })
    }

    /// A struct or variant from its fields, in the order of their declaration.
    pub(super) fn build(&mut self, adt: &'static Adt, variant: usize, fields: Vec<Value>) -> Value {
        if adt.bytes > 0 {
            self.variant_heads(adt);
        }
        let record = Value::Record(adt.variants[variant].fields, fields.into());
        if adt.is_enum { self.case(Head::Variant(adt, variant), record) } else { record }
    }

    /// The position of the variant that this [`VariantName`](crate::syntax::VariantName) means, or
    /// 0 for a struct. It refuses a name that an import may have given to another variant.
    pub(super) fn variant_named(&self, adt: &Adt, written: &str) -> Flow<usize> {
        if !adt.is_enum {
            return Ok(0);
        }
        let (path, sources) = written.split_once(' ').unwrap_or((written, ""));
        let ((owner, name), of) = (path.split_once("::").unwrap_or(("", path)), adt.name);
        let position = |name| adt.variants.iter().position(|variant| variant.name == name);
        let found = position(name).ok_or_else(|| {
            self.refusal(format!(
                "`{name}` is another name for a variant of `{of}`; use its own name"
            ))
        })?;
        let mut crates = sources.split(' ').filter_map(|source| source.strip_suffix("::"));
        // The enum's own crate records which variants it renames. Any other crate might have
        // renamed one unseen.
        let is_from_third_crate =
            sources.ends_with("::") && crates.all(|own| adt.module.split("::").next() != Some(own));
        let is_doubtful = is_from_third_crate
            || adt.variants[found].is_alias
            || sources.split(' ').any(|source| position(source).is_some());
        if is_doubtful && owner != "Self" && owner != of {
            return Err(self.refusal(format!(
                "`{name}` may be another name for a variant of `{of}`; write `{of}::` and the variant's own name"
            )));
        }
        Ok(found)
    }
}
