//! What `guanaco check` prints, and the page for a bug report.

use super::{Findings, Outcome, checks};
use crate::devices::Inventory;
use serde::Serialize;

/// A line for the device, one with what passed, and the reason for each other check.
pub fn summary(findings: &Findings) -> String {
    let (mut passed, mut others) = (Vec::new(), String::new());
    for (check, outcome) in checks().zip(&findings.outcomes) {
        let (verdict, reason) = match outcome {
            Outcome::Passed => {
                passed.push(check.name);
                continue;
            }
            Outcome::Unsupported(reason) => ("unsupported", reason),
            Outcome::Failed(reason) => ("FAILED", reason),
        };
        others += &format!("  {verdict}: {}: {}\n", check.name, reason.replace('\n', "\n    "));
    }
    let Findings { device, outcomes } = findings;
    let verdict = match findings.failures() {
        0 => "OK".into(),
        failures => format!("{failures} FAILED"),
    };
    let score = format!("{} of {} checks passed", passed.len(), outcomes.len());
    format!(
        "{} ({}): {verdict}, {score}\n  passed: {}\n{others}",
        device.id,
        device.name,
        passed.join(", ")
    )
}

/// Markdown. All that a driver has said is in indented blocks, where it stays text.
pub fn page(inventory: &Inventory, all: &[Findings]) -> String {
    let mut page = String::from("# guanaco check\n");
    page += &block(&json(&inventory.program));
    page += &block(&json(&inventory.machine));
    for findings in all {
        page += &format!("\n## {}\n", findings.device.id);
        page += &block(&summary(findings));
        page += &block(&json(&findings.device));
    }
    if !inventory.absent.is_empty() {
        page += "\n## Tags without a device\n";
        page.extend(inventory.absent.iter().map(|absent| block(&absent.reason)));
    }
    page
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("a description is plain data")
}

fn block(text: &str) -> String {
    format!("\n    {}\n", text.trim_end().replace('\r', "").replace('\n', "\n    "))
}
