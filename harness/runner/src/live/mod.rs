//! Reads a cluster that is not upgauge's own. Every request from here is a GET.

mod watches;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use upgauge_api::Client;
use upgauge_model::check::defaults::{SETTLED, UPGRADE};
use upgauge_model::forecast::{Kind, Listed};
use upgauge_model::recording::{Ending, Event, Header};

use self::watches::{Watches, assume, kind_of};
use crate::observe::Observers;
use crate::observe::remote::Controllers;
use crate::observe::request::answer;
use crate::recorder::Recorder;

/// A kind that cannot be listed comes with the reason. It fails only if the cluster cannot be reached.
pub async fn list(client: &Client, kinds: BTreeSet<Kind>) -> Result<Listed, String> {
    let served = answer(client.discover()).await.map_err(|error| error.to_string())?;
    let mut listed = Listed::new();
    for kind in kinds {
        let objects = match served.iter().find(|resource| kind_of(resource) == kind) {
            Some(resource) => answer(client.list(resource)).await.map_err(|error| error.to_string()),
            None => Err("the cluster does not serve its kind".to_owned()),
        };
        listed.insert(kind, objects);
    }
    Ok(listed)
}

pub struct Session<'a> {
    pub client: &'a Client,
    /// Of the recording.
    pub path: &'a Path,
    pub header: Header,
    /// The kinds that Flux has applied. If one cannot be read, the recording has a gap.
    pub applied: BTreeSet<Kind>,
    /// What the report says was left out.
    pub notes: Vec<String>,
    /// Unset to go on until `stop`.
    pub length: Option<Duration>,
}

/// Calls `started` once the state before the upgrade is recorded. From then on, `stop` is a normal end.
pub async fn record(
    session: Session<'_>,
    started: impl FnOnce(),
    stop: impl Future<Output = ()>,
) -> Result<(), crate::Error> {
    let Session { client, path, header, applied, notes, length } = session;
    let unwritable = |source| crate::Error { path: path.to_owned(), source };
    let recorder = Arc::new(Recorder::create(path, header).map_err(unwritable)?);
    notes.into_iter().for_each(|note| assume(&recorder, note));
    let mut stop = std::pin::pin!(stop);
    let mut watches = Watches::new(client.clone(), recorder.clone(), applied);
    let mut observers = Observers::default();
    let listed = tokio::select! {
        listed = watches.start() => listed.map_err(|error| Ending::Broke(error.to_string())),
        () = &mut stop => Err(Ending::Interrupted),
    };
    if listed.is_ok() {
        let controllers = Controllers::new(client.clone(), recorder.clone());
        let logs_are_open = controllers.logs_are_open();
        observers.start_live(controllers, &recorder);
        for name in [SETTLED, UPGRADE] {
            recorder.record(Event::Moment { name: name.to_owned() });
        }
        logs_are_open.await;
        started();
        tokio::select! {
            () = &mut stop => {}
            () = tokio::time::sleep(length.unwrap_or_default()), if length.is_some() => {}
            () = recorder.failed() => {}
            () = watches.follow_new_kinds() => {}
        }
    }
    observers.finish().await;
    recorder.end(listed.err().unwrap_or(Ending::Completed)).map_err(unwritable)
}
