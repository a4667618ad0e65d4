//! Writing to standard output and error. Unlike `println!`, nothing here panics on a closed pipe.

use anyhow::{Context, Result};
use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;
use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
};

/// Writes a line to standard output.
pub fn print(text: impl Display) -> Result<()> {
    writeln!(io::stdout(), "{text}").context("cannot write to standard output")
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value)?)
}

/// Writes a line to standard error, if anybody reads it.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// Shows `text` while `work` runs. A terminal loses the line afterwards, and a log keeps it.
pub fn with_progress<T>(text: impl Display, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        note(text);
        return work();
    }
    let _ = write!(io::stderr(), "{text}");
    let outcome = work();
    let _ = write!(io::stderr(), "\r\x1b[K");
    outcome
}

/// Replaces the text of [`with_progress`], while its work runs.
pub fn update_progress(text: impl Display) {
    if io::stderr().is_terminal() {
        let _ = write!(io::stderr(), "\r\x1b[K{text}");
    } else {
        note(text);
    }
}

/// Lays out columns. The `numeric` ones are aligned to the right.
pub fn table<const N: usize>(
    header: [&str; N],
    numeric: &[usize],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if numeric.contains(&index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// A positive figure to at least three significant digits.
pub fn figure(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 9.0) as usize;
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_figure_keeps_three_digits() {
        let figures = [3019.4, 71.26, 3.456, 0.001234].map(super::figure);
        assert_eq!(figures, ["3019", "71.3", "3.46", "0.00123"]);
    }
}
