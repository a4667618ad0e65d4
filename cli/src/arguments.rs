//! The command line.

use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use std::{fmt, path::PathBuf};

/// Lists the devices that guanaco can use, and checks and benchmarks them.
#[derive(Parser)]
#[command(name = "guanaco", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the devices, and say what each absent back end needs
    Devices {
        /// Print JSON instead of a table
        #[arg(long)]
        json: bool,
    },
    /// Test within a minute whether each device computes rightly, and write a report
    Check(CheckOptions),
    /// Time kernels, launches and copies, and check their results
    Bench(BenchOptions),
    /// Turn results of `bench --json` into one HTML page with plots
    Report(ReportOptions),
    /// One sample of the rows `first-cold` and `first-cached`
    #[command(hide = true)]
    FirstLaunch { device: String },
    /// The part of `check` that a driver may crash
    #[command(hide = true)]
    RunChecks { device: String, first: usize },
}

#[derive(Args)]
pub struct CheckOptions {
    /// The devices, such as `cuda:0,cpu-rayon` [default: all]
    #[arg(short, long, env = "GUANACO_DEVICE", value_name = "LIST")]
    pub device: Option<String>,

    /// Where to write the report
    #[arg(short, long, value_name = "FILE", default_value = "guanaco-check.md")]
    pub output: PathBuf,
}

#[derive(Args)]
pub struct BenchOptions {
    /// The groups of rows to run [default: all but `apps`, which takes minutes]
    #[arg(value_name = "GROUP")]
    pub groups: Vec<Group>,

    /// The devices, such as `cuda:0,cpu-rayon` [default: all]
    #[arg(short, long, env = "GUANACO_DEVICE", value_name = "LIST")]
    pub device: Option<String>,

    /// Elements in each array, such as `1000003` or `2^20`; a list runs each size
    /// [default: 2^28 on a GPU, 2^25 on a CPU, less if that does not fit]
    #[arg(short, long, value_name = "LIST", value_delimiter = ',', value_parser = parse_size)]
    pub size: Vec<usize>,

    /// Run each power of 4 from 2^10 up to the default size
    #[arg(long, conflicts_with = "size")]
    pub sweep: bool,

    /// The class of problem for `apps`, from the smallest
    /// [default: the largest that fits `--size`, or else that ends in about a minute]
    #[arg(long, ignore_case = true)]
    pub class: Option<Class>,

    /// Run only the rows whose names contain one of these words, such as `triad,heat`
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub only: Vec<String>,

    /// Take the words of `--only` as whole names
    #[arg(long, requires = "only")]
    pub exact: bool,

    /// Timings of each row [default: 15, or fewer for a slow row]
    #[arg(long, value_name = "COUNT", value_parser = value_parser!(u16).range(1..))]
    pub samples: Option<u16>,

    /// Print the rows' names and what they measure, and run nothing
    #[arg(long, conflicts_with = "json")]
    pub list: bool,

    /// Show no progress
    #[arg(short, long)]
    pub quiet: bool,

    /// Print JSON instead of tables
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct ReportOptions {
    /// Files that `guanaco bench --json` wrote, on any machines
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,

    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// The peak GB/s of the hardware whose name contains NAME, such as `EPYC=460`; may be repeated
    #[arg(long, value_name = "NAME=GB/S", value_parser = parse_peak)]
    pub peak: Vec<Peak>,

    /// Write only this row's plot of bandwidth against size, as SVG
    #[arg(long, value_name = "ROW")]
    pub plot: Option<String>,
}

#[derive(Clone)]
pub struct Peak {
    pub word: String,
    pub gigabytes_per_second: f64,
}

impl Peak {
    pub fn is_for(&self, hardware: &str) -> bool {
        hardware.to_lowercase().contains(&self.word.to_lowercase())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Group {
    /// BabelStream's five kernels, in f32 and f64
    Stream,
    /// The cost of a launch, of a graph, and of compiling
    Launch,
    /// Stencils, transpose, matrix product, n-body and sums
    Kernels,
    /// Scan, histogram and sort
    Algorithms,
    /// Copies, fills, transfers and allocation
    Memory,
    /// Kernels from many fields, as users write them
    Zoo,
    /// Dense and sparse matrix products, Fourier transforms, and algorithms along an axis
    Linear,
    /// Whole programs with published answers: NAS CG, MG and FT, and TeaLeaf
    Apps,
}

/// The NAS benchmarks' names for their sizes, from the smallest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "UPPER")]
pub enum Class {
    S,
    W,
    A,
    B,
    C,
    D,
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().expect("no group is hidden").get_name())
    }
}

fn parse_size(text: &str) -> Result<usize, String> {
    let text = text.trim().replace('_', "");
    let size = match text.split_once('^') {
        Some((base, power)) => Option::zip(base.parse().ok(), power.parse().ok())
            .and_then(|(base, power)| usize::checked_pow(base, power)),
        None => text.parse().ok(),
    };
    size.filter(|size| *size > 0).ok_or_else(|| {
        let bits = usize::BITS;
        format!("give a count of elements from 1 to below 2^{bits}, such as 1000003 or 2^20")
    })
}

fn parse_peak(text: &str) -> Result<Peak, &'static str> {
    let peak = text.rsplit_once('=').and_then(|(word, number)| {
        let number = number.trim().parse().ok().filter(|n: &f64| n.is_normal() && *n > 0.0)?;
        Some(Peak { word: word.trim().into(), gigabytes_per_second: number })
    });
    peak.ok_or("give a part of the hardware's name and a positive number of GB/s, such as EPYC=460")
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn a_size_is_a_number_or_a_power() {
        let sizes = ["7", " 1_000 ", "2^20", "10^3"].map(parse_size);
        assert_eq!(sizes, [Ok(7), Ok(1000), Ok(1 << 20), Ok(1000)]);
        for bad in ["", "0", "0^2", "-1", "1.5", "2^", "^2", "2^64", "1k"] {
            assert!(parse_size(bad).is_err(), "{bad}");
        }
    }
}
