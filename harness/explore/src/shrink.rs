//! From a variant that does harm to the fewest perturbations that do, and which findings are one.

use crate::harm::Harm;
use crate::perturbation::{Family, Perturbation};

/// Of more than this, only halves are tried, since each try is a cluster.
const ONE_BY_ONE: usize = 8;

/// The subsets to try in a set's place, the smallest first. If none does the harm, the set is as small as it gets.
pub fn smaller(set: &[Perturbation]) -> Vec<Vec<Perturbation>> {
    if set.len() < 2 {
        return Vec::new();
    }
    let (left, right) = set.split_at(set.len() / 2);
    let mut subsets = vec![left.to_vec(), right.to_vec()];
    for index in (0..set.len()).filter(|_| set.len() <= ONE_BY_ONE) {
        let rest = [&set[..index], &set[index + 1..]].concat();
        if !subsets.contains(&rest) {
            subsets.push(rest);
        }
    }
    subsets
}

/// A finding's perturbations, and what they did.
pub struct Cause {
    pub perturbations: Vec<Perturbation>,
    pub harms: Vec<Harm>,
}

impl Cause {
    /// Whether a set does that harm in the same way: by doing the same to other objects of the same kinds, or by
    /// holding up the same object's upgrade somewhere else.
    pub fn explains(&self, set: &[Perturbation], harm: &Harm) -> bool {
        let count = |among: &[Perturbation], it: &Perturbation| {
            among.iter().filter(|x| x.class() == it.class()).count()
        };
        let is_alike = self.perturbations.iter().all(|it| count(set, it) >= count(&self.perturbations, it));
        let both_delay = self.perturbations.iter().all(delays) && set.iter().any(delays);
        let is_same =
            |own: &Harm| own.check == harm.check && (is_alike || both_delay && own.object == harm.object);
        self.perturbations == set || self.harms.iter().any(is_same)
    }
}

fn delays(perturbation: &Perturbation) -> bool {
    matches!(
        perturbation.family,
        Family::Late | Family::SlowRollout | Family::SourceAway | Family::NoRoomAtFirst | Family::FullNodes
    )
}
