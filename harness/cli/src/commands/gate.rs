//! `upgauge gate`.

mod folders;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use upgauge_model::policy;
use upgauge_model::result::{Exit, Verdict};
use upgauge_report::format::plain;
use upgauge_report::gate::{self, Category, Cause, Evidence, Found, Gate, Policy};
use upgauge_report::{html, junit, markdown};

use crate::console;
use crate::failure::Failure;

pub const EXAMPLES: &str = "\
Examples:
  upgauge gate out/1 out/2
  upgauge gate runs/ --require required.txt --waivers waivers.yaml --baseline last-good/";

#[derive(clap::Args)]
pub struct Arguments {
    /// Run folders, or folders of them
    #[arg(required = true, value_name = "OUT_DIR")]
    runs: Vec<PathBuf>,
    /// Cases that must be among the runs: `scenario/case [cluster=kind] [KEY=VALUE]...` on each line
    #[arg(long, value_name = "FILE")]
    require: Option<PathBuf>,
    /// Earlier runs; a measure that got worse beyond its noise is flagged
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// Count evidence from the stand-in helm-controller
    #[arg(long)]
    allow_stand_in: bool,
    /// Count a check that warns as one that failed
    #[arg(long)]
    fail_on_warning: bool,
    /// A YAML list of accepted failures, each with scenario, case, check, reason and expires
    #[arg(long, value_name = "FILE")]
    waivers: Option<PathBuf>,
    /// The folder for gate.json, gate.md, gate.html and junit.xml
    #[arg(long, value_name = "DIR", default_value = "upgauge-gate")]
    out: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Failure> {
    let mut evidence = folders::read(&arguments.runs, arguments.baseline.as_deref());
    if let Some(baseline) = &arguments.baseline {
        add_baseline(&mut evidence, baseline);
    }
    let policy = Policy {
        required: list(arguments.require.as_deref(), policy::requirements, &mut evidence.problems),
        waivers: list(arguments.waivers.as_deref(), policy::waivers, &mut evidence.problems),
        allow_stand_in: arguments.allow_stand_in,
        fail_on_warning: arguments.fail_on_warning,
        today: jiff::Timestamp::now().to_zoned(jiff::tz::TimeZone::UTC).date(),
    };
    let gate = gate::decide(evidence, &policy);
    let written = write(&gate, &arguments.out);
    console::print(&summary(&gate));
    if let Err(mut failure) = written {
        failure.exit = failure.exit.max(gate.exit());
        return Err(failure);
    }
    console::print(&plain(&format!("The report is {}", arguments.out.join("gate.html").display())));
    Ok(gate.exit())
}

/// A file that cannot be used closes the gate instead of stopping the command, so that no older report stays.
fn list<T, E: Display>(
    path: Option<&Path>,
    parse: fn(&Path, &[u8]) -> Result<Vec<T>, E>,
    problems: &mut Vec<Cause>,
) -> Vec<T> {
    let Some(path) = path else { return Vec::new() };
    let bytes = std::fs::read(path).map_err(|error| format!("cannot be read: {error}"));
    let items =
        bytes.and_then(|bytes| parse(path, &bytes).map_err(|error| format!("it is not valid\n{error}")));
    items.unwrap_or_else(|message| {
        problems.push(Cause::general(Category::InvalidInput, path.display(), message));
        Vec::new()
    })
}

/// A baseline never decides, so what is wrong with it is only a warning.
fn add_baseline(evidence: &mut Evidence, dir: &Path) {
    let earlier = folders::read(&[dir.to_owned()], None);
    let problems = earlier.problems.iter();
    evidence.warnings.extend(problems.map(|it| format!("in the baseline, {}: {}", it.subject, it.message)));
    let results = evidence.baseline.insert(Vec::new());
    for recorded in earlier.shards.into_iter().flat_map(|shard| shard.recordings) {
        match recorded.found {
            Found::Judged(result) => results.push(*result),
            Found::Corrupt(cause) => evidence.warnings.push(format!("in the baseline, {cause}")),
            Found::Missing => {}
        }
    }
}

fn write(gate: &Gate, out: &Path) -> Result<(), Failure> {
    std::fs::create_dir_all(out).map_err(Failure::io(format!("create {}", out.display())))?;
    let reports = [
        ("gate.json", serde_json::to_string_pretty(gate).map_err(Failure::broke)? + "\n"),
        ("gate.md", markdown::gate(gate)),
        ("gate.html", html::gate(gate)),
        ("junit.xml", junit::gate(gate)),
    ];
    reports.into_iter().try_for_each(|(name, content)| {
        let path = out.join(name);
        std::fs::write(&path, content).map_err(Failure::io(format!("write {}", path.display())))
    })
}

fn summary(gate: &Gate) -> String {
    let sound = gate.cases.iter().filter(|case| !case.category.closes()).count();
    let mut lines = vec![format!(
        "The gate is {}: {sound} of {} case(s) as expected or waived.",
        gate.decision.to_string().to_uppercase(),
        gate.cases.len()
    )];
    for cause in &gate.causes {
        lines.push(format!("  {}: {}", cause.category, cause.subject));
        lines.extend(cause.message.lines().map(|line| format!("    {line}")));
    }
    for case in &gate.cases {
        lines.extend(case.waivers.values().map(|waiver| {
            format!(
                "  waived until {}: {} in {}: {}",
                waiver.expires,
                waiver.check,
                case.label(),
                waiver.reason
            )
        }));
    }
    // With --fail-on-warning they are among the causes already, or waived.
    for case in gate.cases.iter().filter(|case| !case.control && !gate.fail_on_warning) {
        let checks = case.result.iter().flat_map(|result| &result.checks);
        for check in checks.filter(|check| check.verdict == Verdict::Warn) {
            lines.push(format!("  warning: {} in {}", check.name, case.label()));
            lines.push(format!("    {}", check.message));
        }
    }
    lines.extend(gate.warnings.iter().map(|warning| format!("  warning: {warning}")));
    lines.iter().map(|line| plain(line)).collect::<Vec<_>>().join("\n")
}
