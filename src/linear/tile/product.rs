//! Adds a product to a tile, on a device.

use super::{
    instructions::*,
    matrix::MatrixRecord,
    plan::{Pipeline, SWIZZLED_BYTES, Spread, Team},
    share::{List, list, rounds, stay_rolled, thread, unrolled},
    staging::{Operand, operand},
};
use crate::linear::{Scalar, scalar::settled};
use guanaco_macros::{builtin, device};

/// The bytes of depth that one instruction of the tensor cores takes from a swizzled slab.
const STEP_BYTES: usize = 32;

#[device(library)]
struct Product<'a, T> {
    spread: Spread,
    plan: Pipeline,
    a: Operand<'a, T>,
    b: Operand<'a, T>,
    /// This thread's first row and column.
    corner: [usize; 2],
}

/// It starts with a barrier, after which the staging area is free.
#[builtin]
pub(super) fn add_product<'a, T: Scalar>(
    sums: &mut List<T::Sum>,
    spread: Spread,
    plan: Pipeline,
    [a, b]: [MatrixRecord<'a, T>; 2],
) {
    let (t, Pipeline { ahead, stages, stage_bytes, .. }) = (thread(), plan);
    let [_, depth] = a.rows_and_columns();
    let (a, b) = (operand(a, 0, plan), operand(b, 1, plan));
    let product = Product { spread, plan, a, b, corner: spread.corner() };
    let is_on_cores = matches!(plan.team, Team::Warps | Team::Groups);
    if !is_on_cores {
        t.sync();
    } else if t.sync_count(true) < spread.threads {
        // A thread has ended in a fault, and tensor cores would wait for it for ever.
        return;
    }
    for slab in 0..ahead {
        stay_rolled();
        product.fetch(slab * stage_bytes, slab * plan.depth, depth);
    }
    let next =
        |stage: usize| if stage < (stages - 1) * stage_bytes { stage + stage_bytes } else { 0 };
    let (mut reading, mut writing) = (0, ahead * stage_bytes);
    for slab in 0..depth.div_ceil(plan.depth) {
        stay_rolled();
        let (deep, stage) = (slab * plan.depth, if stages > 1 { reading } else { 0 });
        if ahead == 0 {
            product.fetch(stage, deep, depth);
        }
        if plan.has_copies {
            await_copies(ahead.max(1) - 1, ());
        }
        if plan.team == Team::Groups {
            publish((), ());
        }
        // This slab is all there, and nobody still reads the stage that is filled next.
        t.sync();
        if plan.team == Team::Groups {
            product.start_in_groups(sums, stage);
        }
        if ahead > 0 {
            product.fetch(writing, deep + ahead * plan.depth, depth);
        }
        match plan.team {
            Team::Groups => await_group_products(stages - 1 - ahead, ()),
            Team::Warps if plan.is_swizzled => product.add_in_warps(sums, stage),
            Team::Warps => product.add_doubles_in_warps(sums, stage),
            Team::Lanes | Team::Threads => product.add_plainly(sums, stage, depth - deep),
        }
        if ahead == 0 {
            t.sync();
        }
        (reading, writing) = (next(reading), next(writing));
    }
    if plan.team == Team::Groups {
        *sums = await_group_products(0, list(spread.share_len(), true, |slot| sums.item(slot)));
    }
    if !is_on_cores {
        for slot in rounds(spread.share_len(), spread.is_unrolled) {
            sums.put(slot, settled::<T>(sums.item(slot)));
        }
    }
}

