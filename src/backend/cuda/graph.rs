//! CUDA graphs, built node by node. Stream capture would break when another thread frees memory.

use super::{
    api::{get, holds_handles},
    context::Context,
    copy::{for_each_copy, start_of},
    kernel,
    memory::pointer_attribute,
    stream::fill_value,
};
use crate::{
    backend::{NativeGraph, Node, StreamOp},
    error::Result,
};
use cudarc::driver::sys::{
    CUDA_MEMCPY3D, CUDA_MEMSET_NODE_PARAMS, CUgraph, CUgraphExec, CUgraphNode, CUmemorytype::*,
    CUpointer_attribute::CU_POINTER_ATTRIBUTE_IS_MANAGED,
};
use parking_lot::Mutex;
use std::sync::Arc;

/// An executable graph.
pub(super) struct CudaGraph {
    context: Arc<Context>,
    /// The driver does not let two threads use one graph at a time.
    pub raw: Mutex<CUgraphExec>,
}

holds_handles!(CudaGraph);

impl NativeGraph for CudaGraph {}

impl Drop for CudaGraph {
    fn drop(&mut self) {
        // SAFETY: the graph is ours. If it is running, the driver frees it afterwards.
        self.context.clean_up(|api| unsafe { (api.cuGraphExecDestroy)(*self.raw.get_mut()) });
    }
}

/// # Safety
/// As for [`Backend::instantiate`](crate::backend::Backend::instantiate).
pub(super) unsafe fn instantiate(context: Arc<Context>, nodes: &[Node]) -> Result<CudaGraph> {
    let (api, _entered) = (context.api, context.enter()?);
    // SAFETY: the graph is new and lives to the end, and the caller vouches for the nodes.
    unsafe {
        let graph = get!(api, cuGraphCreate(0))?;
        let mut added: Vec<CUgraphNode> = Vec::with_capacity(nodes.len());
        let built = nodes.iter().try_for_each(|node| {
            let after: Vec<_> = node.after.iter().map(|earlier| added[*earlier]).collect();
            let raw = match &node.op {
                Some(op) => add(&context, graph, after, op),
                None => get!(api, cuGraphAddEmptyNode(graph, after.as_ptr(), after.len())),
            };
            raw.map(|raw| added.push(raw))
        });
        let raw = built.and_then(|()| get!(api, cuGraphInstantiateWithFlags(graph, 0)));
        (api.cuGraphDestroy)(graph);
        Ok(CudaGraph { raw: Mutex::new(raw?), context })
    }
}

/// A node may not call managed memory unified if any GPU of the system, visible or not, lacks
/// concurrent access to it. The context must be entered.
fn for_node(context: &Context, mut copy: CUDA_MEMCPY3D) -> CUDA_MEMCPY3D {
    let ends =
        [(&mut copy.srcMemoryType, copy.srcDevice), (&mut copy.dstMemoryType, copy.dstDevice)];
    for (memory_type, address) in ends {
        // SAFETY: the attribute is a flag.
        let is_managed =
            unsafe { pointer_attribute(context, CU_POINTER_ATTRIBUTE_IS_MANAGED, address) };
        if is_managed.is_ok_and(|flag| flag != 0) {
            *memory_type = CU_MEMORYTYPE_DEVICE;
        }
    }
    copy
}

/// Adds an operation, and returns its last node.
///
/// # Safety
/// The context is entered, and `after` holds nodes of `graph`, each once.
unsafe fn add(
    context: &Context,
    graph: CUgraph,
    mut after: Vec<CUgraphNode>,
    op: &StreamOp,
) -> Result<CUgraphNode> {
    let api = context.api;
    // SAFETY: the driver copies each description before the call returns.
    unsafe {
        match op {
            StreamOp::Launch { pass, bindings } => {
                kernel::with_call(context, pass, bindings, |call| {
                    get!(api, cuGraphAddKernelNode(graph, after.as_ptr(), after.len(), call))
                })
            }
            StreamOp::Copy { to, from, size } => {
                for_each_copy(context, [to, from], *size, |copy| {
                    let (nodes, count, copy) =
                        (after.as_ptr(), after.len(), for_node(context, *copy));
                    after = vec![get!(
                        api,
                        cuGraphAddMemcpyNode(graph, nodes, count, &copy, context.raw)
                    )?];
                    Ok(())
                })?;
                Ok(after[0])
            }
            StreamOp::Fill { to, size, pattern } => {
                let fill = CUDA_MEMSET_NODE_PARAMS {
                    dst: start_of(to),
                    pitch: 0,
                    value: fill_value(pattern),
                    elementSize: pattern.len() as u32,
                    width: size.row_bytes / pattern.len(),
                    height: 1,
                };
                get!(
                    api,
                    cuGraphAddMemsetNode(graph, after.as_ptr(), after.len(), &fill, context.raw)
                )
            }
            _ => unreachable!("a native graph holds only copies, fills and launches"),
        }
    }
}
