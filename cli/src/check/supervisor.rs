//! Runs checks in a child process, so that a driver which crashes or hangs fails only one.

use super::Outcome;
use crate::output;
use anyhow::{Context, Result};
use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

/// How many of the last lines that a child wrote to standard error are reported if it dies.
const LAST_WORDS: usize = 10;

/// In the child: tells the parent what came of the next check.
pub fn announce(outcome: &Outcome) -> Result<()> {
    // A driver may have left a line of its own unfinished.
    output::print(format_args!("\n{}", serde_json::to_string(outcome)?))
}

/// `child(first)` is a command that announces the outcomes from the number `first` on.
pub fn outcomes(
    count: usize,
    patience: Duration,
    child: impl Fn(usize) -> Command,
) -> Result<Vec<Outcome>> {
    let mut outcomes = Vec::new();
    while outcomes.len() < count {
        let errors = tempfile::NamedTempFile::new()?;
        let mut process = child(outcomes.len())
            .stdout(Stdio::piped())
            .stderr(errors.reopen()?)
            .spawn()
            .context("cannot start a second process")?;
        let lines = BufReader::new(process.stdout.take().expect("it is piped")).split(b'\n');
        let (sender, announced) = mpsc::channel();
        thread::spawn(move || {
            lines
                .map_while(Result::ok)
                .filter_map(|line| serde_json::from_slice::<Outcome>(&line).ok())
                .try_for_each(|outcome| sender.send(outcome))
        });
        let has_hung = loop {
            match announced.recv_timeout(patience) {
                Ok(outcome) => outcomes.push(outcome),
                Err(why) => break why == RecvTimeoutError::Timeout,
            }
        };
        if has_hung {
            process.kill()?;
        }
        let status = process.wait()?;
        if outcomes.len() < count {
            let cause = match has_hung {
                true => format!("no answer within {}", humantime::format_duration(patience)),
                false => format!("the process ended with {status}"),
            };
            let errors = String::from_utf8_lossy(&fs::read(errors.path())?).into_owned();
            let mut lines = Vec::from_iter(errors.lines());
            lines.splice(..lines.len().saturating_sub(LAST_WORDS), [&*cause]);
            outcomes.push(Outcome::Failed(lines.join("\n")));
        }
    }
    Ok(outcomes)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// Of three checks, the second runs `script`.
    fn with_second(script: &str, patience: Duration) -> Vec<Outcome> {
        let pass = r#"echo '"Passed"'"#;
        let scripts = [format!("echo chatter; {pass}; {script}"), String::new(), pass.into()];
        let shell = |first: usize| {
            let mut shell = Command::new("sh");
            shell.args(["-c", &scripts[first]]);
            shell
        };
        outcomes(3, patience, shell).unwrap()
    }

    #[test]
    fn a_crash_fails_one_check_with_its_last_words() {
        let failure = "the process ended with signal: 9 (SIGKILL)\nassertion failed";
        assert_eq!(
            with_second("echo assertion failed >&2; kill -9 $$", Duration::from_secs(600)),
            [Outcome::Passed, Outcome::Failed(failure.into()), Outcome::Passed]
        );
    }

    #[test]
    fn a_hang_fails_one_check() {
        assert_eq!(
            with_second("exec sleep 600", Duration::from_secs(5)),
            [Outcome::Passed, Outcome::Failed("no answer within 5s".into()), Outcome::Passed]
        );
    }
}
