//! Tests on the devices that run each launch after every pass, and name the first that is wrong.

use crate::support::{self, note_left_out};
use guanaco::{
    prelude::*,
    simulation::{self, Change},
};

/// Runs `body` as the test with this name, in a process of its own. A kernel keeps only its first
/// few proved forms, which would otherwise depend on how tests race.
pub fn alone(test: &str, body: impl FnOnce(&[Device<SyclGpu>; 3])) {
    if support::is_child() {
        return body(&simulation::devices());
    }
    let output = support::passes(&mut support::child(test));
    let text = String::from_utf8_lossy(&output.stdout);
    let own = text.split_once(" ... ").and_then(|parts| parts.1.split_once("ok\n"));
    print!("{}", own.map_or("", |parts| parts.0));
}

/// Checks that each of `passes` has had work, unless the kernels are too few to expect that.
pub fn assert_fired(devices: &[Device<SyclGpu>], are_enough: bool, passes: &[&str]) {
    if !are_enough {
        return note_left_out("the kernels are too few to expect work for every pass");
    }
    // A pass that finds nothing to do may still number the temporaries anew.
    let is_real = |change: &Change| match change.pass {
        "hoist_checks" | "unroll_gathers" => change.added_loops > 0,
        "narrow" => change.added_statements > 0,
        _ => true,
    };
    let changes = simulation::changes(devices).into_iter().filter(is_real);
    let fired = Vec::from_iter(changes.map(|change| change.pass));
    let idle = Vec::from_iter(passes.iter().filter(|pass| !fired.contains(pass)));
    assert!(idle.is_empty(), "no kernel gives work to {idle:?}");
}
