//! What is wrong with a user's files, and where.

use std::cell::RefCell;
use std::fmt;
use std::path::PathBuf;
use std::rc::Rc;

/// Past this many, more problems help nobody, and finding each one's line costs time.
const MOST_PROBLEMS: usize = 200;
/// How many characters of a long line are shown on each side of the caret.
const EXCERPT_REACH: usize = 100;
const LONGEST_CAUSE: usize = 600;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// As the user named it, or `builtin:PATH`.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    pub cause: String,
    pub hint: Option<String>,
    excerpt: String,
    caret: usize,
}

/// Every problem that was found, each once, in the order of file and line. There is at least one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problems(Vec<Problem>);

impl std::ops::Deref for Problems {
    type Target = [Problem];

    fn deref(&self) -> &[Problem] {
        &self.0
    }
}

impl Problems {
    /// For a file in which any line may hold a secret.
    pub(crate) fn without_excerpts(mut self) -> Self {
        self.0.iter_mut().for_each(|problem| problem.excerpt.clear());
        self
    }
}

impl std::error::Error for Problems {}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))?;
        if self.len() == MOST_PROBLEMS {
            write!(f, "\nonly the first {MOST_PROBLEMS} problems are shown")?;
        }
        Ok(())
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}: {}", inert(&self.file), self.line, self.column, inert(&self.cause))?;
        if !self.excerpt.trim().is_empty() {
            write!(f, "\n  | {}\n  | {}^", inert(&self.excerpt), " ".repeat(self.caret))?;
        }
        self.hint.iter().try_for_each(|hint| write!(f, "\n  hint: {}", inert(hint)))
    }
}

/// Replaces one character with one, so that the caret stays in its place.
fn inert(text: &str) -> String {
    text.chars()
        .map(|c| match c {
            '\t' => '→',
            '\n' => ' ',
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
            _ if c.is_control() => char::REPLACEMENT_CHARACTER,
            _ => c,
        })
        .collect()
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Location {
    /// By its path in the repository.
    Builtin(String),
    Disk(PathBuf),
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin(path) => write!(f, "builtin:{path}"),
            Self::Disk(path) => path.display().fmt(f),
        }
    }
}

pub(crate) struct Source {
    pub location: Location,
    pub text: String,
}

#[derive(Clone)]
pub(crate) struct Place {
    pub source: Rc<Source>,
    pub line: usize,
    pub column: usize,
    /// The `--set` argument that gave the value which is used here.
    pub set: Option<Rc<str>>,
}

impl Place {
    pub fn start_of(location: Location, text: String) -> Self {
        Self { source: Rc::new(Source { location, text }), line: 1, column: 1, set: None }
    }

    pub fn moved_to(&self, line: usize, column: usize) -> Self {
        Self { line, column, ..self.clone() }
    }

    pub fn line_text(&self) -> &str {
        self.source.text.lines().nth(self.line.saturating_sub(1)).unwrap_or_default()
    }
}

/// Proof that a problem was noted. Only [`Log`] makes one, so nothing is dropped from a plan in silence.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Refused(());

pub(crate) type Read<T> = Result<T, Refused>;

/// Collects problems, so that reading can go on past the first.
#[derive(Default)]
pub(crate) struct Log(RefCell<Vec<Problem>>);

impl Log {
    /// An empty hint is no hint.
    pub fn refuse(&self, place: &Place, cause: impl fmt::Display, hint: impl fmt::Display) -> Refused {
        let mut problems = self.0.borrow_mut();
        if problems.len() == MOST_PROBLEMS {
            return Refused(());
        }
        let mut cause: String = cause.to_string().chars().take(LONGEST_CAUSE).collect();
        if let Some(set) = &place.set {
            cause += &format!(" (the value comes from --set {set})");
        }
        let (file, line, column) = (place.source.location.to_string(), place.line, place.column);
        let same =
            |old: &Problem| (old.line, old.column, &old.cause, &old.file) == (line, column, &cause, &file);
        if !problems.iter().any(same) {
            let caret = (column - 1).min(EXCERPT_REACH);
            let holds_secret = place.source.text.lines().any(|line| line.trim_end() == "kind: Secret");
            let quoted = if holds_secret { "" } else { place.line_text() };
            let excerpt = quoted.chars().skip(column - 1 - caret).take(2 * EXCERPT_REACH).collect();
            let hint = Some(hint.to_string()).filter(|hint| !hint.is_empty());
            problems.push(Problem { file, line, column, cause, hint, excerpt, caret });
        }
        Refused(())
    }

    pub fn is_full(&self) -> bool {
        self.0.borrow().len() == MOST_PROBLEMS
    }

    /// The outcome stands only if nothing was noted on the way to it.
    pub fn conclude<T>(&self, outcome: Read<T>) -> Result<T, Problems> {
        let mut problems = self.0.take();
        problems.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
        outcome.ok().filter(|_| problems.is_empty()).ok_or(Problems(problems))
    }
}

/// A hint for a word that is not among the known ones: the nearest, or else all of them.
pub(crate) fn suggest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let word: String = word.to_lowercase().chars().take(64).collect();
    let distances = known.iter().map(|name| (strsim::osa_distance(&word, &name.to_lowercase()), name));
    match distances.min() {
        None => "there are none".to_owned(),
        Some((distance, name)) if distance <= word.chars().count().div_ceil(3) => {
            format!("did you mean `{name}`?")
        }
        Some(_) => format!("the choices are: {}", known.join(", ")),
    }
}
