//! Which accesses to memory are sure to happen before which, on every device.
//!
//! For barriers, one time for each block and warp is enough. Fences and atomics are harder: they
//! pass on to another thread everything that is known to happen before this one's access. Vector
//! clocks for that would grow with the grid. So the order is kept as a graph whose nodes share
//! their past, which is searched only for accesses that no barrier orders.

use super::WARP_SIZE;
use crate::compiler::ir::{FenceScope, Space};
use std::{
    collections::{BinaryHeap, HashMap},
    num::NonZeroU64,
    ops::Range,
};

/// Goes up at each barrier and fence.
type Time = NonZeroU64;

/// One access to memory.
#[derive(Clone, Copy)]
pub(super) struct Event {
    pub block: usize,
    time: Time,
    pub rank: u32,
    pub site: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Group {
    Block,
    Warp(usize),
    Thread(usize),
}

fn groups(rank: usize) -> [Group; 3] {
    [Group::Block, Group::Warp(rank / WARP_SIZE), Group::Thread(rank)]
}

/// A node, which stands for all events that it or its ancestors cover.
type Link = Option<usize>;

struct Node {
    made: Time,
    parents: [Link; 2],
    /// A fence covers what each of the [`groups`] of this block and rank did before these times.
    fence: Option<(usize, usize, [Time; 3])>,
}

/// A link for the threads of one block, and one for all.
#[derive(Clone, Copy, Default)]
struct Scoped {
    block: Link,
    device: Link,
}

#[derive(Clone, Copy, Default)]
struct Knowledge {
    /// What precedes the thread.
    known: Link,
    /// What atomics have told it, and will precede it after a fence.
    heard: Scoped,
    /// What preceded its last fence, which its atomics tell others.
    told: Scoped,
}

/// The part of the graph under `root` that has been visited, from the newest node down.
#[derive(Default)]
struct Search {
    root: Link,
    /// A node may be in it more than once.
    frontier: BinaryHeap<usize>,
    covered: HashMap<(usize, Group), Time>,
}

pub(super) struct Order {
    now: Time,
    pub block: usize,
    barrier: Time,
    warp_barriers: Vec<Time>,
    threads: Vec<Knowledge>,
    /// For each thread: it has not used racy memory since a fence.
    follow_fence: Vec<bool>,
    nodes: Vec<Node>,
    /// What each scalar tells its readers, and the block that last wrote it.
    signals: HashMap<(Space, usize), (Scoped, usize)>,
    search: Search,
}

impl Order {
    pub fn new(block_len: usize) -> Self {
        Self {
            now: Time::MIN,
            block: 0,
            barrier: Time::MIN,
            warp_barriers: vec![Time::MIN; block_len.div_ceil(WARP_SIZE)],
            threads: vec![Knowledge::default(); block_len],
            follow_fence: vec![false; block_len],
            nodes: Vec::new(),
            signals: HashMap::new(),
            search: Search::default(),
        }
    }

    /// The times of earlier blocks' barriers can stay, since they order nothing in this one.
    pub fn start_block(&mut self, block: usize) {
        self.block = block;
        if self.has_fences() {
            self.threads.fill(Knowledge::default());
            self.follow_fence.fill(false);
        }
    }

    pub fn has_fences(&self) -> bool {
        !self.nodes.is_empty()
    }

    pub fn event(&self, rank: usize, site: usize) -> Event {
        Event { block: self.block, time: self.now, rank: rank as u32, site: site as u32 }
    }

    /// Notes that a thread uses racy memory, and says if that is its first use since a fence.
    pub fn note_access(&mut self, rank: usize) -> bool {
        std::mem::replace(&mut self.follow_fence[rank], false)
    }

    fn tick(&mut self) -> Time {
        self.now = self.now.saturating_add(1);
        self.now
    }

    pub fn barrier(&mut self) {
        self.barrier = self.tick();
        self.pool(0..self.threads.len());
    }

    pub fn warp_barrier(&mut self, warp: usize) {
        self.warp_barriers[warp] = self.tick();
        self.pool(warp * WARP_SIZE..self.threads.len().min((warp + 1) * WARP_SIZE));
    }

