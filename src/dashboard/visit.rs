//! One request for a page by someone who is signed in. No page can be written without one.
//!
//! A browser sends a cookie to every port of a host, so no cookie stands for a sign-in. The token does, which the
//! scripts keep where only this origin can read it, and send as a bearer token or in a form.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect, Response};
use minijinja::value::Serde;
use minijinja::{Value, context};
use url::form_urlencoded;

use jiff::Timestamp;

use super::arguments::time_range;
use super::cookies;
use super::render::Reader;
use super::respond::on_a_thread;
use crate::base::{Code, Refusal, refusal};
use crate::gateway::Gateway;
use crate::guard::{Operator, Role};
use crate::http::bearer;
use crate::people::Identity;

/// The fields of a query string or a form. An empty field is an absent one.
#[derive(serde::Serialize)]
pub(super) struct Fields(BTreeMap<String, String>);

impl Fields {
    pub fn of(encoded: &[u8]) -> Self {
        Self(form_urlencoded::parse(encoded).into_owned().filter(|(_, value)| !value.is_empty()).collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    pub fn parse<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, Refusal> {
        let parsed = self.get(name).map(|text| text.trim().parse()).transpose();
        parsed.map_err(|cause| Refusal::invalid(format!("`{name}` is not valid: {cause}")))
    }

    /// Where to go next: the field `back` if it is a page of this dashboard, else the overview.
    pub fn back(&self) -> &str {
        own_page(self.text("back"))
    }
}

/// `address` if it is on this dashboard, else the overview. A browser takes `//name` for another host.
fn own_page(address: &str) -> &str {
    let is_ours = address.strip_prefix('/').is_some_and(|rest| !rest.starts_with(['/', '\\']))
        && address.bytes().all(|byte| byte.is_ascii_graphic());
    if is_ours { address } else { "/" }
}

pub(super) struct Visit {
    pub gateway: Arc<Gateway>,
    pub operator: Operator,
    pub reader: Reader,
    pub headers: HeaderMap,
    pub query: Fields,
    /// The route's one parameter, if it has one.
    pub subject: String,
    pub token: String,
    /// The body of a form.
    pub body: Bytes,
    here: String,
}

impl FromRequest<Arc<Gateway>> for Visit {
    type Rejection = Response;

    async fn from_request(request: Request, gateway: &Arc<Gateway>) -> Result<Self, Response> {
        let (mut parts, body) = request.into_parts();
        let body =
            Bytes::from_request(Request::new(body), gateway).await.map_err(IntoResponse::into_response)?;
        let subject = Path::<String>::from_request_parts(&mut parts, gateway).await.map(|path| path.0);
        let (reader, form) = (Reader::of(&parts.headers), Fields::of(&body));
        let token = bearer(&parts.headers).or(form.get("sign_in")).unwrap_or_default().to_owned();
        if token.is_empty()
            && parts.method.is_safe()
            && cookies::get(&parts.headers, cookies::SIGNED_IN).is_some()
        {
            return Err(reader.render("opening.html", context! {}));
        }
        let here = parts.uri.path_and_query().map_or("/", |here| here.as_str()).to_owned();
        let operator = signed_in(gateway, &token).map_err(|refusal| {
            if refusal.code != Code::Unauthorized || !parts.method.is_safe() {
                return reader.problem(&refusal, context! {});
            }
            let back: String = form_urlencoded::byte_serialize(here.as_bytes()).collect();
            Redirect::to(&if here == "/" { "/login".to_owned() } else { format!("/login?back={back}") })
                .into_response()
        })?;
        Ok(Self {
            gateway: Arc::clone(gateway),
            operator,
            reader,
            headers: parts.headers.clone(),
            query: Fields::of(parts.uri.query().unwrap_or_default().as_bytes()),
            subject: subject.unwrap_or_default(),
            token,
            body,
            here,
        })
    }
}

impl Visit {
    /// Answers with what `page` makes, or with the page for its refusal.
    pub async fn answer(
        self,
        page: impl FnOnce(&Self) -> Result<Response, Refusal> + Send + 'static,
    ) -> Response {
        on_a_thread(move || page(&self).unwrap_or_else(|refusal| self.reader.problem(&refusal, self.frame())))
            .await
    }

    pub fn show(&self, template: &str, values: Value) -> Result<Response, Refusal> {
        // The script's own reloads must not use up the confirmation that the next real page owes.
        let done =
            cookies::get(&self.headers, cookies::DONE).filter(|_| !self.headers.contains_key("x-refresh"));
        let cleared = done.as_ref().map(|_| [cookies::clear(&self.headers, cookies::DONE)]);
        let done = done.and_then(|method| {
            self.reader.language.lookup(&format!("dash-done-{}", method.replace('.', "-")), &[])
        });
        let values = context! { ..values, ..context! { done, ..self.frame() } };
        Ok((cleared, self.reader.render(template, values)).into_response())
    }

    /// Sends the browser back to the page that `form` came from, which then confirms `method`.
    pub fn done(&self, method: &str, form: &Fields) -> Response {
        ([cookies::set(&self.headers, cookies::DONE, method, 20)], Redirect::to(form.back())).into_response()
    }

    /// The query's `since` and `until`.
    pub fn time_range(&self) -> Result<[Option<Timestamp>; 2], Refusal> {
        time_range([self.query.get("since"), self.query.get("until")], self.gateway.guard.now())
    }

    /// What `frame.html` needs. It does not fail, so the threat switch is there when all else is broken.
    fn frame(&self) -> Value {
        let section = self.here.split(['/', '?']).nth(1).filter(|name| !name.is_empty());
        // A form in the frame leads back to the page that it is seen on, which these are not.
        let here = match section {
            Some("pulse") => self.query.back(),
            Some("do" | "logout" | "preferences") => "/",
            _ => own_page(&self.here),
        };
        let (config, engine) = (self.gateway.guard.settings.config(), self.gateway.guard.engine());
        let invalid = [
            config.computer_use.as_ref().err(),
            config.workspaces.as_ref().err(),
            config.permission.as_ref().err(),
        ];
        let invalid = invalid.into_iter().flatten().map(|invalid| invalid.0.as_str());
        let mut broken: Vec<&str> = invalid.chain(engine.site_failure()).collect();
        broken.dedup();
        // These name employees, policies and paths of every team.
        let (sight, mut unstored) =
            (self.gateway.guard.sight(&self.operator), self.gateway.guard.settings.brakes.unstored());
        if !sight.is_whole() {
            (broken, unstored) = Default::default();
        }
        context! {
            broken => Serde(&broken),
            unstored => Serde(&unstored),
            rows_lost => self.gateway.guard.logs_lost_rows(),
            section => section.unwrap_or("overview"),
            here,
            query => Serde(&self.query),
            me => self.operator.name.as_str(),
            role => self.operator.role.to_string(),
            greyed => if self.operator.role == Role::Viewer { "disabled" } else { "" },
            threat => self.gateway.guard.settings.threat().to_string(),
            waiting => self.gateway.gate.waiting_in(&sight).unwrap_or(0),
            held_servers => self.gateway.servers.held(),
            my_teams => Serde(&self.operator.teams),
        }
    }
}

pub(super) type PageResult = Result<Response, Refusal>;

/// The next step on a home that has no workspaces yet.
pub(super) fn connect_command(visit: &Visit) -> Result<String, Refusal> {
    let employees = visit.gateway.people.employee_rows(&visit.operator)?;
    let name = employees.first().map_or("NAME", |employee| employee.name.as_str());
    Ok(format!("cedarchest connect claude-code --agent {name}"))
}

/// The operator that `token` stands for.
pub(super) fn signed_in(gateway: &Gateway, token: &str) -> Result<Operator, Refusal> {
    match gateway.people.authenticate(token)? {
        // An Admin has the brakes, which wait for nothing.
        Some(Identity::Operator(operator)) if operator.role == Role::Viewer => {
            gateway.guard.wait_for_allowance(&operator.name).map(|_| operator)
        }
        Some(Identity::Operator(operator)) => Ok(operator),
        _ => Err(refusal!(Unauthorized, "account-signed-out")),
    }
}
