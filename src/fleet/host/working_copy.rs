//! The settings files in a fleet's home, which people edit there and which bind nobody until they are applied.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::base::secret::sha256_hex;
use crate::base::text::is_policy_file;
use crate::base::{EmployeeName, Refusal, refusal};
use crate::fleet::actions::{ApplySettings, InspectFleet, SettingsSwap};
use crate::guard::{Permit, Presented};
use crate::home::fleet::{Fleet, Membership};
use crate::home::{Home, Watched, durable};

pub struct WorkingCopy {
    root: PathBuf,
    membership: Membership,
    here: BTreeMap<String, String>,
    there: BTreeMap<String, String>,
}

/// One file's text in this home and in the fleet, and the digest of what they last had in common.
pub struct ThreeWays {
    pub path: String,
    pub here: Option<String>,
    pub there: Option<String>,
    common: Option<String>,
}

impl ThreeWays {
    pub fn is_changed_here(&self) -> bool {
        self.here.as_ref().map(sha256_hex) != self.common
    }

    pub fn is_to_be_sent(&self) -> bool {
        self.is_changed_here() && self.here != self.there
    }

    pub fn is_changed_there(&self) -> bool {
        self.there.as_ref().map(sha256_hex) != self.common
    }
}

/// Each settings file of `home` by its path, whether that is a folder or a fleet.
pub fn settings_of(home: &Home) -> Result<BTreeMap<String, String>, Refusal> {
    let beneath = |folder: &str, is_wanted: &dyn Fn(&str) -> bool| match home.names(&home.root().join(folder))
    {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(cause) => Err(Refusal::storage(format_args!("read {folder}"), cause)),
        Ok(names) => {
            Ok(names.iter().filter(|name| is_wanted(name)).map(|name| format!("{folder}/{name}")).collect())
        }
    };
    let employees = beneath("agents", &|name| name.parse::<EmployeeName>().is_ok())?;
    let paths = [
        vec!["config.toml".to_owned()],
        employees.iter().map(|folder| format!("{folder}/agent.toml")).collect(),
        beneath("teams", &|name| name.ends_with(".toml") && !name.starts_with('.'))?,
        beneath("policies", &is_policy_file)?,
        beneath("policies/properties", &is_policy_file)?,
    ];
    // As a gateway reads them: not while they are being saved.
    let (saved, mut all) = (Watched::of(home), BTreeMap::new());
    for path in paths.concat() {
        let text = saved.bytes(&home.root().join(&path)).and_then(|bytes| {
            bytes
                .map(|it| {
                    String::from_utf8(it.to_vec())
                        .map_err(|_| io::Error::other("it is not UTF-8; save it as UTF-8"))
                })
                .transpose()
        });
        let text = text.map_err(|cause| Refusal::storage(format_args!("read {path}"), cause))?;
        all.extend(text.map(|text| (path, text)));
    }
    Ok(all)
}

impl WorkingCopy {
    pub fn of(home: &Home, fleet: &Fleet, _: &Permit<InspectFleet>) -> Result<Self, Refusal> {
        Self::read(home, fleet)
    }

    fn read(home: &Home, fleet: &Fleet) -> Result<Self, Refusal> {
        let membership = Membership::of(home.root())?.unwrap_or_else(|| Membership::new(fleet.id.clone()));
        let (here, there) = (settings_of(&home.on_this_machine())?, settings_of(home)?);
        Ok(Self { root: home.root().to_owned(), membership, here, there })
    }

    pub fn files(&self) -> impl Iterator<Item = ThreeWays> {
        BTreeSet::from_iter(self.here.keys().chain(self.there.keys())).into_iter().map(|path| ThreeWays {
            path: path.clone(),
            here: self.here.get(path).cloned(),
            there: self.there.get(path).cloned(),
            common: self.membership.in_common.get(path).cloned(),
        })
    }

    pub fn take_the_fleets(
        &mut self,
        ThreeWays { path, here, there, .. }: &ThreeWays,
        is_set_aside: bool,
    ) -> Result<(), Refusal> {
        let file = self.root.join(path);
        let take = || {
            if let Some(text) = here.as_ref().filter(|_| is_set_aside) {
                let aside = |number| {
                    self.root.join(if number == 1 {
                        format!("{path}.mine")
                    } else {
                        format!("{path}.{number}.mine")
                    })
                };
                durable::create_file(
                    &(1..).map(aside).find(|it: &PathBuf| !it.exists()).unwrap_or_default(),
                    text,
                )?;
            }
            // It may be a link into a folder under version control.
            there.as_ref().map_or_else(
                || std::fs::remove_file(&file),
                |text| durable::replace_file(&crate::home::resolve(&file)?.real, text),
            )
        };
        take().map_err(|cause| Refusal::storage(format_args!("write {path}"), cause))?;
        match there {
            Some(text) => self.here.insert(path.clone(), text.clone()),
            None => self.here.remove(path),
        };
        Ok(())
    }

    /// `applied` has reached the fleet since this was read.
    pub fn note_what_is_common(&mut self, applied: &[SettingsSwap]) -> Result<(), Refusal> {
        let is_common = |path: &str| {
            self.here.get(path) == self.there.get(path) || applied.iter().any(|it| it.path == path)
        };
        self.membership.in_common.retain(|path, _| !is_common(path));
        let common = self.here.iter().filter(|(path, _)| is_common(path));
        self.membership.in_common.extend(common.map(|(path, text)| (path.clone(), sha256_hex(text))));
        self.membership.store(&self.root)
    }
}

/// For `doctor`: the files that were changed in this home and so far bind nobody.
pub fn probe_unapplied(home: &Home, fleet: &Fleet) -> Result<Vec<String>, Refusal> {
    Ok(WorkingCopy::read(home, fleet)?.files().filter(ThreeWays::is_to_be_sent).map(|it| it.path).collect())
}

/// All of the files or none. `still_fits` is asked while nobody else can change the fleet's.
pub fn apply(
    home: &Home,
    permit: Permit<Presented<ApplySettings>>,
    still_fits: impl FnOnce() -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    home.alter(|files| {
        for SettingsSwap { path, old, new } in permit.into_action().action.swaps {
            let file = home.root().join(Path::new(&path));
            if home.read(&file).ok() != old.map(String::into_bytes) {
                return Err(refusal!(Conflict, "fleet-newer-there", paths = &path));
            }
            let stored = new.map_or_else(|| files.remove(&file), |text| files.replace(&file, text));
            stored.map_err(|cause| Refusal::storage(format_args!("store {path}"), cause))?;
        }
        still_fits()
    })
}
