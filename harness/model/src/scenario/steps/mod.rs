//! Steps, read in order: each may depend on what the earlier ones deployed, installed or committed.

mod apply;
mod canary;
mod meanwhile;
mod simulate;
mod upgrade;

use std::collections::BTreeSet;

use upgauge_kube::duration;

use super::fields::{self, Fields};
use super::moments::Names;
use super::platform::Platform;
use super::reader::{Reader, all};
use super::{files, flux, grammar, placeholder, scalar, subject, time};
use crate::Seconds;
use crate::plan::{Action, FluxSetup, Step};
use crate::problem::Read;
use crate::yaml::{Node, Style};

const DEFAULT_DEADLINE: Seconds = 1800.0;
/// Added to every deadline for what no time scale shortens, such as starting a process.
const UNSCALED: Seconds = 60.0;
/// For a second cluster to get its turn, to start and to install Flux.
const SECOND_START: Seconds = 600.0;
const MOST_REPEATS: u32 = 1000;

/// An action with its default title.
type Titled = (String, Action);

pub struct Planner<'a> {
    platform: Option<Read<&'a Platform>>,
    flux: FluxSetup,
    /// The folders that hold a chart, as `REPOSITORY/PATH/`.
    charts: BTreeSet<String>,
    served: upgrade::Served,
    disarmed: bool,
    pub names: Names,
    pub deployed: Vec<String>,
}

impl<'a> Planner<'a> {
    pub fn new(platform: Option<Read<&'a Platform>>, flux: FluxSetup) -> Self {
        Self {
            platform,
            flux,
            charts: BTreeSet::new(),
            served: upgrade::Served::default(),
            disarmed: false,
            names: Names::default(),
            deployed: Vec::new(),
        }
    }

    pub fn steps(&mut self, r: &Reader, node: &Node) -> Read<Vec<Step>> {
        let items = r.list(placeholder::unwrap(r, node)).inspect_err(|_| self.names.incomplete = true)?;
        let steps = all(items.iter().map(|item| {
            let item = placeholder::unwrap(r, item);
            // A step that is refused may not have defined all of its moments.
            self.repeated(r, item).inspect_err(|_| self.names.incomplete |= item.get("as").is_some())
        }))?;
        let steps = steps.concat();
        if steps.is_empty() { Err(r.refuse(node, "a case needs at least one step", "")) } else { Ok(steps) }
    }

    fn repeated(&mut self, r: &Reader, item: &Node) -> Read<Vec<Step>> {
        // The keys are checked even in a step that this case leaves out.
        fields::of(r, item, &grammar::STEP)?;
        let Some(count) = item.get("repeat") else { return self.step(r, item) };
        let count = scalar::integer(r, &placeholder::fill(r, count), 0..=MOST_REPEATS)?;
        let mut steps = Vec::new();
        for i in 1..=count {
            steps.extend(
                self.step(&r.with("i", Node::scalar(&item.place, &i.to_string(), Style::Plain), &[]), item)?,
            );
        }
        Ok(steps)
    }

    fn step(&mut self, r: &Reader, item: &Node) -> Read<Vec<Step>> {
        if !placeholder::applies(r, item)? {
            return Ok(Vec::new());
        }
        let item = placeholder::fill(r, item);
        let fields = fields::of(r, &item, &grammar::STEP)?;
        let name = fields.get("as").map(|node| Ok((node, scalar::folder_name(r, node)?))).transpose();
        let title = fields.optional("title", scalar::text);
        let deadline = fields.optional("deadline", time::period);
        let actions = self.actions(&fields)?;
        let name = name?;
        all(actions.into_iter().zip(1..).map(|((default_title, action), hop)| {
            let moment = name.as_ref().map(|(at, name)| {
                let name = if hop == 1 { name.clone() } else { format!("{name}.{hop}") };
                self.names.define(r, at, &name)?;
                self.names.define(r, at, &format!("{name}.done"))?;
                Ok(name)
            });
            let moment = moment.transpose()?;
            let deadline = match (&action, deadline) {
                (Action::Soak(length), Some(deadline)) if deadline < *length => {
                    return Err(r.refuse(&item, "the deadline is shorter than the soak", ""));
                }
                (_, Some(deadline)) => deadline,
                (Action::FreshInstall(steps), None) => {
                    steps.iter().map(|step| step.deadline).sum::<Seconds>() + SECOND_START
                }
                (Action::Settle(settle), None) => settle.patience + upgrade::MARGIN,
                (Action::Soak(length), None) => *length,
                (_, None) => DEFAULT_DEADLINE / r.scale,
            };
            let title =
                title.as_ref().unwrap_or(&default_title).split_whitespace().collect::<Vec<_>>().join(" ");
            Ok(Step { title, moment, deadline: deadline + UNSCALED, action })
        }))
    }