    /// Gives each of these threads what all of them know.
    fn pool(&mut self, ranks: Range<usize>) {
        if !self.has_fences() {
            return;
        }
        let all = ranks.clone().fold(Knowledge::default(), |all, rank| {
            let own = self.threads[rank];
            Knowledge {
                known: self.join(all.known, own.known),
                heard: self.join_scoped(all.heard, own.heard),
                told: self.join_scoped(all.told, own.told),
            }
        });
        self.threads[ranks].fill(all);
    }

    pub fn fence(&mut self, rank: usize, scope: FenceScope) {
        let Knowledge { mut known, heard, mut told } = self.threads[rank];
        known = self.join(known, heard.block);
        if scope == FenceScope::Device {
            known = self.join(known, heard.device);
        }
        let times = [self.barrier, self.warp_barriers[rank / WARP_SIZE], self.tick()];
        told.block = self.node([known, None], Some((self.block, rank, times)));
        if scope == FenceScope::Device {
            told.device = told.block;
        }
        (self.threads[rank], self.follow_fence[rank]) = (Knowledge { known, heard, told }, true);
    }

    /// A thread reads a scalar atomically, and perhaps `writes` it.
    pub fn signal(&mut self, rank: usize, scalar: (Space, usize), writes: bool) {
        if !self.has_fences() {
            return;
        }
        let (mut signal, writer) = self.signals.get(&scalar).copied().unwrap_or_default();
        if writer != self.block {
            signal.block = None;
        }
        let own = self.threads[rank];
        self.threads[rank].heard = self.join_scoped(own.heard, signal);
        if writes {
            let signal = self.join_scoped(signal, own.told);
            self.signals.insert(scalar, (signal, self.block));
        }
    }

    fn node(&mut self, parents: [Link; 2], fence: Option<(usize, usize, [Time; 3])>) -> Link {
        self.nodes.push(Node { made: self.now, parents, fence });
        Some(self.nodes.len() - 1)
    }

    fn join(&mut self, a: Link, b: Link) -> Link {
        match (a.min(b), a.max(b)) {
            (Some(old), Some(new))
                if old != new && !self.nodes[new].parents.contains(&Some(old)) =>
            {
                self.node([a, b], None)
            }
            (_, newer) => newer,
        }
    }

    fn join_scoped(&mut self, a: Scoped, b: Scoped) -> Scoped {
        Scoped { block: self.join(a.block, b.block), device: self.join(a.device, b.device) }
    }

    /// From 0 for one thread to 3 for different blocks.
    pub fn distance(&self, a: Event, b: Event) -> u8 {
        match () {
            () if a.block != b.block => 3,
            () if a.rank as usize / WARP_SIZE != b.rank as usize / WARP_SIZE => 2,
            () => (a.rank != b.rank) as u8,
        }
    }

    /// Whether `earlier` happens before `now` on every device.
    pub fn precedes(&mut self, earlier: Event, now: Event) -> bool {
        let rank = now.rank as usize;
        let by_barrier = match self.distance(earlier, now) {
            0 => true,
            1 if earlier.time < self.warp_barriers[rank / WARP_SIZE] => true,
            1 | 2 => earlier.time < self.barrier,
            _ => false,
        };
        by_barrier || self.threads[rank].known.is_some_and(|root| self.covers(root, earlier))
    }

    fn covers(&mut self, root: usize, event: Event) -> bool {
        if self.search.root != Some(root) {
            self.search = Search { root: Some(root), frontier: [root].into(), ..Search::default() };
        }
        let Search { frontier, covered, .. } = &mut self.search;
        loop {
            let has_event = |group| covered.get(&(event.block, group)) > Some(&event.time);
            if groups(event.rank as usize).into_iter().any(has_event) {
                return true;
            }
            // A node cannot cover what came after it.
            let is_later = |number: &&usize| self.nodes[**number].made > event.time;
            let Some(&newest) = frontier.peek().filter(is_later) else { return false };
            while frontier.peek() == Some(&newest) {
                frontier.pop();
            }
            let node = &self.nodes[newest];
            frontier.extend(node.parents.iter().flatten());
            if let Some((block, rank, times)) = node.fence {
                for (group, time) in groups(rank).into_iter().zip(times) {
                    let known = covered.entry((block, group)).or_insert(time);
                    *known = time.max(*known);
                }
            }
        }
    }
}
