//! Results go to the standard output, and everything else to the standard error. A closed pipe is no reason
//! to abandon a cluster, so errors in writing are ignored.

use std::io::{IsTerminal, Write};

pub fn print(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

pub fn note(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

pub fn colour() -> bool {
    std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}
