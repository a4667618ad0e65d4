//! Makes a call of an unmarked function fail with an error that says so.
//!
//! A marked function's twin lives in a type with the function's name. For an unmarked function
//! there is no such type, and rustc would complain of a missing module or crate. So we import the
//! name beside a glob of fallback types. An import covers only the namespaces that its item has, so
//! if there is no type, the fallback is found and words the error:
//!
//! ```text
//! helper::twin   =>   { use hints::own::*; use helper as __Callee; __Callee::twin }
//! ```
//!
//! Both mean the same for a marked function. An import must not be ambiguous, though, so the second is
//! only for a function that the source shows to be unmarked, or to be another crate's.

use super::{origins, survey};
use crate::names::{Form, is_in_guanaco, last_name, locate, names_a_method};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{ext::IdentExt, *};

/// The `form` of the function at `path`, if that is a free one which may have none.
pub fn form_of(path: &ExprPath, form: Form) -> Option<TokenStream> {
    let (mut import, name) = (path.path.clone(), last_name(&path.path));
    let generics = std::mem::take(&mut import.segments.last_mut()?.arguments);
    if names_a_method(path) || import.segments.iter().any(|own| !own.arguments.is_none()) {
        return None;
    }
    let (hints, form) = (hints_for(&import)?, form.of_function(name.span()));
    let [callee, member] = [quote!(__Callee), quote!(::#form)].map(|own| locate(own, name.span()));
    let found = match generics {
        PathArguments::None => quote!(#callee #member),
        // The stand-in takes none, so its own error has to come first.
        _ => quote!(::guanaco::__private::hints::same(#callee #member, #callee #generics #member)),
    };
    Some(quote!(({ use ::guanaco::__private::hints::#hints::*; use #import as #callee; #found })))
}

/// The module whose stand-in has the advice that suits the function.
fn hints_for(path: &Path) -> Option<TokenStream> {
    let (name, root) = (last_name(path), &path.segments[0].ident);
    if is_in_guanaco() {
        return None;
    }
    let words = Vec::from_iter(path.segments.iter().map(|own| own.ident.unraw().to_string()));
    let is_of_std = root == "std" || root == "core" || origins::module_of_core(name).is_some();
    survey::ask(name, |survey| {
        let file = name.span().unwrap().local_file();
        let is_foreign = is_of_std || !survey.exporters(&words, file).is_empty();
        match survey.may_be_marked.get(&words[words.len() - 1]) {
            _ if is_foreign && words.len() > 1 => Some(quote!(foreign)),
            Some(true) => None,
            Some(false) => Some(quote!(own)),
            None => is_foreign.then(|| quote!(foreign)),
        }
    })
}
