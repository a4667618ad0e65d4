//! Decides which neighbouring element kernels of a graph become one launch.
//!
//! A joined kernel runs all its members at one index before it has run the first at the next. That gives
//! the same results if no member touches, at another index, memory that another member writes.

use super::Step;
use crate::{
    compiler::{Purpose, abi::Record, id_map::IdSet, lanes::needs_scalar_code, types::Parameter},
    error::{Error, ErrorKind},
    runtime::{
        Access, Action, Allocation, Command, DeviceState, Span,
        launch::{Kept, RecordedLaunch, plan_joined},
        profile::{Launched, Remark},
        schedule::order::{Effects, Order},
    },
};
use std::{ops::Range, sync::Arc};

const MOST_MEMBERS: usize = 16;
/// A longer kernel may want more registers than a GPU has.
const MOST_STATEMENTS: usize = 2000;
/// A device keeps the arrays of all members at once, for each of its threads.
const MOST_ARRAY_BYTES: usize = 4096;
/// All arguments must fit a driver's 4 KiB.
const MOST_WORDS: usize = 400;
/// With more indices than this, the launch itself is a small part of a kernel's time.
const MOST_SMALL_INDICES: usize = 1 << 16;

/// Why a kernel is not joined to the one before it, as the profile says it.
type Apart = &'static str;

/// What the commands that were joined would each have done to the poison.
pub(crate) struct Members {
    effects: Vec<Effects>,
    /// The only one that can fault.
    culprit: usize,
}

impl Members {
    /// As [`Order::spread`], for each in turn.
    pub(in crate::runtime) fn spread(&self, order: &mut Order, failure: Option<Error>) {
        let is_fault = failure.as_ref().is_some_and(|own| own.kind() == ErrorKind::KernelFault);
        for (number, effects) in self.effects.iter().enumerate() {
            order.spread(effects, failure.clone().filter(|_| !is_fault || number == self.culprit));
        }
    }
}

/// Neighbouring launches that can run as one.
#[derive(Clone, Default)]
struct Group<'a> {
    members: Vec<Member<'a>>,
    arguments: Vec<(Parameter, Kept)>,
    culprit: Option<usize>,
}

#[derive(Clone)]
struct Member<'a> {
    step: &'a Step,
    launch: &'a RecordedLaunch,
    /// The number of each of its arguments among the group's.
    params: Vec<u16>,
}

/// The steps of a graph that become one.
pub(super) struct Fused {
    pub steps: Range<usize>,
    pub command: Command,
    pub members: Arc<Members>,
}

/// Gives the runs of `steps` that it has joined, and why other neighbouring kernels stay apart. A
/// kernel that reads a [`streamed`](super::streaming) allocation is planned again even by itself.
pub(super) fn fuse(
    device: &DeviceState,
    steps: &[Step],
    streamed: &IdSet<u64>,
) -> (Vec<Fused>, Vec<Remark>) {
    let (mut all, mut remarks, mut first) = (Vec::new(), Vec::new(), 0);
    let mut remark = |later: usize, why: Apart| {
        let pair = [&steps[later - 1], &steps[later]];
        if let [Action::Launch(_, Launched::Kernel(a)), Action::Launch(_, Launched::Kernel(b))] =
            pair.map(|step| &*step.action)
            && pair.iter().any(|step| step.launch.is_some())
        {
            let own = Remark { kernels: [a.identity, b.identity], why };
            if !remarks.contains(&own) {
                remarks.push(own);
            }
        }
    };
    while first < steps.len() {
        let (mut group, mut end) = (Group::default(), first);
        let mut verdict = Ok(());
        while verdict.is_ok() && end < steps.len() {
            verdict =
                group.with(device, &steps[end]).map(|larger| (group, end) = (larger, end + 1));
        }
        end = end.max(first + 1);
        if let Err(why) = verdict
            && end < steps.len()
        {
            remark(end, why);
        }
        let (streams, is_joined) = (group.streams(streamed), group.members.len() > 1);
        if is_joined || !streams.is_empty() {
            match group.plan(device, first..end, &streams) {
                Some(fused) => all.push(fused),
                None if is_joined => remark(first + 1, "the device has no code for them together"),
                None => {}
            }
        }
        first = end;
    }
    (all, remarks)
}

