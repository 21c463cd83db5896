//! Reads a git configuration as git does, and tells the settings that run nothing from the rest.
//!
//! A reading that differed from git's would let a setting through unseen, so whatever is unusual is no configuration
//! at all here. A test compares the two.

use std::iter::Peekable;
use std::str::Chars;

use crate::base::text::without_bom;

/// A variable. `name` is `section.key`, or `section.*.key` if it has a subsection.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Variable {
    pub name: String,
    pub subsection: String,
    pub value: String,
}

const HARMLESS: &str = "user.name user.email author.name author.email committer.name committer.email \
    core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase core.symlinks \
    core.precomposeunicode core.autocrlf core.eol core.safecrlf core.quotepath core.abbrev core.whitespace \
    core.sparsecheckout core.sparsecheckoutcone core.longpaths core.commentchar core.compression core.untrackedcache \
    extensions.objectformat extensions.refstorage extensions.worktreeconfig extensions.partialclone \
    extensions.relativeworktrees index.sparse index.version init.defaultbranch \
    remote.pushdefault remote.*.url remote.*.pushurl remote.*.fetch remote.*.push remote.*.tagopt remote.*.prune \
    remote.*.mirror remote.*.promisor remote.*.partialclonefilter remote.*.gh-resolved \
    branch.autosetupmerge branch.autosetuprebase branch.sort branch.*.remote branch.*.pushremote branch.*.merge \
    branch.*.rebase branch.*.description branch.*.vscode-merge-base branch.*.gh-merge-base \
    submodule.active submodule.recurse submodule.*.url submodule.*.active submodule.*.branch submodule.*.update \
    submodule.*.ignore submodule.*.shallow \
    pull.rebase pull.ff push.default push.autosetupremote push.followtags fetch.prune fetch.prunetags merge.ff \
    merge.conflictstyle rebase.autostash rebase.autosquash rebase.updaterefs rerere.enabled diff.algorithm \
    diff.renames commit.verbose commit.gpgsign tag.gpgsign tag.sort gc.auto maintenance.auto log.date \
    core.preloadindex core.fscache diff.noprefix diff.mnemonicprefix \
    diff.context diff.colormoved diff.renamelimit diff.indentheuristic merge.renamelimit merge.log merge.autostash \
    rerere.autoupdate commit.cleanup \
    log.decorate log.follow log.abbrevcommit blame.ignorerevsfile apply.whitespace \
    checkout.defaultremote user.useconfigonly http.postbuffer http.version http.lowspeedlimit http.lowspeedtime \
    pack.threads pack.windowmemory gc.autodetach i18n.commitencoding i18n.logoutputencoding lfs.*.locksverify \
    lfs.repositoryformatversion lfs.*.access \
    diff.submodule diff.ignoresubmodules diff.relative fetch.recursesubmodules fetch.parallel fetch.all \
    fetch.writecommitgraph fetch.fsckobjects transfer.fsckobjects push.recursesubmodules push.useforceifincludes \
    rebase.missingcommitscheck rebase.abbreviatecommands rebase.stat rebase.forkpoint merge.renames merge.stat \
    merge.renormalize remote.*.skipdefaultupdate remote.*.skipfetchall remote.*.prunetags submodule.fetchjobs \
    submodule.*.fetchrecursesubmodules core.ignorestat core.trustctime core.checkstat core.commitgraph \
    options.no-commit options.edit options.signoff options.record-origin options.allow-ff options.mainline \
    options.allow-empty options.allow-empty-message options.keep-redundant-commits options.drop-redundant-commits \
    options.strategy-option options.allow-rerere-auto options.default-msg-cleanup";
/// All that starts so is harmless.
const HARMLESS_SECTIONS: [&str; 7] =
    ["advice.", "color.", "column.", "feature.", "grep.", "stash.", "status."];

impl Variable {
    pub fn is_harmless(&self) -> bool {
        let Self { name, subsection, value } = self;
        let is_listed = HARMLESS.split(' ').any(|listed| listed == name)
            || HARMLESS_SECTIONS.iter().any(|section| name.starts_with(section))
            || name.starts_with("gitflow.") && ["branch", "prefix"].contains(&subsection.as_str());
        // `name::address` starts a remote helper. An IPv6 address has a bracket before its colons.
        let names_helper = value.split_once("::").is_some_and(|(before, _)| !before.contains(['[', ' ']));
        let signs = name.ends_with(".gpgsign")
            && !["false", "no", "off", "0"].contains(&value.to_lowercase().as_str());
        is_listed && !value.starts_with(['!', '-']) && !names_helper && !signs
            || (is_listed && name.ends_with(".tagopt"))
    }
}

