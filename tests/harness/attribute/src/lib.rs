//! The `#[test]` of the crate `harness`.

use proc_macro::TokenStream;
use quote::quote;
use syn::{Attribute, ItemFn, LitStr, Meta, parse_macro_input};

/// Registers a test. Like Rust's own, it heeds `#[ignore]` and `#[should_panic]`.
#[proc_macro_attribute]
pub fn test(_: TokenStream, item: TokenStream) -> TokenStream {
    register(parse_macro_input!(item)).unwrap_or_else(|error| error.into_compile_error().into())
}

fn register(mut function: ItemFn) -> syn::Result<TokenStream> {
    let mut take = |name| function.attrs.extract_if(.., |own| own.path().is_ident(name)).last();
    let is_ignored = take("ignore").is_some();
    let panic = take("should_panic").map(expected_words).transpose()?;
    let panic = panic.map_or(quote!(None), |words| quote!(Some(#words)));
    let name = &function.sig.ident;
    let registered = quote! {
        #function

        ::harness::submit!(::harness::Test {
            path: concat!(module_path!(), "::", stringify!(#name)),
            body: || ::harness::Outcome::into_result(#name()),
            is_ignored: #is_ignored,
            panic: #panic,
        });
    };
    Ok(registered.into())
}

fn expected_words(should_panic: Attribute) -> syn::Result<String> {
    let mut words = String::new();
    if !matches!(should_panic.meta, Meta::Path(_)) {
        should_panic.parse_nested_meta(|expected| {
            words = expected.value()?.parse::<LitStr>()?.value();
            Ok(())
        })?;
    }
    Ok(words)
}
