//! A private certificate authority for the browser to trust. Only certificates are taken from a PEM file, so a
//! key that is kept beside them never reaches an image.

use base64::prelude::{BASE64_STANDARD, Engine};

/// A certificate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authority(String);

impl Authority {
    /// Every certificate in `pem`; `None` if it has none, or a damaged one.
    pub fn all_in(pem: &str) -> Option<Vec<Self>> {
        let parse = |block: &str| {
            let base64: String =
                block.split_once("-----END CERTIFICATE-----")?.0.split_whitespace().collect();
            BASE64_STANDARD.decode(&base64).is_ok_and(|der| !der.is_empty()).then_some(Self(base64))
        };
        let all: Vec<Self> =
            pem.split("-----BEGIN CERTIFICATE-----").skip(1).map(parse).collect::<Option<_>>()?;
        (!all.is_empty()).then_some(all)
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
        assert_eq!(Authority::all_in(&bundle).unwrap(), ["b25lb25l", "dHdv"].map(|it| Authority(it.into())));
        for bad in ["", &key, &block("CERTIFICATE", ""), &block("CERTIFICATE", "$(id)"), &first[..36]] {
            assert_eq!(Authority::all_in(bad), None, "{bad}");
        }
    }
}
