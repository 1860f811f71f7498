//! What the upgrade changed in each release, and what followed.

use std::collections::HashMap;
use std::slice::from_ref;

use maud::{Markup, html};
use upgauge_model::result::{
    CaseResult, Change, Changes, FieldChange, Finding, ObjectChange, ReleaseChanges, Restart,
};

use super::availability::Lanes;
use super::document::deferred;
use super::text::{Text, Tone, count};
use crate::format::duration;
use crate::wording::changes::{self as say, by_concern};
use crate::wording::{file_url, place};

/// A browser lays out only what is unfolded.
const MOST_RELEASES_UNFOLDED: usize = 5;
const MOST_OBJECTS_UNFOLDED: usize = 12;
/// Releases and objects together.
const MOST_AT_ONCE: usize = 500;
const MOST_PODS: usize = 10;

/// The place on the page of each release and each changed object. Names are foreign text, so these are numbers.
/// `folds.js` reads the release from an object's id.
#[derive(Default)]
pub(super) struct Anchors<'a> {
    releases: HashMap<&'a str, String>,
    objects: HashMap<&'a str, String>,
    /// Of each release in which one object alone changed.
    only: HashMap<&'a str, &'a str>,
}

impl<'a> Anchors<'a> {
    pub(super) fn of_case(result: &'a CaseResult) -> Self {
        let mut anchors = Self::default();
        for (index, release) in result.changes.iter().flat_map(|it| &it.releases).enumerate() {
            anchors.releases.insert(&release.release, format!("release-{index}"));
            let objects = release.objects.iter().enumerate();
            anchors
                .objects
                .extend(objects.map(|(at, it)| (it.object.as_str(), format!("object-{index}-{at}"))));
            if let [only] = &release.objects[..] {
                anchors.only.insert(&release.release, &only.object);
            }
        }
        anchors
    }

    /// The name and the id of the diff that is nearest to the finding.
    pub(super) fn of(&self, finding: &Finding) -> Option<(&str, &str)> {
        let release = finding.release.as_deref();
        let own = finding.refused.iter().map(|it| it.object.as_str()).chain([finding.object.as_str()]);
        let words = finding.message.split(' ').map(|word| word.trim_end_matches([',', ':', ';', '.']));
        let only = release.and_then(|it| self.only.get(it).copied());
        let object = own.chain(words).chain(only).find_map(|name| self.objects.get_key_value(name));
        object.or_else(|| self.releases.get_key_value(release?)).map(|(name, id)| (*name, id.as_str()))
    }
}

pub(super) fn render(result: &CaseResult, changes: &Changes, anchors: &Anchors) -> Markup {
    let lanes = Lanes::new(result, changes.window);
    let is_large = changes.releases.iter().map(|it| 1 + it.objects.len()).sum::<usize>() > MOST_AT_ONCE;
    html! {
        p.help {
            "The cluster at " (duration(changes.window.0)) ", as the upgrade began, against the cluster at "
            (duration(changes.window.1)) ". Status and controllers’ bookkeeping are left out. (hidden) stands for a "
            "Secret’s value, a Helm value or a variable. Timeouts and sources’ addresses are the test cluster’s."
        }
        @if let Some(doubt) = &changes.doubt { p.notice.unsure { "This may not be all, since " (Text(doubt)) "." } }
        @for (index, (release, verdict)) in by_concern(result).into_iter().enumerate() {
            details.case.release id=(anchors.releases[release.release.as_str()]) open[index < MOST_RELEASES_UNFOLDED] {
                summary {
                    b { (Text(say::name(release))) } " "
                    @if let Some(verdict) = verdict { (Tone::of_finding(verdict).badge(&verdict.to_string())) " " }
                    @if release.unready { (Tone::Bad.badge("not Ready")) " " }
                    @let facts = [say::objects, say::stopped, say::interrupted].map(|tell| tell(from_ref(release)));
                    span.faint { (Text(&Vec::from_iter(say::chart(release).into_iter().chain(facts.into_iter().flatten())).join(" · "))) }
                }
                (deferred(is_large && index >= MOST_RELEASES_UNFOLDED, content(result, release, &lanes, anchors)))
            }
        }
        @if changes.releases.is_empty() { section.card { p { "Nothing that Flux applies is different." } } }
        @else if changes.unchanged_releases > 0 {
            p.help { "Nothing changed in " (count(changes.unchanged_releases, "other release")) "." }
        }
    }
}

