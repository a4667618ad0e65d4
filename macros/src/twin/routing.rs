//! Sends the host's calls of `exp` and the rest to guanaco's own, which devices run too.
//!
//! The macros know no types, so they rename every call of such a name. Numbers have methods of the new
//! names, in `src/library/routes.rs`, and a marked method of the user's gains one that calls it.
//!
//! ```text
//! T::exp          =>   T::exp__routed
//! (a * b).exp()   =>   Value(a * b).__receiver().exp__routed()
//! x.exp()         =>   match Route::IF_TAKEN {
//!                          Some(route) => Place(&x).__receiver(route).exp__routed(),
//!                          None => x.exp(),
//!                      }
//! ```
//!
//! `__receiver` wraps a float in a type of ours. Without that, the call would be ambiguous if a
//! user's trait had `exp` too. A variable or field can be wrapped only if it is a number, so for
//! those the type chooses an arm of the `match`.

use super::{
    Generated, body::matches_arguments, generic_arguments, mirror, parameter, printing::is_mark,
};
use crate::names::{bare, hidden, last_name, mentions, names_a_method};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{punctuated::Punctuated, visit_mut::VisitMut, *};

/// The methods of floats and of `Complex`, by the number of their arguments.
const METHODS: [&str; 2] = [
    "exp exp2 exp_m1 ln log2 log10 ln_1p cbrt sin cos sin_cos tan asin acos atan \
    sinh cosh tanh asinh acosh atanh sqrt norm arg to_polar finv",
    "powf powi log hypot atan2 powc expf fdiv min max",
];
const CONSTRUCTORS: &str = "cis from_polar";
/// Their `min` and `max` leave no choice, and a path to them has no new name.
const NO_FLOATS: &str = "Ord Iterator f16 bf16";
/// These methods of slices keep ties in order, as a device does. Their receivers need no wrapping.
const SORTS: &str = "sort_unstable sort_unstable_by sort_unstable_by_key \
    select_nth_unstable select_nth_unstable_by";

/// How often one expression may be doubled. Beyond that a place must be a number.
const MAX_DOUBLINGS: u32 = 6;

fn is_in(list: &str, name: &Ident) -> bool {
    list.split_whitespace().any(|own| name == own)
}

fn is_routed(name: &Ident) -> bool {
    METHODS.iter().chain(&[CONSTRUCTORS, SORTS]).any(|list| is_in(list, name))
}

fn routed(name: &Ident) -> Ident {
    format_ident!("{name}__routed", span = name.span())
}

/// Apply it after the twin is made, and before prints are redirected.
pub fn route(sig: &Signature, block: &mut Block) {
    let mut router = Router::default();
    // A `const fn` can call none of the numbers' methods.
    if sig.constness.is_none() {
        router.visit_block_mut(block);
    }
    if router.calls > 0 {
        let import = parse_quote!(
            #[allow(unused_imports)]
            use ::guanaco::__private::routes::traits::*;
        );
        block.stmts.insert(0, import);
    }
}

