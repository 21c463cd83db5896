//! Keeps the engine in step with the home's `policies/`: the files are looked at for every decision, and
//! loaded again only when one has changed.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::base::{Code, Refusal};
use crate::home::{PolicyFiles, Settings};
use crate::policy::{Engine, Source};

pub(super) struct SitePolicies(Mutex<(PolicyFiles, Arc<Engine>)>);

impl SitePolicies {
    pub fn new() -> Result<Self, Refusal> {
        let engine = Engine::builtin().map_err(|error| {
            Refusal::new(Code::Internal, format!("The built-in policies do not load: {error}"))
        })?;
        Ok(Self(Mutex::new((Ok(Arc::default()), Arc::new(engine)))))
    }

    pub fn current(&self, settings: &Settings) -> Arc<Engine> {
        let files = settings.policy_files();
        let mut loaded = self.0.lock();
        // What is unchanged comes back as the same `Arc`, which `==` sees without comparing the text.
        if loaded.0 != files {
            let engine = files.as_ref().map_err(ToString::to_string).and_then(|files| {
                let sources: Vec<Source> =
                    files.iter().map(|file| Source::new(&file.name, &file.text)).collect();
                loaded.1.with_site(&sources).map_err(|error| error.to_string())
            });
            loaded.1 = Arc::new(engine.unwrap_or_else(|cause| {
                tracing::warn!("site policies do not load, so employees are refused: {cause:?}");
                loaded.1.with_broken_site(cause)
            }));
        }
        loaded.0 = files;
        loaded.1.clone()
    }
}
