//! What a repository has in place of content that it lacks. It stops a run only if the run would read it.

use upgauge_model::plan::{Content, Files};

/// The one file in the folder of a submodule that cannot be had. It holds the cause.
pub const SUBMODULE: &str = ".upgauge-absent-submodule";

/// Nothing is rendered from a chart's icon or its screenshots.
const PICTURES: [&str; 6] = [".png", ".jpg", ".jpeg", ".gif", ".svg", ".pdf"];

/// The digest in a Git LFS pointer.
pub fn lfs_object(content: &[u8]) -> Option<&str> {
    let pointer =
        std::str::from_utf8(content.strip_prefix(b"version https://git-lfs.github.com/spec/v1")?).ok()?;
    let digest = pointer.lines().find_map(|line| line.strip_prefix("oid sha256:"))?;
    Some(digest).filter(|it| it.len() == 64 && it.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// The cause and the cure for the first such file. The paths are from `dir`.
pub fn first<'a>(files: impl IntoIterator<Item = (&'a str, &'a Content)>, dir: &str) -> Option<String> {
    files.into_iter().find_map(|(path, content)| {
        if path.ends_with(SUBMODULE) {
            return Some(String::from_utf8_lossy(&content.0).into_owned());
        }
        lfs_object(&content.0).filter(|_| !PICTURES.iter().any(|ending| path.ends_with(ending)))?;
        let path = super::join(dir, path)?;
        Some(format!(
            "{path} is a Git LFS pointer. For --chart, run `git lfs fetch --all` (or `git lfs pull`, for one ref). Flux \
             reads no LFS, so for --path run `git lfs untrack` on its pattern and `git add --renormalize .`"
        ))
    })
}

/// The same for a path that is a pointer, or that lies in a submodule which cannot be had.
pub fn around(files: &Files, path: &str) -> Option<String> {
    let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
    let names = ends.map(|end| format!("{}/{SUBMODULE}", &path[..end])).chain([path.to_owned()]);
    first(
        names.filter_map(|name| files.get_key_value(&name)).map(|(name, content)| (name.as_str(), content)),
        "",
    )
}
