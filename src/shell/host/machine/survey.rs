//! Looks at the machine once, and puts the findings together.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::settings::{self, Sources, Stamps, StandIn};
use super::user::User;
use super::view::View;
use super::{credentials, login, search_path, system, toolchains, variables};

#[derive(Debug, PartialEq)]
pub struct Machine {
    /// A real path.
    pub user_home: PathBuf,
    /// Real paths that exist.
    pub system: Vec<PathBuf>,
    /// Real paths of files and folders, none beneath another or beneath `system`.
    pub toolchains: Vec<PathBuf>,
    /// Where each lies and what it says: the links outside those paths that the usual spellings lead through.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// Real paths, existing or not, none beneath another. They are to be hidden wherever they would be seen, and
    /// some lie in `system` or `toolchains`.
    pub credentials: Vec<PathBuf>,
    /// `PATH` for commands.
    pub path: String,
    /// That of the login shell.
    pub umask: Option<u32>,
    /// Where toolchains, certificates and mirrors are, and the locale.
    pub variables: BTreeMap<String, String>,
    pub settings: Vec<StandIn>,
    /// What the user's git reads or runs in every repository: the real paths of `core.hooksPath`, of includes, and
    /// of a settings file that is reached through a link.
    pub run_by_git: Vec<PathBuf>,
    /// A `core.hooksPath` that counts from each repository's top.
    pub relative_hooks: Option<PathBuf>,
}

/// The machine, and the stamps of the settings files that were looked for.
pub(super) fn survey(user: &User, untrusted: &[PathBuf]) -> (Machine, Stamps) {
    let mut view = View::new(&user.home, untrusted, credentials::in_home(user));
    system::show(&mut view);
    let entries = toolchains::with_shims(search_path::merge(user.paths()));
    toolchains::show(&mut view, user, &entries);
    let mut variables = variables::carry_over(&mut view, user);

    let mut sources = Sources::new(&mut view, user);
    let git = settings::git(&mut sources, &entries);
    let stand_ins = git.stand_ins.into_iter().chain(settings::packages(&mut sources)).collect();
    for (name, value) in settings::go(&mut sources) {
        variables.entry(name).or_insert(value);
    }
    let stamps = sources.stamps;

    let secrets = credentials::among(&view.paths());
    if secrets.iter().any(|file| file.ends_with("gitconfig")) {
        // Git stops at a settings file that it cannot read. The stand-in has the harmless part.
        variables.insert("GIT_CONFIG_NOSYSTEM".to_owned(), "1".to_owned());
    }
    view.hide(secrets);
    let machine = Machine {
        user_home: view.home.clone(),
        system: view.system.clone(),
        toolchains: view.toolchains(),
        links: view.links(),
        credentials: view.credentials(),
        path: entries.join(":"),
        umask: login::umask(&user.login),
        variables,
        settings: stand_ins,
        run_by_git: git.run,
        relative_hooks: git.relative_hooks,
    };
    (machine, stamps)
}
