//! The forecast for a live cluster.

use upgauge_model::forecast::{Forecast, Outlook, Release, Shard};
use upgauge_model::result::Exit;

use super::page::{Page, Tone};
use crate::format;

/// The text ends with a newline.
pub fn forecast(forecast: &Forecast, colour: bool) -> String {
    let mut page = Page::new(colour);
    forecast.releases.iter().for_each(|it| release(&mut page, it));
    page.gap();
    for unknown in &forecast.unknown {
        page.line(&[
            (Tone::Unsure, "UNKNOWN"),
            (Tone::Plain, &format!(" {}: {}", unknown.subject, unknown.why)),
        ]);
    }
    page.gap();
    forecast.shards.iter().for_each(|it| shard(&mut page, it));
    page.gap();
    let (holders, all) = (forecast.holders().count(), forecast.examined);
    let (tone, total) = match forecast.exit() {
        Exit::AsExpected => (Tone::Good, format!("Releases that would hold a worker: none of {all}.")),
        Exit::Failed => (Tone::Bad, format!("Releases that hold a worker, or would: {holders} of {all}.")),
        _ => (Tone::Unsure, "It is not known whether a release would hold a worker.".to_owned()),
    };
    page.line(&[(tone, &total)]);
    page.finish()
}

fn release(page: &mut Page, release: &Release) {
    let word = match release.outlook {
        Outlook::HoldsNow => (Tone::Bad, "HOLDS A WORKER"),
        Outlook::WouldHold => (Tone::Bad, "WOULD HOLD"),
        Outlook::FailsEarly => (Tone::Unsure, "WOULD FAIL AT ONCE"),
        Outlook::Suspended => (Tone::Faint, "SUSPENDED"),
    };
    page.line(&[
        word,
        (Tone::Strong, &format!(" {}", release.release)),
        (Tone::Faint, &format!(" on {}", release.shard)),
    ]);
    for obstacle in &release.objects {
        page.line(&[(Tone::Plain, &format!("  {}: {}", obstacle.object, obstacle.why))]);
        if let Some(error) = obstacle.error.as_ref().filter(|error| **error != obstacle.why) {
            page.line(&[(Tone::Plain, &format!("    {error}"))]);
        }
    }
    let duty = release.duty_cycle.map(|share| format!(": {:.0}% of a worker", share * 100.0));
    let timeout = format::duration(release.timeout);
    page.line(&[(
        Tone::Faint,
        &format!("  timeout {timeout}; {}{}", release.retry, duty.unwrap_or_default()),
    )]);
}

fn shard(page: &mut Page, shard: &Shard) {
    let Shard { name, workers, spoken_for, unknown, room, .. } = shard;
    let doubt = if *unknown > 0 { format!(", and perhaps {unknown} more") } else { String::new() };
    let (tone, state) = match room {
        _ if spoken_for >= workers => (Tone::Bad, ": it starves already if these upgrade together"),
        0 => (Tone::Unsure, " before it starves"),
        _ => (Tone::Good, " before it starves"),
    };
    page.line(&[
        (Tone::Strong, name),
        (Tone::Plain, &format!("  {spoken_for} of {workers} workers spoken for{doubt}; ")),
        (tone, &format!("can take {room} more{state}")),
    ]);
}
