//! What the cases are doing: a line for each that is redrawn on a terminal, and plain lines elsewhere.

use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use upgauge_report::format::plain;

use crate::console;

/// Without a terminal, a wait is mentioned this often.
const REMINDER: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Board {
    bars: MultiProgress,
    is_quiet: bool,
}

impl Board {
    /// Without a terminal, it does not say what each case is doing.
    pub fn quiet() -> Self {
        Self { is_quiet: true, ..Self::default() }
    }

    fn narrates(&self) -> bool {
        self.bars.is_hidden() && !self.is_quiet
    }

    pub fn add(&self, name: &str) -> Line<'_> {
        let style = ProgressStyle::with_template("{spinner} {prefix:.bold} {elapsed:>3} {wide_msg}")
            .expect("the template is valid");
        let bar = self.bars.add(ProgressBar::new_spinner().with_style(style).with_prefix(plain(name)));
        bar.enable_steady_tick(Duration::from_millis(200));
        Line { board: self, bar, doing: String::new(), said: Instant::now() }
    }

    pub fn print(&self, text: &str) {
        self.bars.suspend(|| console::print(text));
    }

    pub fn note(&self, text: &str) {
        self.bars.suspend(|| console::note(text));
    }
}

pub struct Line<'a> {
    board: &'a Board,
    bar: ProgressBar,
    doing: String,
    said: Instant,
}

impl Line<'_> {
    pub fn doing(&mut self, what: &str) {
        self.doing = plain(what);
        self.bar.set_message(self.doing.clone());
        if self.board.narrates() {
            self.say(what);
        }
    }

    pub fn waiting(&mut self, what: &str) {
        self.bar.set_message(format!("{}; {}", self.doing, plain(what)));
        if self.board.narrates() && self.said.elapsed() >= REMINDER {
            self.say(what);
        }
    }

    /// A line that stays, on a terminal too.
    pub fn say(&mut self, what: &str) {
        self.said = Instant::now();
        self.board.note(&format!(
            "[{} {:3.0} s] {}",
            self.bar.prefix(),
            self.bar.elapsed().as_secs_f64(),
            plain(what)
        ));
    }
}

impl Drop for Line<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
