//! The files that people edit give the same result however they are saved, or a message naming the cause.

use std::fmt::Debug;

use cedarchest::internals::{Home, Settings, Threat};
use cedarchest::policy::{Engine, Source};

use crate::support::TestHome;

pub const CONFIG: &str = "# 設定\n[computer_use]\nruntime = \"none\"\n\n[computer_use.workspaces]\nenabled = true\nmax_files = 7\n";
pub const AGENT: &str = "[capabilities]\ncomputer_use = true\ndenied_tools = [\"bash\"]\n\n\
                     [capabilities.computer_use_config]\nworkspace = true\n";
pub const POLICY: &str = "// 草稿\n@id(\"no-drafts\")\nforbid (principal, action == Action::\"write\", resource)\n\
                      when { context.path like \"drafts/*\" };\n";

/// What editors do to a file without being asked.
fn resaved(text: &str) -> Vec<String> {
    vec![
        format!("\u{feff}{text}"),
        text.replace('\n', "\r\n"),
        format!("\u{feff}{}", text.replace('\n', "\r\n").trim_end()),
        text.replacen('\n', "\r\n", 1),
        text.trim_end().to_owned(),
        format!("\n\n{}\n\n", text.replace('\n', " \t\n\n  ")),
    ]
}

/// What PowerShell's `>` writes.
fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn with_file<T>(name: &str, content: impl AsRef<[u8]>, read: impl Fn(Settings) -> T) -> T {
    let home = TestHome::empty();
    home.write(name, content);
    read(Settings::new(Home::locate(Some(home.path().to_owned())).unwrap()))
}

fn shown<T: Debug, E: ToString>(read: Result<T, E>) -> Result<String, String> {
    read.map(|value| format!("{value:?}")).map_err(|error| error.to_string())
}

fn config(content: impl AsRef<[u8]>) -> Result<String, String> {
    with_file("config.toml", content, |settings| {
        let config = settings.config();
        shown(config.computer_use.clone().and_then(|first| Ok((first, config.workspaces.clone()?))))
    })
}

fn agent(content: impl AsRef<[u8]>) -> Result<String, String> {
    with_file("agents/ann/agent.toml", content, |settings| {
        shown(settings.agent(&"ann".parse().unwrap()).unwrap())
    })
}

/// The ids and meanings of the site's policies.
fn policies(name: &str, content: impl AsRef<[u8]>) -> Result<String, String> {
    static BUILTIN: std::sync::LazyLock<Engine> = std::sync::LazyLock::new(|| Engine::builtin().unwrap());
    let files =
        with_file(name, content, |settings| settings.policy_files()).map_err(|error| error.to_string())?;
    let sources: Vec<_> = files.iter().map(|file| Source::new(&file.name, &file.text)).collect();
    let engine = BUILTIN.with_site(&sources).map_err(|error| error.to_string())?;
    let site = engine.rules().iter().filter(|rule| rule.site);
    Ok(site.map(|rule| format!("{} {}", rule.id, rule.policy.to_json().unwrap())).collect())
}

#[track_caller]
fn names(read: Result<String, String>, causes: &[&str]) {
    let message = read.unwrap_err();
    assert!(causes.iter().all(|cause| message.contains(cause)), "{causes:?} not all in: {message}");
}

#[test]
fn config_means_the_same_however_it_is_saved() {
    let expected = config(CONFIG).unwrap();
    assert!(expected.contains("runtime: None") && expected.contains("enabled: true, max_per_agent: 3"));
    let spellings = [
        CONFIG.replace("\"none\"", "'None'"),
        CONFIG.replace(" = ", "="),
        CONFIG.replace("= 7", "= +7 # few"),
        "computer_use.runtime = \"none\"\ncomputer_use.workspaces = { enabled = true, max_files = 7 }".into(),
        format!("{CONFIG}[another_program]\nEnabled = \"yes\"\n"),
    ];
    for text in resaved(CONFIG).into_iter().chain(spellings) {
        assert_eq!(config(&text).as_ref(), Ok(&expected), "{text:?}");
    }
}

#[test]
fn a_config_that_cannot_be_taken_as_meant_names_the_cause() {
    for (from, to, causes) in [
        ("true", "True", &["line 6", "enabled"][..]),
        ("true", "\"true\"", &["enabled", "without quotes"]),
        ("true", "1", &["enabled", "true or false"]),
        ("enabled", "Enabled", &["Enabled", "enabled"]),
        ("max_files", "max-files", &["max-files", "max_files"]),
        (".workspaces]", ".Workspaces]", &["Workspaces", "`workspaces`"]),
        ("= 7", "= 7.0", &["max_files", "whole number"]),
        ("= 7", "= 1,000", &["line 7", "max_files"]),
        ("= 7", "= ７", &["line 7", "max_files"]),
        ("= 7", "= 7\nmax_files = 8", &["line 8", "duplicate"]),
        ("\"none\"", "“none”", &["line 3", "runtime", "U+201C"]),
        ("enabled =", "enabled\u{a0}=", &["line 6", "U+00A0"]),
        ("= 7", "=\u{3000}7", &["line 7", "U+3000"]),
        ("= 7", "= \"7\"", &["max_files", "without quotes"]),
        ("enabled = ", "enabled: ", &["line 6"]),
    ] {
        names(config(CONFIG.replace(from, to)), &[causes, &["config.toml"]].concat());
    }
    names(config(CONFIG.replace('\n', "\r")), &["line 1", "carriage return"]);
    names(config(utf16(CONFIG)), &["config.toml", "save it as UTF-8"]);
    names(config([b"# \xb3\x5d\xa9\x77\n", CONFIG.as_bytes()].concat()), &["save it as UTF-8"]);
}

