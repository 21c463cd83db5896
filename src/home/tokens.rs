//! `agents/NAME/state/token`: every bearer token that an employee has, one to a line.
//!
//! A line is a token, or `sha256:` and the digest of one, which is all that a backup keeps. They share one file so
//! that deleting or replacing it voids them all.

use subtle::ConstantTimeEq;

use crate::base::EmployeeName;
use crate::base::secret::{random_hex, sha256_hex};

const DIGEST: &str = "sha256:";
const ID_DIGITS: usize = 16;

#[derive(Default)]
pub struct Tokens {
    /// The oldest first.
    digests: Vec<String>,
    printable: Option<String>,
}

impl Tokens {
    /// A token carries its employee's name, so one that came along in a copied or renamed folder is nobody's.
    pub fn parse(name: &EmployeeName, text: &str) -> Self {
        let mut tokens = Self::default();
        for line in text.lines().map(str::trim) {
            if let Some(digest) = line.strip_prefix(DIGEST).filter(|digest| digest.len() == 64) {
                tokens.digests.push(digest.to_owned());
            } else if line
                .split_once('.')
                .is_some_and(|(of, secret)| of == name.as_str() && secret.len() == 64)
            {
                tokens.digests.push(sha256_hex(line));
                tokens.printable = Some(line.to_owned());
            }
        }
        tokens
    }

    pub fn accepts(&self, token: &str) -> bool {
        let digest = sha256_hex(token);
        self.digests.iter().any(|known| known.as_bytes().ct_eq(digest.as_bytes()).into())
    }

    /// The one that is stored whole. A restored home has none until one is asked for.
    pub fn printable(&self) -> Option<&str> {
        self.printable.as_deref()
    }

    /// Names these tokens, and is no secret. It stays when one is added and changes when they are replaced; it is
    /// empty when there is none.
    pub fn id(&self) -> &str {
        self.digests.first().and_then(|digest| digest.get(..ID_DIGITS)).unwrap_or_default()
    }

    /// A new token, and the text of a file that has it as well as these.
    pub fn with_another(&self, name: &EmployeeName) -> (String, String) {
        let token = format!("{name}.{}", random_hex::<32>());
        let earlier: String = self.digests.iter().map(|digest| format!("{DIGEST}{digest}\n")).collect();
        let text = format!("{earlier}{token}\n");
        (token, text)
    }

    /// What stands for `token` where it must not be read.
    pub fn sealed(token: &str) -> String {
        if token.starts_with(DIGEST) { token.to_owned() } else { format!("{DIGEST}{}", sha256_hex(token)) }
    }
}
