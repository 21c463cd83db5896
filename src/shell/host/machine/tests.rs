//! Surveys of scratch homes. Every secret in them holds the word `SECRET`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::cache::Cache;
use super::survey::{Machine, survey};
use super::user::User;
use super::{credentials, login, search_path};

const CERTIFICATE: &str = "-----BEGIN CERTIFICATE-----\n";

/// `~` in any text stands for the scratch home.
struct Scratch {
    _folder: tempfile::TempDir,
    home: PathBuf,
}

impl Scratch {
    /// With these programs in it.
    fn new(programs: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let scratch = Self { home: folder.path().canonicalize().unwrap().join("ann"), _folder: folder };
        for name in programs.split_whitespace() {
            fs::set_permissions(scratch.write(name, ""), fs::Permissions::from_mode(0o755)).unwrap();
        }
        scratch
    }

    fn spell(&self, text: &str) -> String {
        text.replace('~', self.home.to_str().unwrap())
    }

    fn place(&self, name: &str) -> PathBuf {
        let path = self.home.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        fs::write(self.place(name), text).unwrap();
        self.place(name)
    }

    fn link(&self, name: &str, target: &str) {
        symlink(self.spell(target), self.place(name)).unwrap();
    }

    fn user(&self, variables: &[(&str, &str)]) -> User {
        let gateway = variables.iter().map(|(name, value)| ((*name).to_owned(), self.spell(value))).collect();
        User { home: self.home.clone(), login: Default::default(), gateway }
    }

    /// `~/root` is an employee's.
    fn survey(&self, variables: &[(&str, &str)]) -> Machine {
        let machine = survey(&self.user(variables), &[self.home.join("root")]).0;
        assert!(!format!("{machine:?}").contains("SECRET"), "{machine:#?}");
        machine
    }

    #[track_caller]
    fn shows(&self, machine: &Machine, seen: &str, unseen: &str) {
        let is_seen = |name: &&str| {
            let within = |paths: &[PathBuf]| paths.iter().any(|path| self.home.join(name).starts_with(path));
            within(&machine.toolchains) && !within(&machine.credentials)
        };
        assert_eq!(Vec::from_iter(seen.split_whitespace().filter(|name| !is_seen(name))), [""; 0], "unseen");
        assert_eq!(Vec::from_iter(unseen.split_whitespace().filter(is_seen)), [""; 0], "seen");
    }
}

fn stand_in<'a>(machine: &'a Machine, name: &str) -> &'a str {
    machine.settings.iter().find(|it| it.name == name).map_or("", |it| &it.text)
}

#[track_caller]
fn says(machine: &Machine, name: &str, parts: &[&str]) {
    let text = stand_in(machine, name);
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in {text}"));
}

#[test]
fn each_managers_layout_is_shown_without_what_lies_around_it() {
    for (path, seen, unseen) in [
        (
            "~/.cargo/bin",
            ".cargo/bin/rustup .rustup/toolchains/stable/lib/std .rustup/settings.toml .rustup/update-hashes/a",
            ".cargo/credentials.toml .cargo/config.toml .cargo/registry/a .rustup/downloads/a",
        ),
        (
            "~/.pyenv/shims",
            ".pyenv/shims/python .pyenv/libexec/pyenv .pyenv/versions/3/lib/os.py .pyenv/version",
            ".pyenv/.git/config",
        ),
        (
            "~/.nvm/versions/node/v22/bin",
            ".nvm/versions/node/v22/bin/node .nvm/versions/node/v20/bin/node .nvm/nvm.sh",
            ".nvm/.npmrc",
        ),
        (
            "~/.local/bin:~/.local/share/mise/shims",
            ".local/bin/mise .local/lib/python3/a.py .local/share/mise/shims/go .local/share/mise/installs/go/1/bin/go .tool-versions",
            ".local/share/notes/a .local/state/a .config/mise/config.toml",
        ),
        (
            "~/.volta/bin",
            ".volta/bin/node .volta/tools/image/node/22/bin/node .volta/tools/user/platform.json",
            ".volta/hooks.json",
        ),
        (
            "~/conda/condabin",
            "conda/condabin/conda conda/bin/python conda/conda-meta/history conda/ssl/cacert.pem",
            "conda/.condarc",
        ),
        (
            "~/.sdkman/candidates/java/21/bin",
            ".sdkman/candidates/java/21/bin/java .sdkman/bin/sdkman-init.sh",
            ".sdkman/tmp/a",
        ),
        (
            "~/brew/bin",
            "brew/bin/brew brew/Cellar/jq/1/bin/jq brew/opt/jq/a brew/etc/openssl@3/cert.pem",
            "brew/var/postgres/a brew/etc/my.cnf",
        ),
        ("~/jdk/bin", "jdk/bin/java jdk/release jdk/conf/net.properties jdk/lib/modules", "jdk/notes"),
        (
            "~/sdk/go/bin:~/go/bin",
            "sdk/go/bin/go sdk/go/pkg/tool/a sdk/go/src/fmt/a go/bin/gopls",
            "go/src/project/a go/pkg/mod/a",
        ),
        ("~:~/..:~/bin:~/scripts", "bin/a scripts/run", "a lib/a share/a scripts/.git/config"),
    ] {
        let scratch = Scratch::new(&format!("{seen} {unseen}"));
        scratch.shows(&scratch.survey(&[("PATH", path)]), seen, unseen);
    }
}

