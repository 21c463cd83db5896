//! Installs a file of site policies. A file with which the policies would not load is never written, and
//! never put to an Admin.

use std::path::PathBuf;

use super::actions::{INSTALL_POLICY, InstallPolicy};
use super::{Oversight, host};
use crate::base::text::is_policy_file;
use crate::base::{Refusal, refusal};
use crate::guard::{About, Attempt, Gated, Trail};
use crate::policy::Source;

/// The whole text goes on the approval card.
const MAX_KIB: usize = 512;

impl Oversight {
    /// `file` replaces the installed one of its name. Returns where it now is.
    pub fn install_policy(&self, attempt: &Attempt, file: &Source) -> Result<Gated<PathBuf>, Refusal> {
        let Source { name, text } = file;
        if !is_policy_file(name) || name.contains('/') {
            return Err(refusal!(InvalidArguments, "install-bad-name", name = name));
        }
        if text.len() > MAX_KIB << 10 {
            return Err(refusal!(TooLarge, "install-too-large", name = name, kib = MAX_KIB));
        }
        self.loads_with(file)?;
        let installed = self.guard.settings.policy_files().unwrap_or_default();
        let replaced = installed.iter().find(|other| other.name == format!("policies/{name}"));
        let trail = Trail::new(&self.guard, &attempt.operator, INSTALL_POLICY.name, About { subject: name });
        let action = InstallPolicy {
            operator: attempt.operator.clone(),
            file: file.clone(),
            replaces: replaced.map(|other| other.text.clone()),
            admin_exists: trail.check(self.gate.admin_exists())?,
        };
        self.gate.command(attempt, &trail, &action, |permit| {
            host::install(self.guard.home(), permit, || self.loads_with(file))
        })
    }

    fn loads_with(&self, file: &Source) -> Result<(), Refusal> {
        let broken = |cause: String| refusal!(PolicyInvalid, "install-does-not-load", cause = &cause);
        let name = format!("policies/{}", file.name);
        let installed = self.guard.settings.policy_files().map_err(|cause| broken(cause.to_string()))?;
        let others = installed.iter().filter(|other| other.name != name);
        let site: Vec<Source> = others
            .map(|other| Source::new(&other.name, &other.text))
            .chain([Source::new(&name, &file.text)])
            .collect();
        self.guard.engine().with_site(&site).map(drop).map_err(|cause| broken(cause.to_string()))
    }
}
