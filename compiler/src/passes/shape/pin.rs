//! Marks as volatile the accesses to racy memory that a device's compiler must not repeat or delay.
//!
//! ```text
//! %1 = load param0[%0]           %1 = load param0[%0] volatile
//! if lt %1, %2 { .. }     =>     if lt %1, %2 { .. }
//! ```
//!
//! If the compiler repeated a load that decides a branch or an address, an index could be checked
//! with one value and used with another. The stores to such memory, and all accesses around a
//! device's fence, may be signals to other threads, and so must not be delayed.

use crate::{
    analysis::Definitions,
    ir::{FenceScope, Kernel, Op, Sharing, Space, Stmt, walk, walk_mut},
};

pub fn pin(kernel: &mut Kernel) {
    let has_fence =
        kernel.contains(&|stmt| matches!(stmt, Stmt::Fence { scope: FenceScope::Device }));
    let mut roots = Vec::new();
    walk(&kernel.body, &mut |stmt| stmt.decisive_operands(&mut roots));
    let (decisive, mut signalled) = (Definitions::of(kernel).closure(roots).temps, Vec::new());
    walk_mut(&mut kernel.body, &mut |stmt| {
        if let Stmt::Let { result, op: Op::Load { access } } = stmt
            && access.sharing == Sharing::Racy
            && (has_fence || decisive.contains(*result))
        {
            access.sharing = Sharing::Volatile;
            signalled.extend(Some(access.space).filter(|space| !signalled.contains(space)));
        }
    });
    walk_mut(&mut kernel.body, &mut |stmt| {
        if let Stmt::Store { access, .. } = stmt
            && access.sharing == Sharing::Racy
            && (signalled.contains(&access.space)
                || has_fence && matches!(access.space, Space::Parameter(_)))
        {
            access.sharing = Sharing::Volatile;
        }
    });
}
