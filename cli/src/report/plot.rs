//! Plots as SVG that needs no style sheet, so that each can also be a file of its own.

use super::survey::{Measured, Survey};
use crate::{
    output::figure,
    results::{Measurement, Work},
};
use bytesize::ByteSize;
use maud::{Markup, html};

const WIDTH: f64 = 520.0;
const LINE: f64 = 19.0;
const GRID: &str = "#e3e3e3";
const STRIPE: &str = "#f6f6f6";
const FAINT: &str = "#555";

/// Okabe and Ito's colours, which stay apart for readers who are colour-blind.
const COLOURS: [&str; 7] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];

pub fn colour(device: &Measured) -> &'static str {
    COLOURS[(device.number - 1) % COLOURS.len()]
}

/// When the colours run out, dashes tell lines apart.
fn dashes(device: &Measured) -> &'static str {
    ["none", "7 4", "2 3"][(device.number - 1) / COLOURS.len() % 3]
}

fn canvas(title: &str, height: f64, contents: Markup) -> Markup {
    html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(WIDTH) height=(height)
            viewBox={"0 0 " (WIDTH) " " (height)} role="img" aria-label=(title)
            font-family="system-ui, sans-serif" font-size="12" {
            rect width="100%" height="100%" fill="white" {}
            text x="8" y="20" font-size="13" font-weight="bold" { (title) }
            (contents)
        }
    }
}

/// A logarithmic axis that starts and ends at powers of its base.
struct Axis {
    base: f64,
    powers: [i32; 2],
    pixels: [f64; 2],
}

impl Axis {
    fn around(values: impl Iterator<Item = f64> + Clone, base: f64, pixels: [f64; 2]) -> Self {
        let powers = values.map(|value| value.log(base));
        let low = powers.clone().fold(f64::MAX, f64::min).floor() as i32;
        let high = powers.fold(f64::MIN, f64::max).ceil() as i32;
        Self { base, powers: [low, high.max(low + 1)], pixels }
    }

    /// The position of a value, to a tenth of a pixel.
    fn at(&self, value: f64) -> f64 {
        let ([low, high], [start, end]) = (self.powers.map(f64::from), self.pixels);
        let share = ((value.log(self.base) - low) / (high - low)).clamp(0.0, 1.0);
        (10.0 * (start + share * (end - start))).round() / 10.0
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        let [low, high] = self.powers;
        let step = (high.abs_diff(low) as usize).div_ceil(6);
        (low..=high).step_by(step).map(|power| self.base.powi(power))
    }
}

/// Some device must have a bandwidth for the row.
pub fn bandwidth_against_size(survey: &Survey, row: &str) -> Markup {
    let (left, right, top, bottom) = (64.0, WIDTH - 32.0, 38.0, 260.0);
    let bytes = |found: &Measurement| found.work.amount() as f64;
    let lines = survey.devices.iter().map(|device| {
        let mut points = device.measurements(row);
        points.retain(|found| matches!(found.work, Work::Bytes(_)));
        (device, points)
    });
    let lines: Vec<_> = lines.filter(|(_, points)| !points.is_empty()).collect();
    let points = lines.iter().flat_map(|(_, points)| points);
    let x = Axis::around(points.clone().map(|found| bytes(found)), 4.0, [left, right]);
    let y = Axis::around(points.map(|found| found.value), 10.0, [bottom, top]);
    let place = |found: &Measurement| (x.at(bytes(found)), y.at(found.value));
    let legend = bottom + 62.0;

    let contents = html! {
        g fill=(FAINT) {
            @for tick in x.ticks() {
                path d={"M" (x.at(tick)) " " (top) "V" (bottom)} stroke=(GRID) {}
                text x=(x.at(tick)) y=(bottom + 16.0) text-anchor="middle" {
                    (format!("{:.0}", ByteSize(tick as u64)))
                }
            }
            @for tick in y.ticks() {
                path d={"M" (left) " " (y.at(tick)) "H" (right)} stroke=(GRID) {}
                text x=(left - 6.0) y=(y.at(tick) + 4.0) text-anchor="end" { (tick as f32) }
            }
            text x=((left + right) / 2.0) y=(bottom + 36.0) text-anchor="middle" {
                "bytes read and written"
            }
            text transform={"translate(16 " ((top + bottom) / 2.0) ") rotate(-90)"}
                text-anchor="middle" { "GB/s" }
        }
        @for (index, (device, points)) in lines.iter().enumerate() {
            @let key = legend + LINE * index as f64;
            g stroke=(colour(device)) fill=(colour(device)) {
                g fill="none" stroke-width="2" stroke-dasharray=(dashes(device)) {
                    path d={"M8 " (key - 4.0) "h24"} {}
                    polyline points={
                        @for (x, y) in points.iter().map(|found| place(found)) { (x) "," (y) " " }
                    } {}
                }
                @for found in points {
                    @let ((cx, cy), seconds) = (place(found), &found.timing.seconds);
                    @let [slow, quick] = [seconds.upper_quartile, seconds.lower_quartile]
                        .map(|quartile| y.at(found.work.figure(quartile).0));
                    path d={"M" (cx) " " (slow) "V" (quick)} {}
                    circle cx=(cx) cy=(cy) r="2.5" {
                        title { (figure(found.value)) " GB/s at " (found.shape()) }
                    }
                }
            }
            text x="38" y=(key) { (device.label()) }
        }
    };
    canvas(row, legend + LINE * lines.len() as f64 - 6.0, contents)
}

pub struct Bar<'a> {
    pub label: &'a str,
    /// Past 1, the bar stays full.
    pub share: f64,
    pub remark: String,
}

