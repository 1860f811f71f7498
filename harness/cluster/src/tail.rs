//! Reading a file that another process is writing.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::Duration;

use futures::FutureExt;
use futures::stream::{self, BoxStream, StreamExt};

/// Lines carry their own timestamps, so this delay costs no precision.
const POLL: Duration = Duration::from_millis(25);

/// Every whole line of the file, until `ended` has resolved and all that was written before is read.
pub fn lines(
    path: &Path,
    ended: impl Future + Send + 'static,
) -> std::io::Result<BoxStream<'static, std::io::Result<String>>> {
    let state = (BufReader::new(File::open(path)?), Some(ended.map(drop).boxed()));
    let lines = stream::try_unfold(state, |(mut file, mut ended)| async move {
        let mut line: Vec<u8> = Vec::new();
        loop {
            tokio::task::consume_budget().await;
            file.read_until(b'\n', &mut line)?;
            if line.ends_with(b"\n") {
                return Ok(Some((String::from_utf8_lossy(&line).trim_end().to_owned(), (file, ended))));
            }
            let Some(writing) = &mut ended else { return Ok(None) };
            if tokio::time::timeout(POLL, writing).await.is_ok() {
                ended = None;
            }
        }
    });
    Ok(lines.boxed())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use futures::TryStreamExt;

    use super::*;

    #[tokio::test]
    async fn a_line_written_in_two_parts_comes_whole_and_nothing_is_lost_at_the_end() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let (end, ended) = tokio::sync::oneshot::channel::<()>();
        let mut lines = lines(file.path(), ended).unwrap();
        file.write_all(b"one\ntw").unwrap();
        assert_eq!(lines.try_next().await.unwrap().as_deref(), Some("one"));
        assert!(lines.next().now_or_never().is_none());
        file.write_all(b"o\nthree\n").unwrap();
        drop(end);
        assert_eq!(lines.try_collect::<Vec<_>>().await.unwrap(), ["two", "three"]);
    }
}
