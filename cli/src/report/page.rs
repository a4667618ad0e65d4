//! The sections of the page.

use super::{
    groups,
    platform::{Platform, portability},
    plot::{self, Bar},
    survey::{Measured, Survey},
};
use crate::{output::figure, results::Outcome};
use bytesize::ByteSize;
use maud::{DOCTYPE, Markup, PreEscaped, html};

pub fn render(survey: &Survey, platforms: &[Platform]) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy"
                    content="default-src 'none'; style-src 'unsafe-inline'";
                title { "guanaco benchmark" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { "guanaco benchmark" }
                (devices(survey))
                (problems(survey))
                (groups::applications(survey))
                (groups::zoo(survey))
                (groups::linear(survey))
                @if !survey.bandwidth_rows().is_empty() { (against_size(survey)) }
                @if !platforms.is_empty() {
                    (share_of_peak(survey, platforms))
                    (performance_portability(survey, platforms))
                }
                (figures(survey))
            }
        }
    }
}

fn table(header: Markup, rows: Markup) -> Markup {
    html! { .scrolls { table { thead { tr { (header) } } tbody { (rows) } } } }
}

fn short_label(device: &Measured) -> Markup {
    html! {
        span.key style={"background:" (plot::colour(device))} {}
        (device.number) ". " (device.device.id)
    }
}

fn devices(survey: &Survey) -> Markup {
    let header = html! { th { "Device" } th { "Hardware" } th { "Host" } th { "Results" } };
    let rows = html! {
        @for found @ Measured { device, machine, program, .. } in &survey.devices {
            tr {
                th { (short_label(found)) }
                td {
                    (device.name)
                    small { (ByteSize(device.memory_bytes as u64)) ", " (device.driver) }
                }
                td {
                    (machine.cpu.as_deref().unwrap_or("An unknown CPU"))
                    small { (machine.threads) " threads, " (machine.os) ", " (machine.architecture) }
                }
                td {
                    "guanaco " (program.version)
                    @if program.debug_build { " " strong.bad { "debug build" } }
                    @for (file, started) in &found.sources { small { (file) ", " (started) } }
                }
            }
        }
    };
    html! { h2 { "Devices" } (table(header, rows)) }
}

fn problems(survey: &Survey) -> Markup {
    let items = html! {
        @for device in &survey.devices {
            @for row in &device.rows {
                @match &row.outcome {
                    Outcome::Ok(_) => {}
                    Outcome::Skipped { reason } => li {
                        (short_label(device)) " skipped " (row.name) ": " (reason)
                    }
                    Outcome::Failed { reason } => li {
                        (short_label(device)) " " strong.bad { "failed" } " " (row.name) ": " (reason)
                    }
                }
            }
        }
    };
    html! { @if !items.0.is_empty() { h2 { "Rows without a figure" } ul { (items) } } }
}

fn against_size(survey: &Survey) -> Markup {
    let all = survey.bandwidth_rows();
    let is_swept = |row: &&str| survey.devices.iter().any(|d| d.measurements(row).len() > 1);
    let swept: Vec<_> = all.iter().copied().filter(is_swept).collect();
    html! {
        h2 { "Bandwidth against size" }
        @if swept.is_empty() {
            p { "No bandwidth was measured at two sizes. " code { "guanaco bench --sweep" } " does that." }
        } @else {
            p { "Small arrays show the cost of a launch and the caches. Whiskers span the quartiles." }
        }
        .plots {
            @for row in if swept.is_empty() { &all[..1] } else { &swept } {
                (plot::bandwidth_against_size(survey, row))
            }
        }
    }
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

fn share_of_peak(survey: &Survey, platforms: &[Platform]) -> Markup {
    let rows = survey.kernel_rows();
    let plot = |platform: &Platform, device: &Measured| {
        let bar = |label| {
            let bandwidth = device.bandwidth(label)?;
            let share = bandwidth / platform.peak;
            let remark = format!("{}, {} GB/s", percent(share), figure(bandwidth));
            Some(Bar { label, share, remark })
        };
        let bars: Vec<_> = rows.iter().copied().filter_map(bar).collect();
        let peak = format!("The peak is {} GB/s: {}", figure(platform.peak), platform.peak_source);
        (!bars.is_empty())
            .then(|| plot::shares(&device.label(), &peak, plot::colour(device), &bars))
    };
    html! {
        h2 { "Share of the peak" }
        p {
            "Each kernel at its largest size, against the peak bandwidth of the hardware's memory. "
            "Where no driver states a peak and " code { "--peak" } " gives none, the hardware's best "
            "row stands in, which flatters it. A share above 100% comes from a cache."
        }
        .plots {
            @for platform in platforms {
                @for plot in platform.devices.iter().filter_map(|device| plot(platform, device)) {
                    (plot)
                }
            }
        }
    }
}

fn performance_portability(survey: &Survey, platforms: &[Platform]) -> Markup {
    let rows = survey.kernel_rows();
    let bar = |label| match portability(platforms, label) {
        Some(share) => Bar { label, share, remark: percent(share) },
        None => Bar { label, share: 0.0, remark: "not run everywhere".into() },
    };
    let bars: Vec<_> = rows.iter().copied().map(bar).collect();
    let count = format!("Kinds of hardware: {}", platforms.len());
    let header =
        html! { th { "Row" } @for platform in platforms { th.number { (platform.name) } } };
    let efficiencies = html! {
        @for row in &rows {
            tr {
                th { (row) }
                @for platform in platforms {
                    td.number { (platform.efficiency(row).map(percent).unwrap_or_default()) }
                }
            }
        }
    };
    html! {
        h2 { "Performance portability" }
        p {
            "Pennycook's metric is the harmonic mean of a kernel's shares of the peak, over all "
            "kinds of hardware. Each counts once, with its best back end. A kernel that one of "
            "them cannot run scores 0."
        }
        .plots {
            (plot::shares("Performance portability", &count, "#444", &bars))
            (table(header, efficiencies))
        }
    }
}

fn figures(survey: &Survey) -> Markup {
    let header = html! {
        th { "Row" }
        @for device in &survey.devices { th.number { (short_label(device)) } }
    };
    let rows = html! {
        @for group in survey.groups() {
            tr.group { th colspan=(1 + survey.devices.len()) { (group) } }
            @for row in survey.rows_of(group) {
                tr {
                    th { (row) }
                    @for device in &survey.devices {
                        td.number {
                            @if let Some(found) = device.measurements(row).pop() {
                                @let spread = percent(found.timing.seconds.spread());
                                (figure(found.value)) " " (found.unit)
                                small { (found.problem()) ", " (spread) }
                            }
                        }
                    }
                }
            }
        }
    };
    html! {
        h2 { "All figures" }
        p { "The median at the largest size. Under it are that size and the spread between the quartiles." }
        (table(header, rows))
    }
}
