//! The dashboard's cookies. Every port of the host gets them, so none holds a secret.

use axum::http::header::{COOKIE, ORIGIN, SET_COOKIE};
use axum::http::{HeaderMap, HeaderName};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};

/// Says only that this browser may have a token.
pub(super) const SIGNED_IN: &str = "cedarchest";
/// The method that has just succeeded, for the next page to confirm.
pub(super) const DONE: &str = "cedarchest-done";
pub(super) const LANGUAGE: &str = "cedarchest-language";
pub(super) const THEME: &str = "cedarchest-theme";

pub(super) fn get(request: &HeaderMap, name: &str) -> Option<String> {
    // Other programs on the same host leave cookies too, and theirs need not be ASCII.
    let headers = request.get_all(COOKIE).iter().map(|header| String::from_utf8_lossy(header.as_bytes()));
    let found = headers.flat_map(Cookie::split_parse).flatten().find(|cookie| cookie.name() == name)?;
    Some(found.value().to_owned())
}

/// Behind a TLS proxy the browser's `Origin` is https, and the cookie is then kept off plain HTTP.
pub(super) fn set(request: &HeaderMap, name: &str, value: &str, seconds: i64) -> (HeaderName, String) {
    let secure = request.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https://"));
    let cookie = Cookie::build((name, value))
        .path("/")
        .http_only(true)
        // Lax, so that a link in a notification opens signed in. No GET changes anything.
        .same_site(SameSite::Lax)
        .secure(secure)
        .max_age(Duration::seconds(seconds));
    (SET_COOKIE, cookie.to_string())
}

pub(super) fn clear(request: &HeaderMap, name: &str) -> (HeaderName, String) {
    set(request, name, "", 0)
}