#[test]
fn a_linked_program_brings_its_environment_and_its_interpreter() {
    let seen = "tools/black/bin/black tools/black/lib/black.py tools/black/pyvenv.cfg pythons/3.13.1/bin/python \
        pythons/3.13.1/lib/os.py project/bin/tool";
    let unseen = "tools/black/uv-receipt.toml project/lib/a project/bin/other project/.git/config";
    let scratch = Scratch::new(&format!("{seen} {unseen}"));
    scratch.link(".local/bin/black", "~/tools/black/bin/black");
    scratch.link(".local/bin/tool", "../../project/bin/tool");
    scratch.link("tools/black/bin/python", "~/pythons/3.13/bin/python");
    scratch.link("pythons/3.13", "3.13.1");
    let machine = scratch.survey(&[("PATH", "~/.local/bin")]);
    scratch.shows(&machine, seen, unseen);
    let own = machine.links.iter().filter(|(place, _)| place.starts_with(&scratch.home));
    assert_eq!(Vec::from_iter(own), [&(scratch.home.join("pythons/3.13"), "3.13.1".into())]);
}

#[test]
fn neither_a_root_nor_a_link_widens_the_view() {
    let unseen = "private/bin/a private/lib/a root/.venv/bin/python .ssh/id .aws/bin/a vault/config code/a/b";
    let scratch = Scratch::new(unseen);
    scratch.write("notes.txt", "");
    scratch.link("root/bin", "~/private/bin");
    scratch.link("root/.venv/bin/a", "~/private/bin/a");
    scratch.link("root/hop", "~/private/bin/a");
    scratch.link(".kube", "vault");
    for (name, target) in
        [("hop", "~/root/hop"), ("id", "~/.ssh/id"), ("kube", "~/vault/config"), ("notes", "~/notes.txt")]
    {
        scratch.link(&format!("tool/bin/{name}"), target);
    }
    scratch.link("tool/lib", "~");
    scratch.link("tool/share", "~/.ssh");
    let machine = scratch.survey(&[
        ("PATH", "~/root/bin:~/root/.venv/bin:~/tool/bin:~/.aws/bin"),
        ("JAVA_HOME", "~/root"),
        ("SSL_CERT_FILE", "~/notes.txt"),
        ("PYTHONPATH", "~/code/a"),
    ]);
    scratch.shows(&machine, "tool/bin", &format!("{unseen} notes.txt"));
    assert!(
        machine.path.contains("root/.venv/bin") && machine.credentials.contains(&scratch.home.join("vault"))
    );
    assert!(!machine.variables.values().any(|value| value.contains("ann")), "{:?}", machine.variables);
}

#[test]
fn what_is_writable_inside_a_toolchain_is_left_out_of_it() {
    let scratch = Scratch::new("py/bin/python py/lib/os.py py/lib/site/a.py");
    let machine = survey(&scratch.user(&[("PATH", "~/py/bin")]), &[scratch.home.join("py/lib/site")]).0;
    scratch.shows(&machine, "py/bin/python py/lib/os.py", "py/lib/site/a.py");
}

#[test]
fn a_linked_home_is_named_by_its_real_path_and_keeps_its_spelling() {
    let scratch = Scratch::new("bin/a");
    let spelled = scratch.home.with_file_name("link");
    symlink("ann", &spelled).unwrap();
    scratch.link(".bash_history", "/dev/null");
    let machine = survey(&User { home: spelled.clone(), ..scratch.user(&[]) }, &[]).0;
    assert!(machine.links.contains(&(spelled, "ann".into())) && machine.user_home == scratch.home);
    assert!(machine.credentials.contains(&scratch.home.join(".ssh")));
    assert!(!machine.credentials.contains(&"/dev/null".into()));
}

