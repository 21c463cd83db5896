//! Finds what the programs on `PATH` need in order to run.
//!
//! An installation is recognised by its layout, wherever it lies, and only its named parts are shown: the folder
//! around them may hold a login, a database or a project.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::user::User;
use super::view::{View, children};

/// What any `bin` needs beside it.
const BESIDE: &str = "lib lib32 lib64 libexec include share pyvenv.cfg";

/// What marks a layout, and its parts.
const LAYOUTS: [(&str, &str); 14] = [
    // pyenv, rbenv and their kin
    ("shims versions", "bin libexec shims versions version plugins completions pyenv.d rbenv.d nodenv.d"),
    // asdf and mise
    ("shims installs", "bin lib libexec shims installs plugins asdf.sh version.txt defaults migrations"),
    ("nvm.sh versions", "nvm.sh nvm-exec alias versions"),
    // fnm
    ("node-versions", "node-versions aliases"),
    // Volta
    ("bin tools/image", "bin tools/image tools/user tools/shared layout.v1 layout.v2 layout.v3 layout.v4"),
    ("bin/sdkman-init.sh candidates", "bin src libexec candidates etc/config var/candidates var/platform"),
    // rvm
    ("rubies gems", "bin scripts rubies gems wrappers environments"),
    // conda
    (
        "conda-meta",
        "bin sbin condabin lib lib64 libexec include share ssl conda-meta envs etc/profile.d compiler_compat \
         x86_64-conda-linux-gnu aarch64-conda-linux-gnu",
    ),
    // Homebrew
    (
        "Cellar opt",
        "bin sbin lib include share opt Cellar Frameworks Library Homebrew/bin Homebrew/Library \
         etc/ca-certificates etc/openssl@3",
    ),
    // A JDK
    ("release bin/java", "release conf jmods jre"),
    ("boot bin/mvn", "boot conf"),
    // Go
    ("pkg/tool bin/go", "pkg src api misc VERSION go.env"),
    // ghcup
    ("ghc bin/ghcup", "ghc hls"),
    // Python as a framework
    ("Python Resources", "Python Resources"),
];

/// The parts in which each entry is an installation, which may be a link to one that lies elsewhere.
const SHELVES: [&str; 5] = ["versions", "installs", "candidates", "toolchains", "envs"];

/// From `candidates/java/21/bin` or `tools/image/node/22/bin` up to the manager.
const MAX_CLIMB: usize = 5;

/// Variables that name an installation, whose programs need not be on `PATH`.
pub(super) const HOMES: &str = "JAVA_HOME MAVEN_HOME M2_HOME GRADLE_HOME GOROOT DOTNET_ROOT VIRTUAL_ENV CONDA_PREFIX \
    PYENV_ROOT RBENV_ROOT NODENV_ROOT NVM_DIR FNM_DIR VOLTA_HOME ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR SDKMAN_DIR \
    HOMEBREW_PREFIX GEM_HOME SDKROOT DEVELOPER_DIR";

/// An activated mise changes `PATH` at each `cd`, which no command's shell does. Its shims choose by the folder too.
pub(super) fn with_shims(mut entries: Vec<String>) -> Vec<String> {
    let shims = |(at, entry): (usize, &String)| {
        let shims = format!("{}/mise/shims", entry.split_once("/mise/installs/")?.0);
        Path::new(&shims).is_dir().then_some((at, shims))
    };
    if let Some((at, shims)) = entries.iter().enumerate().find_map(shims) {
        entries.insert(at, shims);
    }
    entries
}

pub(super) fn show(view: &mut View, user: &User, entries: &[String]) {
    let mut search = Search { view, seen: BTreeSet::new() };
    entries.iter().for_each(|entry| search.programs(Path::new(entry)));
    for home in HOMES.split(' ').flat_map(|name| user.places(name)) {
        search.layout(&home);
        search.programs(&home.join("bin"));
    }
    // These keep their toolchains apart from their programs.
    let is_on_path = |name| entries.iter().any(|entry| Path::new(entry).join(name).exists());
    if is_on_path("rustup") {
        search.parts(&user.place("RUSTUP_HOME", ".rustup"), "toolchains settings.toml update-hashes");
    }
    if is_on_path("uv") {
        let usual = || user.place("XDG_DATA_HOME", ".local/share").join("uv/python");
        search.view.show(&user.places("UV_PYTHON_INSTALL_DIR").next().unwrap_or_else(usual));
    }
    if is_on_path("asdf") || is_on_path("mise") {
        search.view.show(&user.home.join(".tool-versions"));
    }
}

