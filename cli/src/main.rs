//! The `guanaco` program: lists the devices of this machine, and checks and benchmarks them.

mod arguments;
mod bench;
mod check;
mod devices;
mod machine;
mod output;
mod report;
mod results;

use arguments::{Arguments, Command};
use clap::Parser;
use std::{io, process::ExitCode};

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Devices { json } => devices::run(json),
        Command::Check(options) => check::run(&options),
        Command::Bench(options) => bench::run(&options),
        Command::Report(options) => report::run(&options),
        Command::FirstLaunch { device } => bench::first_launch::run_child(&device),
        Command::RunChecks { device, first } => check::run_child(&device, first),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::note(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

/// A reader such as `head` has seen all that it wants.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
