//! What the sandbox needs of the actions that start and call another MCP server.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::shell::setting::Setting;
use crate::shell::view::View;

/// A server's process as it would be started.
pub struct ServerPlan {
    pub setting: Setting,
    pub view: View,
    pub arguments: Vec<String>,
    /// Its secrets are among them.
    pub variables: BTreeMap<String, String>,
    /// The files and folders that its code comes from, and the links on the way to them.
    pub program: Vec<PathBuf>,
}

impl ServerPlan {
    /// The folders that employees or servers can write, and that hold or lie in a part of the program.
    pub fn agents_write(&self) -> Vec<String> {
        agents_write(&self.setting, &self.program)
    }
}

pub fn agents_write(setting: &Setting, program: &[PathBuf]) -> Vec<String> {
    let all = setting.untrusted.writable.iter().chain(&setting.untrusted.granted).chain(&setting.writable);
    overlapping(all, program)
}

pub fn overlapping<'a>(all: impl Iterator<Item = &'a PathBuf>, program: &[PathBuf]) -> Vec<String> {
    let overlaps =
        |folder: &&PathBuf| program.iter().any(|part| part.starts_with(folder) || folder.starts_with(part));
    let mut found: Vec<String> = all.filter(overlaps).map(|folder| folder.display().to_string()).collect();
    found.sort();
    found.dedup();
    found
}

pub trait StartsServer {
    /// `None` for a server that has a URL.
    fn plan(&self) -> Option<&ServerPlan>;

    /// False while an operator only tries it out.
    fn is_an_employees(&self) -> bool;
}

pub trait CallsServer {
    /// What its checkpoint is called.
    fn label(&self) -> String;
}