/// Horizontal bars on a scale from 0 to 100%.
pub fn shares(title: &str, subtitle: &str, colour: &str, bars: &[Bar]) -> Markup {
    let (left, length, top) = (128.0, 244.0, 48.0);
    let bottom = top + LINE * bars.len() as f64;
    let contents = html! {
        text x="8" y="37" fill=(FAINT) { (subtitle) }
        @for percent in (0..=100).step_by(25) {
            @let x = left + length * f64::from(percent) / 100.0;
            path d={"M" (x) " " (top) "V" (bottom)} stroke=(GRID) {}
            text x=(x) y=(bottom + 14.0) text-anchor="middle" fill=(FAINT) { (percent) "%" }
        }
        @for (index, bar) in bars.iter().enumerate() {
            @let y = top + LINE * index as f64;
            text x=(left - 6.0) y=(y + 14.0) text-anchor="end" { (bar.label) }
            rect x=(left) y=(y + 3.0) width=((length * bar.share.min(1.0)).round()) height="13"
                fill=(colour) {}
            text x=(left + length + 8.0) y=(y + 14.0) { (bar.remark) }
        }
    };
    canvas(title, bottom + 24.0, contents)
}

pub struct DeviceBar<'a> {
    pub device: &'a Measured,
    pub length: f64,
    pub remark: String,
}

/// A bar under each device's name, on a scale that the longest fills.
pub fn device_bars(title: &str, bars: &[DeviceBar]) -> Markup {
    let (top, each, room) = (32.0, 2.0 * LINE, 250.0);
    let longest = bars.iter().map(|bar| bar.length).fold(0.0, f64::max);
    let contents = html! {
        @for (index, bar) in bars.iter().enumerate() {
            @let y = top + each * index as f64;
            @let length = (room * bar.length / longest).ceil();
            text x="8" y=(y + 12.0) fill=(FAINT) { (bar.device.label()) }
            rect x="8" y=(y + 17.0) width=(length) height="13" fill=(colour(bar.device)) {}
            text x=(length + 16.0) y=(y + 28.0) { (bar.remark) }
        }
    };
    canvas(title, top + each * bars.len() as f64 + 4.0, contents)
}

/// A row of the benchmark, with a figure for each of some devices.
pub struct Dots<'a> {
    pub label: &'a str,
    pub unit: &'a str,
    pub points: Vec<(&'a Measured, &'a Measurement)>,
}

/// A line for each row, and on it a dot for each device. The scale is logarithmic, so the distance
/// between two dots shows their ratio. It spans `all`, which have one unit and include the `lines`.
pub fn dots(title: &str, lines: &[Dots], all: &[Dots]) -> Markup {
    let (left, right, top) = (146.0, WIDTH - 84.0, 32.0);
    let (unit, is_speed) = (all[0].unit, all[0].unit.ends_with("/s"));
    let points = all.iter().flat_map(|line| &line.points);
    let mut devices = Vec::from_iter(points.clone().map(|(device, _)| *device));
    devices.sort_by_key(|device| device.number);
    devices.dedup_by_key(|device| device.number);
    // A time has its axis reversed, so that the quicker dot is on the right in every plot.
    let ends = if is_speed { [left, right] } else { [right, left] };
    let x = Axis::around(points.map(|(_, found)| found.value), 10.0, ends);
    // Each device has its own height within a line, or equal figures would hide each other.
    let lower =
        |device: &Measured| 4.0 * devices.partition_point(|d| d.number < device.number) as f64;
    let each = LINE + 4.0 * (devices.len() - 1) as f64;
    let bottom = top + each * lines.len() as f64;
    let legend = bottom + 58.0;

    let contents = html! {
        @for index in (0..lines.len()).step_by(2) {
            rect x="8" y=(top + each * index as f64) width=(WIDTH - 16.0) height=(each)
                fill=(STRIPE) {}
        }
        g fill=(FAINT) text-anchor="middle" {
            @for tick in x.ticks() {
                path d={"M" (x.at(tick)) " " (top) "V" (bottom)} stroke=(GRID) {}
                text x=(x.at(tick)) y=(bottom + 16.0) { (tick as f32) }
            }
            text x=((left + right) / 2.0) y=(bottom + 34.0) { (unit) ", quicker to the right" }
            text x=(WIDTH - 14.0) y=(top - 6.0) text-anchor="end" { "quickest" }
        }
        @for (index, line) in lines.iter().enumerate() {
            @let y = top + each * index as f64;
            text x="14" y=(y + each / 2.0 + 4.0) { (line.label) }
            @let values = line.points.iter().map(|(_, found)| found.value);
            @if let Some(best) = values.reduce(if is_speed { f64::max } else { f64::min }) {
                text x=(WIDTH - 14.0) y=(y + each / 2.0 + 4.0) text-anchor="end" { (figure(best)) }
            }
            @for (device, found) in &line.points {
                @let about = format!("{} {unit} at {}", figure(found.value), found.shape());
                (dot(device, [x.at(found.value), y + LINE / 2.0 + lower(device)], &about))
            }
        }
        @for (index, device) in devices.iter().enumerate() {
            @let y = legend + LINE * index as f64;
            (dot(device, [18.0, y - 4.0], &device.device.id))
            text x="30" y=(y) { (device.label()) }
        }
    };
    canvas(title, legend + LINE * devices.len() as f64 - 6.0, contents)
}

/// When the colours run out, a dot is hollow.
fn dot(device: &Measured, [x, y]: [f64; 2], tooltip: &str) -> Markup {
    let fill = if dashes(device) == "none" { colour(device) } else { "white" };
    html! {
        circle cx=(x) cy=(y) r="3.5" fill=(fill) stroke=(colour(device)) stroke-width="2" {
            title { (tooltip) }
        }
    }
}
