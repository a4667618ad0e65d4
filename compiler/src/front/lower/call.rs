//! Calls of functions, methods, operators and closures, which are all inlined.

use super::{
    Flow, Frame, Gather, Lowering, MAX_CALL_DEPTH,
    value::{Head, Place, Value},
};
use crate::{
    Purpose,
    description::{Body, Callee, Description, Fact},
    id_map::IdMap,
    intrinsic::Intrinsic,
    syntax::{Closure, Expr, Local, Pat, Site},
};
use std::rc::Rc;

/// The code that a call runs, and the variables that it starts with.
struct Code {
    description: Rc<Description>,
    closure: Option<&'static Closure>,
    captures: IdMap<Local, Place>,
}

impl Lowering {
    pub(super) fn describe(&mut self, callee: Callee) -> Flow<Rc<Description>> {
        if !self.descriptions.contains_key(callee.identity()) {
            // This is the one place where the compiler runs the user's code.
            let description = std::panic::catch_unwind(|| callee.describe())
                .map_err(|_| self.refusal("evaluating one of its constants panicked"))?;
            self.descriptions.insert(callee.identity(), Rc::new(description));
        }
        let description = self.descriptions[callee.identity()].clone();
        callee.confirm(&description).map_err(|why| self.refusal(why))?;
        Ok(description)
    }

    /// The function that rustc resolved `site` to.
    pub(super) fn callee(&mut self, site: Site) -> Flow<Rc<Description>> {
        match self.fact(site)? {
            Fact::Callee(callee) => self.describe(callee),
            _ => Err(self.defect("a call has no callee")),
        }
    }

    /// Inlines a call. `can_suspend` says that a barrier may be reached through it: the form of the
    /// caller that rustc compiles for CPUs can pause at this call.
    pub(super) fn invoke(
        &mut self,
        callee: &Rc<Description>,
        args: Vec<Value>,
        can_suspend: bool,
    ) -> Flow<Value> {
        // A built-in twin has no such form. A CPU runs the real function in its place, which can
        // pause, so the twin's own calls count as able to.
        let can_suspend = self
            .frames
            .last()
            .is_none_or(|caller| caller.can_suspend && (can_suspend || caller.tree.is_builtin));
        let args = args
            .into_iter()
            .zip(&callee.params)
            .map(|(arg, passing)| self.coerce(arg, passing.depth));
        let args = args.gather()?;
        if self.purpose == Purpose::Checker && callee.is_builtin {
            self.choices.note(callee.name);
        }
        let result = match &callee.body {
            Body::Intrinsic(intrinsic) => self.intrinsic(intrinsic, callee, &args, can_suspend),
            Body::Tree(_)
                if self.frames.iter().any(|frame| {
                    Rc::ptr_eq(&frame.description, callee)
                        && frame.closure.is_none()
                        && !callee.is_builtin
                }) =>
            {
                Err(self.refusal(format!(
                    "`{}` is recursive; write it as a loop, with an array for a stack",
                    callee.name
                )))
            }
            Body::Tree(_) => self.inline(
                Code { description: callee.clone(), closure: None, captures: IdMap::default() },
                args,
                can_suspend,
            ),
            Body::Refused(why) => Err(self.refusal(why)),
            Body::Missing => Err(self.defect("a function has no body")),
        };
        self.coerce(result?, callee.result.depth)
    }

    fn inline(
        &mut self,
        Code { description, closure, captures }: Code,
        args: Vec<Value>,
        can_suspend: bool,
    ) -> Flow<Value> {
        let Body::Tree(tree) = description.body else {
            return Err(self.defect("a closure has no function"));
        };
        if self.frames.len() == MAX_CALL_DEPTH {
            return Err(self.refusal(format!(
                "its calls nest more than {MAX_CALL_DEPTH} deep; write the innermost as a loop"
            )));
        }
        let (params, body): (&[Pat], &Expr) =
            closure.map_or((tree.params, &tree.body), |closure| (closure.params, &closure.body));
        self.region(|this, exit| {
            this.frames.push(Frame {
                description,
                tree,
                closure,
                can_suspend,
                is_collective: false,
                checks: this.checks_of(tree),
                locals: captures,
                indices: Vec::new(),
                labels: Vec::new(),
                exit,
                site: 0,
            });
            let bound = params
                .iter()
                .zip(args)
                .try_for_each(|(param, arg)| this.bind(param, Place::Value(arg)));
            let result = bound.and_then(|()| this.value(body));
            this.frames.pop();
            result
        })
    }

