//! An operator's request to install a file of site policies.

use super::{Action, Request};

#[derive(Clone, Debug)]
pub struct InstallPolicy {
    /// Its terms are the digest of `name` and `text`, so an approval covers exactly this file.
    pub request: Request,
    /// The file's name within the home's `policies/`.
    pub name: String,
    pub text: String,
}

impl Action for InstallPolicy {
    fn requests(&self) -> Vec<Request> {
        vec![self.request.clone()]
    }
}