#[test]
fn closed_entries_and_settings_with_a_login_are_secrets() {
    let scratch = Scratch::new("etc/ssl/private/key etc/ssl/cert versions/node/v22/bin/node");
    for (name, mode) in
        [("etc/ssl/private", 0o700), ("etc/shadow", 0o640), ("etc/passwd", 0o644), ("etc/ssl", 0o755)]
    {
        fs::write(scratch.place(name), "x").ok();
        fs::set_permissions(scratch.place(name), fs::Permissions::from_mode(mode)).unwrap();
    }
    for (name, text) in [
        ("etc/pip.conf", "[global]\nindex-url = https://ann:SECRET@pypi.test/"),
        ("etc/npmrc", "; _authToken goes here\nregistry=https://npm.test:8443/"),
        ("versions/node/v22/etc/npmrc", "//npm.test/:_authToken=SECRET"),
    ] {
        fs::set_permissions(scratch.write(name, text), fs::Permissions::from_mode(0o644)).unwrap();
    }
    let mut found = credentials::among(&["etc", "versions"].map(|name| scratch.home.join(name)));
    found.sort();
    let secrets = ["etc/pip.conf", "etc/shadow", "etc/ssl/private", "versions/node/v22/etc/npmrc"];
    assert_eq!(found, secrets.map(|name| scratch.home.join(name)));
}

