//! Calls of the inherent methods of numbers, such as `abs`. If a user's trait has a method of the
//! same name, rustc prefers the inherent one. But both twins are in traits, where neither is
//! preferred, so the number's twin needs help to win too.

use crate::{names::Form, twin};
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::*;

const OF_FLOATS: &str = "abs signum copysign min max clamp mul_add floor ceil round trunc fract \
    recip sqrt cbrt hypot powi powf exp exp2 exp_m1 ln log log2 log10 ln_1p \
    sin cos tan sin_cos asin acos atan atan2 sinh cosh tanh asinh acosh atanh \
    to_degrees to_radians is_nan is_finite is_infinite is_sign_negative is_sign_positive to_bits";

const OF_INTEGERS: &str = "wrapping_add wrapping_sub wrapping_mul wrapping_neg \
    checked_add checked_sub checked_mul checked_div saturating_add saturating_sub saturating_mul \
    overflowing_add overflowing_sub overflowing_mul pow abs_diff div_euclid rem_euclid \
    rotate_left rotate_right count_ones leading_zeros trailing_zeros swap_bytes reverse_bits";

const OF_SIGNED: &str = "abs signum";

fn is_in(list: &str, method: &Ident) -> bool {
    list.split_whitespace().any(|name| method == name)
}

pub fn is_inherent(method: &Ident) -> bool {
    is_in(OF_FLOATS, method) || is_in(OF_INTEGERS, method)
}

/// The trait that has the twin of `owner::method`, if that is one of these.
pub fn twin_trait(owner: &Ident, method: &Ident) -> Option<TokenStream> {
    let name = match owner.to_string().as_str() {
        // Both num-traits' `Float` and a type alias of that name mean the same functions.
        "f32" | "f64" | "Float" if is_in(OF_FLOATS, method) => quote!(RealTwin),
        "Real" if is_in("erf erfc gamma ln_gamma rsqrt remainder", method) => quote!(RealTwin),
        "i8" | "i16" | "i32" | "i64" | "isize" if is_in(OF_SIGNED, method) => quote!(SignedTwin),
        "u8" | "u16" | "u32" | "u64" | "usize" | "i8" | "i16" | "i32" | "i64" | "isize"
            if is_in(OF_INTEGERS, method) =>
        {
            quote!(IntegerTwin)
        }
        "NumCast" => quote!(NumCastTwin),
        _ => return None,
    };
    Some(quote!(::guanaco::__private::numbers::#name))
}

/// `#[builtin(inherent)]`: a trait for `Inherent<T>` that hands on these twins of `item` for `T`.
pub fn forwarding(item: &ItemTrait) -> TokenStream {
    let (name, forwarding) = (&item.ident, format_ident!("Inherent{}", item.ident));
    let methods = item.items.iter().filter_map(|member| match member {
        TraitItem::Fn(f) if is_inherent(&f.sig.ident) => Some(&f.sig),
        _ => None,
    });
    let methods = methods.map(|original| {
        let (twin, Signature { inputs, output, .. }) =
            (Form::Twin.of_method(&original.ident), twin::signature(original).0);
        let arguments = (1..inputs.len()).map(twin::parameter);
        let signature = for_number(quote!((#inputs) #output));
        quote!(fn #twin #signature {
            <T as #name>::#twin(::guanaco::__private::never::<T>() #(, #arguments)*)
        })
    });
    quote!(#[allow(non_snake_case)] pub trait #forwarding<T: #name>: Sized { #(#methods)* })
}

/// Writes `T` for `Self`.
fn for_number(tokens: TokenStream) -> TokenStream {
    let replaced = tokens.into_iter().map(|token| match token {
        TokenTree::Ident(name) if name == "Self" => quote!(T),
        TokenTree::Group(group) => {
            Group::new(group.delimiter(), for_number(group.stream())).into_token_stream()
        }
        other => other.into(),
    });
    replaced.collect()
}
