//! TLS towards a webhook, another server or a fleet's database.

use std::sync::Arc;

use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;

/// Whose certificates count.
pub enum Authorities {
    /// The connection has no TLS, so a machine without `ca-certificates` can make it too.
    Nobody,
    System,
    Only(RootCertStore),
}

impl Authorities {
    pub fn for_url(url: &str) -> Self {
        if url::Url::parse(url).is_ok_and(|url| url.scheme() == "http") { Self::Nobody } else { Self::System }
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
