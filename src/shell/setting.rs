//! The facts of a call in a shell session.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::confinement::is_within;
use super::host::machine::Machine;
use super::host::quota::Ceilings;
use super::session::ShellSession;
use crate::base::{EmployeeName, Reach, TeamName};
use crate::guard::{Audience, Call, ClientApproved};
use crate::home::{AgentConfig, Preset};

/// An employee's call in a session, with what its configuration says at this moment. Every path is a real one.
#[derive(Clone, Debug)]
pub struct Setting {
    pub call: Call,
    pub session: ShellSession,
    pub config: Arc<AgentConfig>,
    pub machine: Arc<Machine>,
    pub untrusted: Arc<Untrusted>,
    pub max_preset: Preset,
    pub roots: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// The links through which those three were named.
    pub links: Vec<PathBuf>,
    /// The home, and the whole paths that `hide` lists.
    pub hidden: Vec<PathBuf>,
    /// Where the links lie through which `hidden` was named.
    pub links_to_hidden: Vec<PathBuf>,
    /// The patterns that `hide` lists, as patterns of whole paths.
    pub hidden_patterns: Vec<String>,
    /// The folder that holds the employee's own.
    pub scratch: PathBuf,
    pub granted: Reach,
    pub limits: Ceilings,
    pub client_approved: ClientApproved,
    pub token_id: Option<String>,
    /// The links that the call's arguments have led through. A result or a refusal may quote where each points.
    pub followed_links: Arc<Mutex<Vec<PathBuf>>>,
}

/// The folders of all employees together.
#[derive(Debug, Default)]
pub struct Untrusted {
    pub roots: Vec<PathBuf>,
    /// The roots, and what `writable` lists, for employees and for servers.
    pub writable: Vec<PathBuf>,
    /// What grants make writable.
    pub granted: Vec<PathBuf>,
    /// What each employee can read: by its shell, its grants and its servers.
    pub readers: Vec<FolderReader>,
}

#[derive(Debug)]
pub struct FolderReader {
    pub name: EmployeeName,
    pub teams: Vec<TeamName>,
    pub folders: Vec<PathBuf>,
}

impl Untrusted {
    /// Whoever else can read any part of what `writer` is to write.
    pub fn audience(&self, writer: &EmployeeName, written: &[impl AsRef<Path>]) -> Option<Audience> {
        let meets = |folder: &PathBuf| {
            written.iter().any(|it| is_within(it.as_ref(), folder) || is_within(folder, it.as_ref()))
        };
        let others = self.readers.iter().filter(|it| it.name != *writer && it.folders.iter().any(meets));
        Audience::of(others.map(|it| &it.teams))
    }
}

impl Setting {
    pub fn preset(&self) -> Preset {
        self.session.preset_within(self.max_preset)
    }

    /// The paths beyond the root that the settings and the grants give.
    pub fn allowed(&self) -> Reach {
        let texts =
            |paths: &[PathBuf]| paths.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        let mut allowed =
            Reach { read: texts(&self.readable), write: texts(&self.writable), ..Reach::default() };
        allowed.add(&Reach { hosts: Default::default(), ..self.granted.clone() });
        allowed
    }
}
