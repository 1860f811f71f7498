//! What pulls and downloads share.

use std::error::Error;
use std::time::Duration;

pub const USER_AGENT: &str = concat!("upgauge/", env!("CARGO_PKG_VERSION"));
pub const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// How long a server may send nothing. A slow transfer has no limit.
pub const SILENCE_LIMIT: Duration = Duration::from_secs(60);

/// The HTTP clients are built without a provider, so that building upgauge needs no CMake.
#[allow(deprecated, reason = "rustls deprecates ring only for its lack of post-quantum key exchange")]
pub fn install_tls_provider() {
    // This fails only if there already is one.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// An error and its causes on one line. HTTP errors keep "connection refused" several causes down, and may quote
/// a server's whole answer.
pub fn explain(error: &dyn Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text.chars().take(600).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
