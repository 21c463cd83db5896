//! Takes logins out of URLs. A token that is part of a URL's path cannot be told from a name, and stays.

/// `text` with each URL in it cut down to scheme, host and path; `None` if one is too odd to cut.
pub(super) fn without_logins(text: &str) -> Option<String> {
    // Without its query, a host can join what follows into a login, of which the query may have been a part.
    cut(text).filter(|plain| cut(plain).as_ref() == Some(plain))
}

fn cut(text: &str) -> Option<String> {
    let is_gap = |c: char| c.is_whitespace() || ",|".contains(c);
    let mut plain = String::new();
    // A login may hold a comma, and its pieces would pass for entries of a list.
    let mut authorities =
        text.split("://").skip(1).filter_map(|rest| rest.split(['/', ' ', '\t', '\n']).next());
    if authorities.any(|it| it.rsplit_once('@').is_some_and(|(login, _)| login.contains(is_gap))) {
        return None;
    }
    for piece in text.split_inclusive(is_gap) {
        let word = piece.trim_end_matches(is_gap);
        plain.extend([&*without_login(word)?, &piece[word.len()..]]);
    }
    Some(plain)
}

pub(super) fn has_login(text: &str) -> bool {
    without_logins(text).as_deref() != Some(text)
}

fn without_login(word: &str) -> Option<String> {
    let Some((scheme, rest)) = word.split_once("://") else {
        // The end of a password that holds a comma, or a login with no scheme.
        let is_login =
            word.split_once('@').is_some_and(|(user, host)| user.contains(':') || !host.contains(':'));
        return (!is_login).then(|| word.to_owned());
    };
    let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let (login, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let port = host.rsplit(']').next().and_then(|end| end.split_once(':')).map(|(_, port)| port);
    // An unescaped `/` in a password ends the host early. A scope of npm's is the one `@` that a path has.
    if port.is_some_and(|port| port.parse::<u16>().is_err()) || path.replace("/@", "").contains('@') {
        return None;
    }
    // To ssh, `git@` names an account and proves nothing.
    let is_account = scheme.ends_with("ssh") && !login.contains(':');
    let path = path.split(['?', '#']).next().unwrap_or_default();
    Some(format!("{scheme}://{}{path}", if is_account { authority } else { host }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_cut_out_or_the_whole_value_is_dropped() {
        for (given, plain) in [
            ("https://ann:p@ss@pypi.test:8443/simple?token=x", Some("https://pypi.test:8443/simple")),
            (
                "https://t0ken@a.test,http://[::1]:80/@scope/|direct",
                Some("https://a.test,http://[::1]:80/@scope/|direct"),
            ),
            ("ssh://git@git.test/ git@git.test:", Some("ssh://git@git.test/ git@git.test:")),
            ("ssh://git:pw@git.test/", Some("ssh://git.test/")),
            ("https://ann:pa/ss@a.test/", None),
            ("https://ann:12/ss@a.test/", None),
            ("https://ann:12,ss@a.test/", None),
            ("https://ann:p@s#s/@s,word@a.test:8443", None),
            ("ann:pw@a.test:8080", None),
        ] {
            assert_eq!(without_logins(given).as_deref(), plain, "{given}");
        }
    }
}

#[cfg(test)]
mod fuzzed {
    use proptest::prelude::*;

    use super::*;
    use crate::base::{cases, damaged};

    proptest! {
        #![proptest_config(cases(2000, 200_000))]

        /// These are the characters that a login may have without escapes.
        #[test]
        fn no_login_and_no_query_of_a_url_comes_along(
            before in r"(|https://b\.test[, |])", login in "(a|1|:|@|,|;|=|%40|SECRET){1,5}",
            host in r"(a\.test|\[::1\])(:8443)?", rest in r"(/simple|/@scope){0,2}(\?t=SECRET|#SECRET)?",
        ) {
            let Some(plain) = without_logins(&format!("{before}https://{login}@{host}{rest}")) else { return Ok(()) };
            prop_assert_eq!(plain, format!("{before}https://{host}{}", rest.split(['?', '#']).next().unwrap()));
        }

        #[test]
        fn what_is_left_of_a_damaged_text_has_no_login(text in damaged("https://a:b@c.test:1/@d?e,ssh://git@f/ g@h:i")) {
            prop_assert!(without_logins(&text).is_none_or(|plain| !has_login(&plain)));
        }
    }
}
