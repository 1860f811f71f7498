//! The search: a plain run, and then its variants, of which each is looked into while the next ones run.

use std::collections::BTreeSet;
use std::rc::Rc;

use futures::StreamExt;
use futures::stream::FuturesOrdered;
use tokio::sync::{Semaphore, mpsc};
use upgauge_explore::summary::{self, Outcome, Summary, Tried};
use upgauge_explore::{BEGINS, Cast, Judge, Perturbation, Upgrade, Variant, derive, rank};
use upgauge_model::recording::Ending;
use upgauge_model::result::{CaseResult, Exit, Verdict};
use upgauge_report::format::plain;
use upgauge_report::terminal;

use super::Explore;
use super::inquiry::Inquiry;
use super::lab::{Lab, RUNS, Ran};
use crate::commands::check;
use crate::console;
use crate::failure::Failure;

/// With its place in the ranking.
type Numbered = (usize, Vec<Perturbation>);

pub async fn run(mut lab: Lab<'_>, arguments: &Explore) -> Result<Exit, Failure> {
    let (shard, shards) = arguments.shard;
    let mut summary = Summary {
        format: summary::FORMAT,
        seed: arguments.seed,
        shard: format!("{shard}/{shards}"),
        ..Summary::default()
    };
    let name = |shard| if shards == 1 { "plain".to_owned() } else { format!("plain-{shard}") };
    let outcome = search(&mut lab, arguments, &name(shard), &mut summary).await;
    if let Err(failure) = &outcome {
        summary.stopped = Some(failure.message.clone());
    }
    write(&lab, &mut summary)?;
    // Without a plan, the gate takes a search that decided nothing for one that is missing.
    if matches!(outcome, Ok(Exit::AsExpected | Exit::Failed)) {
        lab.declare(&lab.out.join(RUNS), &Vec::from_iter((1..=shards).map(name)), shard)?;
    }
    summary.lines().iter().for_each(|line| console::print(&plain(line)));
    console::print(&format!("Results are in {}", lab.out.display()));
    outcome
}

async fn search(
    lab: &mut Lab<'_>,
    arguments: &Explore,
    part: &str,
    summary: &mut Summary,
) -> Result<Exit, Failure> {
    lab.pool.note("the plain run");
    let Ran { result, dir, .. } = lab.plain(part).await?;
    if let Some(exit) = refusal(lab, &result) {
        console::print(&terminal::case(&result, console::colour()));
        summary.stopped = Some(format!("the plain run must pass, and {}", result.reason.unwrap_or_default()));
        return Ok(exit);
    }
    let (judge, variants) = {
        let recording = check::read(&dir)?;
        let cast = Cast::learn(&recording, &result, BEGINS);
        if !cast.is_an_upgrade() {
            let why = "Flux upgraded nothing in the plain run; give the upgrade's first step `as: upgrade`";
            summary.stopped = Some(why.to_owned());
            return Ok(Exit::Inconclusive);
        }
        lab.base.usual = cast.seconds;
        (Judge::new(&cast), choose(&cast, lab, arguments, summary))
    };
    let warnings = result.checks.iter().filter(|check| check.verdict == Verdict::Warn);
    for check in warnings {
        lab.pool.note(&plain(&format!(
            "the plain run warns, and no variant is blamed for that: {}",
            check.message
        )));
    }
    try_all(lab, &judge, variants, summary).await?;
    Ok(summary.exit())
}

/// The checks that the search has added cannot keep it from starting.
fn refusal(lab: &Lab, result: &CaseResult) -> Option<Exit> {
    let is_own = |name: &str| lab.base.plan().spec.checks.iter().any(|check| check.name == name);
    let mut open = result.checks.iter().filter(|check| check.verdict == Verdict::Inconclusive).peekable();
    let only_added = open.peek().is_some() && open.all(|check| !is_own(&check.name));
    let is_usable =
        result.verdict == Verdict::Inconclusive && result.ending == Some(Ending::Completed) && only_added;
    (!result.as_expected && !is_usable).then(|| result.exit())
}

