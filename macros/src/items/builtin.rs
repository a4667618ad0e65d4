//! `#[builtin]`: twins with no original. A body says what the real function of that name does.
//!
//! A body that is just `intrinsic!(value)` names an operation that the compiler knows.

use super::device;
use crate::{
    guards::hiding,
    names::{hidden, last_name},
    twin::{self, Forms, Original},
};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::*;

pub fn expand(item: Item) -> Result<TokenStream> {
    match item {
        Item::Fn(item) => {
            // Other twins name this function, so it must exist. None runs it.
            let ItemFn { attrs, vis, sig, block } = &item;
            let namesake = device::namesake_of(&item, forms(sig, block, None)?);
            Ok(
                quote!(#(#attrs)* #[allow(warnings)] #vis #sig { ::guanaco::__private::never() } #namesake),
            )
        }
        Item::Impl(mut item) => {
            let can_ask = item
                .items
                .iter()
                .any(|member| matches!(member, ImplItem::Fn(f) if is_hider(&f.sig)));
            let of = item.trait_.as_ref().filter(|_| can_ask).map(|of| of.1.to_token_stream());
            for member in &mut item.items {
                if let ImplItem::Fn(f) = member
                    && !is_hider(&f.sig)
                {
                    let forms = forms(&f.sig, &f.block, of.as_ref())?;
                    *member = ImplItem::Verbatim(forms.members(&f.attrs, &f.vis));
                }
            }
            Ok(item.into_token_stream())
        }
        Item::Trait(mut item) => {
            let can_ask = item
                .items
                .iter()
                .any(|member| matches!(member, TraitItem::Fn(f) if is_hider(&f.sig)));
            let (name, generics) = (&item.ident, item.generics.split_for_impl().1);
            let of = can_ask.then(|| quote!(#name #generics));
            for member in &mut item.items {
                if let TraitItem::Fn(f) = member
                    && !is_hider(&f.sig)
                {
                    *member = TraitItem::Verbatim(match &f.default {
                        Some(block) => forms(&f.sig, block, of.as_ref())?
                            .members(&f.attrs, &Visibility::Inherited),
                        None => {
                            let (sig, _) = twin::signature(&f.sig);
                            quote!(#[doc(hidden)] #[allow(non_snake_case)] #sig;)
                        }
                    });
                }
            }
            Ok(item.into_token_stream())
        }
        other => Err(Error::new_spanned(other, "#[builtin] marks a function, impl or trait")),
    }
}

/// `#[builtin(extension)]`: the inherent methods of another crate's type, as an `impl` that also
/// declares its trait. The trait has the impl's generics.
pub fn extension(item: ItemImpl) -> Result<TokenStream> {
    let Some((_, name, _)) = &item.trait_ else {
        return Err(Error::new_spanned(item.self_ty, "name the extension's trait"));
    };
    let (name, generics) = (last_name(name), &item.generics);
    let sized = (!matches!(*item.self_ty, Type::Slice(_))).then(|| quote!(: Sized));
    let methods = item.items.iter().filter_map(|member| match member {
        ImplItem::Fn(f) => Some(&f.sig),
        _ => None,
    });
    let declaration = expand(parse_quote!(pub trait #name #generics #sized { #(#methods;)* }))?;
    let implementation = expand(item.into())?;
    Ok(quote!(#declaration #implementation))
}

/// `#[builtin(own)]`: inherent methods that only twins call.
pub fn own(item: ItemImpl) -> Result<TokenStream> {
    let (twins, mut originals) = (expand(item.clone().into())?, item);
    for member in &mut originals.items {
        if let ImplItem::Fn(f) = member {
            f.block = parse_quote!({ ::guanaco::__private::never() });
        }
    }
    Ok(quote!(#[allow(warnings)] #originals #twins))
}

/// The one function that stays as it is: see [`hiding::inherited`].
fn is_hider(sig: &Signature) -> bool {
    sig.ident == "__hider"
}

/// `of` is the trait that says whether an inherent method hides this one.
fn forms(sig: &Signature, block: &Block, of: Option<&TokenStream>) -> Result<Forms> {
    match block.stmts.as_slice() {
        [Stmt::Expr(Expr::Macro(ExprMacro { mac, .. }), None)]
            if mac.path.is_ident("intrinsic") =>
        {
            let (log, intrinsic) = (hidden("log"), &mac.tokens);
            let description = quote!(#log.intrinsic(#intrinsic););
            Ok(Forms {
                twin: twin::describing(sig, &Original::Builtin, &description),
                resumable: None,
                bounded: None,
            })
        }
        _ => {
            let check = of.map(|of| hiding::ask(of, &sig.ident));
            twin::forms(sig, block, &Original::Builtin, &quote!(#check))
        }
    }
}
