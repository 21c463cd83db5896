//! The harmless part of the user's git settings, and the files that their git runs in every repository.
//!
//! Git itself parses each file. Includes are followed here, so that each is checked before it is believed.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::sources::Sources;
use super::stand_in::StandIn;
use crate::home::resolve;
use crate::shell::host::machine::child;
use crate::shell::host::machine::urls::has_login;

const IDENTITY: &str = "user.name user.email author.name author.email committer.name committer.email";
/// `*` stands for a subsection. None of these names a program, signs or logs in.
const BEHAVIOUR: &str = "user.useconfigonly init.defaultbranch protocol.allow protocol.version protocol.*.allow \
    safe.directory safe.barerepository core.autocrlf core.eol core.safecrlf core.quotepath core.whitespace \
    core.precomposeunicode pull.rebase pull.ff push.default push.autosetupremote push.followtags \
    push.recursesubmodules fetch.prune fetch.prunetags fetch.recursesubmodules merge.ff merge.conflictstyle \
    merge.log merge.autostash rebase.autostash rebase.autosquash rebase.updaterefs rerere.enabled \
    rerere.autoupdate branch.autosetupmerge branch.autosetuprebase branch.sort tag.sort submodule.recurse \
    diff.algorithm diff.renames commit.cleanup clone.defaultremotename checkout.defaultremote";
/// What `git lfs install` writes. Without it, large files would be committed whole.
const LFS: [(&str, &str); 6] = [
    ("filter.lfs.clean", "git-lfs clean -- %f"),
    ("filter.lfs.smudge", "git-lfs smudge -- %f"),
    ("filter.lfs.smudge", "git-lfs smudge --skip -- %f"),
    ("filter.lfs.process", "git-lfs filter-process"),
    ("filter.lfs.process", "git-lfs filter-process --skip"),
    ("filter.lfs.required", "true"),
];
const REWRITES: &str = "url.*.insteadof url.*.pushinsteadof";
const CERTIFICATES: &str = "http.sslcainfo http.sslcapath http.*.sslcainfo";

/// Git's own limit.
const MAX_DEPTH: usize = 10;
const MAX_FILES: usize = 64;

#[derive(Default)]
pub struct GitSettings {
    pub stand_ins: Vec<StandIn>,
    pub run: Vec<PathBuf>,
    pub relative_hooks: Option<PathBuf>,
}

/// How much of a file is believed.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Belief {
    /// A command chose which file it is.
    Nothing,
    /// A command may have written it.
    Identity,
    Harmless,
}

pub(in super::super) fn git(sources: &mut Sources, entries: &[String]) -> GitSettings {
    let (user, view) = (sources.user, &sources.view);
    // The system's comes first: another may be a script that runs whatever a command has left.
    let folders = ["/usr/bin"].into_iter().chain(entries.iter().map(String::as_str));
    let program =
        folders.filter_map(|folder| view.find(&Path::new(folder).join("git"))).map(|it| it.real).next();
    let global = match user.places("GIT_CONFIG_GLOBAL").next() {
        Some(file) => vec![file],
        None => vec![user.config("git/config"), user.home.join(".gitconfig")],
    };
    let (text, run, relative_hooks, ignore) =
        (String::new(), BTreeSet::new(), None, user.config("git/ignore"));
    let conditional = Vec::new();
    let mut reading = Reading { sources, program, text, conditional, run, relative_hooks, ignore, files: 0 };
    for file in [PathBuf::from("/etc/gitconfig")].iter().chain(&global) {
        if resolve(file).is_ok_and(|found| !found.links.is_empty() && found.real.is_file()) {
            reading.note_run(file);
        }
        reading.file(file, Belief::Harmless, 0);
    }
    let Reading { text, conditional, run, relative_hooks, ignore, .. } = reading;
    // This one is copied whole.
    let is_secret = resolve(&ignore).is_ok_and(|found| sources.view.is_credential(&found.real));
    let ignored = if is_secret { String::new() } else { sources.text(&ignore) };
    let hosts = known_hosts(&sources.text(&user.home.join(".ssh/known_hosts")));
    let stand_ins = [("gitconfig", text), ("gitignore", ignored), ("known_hosts", hosts)];
    let stand_ins = stand_ins.into_iter().filter_map(|(name, text)| StandIn::of(name, text));
    GitSettings {
        stand_ins: stand_ins.chain(conditional).collect(),
        run: run.into_iter().collect(),
        relative_hooks,
    }
}

