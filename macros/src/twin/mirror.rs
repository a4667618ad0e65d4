//! We cannot add twins to a trait of `core`, so each has a parallel trait of ours that holds them:
//! its *mirror*.

use super::numbers;
use crate::{
    guards::{hiding, origins, unmarked},
    names::{Form, bare_type, is_capitalised, last_name, names_a_method},
};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{punctuated::Punctuated, visit_mut::VisitMut, *};

const MIRRORED: &str = "Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not \
    AddAssign SubAssign MulAssign DivAssign RemAssign BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign \
    Index IndexMut PartialEq PartialOrd Ord Clone Default From Into TryFrom TryInto \
    Iterator IntoIterator DoubleEndedIterator ExactSizeIterator Sum Product";

/// The traits by which a message shows a value. They share one mirror.
const SHOWING: [&str; 9] = [
    "Debug", "Display", "Error", "Binary", "Octal", "LowerHex", "UpperHex", "LowerExp", "UpperExp",
];

/// The crates that a trait of num-traits may be imported from.
const LIBRARIES: [&str; 3] = ["num_traits", "num", "guanaco"];

/// The modules of `core` with free functions that have twins.
const FUNCTIONS: [(&str, &str); 6] = [
    ("array", "from_fn repeat"),
    ("cmp", "max max_by max_by_key min min_by min_by_key"),
    ("convert", "identity"),
    ("hint", "black_box spin_loop"),
    ("iter", "empty from_fn once repeat repeat_n repeat_with successors zip"),
    ("mem", "align_of drop replace size_of swap take"),
];

/// Whether `path` is one of these traits of num-traits, whose names users give their own traits too.
fn is_of_num_traits(path: &Path, names: &[&str]) -> bool {
    let is_named = names.iter().any(|name| last_name(path) == name);
    let first = &path.segments[0].ident;
    is_named
        && match path.segments.len() {
            1 => !origins::is_not_from(first, &LIBRARIES),
            _ => path.segments.iter().any(|part| LIBRARIES.iter().any(|name| part.ident == name)),
        }
}

