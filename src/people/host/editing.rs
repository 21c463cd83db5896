//! Edits an employee's or a team's file. It is left as it was unless all of the edit makes sense.

use std::io;
use std::path::Path;

use toml_edit::Array;

use super::employees::lock;
use crate::base::text::excerpt;
use crate::base::{EmployeeName, Refusal, TeamName, refusal};
use crate::guard::Permit;
use crate::home::{AgentConfig, Invalid, Settings, SettingsFile, edit_file, with_key, with_list};
use crate::network::pattern;
use crate::people::actions::{EditSettings, SetSwitch, SettingsEdit, WhoseFile};
use crate::people::lists::{List, keys_of};

/// Gives the part of the edit that changed anything.
pub fn edit(settings: &Settings, permit: Permit<EditSettings>) -> Result<SettingsEdit, Refusal> {
    let (EditSettings { whose, edit, .. }, home) = (permit.into_action(), settings.home());
    let (file, parse): (_, fn(&str, &str) -> _) = match whose {
        WhoseFile::Employee(name) => (home.agent_file(name), SettingsFile::of_employee),
        WhoseFile::Team(name) | WhoseFile::NewTeam(name) => (home.team_file(name), SettingsFile::of_team),
    };
    let (shown, mut changed) =
        (file.strip_prefix(home.root()).unwrap_or(&file).display().to_string(), edit.clone());
    let exists = || match whose {
        WhoseFile::Employee(name) => settings.require_employee(name),
        WhoseFile::Team(name) => settings.require_team(name),
        WhoseFile::NewTeam(name)
            if settings.teams().iter().any(|it| it.as_str().eq_ignore_ascii_case(name.as_str())) =>
        {
            Err(refusal!(Conflict, "team-exists", name = name.as_str()))
        }
        WhoseFile::NewTeam(_) => Ok(()),
    };
    rewrite(settings, &file, exists, |text| {
        let before = parse(&shown, text).ok().map(|file| file.stated);
        changed
            .lists
            .retain(|(list, values)| before.as_ref().is_none_or(|before| list.of(before) != *values));
        changed
            .switches
            .retain(|(switch, on)| before.as_ref().is_none_or(|before| before.gives(*switch) != *on));
        let mut text = if text.is_empty() {
            "# Changes apply from the next request on.\n[capabilities]\n"
        } else {
            text
        }
        .to_owned();
        for (list, values) in &changed.lists {
            let kept = before.as_ref().map(|before| list.of(before)).unwrap_or_default();
            values
                .iter()
                .filter(|value| !kept.contains(value))
                .try_for_each(|value| check(settings, *list, value))?;
            text = with_list(&text, list.keys(), values).map_err(unfit(&shown))?;
        }
        for (switch, on) in &changed.switches {
            text = with_key(&text, keys_of(*switch), (*on).into()).map_err(unfit(&shown))?;
        }
        parse(&shown, &text).map(|_| text).map_err(|Invalid(cause)| Refusal::invalid(cause))
    })?;
    Ok(changed)
}

/// A team could switch it on again, so for a member `off` is also noted as a restriction.
pub fn set_switch(settings: &Settings, permit: &Permit<SetSwitch>) -> Result<(), Refusal> {
    let SetSwitch { ref name, switch, on, .. } = *permit.action();
    let shown = file_of(name);
    rewrite(
        settings,
        &settings.home().agent_file(name),
        || settings.require_employee(name),
        |text| {
            let own = SettingsFile::of_employee(&shown, text)
                .map(|own| own.stated)
                .unwrap_or_else(|_| AgentConfig::default());
            let file = |team: &TeamName| settings.team_file(team).and_then(Result::ok);
            let keeps_it_off =
                |team: &&TeamName| file(team).is_some_and(|it| it.stated.switched_off.contains(&switch));
            if let Some(team) = own.teams.iter().find(keeps_it_off).filter(|_| on) {
                return Err(refusal!(Conflict, "team-keeps-it-off", name = team.as_str()));
            }
            let mut off = own.switched_off.clone();
            off.retain(|other| *other != switch);
            off.extend((!on && !own.teams.is_empty()).then_some(switch));
            // What a team gives is not copied, or it would outlast the membership.
            let gives = |team: &TeamName| file(team).is_some_and(|it| it.stated.gives(switch));
            let mut text = text.to_owned();
            if !(on && own.teams.iter().any(gives)) {
                text = with_key(&text, keys_of(switch), on.into()).map_err(unfit(&shown))?;
            }
            if off != own.switched_off {
                let off: Array = off.iter().map(ToString::to_string).collect();
                text =
                    with_key(&text, &["capabilities", "switched_off"], off.into()).map_err(unfit(&shown))?;
            }
            Ok(text)
        },
    )
}

/// `exists` is asked under the lock, so that an employee that has just been removed is not made anew.
fn rewrite(
    settings: &Settings,
    file: &Path,
    exists: impl FnOnce() -> Result<(), Refusal>,
    change: impl FnOnce(&str) -> Result<String, Refusal>,
) -> Result<(), Refusal> {
    let home = settings.home();
    let shown = file.strip_prefix(home.root()).unwrap_or(file).display().to_string();
    let _turn = lock(home).map_err(unfit(&shown))?;
    edit_file(home, file, |text| exists().and_then(|()| change(text)))
}

fn check(settings: &Settings, list: List, value: &str) -> Result<(), Refusal> {
    match list {
        List::Teams => settings.require_team(&value.parse()?),
        List::AllowedDomains | List::ShellDomains if pattern(value).is_none() => {
            Err(refusal!(InvalidArguments, "agent-bad-host", entry = excerpt(value)))
        }
        List::Roots => {
            let in_home =
                value.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
            let folder = in_home.unwrap_or_else(|| value.into());
            let opened = if folder.is_absolute() {
                folder.read_dir().map(drop)
            } else {
                Err(io::Error::other("it does not start with / or ~/"))
            };
            opened.map_err(|cause| {
                refusal!(
                    InvalidArguments,
                    "agent-bad-root",
                    folder = excerpt(value),
                    cause = cause.to_string()
                )
            })
        }
        _ => Ok(()),
    }
}

fn file_of(name: &EmployeeName) -> String {
    format!("agents/{name}/agent.toml")
}

fn unfit(file: &str) -> impl Fn(io::Error) -> Refusal {
    move |cause| Refusal::storage(format_args!("change {file}"), cause)
}