struct Reading<'a, 'b> {
    sources: &'a mut Sources<'b>,
    program: Option<PathBuf>,
    text: String,
    /// Of the files that apply to some repositories only.
    conditional: Vec<StandIn>,
    run: BTreeSet<PathBuf>,
    relative_hooks: Option<PathBuf>,
    ignore: PathBuf,
    files: usize,
}

impl Reading<'_, '_> {
    fn file(&mut self, file: &Path, mut belief: Belief, depth: usize) {
        self.files += 1;
        let Some(found) = resolve(file).ok().filter(|_| depth <= MAX_DEPTH && self.files <= MAX_FILES) else {
            return;
        };
        let untrusted = &self.sources.view.untrusted;
        if found.links.iter().any(|link| untrusted.has(link)) {
            belief = Belief::Nothing;
        } else if untrusted.has(&found.real) && belief == Belief::Harmless {
            belief = Belief::Identity;
        }
        for entry in self.listing(file).unwrap_or_default().split_terminator('\0') {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            let named = self.sources.user.expand(value);
            if is_among(key, "include.path includeif.*.path") && !value.is_empty() {
                let target = named.unwrap_or_else(|| file.with_file_name(value));
                let belief = if belief == Belief::Harmless { belief } else { Belief::Nothing };
                self.note_run(&target);
                match split(key).1 {
                    None => self.file(&target, belief, depth + 1),
                    Some(condition) => {
                        let here = format!(":{}/", file.parent().unwrap_or(file).display());
                        self.file_if(&condition.replacen(":./", &here, 1), &target, belief, depth + 1);
                    }
                }
            } else if key == "core.hookspath" && !value.is_empty() {
                match named {
                    Some(folder) => self.note_run(&folder),
                    None => self.relative_hooks = Some(value.into()),
                }
            } else if belief >= Belief::Identity && is_among(key, IDENTITY) {
                self.keep(key, value);
            } else if belief == Belief::Harmless {
                self.setting(key, value, named);
            }
        }
    }

    /// Such a file often holds who the user is at work. It gets a stand-in of its own, under the same condition.
    fn file_if(&mut self, condition: &str, file: &Path, belief: Belief, depth: usize) {
        let name = format!(".gitconfig-{}", self.files);
        let outer = (std::mem::take(&mut self.text), self.ignore.clone());
        self.file(file, belief, depth);
        let own = StandIn::of(&name, std::mem::take(&mut self.text));
        (self.text, self.ignore) = outer;
        if let Some(own) = own.filter(|_| !has_login(condition)) {
            self.keep(&format!("includeif.{condition}.path"), &name);
            self.conditional.push(own);
        }
    }

    fn setting(&mut self, key: &str, value: &str, named: Option<PathBuf>) {
        let is_plain = !split(key).1.is_some_and(has_login);
        // `!` starts a program, and `-c` can carry a login.
        let is_plain_alias =
            key.starts_with("alias.") && !value.contains(['!', '@']) && !value.contains("-c ");
        if is_among(key, BEHAVIOUR)
            || is_plain_alias
            || LFS.contains(&(key, value))
            || is_among(key, REWRITES) && is_plain && !has_login(value)
        {
            self.keep(key, value);
        } else if is_among(key, CERTIFICATES)
            && is_plain
            && let Some(path) = self.sources.certificates(value)
        {
            self.keep(key, &path);
        } else if let Some(file) = named.filter(|_| key == "core.excludesfile") {
            self.ignore = file;
        }
    }

