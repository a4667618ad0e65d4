//! Makes an element kernel, which is about one index, into what a thread does for its share of them.
//!
//! ```text
//!                                %0 = add (mul native.block.x, native.threads.x), native.thread.x
//! %1 = load param1[0]            if lt %0, the launch's extent {
//! store param0[0], %1     =>       %1 = load param1[mul %0, 4]
//!                                  store param0[mul %0, 4], %1
//!                                }
//! ```

use super::tile::{Body, Tile};
use crate::{
    Spacing,
    abi::header,
    ir::{BinaryOp, Build, Builder, Kernel, LoopKind, Native, Operand},
    signature::Signature,
    types::Type,
};

/// How the threads of an element kernel share out its indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ElementLoop {
    /// How many of the three axes (planes, rows and columns) the launch has.
    pub rank: usize,
    pub spacing: Spacing,
    /// The box of indices that a thread takes at once.
    pub tile: [usize; 3],
    /// A thread takes a run of one row in place of a tile, in loops that a compiler can vectorise.
    pub takes_runs: bool,
    /// The tiles are shifted to align them with memory, so a row's first tile may start before the
    /// row.
    pub is_skewed: bool,
    /// A bit for each parameter whose part of a tile's row is aligned, and so moves as one vector.
    pub vectors: u64,
    /// The indices this near to either end of an axis run the edge's form of the kernel.
    pub margin: [usize; 3],
    /// The grid may be smaller than the launch, so threads stride by it.
    pub strides: bool,
    /// The grid has exactly one thread for each index. So no thread tests whether it is in range,
    /// and a whole block takes the same side of the margin.
    pub is_exact: bool,
    /// An axis, or all positions of a reduction, may be longer than [`Self::LONGEST_NARROW_AXIS`].
    pub is_wide: bool,
}

impl ElementLoop {
    /// An index below this still fits an `i32` after a stride of a grid that covers it.
    pub const LONGEST_NARROW_AXIS: usize = (1 << 30) - (1 << 16);

    /// A loop that is right for any launch of this rank whose elements are evenly spaced.
    pub fn plain(rank: usize) -> Self {
        Self {
            rank,
            spacing: Spacing::EVEN,
            tile: [1; 3],
            takes_runs: false,
            is_skewed: false,
            vectors: 0,
            margin: [0; 3],
            strides: true,
            is_exact: false,
            is_wide: true,
        }
    }

    /// The same, without the leading axes of `extent` that have one index.
    pub fn for_extent(extent: [usize; 3], spacing: Spacing) -> Self {
        Self { spacing, ..Self::plain(3 - extent[..2].iter().take_while(|&&len| len == 1).count()) }
    }

    /// The axes that the launch has.
    pub(super) fn axes(self) -> std::ops::Range<usize> {
        3 - self.rank..3
    }
}

/// An element kernel and the shape of its loop.
#[derive(Clone, Copy)]
pub struct Elements<'a> {
    pub signature: &'a Signature,
    pub shape: ElementLoop,
    /// The kernel inside the margin, and outside it.
    pub inner: Body<'a>,
    pub edge: Body<'a>,
}

type Index = [Operand; 3];

pub fn element_loop(elements: Elements) -> Kernel {
    let mut ir = Builder::default();
    elements.each_share(&mut ir, &mut |ir, first| {
        elements.each_tile(ir, first, &mut |ir, tile| tile.run(ir, &[], None, &mut |_, _| {}));
    });
    ir.finish(Vec::new())
}

impl<'a> Elements<'a> {
    pub(super) fn constant(&self, value: usize) -> Operand {
        Operand::integer(if self.shape.is_wide { Type::I64 } else { Type::I32 }, value as i128)
    }

    pub(super) fn header(&self, ir: &mut Builder, word: usize) -> Operand {
        let word = ir.word(word);
        ir.cast(word, self.constant(0).ty())
    }

    pub(super) fn native(&self, ir: &mut Builder, which: Native, axis: usize) -> Operand {
        let value = ir.native(which, axis);
        ir.cast(value, self.constant(0).ty())
    }

    /// How many indices the launch has.
    pub(super) fn count(&self, ir: &mut Builder) -> Operand {
        self.shape.axes().fold(self.constant(1), |outer, axis| {
            let len = self.header(ir, header::extent(axis));
            ir.no_wrap(BinaryOp::Mul, outer, len)
        })
    }

