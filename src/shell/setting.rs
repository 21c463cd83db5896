//! The facts of a call in a shell session, and the sandbox that each mode means for it.

use std::path::PathBuf;

use super::confinement::Confinement;
use super::session::ShellSession;
use crate::guard::{Call, ClientApproved};
use crate::home::Preset;

/// Names in a root that git, editors and agents later run, outside any sandbox.
const RUN_LATER: [&str; 7] = [".git/hooks", ".mcp.json", ".claude", ".codex", ".cursor", ".vscode", ".envrc"];

/// An employee's call in a session, with what its configuration says at this moment.
#[derive(Clone, Debug)]
pub struct Setting {
    pub call: Call,
    pub session: ShellSession,
    pub max_preset: Preset,
    pub roots: Vec<PathBuf>,
    pub temporary_roots: Vec<PathBuf>,
    /// The home and what `hide` lists.
    pub hidden: Vec<PathBuf>,
    /// Where the links lie through which `hidden` was named.
    pub links_to_hidden: Vec<PathBuf>,
    pub ask_client: bool,
    pub client_approved: ClientApproved,
}

impl Setting {
    pub fn preset(&self) -> Preset {
        self.session.preset_within(self.max_preset)
    }

    /// The limits of `mode`. Full access has none.
    pub fn confinement(&self, mode: Preset) -> Option<Confinement> {
        let root = &self.session.root;
        let mut confinement = Confinement { hidden: self.hidden.clone(), ..Confinement::default() };
        match mode {
            Preset::DangerFullAccess => return None,
            Preset::ReadOnly => {}
            Preset::WorkspaceWrite => {
                confinement.writable = [root].into_iter().chain(&self.temporary_roots).cloned().collect();
                confinement.protected = self.run_later();
            }
        }
        Some(confinement)
    }

    /// A client chooses the root, so the names count in the folders above it too, up to its entry in `roots`.
    fn run_later(&self) -> Vec<PathBuf> {
        let (root, mut protected) = (&self.session.root, Vec::new());
        for folder in root.ancestors() {
            let configuration = (self.session.found_repository || folder != root).then_some(".git/config");
            for path in RUN_LATER.into_iter().chain(configuration).map(|name| folder.join(name)) {
                if path.starts_with(root) {
                    protected.push(path);
                } else if root.starts_with(path) {
                    protected.push(root.clone());
                }
            }
            if self.roots.iter().any(|entry| entry == folder) {
                break;
            }
        }
        protected
    }
}
