//! `make bench`: measures upgauge against its targets. `docs/performance.md` has the method and the figures.

mod accuracy;
mod chart;
mod explore;
mod fleet;
mod judging;
mod page;
mod repository;
mod speed;
#[path = "../../tests/support/mod.rs"]
mod support;
mod table;
mod wide;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};

use self::table::Table;

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// One `sync-late`
    Incident,
    /// From nothing to Flux ready; it needs Docker
    Start,
    /// A small chart, with and without its old ref cached, beside the baseline
    Chart,
    /// The same beside kind and chart-testing; it needs Docker and `ct`
    ChartTesting,
    /// The baseline's scenarios, beside its own run of them one by one
    Scenarios,
    /// 1,000 releases: accuracy, memory, and the cost of recording and of judging
    Fleet,
    /// The default checks on a chart of 2,000 objects, and of 20,000
    Wide,
    /// Opening the page of an upgrade of 1,000 releases; it needs Chromium
    Page,
    /// Planning a Flux repository of 100 releases, and of 1,000; it needs flux-local
    Planning,
    /// One bump in that repository, and all 100
    Repository,
    /// 30 variants of a small chart
    Explore,
}

#[derive(Parser)]
struct Arguments {
    /// A new folder for every run's results
    #[arg(long)]
    out: PathBuf,
    /// How often a measurement and its reference take turns
    #[arg(long, default_value = "3")]
    pairs: NonZeroUsize,
    #[arg(required = true)]
    parts: Vec<Part>,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    let Arguments { out, parts, pairs, .. } = Arguments::parse();
    let mut table = Table::default();
    for part in parts {
        match part {
            Part::Incident => speed::incident(&out, &mut table),
            Part::Start => speed::start(&out, &mut table),
            Part::Chart => chart::against_baseline(&out, pairs.get(), &mut table),
            Part::ChartTesting => chart::against_chart_testing(&out, pairs.get(), &mut table),
            Part::Scenarios => speed::scenarios(&out, pairs.get(), &mut table),
            Part::Fleet => fleet::measure(&out, pairs.get(), &mut table),
            Part::Planning => repository::planning(&mut table),
            Part::Repository => repository::running(&out, &mut table),
            Part::Page => page::measure(&out, &mut table),
            Part::Explore => explore::measure(&out, &mut table),
            Part::Wide => wide::measure(&out, &mut table),
        }
    }
    if table.has_miss() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
