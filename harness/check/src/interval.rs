//! Arithmetic on stretches of time.

use upgauge_model::Seconds;

/// Both ends belong to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub start: Seconds,
    pub end: Seconds,
}

impl Interval {
    /// An end before the start gives an interval of no length.
    pub fn new(start: Seconds, end: Seconds) -> Self {
        Self { start, end: end.max(start) }
    }

    pub fn seconds(self) -> Seconds {
        self.end - self.start
    }

    pub fn contains(self, at: Seconds) -> bool {
        self.start <= at && at <= self.end
    }

    pub fn touches(self, other: Self) -> bool {
        self.start <= other.end && other.start <= self.end
    }

    /// The part that both have, which has no length if they do not overlap.
    pub fn clip(self, other: Self) -> Self {
        Self::new(self.start.max(other.start), self.end.min(other.end))
    }

    /// The least interval that has both in it.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.start.min(other.start), self.end.max(other.end))
    }

    /// The instant in it that is nearest to `at`.
    pub fn nearest(self, at: Seconds) -> Seconds {
        at.max(self.start).min(self.end)
    }
}

/// The times at which at least `depth` of the intervals overlap, in order.
pub fn overlapping(intervals: impl IntoIterator<Item = Interval>, depth: u32) -> Vec<Interval> {
    let intervals = intervals.into_iter().filter(|interval| interval.seconds() > 0.0);
    let mut edges: Vec<(Seconds, i64)> =
        intervals.flat_map(|interval| [(interval.start, 1), (interval.end, -1)]).collect();
    edges.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let (mut found, mut level, mut since) = (Vec::new(), 0, None);
    for (at, step) in edges {
        level += step;
        if level >= i64::from(depth.max(1)) {
            since.get_or_insert(at);
        } else if let Some(start) = since.take() {
            found.push(Interval::new(start, at));
        }
    }
    found
}

/// A union of intervals, which answers in logarithmic time how much of any other interval it covers.
#[derive(Debug)]
pub struct Cover {
    /// Disjoint and in order, each with the total length of those before it.
    parts: Vec<(Interval, Seconds)>,
}

impl Cover {
    /// Intervals that are no further apart than `bridge` are joined.
    pub fn new(mut intervals: Vec<Interval>, bridge: Seconds) -> Self {
        intervals.sort_by(|a, b| a.start.total_cmp(&b.start));
        let mut parts: Vec<(Interval, Seconds)> = Vec::new();
        for next in intervals {
            match parts.last_mut() {
                Some((last, _)) if next.start - last.end <= bridge => *last = last.hull(next),
                Some(&mut (last, before)) => parts.push((next, before + last.seconds())),
                None => parts.push((next, 0.0)),
            }
        }
        Self { parts }
    }

    pub fn seconds_within(&self, interval: Interval) -> Seconds {
        self.seconds_until(interval.end) - self.seconds_until(interval.start)
    }

    /// From the first covered instant of the interval to the last.
    pub fn extent_within(&self, interval: Interval) -> Option<Interval> {
        let from = self.parts.partition_point(|(part, _)| part.end <= interval.start);
        let to = self.parts.partition_point(|(part, _)| part.start < interval.end);
        let inside = self.parts.get(from..to)?;
        Some(inside.first()?.0.hull(inside.last()?.0).clip(interval))
    }

    fn seconds_until(&self, at: Seconds) -> Seconds {
        let begun = &self.parts[..self.parts.partition_point(|(part, _)| part.start < at)];
        begun.last().map_or(0.0, |(part, before)| before + (part.end.min(at) - part.start))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Whole seconds keep the arithmetic exact, so that counting seconds one by one is the reference.
    fn interval() -> impl Strategy<Value = Interval> {
        (0..40u8, 0..15u8).prop_map(|(start, length)| Interval::new(start.into(), (start + length).into()))
    }

    fn intervals() -> impl Strategy<Value = Vec<Interval>> {
        prop::collection::vec(interval(), 0..10)
    }

    fn seconds_where(test: impl Fn(Seconds) -> bool) -> Vec<Seconds> {
        (0..60).map(|second| f64::from(second) + 0.5).filter(|middle| test(*middle)).collect()
    }

    fn depth(intervals: &[Interval], at: Seconds) -> usize {
        intervals.iter().filter(|interval| interval.contains(at)).count()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(20),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn clipping_keeps_the_common_seconds(a in interval(), b in interval()) {
            let common = seconds_where(|at| a.contains(at) && b.contains(at));
            prop_assert_eq!(a.clip(b).seconds(), common.len() as f64);
            prop_assert_eq!(a.touches(b), (0..60).any(|at| a.contains(at.into()) && b.contains(at.into())));
        }

        #[test]
        fn overlapping_finds_the_seconds_at_a_depth(all in intervals(), wanted in 1..5u32) {
            let found = overlapping(all.clone(), wanted);
            let expected = seconds_where(|at| depth(&all, at) >= wanted as usize);
            prop_assert_eq!(seconds_where(|at| depth(&found, at) == 1), expected);
        }

        #[test]
        fn a_cover_counts_each_second_once(all in intervals(), window in interval()) {
            let all = overlapping(all.clone(), 1).into_iter().chain(overlapping(all, 2)).collect::<Vec<_>>();
            let covered = seconds_where(|at| window.contains(at) && depth(&all, at) > 0);
            let cover = Cover::new(all, 0.0);
            prop_assert_eq!(cover.seconds_within(window), covered.len() as f64);
            let extent = covered.first().zip(covered.last()).map(|(a, b)| Interval::new(a - 0.5, b + 0.5));
            prop_assert_eq!(cover.extent_within(window).filter(|found| found.seconds() > 0.0), extent);
        }

        #[test]
        fn a_bridge_fills_only_gaps_of_its_size(all in intervals()) {
            let all = overlapping(all, 1);
            let near = |at: Seconds| depth(&all, at - 1.0) > 0 && depth(&all, at + 1.0) > 0;
            let covered = seconds_where(|at| depth(&all, at) > 0 || near(at));
            let bridged = Cover::new(all.clone(), 1.0);
            prop_assert_eq!(bridged.seconds_within(Interval::new(0.0, 60.0)), covered.len() as f64);
        }
    }
}
