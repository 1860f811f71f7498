//! A release's timeline: Helm's actions, and how many ready pods were behind each Service.

use std::collections::HashMap;

use maud::{Markup, html};
use upgauge_model::Seconds;
use upgauge_model::check::Outcome;
use upgauge_model::component::Fidelity;
use upgauge_model::result::{Availability, CaseResult, Hold, ReleaseChanges};

use super::text::{Text, work};
use crate::format::duration;
use crate::wording::changes::availability;
use crate::wording::named;

const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 16.0;
/// So that a moment's outage can be seen on a phone.
const THINNEST: f64 = 8.0;

pub(super) struct Lanes<'a> {
    window: (Seconds, Seconds),
    /// Those with a Helm action, by `namespace/name`.
    holds: HashMap<&'a str, Vec<&'a Hold>>,
    simulated: bool,
}

impl<'a> Lanes<'a> {
    pub(super) fn new(result: &'a CaseResult, window: (Seconds, Seconds)) -> Self {
        let mut holds: HashMap<&str, Vec<&Hold>> = HashMap::new();
        let inside = |it: &&Hold| it.action.is_some() && it.end() > window.0 && it.start < window.1;
        result.holds.iter().filter(inside).for_each(|it| holds.entry(&it.release).or_default().push(it));
        Self { window, holds, simulated: named(result, Fidelity::Simulated).contains(&"kubelet") }
    }

    pub(super) fn render(&self, release: &ReleaseChanges) -> Markup {
        let holds = release.release.strip_prefix("HelmRelease/").and_then(|name| self.holds.get(name));
        if holds.is_none() && release.services.is_empty() {
            return html! {};
        }
        html! {
            div.lanes {
                @if let Some(holds) = holds { (self.helm(holds)) }
                @for service in &release.services { (self.service(service)) }
                span {}
                small.axis { span { (duration(self.window.0)) } span { (duration(self.window.1)) } }
            }
            @if self.simulated && !release.services.is_empty() {
                p.help { "A simulated pod is ready at once, so a real outage lasts longer, and may come where none shows here." }
            }
        }
    }

    fn helm(&self, holds: &[&Hold]) -> Markup {
        let mut said = Vec::from_iter(holds.iter().map(|hold| work(hold)));
        said.dedup();
        html! {
            span { b { "Helm" } " " (said.join(", then ")) }
            (strip(html! { @for hold in holds {
                @let class = if hold.outcome == Some(Outcome::Succeeded) { "busy" } else { "down" };
                (self.bar(class, (hold.start, hold.end()), 1.0, THINNEST))
            } }))
        }
    }

    fn service(&self, service: &Availability) -> Markup {
        let (most, end) = (service.ready.iter().map(|(_, ready)| *ready).max().unwrap_or(0), self.window.1);
        let ends = service.ready.iter().skip(1).map(|(t, _)| *t).chain([end]);
        html! {
            span { b { (Text(&service.service)) } " " (availability(service)) }
            (strip(html! {
                @for ((from, ready), until) in service.ready.iter().zip(ends).filter(|((_, ready), _)| *ready > 0) {
                    (self.bar("up", (*from, until), *ready as f64 / most as f64, 0.0))
                }
                @for (from, until) in service.outages() { (self.bar("down", (from, until.unwrap_or(end)), 1.0, THINNEST)) }
            }))
        }
    }

    /// `share` is of the strip's height.
    fn bar(&self, class: &str, (from, until): (Seconds, Seconds), share: f64, thinnest: f64) -> Markup {
        let (start, end) = self.window;
        let x = |at: Seconds| ((at - start) / (end - start).max(0.01)).clamp(0.0, 1.0) * WIDTH;
        let [x, y, width, height] =
            [x(from), HEIGHT * (1.0 - share), (x(until) - x(from)).max(thinnest), HEIGHT * share]
                .map(|it| format!("{it:.1}"));
        html! { rect.(class) x=(x) y=(y) width=(width) height=(height) {} }
    }
}

/// The words beside it say the same.
fn strip(bars: Markup) -> Markup {
    html! { svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } preserveAspectRatio="none" aria-hidden="true" { (bars) } }
}