#[test]
fn an_agent_file_means_the_same_however_it_is_saved() {
    let expected = agent(AGENT).unwrap();
    assert!(expected.contains("denied_tools: [\"bash\"]") && expected.contains("workspace: true"));
    let spellings =
        [AGENT.replace("\"bash\"", "\n  ' Bash ',\n"), format!("[agent]\nname = \"安\"\n{AGENT}")];
    for text in resaved(AGENT).into_iter().chain(spellings) {
        assert_eq!(agent(&text).as_ref(), Ok(&expected), "{text:?}");
    }
}

#[test]
fn a_slip_in_an_agent_file_never_lifts_a_restriction_in_silence() {
    for (from, to, cause) in [
        ("denied_tools", "Denied_Tools", "Denied_Tools"),
        ("denied_tools", "deniedTools", "denied_tools"),
        ("[\"bash\"]", "\"bash\"", "a list"),
        ("[\"bash\"]", "[\"bash, read\"]", "denied_tools"),
        ("\"bash\"", "\"computer_*\"", "wildcards"),
        ("[capabilities]", "[Capabilities]", "`capabilities`"),
        ("workspace = true", "workspace = true\ndenied_tools = [\"read\"]", "denied_tools"),
        ("[capabilities]\n", "allowed_tools = [\"read\"]\n[capabilities]\n", "allowed_tools"),
        ("computer_use_config]", "computer-use-config]", "computer_use_config"),
        ("[capabilities]", "[capabilites]", "belongs under [capabilities]"),
        ("[capabilities]\n", "hide = [\".env\"]\n[capabilities]\n", "[capabilities.shell_config]"),
        ("workspace = true", "[shell_config]\nhide = [\".env\"]", "[capabilities.shell_config]"),
        ("workspace = true", "[capabilities.shell_confg]\nmax_preset = \"read-only\"", "shell_confg"),
    ] {
        names(agent(AGENT.replace(from, to)), &["agents/ann/agent.toml", cause]);
    }
    names(agent(utf16(AGENT)), &["save it as UTF-8"]);
    assert_eq!(agent(format!("{AGENT}[editor]\nhide = true\n")), agent(AGENT));
    assert_eq!(agent(AGENT.replace("bash", "mcp__cedarchest__bash")), agent(AGENT));
    assert_eq!(agent(AGENT.replace("bash", "mcp__cedarchest-ann__bash")), agent(AGENT));
}

#[test]
fn a_default_preset_in_the_wrong_place_is_not_overlooked() {
    for table in ["", "[permissions]\n"] {
        let text = format!("{table}default_preset = \"read-only\"\n");
        names(with_file("config.toml", text, |it| shown(it.config().permission.clone())), &["[permission]"]);
    }
}

#[test]
fn the_threat_level_is_read_in_any_case_and_anything_else_counts_as_yellow() {
    let level = |content: &[u8]| {
        with_file("threat_level", content, |it| (it.threat(), shown(it.threat_as_written())))
    };
    for (word, expected) in [("GREEN\n", Threat::Green), ("Yellow\n", Threat::Yellow), ("red\n", Threat::Red)]
    {
        for text in resaved(word) {
            assert_eq!(level(text.as_bytes()), (expected, Ok(format!("{expected:?}"))), "{text:?}");
        }
    }
    for content in [&b""[..], b"\"GREEN\"", b"GREEN\nRED\n", b"level = GREEN", &utf16("GREEN")] {
        let (in_force, read) = level(content);
        assert_eq!(in_force, Threat::Yellow);
        names(read, &["threat_level"]);
    }
}

#[test]
fn a_site_policy_means_the_same_however_it_is_saved() {
    let expected = policies("policies/a.cedar", POLICY).unwrap();
    assert!(expected.contains("no-drafts"));
    assert_eq!(policies("policies/草稿 規則.CEDAR", POLICY).as_ref(), Ok(&expected));
    for text in resaved(POLICY).into_iter().chain([POLICY.replace('\n', "\r")]) {
        assert_eq!(policies("policies/a.cedar", &text).as_ref(), Ok(&expected), "{text:?}");
    }
}

#[test]
fn a_site_policy_that_cannot_be_taken_as_meant_names_its_line() {
    for (from, to, line) in [
        ("forbid", "Forbid", 3),
        ("\"write\"", "\"Write\"", 3),
        ("context.path", "context.Path", 4),
        ("\"drafts/*\"", "“drafts/*”", 4),
        ("};", "}", 4),
        ("// ", "# ", 1),
    ] {
        for text in [POLICY.to_owned(), POLICY.replace('\n', "\r\n")] {
            names(
                policies("policies/a.cedar", text.replace(from, to)),
                &[&format!("policies/a.cedar:{line}:")],
            );
        }
    }
    names(policies("policies/a.cedar", utf16(POLICY)), &["policies/a.cedar", "save it as UTF-8"]);
}
