//! Keeps the engine in step with the home's `policies/` and `servers/`: the files are looked at for every decision, and
//! loaded again only when one has changed.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::base::{Code, Refusal};
use crate::home::{PolicyFiles, ServerFiles, Settings};
use crate::policy::{Engine, Source};

pub(super) struct SitePolicies(Mutex<(PolicyFiles, Arc<ServerFiles>, Arc<Engine>)>);

impl SitePolicies {
    pub fn new() -> Result<Self, Refusal> {
        let engine = Engine::builtin().map_err(|error| {
            Refusal::new(Code::Internal, format!("The built-in policies do not load: {error}"))
        })?;
        Ok(Self(Mutex::new((Ok(Arc::default()), Arc::default(), Arc::new(engine)))))
    }

    pub fn current(&self, settings: &Settings) -> Arc<Engine> {
        let (files, servers) =
            settings.home().changes.at_one_moment(|| (settings.policy_files(), settings.servers()));
        let (loaded_files, loaded_servers, engine) = &mut *self.0.lock();
        let has_other_tools =
            !Arc::ptr_eq(loaded_servers, &servers) && !loaded_servers.schemas().eq(servers.schemas());
        // What is unchanged comes back as the same `Arc`, which `==` sees without comparing the text.
        if *loaded_files != files || has_other_tools {
            let mut load = || {
                *engine = Arc::new(engine.with_tools(servers.schemas()).map_err(|error| error.to_string())?);
                let files = files.as_ref().map_err(ToString::to_string)?.iter();
                let sources: Vec<Source> = files.map(|file| Source::new(&file.name, &file.text)).collect();
                // A policy that names the tool of a damaged file is not what needs mending.
                let damaged: String = servers.invalid.iter().map(|(_, cause)| format!("{cause} ")).collect();
                engine.with_site(&sources).map_err(|error| format!("{damaged}{error}"))
            };
            *engine = Arc::new(load().unwrap_or_else(|cause| {
                tracing::warn!("site policies do not load, so employees are refused: {cause:?}");
                engine.with_broken_site(cause)
            }));
        }
        (*loaded_files, *loaded_servers) = (files, servers);
        engine.clone()
    }
}
