//! What a launch must give: the random function, called at each index in turn.

use super::{
    Fault, Outcome,
    case::{Case, last, values},
    vocabulary::{Args, Position, Value, tile_value},
};
use guanaco::prelude::*;
use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

pub type Body<I, O, const D: usize> =
    fn(Position<D>, &mut O, &I, View<I, D>, &[u32], Cells<u32>, View<u32>, Args<D>) -> u64;

/// Outside the macros, since a panic in one would have the line of its call in the generated source.
pub fn read(tile: View<u32>, slot: usize) -> u32 {
    tile[slot]
}

thread_local! {
    static IS_WATCHED: Cell<bool> = const { Cell::new(false) };
    static FAULT: Cell<Option<Fault>> = const { Cell::new(None) };
}

/// Runs `code`, and keeps its panic off the terminal.
fn watched(code: &mut dyn FnMut()) -> Option<Fault> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |panic| match panic.location() {
            Some(place) if IS_WATCHED.get() => FAULT.set(Some(Fault {
                line: place.file().ends_with("kernels.rs").then(|| place.line()),
                message: panic.payload_as_str().unwrap_or_default().to_owned(),
            })),
            _ => earlier(panic),
        }));
    });
    IS_WATCHED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(code));
    IS_WATCHED.set(false);
    outcome.err().and_then(|_| FAULT.take())
}

/// Of several faults, it gives the first that `is_wanted`, or else the first.
pub fn run<I: Value, O: Value, const D: usize>(
    case: &Case,
    body: Body<I, O, D>,
    is_wanted: &dyn Fn(&Fault) -> bool,
) -> Result<Outcome, Fault> {
    let (mut out, own, u) = (values(0, case.extent), values(1, case.extent), values(2, case.view));
    let (table, mut counts) = (case.table_values(), vec![0; case.counts]);
    let (tile, args) = (Vec::from_iter((0..case.tile).map(tile_value)), case.args::<D>());
    let (u, tile) = (View::new(&u, last(case.view)), View::new(&tile, [case.tile]));
    let cells = Cells::new(&mut counts, [case.counts]);

    // Most faults are at an end, so the last position goes first.
    let mut positions = (0..case.count()).map(|at| at.checked_sub(1).unwrap_or(case.count() - 1));
    let (mut total, mut first) = (0_u64, None);
    let mut rest = || {
        for at in &mut positions {
            let position = Position::of(Idx::unflatten(at, args.extent).0, args.threads);
            total = total.wrapping_add(body(
                position,
                &mut out[at],
                &own[at],
                u,
                &table,
                cells,
                tile,
                args,
            ));
        }
    };
    while let Some(fault) = watched(&mut rest) {
        if is_wanted(&fault) {
            return Err(fault);
        }
        first.get_or_insert(fault);
    }
    let out = out.into_iter().map(O::to_sum).collect();
    first.map_or(Ok(Outcome { out, counts, total: Some(total) }), Err)
}
