//! Makes lowering's statements keep the IR's rules of scope.
//!
//! Lowering may use a value after the branch that computed it, as with the payload of a `Some` that
//! only one arm makes. Such a value now goes through a variable, which is zero on the other paths.

use super::listing::{Listing, Time};
use crate::{
    dense::{DenseMap, DenseSet},
    ir::{Block, Op, Operand, Stmt, Temp, Var},
};

/// A list of statements that encloses the one at hand.
#[derive(Clone, Copy)]
struct OpenList {
    /// Lists are numbered in the order of the text.
    number: usize,
    /// The time at which the innermost loop around it started, or 0 if there is none.
    loop_start: Time,
}

impl Listing {
    pub(super) fn repair_scopes(&mut self, body: &mut Vec<Stmt>) {
        let mut carriers = DenseMap::default();
        self.read_escaped(body, &mut DenseSet::default(), &mut carriers);
        write_escaped(body, &carriers);

        let (mut homes, mut lists) = (vec![None; self.variables.len()], 0);
        self.find_homes(body, 0, &mut Vec::new(), &mut lists, &mut homes);
        let mut declared = vec![Vec::new(); lists];
        for (var, home) in (0..).map(Var).zip(homes) {
            home.into_iter().for_each(|home: usize| declared[home].push(Stmt::Declare { var }));
        }
        declare(body, &mut declared.into_iter());
    }

    /// Reads each temporary that is used out of its scope from a variable, its carrier.
    fn read_escaped(
        &mut self,
        body: &mut Vec<Stmt>,
        in_scope: &mut DenseSet<Temp>,
        carriers: &mut DenseMap<Temp, Var>,
    ) {
        for mut stmt in std::mem::take(body) {
            stmt.each_operand_mut(&mut |operand| {
                let Some(temp) = operand.temp().filter(|&temp| !in_scope.contains(temp)) else {
                    return;
                };
                let carrier = carriers.entry(temp);
                let var = *carrier.get_or_insert_with(|| self.variable(temp.ty, 1, Time::MAX));
                let result = self.temp(temp.ty);
                body.push(Stmt::Let { result, op: Op::Get { var, index: Operand::size(0) } });
                *operand = result.into();
            });
            if let Some(inner) = stmt.body_mut() {
                self.read_escaped(inner, in_scope, carriers);
            }
            stmt.results().iter().for_each(|&result| _ = in_scope.insert(result));
            body.push(stmt);
        }
        body.iter().flat_map(Stmt::results).for_each(|&result| in_scope.remove(result));
    }

    /// Finds where to declare each variable: in the innermost list that holds all its uses, but
    /// outside any loop that it must outlive.
    fn find_homes(
        &self,
        body: &[Stmt],
        loop_start: Time,
        open: &mut Vec<OpenList>,
        lists: &mut usize,
        homes: &mut [Option<usize>],
    ) {
        open.push(OpenList { number: *lists, loop_start });
        *lists += 1;
        for stmt in body {
            if let Some((Var(var), _)) = stmt.indexed() {
                let (home, made) = (&mut homes[var as usize], self.made[var as usize]);
                // A list that is still open, and started no later than the home so far, encloses
                // that home too.
                let fits = |list: &OpenList| {
                    list.loop_start <= made && home.is_none_or(|home| list.number <= home)
                };
                *home = Some(open[open.partition_point(fits) - 1].number);
            }
            if let Stmt::If { body, .. } | Stmt::Block(Block { body, .. }) = stmt {
                self.find_homes(body, loop_start, open, lists, homes);
            } else if let Stmt::Loop(own) = stmt {
                let start = self.loop_starts[own.label].max(loop_start);
                self.find_homes(&own.body, start, open, lists, homes);
            }
        }
        open.pop();
    }
}

fn write_escaped(body: &mut Vec<Stmt>, carriers: &DenseMap<Temp, Var>) {
    for mut stmt in std::mem::take(body) {
        if let Some(inner) = stmt.body_mut() {
            write_escaped(inner, carriers);
        }
        let carry = |&temp: &Temp| {
            let (var, index) = (*carriers.get(temp)?, Operand::size(0));
            Some(Stmt::Set { var, index, value: temp.into() })
        };
        let carried = Vec::from_iter(stmt.results().iter().filter_map(carry));
        body.push(stmt);
        body.extend(carried);
    }
}

/// Puts the declarations at the start of each list. `declared` has them by list, in the order of
/// the text.
fn declare(body: &mut Vec<Stmt>, declared: &mut std::vec::IntoIter<Vec<Stmt>>) {
    let mut all = declared.next().unwrap_or_default();
    body.iter_mut().filter_map(Stmt::body_mut).for_each(|inner| declare(inner, declared));
    all.append(body);
    *body = all;
}