    fn listing(&mut self, file: &Path) -> Option<String> {
        let mut command = Command::new(self.program.as_ref().filter(|_| self.sources.watch(file))?);
        command.args(["config", "--no-includes", "--list", "-z", "--file"]).arg(file);
        command.env_clear().env("GIT_CONFIG_NOSYSTEM", "1").current_dir("/");
        child::output(command, Duration::from_secs(4))
    }

    fn note_run(&mut self, path: &Path) {
        // `/dev/null` is the usual way to switch hooks off.
        self.run.extend(resolve(path).ok().map(|found| found.real).filter(|real| !real.starts_with("/dev")));
    }

    fn keep(&mut self, key: &str, value: &str) {
        let quoted = |text: &str| {
            format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
        };
        let (section, subsection, name) = split(key);
        let subsection = subsection.map(|it| format!(" {}", quoted(it))).unwrap_or_default();
        writeln!(self.text, "[{section}{subsection}]\n\t{name} = {}", quoted(value)).ok();
    }
}

fn split(key: &str) -> (&str, Option<&str>, &str) {
    let (section, rest) = key.split_once('.').unwrap_or(("", key));
    rest.rsplit_once('.')
        .map_or((section, None, rest), |(subsection, name)| (section, Some(subsection), name))
}

fn is_among(key: &str, list: &str) -> bool {
    let (section, subsection, name) = split(key);
    list.split(' ').any(|listed| split(listed) == (section, subsection.map(|_| "*"), name))
}

/// Only the lines that give a host's public key, without their comments.
fn known_hosts(text: &str) -> String {
    let plain = |line: &str| {
        let words: Vec<&str> = line.split_whitespace().take(3 + usize::from(line.starts_with('@'))).collect();
        let [.., _, kind, _] = words[..] else { return None };
        let is_key = ["ssh-", "ecdsa-", "sk-"].iter().any(|start| kind.starts_with(start));
        (is_key && !line.starts_with('#')).then(|| words.join(" ") + "\n")
    };
    text.lines().map(str::trim).filter_map(plain).collect()
}

#[cfg(test)]
mod fuzzed {
    use proptest::prelude::*;

    use super::*;
    use crate::base::cases;
    use crate::shell::host::machine::user::User;
    use crate::shell::host::machine::view::View;

    #[test]
    #[ignore = "needs git"]
    fn git_reads_from_a_stand_in_just_the_setting_that_was_kept() {
        let folder = tempfile::tempdir().unwrap();
        let (home, file) = (folder.path().to_owned(), folder.path().join("stand-in"));
        let user = User { home, login: Default::default(), gateway: Default::default() };
        let value = r#"(a|界| |\t|\n|\r|"|\\|#|;|\[core\]|pager=x|\x08){0,8}"#;
        proptest!(cases(200, 15_000), |(subsection in r#"(\.[a界 "\\\]#.]{0,5})?"#, value in value)| {
            let mut view = View::new(&user.home, &[], Vec::new());
            let (sources, program) = (&mut Sources::new(&mut view, &user), Some("/usr/bin/git".into()));
            let (text, conditional, run, relative_hooks, ignore, files) = Default::default();
            let mut reading = Reading { sources, program, text, conditional, run, relative_hooks, ignore, files };
            let key = format!("url{subsection}.insteadof");
            reading.keep(&key, &value);
            std::fs::write(&file, &reading.text).unwrap();
            prop_assert_eq!(reading.listing(&file), Some(format!("{key}\n{value}\0")));
        });
    }

    proptest! {
        #![proptest_config(cases(1000, 100_000))]

        #[test]
        fn a_known_hosts_comment_stays_behind(
            line in "[ \t]?(#|@revoked )?(a\\.test|\\|1\\|h)[ \t]{1,2}(ssh-rsa|sk-a|other) AAAA",
            comment in "([ \t](SECRET|ssh-SECRET)){0,3}\r?",
        ) {
            let kept = known_hosts(&format!("{line}{comment}\n"));
            let is_key = !line.contains('#') && !line.contains("other");
            prop_assert_eq!(kept.trim_end(), line.split_whitespace().filter(|_| is_key).collect::<Vec<_>>().join(" "));
        }
    }
}
