//! The spans that several parts of the runtime report to `tracing`.

use super::{Command, DeviceState};
use crate::backend::AllocRequest;
use tracing::{Level, Span, debug_span, span::EnteredSpan, trace_span};

pub(super) fn allocate(id: u64, device: &DeviceState, request: &AllocRequest) -> EnteredSpan {
    let AllocRequest { bytes, kind, .. } = *request;
    debug_span!(target: "guanaco", "allocate", id, device = device.id(), bytes, ?kind).entered()
}

pub(super) fn release(id: u64) -> EnteredSpan {
    debug_span!(target: "guanaco", "release", id).entered()
}

#[inline]
pub(super) fn command(command: &Command, device: &DeviceState, ticket: u64) -> Option<EnteredSpan> {
    tracing::span_enabled!(target: "guanaco", Level::TRACE)
        .then(|| command_span(command, device.id(), ticket).entered())
}

/// Viewers label and colour a span by its name, which has to be a constant.
#[cold]
fn command_span(command: &Command, device: usize, ticket: u64) -> Span {
    let (kernel, allocations) = (command.action.kernel_name(), command.effects());
    macro_rules! named {
        ($($name:literal)*) => {
            match command.action.name() {
                $($name => trace_span!(target: "guanaco", $name, kernel, device, ticket, ?allocations),)*
                _ => Span::none(),
            }
        };
    }
    named!("launch" "copy" "fill" "prefetch" "advise" "host task" "graph" "event" "wait")
}
