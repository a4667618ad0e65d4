//! A trait of `core` cannot hold twins, so each has a parallel trait that does: its mirror.

use crate::names::{Form, last_name, names_a_method};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{punctuated::Punctuated, visit_mut::VisitMut, *};

const MIRRORED: &str = "Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not \
    AddAssign SubAssign MulAssign DivAssign RemAssign BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign \
    Index IndexMut PartialEq PartialOrd Ord Clone Default From Into TryFrom TryInto \
    Iterator IntoIterator DoubleEndedIterator ExactSizeIterator Sum Product";

/// The modules of `core` with free functions that have twins.
const FUNCTIONS: [(&str, &str); 5] = [
    ("array", "from_fn repeat"),
    ("cmp", "max max_by max_by_key min min_by min_by_key"),
    ("convert", "identity"),
    ("iter", "empty from_fn once repeat repeat_n repeat_with successors zip"),
    ("mem", "drop replace size_of swap take"),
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
pub fn twin_of(path: &ExprPath) -> TokenStream {
    let mut segments = path.path.segments.iter().rev();
    let (function, owner) = (segments.next().expect("a path has a segment"), segments.next());
    let is_library = |owner: &PathSegment| {
        FUNCTIONS.iter().any(|(module, names)| {
            owner.ident == module && names.split(' ').any(|name| function.ident == name)
        })
    };
    let is_of_real = owner.is_some_and(|owner| owner.ident == "Real")
        && ["erf", "rsqrt", "remainder"].iter().any(|name| function.ident == name);
    let redirected = match (owner.and_then(|owner| of_trait(&owner.clone().into())), &path.qself) {
        (None, qself) if owner.is_some_and(|owner| owner.ident == "NumCast") => {
            let this = qself.as_ref().map_or(quote!(_), |qself| qself.ty.to_token_stream());
            parse_quote!(<#this as ::guanaco::__private::NumCastTwin>::#function)
        }
        (None, _) if is_of_real => parse_quote!(::guanaco::__private::RealTwin::#function),
        (Some(mirror), Some(QSelf { ty, .. })) => parse_quote!(<#ty as #mirror>::#function),
        (Some(mirror), None) => parse_quote!(#mirror::#function),
        _ if owner.is_some_and(is_library) => {
            parse_quote!(::guanaco::__private::functions::#owner::#function)
        }
        _ if names_a_method(path) => path.clone(),
        _ => {
            return quote!(
                ::guanaco::__private::mark_this_function_with_the_device_attribute!(#path)
            );
        }
    };
    Form::Twin.of_path(&redirected).into_token_stream()
}

/// The bound that gives twins to the methods of a library's trait.
pub fn of_bound(path: &Path) -> Option<Path> {
    match last_name(path).to_string().as_str() {
        "Float" => Some(parse_quote!(::guanaco::Real)),
        "PrimInt" => Some(parse_quote!(::guanaco::Integer)),
        "Num" | "NumAssign" => Some(parse_quote!(::guanaco::Number)),
        "Eq" => of_trait(&parse_quote!(PartialEq)),
        _ => of_trait(path),
    }
}

/// Adds the mirror of each bound, so that generic code can look up its operators and methods.
pub fn add_to(bounds: &mut Punctuated<TypeParamBound, Token![+]>) {
    for bound in bounds.clone() {
        let TypeParamBound::Trait(bound) = bound else { continue };
        let mirror = of_bound(&bound.path);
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