/// The method of the new name that calls `original`, if `sig` needs one.
pub fn forwarder(sig: &Signature, original: &TokenStream) -> Option<Generated> {
    let mut sig = is_routed(&sig.ident).then(|| sig.clone())?;
    (sig.ident, sig.constness) = (routed(&sig.ident), None);
    let arguments = sig.inputs.iter_mut().enumerate().map(|(position, input)| match input {
        FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
        FnArg::Typed(typed) => {
            let name = parameter(position);
            *typed.pat = parse_quote!(#name);
            name.into_token_stream()
        }
    });
    let (arguments, generics) = (Vec::from_iter(arguments), generic_arguments(&sig.generics));
    let body = quote!(#original::<#(#generics),*>(#(#arguments),*));
    Some(Generated { sig, body })
}

pub fn inherent_forwarder(f: &ImplItemFn) -> Option<TokenStream> {
    let name = &f.sig.ident;
    Some(forwarder(&f.sig, &quote!(Self::#name))?.member(&f.attrs, &f.vis))
}

/// Gives an inherent impl the forwarders of the methods that have no mark of their own.
pub fn add_forwarders(item: &mut ItemImpl) {
    let forwarders = item.items.iter().filter_map(|member| match member {
        ImplItem::Fn(f) if item.trait_.is_none() && !f.attrs.iter().any(is_mark) => {
            inherent_forwarder(f).map(ImplItem::Verbatim)
        }
        _ => None,
    });
    item.items.extend(Vec::from_iter(forwarders));
}

/// `#[builtin(routed)]`: an `impl` of the trait that it declares, for the host and with the new names.
pub fn extension(mut item: ItemImpl) -> TokenStream {
    let mut signatures = Vec::new();
    for member in &mut item.items {
        if let ImplItem::Fn(f) = member {
            route(&f.sig, &mut f.block);
            f.sig.ident = routed(&f.sig.ident);
            f.attrs.push(parse_quote!(#[inline]));
            signatures.push(f.sig.clone());
        }
    }
    let (name, generics) = (item.trait_.as_ref().map(|of| last_name(&of.1)), &item.generics);
    quote! {
        #[allow(non_snake_case)] pub trait #name #generics: Sized { #(#signatures;)* }
        #[allow(non_snake_case)] #item
    }
}

#[derive(Default)]
struct Router {
    calls: usize,
    /// The most doublings in the expression that is being visited.
    doublings: u32,
}

impl Router {
    fn method(&mut self, call: &ExprMethodCall) -> Option<Expr> {
        let ExprMethodCall { method, args, turbofish, .. } = call;
        if is_in(SORTS, method) {
            return Some(ExprMethodCall { method: routed(method), ..call.clone() }.into());
        }
        let takes_closure = args.iter().any(|arg| matches!(bare(arg), Expr::Closure(_)));
        if !is_in(METHODS.get(args.len())?, method) || turbofish.is_some() || takes_closure {
            return None;
        }
        let (routes, route) = (quote!(::guanaco::__private::routes), hidden("route"));
        let (receiver, method) = (bare(&call.receiver), routed(method));
        let is_place = matches!(
            receiver,
            Expr::Path(_)
                | Expr::Field(_)
                | Expr::Index(_)
                | Expr::Unary(ExprUnary { op: UnOp::Deref(_), .. })
        );
        Some(if !is_place {
            parse_quote!(#routes::Value(#receiver).__receiver().#method(#args))
        } else if self.doublings == MAX_DOUBLINGS {
            parse_quote!(#routes::Place(&#receiver).__receiver(#routes::Routed).#method(#args))
        } else {
            self.doublings += 1;
            parse_quote!((match #routes::Route::IF_TAKEN {
                ::core::option::Option::Some(#route) => #routes::Place(&#receiver).__receiver(#route).#method(#args),
                ::core::option::Option::None => #call,
            }))
        })
    }
}

fn function(path: &ExprPath) -> Option<Expr> {
    let name = last_name(&path.path);
    if !is_routed(name) || !names_a_method(path) {
        return None;
    }
    let owner = path.path.segments.iter().nth_back(1);
    if owner.is_some_and(|owner| is_in(NO_FLOATS, &owner.ident)) {
        return None;
    }
    let (routes, method) = (quote!(::guanaco::__private::routes), routed(name));
    if mentions(mirror::twin_of(path), "RealTwin") {
        return Some(parse_quote!(#routes::instead(#path, #routes::FloatRoutes::#method)));
    }
    let mut path = path.clone();
    path.path.segments.last_mut()?.ident = method;
    Some(path.into())
}

impl VisitMut for Router {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let beside = std::mem::take(&mut self.doublings);
        visit_mut::visit_expr_mut(self, expr);
        let routed = match expr {
            Expr::MethodCall(call) => self.method(call),
            Expr::Path(path) => function(path),
            _ => None,
        };
        if let Some(routed) = routed {
            (*expr, self.calls) = (routed, self.calls + 1);
        }
        self.doublings = self.doublings.max(beside);
    }

    /// The twin has refused any macro but std's.
    fn visit_macro_mut(&mut self, mac: &mut Macro) {
        let (name, earlier) = (last_name(&mac.path).to_string(), self.calls);
        let tokens = if name == "matches" {
            let Ok((mut value, mut arm)) = mac.parse_body_with(matches_arguments) else { return };
            self.visit_expr_mut(&mut value);
            self.visit_arm_mut(&mut arm);
            let (pattern, guard) = (arm.pat, arm.guard.map(|(_, guard)| quote!(if #guard)));
            quote!(#value, #pattern #guard)
        } else {
            let list = Punctuated::<Expr, Token![,]>::parse_terminated;
            let Ok(mut args) = mac.parse_body_with(list) else { return };
            args.iter_mut().for_each(|arg| self.visit_expr_mut(arg));
            match (name.as_str(), args.len(), &mac.tokens) {
                // The message shows the condition as it was written.
                ("assert" | "debug_assert", 1, written) => {
                    let condition = &args[0];
                    quote!(#condition, "assertion failed: {}", ::core::stringify!(#written))
                }
                _ => args.into_token_stream(),
            }
        };
        if self.calls > earlier {
            mac.tokens = tokens;
        }
    }

    /// An item with a mark of its own is routed by that.
    fn visit_item_mut(&mut self, item: &mut Item) {
        match item {
            Item::Fn(f) if !f.attrs.iter().any(is_mark) => route(&f.sig, &mut f.block),
            Item::Impl(item) if !item.attrs.iter().any(is_mark) => {
                for member in &mut item.items {
                    if let ImplItem::Fn(f) = member
                        && !f.attrs.iter().any(is_mark)
                    {
                        route(&f.sig, &mut f.block);
                    }
                }
                add_forwarders(item);
            }
            _ => {}
        }
    }

    fn visit_expr_const_mut(&mut self, _: &mut ExprConst) {}

    fn visit_expr_repeat_mut(&mut self, repeat: &mut ExprRepeat) {
        self.visit_expr_mut(&mut repeat.expr);
    }

    fn visit_generic_argument_mut(&mut self, _: &mut GenericArgument) {}

    fn visit_type_mut(&mut self, _: &mut Type) {}
}
