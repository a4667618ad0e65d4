//! Runs tests as libtest does, but a test can find at run time that it must count as ignored.
//! What tests print is not captured.
//!
//! A suite has `harness = false` in its Cargo.toml, and these lines, which replace `#[test]`:
//!
//! ```text
//! #[macro_use]
//! extern crate harness;
//! use harness::main;
//! ```

use clap::{ArgAction, CommandFactory, FromArgMatches};
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use std::{any::Any, cell::RefCell, env, fmt::Debug, fmt::Display, process::ExitCode, thread};

pub use harness_attribute::test;
#[doc(hidden)]
pub use inventory::submit;

/// What `#[test]` registers.
#[doc(hidden)]
pub struct Test {
    /// It starts with the crate's name.
    pub path: &'static str,
    pub body: fn() -> Result<(), String>,
    pub is_ignored: bool,
    /// Words of the panic that it must end in.
    pub panic: Option<&'static str>,
}

inventory::collect!(Test);

/// What a test can return.
#[doc(hidden)]
pub trait Outcome {
    fn into_result(self) -> Result<(), String>;
}

impl Outcome for () {
    fn into_result(self) -> Result<(), String> {
        Ok(())
    }
}

impl<E: Debug> Outcome for Result<(), E> {
    fn into_result(self) -> Result<(), String> {
        self.map_err(|error| format!("{error:?}"))
    }
}

thread_local! {
    /// What the test of this thread has left out. Other threads have `None`.
    static LEFT_OUT: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

/// Makes this thread's test count as ignored, for this reason. It goes on, and may still fail.
pub fn note_left_out(why: &str) {
    LEFT_OUT.with_borrow_mut(|reasons| match reasons {
        Some(reasons) if reasons.iter().any(|earlier| earlier == why) => {}
        Some(reasons) => reasons.push(why.to_owned()),
        None => eprintln!("LEFT OUT: {why}"),
    });
}

/// [`note_left_out`] for a tag or a library. It panics if `GUANACO_EXPECT` lists that name.
#[track_caller]
pub fn note_missing(name: &str, why: impl Display) {
    let expected = env::var("GUANACO_EXPECT").unwrap_or_default();
    let is_expected = expected.split(',').any(|own| own.trim().eq_ignore_ascii_case(name));
    assert!(!is_expected, "GUANACO_EXPECT lists {name}, but {why}");
    note_left_out(&why.to_string());
}

impl Test {
    fn name(&self) -> &'static str {
        self.path.split_once("::").expect("a path in a crate").1
    }

    /// As with libtest, a test has a thread of its own, which bears its name.
    fn run(&'static self) -> Result<Completion, Failed> {
        let thread = thread::Builder::new().name(self.name().into()).spawn(|| {
            LEFT_OUT.set(Some(Vec::new()));
            (self.body)().map(|()| LEFT_OUT.take().unwrap_or_default())
        })?;
        let left_out = match (thread.join(), self.panic) {
            (Err(panic), Some(words)) if message(&*panic).contains(words) => Vec::new(),
            (Err(panic), _) => return Err(format!("it panicked: {}", message(&*panic)).into()),
            (Ok(outcome), None) => outcome?,
            (Ok(_), Some(_)) => return Err("it should have panicked".into()),
        };
        Ok(match left_out[..] {
            [] => Completion::Completed,
            _ => Completion::ignored_with(left_out.join("; ")),
        })
    }
}

fn message(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default()
}

/// The command line. libtest takes any number of filters, and libtest-mimic one. So the tests that
/// they leave out become a list of names to skip.
fn arguments(tests: &[Trial]) -> Arguments {
    let matches = Arguments::command()
        .mut_arg("filter", |filter| filter.action(ArgAction::Append))
        .mut_arg("nocapture", |flag| flag.alias("no-capture"))
        .get_matches();
    let given = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let filters = matches.get_many::<String>("filter");
    let filters = filters.map_or(vec![None], |all| all.cloned().map(Some).collect());
    let each =
        Vec::from_iter(filters.into_iter().map(|filter| Arguments { filter, ..given.clone() }));
    let skipped = tests.iter().filter(|test| each.iter().all(|own| own.is_filtered_out(test)));
    let skip = skipped.map(|test| test.name().to_owned()).collect();
    let test_threads = given.test_threads.or(env::var("RUST_TEST_THREADS")
        .ok()
        .map(|text| text.parse().expect("RUST_TEST_THREADS is a number")));
    Arguments { filter: None, skip, exact: true, test_threads, ..given }
}

pub fn main() -> ExitCode {
    let trial = |test: &'static Test| {
        Trial::ignorable_test(test.name(), || test.run()).with_ignored_flag(test.is_ignored)
    };
    let mut tests = Vec::from_iter(inventory::iter::<Test>().map(trial));
    assert!(
        !tests.is_empty(),
        "without `#[macro_use] extern crate harness`, rustc drops each test"
    );
    tests.sort_by(|a, b| a.name().cmp(b.name()));
    libtest_mimic::run(&arguments(&tests), tests).exit_code()
}