fn content(result: &CaseResult, release: &ReleaseChanges, lanes: &Lanes, anchors: &Anchors) -> Markup {
    html! {
        (followed(release))
        (lanes.render(release))
        @for (index, it) in release.objects.iter().enumerate() {
            (object(result, it, &anchors.objects[it.object.as_str()], index < MOST_OBJECTS_UNFOLDED))
        }
        @let rest = [(release.relabelled, "changed only in the labels that state a version"), (release.unchanged, "stayed the same")];
        p.help { @for (number, what) in rest { @if number > 0 { (count(number, "object")) " " (what) ". " } } }
    }
}

fn followed(release: &ReleaseChanges) -> Markup {
    html! {
        dl.facts {
            @for image in &release.images {
                dt { "Image:" }
                dd { code { (Text(&say::image(image))) } " " span.faint { "in " (Text(&image.workload)) ", container " (Text(&image.container)) } }
            }
            @for restart in &release.restarts {
                dt { "Pods:" }
                dd { (Text(&restart.workload)) " " (say::restart(restart)) (pods(restart)) }
            }
        }
    }
}

fn pods(restart: &Restart) -> Markup {
    html! {
        @for (label, names) in [("Stopped: ", &restart.stopped), ("Started: ", &restart.started)] {
            @if !names.is_empty() { small {
                (label) (Text(&names[..names.len().min(MOST_PODS)].join(", ")))
                @if names.len() > MOST_PODS { " and " (names.len() - MOST_PODS) " more" }
            } }
        }
    }
}

fn object(result: &CaseResult, object: &ObjectChange, id: &str, open: bool) -> Markup {
    let (tone, note) = match object.change {
        Change::Refused if object.fields.is_empty() => (Tone::Bad, "the API server would not change it"),
        Change::Refused => {
            (Tone::Bad, "the API server would not change these fields to what a fresh install has")
        }
        Change::Removed => (Tone::Bad, ""),
        Change::Replaced => (Tone::Unsure, "deleted, and made again"),
        Change::Added => (Tone::Good, ""),
        Change::Changed => (Tone::Quiet, ""),
        Change::Temporary => (Tone::Quiet, "made and deleted on the way"),
    };
    let (file, url) =
        (place(object.file.as_deref(), object.line), file_url(result, object.file.as_deref(), object.line));
    let head = html! { span.badge.(tone.class()) { (object.change) } " " b { (Text(&object.object)) } @if !note.is_empty() { " " span.faint { (note) } } };
    let file = html! {
        @if let Some(file) = file { small {
            @match url { Some(url) => a href=(url) rel="noreferrer" { (Text(&file)) }, None => (Text(&file)) }
        } }
    };
    html! {
        @if object.fields.is_empty() {
            div.object id=(id) { (head) (file) }
        } @else {
            details.object id=(id) open[open] {
                summary { (head) }
                (file)
                div.diff { @for it in &object.fields { (field(it)) } }
                @if object.more_fields > 0 { small { "And " (count(object.more_fields, "more field")) "." } }
            }
        }
    }
}

fn field(field: &FieldChange) -> Markup {
    html! {
        b { (Text(&field.path)) }
        @for line in say::diff(field) {
            @if line.starts_with('-') { del { (Text(&line)) } }
            @else if line.starts_with('+') { ins { (Text(&line)) } }
            @else { span { (Text(&line)) } }
        }
    }
}