#[test]
fn git_keeps_identity_and_behaviour_and_nothing_that_logs_in_or_runs() {
    let scratch = Scratch::new("");
    let settings = r#"[user]
        name = "Ann \"安\" Lee"
        signingKey = SECRET
        [include]
        path = more
        path = ~/root/planted
        [includeIf "gitdir:~/work/"]
        path = work
        [alias]
        st = status -s
        up = !SECRET
        get = -c http.extraHeader=SECRET fetch
        [credential]
        helper = SECRET
        [http]
        extraHeader = SECRET
        [url "https://SECRET@git.test/"]
        insteadOf = https://git.test/
        [url "git@git.test:"]
        insteadOf = gt:
        [core]
        pager = SECRET
        hooksPath = ~/hooks
        excludesFile = ~/ignored"#;
    scratch.write(".gitconfig", &format!("\u{feff}{}", settings.replace('\n', "\r\n")));
    scratch.write("more", "[protocol \"file\"]\nallow = always\n[pull]\nrebase\n[include]\npath = work");
    scratch.write("work", "[core]\nhooksPath = .githooks");
    scratch.write("root/planted", "[core]\nexcludesFile = ~/notes\n[url \"SECRET\"]\ninsteadOf = a");
    scratch.write("notes", "SECRET");
    scratch.write("ignored", "\u{feff}*.swp\r\n");
    scratch.write(".ssh/known_hosts", "git.test ssh-ed25519 AAAA SECRET\r\nSECRET\n");
    let machine = scratch.survey(&[]);
    says(
        &machine,
        "gitconfig",
        &[r#"name = "Ann \"安\" Lee""#, "allow = \"always\"", "rebase = \"true\"", "[url \"git@git.test:\"]"],
    );
    says(&machine, "gitconfig", &[r#"st = "status -s""#]);
    assert_eq!(stand_in(&machine, "gitignore"), "*.swp\n");
    assert_eq!(stand_in(&machine, "known_hosts"), "git.test ssh-ed25519 AAAA\n");
    for name in ["hooks", "more", "root/planted", "work"] {
        assert!(machine.run_by_git.contains(&scratch.home.join(name)), "{name}");
    }
    assert_eq!(machine.relative_hooks, Some(".githooks".into()));
}

#[test]
fn package_managers_keep_their_mirrors_and_certificates_and_lose_their_logins() {
    let scratch = Scratch::new("");
    scratch.write("ca.pem", CERTIFICATE);
    scratch.write("both.pem", &format!("{CERTIFICATE}-----BEGIN PRIVATE KEY-----"));
    for (name, text) in [
        (
            ".config/pip/pip.conf",
            "[global]\nindex_url = https://a:SECRET@pypi.test/\nextra-index-url =\n  https://SECRET@b.test\n  https://c.test\nproxy = SECRET\ncert = ~/ca.pem",
        ),
        (".npmrc", "@acme:registry=https://npm.test/\n//npm.test/:_authToken=SECRET\ncafile=~/both.pem"),
        (
            ".cargo/config.toml",
            "[source.crates-io]\nreplace-with = 'm'\n[registries.m]\nindex = 'sparse+https://a:SECRET@m.test/'\ntoken = 'SECRET'\n[env]\nA = 'SECRET'",
        ),
        (".config/uv/uv.toml", "[[index]]\nurl = 'https://a:SECRET@uv.test/'\ndefault = true"),
        (".config/mise/config.toml", "[tools]\nnode = '22'\n[env]\nA = 'SECRET'"),
        (".config/go/env", "GOPROXY=https://a:SECRET@go.test,direct\nGOAUTH=SECRET"),
        (
            ".m2/settings.xml",
            "<!-- <mirror><url>SECRET</url><mirrorOf>*</mirrorOf></mirror> --><password>SECRET</password><mirror><id>m</id><url>https://a:SECRET@mvn.test/</url><mirrorOf>*</mirrorOf></mirror>",
        ),
    ] {
        scratch.write(name, &format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")));
    }
    let machine = scratch.survey(&[("UV_INDEX_URL", "https://a:SECRET@uv.test/"), ("NPM_TOKEN", "SECRET")]);
    says(
        &machine,
        "pip.conf",
        &["index-url = https://pypi.test/\n", "= https://b.test https://c.test\n", "ca.pem"],
    );
    says(&machine, "npmrc", &["@acme:registry=https://npm.test/\n"]);
    says(&machine, "cargo.toml", &["replace-with = \"m\"", "\"sparse+https://m.test/\""]);
    says(&machine, "uv.toml", &["[[index]]", "https://uv.test/"]);
    says(&machine, "mise.toml", &["node = \"22\""]);
    says(&machine, "maven.xml", &["<url>https://mvn.test/</url>"]);
    assert_eq!(machine.variables["GOPROXY"], "https://go.test,direct");
    assert_eq!(machine.variables["UV_INDEX_URL"], "https://uv.test/");
    scratch.shows(&machine, "ca.pem", "both.pem");

    scratch.write(".cargo/config.toml", "source.crates-io.replace-with = 'v'\nsource.v.directory = '/v'");
    assert!(!stand_in(&scratch.survey(&[]), "cargo.toml").contains("replace-with"));
}

#[test]
fn what_precedes_the_systems_folders_in_either_path_still_does() {
    let merged =
        search_path::merge(vec!["/a:/usr/local/bin:/usr/bin:/b", "/c/:.::/a:/usr/local/bin:/d:/bin:/e"]);
    assert_eq!(merged.join(":"), "/a:/c:/usr/local/bin:/d:/usr/bin:/b:/bin:/e");
}

#[test]
fn the_shims_of_an_activated_mise_come_before_the_versions_that_it_chose() {
    let scratch = Scratch::new("data/mise/shims/node data/mise/installs/node/22/bin/node");
    let machine = scratch.survey(&[("PATH", "~/data/mise/installs/node/22/bin:/usr/bin")]);
    assert!(
        machine.path.starts_with(&scratch.spell("~/data/mise/shims:~/data/mise/installs")),
        "{}",
        machine.path
    );
}

#[test]
fn the_login_shell_is_heard_through_noise_and_not_waited_for() {
    let scratch = Scratch::new("");
    let user = scratch.user(&[("API_KEY", "SECRET")]);
    let ask = |interactive: &str| {
        scratch.write(
            ".profile",
            &format!("printf hello; export A=login; case $- in *i*) {interactive};; esac"),
        );
        login::ask(Path::new("/bin/sh"), &user, Duration::from_secs(2))
    };
    let heard = ask("read answer; A=interactive");
    assert_eq!((&*heard["A"], heard.get("API_KEY")), ("interactive", None));
    assert_eq!(ask("exec sleep 60")["A"], "login");
}

#[test]
fn the_login_shell_is_not_started_on_files_that_a_command_can_write() {
    let scratch = Scratch::new("root/bashrc");
    let is_safe =
        |root: &str| login::is_safe_to_start(Path::new("/bin/sh"), &scratch.home, &[scratch.home.join(root)]);
    assert!(is_safe("root") && !is_safe(""));
    scratch.link(".bashrc", "root/bashrc");
    assert!(!is_safe("root"));
}

#[test]
fn a_survey_is_kept_until_a_setting_or_a_root_changes_or_it_is_renewed() {
    static KEPT: Cache = Cache::new(Duration::MAX);
    static RENEWED: Cache = Cache::new(Duration::from_millis(500));
    let scratch = Scratch::new("a/bin/a");
    let get = |cache: &'static Cache, root: &str| {
        let user = scratch.user(&[("PATH", "~/a/bin:~/b/bin")]);
        cache.get(&[scratch.home.join(root)], move |untrusted| survey(&user, untrusted))
    };
    let first = get(&KEPT, "root");
    assert!(Arc::ptr_eq(&first, &get(&KEPT, "root")) && Arc::ptr_eq(&first, &get(&KEPT, "other")));
    scratch.shows(&get(&KEPT, "a"), "", "a/bin/a");
    scratch.write(".npmrc", "registry=https://npm.test/");
    says(&get(&KEPT, "a"), "npmrc", &["npm.test"]);

    let (first, started) = (get(&RENEWED, "root"), Instant::now());
    scratch.write("b/bin/b", "");
    while Arc::ptr_eq(&first, &get(&RENEWED, "root")) && started.elapsed() < Duration::from_secs(30) {
        std::thread::sleep(Duration::from_millis(50));
    }
    scratch.shows(&get(&RENEWED, "root"), "b/bin/b", "");
}
