//! What a pass may do with each operation. A new one does not compile until it is listed here.

use super::{BinaryOp, Op, Sharing, Stmt};

/// What an operation does besides giving a result. Each variant leaves a pass less freedom than the
/// one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// A function of its operands, for any operands. It may run where the source would not.
    Pure,
    /// A function of its operands, which the checks before it have made valid. It may be merged
    /// with an earlier one.
    Guarded,
    /// It reads what may change. It stays in place, but may go if its result is unused.
    Reads,
    /// The lanes of a warp do it together, so they must not diverge before it. It too may be
    /// removed if unused.
    Convergent,
    /// It must happen, in its order.
    Writes,
    /// It must happen, and a whole block or warp does it together.
    Synchronises,
}

impl Op {
    pub fn effect(&self) -> Effect {
        match self {
            Self::Binary { op: BinaryOp::Div | BinaryOp::Rem, right, .. } => {
                let is_safe = right.ty().is_float() || right.known().is_some_and(|by| by > 0);
                if is_safe { Effect::Pure } else { Effect::Guarded }
            }
            Self::Unary { .. }
            | Self::Binary { .. }
            | Self::Overflows { .. }
            | Self::Cast { .. }
            | Self::Reinterpret { .. }
            | Self::Select { .. }
            | Self::Math { .. }
            | Self::Argument { .. }
            | Self::Coordinate { .. }
            | Self::Native { .. }
            | Self::WarpSize
            | Self::WarpIndex
            | Self::Lane => Effect::Pure,
            Self::NoWrap { .. }
            | Self::Truncate { .. }
            | Self::Lookup { .. }
            | Self::ReadPixel { .. } => Effect::Guarded,
            Self::Load { access } => match access.sharing {
                Sharing::Constant => Effect::Guarded,
                Sharing::Private | Sharing::Racy | Sharing::Volatile => Effect::Reads,
            },
            Self::Get { .. } => Effect::Reads,
            Self::Shuffle { .. } | Self::Vote { .. } => Effect::Convergent,
            Self::Atomic { .. } | Self::Open { .. } => Effect::Writes,
            Self::BarrierCount { .. } => Effect::Synchronises,
        }
    }

    /// Whether it is a division that cannot become a shift, and so is too slow to compute
    /// speculatively.
    pub fn is_long_division(&self) -> bool {
        matches!(self, Self::Binary { op: BinaryOp::Div | BinaryOp::Rem, right, .. }
            if !right.known().is_some_and(|by| by > 0 && by.count_ones() == 1))
    }
}

impl Stmt {
    /// The effect of the statement itself, not counting its body.
    pub fn effect(&self) -> Effect {
        match self {
            Self::Let { op, .. } => op.effect(),
            Self::If { .. } | Self::Block(_) => Effect::Pure,
            Self::LoadVector { .. } => Effect::Reads,
            Self::Declare { .. }
            | Self::Set { .. }
            | Self::Store { .. }
            | Self::StoreVector { .. }
            | Self::WritePixel { .. }
            | Self::Tensor { .. }
            | Self::Loop(_)
            | Self::Jump { .. }
            | Self::Return { .. }
            | Self::Fault { .. }
            | Self::Fence { .. }
            | Self::Put { .. }
            | Self::Line { .. } => Effect::Writes,
            Self::Barrier { .. } | Self::WarpBarrier { .. } => Effect::Synchronises,
        }
    }

    /// Whether other threads must do it together with this one.
    pub fn is_collective(&self) -> bool {
        matches!(self.effect(), Effect::Convergent | Effect::Synchronises)
    }

    /// Whether the lanes of a warp meet here, and no others.
    pub fn is_warp_operation(&self) -> bool {
        self.is_collective() && !self.is_barrier()
    }

    /// Whether all threads of a block meet here.
    pub fn is_barrier(&self) -> bool {
        matches!(self, Self::Barrier { .. } | Self::Let { op: Op::BarrierCount { .. }, .. })
    }
}
