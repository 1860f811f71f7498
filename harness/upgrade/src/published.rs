//! `--chart URL`: two versions of a published chart, with no repository.

use std::path::PathBuf;

use upgauge_kube::address;
use upgauge_model::plan::Files;
use upgauge_model::versions::{self, Name};

use crate::context::Context;
use crate::draft::Draft;
use crate::error::Error;
use crate::loader::Loader;
use crate::remotes::{Found, Lack};
use crate::repository::{MERGE_BASE, Snapshot, WORKTREE};
use crate::request::Request;
use crate::{chart, single, values};

/// The snapshots are named by the versions that were chosen.
pub fn draft(
    context: &mut Context,
    request: &Request,
    url: &str,
    value_files: &[PathBuf],
    namespace: &str,
) -> Result<([Snapshot; 2], Draft), Error> {
    let values = values::given(value_files)?;
    let new = fetch(context, url, if request.to == WORKTREE { "*" } else { &request.to })?;
    let old = fetch(context, url, &range(&request.from, &chart::field(&new.files, "version"))?)?;
    let snapshots =
        [&old, &new].map(|it| Snapshot { name: chart::field(&it.files, "version"), commit: None });
    let mut complete = |found: Found, is_old| {
        let mut loader =
            Loader { folder: &|_| Ok(Files::new()), remotes: &context.remotes, missing: Vec::new() };
        let name = chart::field(&found.files, "name");
        let files = loader.adopt(found, &name, &values)?;
        let mut missing = loader.missing;
        missing.extend(single::needs(context, &files, &values)?);
        if is_old && !missing.is_empty() {
            missing.extend(single::lacking(context, &files, chart::likely_classes(&files, &values)));
        }
        Ok::<_, Error>((files, missing))
    };
    let ((old, old_missing), (new, new_missing)) = (complete(old, true)?, complete(new, false)?);
    context.require([old_missing, new_missing])?;
    // Unlike in a repository, a new version alone is a change: it is what the user asks to have tested.
    let changed = old != new;
    let values = (!value_files.is_empty()).then_some([values.clone(), values]);
    let draft =
        single::release(context, [&snapshots[0], &snapshots[1]], [old, new], changed, values, namespace);
    Ok((snapshots, draft))
}

/// The URL is that of a registry's folder or of a Helm repository, followed by the chart's name.
fn fetch(context: &Context, url: &str, version: &str) -> Result<Found, Error> {
    let parts = url.trim_end_matches('/').rsplit_once('/');
    let parts = parts
        .filter(|(base, name)| !base.ends_with('/') && !name.contains([':', '@']) && !name.ends_with(".tgz"));
    let (base, name) = parts.ok_or_else(|| {
        Error::Input(format!(
            "--chart {}: expected oci://HOST/PATH/NAME or https://REPOSITORY/NAME; the versions go in --from and --to",
            address::public(url)
        ))
    })?;
    context.remotes.chart(base, name, version).map_err(|lack| match lack {
        Lack::Fatal(error) => error,
        lack => Error::Input(format!(
            "--chart {}: version {version} cannot be had: {}",
            address::public(url),
            lack.cause().unwrap_or("nothing is fetched".to_owned())
        )),
    })
}

/// The versions among which `--from` is the highest. Without that flag, it is the release before the new one.
fn range(from: &str, to: &str) -> Result<String, Error> {
    let relative = from.parse::<Name>().ok();
    if relative.is_none() && from != MERGE_BASE {
        return Ok(from.to_owned());
    }
    let to = versions::parse(to).ok_or_else(|| {
        Error::Input(format!("nothing comes before `{to}`, which is not a version; give --from"))
    })?;
    let (series, release) =
        (format!("{}.{}.0", to.major, to.minor), format!("{}.{}.{}", to.major, to.minor, to.patch));
    Ok(match relative {
        Some(Name::PreviousMinor) => format!("<{series}"),
        Some(Name::PreviousPatch) => format!(">={series} <{release}"),
        None => format!("<{release}"),
    })
}
