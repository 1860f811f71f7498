//! Follows the API server's audit log. Bodies are looked at for their resourceVersion, and never kept.

use std::path::PathBuf;
use std::sync::Arc;

use futures::TryStreamExt;
use serde::Deserialize;
use upgauge_cluster::tail;
use upgauge_model::recording::{AuditWrite, Event, Source};

use super::finish::Finish;
use crate::recorder::Recorder;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line {
    #[serde(rename = "auditID")]
    id: String,
    stage_timestamp: String,
    #[serde(rename = "requestURI")]
    request_uri: String,
    verb: String,
    user: User,
    impersonated_user: Option<User>,
    object_ref: Reference,
    response_status: Status,
    response_object: Body,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct User {
    username: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reference {
    api_group: String,
    resource: String,
    subresource: String,
    namespace: String,
    name: String,
    resource_version: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    code: u16,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Body {
    metadata: Reference,
}

pub async fn observe(log: PathBuf, recorder: Arc<Recorder>, finish: Finish) {
    let mut read_until = 0.0;
    let follow = async {
        let mut lines = tail::lines(&log, finish.asked())?;
        while let Some(line) = lines.try_next().await? {
            let line: Line = serde_json::from_str(&line)?;
            read_until = recorder.place(&line.stage_timestamp);
            // A dry run, which Flux makes of every object that it applies, writes nothing.
            if !line.request_uri.contains("dryRun=") {
                recorder.record(Event::Audit(write(line, read_until)));
            }
        }
        std::io::Result::Ok(())
    };
    if let Err(error) = follow.await {
        recorder.lose(Source::Audit, read_until, &error.to_string());
    }
}

fn write(line: Line, at: f64) -> AuditWrite {
    let (asked, answered) = (line.object_ref, line.response_object.metadata);
    AuditWrite {
        id: line.id,
        at,
        user: line.impersonated_user.unwrap_or(line.user).username,
        verb: line.verb,
        group: asked.api_group,
        // A Namespace is logged as being inside itself.
        namespace: if asked.resource == "namespaces" { String::new() } else { asked.namespace },
        resource: asked.resource,
        subresource: asked.subresource,
        // An object with a generated name has none in its request.
        name: if asked.name.is_empty() { answered.name } else { asked.name },
        code: line.response_status.code,
        based_on: asked.resource_version,
        resulted_in: answered.resource_version,
    }
}