    pub(super) fn call_expr(
        &mut self,
        site: Site,
        can_suspend: bool,
        callee: &'static Expr,
        args: &'static [Expr],
    ) -> Flow<Value> {
        // rustc reads a reference or a `fn` pointer before the arguments, one of which may assign
        // to it.
        let mut callee = self.place(callee).and_then(|place| self.innermost(place))?;
        let has_captures = self.heads_of(&callee).into_iter().any(
            |id| matches!(self.head(id), Head::Closure(closure, _) if !closure.0.captures.is_empty()),
        );
        if !has_captures {
            callee = Place::Value(self.load(&callee)?);
        }
        let args = self.values(args)?;
        self.frame().site = site;
        self.call(callee, &args, can_suspend)
    }

    /// Calls the function or closure in a place.
    pub(super) fn call(&mut self, callee: Place, args: &[Value], can_suspend: bool) -> Flow<Value> {
        let callee = self.innermost(callee)?;
        let (tag, heads) = (self.tag(&callee)?, self.heads_of(&callee));
        let cases: Vec<_> = heads.into_iter().map(|id| (id, id)).collect();
        self.switch(tag, &cases, &|this, &id| match this.head(id) {
            Head::Function(function) => this.invoke(&function.0, args.to_vec(), can_suspend),
            Head::Inline(function) => {
                let (payload, mut args) = (this.payload(&callee, id)?, args.to_vec());
                if let Value::Record(_, captures) = this.load(&payload)? {
                    args.extend(captures.iter().cloned());
                }
                this.invoke(&function.0, args, false)
            }
            Head::Constructor(adt, variant) => Ok(this.build(adt, variant, args.to_vec())),
            Head::LoopBody(number) => this.visit(number, args[0].clone()),
            Head::Closure(closure, description) => {
                let captures = this
                    .payload(&callee, id)
                    .and_then(|payload| this.captures(closure.0, payload))?;
                this.inline(
                    Code { description: description.0, closure: Some(closure.0), captures },
                    args.to_vec(),
                    false,
                )
            }
            _ => Err(this.defect("a value is not a function")),
        })
    }

    pub(super) fn method(
        &mut self,
        site: Site,
        can_suspend: bool,
        receiver: &'static Expr,
        args: &'static [Expr],
    ) -> Flow<Value> {
        let callee = self.callee(site)?;
        let passing = callee.params.first().copied().unwrap_or_default();
        let place = if passing.is_mutable {
            self.changed_receiver(receiver)
        } else {
            self.place(receiver)
        }?;
        let mut values = vec![self.adjust(place, passing.depth, passing.is_mutable)?];
        values.extend(self.values(args)?);
        self.frame().site = site;
        self.invoke(&callee, values, can_suspend)
    }

    /// The place of the receiver of a `&mut self` method. Any indexing in it goes through the
    /// user's `IndexMut`, and not `Index`.
    fn changed_receiver(&mut self, place: &'static Expr) -> Flow<Place> {
        match *place {
            Expr::Field(base, name) => {
                let base = self.changed_receiver(base).and_then(|base| self.innermost(base))?;
                self.field(&base, name)
            }
            Expr::Deref(reference) => {
                let reference = self.changed_receiver(reference).and_then(|at| self.load(&at))?;
                self.pointee(&reference)
            }
            Expr::Index(read, Some(written), whole, key) => {
                let site = if self.callee(read)?.is_builtin { read } else { written };
                if self.frame().description.facts[site as usize].is_none() {
                    return Err(self.refusal("an `impl IndexMut` is not marked #[device]; mark it"));
                }
                let base = match self.changed_receiver(whole)? {
                    temporary @ Place::Value(Value::Array(_)) => self.writable(temporary)?,
                    base => base,
                };
                self.indexed(site, whole, base, key)
            }
            _ => self.place(place),
        }
    }

