//! The sections on groups whose rows are compared between devices, and not with a peak.

use super::{
    plot::{self, DeviceBar, Dots},
    survey::Survey,
};
use crate::output::figure;
use maud::{Markup, html};

/// The zoo then has two plots, which fill the width of the page.
const ZOO_LINES: usize = 7;

pub fn applications(survey: &Survey) -> Markup {
    let plot = |row: &str| {
        let runs = survey.largest(row);
        let unit = &runs.first()?.1.unit;
        let bars = runs.iter().filter(|(_, found)| found.unit == *unit).map(|(device, found)| {
            let problem = found.class.as_ref().map_or(found.shape(), |own| format!("class {own}"));
            let (speed, seconds) = (figure(found.value), figure(found.timing.seconds.median));
            let remark = format!("{speed} {unit}, {problem} in {seconds} s");
            DeviceBar { device, length: found.value, remark }
        });
        Some(plot::device_bars(row, &Vec::from_iter(bars)))
    };
    let about = "Whole programs, each of which has found its published answer. A quicker device runs a \
                 larger class of problem, so compare the speeds and not the times.";
    section("Applications", about, survey.rows_of("apps").into_iter().filter_map(plot).collect())
}

pub fn zoo(survey: &Survey) -> Markup {
    let about = "Kernels from many fields, written the obvious way. They measure the compiler.";
    section("The zoo", about, dot_plots(survey, "zoo", &survey.rows_of("zoo"), ZOO_LINES))
}

pub fn linear(survey: &Survey) -> Markup {
    let about =
        "Matrix products, Fourier transforms, sparse products, and algorithms along an axis.";
    let families = gather(survey.rows_of("linear"), |row| row.split('-').next().unwrap_or(row));
    let plots =
        families.iter().flat_map(|(family, rows)| dot_plots(survey, family, rows, usize::MAX));
    section("Linear algebra", about, plots.collect())
}

fn section(title: &str, about: &str, plots: Vec<Markup>) -> Markup {
    html! {
        @if !plots.is_empty() {
            h2 { (title) }
            p { (about) }
            .plots.packed { @for plot in plots { (plot) } }
        }
    }
}

/// Those of one unit share a scale, and each has at most so many lines.
fn dot_plots(survey: &Survey, title: &str, rows: &[&str], most_lines: usize) -> Vec<Markup> {
    let lines = rows.iter().flat_map(|&label| {
        let by_unit = gather(survey.largest(label), |(_, found)| &*found.unit);
        by_unit.into_iter().map(move |(unit, points)| Dots { label, unit, points })
    });
    let by_unit = gather(lines, |line| line.unit);
    let plots = by_unit.iter().flat_map(|(_, all)| {
        all.chunks(most_lines).map(move |lines| plot::dots(title, lines, all))
    });
    plots.collect()
}

/// The items under each key, in the order in which the keys first appear.
fn gather<T, K: PartialEq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for item in items {
        let key = key(&item);
        match groups.iter_mut().find(|group| group.0 == key) {
            Some((_, members)) => members.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}
