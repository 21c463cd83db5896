//! Posts a notice to a chat channel. The reply is never read.

use std::time::Duration;

use reqwest::blocking::Client;
use reqwest::redirect::Policy;
use serde_json::json;
use url::{Host, Url};

use crate::base::{Authorities, root_cause};

const TIMEOUT: Duration = Duration::from_secs(5);

/// The cause of a failure leaves the URL out, because a webhook's URL is its password.
pub fn post_notice(url: &str, text: &str) -> Result<(), String> {
    let tls = Authorities::trusted_for(url).map_err(|cause| cause.to_string())?;
    let client = Client::builder().tls_backend_preconfigured(tls).timeout(TIMEOUT).redirect(Policy::none());
    let client = if is_on_this_machine(url) { client.no_proxy() } else { client };
    match client.build().and_then(|client| client.post(url).json(&json!({ "text": text })).send()) {
        Ok(reply) if reply.status().is_success() => Ok(()),
        Ok(reply) => Err(format!("the receiver answered {}", reply.status())),
        Err(error) if error.is_builder() => Err("`webhook_url` is malformed".to_owned()),
        Err(error) => Err(root_cause(&error.without_url())),
    }
}

fn is_on_this_machine(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    })
}
