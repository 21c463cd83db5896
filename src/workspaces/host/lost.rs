//! Folders that the registry has lost track of: finding them, and registering one again on an operator's order.

use std::collections::HashSet;

use super::files::{self, Files};
use super::mark;
use super::registry::{Commit, history, workspaces};
use super::store::Store;
use crate::base::{Refusal, WorkspaceId};
use crate::workspaces::workspace::{Lost, State, Usage, Workspace};

/// The owner of a folder for which no one employee holds a credential. No employee can have this name.
const NOBODY: &str = "?";

impl Store {
    /// As [`Store::workspace`], for operators, who must see a folder even when the whole registry is lost.
    pub fn workspace_or_folder(&self, id: &WorkspaceId) -> Result<Workspace, Refusal> {
        if self.registry.is_lost() { Ok(self.unregistered(id)) } else { self.workspace(id) }
    }

    /// Every workspace, oldest first, and then the folders that the registry does not know.
    pub(super) fn workspaces_and_folders(&self) -> Result<Vec<Workspace>, Refusal> {
        // A folder is made after its row and removed before it, so it is looked for both before and after.
        let mut folders = self.registry.on_file(|file| Ok(file.folders()))?;
        let mut all = if self.registry.is_lost() { Vec::new() } else { self.workspaces(None)? };
        let known: HashSet<_> = all.iter().map(|workspace| workspace.id.clone()).collect();
        folders.retain(|id| !known.contains(id));
        folders.sort();
        all.extend(folders.iter().map(|id| self.unregistered(id)).filter(Workspace::exists));
        Ok(all)
    }

    /// What stands for an id that has no row.
    pub(super) fn unregistered(&self, id: &WorkspaceId) -> Workspace {
        let absent = Workspace::absent(id.clone());
        if self.fleet().is_some() || files::open_workspace_dir(self.home(), id).is_err() {
            return absent;
        }
        let holds = |name: &_| self.settings.credentials(name).is_ok_and(|held| held.contains_key(id));
        // Earlier owners and those who have a share hold one too.
        let holders: Vec<_> = self.settings.employees().into_iter().filter(holds).collect();
        let owner = if let [name] = &holders[..] { name.to_string() } else { NOBODY.to_owned() };
        Workspace { owner, usage: self.usage_on_disk(id), lost: Some(Lost::Unregistered), ..absent }
    }

    /// The row, or what stands for it if its folder is ahead.
    pub(super) fn held_against_folder(&self, row: Workspace) -> Result<Workspace, Refusal> {
        let is_behind = |row: &Workspace, reached| {
            row.stored_state != State::Deleting && reached > row.data_revision + i64::from(row.unsettled)
        };
        let reached = if self.fleet().is_some() { 0 } else { self.reached(&row) };
        if !is_behind(&row, reached) {
            return Ok(row);
        }
        // Without the workspace's lock, changes may have come between the two looks.
        let Some(row) = self.registry.read(|db| workspaces::one(db, &row.id))? else { return Ok(row) };
        if !is_behind(&row, reached.min(self.reached(&row))) {
            return Ok(row);
        }
        let (usage, lost) = (self.usage_on_disk(&row.id), Some(Lost::Ahead));
        Ok(Workspace { stored_state: State::Ownerless, unsettled: false, usage, lost, ..row })
    }

    /// Records a lost workspace as ownerless, at the revision that its folder has reached. Its files are still to be
    /// compared with the ledger.
    pub(super) fn register_again(&self, lost: &Workspace) -> Result<(), Refusal> {
        self.registry.on_file(|file| file.start_anew_if_lost())?;
        let reached = mark::read(self.home(), &lost.id);
        self.registry.write("register the workspace again", Commit::Synced, |db| {
            if workspaces::one(db, &lost.id)?.is_none() {
                workspaces::insert(db, lost)?;
            }
            match workspaces::one(db, &lost.id)?.filter(|row| row.state_version == lost.state_version) {
                Some(row) => workspaces::record_state(db, &row, State::Ownerless)
                    .and_then(|()| history::skip_to(db, &row, reached)),
                None => Ok(()),
            }
        })
    }

    /// The revision that the folder shows. Nothing is written to a workspace before it is created, so files show that
    /// it was, even where there is no mark.
    fn reached(&self, row: &Workspace) -> i64 {
        let is_unfinished = matches!(row.stored_state, State::Creating | State::FailedCreate);
        let was_used = is_unfinished && self.usage_on_disk(&row.id).files_used > 0;
        mark::read(self.home(), &row.id).max(was_used.into())
    }

    fn usage_on_disk(&self, id: &WorkspaceId) -> Usage {
        let folder = files::open_workspace_dir(self.home(), id);
        folder.and_then(|folder| Files::open(&folder, &self.faults)?.walk()).unwrap_or_default().usage()
    }
}
