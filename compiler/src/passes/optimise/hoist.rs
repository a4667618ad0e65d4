//! Loop-invariant code motion: computes before a loop what is the same in all its rounds.
//!
//! ```text
//! loop @0 (%2 = 0) {             %3 = mul %0, %1
//!   %3 = mul %0, %1       =>     loop @0 (%2 = 0) {
//!   %4 = add %3, %2                %4 = add %3, %2
//! ```
//!
//! A value that only some rounds compute stays in the loop, since it would otherwise hold a
//! register in all of them.

use crate::{
    dense::DenseMap,
    ir::{Effect, Kernel, Stmt, Temp},
};

#[derive(Default)]
struct Hoisting {
    /// How many loops are around each temporary's definition.
    depths: DenseMap<Temp, usize>,
    /// What is to go before each open loop.
    hoisted: Vec<Vec<Stmt>>,
}

pub fn hoist(kernel: &mut Kernel) {
    Hoisting::default().body(&mut kernel.body, 0, false);
}

impl Hoisting {
    /// Hoists from `body`, but not out of the outermost `floor` loops. If it `is_block`, the code
    /// after a branch is that branch's `else`, and so runs in only some rounds.
    fn body(&mut self, body: &mut Vec<Stmt>, mut floor: usize, is_block: bool) {
        let depth = self.hoisted.len();
        for mut stmt in std::mem::take(body) {
            let is_branch = matches!(stmt, Stmt::If { .. }) && stmt.check().is_none();
            match &mut stmt {
                Stmt::Let { result, op } if op.effect() == Effect::Pure => {
                    let mut least = floor;
                    op.each_operand(&mut |operand| {
                        least = least.max(operand.temp().map_or(0, |temp| self.depths[temp]));
                    });
                    if least < depth {
                        self.depths.insert(*result, least);
                        self.hoisted[least].push(stmt);
                        continue;
                    }
                }
                Stmt::If { body, .. } => self.body(body, depth, false),
                Stmt::Block(block) => self.body(&mut block.body, floor, true),
                Stmt::Loop(own) => {
                    own.params.iter().for_each(|&param| _ = self.depths.insert(param, depth + 1));
                    self.hoisted.push(Vec::new());
                    self.body(&mut own.body, floor, false);
                    body.extend(self.hoisted.pop().into_iter().flatten());
                }
                _ => {}
            }
            if is_branch && is_block {
                floor = depth;
            }
            stmt.results().iter().for_each(|&result| _ = self.depths.insert(result, depth));
            body.push(stmt);
        }
    }
}