fn choose(cast: &Cast, lab: &Lab, arguments: &Explore, summary: &mut Summary) -> Vec<Numbered> {
    let derived = derive(cast, lab.base.plan());
    let ranking = rank(cast, &derived, arguments.seed);
    let (shard, shards) = (arguments.shard.0 as usize, arguments.shard.1 as usize);
    summary.variants_left = ranking.variants.len();
    summary.same_order = ranking.same_order.into_iter().map(|set| Variant::of(set).clauses()).collect();
    let skipped: BTreeSet<&String> =
        summary.same_order.iter().filter(|set| set.len() == 1).flatten().collect();
    let clauses = derived.perturbations.into_iter().map(|it| it.clause);
    summary.not_tried = clauses.filter(|it| !skipped.contains(it)).collect();
    summary.left_out = derived.left_out;
    let chosen = (1..).zip(ranking.variants).take(arguments.runs.get());
    let chosen: Vec<Numbered> = chosen.skip(shard - 1).step_by(shards).collect();
    lab.pool.note(&format!("trying {} of {} variants", chosen.len(), summary.variants_left));
    chosen
}

/// Results are looked into in the order of the ranking, so what is found does not depend on which run ends first.
async fn try_all(
    lab: &Lab<'_>,
    judge: &Judge,
    variants: Vec<Numbered>,
    summary: &mut Summary,
) -> Result<(), Failure> {
    // The pool serves in turn, so an inquiry would otherwise queue behind the whole search.
    let (turns, total) = (Semaphore::new(lab.pool.size()), variants.len());
    let try_one = async |(number, perturbations): Numbered| {
        let _turn = turns.acquire().await;
        (number, attempt(lab, judge, number, Variant::of(perturbations)).await)
    };
    let (sender, mut receiver) = mpsc::unbounded_channel();
    let all: FuturesOrdered<_> = variants.into_iter().map(try_one).collect();
    let search = all.for_each(move |ran| {
        let _ = sender.send(ran);
        std::future::ready(())
    });
    let look = async {
        let (mut inquiry, mut ended) = (Inquiry::new(lab, judge), Ok(()));
        while let Some((number, (variant, ran))) = receiver.recv().await {
            let concluded = match &ran {
                Ok(ran) => inquiry.conclude(number, &variant, ran, &mut summary.findings).await,
                Err(failure) => Err(Failure { exit: failure.exit, message: failure.message.clone() }),
            };
            let (outcome, note) = concluded.unwrap_or_else(|failure| {
                let seen = ran.iter().flat_map(|ran| judge.harms(&variant, &ran.result)).next();
                let seen = seen.map(|harm| format!(", after it had shown this: {}", harm.message));
                let note = format!("{}{}", failure.message, seen.unwrap_or_default());
                if failure.exit == Exit::Interrupted {
                    ended = Err(failure);
                }
                (Outcome::Undecided, note)
            });
            if ended.is_err() && ran.is_err() {
                continue;
            }
            let (perturbations, done) = (variant.clauses(), summary.tried.len() + 1);
            lab.pool.note(&plain(&format!(
                "[{done}/{total}] {}: {}",
                outcome.words(),
                perturbations.join(", and ")
            )));
            let run = ran
                .iter()
                .filter_map(|ran| ran.dir.strip_prefix(lab.out).ok())
                .map(|it| it.display().to_string())
                .collect();
            summary.not_tried.retain(|it| !perturbations.contains(it));
            summary.tried.push(Tried { variant: number, perturbations, outcome, note, run });
            (summary.runs, summary.variants_left) = (done, summary.variants_left - 1);
            ended = ended.and(write(lab, summary));
        }
        ended
    };
    tokio::join!(search, look).1
}

/// A variant in which a wait of the upgrade failed is run again with patient waits, so that its checks can decide.
async fn attempt(
    lab: &Lab<'_>,
    judge: &Judge,
    number: usize,
    variant: Variant,
) -> (Variant, Result<Rc<Ran>, Failure>) {
    let ran = lab.variant(&format!("variant-{number}"), &variant).await;
    let is_cut_short = |Ran { result, .. }: &Ran| {
        matches!(result.ending, Some(Ending::StepFailed(_)))
            && result.moments.iter().any(|moment| moment.name == BEGINS)
            && judge.harms(&variant, result).is_empty()
    };
    if !ran.as_deref().is_ok_and(is_cut_short) {
        return (variant, ran);
    }
    let patient = Variant { upgrade: Upgrade::Patient, ..variant };
    let ran = lab.variant(&format!("variant-{number}-patient"), &patient).await;
    (patient, ran)
}

/// A reader, and a search that is killed, never see half a file.
fn write(lab: &Lab, summary: &mut Summary) -> Result<(), Failure> {
    (summary.clusters, summary.components) = (lab.clusters.get(), lab.components.borrow().clone());
    let (draft, path) = (lab.out.join(".draft.json"), lab.out.join(summary::FILE));
    crate::files::write_json(&draft, summary)?;
    std::fs::rename(draft, &path).map_err(Failure::io(format!("write {}", path.display())))
}
