//! Posts a notice to a chat channel. The reply is never read.

use std::time::Duration;

use serde_json::json;
use ureq::tls::{RootCerts, TlsConfig};

const TIMEOUT: Duration = Duration::from_secs(5);

/// The cause of a failure leaves the URL out, because a webhook's URL is its password.
pub fn post_notice(url: &str, text: &str) -> Result<(), String> {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let config = ureq::Agent::config_builder().tls_config(tls).timeout_global(Some(TIMEOUT));
    let agent = config.max_redirects(0).build().new_agent();
    match agent.post(url).send_json(json!({ "text": text })) {
        Ok(reply) if reply.status().is_success() => Ok(()),
        Ok(reply) => Err(format!("the receiver answered {}", reply.status())),
        Err(ureq::Error::BadUri(_) | ureq::Error::Http(_)) => Err("`webhook_url` is malformed".to_owned()),
        Err(error) => Err(error.to_string().replace(url, "`webhook_url`")),
    }
}