    fn actions(&mut self, step: &Fields) -> Read<Vec<Titled>> {
        let r = step.reader;
        let only = match step.choice()? {
            ("deploy", node) => return self.deploy(r, node),
            // What Flux applies is then scaled as it is admitted, and must not be scaled twice.
            ("apply", node) if self.disarmed && node.get("commit").is_some() => {
                apply::read(&Reader { scale: 1.0, ..r.clone() }, node, &mut self.charts)?
            }
            ("apply", node) => apply::read(r, node, &mut self.charts)?,
            ("simulate", node) => simulate::simulation(r, node)?,
            ("fault", node) => simulate::fault(r, node)?,
            ("wait", node) => wait(r, node)?,
            ("disarm", node) => {
                self.disarmed = true;
                upgrade::disarm(r, node)?
            }
            ("serve", node) => upgrade::serve(r, node, &self.flux, &mut self.served)?,
            ("settle", node) => upgrade::settle(r, node)?,
            ("freshInstall", node) => {
                let steps = Planner::new(self.platform, self.flux.clone()).steps(r, node)?;
                if steps
                    .iter()
                    .any(|it| matches!(it.action, Action::FreshInstall(_) | Action::DeployFlux { .. }))
                {
                    return Err(r.refuse(node, "a fresh install cannot hold another, or deploy Flux", ""));
                }
                ("install afresh on a second cluster".to_owned(), Action::FreshInstall(steps))
            }
            ("meanwhile", node) => {
                meanwhile::checked(r, node, Planner::new(self.platform, self.flux.clone()).steps(r, node)?)?
            }
            ("soak", node) => {
                let length = time::period(r, node)?;
                (format!("soak {}", duration::format(length * r.scale)), Action::Soak(length))
            }
            (_, node) => {
                let command = scalar::command(r, node)?;
                // The arguments may hold a secret, and titles are recorded.
                (format!("exec {}", command[0]), Action::Exec { command, dir: files::home(step.node) })
            }
        };
        Ok(vec![only])
    }

    fn deploy(&mut self, r: &Reader, node: &Node) -> Read<Vec<Titled>> {
        let (versions, wait) = if node.is_map() {
            let fields = fields::of(r, node, &grammar::DEPLOY)?;
            let wait = fields.optional("wait", scalar::boolean).unwrap_or(true);
            let (key, value) = fields.choice()?;
            if key == "flux" {
                flux::merge(r, value, &mut self.flux)?;
                return Ok(vec![(
                    "deploy Flux".to_owned(),
                    Action::DeployFlux { setup: self.flux.clone(), wait },
                )]);
            }
            (value, wait)
        } else {
            (node, true)
        };
        let hint = "name one under `platform`, or use `apply`";
        let platform = self.platform.ok_or_else(|| r.refuse(node, "`deploy` needs a platform", hint))??;
        let deploys = r.several(versions, |r, version| platform.deploy(r, version, wait))?;
        self.deployed.extend(deploys.iter().map(|deploy| deploy.version.clone()));
        Ok(deploys
            .into_iter()
            .map(|deploy| (format!("deploy {}", deploy.version), Action::Deploy(deploy)))
            .collect())
    }
}

fn wait(r: &Reader, node: &Node) -> Read<Titled> {
    let fields = fields::of(r, node, &grammar::WAIT)?;
    let count =
        fields.optional("count", |r, node| scalar::integer(r, node, 1..=100_000)).unwrap_or(1) as usize;
    let until = fields.optional("until", subject::predicate).unwrap_or_default();
    let subject = subject::subject(&fields)?;
    Ok((format!("wait for {}: {until}", subject.objects), Action::Wait { subject, until, count }))
}