/// `Mul<f32, Output = T>` gives `MulTwin<f32>`.
pub fn of_trait(path: &Path) -> Option<Path> {
    let mut last = path.segments.last()?.clone();
    let is_of_core = MIRRORED.split_whitespace().any(|name| last.ident == name);
    if !is_of_core && !is_of_num_traits(path, &["Zero", "One"]) {
        return None;
    }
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

/// `std::f32` is imported for its constants, so only a capitalised name can be a user's.
fn is_own_trait(name: &Ident) -> bool {
    is_capitalised(name) && origins::is_not_from(name, &LIBRARIES)
}

/// The path of the twin of the function that `path` names.
pub fn twin_of(path: &ExprPath) -> TokenStream {
    let mut segments = path.path.segments.iter().rev();
    let (function, owner) = (segments.next().expect("a path has a segment"), segments.next());
    let module = match owner {
        Some(owner) => Some(owner.ident.to_string()),
        None if path.qself.is_none() => origins::module_of_core(&function.ident),
        None => None,
    };
    let module = module.filter(|module| {
        let has_function = |names: &str| names.split(' ').any(|name| function.ident == name);
        FUNCTIONS.iter().any(|(own, names)| module == own && has_function(names))
    });
    // A user's type may be called `Sum` or `Index`, and those traits have just one function.
    let is_trait = |owner: &&PathSegment| {
        let has_one = ["Index", "Product", "Sum"].iter().any(|name| owner.ident == name);
        !has_one || function.ident == owner.ident.to_string().to_lowercase()
    };
    let mirror = owner.filter(is_trait).and_then(|owner| of_trait(&owner.clone().into()));
    let this = path.qself.as_ref().map(|qself| bare_type(&qself.ty));
    let number = match (owner, this) {
        (Some(owner), _) if is_own_trait(&owner.ident) => None,
        (Some(owner), _) => Some(&owner.ident),
        (None, Some(Type::Path(ty))) => ty.path.get_ident(),
        _ => None,
    };
    let redirected = match (mirror, &path.qself) {
        _ if let Some(twins) =
            number.and_then(|name| numbers::twin_trait(name, &function.ident)) =>
        {
            let this = this.map_or(quote!(_), ToTokens::to_token_stream);
            parse_quote!(<#this as #twins>::#function)
        }
        (Some(mirror), Some(QSelf { ty, .. })) => parse_quote!(<#ty as #mirror>::#function),
        (Some(mirror), None) => parse_quote!(#mirror::#function),
        _ if let Some(module) = module.map(|name| format_ident!("{name}")) => {
            parse_quote!(::guanaco::__private::functions::#module::#function)
        }
        _ if names_a_method(path) => path.clone(),
        _ if let Some(twin) = unmarked::form_of(path, Form::Twin) => return twin,
        _ => {
            return quote!(
                ::guanaco::__private::mark_this_function_with_the_device_attribute!(#path)
            );
        }
    };
    Form::Twin.of_path(&redirected).into_token_stream()
}

/// The member of a mirror's impl that watches over the methods which it inherits from `of`, if it
/// needs one. A derive inherits them all.
pub fn hider(
    of: &Path,
    owner: &Ident,
    generics: &Generics,
    is_derived: bool,
) -> Option<TokenStream> {
    let methods = match last_name(of).to_string().as_str() {
        "Clone" if is_derived => "clone",
        "PartialEq" if is_derived => "eq ne",
        "PartialEq" => "ne",
        "PartialOrd" if is_derived => "partial_cmp lt le gt ge",
        "PartialOrd" => "lt le gt ge",
        "Ord" if is_derived => "cmp max min clamp",
        "Ord" => "max min clamp",
        "Iterator" => "count last nth enumerate skip take step_by",
        _ => return None,
    };
    let methods = if hiding::is_ambiguous(of, owner) { "" } else { methods };
    let methods: Vec<_> = methods.split_whitespace().map(|name| format_ident!("{name}")).collect();
    Some(hiding::inherited(&of.to_token_stream(), &methods, &hiding::checked(generics)))
}

/// The bound that gives twins to the methods of a library's trait.
pub fn of_bound(path: &Path) -> Option<Path> {
    match () {
        () if is_of_num_traits(path, &["Float"]) => Some(parse_quote!(::guanaco::Real)),
        () if is_of_num_traits(path, &["PrimInt"]) => Some(parse_quote!(::guanaco::Integer)),
        () if is_of_num_traits(path, &["Num", "NumAssign"]) => {
            Some(parse_quote!(::guanaco::Number))
        }
        () if last_name(path) == "Eq" => of_trait(&parse_quote!(PartialEq)),
        () if SHOWING.iter().any(|name| last_name(path) == name) => {
            Some(parse_quote!(::guanaco::__private::Receive))
        }
        () => of_trait(path),
    }
}

/// Adds the mirror of each bound, so that generic code can look up its operators and methods.
pub fn add_to(bounds: &mut Punctuated<TypeParamBound, Token![+]>) {
    // Those in `Iterator<Item: Add>` need theirs too.
    bounds.iter_mut().for_each(|bound| Mirror.visit_type_param_bound_mut(bound));
    let (mut may_be_unsized, mut is_shown) = (false, false);
    for bound in bounds.clone() {
        let TypeParamBound::Trait(bound) = bound else { continue };
        let mirror = of_bound(&bound.path);
        may_be_unsized |= matches!(bound.modifier, TraitBoundModifier::Maybe(_));
        is_shown |= mirror.as_ref().is_some_and(|path| last_name(path) == "Receive");
        bounds.extend(mirror.map(|path| TypeParamBound::Trait(TraitBound { path, ..bound })));
    }
    if may_be_unsized && is_shown {
        bounds.push(parse_quote!(::guanaco::__private::Pointee));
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

    fn visit_constraint_mut(&mut self, node: &mut Constraint) {
        add_to(&mut node.bounds);
    }

    fn visit_type_impl_trait_mut(&mut self, node: &mut TypeImplTrait) {
        add_to(&mut node.bounds);
    }
}
