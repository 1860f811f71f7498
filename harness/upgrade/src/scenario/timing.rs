//! How long an upgrade may take, and which time scales would spoil it.

use upgauge_kube::duration;
use upgauge_kube::flux::HELM_DEFAULT;
use upgauge_kube::object::Key;
use upgauge_kube::time_scale::{self, Role, SHORTEST_TIMEOUT};
use upgauge_model::Seconds;

use crate::draft::Draft;
use crate::error::Error;
use crate::request::Request;

/// A hook, a wait and a rollback may each take a whole timeout, and a retry takes another.
const TIMEOUTS: f64 = 4.0;

/// For one `settle`, in production time. A scale that spoils the shortest timeout is refused.
pub fn limit(request: &Request, draft: &Draft) -> Result<Seconds, Error> {
    let mut timeouts: Vec<(Seconds, Key)> = Vec::new();
    for object in draft.rendered() {
        let key = Key::of(object);
        let fields = time_scale::fields(&key.group, &key.kind, object);
        let written = fields.iter().filter(|it| it.role == Role::Timeout).filter_map(|it| it.read(object));
        timeouts.extend(written.filter(|written| *written > 0.0).map(|written| (written, key.clone())));
    }
    let scale = request.time_scale;
    if let Some((written, key)) = timeouts.iter().min_by(|a, b| a.0.total_cmp(&b.0))
        && let Some(largest) = time_scale::exceeded(scale, *written, SHORTEST_TIMEOUT)
    {
        let written = duration::format(*written);
        return Err(Error::Input(format!(
            "--time-scale {scale} takes the timeout of {key}, {written}, under 10s; the largest scale that works is {largest}"
        )));
    }
    let longest = timeouts.iter().map(|(written, _)| *written).fold(HELM_DEFAULT, f64::max);
    let waits = draft.rendered().filter(|object| object["spec"]["dependsOn"].is_array()).count() as f64 / 2.0;
    let delays = 2.0 * request.faults.slow_source.unwrap_or_default();
    Ok(TIMEOUTS * longest + waits * draft.flux.requeue_dependency + delays)
}
