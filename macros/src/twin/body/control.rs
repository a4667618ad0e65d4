//! Blocks, branches, loops and the ways out of them.

use super::{
    Node, Translator,
    captures::Captured,
    expr::{Access, refuse_cfg},
    optional,
    pattern::Context,
    refusal,
    slots::Group,
};
use crate::names::{bare, bare_type, hidden, is_primitive, locate, mentions};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{spanned::Spanned, visit::Visit, *};

/// The statements whose slots are opened together.
const RUN: usize = 16;

/// Whether rustc takes what `pattern` matches by `IndexMut`.
fn has_ref_mut(pattern: &Pat) -> bool {
    struct Search(bool);
    impl Visit<'_> for Search {
        fn visit_pat_ident(&mut self, name: &PatIdent) {
            self.0 |= name.by_ref.is_some() && name.mutability.is_some();
            visit::visit_pat_ident(self, name);
        }
    }
    let mut search = Search(false);
    search.visit_pat(pattern);
    search.0
}

impl Translator {
    pub(super) fn control(&mut self, expr: &Expr) -> Result<Node> {
        match expr {
            Expr::Block(ExprBlock { label: None, block, .. }) => {
                let Node { copy, tree, .. } = self.block(block)?;
                Ok(Node::new(quote!((#copy)), tree))
            }
            Expr::Block(ExprBlock { label, block, .. }) => {
                let (number, Node { copy, tree, .. }) =
                    self.labelled(label.as_ref(), false, |this| this.block(block))?;
                Ok(Node::new(quote!((#label #copy)), quote!(E::Labelled(#number, &#tree))))
            }
            Expr::If(ExprIf { cond, then_branch, else_branch, .. }) => {
                let Node { copy, tree, .. } = self.guarded(cond, then_branch)?;
                let other = else_branch.as_ref().map(|(_, other)| self.expr(other)).transpose()?;
                let otherwise = other.as_ref().map(|Node { copy, .. }| quote!(else { #copy }));
                let other = other.unwrap_or_else(Node::unit).tree;
                Ok(Node::new(quote!((if #copy #otherwise)), quote!(E::If(#tree, &#other))))
            }
            Expr::Match(choice) => self.choice(&choice.expr, &choice.arms),
            Expr::Loop(ExprLoop { label, body, .. }) => {
                let (number, Node { copy, tree, .. }) =
                    self.labelled(label.as_ref(), true, |this| this.block(body))?;
                Ok(Node::new(quote!((#label loop #copy)), quote!(E::Loop(#number, &#tree))))
            }
            Expr::While(ExprWhile { label, cond, body, .. }) => {
                let (number, Node { copy, tree, .. }) =
                    self.labelled(label.as_ref(), true, |this| this.guarded(cond, body))?;
                let tree =
                    quote!(E::Loop(#number, &E::If(#tree, &E::Break(#number, &E::Tuple(&[])))));
                Ok(Node::new(quote!((#label while #copy)), tree))
            }
            Expr::ForLoop(each) => self.for_loop(each),
            Expr::Break(ExprBreak { label, expr, .. }) => {
                let (number, (copy, tree)) =
                    (self.scope.label(label.as_ref()), self.exit_value(expr.as_deref())?);
                Ok(Node::new(quote!((break #label #copy)), quote!(E::Break(#number, &#tree))))
            }
            Expr::Continue(ExprContinue { label, .. }) => {
                let number = self.scope.label(label.as_ref());
                Ok(Node::new(quote!((continue #label)), quote!(E::Continue(#number))))
            }
            Expr::Return(ExprReturn { expr, .. }) => {
                let (copy, tree) = self.exit_value(expr.as_deref())?;
                Ok(Node::new(quote!((return #copy)), quote!(E::Return(&#tree))))
            }
            Expr::Try(ExprTry { expr, question_token, .. }) => {
                let (Node { copy, tree, .. }, tried) = (self.expr(expr)?, hidden("tried"));
                // The result's type is fixed first, so that a conversion gets `Residual`'s message.
                let result = hidden("result");
                let check = quote! {
                    let #result = ::guanaco::__private::slot();
                    if false { return ::guanaco::__private::get(#result); }
                    ::guanaco::__private::residual(#result, &#tried);
                };
                let check = locate(check, question_token.span);
                let copy =
                    quote!((match #copy { #tried => { let value = #tried?; #check value } }));
                Ok(Node::new(copy, quote!(E::Try(&#tree))))
            }
            Expr::Async(_) | Expr::Await(_) => {
                Err(refusal(expr, "`async` code", "call the function directly"))
            }
            _ => {
                Err(refusal(expr, "this expression", "the manual's page on kernels lists what can"))
            }
        }
    }

    fn exit_value(&mut self, value: Option<&Expr>) -> Result<(Option<TokenStream>, TokenStream)> {
        Ok(match value.map(|value| self.expr(value)).transpose()? {
            Some(node) => (Some(node.copy), node.tree),
            None => (None, Node::unit().tree),
        })
    }

    fn labelled(
        &mut self,
        label: Option<&Label>,
        is_loop: bool,
        body: impl FnOnce(&mut Self) -> Result<Node>,
    ) -> Result<(u32, Node)> {
        let number = self.scope.enter_label(label, is_loop);
        let body = body(self)?;
        self.scope.leave_label();
        Ok((number, body))
    }

    /// A condition and the block that sees its variables. The tree is two arguments of `E::If`.
    fn guarded(&mut self, condition: &Expr, block: &Block) -> Result<Node> {
        let depth = self.scope.depth();
        let Node { copy: test, tree: test_tree, .. } = self.condition(condition)?;
        let Node { copy, tree, .. } = self.block(block)?;
        self.scope.leave(depth);
        Ok(Node::new(quote!(#test #copy), quote!(&#test_tree, &#tree)))
    }

    /// An expression in which `let` may stand.
    fn condition(&mut self, condition: &Expr) -> Result<Node> {
        match condition {
            Expr::Let(ExprLet { let_token, pat, expr, .. }) => {
                let (Node { copy, tree, .. }, captured) = self.scrutinee(expr, &[pat])?;
                let Node { copy: pattern, tree: pattern_tree, .. } =
                    self.pattern_on(pat, Context::Refutable, captured.as_ref())?;
                Ok(Node::new(
                    quote!(#let_token #pattern = #copy),
                    quote!(E::Let(&#pattern_tree, &#tree)),
                ))
            }
            Expr::Binary(ExprBinary { left, op: op @ BinOp::And(_), right, .. }) => {
                let Node { copy: left, tree: left_tree, .. } = self.condition(left)?;
                let Node { copy: right, tree: right_tree, .. } = self.condition(right)?;
                Ok(Node::new(quote!(#left #op #right), quote!(E::And(&#left_tree, &#right_tree))))
            }
            _ => self.expr(condition),
        }
    }

    /// What `patterns` match, and its type if a closure captures it.
    fn scrutinee(&mut self, expr: &Expr, patterns: &[&Pat]) -> Result<(Node, Option<Captured>)> {
        if self.is_captured(expr) {
            return self.captured(expr, true);
        }
        let is_written = patterns.iter().any(|pattern| has_ref_mut(pattern));
        Ok((self.place(expr, Access::written_if(is_written))?, None))
    }

    pub(super) fn choice(&mut self, scrutinee: &Expr, arms: &[Arm]) -> Result<Node> {
        let patterns = Vec::from_iter(arms.iter().map(|arm| &arm.pat));
        let (Node { copy: scrutinee, tree: scrutinee_tree, .. }, captured) =
            self.scrutinee(scrutinee, &patterns)?;
        let (mut copies, mut trees) = (Vec::new(), Vec::new());
        for arm in arms {
            refuse_cfg(&arm.attrs)?;
            let depth = self.scope.depth();
            let context = if arm.guard.is_some() { Context::Guarded } else { Context::Refutable };
            let Node { copy: pattern, tree: pattern_tree, .. } =
                self.pattern_on(&arm.pat, context, captured.as_ref())?;
            let guard = arm.guard.as_ref().map(|(_, guard)| self.condition(guard)).transpose()?;
            let Node { copy, tree, .. } = self.expr(&arm.body)?;
            self.scope.leave(depth);
            let guard_tree = optional(guard.as_ref().map(|guard| &guard.tree));
            let guard = guard.map(|Node { copy, .. }| quote!(if #copy));
            copies.push(quote!(#pattern #guard => #copy));
            trees.push(quote!(Arm { pattern: #pattern_tree, guard: #guard_tree, body: #tree }));
        }
        Ok(Node::new(
            quote!((match #scrutinee { #(#copies),* })),
            quote!(E::Match(&#scrutinee_tree, &[#(#trees),*])),
        ))
    }

    fn for_loop(&mut self, each: &ExprForLoop) -> Result<Node> {
        let (Node { copy: source, tree: source_tree, .. }, slot) = self.watched(&each.expr)?;
        let start = self.lookup(each.expr.span(), "iterated", quote!(#slot));
        let drive = self.lookup(each.expr.span(), "driven", quote!(#slot));
        let (label, depth) = (each.label.as_ref(), self.scope.depth());
        let Node { copy: pattern, tree: pattern_tree, .. } =
            self.pattern(&each.pat, Context::Irrefutable)?;
        let (number, Node { copy, tree, .. }) =
            self.labelled(label, true, |this| this.block(&each.body))?;
        self.scope.leave(depth);
        let tree = quote!(E::For(#number, [#start, #drive], &#pattern_tree, &#source_tree, &#tree));
        Ok(Node::new(quote!((#label for #pattern in #source #copy)), tree))
    }

    /// The copy is in braces.
    pub(super) fn block(&mut self, block: &Block) -> Result<Node> {
        let items = block.stmts.iter().filter_map(|stmt| match stmt {
            Stmt::Item(
                item @ (Item::Const(_) | Item::Static(_) | Item::Use(_) | Item::Type(_)),
            ) => Some(Ok(item.to_token_stream())),
            Stmt::Item(item) => Some(Err(refusal(
                item,
                "an item in an inner block",
                "move it to the top of the function",
            ))),
            _ => None,
        });
        let items = items.collect::<Result<_>>()?;
        self.refuse_hidden_variables(&items);
        self.statements(block, &items)
    }

    /// A block's items hide the variables around it, and only rustc knows what a `use` brings.
    pub(super) fn refuse_hidden_variables(&mut self, items: &TokenStream) {
        let names = Vec::from_iter(self.scope.names().filter(|name| *name != "self"));
        if !items.is_empty() && !names.is_empty() {
            let mark = quote!(::guanaco::__private::hiding::RenameThisVariableSinceAnItemHidesIt);
            let uses =
                names.iter().map(|name| locate(quote!(let _: &#mark = &#name;), name.span()));
            self.unreached(&quote!({ #(let #names = #mark;)* { #items #(#uses)* } }));
        }
    }

    /// The copy and each group of lookups get their own `items`.
    pub(super) fn statements(&mut self, block: &Block, items: &TokenStream) -> Result<Node> {
        let (mut outer, depth) = (std::mem::take(&mut self.group), self.scope.depth());
        let stmts: Vec<_> =
            block.stmts.iter().filter(|stmt| !matches!(stmt, Stmt::Item(_))).collect();
        let (mut copy, mut trees, mut tail) = (items.clone(), Vec::new(), Node::unit().tree);
        for run in stmts.chunks(RUN) {
            let (mut group, mut copies) = (Group::default(), TokenStream::new());
            for &stmt in run {
                let is_last = stmts.last().is_some_and(|last| std::ptr::eq(*last, stmt));
                let node = match stmt {
                    Stmt::Expr(expr, None) if is_last => {
                        let node = self.expr(expr)?;
                        tail = node.tree;
                        node.copy
                    }
                    Stmt::Macro(StmtMacro { attrs, mac, semi_token: None }) if is_last => {
                        refuse_cfg(attrs)?;
                        let node = self.std_macro(mac)?;
                        tail = node.tree;
                        node.copy
                    }
                    _ => {
                        let node = self.statement(stmt)?;
                        trees.push(node.tree);
                        node.copy
                    }
                };
                copies.extend([
                    std::mem::take(&mut self.group).nest(self.name(), &mut group, &quote!(), false),
                    node,
                ]);
            }
            copy.extend([group.nest(self.name(), &mut outer, items, stmts.len() > RUN), copies]);
        }
        self.group = outer;
        self.scope.leave(depth);
        Ok(Node::new(quote!({ #copy }), quote!(E::Block(&[#(#trees),*], &#tail))))
    }

    fn statement(&mut self, stmt: &Stmt) -> Result<Node> {
        let Node { copy, tree, .. } = match stmt {
            Stmt::Local(local) => return self.declaration(local),
            Stmt::Expr(Expr::Verbatim(nothing), _) if nothing.is_empty() => Node::unit(),
            Stmt::Expr(expr, _) => self.expr(expr)?,
            Stmt::Macro(mac) => refuse_cfg(&mac.attrs).and_then(|()| self.std_macro(&mac.mac))?,
            Stmt::Item(_) => Node::unit(),
        };
        Ok(Node::new(quote!(#copy;), quote!(S::Do(#tree))))
    }

    fn declaration(&mut self, local: &Local) -> Result<Node> {
        refuse_cfg(&local.attrs)?;
        let Some(LocalInit { expr, diverge, .. }) = &local.init else {
            let depth = self.scope.depth();
            let pattern = self.pattern(&local.pat, Context::Deferred)?.copy;
            let locals = self.scope.declared_since(depth).iter().map(|variable| variable.local);
            return Ok(Node::new(quote!(let #pattern;), quote!(S::Declare(&[#(#locals),*]))));
        };
        let sources = self.scope.closure_sources;
        let is_number = |ty: &Type| matches!(bare_type(ty), Type::Path(ty) if ty.path.get_ident().is_some_and(is_primitive));
        let may_coerce = matches!(&local.pat, Pat::Type(typed) if !is_number(&typed.ty) && !mentions(&typed.pat, "ref"));
        let (Node { copy, tree, .. }, captured) = match &local.pat {
            _ if may_coerce => (self.coerced(expr)?, None),
            // `if let`, by which the bindings are asked about, takes no type.
            Pat::Type(typed) => (self.scrutinee(expr, &[&typed.pat])?.0, None),
            pattern => self.scrutinee(expr, &[pattern])?,
        };
        let otherwise = diverge.as_ref().map(|(_, block)| self.expr(bare(block))).transpose()?;
        // A later use may put a closure in a value that starts empty.
        let is_open = ["None", "Ok", "Err", "default"].iter().any(|word| mentions(expr, word));
        let (is_plain, depth) =
            (self.scope.closure_sources == sources && !is_open, self.scope.depth());
        let context = if otherwise.is_some() { Context::Refutable } else { Context::Irrefutable };
        let Node { copy: pattern, tree: pattern_tree, .. } =
            self.pattern_on(&local.pat, context, captured.as_ref())?;
        if is_plain {
            self.scope.mark_plain(depth);
        }
        let otherwise_tree = optional(otherwise.as_ref().map(|node| &node.tree));
        let otherwise = otherwise.map(|Node { copy, .. }| quote!(else { #copy }));
        Ok(Node::new(
            quote!(let #pattern = #copy #otherwise;),
            quote!(S::Let(#pattern_tree, #tree, #otherwise_tree)),
        ))
    }
}
