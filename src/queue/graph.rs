//! Commands that are recorded once and replayed.

use super::{Commands, Queue, QueueKind, commands};
use crate::{
    acc::{Acc, AnyAcc, conversions},
    dev::Device,
    error::Result,
    runtime::{Action, GraphState, Recording, Sink},
};
use std::{fmt, marker::PhantomData};

/// Commands that were checked and compiled once, to be replayed at little cost.
///
/// A graph holds the memory that it was recorded with, not variables: dropping or swapping buffers
/// later does not change it. On CUDA it is a native graph, whose independent branches run side by
/// side.
///
/// ```
/// # use guanaco::prelude::*;
/// # for_each_device!(|dev| {
/// let mut x = Buffer::from_slice(&dev, &[1, 2, 3, 4])?;
/// let shift = Graph::record(&dev, |recorder| {
///     recorder.copy_within(&mut x, 1.., [0])?;
///     recorder.fill(&mut x.slice_mut(3..)?, 0)
/// })?;
/// let queue = Queue::non_blocking(&dev)?;
/// queue.replay(&shift)?;
/// queue.replay(&shift)?;
/// assert_eq!(x.to_vec()?, [3, 4, 0, 0]);
/// # Ok(()) }).unwrap();
/// ```
#[must_use = "a graph runs only when a queue replays it"]
pub struct Graph<A> {
    state: GraphState,
    tag: PhantomData<A>,
}

/// Records the [`Commands`] of a [`Graph`]. Each command runs after the earlier ones that write
/// what it uses or read what it writes.
pub struct Recorder<A> {
    recording: Recording,
    tag: PhantomData<A>,
}

impl<A: Acc> Graph<A> {
    /// Records what `record` gives to the recorder. Nothing runs, and other threads and queues
    /// can use the device meanwhile.
    pub fn record(
        device: &Device<A>,
        record: impl FnOnce(&Recorder<A>) -> Result<()>,
    ) -> Result<Self> {
        let recorder = Recorder::new(device)?;
        record(&recorder)?;
        Ok(Self { state: recorder.recording.finish()?, tag: PhantomData })
    }

    conversions! {
        "a graph", Graph<AnyAcc>, Graph<B>, |own| own.state.device().tag(),
        Graph { state: own.state, tag: PhantomData }
    }

    /// The commands and their dependencies in Graphviz's DOT language.
    pub fn to_dot(&self) -> String {
        self.state.to_dot()
    }
}

impl<A: Acc> Device<A> {
    /// Compiles the kernels of some commands ahead of their first launch, and runs none of them.
    ///
    /// A kernel is compiled for the extents, alignment and integers that it is given, so bind what
    /// the launches will have. For a reduction, record [`reduce_into`](Commands::reduce_into). Other
    /// threads can use the device meanwhile.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// #[kernel]
    /// fn double(x: &mut u32) {
    ///     *x *= 2;
    /// }
    ///
    /// let dev = Device::select("")?;
    /// let mut x = Buffer::from_slice(&dev, &[3, 1, 2])?;
    /// dev.compile(|commands| {
    ///     commands.for_each(double::bind(&mut x))?;
    ///     commands.sort(&mut x)
    /// })?;
    /// assert_eq!(x.to_vec()?, [3, 1, 2]);
    /// # Ok::<(), guanaco::Error>(())
    /// ```
    ///
    /// # Errors
    /// What the closure returns. Each command is checked and refused as it is on a queue.
    pub fn compile(&self, commands: impl FnOnce(&Recorder<A>) -> Result<()>) -> Result<()> {
        commands(&Recorder::new(self)?)
    }
}

impl<A: Acc> Recorder<A> {
    fn new(device: &Device<A>) -> Result<Self> {
        Ok(Self { recording: Recording::new(device.state())?, tag: PhantomData })
    }

    /// Makes every later command follow every earlier one.
    pub fn barrier(&self) {
        self.recording.barrier();
    }

    /// As [`Queue::host_task`], once in each replay. It is a [barrier](Self::barrier) too. If
    /// several queues replay the graph, only one of them runs the task at a time.
    #[track_caller]
    pub fn host_task(&self, task: impl FnMut() + Send + 'static) -> Result<()> {
        self.recording.submit(Action::repeated_task(task).into())
    }
}

impl<A: Acc> Commands<A> for Recorder<A> {}

impl<A: Acc> commands::Sealed for Recorder<A> {
    fn sink(&self) -> &dyn Sink {
        &self.recording
    }
}

impl<A: Acc, K: QueueKind> Queue<A, K> {
    /// Submits the commands of a graph. Their results, their faults and their order among other
    /// commands are the same as if you had submitted them one by one.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for a graph of another device or one
    /// that uses host memory whose loan has ended, and [`Busy`](crate::ErrorKind::Busy) if a map
    /// conflicts with it.
    pub fn replay(&self, graph: &Graph<A>) -> Result<()> {
        graph.state.replay(self.state())
    }
}

impl<A: Acc> fmt::Debug for Graph<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tag = self.state.device().tag();
        f.debug_struct("Graph").field("tag", &tag).field("commands", &self.state.len()).finish()
    }
}

impl<A: Acc> fmt::Debug for Recorder<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder")
            .field("tag", &self.recording.device().tag())
            .finish_non_exhaustive()
    }
}
