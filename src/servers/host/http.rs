//! MCP over Streamable HTTP, to the one URL that was pinned. Nothing is redirected and nothing sent again.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use super::screening::MAX_REPLY_BYTES;
use crate::base::Authorities;
use crate::network::Endpoint;

pub fn transport(
    url: &str,
    endpoint: &Endpoint,
    headers: &BTreeMap<String, String>,
    calls_at_once: usize,
) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
    let header = |(name, value): (&String, &String)| {
        let mut value = HeaderValue::from_str(value).ok()?;
        value.set_sensitive(true);
        Some((HeaderName::from_bytes(name.as_bytes()).ok()?, value))
    };
    let headers = headers.iter().map(header).collect::<Option<_>>().ok_or("one of its headers is invalid")?;
    let tls = Authorities::trusted_for(url).map_err(|cause| cause.to_string())?;
    let mut client = reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(Duration::from_secs(10))
        // A kept connection that the server closes as a call is sent would leave that call in doubt.
        .pool_max_idle_per_host(0);
    if endpoint.is_loopback() {
        client = client.no_proxy();
    }
    let config = StreamableHttpClientTransportConfig::with_uri(url)
        .custom_headers(headers)
        .reinit_on_expired_session(false)
        // A list and a ping may be under way beside the calls.
        .max_concurrent_requests(calls_at_once + 2)
        .max_sse_event_size(MAX_REPLY_BYTES)
        .max_json_response_size(MAX_REPLY_BYTES)
        .max_error_response_size(512);
    Ok(StreamableHttpClientTransport::with_client(client.build().map_err(|cause| cause.to_string())?, config))
}