    /// The index that has this row-major position.
    pub(super) fn index_at(&self, ir: &mut Builder, position: Operand) -> Index {
        let (ty, slowest) = (position.ty(), self.shape.axes().start);
        let (mut index, mut rest) = ([self.constant(0); 3], position);
        for axis in (slowest + 1..3).rev() {
            let len = self.header(ir, header::extent(axis));
            let [dividend, divisor] = [rest, len].map(|own| ir.cast(own, ty.unsigned()));
            let outer = ir.binary(BinaryOp::Div, dividend, divisor);
            let outer = ir.cast(outer, ty);
            let before = ir.no_wrap(BinaryOp::Mul, outer, len);
            (index[axis], rest) = (ir.no_wrap(BinaryOp::Sub, rest, before), outer);
        }
        index[slowest] = rest;
        index
    }

    /// The kind of a loop that mostly runs once. It stays rolled, since a GPU's compiler would
    /// unroll it for nothing.
    pub(super) fn seldom_repeated(&self) -> LoopKind {
        LoopKind { stays_rolled: !self.shape.takes_runs, ..LoopKind::default() }
    }

    /// Runs `share` with the first index of each tile or run of this thread.
    fn each_share(&self, ir: &mut Builder, share: &mut dyn FnMut(&mut Builder, Index)) {
        self.along(ir, self.shape.axes().start, [self.constant(0); 3], share);
    }

    fn along(
        &self,
        ir: &mut Builder,
        axis: usize,
        mut first: Index,
        share: &mut dyn FnMut(&mut Builder, Index),
    ) {
        use BinaryOp::{Add, Lt, Mul, Sub};
        if axis == 3 {
            return share(ir, first);
        }
        let [thread, threads, block, blocks] =
            [Native::Thread, Native::Threads, Native::Block, Native::Blocks]
                .map(|which| self.native(ir, which, axis));
        let size = match axis == 2 && self.shape.takes_runs {
            true => self.header(ir, header::RUN),
            false => self.constant(self.shape.tile[axis]),
        };
        let before = ir.no_wrap(Mul, block, threads);
        let own = ir.no_wrap(Add, before, thread);
        let mut start = ir.no_wrap(Mul, own, size);
        if axis == 2 && self.shape.is_skewed {
            let skew = self.header(ir, header::SKEW);
            start = ir.no_wrap(Sub, start, skew);
        }
        let len = self.header(ir, header::extent(axis));
        let mut inner = |ir: &mut Builder, at| {
            first[axis] = at;
            self.along(ir, axis + 1, first, share);
        };
        if self.shape.strides {
            let all = ir.no_wrap(Mul, blocks, threads);
            let step = ir.no_wrap(Mul, all, size);
            ir.count_up([start, len, step], self.seldom_repeated(), &mut inner);
        } else if self.shape.is_exact {
            inner(ir, start);
        } else {
            let is_inside = ir.binary(Lt, start, len);
            ir.when(is_inside, &mut |ir| inner(ir, start));
        }
    }

