//! The shell's part in taking labels away.

use super::Shells;
use super::facts::own_folders;
use super::host::scratch::{Scratch, empty_temporary, scratch_folder};
use crate::base::Refusal;
use crate::guard::{Employee, EndsLabels, Outlook, Permit};
use crate::home::resolve;

impl Shells {
    /// Its roots, its caches, and what its settings, grants and servers show beyond those.
    pub fn folders_of(&self, employee: &Employee) -> Outlook {
        let (all, own) = (self.untrusted([].into_iter()), own_folders(&self.shell_config(&employee.name)));
        let more = all.readers.iter().filter(|it| it.name == employee.name).flat_map(|it| it.folders.clone());
        let caches = resolve(self.guard.home().root())
            .map(|home| scratch_folder(&home.real, employee).join(Scratch::CACHES));
        Outlook::on(own.into_iter().chain(more).chain(caches))
    }

    pub fn empty_temporary(&self, permit: &Permit<impl EndsLabels>) -> Result<(), Refusal> {
        let emptied = resolve(self.guard.home().root()).and_then(|home| empty_temporary(&home.real, permit));
        emptied.map_err(|cause| Refusal::storage("empty the employee's /tmp, so it keeps its labels", cause))
    }
}