#[builtin(own)]
impl<T: Scalar> Product<'_, T> {
    /// Starts to fill a stage with the slabs that begin at the depth `deep`, unless that reaches
    /// `end`.
    fn fetch(&self, stage: usize, deep: usize, end: usize) {
        if deep < end {
            self.a.fetch(stage, deep, self.spread.threads);
            self.b.fetch(stage, deep, self.spread.threads);
        }
        if self.plan.has_copies {
            commit_copies((), ());
        }
    }

    /// Multiplies without tensor cores, a patch of sums at a time, in registers. `left` is the
    /// depth that remains.
    fn add_plainly(&self, sums: &mut List<T::Sum>, stage: usize, left: usize) {
        let (Spread { rows, columns, is_unrolled, .. }, [y, x]) = (self.spread, self.corner);
        let Pipeline { patch: [height, width], depth, round, .. } = self.plan;
        for across in rounds(columns.len / width, is_unrolled) {
            for down in rounds(rows.len / height, is_unrolled) {
                if !is_unrolled {
                    stay_rolled();
                }
                let (row, column) = (down * height, across * width);
                let slot = |at: usize| self.spread.slot(row + at / width, column + at % width);
                let mut patch = list(height * width, true, |at| sums.item(slot(at)));
                let count = if round == depth { 1 } else { left.min(depth).div_ceil(round) };
                for number in 0..count {
                    for step in unrolled(round) {
                        let deep = if round == depth { step } else { number * round + step };
                        let a = list(height, true, |i| {
                            let place = self.a.place(stage, y + rows.distance(row + i), deep);
                            self.a.cell::<T::Sum>(place).get()
                        });
                        let b = list(width, true, |j| {
                            let place = self.b.place(stage, x + columns.distance(column + j), deep);
                            self.b.cell::<T::Sum>(place).get()
                        });
                        for turn in unrolled(height * width) {
                            // Every other row goes backwards, so that each product shares a factor
                            // with the last. A GPU then reads one register less.
                            let at = turn ^ (turn / width % 2 * (width - 1));
                            let (a, b) = (a.item(at / width), b.item(at % width));
                            patch.put(at, T::__fused(a, b, patch.item(at)));
                        }
                    }
                }
                for at in unrolled(height * width) {
                    sums.put(slot(at), patch.item(at));
                }
            }
        }
    }

    /// Replaces the sums of two rows, from one of the share's columns on, by what `instruction` makes
    /// of them. It gets `len` sums in the order of the tensor cores' registers.
    fn update<F: Fn(List<T::Sum>) -> List<T::Sum>>(
        &self,
        sums: &mut List<T::Sum>,
        [row, column]: [usize; 2],
        len: usize,
        instruction: F,
    ) {
        let slot = |at: usize| self.spread.slot(row + at / 2 % 2, column + at / 4 * 2 + at % 2);
        let new = instruction(list(len, true, |at| sums.item(slot(at))));
        for at in unrolled(len) {
            sums.put(slot(at), new.item(at));
        }
    }

    fn add_in_warps(&self, sums: &mut List<T::Sum>, stage: usize) {
        let (Spread { rows, columns, .. }, [y, x]) = (self.spread, self.corner);
        let (lane, half) = (thread().thread_rank() % 32, STEP_BYTES / 2 / self.plan.bytes);
        for step in unrolled(SWIZZLED_BYTES / STEP_BYTES) {
            // Four matrices make 16 rows or columns, for one step.
            let load = |of: &Operand<T>, first: usize| {
                let (along, deep) = (first + lane / 8 % 2 * 8, (2 * step + lane / 16) * half);
                let place = match of.is_by_depth {
                    true => of.place(stage, along + lane % 8, deep),
                    false => of.place(stage, along, deep + lane % 8),
                };
                load_matrices((place, !of.is_by_depth), [0; 4])
            };
            let a = list(rows.len / 2, true, |pair| load(&self.a, y / 16 * 16 + pair * rows.gap));
            for four in unrolled(columns.len / 4) {
                let b = load(&self.b, x / 16 * 16 + 16 * four);
                for pair in unrolled(rows.len / 2) {
                    for at in unrolled(2) {
                        let parts = (a.item(pair), if at == 0 { (b.0, b.2) } else { (b.1, b.3) });
                        let first = [2 * pair, 4 * four + 2 * at];
                        self.update(sums, first, 4, |old| warp_product::<T, _>(parts, old));
                    }
                }
            }
        }
    }

    /// A lane gives the tensor cores single elements of `f64`, which it loads itself.
    fn add_doubles_in_warps(&self, sums: &mut List<T::Sum>, stage: usize) {
        let (Spread { rows, columns, .. }, [y, x]) = (self.spread, self.corner);
        let lane = thread().thread_rank() % 32;
        for step in unrolled(self.plan.depth / 4) {
            let load = |of: &Operand<T>, along: usize| {
                of.cell::<T::Sum>(of.place(stage, along, 4 * step + lane % 4)).get()
            };
            let a = list(rows.len, true, |row| load(&self.a, y + rows.distance(row)));
            for pair in unrolled(columns.len / 2) {
                let b = load(&self.b, x / 8 * 8 + lane / 4 + 8 * pair);
                for down in unrolled(rows.len / 2) {
                    let parts = (a.item(2 * down), a.item(2 * down + 1), b);
                    self.update(sums, [2 * down, 2 * pair], 4, |old| {
                        warp_product::<T, _>(parts, old)
                    });
                }
            }
        }
    }

    /// The sums are not to be touched until the products are awaited.
    fn start_in_groups(&self, sums: &mut List<T::Sum>, stage: usize) {
        let (Spread { rows, columns, .. }, [y, x]) = (self.spread, self.corner);
        let transposes = [!self.a.is_by_depth, !self.b.is_by_depth];
        start_group_products((), ());
        for step in unrolled(SWIZZLED_BYTES / STEP_BYTES) {
            let deep = step * STEP_BYTES / self.plan.bytes;
            for pair in unrolled(rows.len / 2) {
                let a = self.a.place(stage, y / 64 * 64 + pair * rows.gap, deep);
                let operands = ([a, self.b.place(stage, x / 64 * 64, deep)], transposes);
                let add = |old| group_product::<T>(operands, old);
                self.update(sums, [2 * pair, 0], 2 * columns.len, add);
            }
        }
        commit_group_products((), ());
    }
}
