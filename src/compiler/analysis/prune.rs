//! Removes what inlining leaves behind: unused values, empty branches and needless jumps.

use super::dependencies::{Dependencies, Reached};
use crate::compiler::{
    dense::DenseSet,
    ir::{Label, Operand, Stmt, walk},
};

/// Each round exposes less, and the device's compiler removes the rest.
const ROUNDS: usize = 3;

pub(super) fn run(body: &mut Vec<Stmt>) {
    for _ in 0..ROUNDS {
        let (mut roots, mut targets) = (Vec::new(), DenseSet::default());
        walk(body, &mut |stmt| match stmt {
            Stmt::Let(temp, ty, op, _) => {
                roots.extend(op.has_effect().then_some(Operand::Temp(*temp, *ty)))
            }
            Stmt::Set(..) => {}
            Stmt::Exit(label) => drop(targets.insert(*label)),
            _ => roots.extend(stmt.operands()),
        });
        let live = Dependencies::of(body).closure(roots);
        let mut kept = Vec::new();
        sweep(std::mem::take(body), &live, &targets, &mut kept);
        *body = kept;
    }
}

fn sweep(body: Vec<Stmt>, live: &Reached, targets: &DenseSet<Label>, kept: &mut Vec<Stmt>) {
    for mut stmt in body {
        let inner = stmt.body_mut().map(std::mem::take).unwrap_or_default();
        match &mut stmt {
            Stmt::Let(temp, ..) if !live.temps.contains(*temp) => continue,
            Stmt::Set(var, ..) if !live.variables.contains(*var) => continue,
            Stmt::Block(label, _) if !targets.contains(*label) => {
                sweep(inner, live, targets, kept);
                continue;
            }
            Stmt::Block(label, own) => {
                sweep(inner, live, targets, own);
                drop_last_exit(own, *label);
            }
            Stmt::If(_, own) | Stmt::Loop(_, own) => sweep(inner, live, targets, own),
            _ => {}
        }
        if !matches!(&stmt, Stmt::If(_, own) | Stmt::Block(_, own) if own.is_empty()) {
            kept.push(stmt);
        }
    }
}

/// Removes a jump to `label` from where control would get there anyway.
fn drop_last_exit(body: &mut Vec<Stmt>, label: Label) {
    match body.last_mut() {
        Some(Stmt::Exit(target)) if *target == label => drop(body.pop()),
        Some(Stmt::If(_, inner) | Stmt::Block(_, inner)) => drop_last_exit(inner, label),
        _ => {}
    }
}
