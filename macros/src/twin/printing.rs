//! Replaces `print!` and `println!` in the code that a CPU runs. std's versions take the lock of
//! standard output, and would deadlock if the thread that waits for the kernel held it.

use crate::names::last_name;
use quote::{quote, quote_spanned};
use syn::{spanned::Spanned, visit_mut::VisitMut, *};

/// Apply it after the twin is made, which has refused any macro of these names but std's.
pub struct Redirect;

fn call(mac: &Macro) -> Option<Expr> {
    let end = match last_name(&mac.path).to_string().as_str() {
        "print" => "",
        "println" => "\n",
        _ => return None,
    };
    let message = if mac.tokens.is_empty() { quote!("") } else { mac.tokens.clone() };
    let message = quote_spanned!(mac.path.span()=> ::core::format_args!(#message));
    Some(Expr::Verbatim(quote!(::guanaco::__private::print(#message, #end))))
}

impl VisitMut for Redirect {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::Macro(ExprMacro { mac, .. }) = expr
            && let Some(call) = call(mac)
        {
            *expr = call;
        }
    }

    fn visit_stmt_mut(&mut self, stmt: &mut Stmt) {
        match stmt {
            Stmt::Macro(StmtMacro { attrs, mac, .. }) => {
                if let Some(call) = call(mac) {
                    let call = Expr::Verbatim(quote!(#(#attrs)* #call));
                    *stmt = Stmt::Expr(call, Some(Default::default()));
                }
            }
            // A mark of its own has yet to make its twin, from the macros as they were written.
            Stmt::Item(
                Item::Fn(ItemFn { attrs, .. })
                | Item::Impl(ItemImpl { attrs, .. })
                | Item::Trait(ItemTrait { attrs, .. }),
            ) if attrs.iter().any(is_mark) => {}
            _ => visit_mut::visit_stmt_mut(self, stmt),
        }
    }
}

pub fn is_mark(attr: &Attribute) -> bool {
    ["device", "kernel"].iter().any(|mark| last_name(attr.path()) == mark)
}
