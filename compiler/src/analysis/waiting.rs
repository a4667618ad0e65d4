//! Finds the loops in which a thread may wait for another.

use super::Definitions;
use crate::{
    dense::DenseSet,
    ir::{Loop, Operand, Sharing, Space, Stmt, walk},
};

/// Whether `stmt` is a loop that may spin until another thread changes memory. Only memory for
/// which `is_heard` holds counts.
pub fn waits(definitions: &Definitions, stmt: &Stmt, is_heard: &dyn Fn(Space) -> bool) -> bool {
    let Stmt::Loop(own) = stmt else { return false };
    let listens = |stmt: &Stmt| {
        let access = stmt.access().filter(|_| !stmt.results().is_empty());
        access.is_some_and(|own| own.sharing >= Sharing::Racy && is_heard(own.space))
    };
    stmt.contains(&listens)
        && match own.kind.may_wait {
            true => is_steered(definitions, own),
            false => tries_again(definitions, own, &listens),
        }
}

/// Whether a branch in a loop depends on what that reads of any memory that can change.
fn is_steered(definitions: &Definitions, own: &Loop) -> bool {
    let (mut read, mut conditions) = (Vec::new(), Vec::new());
    walk(&own.body, &mut |stmt| match *stmt {
        Stmt::If { condition, .. } => conditions.push(condition),
        _ if stmt.access().is_some_and(|own| own.sharing > Sharing::Constant) => {
            read.extend_from_slice(stmt.results())
        }
        _ => {}
    });
    let decisive = definitions.closure(conditions).temps;
    read.into_iter().any(|temp| decisive.contains(temp))
}

/// Whether a counted loop is a retry loop: it can end early, and each round branches on what it
/// reads from one and the same place.
fn tries_again(definitions: &Definitions, own: &Loop, listens: &dyn Fn(&Stmt) -> bool) -> bool {
    let (mut moving, mut labels) = (DenseSet::default(), DenseSet::default());
    let (mut exits, mut heard, mut conditions) = (0, Vec::new(), Vec::new());
    own.params.iter().for_each(|&param| _ = moving.insert(param));
    labels.insert(own.label);
    walk(&own.body, &mut |stmt| {
        let moves = |operand: &Operand| operand.temp().is_some_and(|temp| moving.contains(temp));
        if listens(stmt) && stmt.access().is_some_and(|own| !moves(&own.offset)) {
            heard.extend_from_slice(stmt.results());
        }
        if let (&Stmt::If { condition, .. }, None) = (stmt, stmt.check()) {
            conditions.push(condition);
        }
        let (label, changed) = match stmt {
            Stmt::Loop(own) => (Some(own.label), &own.params[..]),
            Stmt::Block(own) => (Some(own.label), &own.results[..]),
            _ if stmt.operands().iter().any(moves) => (None, stmt.results()),
            _ => (None, &[][..]),
        };
        changed.iter().for_each(|&temp| _ = moving.insert(temp));
        label.into_iter().for_each(|label| _ = labels.insert(label));
        exits += usize::from(match *stmt {
            Stmt::Jump { label, .. } => !labels.contains(label),
            _ => matches!(stmt, Stmt::Return { .. }),
        });
    });
    exits > 1 && !heard.is_empty() && {
        let decisive = definitions.closure(conditions).temps;
        heard.into_iter().any(|temp| decisive.contains(temp))
    }
}
