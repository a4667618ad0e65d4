//! The text of the checker's reports.

use super::{
    Machine,
    code::{Action, Meeting, Purpose, Site, Step},
    order::Event,
    thread::Thread,
    unflatten,
};
use crate::{
    compiler::{
        abi::{MAX_RANK, header},
        ir::Space,
        numbering::index_at,
        types::Parameter,
    },
    error::Error,
    host::show,
};

impl Meeting {
    fn name(&self) -> &'static str {
        if self.purpose == Purpose::Barrier { "barrier" } else { "warp operation" }
    }
}

impl Site {
    /// What it does to an element, in the present and in the past.
    fn verb(&self) -> [&'static str; 2] {
        match self.action {
            Action::Load | Action::Poll => ["reads it", "read it"],
            Action::Store => ["writes it", "wrote it"],
            Action::Atomic(..) => ["changes it atomically", "changed it atomically"],
        }
    }
}

impl Machine<'_> {
    fn who(&self, block: usize, rank: usize) -> String {
        let launch = self.launch;
        let axes = launch.rank().unwrap_or_else(|| {
            let outer = &header::read_axes(launch.words)[..MAX_RANK - 1];
            MAX_RANK - outer.iter().take_while(|&&len| len == 1).count()
        });
        let place = header::unfold(launch.words, unflatten(block, launch.blocks));
        let [starts, steps] = launch.program.signature.ranges(launch.words);
        let block = &index_at(place, starts, steps)[MAX_RANK - axes..];
        if !launch.program.signature.is_block_kernel() {
            return format!("index {block:?}");
        }
        format!("thread {:?} of block {block:?}", &unflatten(rank, launch.threads)[3 - axes..])
    }

    pub(super) fn thread(&self, rank: usize) -> String {
        self.who(self.order.block, rank)
    }

    fn is_image(&self, space: Space) -> bool {
        let Space::Parameter(number) = space else { return false };
        matches!(self.launch.program.signature.param(number).kind, Parameter::Image(..))
    }

    fn element(&mut self, space: Space, offset: usize) -> String {
        let (program, index) = (self.launch.program, self.memory.area(space).index(offset));
        match space {
            Space::Parameter(number) => {
                let argument = || program.signature.argument_name(number.into());
                let first_global = program.signature.params.len() - program.signature.globals.len();
                match (number as usize).checked_sub(first_global) {
                    Some(at) => {
                        format!("element {index:?} of `{}`", program.signature.globals[at].name())
                    }
                    None if self.is_image(space) => {
                        format!("pixel {index:?} of {}", argument())
                    }
                    None => format!("element {index:?} of {}", argument()),
                }
            }
            Space::Shared(number) => {
                let origin = program.signature.shared_arrays[number as usize].origin;
                format!("element {index:?} of the shared array from {origin}")
            }
            _ => format!("byte {offset} of {space:?}"),
        }
    }

    /// The kernel's own fault, unless an unwritten value may have caused it.
    pub(super) fn fault(&mut self, rank: usize, message: u32, words: &[u64]) -> Error {
        let message = &self.launch.program.messages[message as usize];
        let text = show(self.launch.program, message, words).unwrap_or_else(|_| message.outline());
        let text = format!("{text} (in {})", self.thread(rank));
        self.suspicion.take().unwrap_or_else(|| self.launch.program.fault(message.origin, &text))
    }

    pub(super) fn race(&mut self, earlier: Event, now: Event, offset: usize) -> Error {
        let [first, second] = [earlier, now].map(|event| &self.code.sites[event.site as usize]);
        let advice = match self.order.distance(earlier, now) {
            _ if self.is_image(second.space) => "give each pixel one writer",
            _ if !self.launch.program.signature.is_block_kernel() => {
                "indices run in any order, so use atomics, or a second buffer or launch"
            }
            1 => "put `sync` or `sync_warp` between them, or use atomics",
            2 => "put `sync` between them, or use atomics",
            _ if self.order.has_fences() => {
                "blocks are ordered only by `fence_device` and an atomic in the first, \
                 then a read of that atomic and `fence_device` in the second"
            }
            _ => "blocks run in any order, so use atomics or a second launch",
        };
        let text = format!(
            "race on {}: {} {}, and {} {} at {}; {advice}",
            self.element(second.space, offset),
            self.thread(now.rank as usize),
            second.verb()[0],
            self.who(earlier.block, earlier.rank as usize),
            first.verb()[1],
            first.origin,
        );
        self.launch.program.fault(second.origin, &text)
    }

    pub(super) fn unwritten(&mut self, now: Event, offset: usize) -> Error {
        let site = &self.code.sites[now.site as usize];
        let text = format!(
            "{} is unwritten, and {} {}; shared memory starts with any contents, so set it first",
            self.element(site.space, offset),
            self.thread(now.rank as usize),
            site.verb()[0],
        );
        self.launch.program.fault(site.origin, &text)
    }

    pub(super) fn divergence(&self, meeting: &Meeting, thread: &Thread, other: &Thread) -> Error {
        let whereabouts = match self.meeting(other) {
            None => "has returned".into(),
            Some(_) if other.next == thread.next => "does so in another round of a loop".into(),
            Some(own) if own.origin == meeting.origin => "does so in another call".into(),
            Some(own) => format!("waits at the {} at {}", own.name(), own.origin),
        };
        let text = format!(
            "divergent {}: {} waits here, and {} {whereabouts}; all threads of a {} must reach it together",
            meeting.name(),
            self.thread(thread.rank),
            self.thread(other.rank),
            if meeting.purpose == Purpose::Barrier { "block" } else { "warp" },
        );
        self.launch.program.fault(meeting.origin, &text)
    }

    /// `thread` is at the start of a loop that it will never leave.
    pub(super) fn endless(&mut self, thread: &Thread) -> Error {
        let ahead = &self.code.steps[thread.next..];
        let is_end = |step: &&Step| matches!(step, Step::Repeat(start) if *start == thread.next);
        let place = ahead.iter().take_while(|step| !is_end(step)).find_map(|step| match step {
            Step::Access(site) => Some(self.code.sites[*site].origin.to_string()),
            _ => None,
        });
        let text = format!(
            "{} is in a loop that nothing ends; it cannot wait for a later block or index, \
             which a device may start only when this one is done",
            self.thread(thread.rank),
        );
        let place = place.unwrap_or_else(|| "a loop".into());
        self.suspicion.take().unwrap_or_else(|| self.launch.program.fault(place, &text))
    }

    /// For an index that lowering should have checked.
    pub(super) fn defect(&self, rank: usize, what: &str) -> Error {
        let text = format!(
            "{} reaches outside {what}, which is a defect in guanaco; please report it",
            self.thread(rank)
        );
        self.launch.program.fault("an unknown place", &text)
    }
}
