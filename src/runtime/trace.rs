//! The spans that several parts of the runtime report to `tracing`.

use super::{Command, DeviceState, shield};
use crate::backend::AllocRequest;
use tracing::{Level, Span, debug_span, span::EnteredSpan, trace_span};

/// An entered span. If the subscriber panics, the span is lost but the command goes on.
pub(super) struct Traced(Option<EnteredSpan>);

impl Drop for Traced {
    #[inline]
    fn drop(&mut self) {
        if let Some(entered) = self.0.take() {
            // In two steps, since a second panic during the first would abort.
            let span = shield(|| entered.exit());
            shield(|| drop(span));
        }
    }
}

pub(super) fn enter(span: impl FnOnce() -> Span) -> Traced {
    Traced(shield(|| span().entered()))
}

pub(super) fn allocate(id: u64, device: &DeviceState, request: &AllocRequest) -> Traced {
    let AllocRequest { bytes, kind, .. } = *request;
    enter(|| debug_span!(target: "guanaco", "allocate", id, device = device.id(), bytes, ?kind))
}

pub(super) fn release(id: u64) -> Traced {
    enter(|| debug_span!(target: "guanaco", "release", id))
}

#[inline]
pub(super) fn command(command: &Command, device: &DeviceState, ticket: u64) -> Traced {
    let entered = shield(|| {
        tracing::span_enabled!(target: "guanaco", Level::TRACE)
            .then(|| command_span(command, device.id(), ticket).entered())
    });
    Traced(entered.flatten())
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