    /// Visits the tiles of the share that starts at `first`.
    pub(super) fn each_tile(
        &self,
        ir: &mut Builder,
        first: Index,
        visit: &mut dyn FnMut(&mut Builder, Tile<'a>),
    ) {
        if self.shape.takes_runs {
            let most = self.header(ir, header::RUN);
            self.run(ir, first, most, visit);
            return;
        }
        // A whole tile is straight code, and what is left of one is a loop.
        let (done, is_whole) = (ir.open_block(), self.keeps_margin(ir, first, 3));
        ir.when(is_whole, &mut |ir| {
            visit(ir, self.tile(self.inner, first, self.shape.tile));
            ir.jump(done, Vec::new());
        });
        if self.shape.tile != [1; 3] || self.shape.margin != [0; 3] {
            self.remainder(ir, self.shape.axes().start, first, visit);
        }
        ir.close_block(&[]);
    }

    pub(super) fn tile(&self, body: Body<'a>, first: Index, extent: [usize; 3]) -> Tile<'a> {
        Tile { signature: self.signature, shape: self.shape, body, first, extent }
    }

    /// Whether the tile at `first` is inside the margin, along the axes before `end`.
    fn keeps_margin(&self, ir: &mut Builder, first: Index, end: usize) -> Operand {
        let (ElementLoop { tile, margin, is_skewed, .. }, mut holds) =
            (self.shape, Operand::flag(true));
        for axis in self.shape.axes().start..end {
            let [low, high] = match axis {
                _ if self.shape.is_exact => self.ends_of_block(ir, axis),
                2 if margin[2] > 0 => self.ends_of_warp(ir, first[2]),
                _ => [first[axis]; 2],
            };
            if margin[axis] > 0 || axis == 2 && is_skewed {
                let is_past_start = ir.by(BinaryOp::Ge, low, margin[axis]);
                holds = ir.and(holds, is_past_start);
            }
            if margin[axis] + tile[axis] > 1 {
                let len = self.header(ir, header::extent(axis));
                let last = ir.no_wrap(BinaryOp::Sub, len, self.constant(margin[axis] + tile[axis]));
                let is_before_end = ir.binary(BinaryOp::Le, high, last);
                holds = ir.and(holds, is_before_end);
            }
        }
        holds
    }

    /// The first and the last index of this block in an exact grid.
    fn ends_of_block(&self, ir: &mut Builder, axis: usize) -> [Operand; 2] {
        let [block, threads] =
            [Native::Block, Native::Threads].map(|own| self.native(ir, own, axis));
        let first = ir.no_wrap(BinaryOp::Mul, block, threads);
        let end = ir.no_wrap(BinaryOp::Add, first, threads);
        [first, ir.no_wrap(BinaryOp::Sub, end, self.constant(1))]
    }

    /// Where the first and the last tile of a warp start, if it lies along a row. A warp whose threads
    /// took different sides of the margin would run both forms, one after the other.
    fn ends_of_warp(&self, ir: &mut Builder, own: Operand) -> [Operand; 2] {
        const THREADS: usize = 32;
        let (thread, width) = (self.native(ir, Native::Thread, 2), self.shape.tile[2]);
        let lane = ir.by(BinaryOp::And, thread, THREADS - 1);
        let before = ir.no_wrap(BinaryOp::Mul, lane, self.constant(width));
        let first = ir.no_wrap(BinaryOp::Sub, own, before);
        [first, ir.no_wrap(BinaryOp::Add, first, self.constant((THREADS - 1) * width))]
    }

    /// Visits one by one the indices of a tile that are in the launch.
    fn remainder(
        &self,
        ir: &mut Builder,
        axis: usize,
        mut index: Index,
        visit: &mut dyn FnMut(&mut Builder, Tile<'a>),
    ) {
        if axis == 3 {
            return visit(ir, self.tile(self.edge, index, [1; 3]));
        }
        let (first, zero) = (index[axis], self.constant(0));
        let is_early = match axis == 2 && self.shape.is_skewed {
            true => ir.binary(BinaryOp::Lt, first, zero),
            false => Operand::flag(false),
        };
        let mut inner = |ir: &mut Builder, at| {
            index[axis] = at;
            self.remainder(ir, axis + 1, index, visit);
        };
        if self.shape.tile[axis] == 1 {
            let is_inside = ir.not(is_early);
            return ir.when(is_inside, &mut |ir| inner(ir, first));
        }
        let (start, len) =
            (ir.select(is_early, zero, first), self.header(ir, header::extent(axis)));
        let end = ir.no_wrap(BinaryOp::Add, first, self.constant(self.shape.tile[axis]));
        let end = least(ir, end, len);
        ir.count_up([start, end, self.constant(1)], self.seldom_repeated(), &mut inner);
    }

    /// Visits `most` indices, or the rest of the row, and gives the column after them. The middle has
    /// a loop of its own, without the tests for the edge.
    pub(super) fn run(
        &self,
        ir: &mut Builder,
        first @ [z, y, start]: Index,
        most: Operand,
        visit: &mut dyn FnMut(&mut Builder, Tile<'a>),
    ) -> Operand {
        use BinaryOp::{Add, Ge, Sub};
        let len = self.header(ir, header::extent(2));
        let left = ir.no_wrap(Sub, len, start);
        let count = least(ir, left, most);
        let (end, one, margin) =
            (ir.no_wrap(Add, start, count), self.constant(1), self.shape.margin[2]);
        let mut inner = |ir: &mut Builder, x| visit(ir, self.tile(self.inner, [z, y, x], [1; 3]));
        if self.shape.margin == [0; 3] {
            ir.count_up([start, end, one], LoopKind::default(), &mut inner);
            return end;
        }
        let (done, is_row_inside) = (ir.open_block(), self.keeps_margin(ir, first, 2));
        let last = ir.no_wrap(Sub, len, self.constant(margin));
        let last = least(ir, end, last);
        let (again, params) = ir.open_loop(vec![start], LoopKind::default());
        let is_past_start = ir.by(Ge, params[0], margin);
        let is_inside = ir.and(is_row_inside, is_past_start);
        let middle = &mut |ir: &mut Builder| {
            vec![ir.count_up([params[0], last, one], LoopKind::default(), &mut inner)]
        };
        let x = ir.if_else(is_inside, &[start.ty()], middle, &mut |_| params.clone())[0];
        let is_over = ir.binary(Ge, x, end);
        ir.when(is_over, &mut |ir| ir.jump(done, Vec::new()));
        visit(ir, self.tile(self.edge, [z, y, x], [1; 3]));
        let next = ir.no_wrap(Add, x, one);
        ir.jump(again, vec![next]);
        ir.close_loop();
        ir.close_block(&[]);
        end
    }
}

pub(super) fn least(ir: &mut Builder, a: Operand, b: Operand) -> Operand {
    let is_less = ir.binary(BinaryOp::Lt, a, b);
    ir.select(is_less, a, b)
}
