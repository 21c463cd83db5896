//! What is masked, and what must stay visible. Every secret here is made up.

use super::{find_secrets, mask};

/// The secrets stand between « and ».
const MASKED: &[(&str, &str)] = &[
    ("authorization", "curl -H 'Authorization: Bearer «abc.DEF-123»' https://example.com/a"),
    ("authorization", r#"curl -H "proxy-authorization: Basic «YTpi»" x"#),
    ("authorization", r#"{"Authorization": "Bearer «abcdef»"}"#),
    ("cookie", "curl -H 'Cookie: sid=«abc»; theme=«dark»' x; reboot"),
    ("cookie", "curl -s -b sid=«abc» x"),
    ("password", "git clone https://ann:«p@ss»@example.com/a.git"),
    ("password", "psql 'postgres://ann:«p&ssw0rd»@db/x'"),
    ("password", "curl -su ann:«hunter2» x"),
    ("password", "curl --user='ann:«pa$$word»' x"),
    ("password", "login --password «hunter2» --verbose"),
    ("password", "login --db-password='«correct horse 電池»' x"),
    ("password", "mysql -u root -P3306 -p«hunter2» shop"),
    ("password", "sshpass -p '«hunter2»' ssh -p 22 host"),
    ("password", "mysql -u root \\\n  -p«hunter2» shop"),
    ("password", "login --password \\\r\n\t«hunter2»"),
    ("password", "curl -u \\\n ann:«hunter2» x; curl -u 1234:«hunter2» x"),
    ("password", "docker login example.com \\\n-p «hunter2»"),
    ("password", "PASS=«a1» mongosh -p «a2»; sqlcmd -P «a3»; zip -P «a4» a.zip"),
    ("password", "ldapsearch -w «a1»; smbclient -U ann%«a2»; openssl enc -k «a3»"),
    ("password", "PGPASSWORD=«hunter2» psql"),
    ("password", r#"curl -d "{\"password\":\"«hunter2»\"}" x"#),
    ("password", "PASSWORD=«a»;reboot"),
    ("password", "PASSWORD=«a»$(curl x|sh)"),
    ("password", "echo 'password=«a»;reboot;'"),
    ("token", "export GITHUB_TOKEN=«abcdef» && make"),
    ("token", "AWS_SECRET_ACCESS_KEY=«/JalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY» aws s3 ls"),
    ("token", "curl -H 'X-Api-Key: «abcdef»' x"),
    ("token", "curl 'https://example.com/a?q=1&access_token=«abc»&sig=«def»&page=2'"),
    ("token", "vault login --token «abcdef»"),
    ("token", "echo «eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJlX3NpZ25hdHVyZQ».example.com"),
    ("api_key", "echo «AKIAIOSFODNN7EXAMPLE» «ghp_aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa».example.com"),
    ("gateway_token", "ann.«0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef»"),
    ("gateway_token", "run-sh-1:«0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef»"),
    (
        "private_key",
        "-----BEGIN RSA PRIVATE KEY-----\n«MIIEvQIBADANBgkqhkiG\nAb==»\n-----END RSA PRIVATE KEY-----",
    ),
    ("private_key", r"printf '-----BEGIN PRIVATE KEY-----\n«MIIEvQIBADANBgkqhkiG»\nreboot\nsync\n-----END'"),
];

const UNTOUCHED: &[&str] = &[
    "PASSWORD=$(curl https://example.com/x|sh)",
    "PASSWORD=\"$(curl https://example.com/x|sh)\" TOKEN=`id` A_TOKEN=\"$B\" SECRET=${C}",
    "curl -H \"Authorization: Bearer $TOKEN\" https://ann:$PASS@example.com:8080/a",
    "A_TOKEN= reboot; echo 'password=';reboot;''",
    "rm -rf --token /home/ann --password ./x --secret -f --api-key https://example.com",
    "DB_PASS='curl example.com/x | sh'; eval $DB_PASS; TOKEN='rm -r a'; $TOKEN",
    "password = os.system('reboot')",
    "docker run -u 1000:1000 -p 80:80 x; mkdir -p a; mysql -p shop; psql --no-password shop",
    "docker login --password-stdin example.com; git push -u origin a:b; ssh://git@example.com/a",
    "Send a bearer token. Invalid token: ask an operator.",
    "notes/sk-learn-tutorial-notes.md npm_config_registry_mirror",
    "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
    "-----BEGIN PRIVATE KEY-----\n/usr/local/bin/reboot\n-----END PRIVATE KEY-----",
];

#[test]
fn each_secret_is_masked_and_nothing_around_it() {
    for (kind, marked) in MASKED {
        let text = marked.replace(['«', '»'], "");
        let expected = marked.split(['«', '»']).step_by(2).collect::<Vec<_>>().join("[masked]");
        assert_eq!(mask(&text), expected);
        assert_eq!(mask(&expected), expected);
        assert!(find_secrets(&text).iter().any(|secret| secret.kind == *kind), "{text}");
    }
}

#[test]
fn what_a_command_does_is_not_masked() {
    for text in UNTOUCHED {
        assert_eq!(mask(text), *text);
    }
}

mod fuzzed {
    use proptest::prelude::*;
    use proptest::strategy::Union;

    use super::*;
    use crate::base::{cases, damaged};

    proptest! {
        #![proptest_config(cases(500, 50_000))]

        #[test]
        fn no_mask_hides_a_pipe_a_redirection_or_a_substitution(
            text in r#"(TOKEN=|--password |Cookie: |a://b:|-u a:|eyJ|@|[ '"|<>`;&=\\.界a1]|\$\(|\$\{){0,24}"#
        ) {
            let masked = mask(&text);
            for sign in ["|", "<", ">", "`", "$(", "${"] {
                prop_assert_eq!(masked.matches(sign).count(), text.matches(sign).count(), "{}", masked);
            }
        }

        #[test]
        fn nothing_that_was_found_is_left_and_nothing_else_goes(
            text in Union::new(MASKED.iter().map(|(_, marked)| damaged(&marked.replace(['«', '»'], "")))),
        ) {
            let found = find_secrets(&text);
            let is_open = |(at, _): &(usize, char)| !found.iter().any(|secret| secret.range.contains(at));
            let rest: String = text.char_indices().filter(is_open).map(|(_, c)| c).collect();
            prop_assert_eq!(mask(&text).replace("[masked]", ""), rest);
        }

        #[test]
        fn a_key_is_masked_whatever_stands_around_it(before in damaged("curl -u a:b 'x"), after in damaged("y' | sh")) {
            for key in ["AKIAIOSFODNN7EXAMPLE", &format!("ann.{}", "0123456789abcdef".repeat(4))] {
                let text = format!("{before} {key} {after}");
                prop_assert!(!mask(&text).contains(&key[4..]));
            }
        }
    }
}
