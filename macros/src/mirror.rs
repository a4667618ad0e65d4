//! A trait of `core` cannot hold twins, so each has a parallel trait that does: its mirror.

use crate::names::{Form, last_name};
use quote::format_ident;
use syn::{punctuated::Punctuated, visit_mut::VisitMut, *};

const MIRRORED: &str = "Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not \
    AddAssign SubAssign MulAssign DivAssign RemAssign BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign \
    Index IndexMut PartialEq PartialOrd Ord Clone Default From Into TryFrom TryInto \
    Iterator IntoIterator DoubleEndedIterator ExactSizeIterator Sum Product";

/// The free functions of `core` that have twins, each with its module.
const FUNCTIONS: [(&str, &str); 7] = [
    ("mem", "swap"),
    ("mem", "replace"),
    ("mem", "take"),
    ("mem", "size_of"),
    ("cmp", "min"),
    ("cmp", "max"),
    ("array", "from_fn"),
];

/// `Mul<f32, Output = T>` gives `MulTwin<f32>`.
pub fn of_trait(path: &Path) -> Option<Path> {
    let mut last = path.segments.last()?.clone();
    MIRRORED.split_whitespace().find(|name| last.ident == name)?;
    last.ident = format_ident!("{}Twin", last.ident);
    if let PathArguments::AngleBracketed(list) = &mut last.arguments {
        list.args = list
            .args
            .iter()
            .filter(|arg| matches!(arg, GenericArgument::Type(_)))
            .cloned()
            .collect();
    }
    Some(parse_quote!(::guanaco::__private::mirrors::#last))
}

/// The path of the twin of the function that `path` names.
pub fn twin_of(path: &ExprPath) -> ExprPath {
    let mut segments = path.path.segments.iter().rev();
    let (Some(function), Some(owner)) = (segments.next(), segments.next()) else {
        return Form::Twin.of_path(path);
    };
    let is_free =
        FUNCTIONS.iter().any(|(module, name)| owner.ident == module && function.ident == name);
    let redirected = match (of_trait(&owner.clone().into()), &path.qself) {
        (Some(mirror), Some(QSelf { ty, .. })) => parse_quote!(<#ty as #mirror>::#function),
        (Some(mirror), None) => parse_quote!(#mirror::#function),
        (None, _) if is_free => parse_quote!(::guanaco::__private::functions::#function),
        (None, _) => path.clone(),
    };
    Form::Twin.of_path(&redirected)
}

/// Adds the mirror of each bound, so that generic code can look up its operators and methods.
pub fn add_to(bounds: &mut Punctuated<TypeParamBound, Token![+]>) {
    for bound in bounds.clone() {
        let TypeParamBound::Trait(bound) = bound else { continue };
        let mirror = match last_name(&bound.path).to_string().as_str() {
            "Float" => Some(parse_quote!(::guanaco::Real)),
            "PrimInt" => Some(parse_quote!(::guanaco::Integer)),
            _ => of_trait(&bound.path),
        };
        bounds.extend(mirror.map(|path| TypeParamBound::Trait(TraitBound { path, ..bound })));
    }
}

/// Does [`add_to`] for every list of bounds in what it visits.
pub struct Mirror;

impl VisitMut for Mirror {
    fn visit_type_param_mut(&mut self, node: &mut TypeParam) {
        add_to(&mut node.bounds);
    }

    fn visit_predicate_type_mut(&mut self, node: &mut PredicateType) {
        add_to(&mut node.bounds);
    }

    fn visit_type_impl_trait_mut(&mut self, node: &mut TypeImplTrait) {
        add_to(&mut node.bounds);
    }
}
