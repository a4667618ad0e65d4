//! Runs the `guanaco` program as a user does.

#[macro_use]
extern crate harness;
use harness::main;

mod bench;
mod check;
mod devices;
mod report;

use serde_json::Value;
use std::process::Command;

/// The program, with the words of `line` as its arguments.
fn guanaco(line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_guanaco"));
    command.args(line.split_whitespace()).env_remove("GUANACO_DEVICE");
    command
}

/// The exit status, standard output and standard error.
fn run(command: &mut Command) -> (Option<i32>, String, String) {
    let output = command.output().unwrap();
    let [out, errors] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code(), out, errors)
}

#[track_caller]
fn text_of(command: &mut Command) -> String {
    let (status, out, errors) = run(command);
    assert_eq!(status, Some(0), "{errors}");
    out
}

#[track_caller]
fn json_of(command: &mut Command) -> Value {
    serde_json::from_str(&text_of(command)).unwrap()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

#[track_caller]
fn mentions(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "`{word}` is missing from: {text}");
    }
}

/// Checks that the program fails with no output and no panic, and that its message has `words`.
#[track_caller]
fn refused(command: &mut Command, words: &[&str]) {
    let (status, out, errors) = run(command);
    assert!(matches!(status, Some(1 | 2)), "{status:?}: {errors}");
    assert_eq!(out, "");
    mentions(&errors, words);
}
