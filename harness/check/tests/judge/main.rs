//! Small built histories, put to `judge`.

mod attempts;
mod cases;
mod counts;
mod diagnosis;
mod hold_checks;
mod holds;
mod latency;
mod queueing;
mod run;
mod slow_machine;
mod sparse_scrapes;
mod states;
mod upstream;
