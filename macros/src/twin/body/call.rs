//! Everything that runs another function: calls, operators and indexing. Also assignments,
//! which share their rules.

use super::{
    Node, Translator, at, expr::Access, pattern::variant_name, refusal, slots::declare, unzip,
};
use crate::{
    guards::{hiding, origins},
    names::{
        Form, bare, hidden, is_all_capitals, is_capitalised, is_guarded, is_in_guanaco, last_name,
        locate, member_name, mentions,
    },
    twin::{mirror, numbers, resumable::ThreadCall},
};
use proc_macro2::{Literal, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{ext::IdentExt, spanned::Spanned, visit::Visit, *};

/// The methods of `Thread` that wait for the other threads of the block.
const BARRIERS: [&str; 7] = [
    "sync",
    "sync_count",
    "sync_and",
    "sync_or",
    "block_reduce",
    "block_inclusive_scan",
    "block_exclusive_scan",
];

enum Operator {
    ByValue(&'static str),
    Comparison(&'static str),
    Assignment(&'static str),
    Lazy(TokenStream),
}

fn operator(op: BinOp) -> Option<Operator> {
    use {BinOp as B, Operator::*};
    Some(match op {
        B::Add(_) => ByValue("add"),
        B::Sub(_) => ByValue("sub"),
        B::Mul(_) => ByValue("mul"),
        B::Div(_) => ByValue("div"),
        B::Rem(_) => ByValue("rem"),
        B::BitAnd(_) => ByValue("bitand"),
        B::BitOr(_) => ByValue("bitor"),
        B::BitXor(_) => ByValue("bitxor"),
        B::Shl(_) => ByValue("shl"),
        B::Shr(_) => ByValue("shr"),
        B::Eq(_) => Comparison("eq"),
        B::Ne(_) => Comparison("ne"),
        B::Lt(_) => Comparison("lt"),
        B::Le(_) => Comparison("le"),
        B::Gt(_) => Comparison("gt"),
        B::Ge(_) => Comparison("ge"),
        B::AddAssign(_) => Assignment("add_assign"),
        B::SubAssign(_) => Assignment("sub_assign"),
        B::MulAssign(_) => Assignment("mul_assign"),
        B::DivAssign(_) => Assignment("div_assign"),
        B::RemAssign(_) => Assignment("rem_assign"),
        B::BitAndAssign(_) => Assignment("bitand_assign"),
        B::BitOrAssign(_) => Assignment("bitor_assign"),
        B::BitXorAssign(_) => Assignment("bitxor_assign"),
        B::ShlAssign(_) => Assignment("shl_assign"),
        B::ShrAssign(_) => Assignment("shr_assign"),
        B::And(_) => Lazy(quote!(And)),
        B::Or(_) => Lazy(quote!(Or)),
        _ => return None,
    })
}

/// Whether evaluating `expr` could change a variable.
fn may_have_effects(expr: &Expr) -> bool {
    struct Search(bool);
    impl Visit<'_> for Search {
        fn visit_expr(&mut self, expr: &Expr) {
            let assigns = matches!(expr, Expr::Binary(e) if matches!(operator(e.op), Some(Operator::Assignment(_))));
            self.0 |= assigns
                || matches!(
                    expr,
                    Expr::Call(_)
                        | Expr::MethodCall(_)
                        | Expr::Assign(_)
                        | Expr::Block(_)
                        | Expr::Macro(_)
                );
            visit::visit_expr(self, expr);
        }
    }
    let mut search = Search(false);
    search.visit_expr(expr);
    search.0
}

/// Whether the index may change the variable that it is applied to.
fn may_change_base(index: &ExprIndex) -> bool {
    let wholes = std::iter::successors(Some(bare(&index.expr)), |place| match place {
        Expr::Field(ExprField { base: whole, .. })
        | Expr::Index(ExprIndex { expr: whole, .. })
        | Expr::Unary(ExprUnary { expr: whole, .. }) => Some(bare(whole)),
        _ => None,
    });
    may_have_effects(&index.index)
        && matches!(wholes.last(), Some(Expr::Path(root)) if mentions(&index.index, &last_name(&root.path).to_string()))
}

/// Whether an argument assigns to the callee, or to what that is a field of.
fn assigns_to(call: &ExprCall) -> bool {
    struct Search<'a> {
        callee: &'a Expr,
        is_found: bool,
    }
    impl Visit<'_> for Search<'_> {
        fn visit_expr_assign(&mut self, assign: &ExprAssign) {
            let mut wholes = std::iter::successors(Some(bare(self.callee)), |place| match place {
                Expr::Field(field) => Some(bare(&field.base)),
                _ => None,
            });
            let target = &assign.left;
            self.is_found |=
                wholes.any(|whole| quote!(#whole).to_string() == quote!(#target).to_string());
            visit::visit_expr_assign(self, assign);
        }
    }
    let mut search = Search { callee: &call.func, is_found: false };
    call.args.iter().for_each(|arg| search.visit_expr(arg));
    search.is_found
}

/// Makes a wrong kind of index, or an assignment to a cell, give the error that
/// `src/library/hints.rs` words.
fn with_hint(key: Node, base: &Ident, index: &ExprIndex, access: Access) -> Node {
    let is_plain = access != Access::Write && matches!(bare(&index.index), Expr::Lit(_));
    if is_plain || is_in_guanaco() {
        return key;
    }
    let span = at(index.bracket_token.span.join());
    let (kind, Node { copy, tree, .. }) =
        (if access == Access::Write { "Written" } else { "Indexed" }, key);
    let kind = Ident::new(kind, span);
    Node::new(
        quote_spanned!(span=> ::guanaco::__private::hints::#kind { 0: #base, 1: #copy }.__key()),
        tree,
    )
}

impl Translator {
    /// A function as a value. Unifying the two signatures gives its twin the generic arguments.
    pub(super) fn function(&mut self, path: &ExprPath) -> Node {
        let (mut node, twin) = (Node::new(quote!(#path), quote!()), mirror::twin_of(path));
        let slot = self.watch_place(&mut node, path.span());
        let site = self.lookup(path.span(), "path", quote!(#slot, #twin));
        Node { tree: quote!(E::Function(#site)), ..node }
    }

    /// Whether `expr` is the function's `Thread` parameter, or a reference to it.
    fn is_thread(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Reference(ExprReference { expr, .. })
            | Expr::Unary(ExprUnary { op: UnOp::Deref(_), expr, .. }) => self.is_thread(expr),
            Expr::Path(path) => {
                path.path.get_ident().is_some_and(|name| self.scope.is_thread(name))
            }
            _ => false,
        }
    }

    /// Notes a call that the resumable form rewrites, and returns whether it does.
    fn thread_call(&mut self, node: &Expr, call: Option<ThreadCall>) -> bool {
        let call = call.filter(|_| !self.cannot_suspend);
        self.thread_calls.extend(call.map(|call| (&raw const *node, call)));
        call.is_some()
    }

    pub(super) fn call(&mut self, call: &ExprCall, node: &Expr) -> Result<Node> {
        let Some(path) = self.item_path(&call.func) else { return self.closure_call(call) };
        let name = last_name(&path.path);
        self.note_outsider(path, !matches!(*call.func, Expr::Paren(_)));
        // `T::PI()` is a function, as no constructor is called with nothing.
        let is_nullary = is_all_capitals(name) && call.args.is_empty();
        if is_capitalised(name) && !is_nullary && !origins::is_function(name) {
            return self.tuple_constructor(path, call);
        }
        let (copies, trees) =
            unzip(call.args.iter().map(|arg| self.expr(arg)).collect::<Result<_>>()?);
        let Node { copy: function, tree, .. } = self.function(path);
        let passes_thread = call.args.iter().any(|arg| self.is_thread(arg));
        let resumable = self.thread_call(node, passes_thread.then_some(ThreadCall::Suspends));
        let site = self.site(name.span());
        Ok(Node::new(
            quote_spanned!(at(call.paren_token.span.join())=> #function(#(#copies),*)),
            quote!(E::Call(#site, #resumable, &#tree, &[#(#trees),*])),
        ))
    }

    /// A closure has no signature to look up, so the coercions are watched here.
    fn closure_call(&mut self, call: &ExprCall) -> Result<Node> {
        let Node { copy: function, tree, .. } = match self.is_captured(&call.func) {
            true => self.captured_callee(&call.func)?,
            false => self.expr(&call.func)?,
        };
        // rustc allows that only of a callee which it has moved or copied by then.
        let tree = if assigns_to(call) { quote!(E::Block(&[], &#tree)) } else { tree };
        let (copies, trees) =
            unzip(call.args.iter().map(|arg| self.coerced(arg)).collect::<Result<_>>()?);
        let site = self.site(call.func.span());
        let node = Node::new(
            quote!(#function(#(#copies),*)),
            quote!(E::Call(#site, false, &#tree, &[#(#trees),*])),
        );
        Ok(self.coerce(node, call.span()))
    }

    /// Puts the describer of the twin that `call` reaches in the first slot that it returns, and
    /// the type of its `self` in the second. `result` holds the type that it must return.
    fn reach(&mut self, span: Span, call: &TokenStream, result: Option<&Ident>) -> (Ident, Ident) {
        let (twin, adjusted) = (hidden("twin"), hidden("adjusted"));
        self.group.lookups.extend(declare([&twin, &adjusted]));
        let mut call = quote!(::guanaco::__private::split(#twin, #adjusted, #call));
        if let Some(result) = result {
            call = quote!(::guanaco::__private::watch(#result, (#call,).0));
        }
        self.unreached(&locate(call, span));
        (twin, adjusted)
    }

    pub(super) fn method_call(&mut self, call: &ExprMethodCall, node: &Expr) -> Result<Node> {
        let ExprMethodCall { method, turbofish, .. } = call;
        let closures = self.closures;
        let mut receiver = self.place(&call.receiver, Access::Receiver)?;
        let receiver_slot = self.watch_first(&mut receiver, method.span());
        let (args, slots): (Vec<_>, Vec<_>) =
            call.args.iter().map(|arg| self.method_argument(method, arg)).collect::<Result<_>>()?;
        let ((copies, trees), Node { copy, tree, .. }) = (unzip(args), receiver);

        let earlier = (self.closures > closures).then(|| std::mem::take(&mut self.group.lookups));
        let parentheses = quote_spanned!(at(call.paren_token.span.join())=> (#(#copies),*));
        let mut result = Node::new(quote!(#copy.#method #turbofish #parentheses), quote!());
        let (slot, twin) = (self.watch(&mut result), Form::Twin.of_method(method));
        let arguments = quote!(#turbofish(#(::guanaco::__private::get(#slots)),*));
        let is_inherent = self.decoys.is_some() && numbers::is_inherent(method);
        let place = if is_inherent { quote!(inherent) } else { quote!(at) };
        let twin = quote!((*::guanaco::__private::#place(#receiver_slot)).#twin #arguments);
        let (twin, adjusted) = self.reach(method.span(), &twin, Some(&slot));
        let is_guarded = self.decoys.is_some() && is_guarded();
        let site = if is_guarded {
            let name = method.unraw().to_string();
            let call = quote!(#twin, #name, ::core::module_path!(), (&#adjusted).__owner());
            self.lookup(method.span(), "method", call)
        } else {
            self.lookup(method.span(), "called", quote!(#twin))
        };
        if let Some(decoys) = self.decoys.as_mut().filter(|_| is_guarded) {
            let again = quote!(::guanaco::__private::watch(#slot, ((*::guanaco::__private::at(#receiver_slot)).#method #arguments,).0));
            let probe = decoys.probe(method, &receiver_slot, &adjusted);
            let again = hiding::with_originals(method, &locate(again, method.span()));
            self.unreached(&quote!(#again #probe));
        }

        if let Some(earlier) = earlier {
            self.group.with_closures.extend(std::mem::replace(&mut self.group.lookups, earlier));
        }

        let kind = match self.is_thread(&call.receiver) {
            true if method == "shared" => Some(ThreadCall::DeclaresShared),
            true => BARRIERS.iter().any(|name| method == name).then_some(ThreadCall::Suspends),
            false => {
                call.args.iter().any(|arg| self.is_thread(arg)).then_some(ThreadCall::Suspends)
            }
        };
        let resumable = self.thread_call(node, kind);
        Ok(Node { tree: quote!(E::Method(#site, #resumable, &#tree, &[#(#trees),*])), ..result })
    }

    pub(super) fn index(&mut self, index: &ExprIndex, access: Access) -> Result<Node> {
        let span = index.bracket_token.span.join();
        let mut base = self.place(&index.expr, access)?;
        let key = self.subscript(&index.index)?;
        let base_slot = self.watch_place(&mut base, span);
        let mut key = with_hint(key, &base_slot, index, access);
        let key_slot = self.watch(&mut key);
        let twin = Form::Twin.of_method(&Ident::new(
            if access == Access::Write { "index_mut" } else { "index" },
            span,
        ));
        let twin = quote!((*::guanaco::__private::at(#base_slot)).#twin(::guanaco::__private::get(#key_slot)));
        let (twin, adjusted) = self.reach(span, &twin, None);
        let site = if self.decoys.is_some() && may_change_base(index) {
            let is_call = quote!(::guanaco::__private::Indexing(#adjusted, #key_slot).__is_call());
            self.lookup(span, "reindexed", quote!(#twin, #is_call))
        } else {
            self.lookup(span, "called", quote!(#twin))
        };
        let written = if access == Access::Receiver && self.decoys.is_some() {
            let twin =
                quote!(::guanaco::__private::Indexing(#adjusted, #key_slot).__twin_of_index_mut());
            let site = self.lookup(span, "maybe_called", twin);
            quote!(Some(#site))
        } else {
            quote!(None)
        };
        let (Node { copy: base, tree: base_tree, .. }, Node { copy: key, tree: key_tree, .. }) =
            (base, key);
        Ok(Node::new(
            quote_spanned!(at(span)=> (#base[#key])),
            quote!(E::Index(#site, #written, &#base_tree, &#key_tree)),
        ))
    }

    fn operator_site(&mut self, span: Span, method: &str, left: &Ident, right: &Ident) -> Literal {
        let (late, selector) = (hidden("late"), format_ident!("{method}"));
        self.lookup(
            span,
            "operator",
            quote!(#late, ::guanaco::__private::operators::#selector, #left, #right),
        )
    }

    pub(super) fn unary(&mut self, unary: &ExprUnary) -> Result<Node> {
        let (op, mut operand) = (unary.op, self.expr(&unary.expr)?);
        let slot = if self.in_cast_literal {
            self.watch(&mut operand)
        } else {
            self.watch_place(&mut operand, op.span())
        };
        let site = self.operator_site(
            op.span(),
            if matches!(op, UnOp::Neg(_)) { "neg" } else { "not" },
            &slot,
            &slot,
        );
        let Node { copy, tree, .. } = operand;
        Ok(Node::new(quote!((#op #copy)), quote!(E::Operator(#site, &[#tree]))))
    }

    pub(super) fn binary(&mut self, binary: &ExprBinary) -> Result<Node> {
        let (op, span) = (binary.op, binary.op.span());
        let kind = operator(op).ok_or_else(|| refusal(op, "this operator", "call a function"))?;
        let mut left =
            self.place(&binary.left, Access::written_if(matches!(kind, Operator::Assignment(_))))?;
        let mut right = self.expr(&binary.right)?;
        let (a, b) = (left.tree.clone(), right.tree.clone());
        let tree = match kind {
            Operator::Lazy(variant) => quote!(E::#variant(&#a, &#b)),
            Operator::ByValue(method) => {
                let (left, right) = (self.watch_first(&mut left, span), self.watch(&mut right));
                let site = self.operator_site(span, method, &left, &right);
                self.report_at_start(binary);
                quote!(E::Operator(#site, &[#a, #b]))
            }
            Operator::Comparison(method) => {
                let (left, right) =
                    (self.watch_place(&mut left, span), self.watch_place(&mut right, span));
                let site = self.operator_site(span, method, &left, &right);
                quote!(E::Compare(#site, &#a, &#b))
            }
            Operator::Assignment(method) => {
                let (left, right) = (self.watch_place(&mut left, span), self.watch(&mut right));
                let site = self.operator_site(span, method, &left, &right);
                self.report_at_start(binary);
                let order = self.evaluation_order(binary, &left, &right);
                quote!(E::Update(#site, #order, &#a, &#b))
            }
        };
        let (left, right) = (left.copy, right.copy);
        Ok(Node::new(quote!((#left #op #right)), tree))
    }

    /// Gives the latest site the line on which `binary` starts, which is where rustc reports its panic.
    fn report_at_start(&mut self, binary: &ExprBinary) {
        let mut first = &*binary.left;
        while let Expr::Binary(inner) = first {
            first = &inner.left;
        }
        let Some(token) = quote!(#first).into_iter().next() else { return };
        let (start, op) = (token.span().unwrap(), binary.op.span().unwrap());
        // A macro's fragment may be from anywhere.
        if start.line() < op.line() && start.file() == op.file() {
            self.lines.pop();
            self.lines.push(start.line() as u32);
        }
    }

    /// `a += b` evaluates `b` first for primitives and `a` first otherwise, even where a type
    /// parameter turns out to be a primitive. Where that could matter, rustc is asked which it does.
    fn evaluation_order(
        &mut self,
        binary: &ExprBinary,
        left: &Ident,
        right: &Ident,
    ) -> TokenStream {
        if matches!(bare(&binary.left), Expr::Path(_))
            || !(may_have_effects(&binary.left) || may_have_effects(&binary.right))
        {
            return quote!(None);
        }
        let (op, label) = (binary.op, Lifetime::new("'first", Span::mixed_site()));
        let right_is_first = quote!(#label: {
            *{ if true { break #label false; } ::guanaco::__private::at(#left) } #op { if true { break #label true; } ::guanaco::__private::get(#right) };
            false
        });
        let site = self.lookup(op.span(), "value", quote!(&#right_is_first));
        quote!(Some(#site))
    }

    pub(super) fn assignment(&mut self, assign: &ExprAssign) -> Result<Node> {
        let Node { copy: target, tree: pattern, .. } = self.assignee(&assign.left)?;
        let Node { copy, tree, .. } = self.coerced(&assign.right)?;
        Ok(Node::new(quote!((#target = #copy)), quote!(E::Assign(&#pattern, &#tree))))
    }

    /// The left side of `=`, as a pattern whose leaves are places.
    fn assignee(&mut self, target: &Expr) -> Result<Node> {
        let mut parts = |parts: &mut dyn Iterator<Item = &Expr>| {
            parts.map(|part| self.assignee(part)).collect::<Result<_>>().map(unzip)
        };
        Ok(match bare(target) {
            Expr::Infer(_) => Node::new(quote!(_), quote!(P::Wild)),
            Expr::Range(ExprRange { start: None, end: None, .. }) => {
                Node::new(quote!(..), quote!(P::Rest))
            }
            Expr::Tuple(tuple) => {
                let (copies, trees) = parts(&mut tuple.elems.iter())?;
                Node::new(quote!((#(#copies,)*)), quote!(P::Tuple("", &[#(#trees),*])))
            }
            Expr::Array(array) => {
                let (copies, trees) = parts(&mut array.elems.iter())?;
                Node::new(quote!([#(#copies),*]), quote!(P::Slice(&[#(#trees),*])))
            }
            Expr::Call(ExprCall { func, args, .. }) => {
                let (copies, trees) = parts(&mut args.iter())?;
                let name =
                    self.item_path(func).map(|path| variant_name(&path.path)).unwrap_or_default();
                Node::new(quote!(#func(#(#copies),*)), quote!(P::Tuple(#name, &[#(#trees),*])))
            }
            Expr::Struct(ExprStruct { path, fields, dot2_token, .. }) => {
                let (copies, trees) = parts(&mut fields.iter().map(|field| &field.expr))?;
                let (name, members) =
                    (variant_name(path), fields.iter().map(|field| &field.member));
                let names = members.clone().map(member_name);
                Node::new(
                    quote!(#path { #(#members: #copies,)* #dot2_token }),
                    quote!(P::Struct(#name, &[#((#names, #trees)),*])),
                )
            }
            place => {
                let Node { copy, tree, .. } = self.place(place, Access::Write)?;
                Node::new(copy, quote!(P::Place(&#tree)))
            }
        })
    }
}
