//! Small built histories, put to `judge`.

mod cases;
mod counts;
mod diagnosis;
mod hold_checks;
mod holds;
mod latency;
mod run;
mod states;
mod upstream;