    /// Evaluates `whole[key]`, where `whole` has already been evaluated to `base`.
    pub(super) fn indexed(
        &mut self,
        site: Site,
        whole: &'static Expr,
        base: Place,
        key: &'static Expr,
    ) -> Flow<Place> {
        let (mut base, start) = (self.innermost(base)?, self.ir.tick());
        let (key, callee) = (self.value(key)?, self.callee(site)?);
        // Indexing an array is built in, and rustc follows the references to the array only after
        // it has evaluated the index. So if the index has assigned anything, find the array again.
        if let (Body::Intrinsic(Intrinsic::Index), Value::Scalar(index)) = (&callee.body, &key)
            && !matches!(self.fact(site)?, Fact::Callee(own) if own.borrows_base())
        {
            self.frame().indices.retain(|own| own.0 != site);
            self.frame().indices.push((site, *index));
            if self.has_assigned_since(start)
                && let Some(place) = self.place_again(whole)?
            {
                base = self.innermost(place)?;
            }
        }
        let passing = callee.params.first().copied().unwrap_or_default();
        match callee.body {
            Body::Intrinsic(Intrinsic::Index) if passing.is_mutable => {
                self.writable(base).and_then(|base| self.index(&base, &key))
            }
            Body::Intrinsic(Intrinsic::Index) => self.index(&base, &key),
            Body::Intrinsic(Intrinsic::IndexGrid) => self.index_grid(&base, &key),
            _ => {
                let receiver = self.adjust(base, passing.depth, passing.is_mutable)?;
                self.invoke(&callee, vec![receiver, key], false)
                    .and_then(|reference| self.pointee(&reference))
            }
        }
    }

    /// Evaluates a place once more, with the indices that it had the first time. `None` if it
    /// starts from a temporary, which nothing can have changed.
    fn place_again(&mut self, place: &'static Expr) -> Flow<Option<Place>> {
        let (Expr::Captured(_, whole)
        | Expr::Field(whole, _)
        | Expr::Deref(whole)
        | Expr::Index(_, _, whole, _)) = *place
        else {
            return matches!(place, Expr::Local(_)).then(|| self.place(place)).transpose();
        };
        let Some(whole) = self.place_again(whole)? else { return Ok(None) };
        match *place {
            Expr::Field(_, name) => self.innermost(whole).and_then(|at| self.field(&at, name)),
            Expr::Deref(_) => self.load(&whole).and_then(|reference| self.pointee(&reference)),
            Expr::Index(site, ..) => {
                let index = self.frame().indices.iter().find(|own| own.0 == site).copied();
                let Some((_, index)) = index else { return Ok(None) };
                self.innermost(whole).and_then(|array| self.index(&array, &index.into()))
            }
            _ => Ok(whole),
        }
        .map(Some)
    }

    pub(super) fn compare(
        &mut self,
        site: Site,
        left: &'static Expr,
        right: &'static Expr,
    ) -> Flow<Value> {
        // Read numbers at once and do not borrow them, since the right side may change the left.
        let callee = self.callee(site)?;
        let are_numbers = matches!(callee.body, Body::Intrinsic(_));
        let mut operand = |expr| {
            if are_numbers {
                return self.value(expr);
            }
            let mut place = self.place(expr)?;
            // So must a `u128` be, which cannot be told from other small records here.
            if callee.is_builtin && !self.is_costly(&place) {
                place = Place::Value(self.load(&place)?);
            }
            self.borrow(&place, false)
        };
        let operands = vec![operand(left)?, operand(right)?];
        let callee = self.callee(site)?;
        self.invoke(&callee, operands, false)
    }

    pub(super) fn update(
        &mut self,
        site: Site,
        order: Option<Site>,
        target: &'static Expr,
        value: &'static Expr,
    ) -> Flow<Value> {
        let right_is_first = match order {
            Some(order) => {
                self.constant_at(order).and_then(|flag| self.scalar(flag))?.known() == Some(1)
            }
            None => true,
        };
        let early = if right_is_first { Some(self.value(value)?) } else { None };
        let target = self.place(target).and_then(|place| self.borrow(&place, true))?;
        let value = early.map_or_else(|| self.value(value), Ok)?;
        let callee = self.callee(site)?;
        self.operate(&callee, vec![target, value])
    }
}
