//! The macros of guanaco. Use them through the `guanaco` crate, which documents them.
//!
//! A macro sees only tokens, but translating a function takes its types and callees. So a marked
//! function stays as it is and gains a *twin*: a hidden function with the same expressions, in
//! which rustc infers the types and resolves the names. The twin is never run. Its result type
//! holds a *describer*, a closure that reports what rustc found. "Twins" in `docs/architecture.md`
//! explains the scheme and its words.

mod guards;
mod items;
mod names;
mod twin;

use guards::nesting;
use items::{builtin, device, element, group, inline, kernel, soa};
use proc_macro::TokenStream;
use syn::{Error, parse_macro_input, visit::Visit};
use twin::{numbers, routing};

#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    let original = item.clone();
    let item = nesting::parse(item.into(), |depth, item| depth.visit_item_fn(item));
    keep_on_error(original, item.and_then(|item| kernel::attribute(options.into(), item)))
}

#[proc_macro]
pub fn inline_kernel(input: TokenStream) -> TokenStream {
    let inline = nesting::parse(input.into(), |depth, inline::Inline(_, closure)| {
        depth.visit_expr_closure(closure)
    });
    inline.and_then(inline::expand).unwrap_or_else(Error::into_compile_error).into()
}

#[proc_macro_attribute]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    let original = item.clone();
    let item = nesting::parse(item.into(), |depth, item| depth.visit_item(item));
    keep_on_error(original, item.and_then(|item| device::expand(options.into(), item)))
}

#[proc_macro_derive(Element, attributes(guanaco_derives))]
pub fn element(item: TokenStream) -> TokenStream {
    element::expand(&parse_macro_input!(item)).unwrap_or_else(Error::into_compile_error).into()
}

#[proc_macro_derive(Group, attributes(guanaco_derives))]
pub fn group(item: TokenStream) -> TokenStream {
    group::expand(&parse_macro_input!(item)).unwrap_or_else(Error::into_compile_error).into()
}

#[proc_macro_derive(Soa, attributes(soa))]
pub fn soa(item: TokenStream) -> TokenStream {
    soa::expand(&parse_macro_input!(item)).unwrap_or_else(Error::into_compile_error).into()
}

/// For guanaco's own use: gives twins to functions that are defined elsewhere, such as in `core`.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn builtin(options: TokenStream, item: TokenStream) -> TokenStream {
    let expanded = match options.to_string().as_str() {
        "extension" => builtin::extension(parse_macro_input!(item)),
        "own" => builtin::own(parse_macro_input!(item)),
        "routed" => Ok(routing::extension(parse_macro_input!(item))),
        "inherent" => {
            let item = parse_macro_input!(item);
            let forwarding = numbers::forwarding(&item);
            builtin::expand(item.into()).map(|twins| quote::quote!(#twins #forwarding))
        }
        _ => builtin::expand(parse_macro_input!(item)),
    };
    expanded.unwrap_or_else(Error::into_compile_error).into()
}

/// The path of a free function's twin. Where there is none, rustc's error names this macro.
#[doc(hidden)]
#[proc_macro]
pub fn mark_this_function_with_the_device_attribute(path: TokenStream) -> TokenStream {
    let mut path: syn::ExprPath = parse_macro_input!(path);
    let name = &mut path.path.segments.last_mut().expect("a path has a segment").ident;
    name.set_span(proc_macro2::Span::mixed_site().located_at(name.span()));
    quote::ToTokens::into_token_stream(names::Form::Twin.of_path(&path)).into()
}

/// For guanaco's own use: the path of a function's twin.
#[doc(hidden)]
#[proc_macro]
pub fn twin_of(path: TokenStream) -> TokenStream {
    quote::ToTokens::into_token_stream(names::Form::Twin.of_path(&parse_macro_input!(path))).into()
}

/// A refused item is kept, so that its users report no errors of their own.
fn keep_on_error(
    mut original: TokenStream,
    expanded: syn::Result<proc_macro2::TokenStream>,
) -> TokenStream {
    expanded.map(TokenStream::from).unwrap_or_else(|error| {
        original.extend(TokenStream::from(error.into_compile_error()));
        original
    })
}
