//! TLS towards a webhook, another server or a fleet's database.

use std::sync::Arc;

use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;

/// Whose certificates count.
pub enum Authorities {
    /// For a connection without TLS.
    Nobody,
    System,
    Only(RootCertStore),
}

impl Authorities {
    /// A plain URL needs them only for a proxy that speaks TLS, so a machine without any can still reach it.
    pub fn trusted_for(url: &str) -> Result<ClientConfig, rustls::Error> {
        let is_plain = url::Url::parse(url).is_ok_and(|url| url.scheme() == "http");
        Self::System.trusted().or_else(|error| if is_plain { Self::Nobody.trusted() } else { Err(error) })
    }

    pub fn trusted(self) -> Result<ClientConfig, rustls::Error> {
        #[expect(
            deprecated,
            reason = "the other provider adds post-quantum key exchange, and a whole C library"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let trusting = match self {
            Self::Nobody => builder.with_root_certificates(RootCertStore::empty()),
            Self::System => builder.with_platform_verifier()?,
            Self::Only(roots) => builder.with_root_certificates(roots),
        };
        Ok(trusting.with_no_client_auth())
    }
}
