//! Commits to a served repository, with the machine's git and none of the user's configuration.

use std::io::Error;
use std::path::Path;
use std::process::Stdio;

use tokio::process::Command;
use upgauge_model::plan::Commit;
use upgauge_server::git::{PACK_FILE, REFS_FILE, advertisement};

use super::{GIT, Served};

/// `work` is the folder under which repositories have their work trees.
pub async fn commit(served: &Served, work: &Path, commit: &Commit) -> std::io::Result<()> {
    let tree = work.join(&commit.repository);
    std::fs::create_dir_all(&tree)?;
    git(&tree, &["init", "--quiet", "--initial-branch=main", "--template="]).await?;
    for path in &commit.remove {
        git(&tree, &["rm", "--quiet", "-r", "--", path]).await?;
    }
    for (path, content) in &commit.write {
        let file = tree.join(path);
        file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::write(file, &content.0)?;
    }
    git(&tree, &["add", "--all", "--force"]).await?;
    git(&tree, &["commit", "--quiet", "--allow-empty", "--message=A step of the scenario"]).await?;
    if let Some(tag) = &commit.tag {
        git(&tree, &["tag", "--force", "--", tag]).await?;
    }
    // The pack goes first, so that no client is told of a commit that it cannot get.
    let folder = Path::new(GIT).join(&commit.repository);
    served
        .put(folder.join(PACK_FILE), &git(&tree, &["pack-objects", "--all", "--stdout", "--quiet"]).await?)?;
    let refs = String::from_utf8_lossy(&git(&tree, &["show-ref", "--head"]).await?).into_owned();
    let refs: Vec<(&str, &str)> = refs.lines().filter_map(|line| line.split_once(' ')).collect();
    served.put(folder.join(REFS_FILE), advertisement(&refs).as_bytes())
}

async fn git(tree: &Path, args: &[&str]) -> std::io::Result<Vec<u8>> {
    let mut command = Command::new("git");
    command
        .args(["-c", "user.name=upgauge", "-c", "user.email=upgauge@upgauge.invalid", "-c", "gc.auto=0"])
        .args(args);
    command.current_dir(tree).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("GIT_CONFIG_NOSYSTEM", "1").stdin(Stdio::null()).kill_on_drop(true);
    let output = command
        .output()
        .await
        .map_err(|error| Error::other(format!("cannot run git, which a commit needs: {error}")))?;
    if !output.status.success() {
        return Err(Error::other(format!(
            "`git {}` failed: {}",
            args.join(" "),
            String::from_utf8_lossy(&output.stderr).trim()
        )));
    }
    Ok(output.stdout)
}