/// `None` if `text` is not plainly a configuration.
pub fn parse(text: &str) -> Option<Vec<Variable>> {
    let text = without_bom(text).replace("\r\n", "\n");
    if text.contains(['\r', '\0', '\x0b', '\x0c']) {
        return None;
    }
    let (mut rest, mut header, mut variables) = (text.chars().peekable(), None, Vec::new());
    while let Some(&next) = rest.peek() {
        match next {
            ' ' | '\t' | '\n' => drop(rest.next()),
            '#' | ';' => drop(rest.find(|c| *c == '\n')),
            '[' => header = Some(section(&mut rest)?),
            first if first.is_ascii_alphabetic() => {
                let (section, subsection) = header.clone()?;
                let name = format!("{section}.{}", word(&mut rest));
                while rest.next_if(|c| matches!(c, ' ' | '\t')).is_some() {}
                let value = match rest.next() {
                    None | Some('\n') => "true".to_owned(),
                    Some('=') => value(&mut rest)?,
                    Some(_) => return None,
                };
                variables.push(Variable { name, subsection, value });
            }
            _ => return None,
        }
    }
    Some(variables)
}

fn word(rest: &mut Peekable<Chars>) -> String {
    let letters = std::iter::from_fn(|| rest.next_if(|c| c.is_ascii_alphanumeric() || *c == '-'));
    letters.collect::<String>().to_ascii_lowercase()
}

fn section(rest: &mut Peekable<Chars>) -> Option<(String, String)> {
    rest.next();
    let (name, mut subsection) = (Some(word(rest)).filter(|name| !name.is_empty())?, String::new());
    match rest.next()? {
        ']' => return Some((name, subsection)),
        '.' => {
            subsection = word(rest);
            while rest.next_if_eq(&'.').is_some() {
                subsection = format!("{subsection}.{}", word(rest));
            }
        }
        ' ' if rest.next()? == '"' => loop {
            match rest.next().filter(|c| *c != '\n')? {
                '"' => break,
                '\\' => subsection.push(rest.next().filter(|c| *c != '\n')?),
                other => subsection.push(other),
            }
        },
        _ => return None,
    }
    (rest.next()? == ']').then(|| (format!("{name}.*"), subsection))
}

fn value(rest: &mut Peekable<Chars>) -> Option<String> {
    let (mut value, mut spaces, mut quoted) = (String::new(), String::new(), false);
    while let Some(next) = rest.next().filter(|c| *c != '\n') {
        match next {
            ' ' | '\t' if !quoted => spaces.extend((!value.is_empty()).then_some(next)),
            '#' | ';' if !quoted => {
                rest.find(|c| *c == '\n');
                break;
            }
            _ => {
                value.push_str(&std::mem::take(&mut spaces));
                match next {
                    '"' => quoted = !quoted,
                    '\\' => value.push_str(match rest.next()? {
                        '\n' => "",
                        'n' => "\n",
                        't' => "\t",
                        'b' => "\x08",
                        '\\' => "\\",
                        '"' => "\"",
                        _ => return None,
                    }),
                    other => value.push(other),
                }
            }
        }
    }
    (!quoted).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn harmless(text: &str) -> bool {
        parse(text).is_some_and(|variables| variables.iter().all(Variable::is_harmless))
    }

    #[test]
    fn everyday_settings_are_harmless_and_those_that_run_something_are_not() {
        for text in [
            "\u{feff}[User]\r\n\tName = Ann ; who\r\n",
            "[remote \"origin\"]\nurl = ssh://[::1]/x\ntagOpt = --no-tags\n[branch \"a\\\"b\"] merge = refs/heads/a",
            "[submodule \"lib\"]\nupdate = rebase\n[commit]\ngpgsign = false",
            "[tag]\ngpgSign = No\n[status]\nrelativePaths = false\n[gitflow \"branch\"]\nmaster = main",
        ] {
            assert!(harmless(text), "{text}");
        }
        for text in [
            "[core]\nhooksPath = x",
            "[user] name = a\n[core] fsmonitor = x",
            "[user]\nname = a # \\\n[alias]\nx = y",
            "[remote \"origin\"]\nurl = ext::sh -c x",
            "[remote.origin]\nuploadpack = x",
            "[submodule \"lib\"]\nupdate = \"!x\"",
            "[includeIf \"gitdir:/\"]\npath = x",
            "[user]\nname = a\r[core]\rpager = x",
            "[gitflow \"path\"]\nhooks = x",
            "name = a",
        ] {
            assert!(!harmless(text), "{text}");
        }
    }
}

#[cfg(test)]
mod fuzzed {
    use proptest::prelude::*;

    use super::*;
    use crate::base::cases;

    proptest! {
        #![proptest_config(cases(400, 20_000))]

        #[test]
        #[ignore = "needs git"]
        fn whatever_is_read_here_git_reads_the_same(
            text in r#"\[a\]\n(\[b( "(c|\\"|\])"|\.C|\.c\.D)?\]| ?[kK] ?=|k=v|\n|\n|\r\n|\\\n|"|""|\\"|\\\\| |#|;|v){0,12}"#
        ) {
            let Some(variables) = parse(&text) else { return Ok(()) };
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, &text).unwrap();
            let mut git = std::process::Command::new("git");
            let listed = git.args(["config", "--list", "-z", "--file"]).arg(file.path()).output().unwrap().stdout;
            let theirs = String::from_utf8(listed).unwrap();
            let theirs = theirs.split_terminator('\0').map(|row| row.split_once('\n').unwrap_or((row, "true")));
            let theirs: Vec<_> = theirs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
            let ours: Vec<_> = variables.into_iter().map(|it| (it.name.replace('*', &it.subsection), it.value)).collect();
            prop_assert_eq!(ours, theirs);
        }
    }
}
