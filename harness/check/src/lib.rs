//! Turns a recording into measurements and verdicts.
