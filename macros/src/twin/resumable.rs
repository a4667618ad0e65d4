//! The form of a function that a CPU runs in a block kernel: a future that yields at each barrier.

use super::{Generated, opaque_result, printing::Redirect, result_type, routing};
use crate::{
    guards::unmarked,
    names::{Form, bare_type, last_name},
};
use quote::quote;
use std::collections::HashMap;
use syn::{visit_mut::VisitMut, *};

/// The calls of a body that involve its `Thread`, by the address of their node.
pub type ThreadCalls = HashMap<*const Expr, ThreadCall>;

#[derive(Clone, Copy)]
pub enum ThreadCall {
    /// It may wait at a barrier.
    Suspends,
    /// It is `Thread::shared`, which must know its call site.
    DeclaresShared,
}

/// Whether `ty` is spelled as a `Thread` or a reference to one.
pub fn is_thread(ty: &Type) -> bool {
    match bare_type(ty) {
        Type::Reference(reference) => is_thread(&reference.elem),
        Type::Path(path) => last_name(&path.path) == "Thread",
        _ => false,
    }
}

pub fn takes_thread(sig: &Signature) -> bool {
    sig.inputs.iter().any(|input| matches!(input, FnArg::Typed(typed) if is_thread(&typed.ty)))
}

/// `block` must be the very one that `calls` points into.
pub fn rewrite(sig: &Signature, block: &mut Block, calls: &ThreadCalls) {
    Rewrite(calls).visit_block_mut(block);
    routing::route(sig, block);
    Redirect.visit_block_mut(block);
}

/// A function around what [`rewrite`] makes.
pub fn form(sig: &Signature, block: &mut Block, calls: &ThreadCalls) -> Generated {
    rewrite(sig, block, calls);
    let (result, is_opaque) = (result_type(sig), opaque_result(sig).is_some());
    let sig = Signature {
        ident: Form::Resumable.of_method(&sig.ident),
        constness: None,
        output: parse_quote!(-> impl ::core::future::Future<Output = #result>),
        ..sig.clone()
    };
    // The dead `return` gives the block its type, so that the body's results are coerced to it.
    let typed =
        (!is_opaque).then(|| quote!(if false { return ::guanaco::__private::never::<#result>(); }));
    let body = quote!(::core::convert::identity(#[cfg_attr(not(debug_assertions), inline(always))] async move { #typed #block }));
    Generated { sig, body }
}

struct Rewrite<'a>(&'a ThreadCalls);

impl VisitMut for Rewrite<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let call = self.0.get(&(&raw const *expr)).copied();
        visit_mut::visit_expr_mut(self, expr);
        match (call, &mut *expr) {
            (Some(ThreadCall::DeclaresShared), Expr::MethodCall(call)) => {
                call.method = Ident::new("__shared_at", call.method.span());
                call.args.push(Expr::Verbatim(quote!({
                    static SITE: u8 = 0;
                    &SITE
                })));
            }
            (Some(ThreadCall::Suspends), Expr::MethodCall(call)) => {
                call.method = Form::Resumable.of_method(&call.method);
                *expr = parse_quote!(#call.await);
            }
            (Some(ThreadCall::Suspends), Expr::Call(call)) => {
                if let Expr::Path(path) = crate::names::bare(&call.func) {
                    *call.func = unmarked::form_of(path, Form::Resumable)
                        .map_or_else(|| Form::Resumable.of_path(path).into(), Expr::Verbatim);
                }
                *expr = parse_quote!(#call.await);
            }
            _ => {}
        }
    }
}
