//! What Helm keeps of a release.

use std::io::BufReader;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::read::GzDecoder;
use serde_json::Value;

/// `stored` is the entry `release` of one of Helm's Secrets: gzipped JSON, encoded by Helm and again by the API.
pub fn decode(stored: &str) -> Option<Value> {
    let packed = BASE64_STANDARD.decode(BASE64_STANDARD.decode(stored).ok()?).ok()?;
    serde_json::from_reader(BufReader::new(GzDecoder::new(packed.as_slice()))).ok()
}
