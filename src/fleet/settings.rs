//! `apply` and `pull`. A file is sent only if the fleet still has the text that this home last had in common with it,
//! so no newer change is overwritten.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Enrolment;
use super::actions::{APPLY_SETTINGS, ApplySettings, InspectFleet, SettingsSwap};
use super::host::{self, WorkingCopy};
use crate::base::text::{is_policy_file, without_bom};
use crate::base::{EmployeeName, Refusal, TeamName, refusal};
use crate::guard::{Attempt, Gated, Operator, Trail};
use crate::home::{Config, Invalid, SettingsFile};
use crate::policy::Source;

/// All of it goes on the approval card.
const MAX_KIB: usize = 2048;

#[derive(Default, Serialize)]
pub struct Pulled {
    pub updated: Vec<String>,
    /// Changed on both sides. This home's text is now beside each, with `.mine` at the end of its name.
    pub set_aside: Vec<String>,
}

#[derive(Serialize)]
struct Applying<'a> {
    paths: Vec<&'a str>,
}

impl Enrolment {
    /// Gives the paths that it changed.
    pub fn apply(&self, attempt: &Attempt) -> Result<Gated<Vec<String>>, Refusal> {
        let (home, fleet) = (self.guard.home(), self.fleet()?);
        let permit = self.guard.authorize(InspectFleet(&attempt.operator))?;
        let mut copy = WorkingCopy::of(home, fleet, &permit)?;
        let changed = copy.files().filter(|it| it.is_to_be_sent());
        let (swaps, newer): (Vec<_>, Vec<_>) = changed.partition(|it| !it.is_changed_there());
        if !newer.is_empty() {
            let paths = Vec::from_iter(newer.iter().map(|it| &*it.path)).join(", ");
            return Err(refusal!(Conflict, "fleet-newer-there", paths = &paths));
        }
        let swaps = Vec::from_iter(swaps.into_iter().map(|it| SettingsSwap {
            path: it.path,
            old: it.there,
            new: it.here,
        }));
        if swaps.is_empty() {
            return copy.note_what_is_common(&[]).map(|()| Gated::Done(Vec::new()));
        } else if swaps.iter().flat_map(|it| [&it.old, &it.new]).flatten().map(String::len).sum::<usize>()
            > MAX_KIB << 10
        {
            return Err(refusal!(TooLarge, "fleet-too-much", kib = MAX_KIB));
        }
        self.check(&swaps)?;
        let paths = Applying { paths: swaps.iter().map(|it| &*it.path).collect() };
        let trail = Trail::new(&self.guard, &attempt.operator, APPLY_SETTINGS.name, paths);
        let admin_exists = trail.check(self.gate.admin_exists())?;
        let action = ApplySettings { operator: attempt.operator.clone(), swaps: swaps.clone(), admin_exists };
        self.gate.command(attempt, &trail, &action, |permit| {
            host::apply(home, permit, || self.check(&swaps))?;
            copy.note_what_is_common(&swaps).map(|()| swaps.iter().map(|it| it.path.clone()).collect())
        })
    }

    /// Brings the fleet's changes into this home's files. What is changed only here stays, and unless it `sets_aside`,
    /// so does what is changed on both sides.
    pub fn pull(&self, operator: &Operator, sets_aside: bool) -> Result<Pulled, Refusal> {
        let (fleet, permit) = (self.fleet()?, self.guard.authorize(InspectFleet(operator))?);
        let (mut copy, mut pulled) = (WorkingCopy::of(self.guard.home(), fleet, &permit)?, Pulled::default());
        for file in Vec::from_iter(copy.files().filter(|it| it.is_changed_there() && it.here != it.there)) {
            let is_set_aside = file.is_changed_here() && file.here.is_some();
            if file.is_changed_here() && !sets_aside {
                continue;
            }
            copy.take_the_fleets(&file, is_set_aside)?;
            if is_set_aside { &mut pulled.set_aside } else { &mut pulled.updated }.push(file.path);
        }
        copy.note_what_is_common(&[]).map(|()| pulled)
    }

    /// What would switch anyone off by mistake is never sent, and never put to an Admin.
    fn check(&self, swaps: &[SettingsSwap]) -> Result<(), Refusal> {
        let (settings, invalid) = (&self.guard.settings, |Invalid(cause)| Refusal::invalid(cause));
        let (mut teams, mut employees) = (BTreeSet::from_iter(settings.teams()), settings.employees());
        let mut wanted: Vec<(EmployeeName, Vec<TeamName>)> = Vec::new();
        for SettingsSwap { path, old, new } in swaps {
            match (&Vec::from_iter(path.split('/'))[..], new.as_deref().map(without_bom)) {
                (["agents", name, _], None) => {
                    return Err(refusal!(InvalidArguments, "fleet-remove-employee", name = *name));
                }
                (["agents", name, _], Some(text)) => {
                    if old.is_none()
                        && employees.iter().any(|other| other.as_str().eq_ignore_ascii_case(name))
                    {
                        return Err(refusal!(Conflict, "agent-exists", name = *name));
                    }
                    employees.push(name.parse()?);
                    wanted.push((
                        name.parse()?,
                        SettingsFile::of_employee(path, text).map_err(invalid)?.stated.teams,
                    ));
                }
                (["teams", file], text) => {
                    let team: TeamName = file.trim_end_matches(".toml").parse()?;
                    text.map(|text| SettingsFile::of_team(path, text)).transpose().map_err(invalid)?;
                    if text.is_some() {
                        teams.insert(team)
                    } else {
                        teams.remove(&team)
                    };
                }
                (["config.toml"], None) => return Err(refusal!(InvalidArguments, "fleet-keep-config")),
                (["config.toml"], Some(text)) => {
                    Config::parse(text).fault().map_or(Ok(()), |it| Err(invalid(it)))?
                }
                _ => {}
            }
        }
        for name in employees {
            let own = wanted.iter().find(|(other, _)| *other == name).map(|(_, teams)| teams.clone());
            let is_touched = |team: &TeamName| {
                own.is_some() || swaps.iter().any(|it| it.path == format!("teams/{team}.toml"))
            };
            let joined = own.clone().unwrap_or_else(|| settings.teams_of(name.as_str()));
            if let Some(team) = joined.iter().find(|team| !teams.contains(team) && is_touched(team)) {
                return Err(refusal!(
                    InvalidArguments,
                    "fleet-team-wanted",
                    name = name.as_str(),
                    team = team.as_str()
                ));
            }
        }
        self.check_policies(swaps)
    }

    fn check_policies(&self, swaps: &[SettingsSwap]) -> Result<(), Refusal> {
        let is_a_policy = |path: &str| {
            path.strip_prefix("policies/").is_some_and(|it| !it.contains('/') && is_policy_file(it))
        };
        if !swaps.iter().any(|it| is_a_policy(&it.path)) {
            return Ok(());
        }
        let installed = self.guard.settings.policy_files().unwrap_or_default();
        let kept = installed.iter().filter(|file| swaps.iter().all(|it| it.path != file.name));
        let new = swaps
            .iter()
            .filter(|it| is_a_policy(&it.path))
            .filter_map(|it| Some(Source::new(&it.path, without_bom(it.new.as_ref()?))));
        let site = Vec::from_iter(kept.map(|file| Source::new(&file.name, &file.text)).chain(new));
        let loaded = self.guard.engine().with_site(&site).map(drop);
        loaded.map_err(|cause| refusal!(PolicyInvalid, "install-does-not-load", cause = cause.to_string()))
    }
}
