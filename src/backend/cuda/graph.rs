//! CUDA graphs, built node by node. Stream capture would break when another thread frees memory.

use super::{
    api::{Raw, get},
    context::Context,
    copy::for_each_copy,
    kernel,
    stream::fill_value,
};
use crate::{
    backend::{NativeGraph, Node, StreamOp},
    error::Result,
};
use cudarc::driver::sys::CUDA_MEMSET_NODE_PARAMS;
use parking_lot::Mutex;
use std::sync::Arc;

/// An executable graph.
pub(super) struct CudaGraph {
    context: Arc<Context>,
    /// The driver does not let two threads use one graph at a time.
    pub raw: Mutex<Raw>,
}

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
        let mut added: Vec<Raw> = Vec::with_capacity(nodes.len());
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

/// Adds an operation, and returns its last node.
///
/// # Safety
/// The context is entered, and `after` holds nodes of `graph`, each once.
unsafe fn add(context: &Context, graph: Raw, mut after: Vec<Raw>, op: &StreamOp) -> Result<Raw> {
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
                    let (nodes, count) = (after.as_ptr(), after.len());
                    after = vec![get!(
                        api,
                        cuGraphAddMemcpyNode(graph, nodes, count, copy, context.raw)
                    )?];
                    Ok(())
                })?;
                Ok(after[0])
            }
            StreamOp::Fill { to, size, pattern } => {
                let fill = CUDA_MEMSET_NODE_PARAMS {
                    dst: to.row_address(0, 0) as u64,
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