/// The launch of a step, if nothing about it alone keeps it apart.
fn joinable<'a>(device: &DeviceState, step: &'a Step) -> Result<&'a RecordedLaunch, Apart> {
    let launch = step.launch.as_deref().ok_or("a block kernel is never joined")?;
    let program = &launch.kernel.program;
    let is_image = |own: &(Parameter, Kept)| matches!(own.0, Parameter::Image(..));
    if program.purpose == Purpose::Checker
        || program.purpose == Purpose::Host && device.generator().is_none()
    {
        Err("this device runs each kernel as it is written")
    } else if program.fast_math {
        Err("with `fast_math`, joining could change the results")
    } else if program.usage().record > Some(Record::Short) || needs_scalar_code(program) {
        Err("one of them prints, has a long message, or waits for other indices")
    } else if !program.signature.globals.is_empty() || launch.arguments.iter().any(is_image) {
        Err("one of them uses an image or a device's static")
    } else {
        Ok(launch)
    }
}

impl<'a> Group<'a> {
    /// The group with one more step at its end.
    fn with(&self, device: &DeviceState, step: &'a Step) -> Result<Self, Apart> {
        let (launch, mut group) = (joinable(device, step)?, self.clone());
        if let Some(last) = self.members.last() {
            if step.follows_barrier {
                return Err("a barrier lies between them");
            } else if last.launch.total.is_some() {
                return Err(
                    "the first is a reduction, which must end before anything uses its total",
                );
            } else if last.launch.extent != launch.extent {
                return Err("their extents differ");
            }
        }
        let mut params = Vec::new();
        for argument in &launch.arguments {
            params.push(group.place(argument, self.arguments.len())?);
        }
        if let Some(total) = &launch.total {
            let bytes = total.offset..total.offset + total.bytes();
            let is_over = |(param, kept): &(Parameter, Kept)| match kept {
                Kept::Region(span) => {
                    span.allocation.id() == total.allocation.id()
                        && meet(&hull(param, span), &bytes)
                }
                Kept::Value(_) => false,
            };
            if self.arguments.iter().any(is_over) {
                return Err("the reduction's total goes to memory that the first uses");
            }
        }
        let shares = params.iter().any(|&param| usize::from(param) < self.arguments.len());
        group.members.push(Member { step, launch, params });
        group.check_gain(shares)?;
        // A proof costs time and one of the kernel's few forms, so the first member's waits for a second.
        let unproved = match self.members.len() {
            0 => 0..0,
            1 => 0..2,
            len => len..len + 1,
        };
        for number in unproved {
            let Member { step, launch, .. } = group.members[number];
            if step.action.words().is_none_or(|words| launch.may_fault(words).unwrap_or(true))
                && group.culprit.replace(number).is_some()
            {
                return Err(
                    "both have checks that might fail, and the first fault must be the one reported",
                );
            }
        }
        group.check_poison().map(|()| group)
    }

    /// Gives an argument its number. Earlier members have the first so many `known` ones.
    fn place(&mut self, argument: &(Parameter, Kept), known: usize) -> Result<u16, Apart> {
        let mut same = None;
        for (number, earlier) in self.arguments[..known].iter().enumerate() {
            let ((param, Kept::Region(span)), (other, Kept::Region(others))) = (argument, earlier)
            else {
                continue;
            };
            if span.allocation.id() != others.allocation.id() {
                continue;
            }
            let is_alike = match (param, other) {
                (Parameter::Element(a, _), Parameter::Element(b, _))
                | (Parameter::Slice(a), Parameter::Slice(b)) => a == b,
                (Parameter::View(a, rank), Parameter::View(b, other)) => (a, rank) == (b, other),
                _ => false,
            };
            let place = |of: &Span| (of.offset, of.extent, of.strides);
            if is_alike && place(span) == place(others) && same.is_none() {
                same = Some(number);
            } else if (param.is_writable() || other.is_writable())
                && meet(&hull(param, span), &hull(other, others))
            {
                return Err("one writes memory that the other may use at a different index");
            }
        }
        let number = same.unwrap_or(self.arguments.len());
        match self.arguments.get_mut(number) {
            Some((Parameter::Element(_, is_written), _)) => *is_written |= argument.0.is_writable(),
            Some(_) => {}
            None => self.arguments.push(argument.clone()),
        }
        Ok(number as u16)
    }

