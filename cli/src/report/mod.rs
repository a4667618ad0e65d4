//! `guanaco report`: turns result files into one page. maud escapes all text that comes from them.

mod groups;
mod page;
mod platform;
mod plot;
mod read;
mod survey;

use crate::{arguments::ReportOptions, output};
use anyhow::{Context, Result, ensure};
use platform::Platform;
use std::fs;
use survey::Survey;

pub fn run(options: &ReportOptions) -> Result<()> {
    let mut survey = Survey::default();
    for file in &options.files {
        let results = read::results(file).with_context(|| file.display().to_string())?;
        survey.add(&file.file_name().unwrap_or_default().to_string_lossy(), results);
    }
    let platforms = Platform::all_of(&survey, &options.peak)?;
    let text = match &options.plot {
        Some(row) => {
            let rows = survey.bandwidth_rows();
            let known = rows.join(", ");
            ensure!(rows.contains(&&**row), "no bandwidth of `{row}` to plot; there are: {known}");
            plot::bandwidth_against_size(&survey, row)
        }
        None => page::render(&survey, &platforms),
    };
    // XML has no way to write these, and a browser would refuse the whole SVG file.
    let is_unwritable =
        |c| matches!(c, '\0'..' ' | '\u{fffe}' | '\u{ffff}') && !"\t\n\r".contains(c);
    let text = text.into_string().replace(is_unwritable, "\u{fffd}");
    let Some(path) = &options.output else { return output::print(text) };
    // `report -o *.json` is an easy slip, and a measurement may be hard to take again.
    let is_precious = path.is_file() && read::results(path).is_ok();
    let name = path.display();
    ensure!(!is_precious, "{name} holds results, and --output would overwrite them");
    fs::write(path, text + "\n").with_context(|| format!("cannot write {name}"))
}
