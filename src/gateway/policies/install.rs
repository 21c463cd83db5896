//! Installs a file of site policies. A file with which the policies would not load is never written, and
//! never put to an Admin.

use std::path::PathBuf;

use serde_json::json;

use crate::config::is_policy_file;
use crate::domain::locale::Language;
use crate::domain::secret::sha256_hex;
use crate::domain::site_policies::InstallPolicy;
use crate::domain::{Code, Refusal};
use crate::gateway::Gateway;
use crate::gateway::gate::{Attempt, Gated, HomeChange};
use crate::host::site_policies;
use crate::policy::Source;
use crate::say;

/// The whole text goes on the approval card.
const MAX_KIB: usize = 512;

impl Gateway {
    /// `file` replaces the installed one of its name. Returns where it now is.
    pub fn install_policy(&self, attempt: &Attempt, file: &Source) -> Result<Gated<PathBuf>, Refusal> {
        let (Source { name, text }, language) = (file, attempt.language);
        if !is_policy_file(name) || name.contains('/') {
            return Err(Refusal::invalid(say!(language, "install-bad-name", name = name.as_str())));
        }
        if text.len() > MAX_KIB << 10 {
            let message = say!(language, "install-too-large", name = name.as_str(), kib = MAX_KIB);
            return Err(Refusal::new(Code::TooLarge, message));
        }
        self.loads_with(file, language)?;
        // What goes can matter more than what comes, so a yes is shown and bound to both.
        let installed = self.settings.policy_files().unwrap_or_default();
        let replaced = installed.iter().find(|other| other.name == format!("policies/{name}"));
        let replaced = replaced.map(|other| other.text.as_str());
        let shown = replaced.map(|text| ("replaces".to_owned(), text.to_owned()));
        let change = HomeChange {
            action: "install_policy",
            subject: name.clone(),
            terms: sha256_hex(json!([name, text, replaced]).to_string()),
            fields: shown.into_iter().chain([("content".to_owned(), text.clone())]).collect(),
        };
        self.change_home(
            attempt,
            change,
            |request| InstallPolicy { request, name: name.clone(), text: text.clone() },
            |permit| site_policies::install(self.home(), permit, || self.loads_with(file, language)),
        )
    }

    fn loads_with(&self, file: &Source, language: Language) -> Result<(), Refusal> {
        let broken = |cause: String| {
            Refusal::new(Code::PolicyInvalid, say!(language, "install-does-not-load", cause = cause))
        };
        let name = format!("policies/{}", file.name);
        let installed = self.settings.policy_files().map_err(|cause| broken(cause.to_string()))?;
        let others = installed.iter().filter(|other| other.name != name);
        let site: Vec<Source> = others
            .map(|other| Source::new(&other.name, &other.text))
            .chain([Source::new(&name, &file.text)])
            .collect();
        self.engine().with_site(&site).map(drop).map_err(|cause| broken(cause.to_string()))
    }
}