struct Search<'a> {
    view: &'a mut View,
    /// The folders of programs that have been looked at.
    seen: BTreeSet<PathBuf>,
}

impl Search<'_> {
    fn programs(&mut self, folder: &Path) {
        let found = self.view.find(folder).map(|found| found.real);
        let Some(real) = found.filter(|real| real.is_dir() && !self.view.is_too_wide(real)) else { return };
        self.view.keep_spelling(folder);
        if !self.seen.insert(real.clone()) {
            return;
        }
        let is_whole = !real.join(".git").exists() && self.view.show(&real);
        if let Some(prefix) = real.parent().filter(|prefix| is_bin(&real) && !self.view.is_too_wide(prefix)) {
            self.parts(prefix, BESIDE);
            self.base_interpreter(prefix);
        }
        real.ancestors().skip(1).take(MAX_CLIMB).for_each(|above| self.layout(above));
        for entry in fs::read_dir(&real).into_iter().flatten().flatten() {
            if !is_whole || entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                self.program(&entry.path());
            }
        }
    }

    fn program(&mut self, path: &Path) {
        let is_program =
            fs::metadata(path).is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
        let Some(found) = is_program.then(|| self.view.find(path)).flatten() else { return };
        self.view.show(path);
        if self.view.is_system(&found.real) {
            return;
        }
        if let Some(packages) = found.real.ancestors().filter(|it| it.ends_with("node_modules")).last() {
            self.view.show(packages);
        }
        // Each step can be an installation: a tool's virtual environment links on to its interpreter.
        for folder in found.links.iter().chain([&found.real]).filter_map(|step| step.parent()) {
            // A link to a script in a checkout does not open the checkout.
            if is_bin(folder) && !folder.with_file_name(".git").exists() {
                self.programs(folder);
            } else if folder.ends_with("libexec") {
                self.view.show(folder);
            }
        }
    }

    /// A virtual environment that holds a copy of its interpreter still needs the original's library.
    fn base_interpreter(&mut self, prefix: &Path) {
        let file = self.view.find(&prefix.join("pyvenv.cfg"));
        let text = file.and_then(|file| fs::read_to_string(file.real).ok()).unwrap_or_default();
        let mut pairs = text.lines().filter_map(|line| line.split_once('='));
        if let Some((_, folder)) =
            pairs.find(|(key, folder)| key.trim() == "home" && is_bin(Path::new(folder.trim())))
        {
            self.programs(Path::new(folder.trim()));
        }
    }

    fn layout(&mut self, top: &Path) {
        if self
            .view
            .find(top)
            .is_none_or(|it| self.view.is_too_wide(&it.real) || self.view.is_system(&it.real))
        {
            return;
        }
        for (marks, parts) in LAYOUTS {
            if marks.split(' ').all(|mark| top.join(mark).exists()) {
                self.parts(top, parts);
            }
        }
    }

    fn parts(&mut self, top: &Path, parts: &str) {
        for part in parts.split(' ') {
            let path = top.join(part);
            self.view.show_around(&path);
            if SHELVES.contains(&part) {
                let by_tool = ["installs", "candidates"].contains(&part);
                let shelves = if by_tool { children(&path) } else { vec![path] };
                let linked = shelves.iter().flat_map(|shelf| children(shelf)).filter(|it| it.is_symlink());
                linked.for_each(|installation| self.programs(&installation.join("bin")));
            }
        }
    }
}

fn is_bin(folder: &Path) -> bool {
    folder.ends_with("bin") || folder.ends_with("sbin")
}
