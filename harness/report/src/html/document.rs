//! The frame of every page: its style, its script and the policy that allows nothing else.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use super::text::Text;

const STYLE: &str =
    concat!(include_str!("page.css"), include_str!("timeline.css"), include_str!("changes.css"));
/// The parts are one module, so they share a scope.
const SCRIPT: &str = concat!(include_str!("draw.js"), include_str!("timeline.js"), include_str!("folds.js"));

pub(super) fn render(title: &str, body: Markup) -> String {
    let policy = format!(
        "default-src 'none'; style-src '{}'; script-src '{}'; base-uri 'none'; form-action 'none'",
        digest(STYLE),
        digest(SCRIPT)
    );
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (Text(title)) " · upgauge" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                main { (body) }
                footer { "Written by upgauge " (env!("CARGO_PKG_VERSION")) ". This file needs no network." }
                script type="module" { (PreEscaped(SCRIPT)) }
            }
        }
    };
    page.into_string()
}

/// The content of a fold, which costs nothing until it is opened: a browser that runs scripts takes `noscript` as
/// plain text, and the script makes elements of that. Its search misses it until then, so this is for large pages.
pub(super) fn deferred(is_deferred: bool, content: Markup) -> Markup {
    html! { @if is_deferred { noscript.deferred { (content) } } @else { (content) } }
}

/// A browser hashes the text as parsed, so a checkout with CRLF line ends must give the same digest.
fn digest(source: &str) -> String {
    format!("sha256-{}", STANDARD.encode(Sha256::digest(source.replace("\r\n", "\n"))))
}
