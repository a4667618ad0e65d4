//! Structured control flow: regions that several paths leave with a value each, and loops.

use super::{
    Flow, Gather, Lowering, Stop,
    storage::OpenLoop,
    unless_diverged,
    value::{Array, Elements, HeadId, Place, Store, Value},
};
use crate::ir::{BinaryOp, Build, Label, LoopKind, Operand, Stmt};

/// The most times that a loop's body is lowered, while the shapes of its variables are still
/// growing.
const MAX_ATTEMPTS: usize = 12;

#[derive(Clone, Copy)]
pub(super) struct JoinId(usize);

/// The end of an open region.
pub(super) struct Join {
    label: Label,
    edges: Vec<Edge>,
}

/// One path to a join: the value that it brings, and a patch where the code to hand that over can
/// go.
#[derive(Clone)]
struct Edge {
    patch: Label,
    value: Value,
}

impl Lowering {
    /// Runs `body`, which may [`Lowering::leave`] early, and gives the value of whichever path ran.
    pub(super) fn region(
        &mut self,
        body: impl FnOnce(&mut Self, JoinId) -> Flow<Value>,
    ) -> Flow<Value> {
        let (label, join) = self.start_region();
        let end = body(self, join);
        self.end_region(label, end)
    }

    #[inline(never)]
    fn start_region(&mut self) -> (Label, JoinId) {
        let label = self.ir.label();
        self.joins.push(Join { label, edges: Vec::new() });
        self.ir.open();
        (label, JoinId(self.joins.len() - 1))
    }

    fn end_region(&mut self, label: Label, end: Flow<Value>) -> Flow<Value> {
        let end = unless_diverged(end)?;
        let mut edges = self.joins.pop().map(|join| join.edges).unwrap_or_default();
        if edges.is_empty() {
            let stmts = self.ir.close();
            self.ir.extend(stmts);
            return end.ok_or(Stop::Diverged);
        }
        edges.extend(end.map(|value| Edge { patch: self.ir.patch(), value }));
        let stmts = self.ir.close();
        self.ir.push_block(label, stmts);
        self.merge(edges)
    }

    /// Goes to the end of a region.
    pub(super) fn leave<T>(&mut self, join: JoinId, value: Value) -> Flow<T> {
        let patch = self.ir.patch();
        self.joins[join.0].edges.push(Edge { patch, value });
        self.ir.push(Stmt::Jump { label: self.joins[join.0].label, values: Vec::new() });
        Err(Stop::Diverged)
    }

    /// Runs `body` only if `condition` holds.
    pub(super) fn when(
        &mut self,
        condition: Operand,
        body: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        match condition.known() {
            Some(0) => Ok(()),
            Some(_) => body(self),
            None => {
                self.ir.open();
                unless_diverged(body(self))?;
                let body = self.ir.close();
                self.ir.push(Stmt::If { condition, body });
                Ok(())
            }
        }
    }

    /// Leaves for `otherwise` unless `condition` holds. With `None`, rustc has proved that it
    /// holds.
    pub(super) fn require(&mut self, condition: Operand, otherwise: Option<JoinId>) -> Flow<()> {
        match otherwise {
            Some(join) => {
                let fails = self.ir.not(condition);
                self.when(fails, |this| this.leave(join, Value::unit()))
            }
            None if condition.known() == Some(0) => Err(Stop::Diverged),
            None => Ok(()),
        }
    }

    /// Branches on `tag`, and evaluates `each` for the case that it selects.
    pub(super) fn switch<T>(
        &mut self,
        tag: Operand,
        cases: &[(HeadId, T)],
        each: &dyn Fn(&mut Self, &T) -> Flow<Value>,
    ) -> Flow<Value> {
        let ((_, last), earlier) = cases.split_last().ok_or(Stop::Diverged)?;
        self.region(|this, done| {
            for (head, case) in earlier {
                let is_this = this.ir.binary(BinaryOp::Eq, tag, head.tag());
                this.when(is_this, |this| {
                    each(this, case).and_then(|value| this.leave(done, value))
                })?;
            }
            each(this, last)
        })
    }

    /// Repeats `body` until it jumps out. `is_counted` says that the loop ends whatever values it
    /// reads.
    pub(super) fn looping<T>(
        &mut self,
        is_counted: bool,
        mut body: impl FnMut(&mut Self) -> Flow<()>,
    ) -> Flow<T> {
        let edges: Vec<_> = self.joins.iter().map(|join| join.edges.len()).collect();
        for _ in 0..MAX_ATTEMPTS {
            let started = self.ir.tick();
            self.loops.push(OpenLoop { started, is_counted, stays_rolled: false, is_stale: false });
            self.ir.open();
            unless_diverged(body(self))?;
            let stmts = self.ir.close();
            if let Some(OpenLoop { is_counted, stays_rolled, is_stale: false, .. }) =
                self.loops.pop()
            {
                let kind = LoopKind { may_wait: !is_counted, stays_rolled, ..LoopKind::default() };
                self.ir.push_loop(started, kind, stmts);
                return Err(Stop::Diverged);
            }
            self.joins
                .iter_mut()
                .zip(&edges)
                .for_each(|(join, &before)| join.edges.truncate(before));
        }
        Err(self.refusal("a variable outside this loop keeps referring to new variables inside it; declare it in the loop"))
    }

