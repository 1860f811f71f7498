//! Durations as Go and Flux write them: `90s`, `1m30s`, `1.5m`.

use crate::Seconds;

const UNITS: [(&str, Seconds); 7] =
    [("h", 3600.0), ("m", 60.0), ("s", 1.0), ("ms", 1e-3), ("us", 1e-6), ("µs", 1e-6), ("ns", 1e-9)];
/// A year. The bound keeps every later conversion to a `std::time::Duration` safe.
const LONGEST: Seconds = 8760.0 * 3600.0;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("`{0}` has no unit")]
    NoUnit(String),
    #[error("`{0}` is not a duration")]
    Malformed(String),
    #[error("`{0}` is longer than a year")]
    TooLong(String),
}

pub fn parse(text: &str) -> Result<Seconds, Error> {
    let malformed = || Error::Malformed(text.to_owned());
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut rest = text.trim();
    let mut total = 0.0;
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !numeric(c)).unwrap_or(rest.len()));
        let (unit, tail) = tail.split_at(tail.find(numeric).unwrap_or(tail.len()));
        let number: f64 = number.parse().map_err(|_| malformed())?;
        if unit.is_empty() {
            return Err(Error::NoUnit(text.to_owned()));
        }
        total += number * UNITS.iter().find(|(name, _)| *name == unit.trim()).ok_or_else(malformed)?.1;
        if total > LONGEST {
            return Err(Error::TooLong(text.to_owned()));
        }
        if tail.is_empty() {
            return Ok(total);
        }
        rest = tail;
    }
}

/// To the millisecond. A positive time never becomes `0s`, which means "never" or "the default" to Flux.
pub fn format(seconds: Seconds) -> String {
    if seconds <= 0.0 {
        return "0s".to_owned();
    }
    let millis = ((seconds * 1000.0).round() as u64).max(1);
    if millis < 1000 {
        return format!("{millis}ms");
    }
    let parts = [
        ((millis / 3_600_000) as f64, "h"),
        ((millis / 60_000 % 60) as f64, "m"),
        ((millis % 60_000) as f64 / 1000.0, "s"),
    ];
    parts.iter().filter(|(amount, _)| *amount > 0.0).map(|(amount, unit)| format!("{amount}{unit}")).collect()
}