    fn has_loop(&self) -> bool {
        self.members.iter().any(|own| own.launch.kernel.program.usage().has_loop)
    }

    /// The last member `shares` an argument with the others, or not.
    fn check_gain(&self, shares: bool) -> Result<(), Apart> {
        let (mut statements, mut array_bytes, mut words) = (0, 0, 0);
        for Member { launch, .. } in &self.members {
            let program = &launch.kernel.program;
            statements += program.usage().statements;
            array_bytes += program.usage().array_bytes;
            words += program.signature.words;
        }
        let is_large = self.members[0].launch.extent.iter().product::<usize>() > MOST_SMALL_INDICES;
        if self.members.len() == 1 {
            Ok(())
        } else if self.members.len() > MOST_MEMBERS
            || statements > MOST_STATEMENTS
            || array_bytes > MOST_ARRAY_BYTES
            || words > MOST_WORDS
        {
            Err("together they would be too large")
        } else if is_large && !shares {
            Err("they share no argument, so joining would save no traffic")
        } else if is_large && self.has_loop() {
            Err("one has a loop, which would keep the other from using whole vectors of memory")
        } else {
            Ok(())
        }
    }

    /// A fault stops all members halfway. That is right only if it would have poisoned all that they write.
    fn check_poison(&self) -> Result<(), Apart> {
        let Some(culprit) = self.culprit else { return Ok(()) };
        let mut poisoned = Vec::new();
        for (number, Member { step, .. }) in self.members.iter().enumerate().skip(culprit) {
            let uses = || step.memory.iter().map(|(allocation, access)| (allocation.id(), *access));
            let is_spoilt = number == culprit
                || uses().any(|(id, access)| access.reads() && poisoned.contains(&id));
            for (id, _) in uses().filter(|own| own.1.writes()) {
                poisoned.retain(|&own| own != id);
                poisoned.extend(is_spoilt.then_some(id));
            }
        }
        let is_spared = |(allocation, access): &(Arc<Allocation>, Access)| {
            access.writes() && !poisoned.contains(&allocation.id())
        };
        match self.members.iter().any(|own| own.step.memory.iter().any(is_spared)) {
            true => Err("a check of one might fail, which must not spoil what the other writes"),
            false => Ok(()),
        }
    }

    /// The numbers of its arguments that are `streamed`, and that it seems to go through only once.
    fn streams(&self, streamed: &IdSet<u64>) -> Vec<u16> {
        let mut numbers = Vec::new();
        for (number, (_, kept)) in (0..).zip(&self.arguments) {
            if let Kept::Region(span) = kept
                && streamed.contains(span.allocation.id())
                && span.extent == self.members[0].launch.extent
                && !self.has_loop()
            {
                numbers.push(number);
            }
        }
        numbers
    }

    /// `None` if the device cannot run them together. They then run apart, as they were planned.
    fn plan(&self, device: &DeviceState, steps: Range<usize>, streams: &[u16]) -> Option<Fused> {
        let (mut launches, mut effects) = (Vec::new(), Vec::new());
        for Member { step, launch, params } in &self.members {
            launches.push((*launch, &params[..]));
            effects.push(step.effects());
        }
        let culprit = self.culprit.unwrap_or(0);
        let command = plan_joined(device, &launches, &self.arguments, streams, culprit).ok()?;
        Some(Fused { steps, command, members: Arc::new(Members { effects, culprit }) })
    }
}

/// The bytes from a region's first element to its last.
fn hull(param: &Parameter, span: &Span) -> Range<usize> {
    let (size, hull) = (param.region().map_or(0, |layout| layout.size), span.hull());
    hull.start * size..hull.end * size
}

fn meet(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}
