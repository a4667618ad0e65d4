//! Marks the loops that a driver's compiler would get wrong if it vectorised them.

use crate::{
    dense::DenseMap,
    ir::{Operand, Stmt, Temp},
};

/// Marks each loop that sets an array at a computed index. Says whether `body` does so.
pub(super) fn keep_array_updates_scalar(body: &mut [Stmt]) -> bool {
    body.iter_mut().fold(false, |found, stmt| {
        let is_inside = stmt.body_mut().is_some_and(|inner| keep_array_updates_scalar(inner));
        if let Stmt::Loop(own) = stmt {
            own.kind.stays_scalar |= is_inside;
        }
        found || is_inside || matches!(stmt, Stmt::Set { index: Operand::Temp(_), .. })
    })
}

/// Marks each loop that may hand a float on to its next round: as a parameter, in a variable, or at an
/// address that stays the same.
pub(super) fn keep_sums_scalar(body: &mut [Stmt]) {
    Sums::default().mark(body, 0);
}

/// Some of the loops around a statement, with a bit for each depth.
type Loops = u64;

#[derive(Default)]
struct Sums {
    /// For each value, the loops whose rounds are known to change it.
    follows: DenseMap<Temp, Loops>,
}

impl Sums {
    fn of(&self, operand: &Operand) -> Loops {
        operand.temp().and_then(|temp| self.follows.get(temp)).map_or(0, |&loops| loops)
    }

    /// Marks the loops in `body`. Returns the enclosing loops in which every float that `body`
    /// stores goes to a new address in each round.
    fn mark(&mut self, body: &mut [Stmt], depth: u32) -> Loops {
        let mut moving = Loops::MAX;
        for stmt in body {
            moving &= match stmt {
                Stmt::Let { result, op } => {
                    let mut loops = 0;
                    op.each_operand(&mut |operand| loops |= self.of(operand));
                    self.follows.insert(*result, loops);
                    Loops::MAX
                }
                Stmt::Set { value, .. } if value.ty().is_float() => 0,
                Stmt::Store { access, value } if value.ty().is_float() => self.of(&access.offset),
                Stmt::StoreVector { access, values } if values[0].ty().is_float() => {
                    self.of(&access.offset)
                }
                Stmt::Loop(own) => {
                    let bit = Loops::checked_shl(1, depth).unwrap_or(0);
                    for (&param, initial) in own.params.iter().zip(&own.initial) {
                        self.follows.insert(param, bit | self.of(initial));
                    }
                    let inside = self.mark(&mut own.body, depth + 1);
                    own.kind.stays_scalar |=
                        inside & bit == 0 || own.params.iter().any(|param| param.ty.is_float());
                    inside
                }
                _ => stmt.body_mut().map_or(Loops::MAX, |inner| self.mark(inner, depth)),
            };
        }
        moving
    }
}
