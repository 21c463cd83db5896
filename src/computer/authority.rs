//! A private certificate authority for the browser to trust. Only certificates are taken from a PEM file, so a
//! key that is kept beside them never reaches an image.

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;

use crate::base::text::bytes_without_bom;

/// A certificate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authority(String);

impl Authority {
    /// Every certificate in `pem`; `None` if it has none, or a damaged one.
    pub fn all_in(pem: &[u8]) -> Option<Vec<Self>> {
        let certificates = CertificateDer::pem_slice_iter(bytes_without_bom(pem));
        let all = certificates
            .map(|der| der.ok().filter(|der| !der.is_empty()).map(|der| Self(BASE64_STANDARD.encode(der))));
        all.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
    }

    /// Its DER encoding, as one word.
    pub fn base64(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn block(label: &str, body: &str) -> String {
        format!("-----BEGIN {label}-----\r\n{body}\r\n-----END {label}-----\r\n")
    }

    #[test]
    fn a_bundle_gives_its_certificates_and_nothing_else() {
        let (key, first) = (block("PRIVATE KEY", "a2V5"), block("CERTIFICATE", "b25l\r\nb25l"));
        let bundle = format!("\u{feff}{first}# next\n{key}{}", block("CERTIFICATE", "dHdv"));
        assert_eq!(
            Authority::all_in(bundle.as_bytes()).unwrap(),
            ["b25lb25l", "dHdv"].map(|it| Authority(it.into()))
        );
        for bad in ["", &key, &block("CERTIFICATE", ""), &block("CERTIFICATE", "$(id)"), &first[..36]] {
            assert_eq!(Authority::all_in(bad.as_bytes()), None, "{bad}");
        }
    }
}