    /// Merges the values of a join's edges into one, which has the value of whichever edge was
    /// taken.
    fn merge(&mut self, mut edges: Vec<Edge>) -> Flow<Value> {
        if edges.len() == 1 {
            return Ok(edges.remove(0).value);
        }
        self.spend(edges.len())?;
        self.equalise_depths(&mut edges)?;
        let parts = |part: &dyn Fn(&Value) -> Option<Value>| -> Vec<Edge> {
            edges
                .iter()
                .filter_map(|edge| part(&edge.value).map(|value| Edge { patch: edge.patch, value }))
                .collect()
        };
        let all = |test: &dyn Fn(&Value) -> bool| edges.iter().all(|edge| test(&edge.value));
        match &edges[0].value {
            Value::Scalar(first)
                if all(&|value| matches!(value, Value::Scalar(own) if own == first)) =>
            {
                Ok((*first).into())
            }
            Value::Record(names, first)
                if all(
                    &|value| matches!(value, Value::Record(_, own) if own.len() == first.len()),
                ) =>
            {
                let field = |at: usize| {
                    parts(&|value| {
                        if let Value::Record(_, fields) = value {
                            Some(fields[at].clone())
                        } else {
                            None
                        }
                    })
                };
                Ok(Value::Record(
                    names,
                    (0..first.len()).map(|at| self.merge(field(at))).gather()?.into(),
                ))
            }
            Value::Array(first)
                if all(&|value| listed(value).is_some_and(|own| own.len() == first.len)) =>
            {
                let element =
                    |at: usize| parts(&|value| listed(value).map(|elements| elements[at].clone()));
                let elements = (0..first.len).map(|at| self.merge(element(at))).gather()?;
                Ok(self.listed(elements))
            }
            Value::Choice(..) if all(&|value| matches!(value, Value::Choice(..))) => {
                let tag = self.merge(parts(&|value| {
                    if let Value::Choice(tag, _) = value { Some((*tag).into()) } else { None }
                }))?;
                let mut merged: Vec<(HeadId, Value)> = Vec::new();
                for &(head, _) in edges.iter().flat_map(|edge| cases(&edge.value)) {
                    if merged.iter().all(|case| case.0 != head) {
                        let payloads = parts(&|value| {
                            cases(value)
                                .iter()
                                .find(|case| case.0 == head)
                                .map(|case| case.1.clone())
                        });
                        merged.push((head, self.merge(payloads)?));
                    }
                }
                Ok(Value::Choice(self.scalar(tag)?, merged.into()))
            }
            _ => self.merge_in_cell(&edges),
        }
    }

    fn merge_in_cell(&mut self, edges: &[Edge]) -> Flow<Value> {
        let place = Place::At(Store::Cell(self.new_cell()), Operand::size(0));
        for edge in edges {
            self.on_edge(edge.patch, |this| this.store(&place, &edge.value))?;
        }
        self.load(&place)
    }

    /// Where one branch gives `&T` and another `&&T`, rustc coerces the second.
    fn equalise_depths(&mut self, edges: &mut [Edge]) -> Flow<()> {
        if !cases(&edges[0].value).first().is_some_and(|case| self.head(case.0).is_reference()) {
            return Ok(());
        }
        let mut least = usize::MAX;
        for edge in edges.iter() {
            least = least.min(self.on_edge(edge.patch, |this| this.depth_of(&edge.value))?);
        }
        for edge in edges {
            edge.value = self.on_edge(edge.patch, |this| this.coerce(edge.value.clone(), least))?;
        }
        Ok(())
    }

    /// Runs `code` so that its statements go into an earlier `patch`.
    pub(super) fn on_edge<T>(
        &mut self,
        patch: Label,
        code: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<T> {
        self.ir.open();
        let result = code(self);
        let stmts = self.ir.close();
        self.ir.fill(patch, stmts);
        result
    }
}

fn listed(value: &Value) -> Option<&[Value]> {
    match value {
        Value::Array(array) => match &**array {
            Array { elements: Elements::Listed(elements), .. } => Some(elements),
            _ => None,
        },
        _ => None,
    }
}

fn cases(value: &Value) -> &[(HeadId, Value)] {
    if let Value::Choice(_, cases) = value { cases } else { &[] }
}
