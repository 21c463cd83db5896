//! Where credentials usually lie: in the user's home, and in the folders that a command sees.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

use super::settings::without_comments;
use super::urls::has_login;
use super::user::User;
use super::view::children;

const IN_HOME: &str = ".ssh .gnupg .aws .azure .oci .kube .docker .netrc .git-credentials .git-credential-cache \
    .cache/git/credential .npmrc .yarnrc .yarnrc.yml .bunfig.toml .pypirc .pip/pip.conf .condarc .gem/credentials \
    .bundle/config .composer/auth.json .nuget/NuGet .m2/settings.xml .m2/settings-security.xml .ivy2/.credentials \
    .sbt/.credentials .terraformrc .terraform.d/credentials.tfrc.json .pulumi/credentials.json .vault-token .pgpass \
    .my.cnf .mylogin.cnf .s3cfg .boto .databrickscfg .kaggle .fly/config.yml .password-store .pki .authinfo .msmtprc \
    .Xauthority .cache/huggingface/token .cache/huggingface/stored_tokens .huggingface/token \
    .claude.json .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .cursor/mcp.json \
    .mozilla .thunderbird snap/firefox snap/chromium .var/app \
    .bash_history .zsh_history .zhistory .sh_history .history .python_history .node_repl_history .psql_history \
    .mysql_history .sqlite_history .rediscli_history \
    Library/Keychains Library/Cookies Library/Safari";
const IN_CONFIG: &str = "gh hub glab-cli git/credentials gcloud doctl hcloud rclone op sops age containers/auth.json \
    helm/repositories.yaml helm/registry pip/pip.conf uv/uv.toml pypoetry/auth.toml pnpm/rc composer/auth.json \
    configstore netlify .wrangler stripe github-copilot Claude Code/User/globalStorage Cursor/User/globalStorage \
    google-chrome chromium BraveSoftware microsoft-edge vivaldi opera mozilla Slack discord Signal Bitwarden 1Password";
const IN_DATA: &str = "keyrings kwalletd python_keyring uv/credentials gem/credentials opencode/auth.json \
    fish/fish_history atuin com.vercel.cli";
const IN_APPLICATION_SUPPORT: &str = "Google/Chrome Chromium Firefox BraveSoftware Claude Slack pip/pip.conf";

/// A variable that moves some of them, the usual place, and the names within.
const MOVED: [(&str, &str, &str); 6] = [
    ("XDG_CONFIG_HOME", ".config", IN_CONFIG),
    ("XDG_DATA_HOME", ".local/share", IN_DATA),
    ("CARGO_HOME", ".cargo", "credentials.toml credentials"),
    ("GRADLE_USER_HOME", ".gradle", "gradle.properties"),
    ("CODEX_HOME", ".codex", "auth.json"),
    ("CLAUDE_CONFIG_DIR", ".claude", ".credentials.json"),
];
/// Variables that name one.
const NAMED: &str = "GNUPGHOME GH_CONFIG_DIR DOCKER_CONFIG KUBECONFIG AWS_SHARED_CREDENTIALS_FILE CLOUDSDK_CONFIG \
    GOOGLE_APPLICATION_CREDENTIALS NETRC PGPASSFILE PASSWORD_STORE_DIR HISTFILE";

/// Settings of a whole installation, counted from its top. Most hold no secret.
const SETTINGS: &str = "gitconfig etc/gitconfig npmrc etc/npmrc pip.conf xdg/pip/pip.conf uv/uv.toml .condarc \
    conda/.condarc conda-meta/state maven/settings.xml conf/settings.xml environment apt/auth.conf apt/apt.conf";
const SECRET_WORDS: [&str; 8] =
    ["_auth", "token", "password", "passphrase", "secret", "extraheader", "api_key", "cookie"];

pub(super) fn in_home(user: &User) -> Vec<PathBuf> {
    let mut all = within(&user.home, IN_HOME);
    all.extend(within(&user.home.join("Library/Application Support"), IN_APPLICATION_SUPPORT));
    for (variable, usual, names) in MOVED {
        all.extend(user.places(variable).chain([user.home.join(usual)]).flat_map(|top| within(&top, names)));
    }
    let named = NAMED.split(' ').flat_map(|name| user.values(name)).flat_map(|value| value.split(':'));
    all.extend(named.filter_map(|path| user.expand(path)));
    all
}

/// The secrets in the system's folders and in toolchains.
pub(super) fn among(shown: &[PathBuf]) -> Vec<PathBuf> {
    let (mut secrets, mut tops) = (Vec::new(), Vec::new());
    for path in shown {
        match path.file_name().and_then(|name| name.to_str()).unwrap_or_default() {
            "etc" => {
                closed(path, &mut secrets);
                tops.push(path.clone());
            }
            "usr" => {
                closed(&path.join("local/etc"), &mut secrets);
                tops.extend([path.clone(), path.join("local")]);
            }
            "conf" | "conda-meta" => tops.extend(path.parent().map(Path::to_owned)),
            "versions" | "installs" | "candidates" | "envs" | "image" => {
                let first = children(path);
                tops.extend(
                    first.iter().flat_map(|child| children(child)).filter(|it| it.join("bin").is_dir()),
                );
                tops.extend(first);
            }
            _ => {}
        }
    }
    let files = tops.iter().flat_map(|top| within(top, SETTINGS));
    secrets.extend(files.filter(|file| holds_secret(file)));
    secrets
}

/// The topmost entries that not everybody may read, but this user may. A gateway run as root owns `shadow`.
fn closed(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let Ok(metadata) = entry.metadata() else { continue };
        let (path, is_open) = (entry.path(), |bits| metadata.mode() & bits == bits);
        let may = |right| access(&path, right).is_ok();
        if metadata.is_dir() && is_open(0o005) {
            closed(&path, found);
        } else if metadata.is_dir() && may(AccessFlags::X_OK)
            || metadata.is_file() && metadata.len() > 0 && !is_open(0o004) && may(AccessFlags::R_OK)
        {
            found.push(path);
        }
    }
}

fn holds_secret(file: &Path) -> bool {
    let Some(bytes) = file.is_file().then(|| fs::read(file).ok()).flatten() else { return false };
    let text = without_comments(&String::from_utf8_lossy(&bytes)).to_lowercase();
    let mut lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']));
    lines.any(|line| {
        let mut urls = line.split(['"', '\'', '<', '>', ' ']).filter(|word| word.contains("://"));
        SECRET_WORDS.iter().any(|word| line.contains(word)) || urls.any(has_login)
    })
}

fn within(folder: &Path, names: &str) -> Vec<PathBuf> {
    names.split(' ').map(|name| folder.join(name)).collect()
}
