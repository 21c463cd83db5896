//! Secrets that are known by what stands before them: a header, an option, a variable's name.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::extent::{Extent, cookies, key_lines, unlikely_word, user_info, value};
use super::shapes::Secret;

type Measure = fn(&str, &str) -> Extent;

/// A kind, the pattern that leads up to it, and what measures it. Case does not count. `<Q>` is a quote if there is one,
/// `<IS>` joins a name to its value, `<GAP>` is a space or a continued line, and `<ARGS>` is the rest of one command. A pattern with that has no other
/// ending, or each find of the other would cost a search to the command's end.
const LEADS: &[(&str, &str, Measure)] = &[
    (
        "private_key",
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----(\s+(Proc-Type|DEK-Info): [\w,-]+)*",
        key_lines,
    ),
    (
        "authorization",
        r"authorization<IS>((bearer|basic|token|bot|api-?key|key|negotiate|ntlm|oauth|ssws) +)?",
        value,
    ),
    ("cookie", r"\bcookie<IS>|--cookie<GAP>+<Q>", cookies),
    ("cookie", r"\bcurl\b<ARGS><GAP>(?-i:-b)<GAP>*<Q>", cookies),
    ("password", r"\w://", user_info),
    (
        "password",
        r"(^|\s)(-[a-z]{0,4}u<GAP>*|--(proxy-)?user(=|<GAP>+)|--auth<GAP>+)<Q>([a-z][\w.@+-]*)?:",
        value,
    ),
    (
        "password",
        r"(password|passwd|passphrase|pwd|[_-]pass)<IS>|(?-i:\bPASS)=<Q>|\b(identified by|password) +'|\spass:",
        value,
    ),
    (
        "password",
        r"(^|\s)--?(((\w{3,}|db|gh)-)*(password|passwd|passphrase)|pass|storepass|keypass)<GAP>+<Q>",
        value,
    ),
    ("password", r"\b(mysql|mariadb)<ARGS><GAP>(?-i:-p)<Q>", value),
    (
        "password",
        r"\b(sshpass|mongo(sh|dump|restore)?|(docker|podman|az) login)\b<ARGS><GAP>(?-i:-p)<GAP>*<Q>",
        value,
    ),
    ("password", r"\bredis-cli<ARGS><GAP>-a<GAP>+<Q>", value),
    ("password", r"\bcurl\b<ARGS><GAP>(-[a-z]{0,4}u|--user)<GAP>*<Q>\d[\w.@+-]*:", value),
    ("password", r"\b(sqlcmd|bcp|zip|unzip)\b<ARGS><GAP>(?-i:-P)<GAP>*<Q>", value),
    ("password", r"\bldap[a-z]+\b<ARGS><GAP>(?-i:-w)<GAP>*<Q>", value),
    ("password", r"\bopenssl\b<ARGS><GAP>-k<GAP>+<Q>", value),
    ("password", r"\b(smbclient|rpcclient)\b<ARGS><GAP>(?-i:-U)<GAP>*<Q>[\w.@/\\-]+%", value),
    (
        "token",
        r"([_-](token|secret|auth|pat|credentials?)|(api|access|secret|private)[_-]?key|(?-i:_KEY))<IS>",
        value,
    ),
    (
        "token",
        r#"(token|secret)(=|\\?["']: *)<Q>|[?&](key|sig|(x-\w+-)?signature|auth|jwt|pass|session_?id)="#,
        value,
    ),
    (
        "token",
        r"((^|\s)--((\w{3,}|db|gh)-)*(token|secret|api-?key|(access|secret)-key)|secret_access_key|_authtoken)<GAP>+<Q>",
        value,
    ),
    ("token", r"\bbearer +|(token|secret)<IS>", unlikely_word),
];

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests use each")]
static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let compile = |pattern: &str| {
        let pattern = (pattern.replace("<IS>", r"<Q>(=|: *| = )<Q>"))
            .replace("<Q>", r#"(\\?["'])?"#)
            .replace("<ARGS>", r"([^\n;|&]|\\\r?\n)*?")
            .replace("<GAP>", r"([ \t]|\\\r?\n)");
        RegexBuilder::new(&pattern)
            .unicode(false)
            .case_insensitive(true)
            .build()
            .expect("a lead is no pattern")
    };
    LEADS.iter().map(|(_, pattern, _)| compile(pattern)).collect()
});

pub(super) fn find(text: &str, found: &mut Vec<Secret>) {
    for (&(kind, _, measure), pattern) in LEADS.iter().zip(&*PATTERNS) {
        let mut done = 0;
        while let Some(lead) = pattern.find_at(text.as_bytes(), done) {
            // Every lead ends on an ASCII character.
            let (at, (before, rest)) = (lead.end(), text.split_at(lead.end()));
            let Extent { length, secrets } = measure(before, rest);
            found.extend(secrets.into_iter().map(|it| Secret { kind, range: at + it.start..at + it.end }));
            done = at + length;
        }
    }
}
