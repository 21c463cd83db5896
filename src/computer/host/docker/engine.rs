//! The Docker engine: reaching it, and what its failures mean.

use std::time::Duration;

use bollard::Docker;
use bollard::errors::Error;

use super::context::engine_address;
use crate::base::{Code, Refusal, root_cause};

/// How long the engine may take to begin an answer. Clients commonly give up on a call after a minute.
const ANSWER_LIMIT: Duration = Duration::from_secs(40);
const PROBE_LIMIT: Duration = Duration::from_secs(10);

/// What a look at the engine found.
#[derive(Clone, Debug)]
pub struct DockerStatus {
    pub daemon_id: Option<String>,
    pub version: String,
    pub has_image: bool,
    pub is_snap: bool,
}

/// Asks the engine who it is and whether it has `image`. Changes nothing.
pub async fn probe_docker(image: &str) -> Result<DockerStatus, Refusal> {
    let docker = engine()?.with_timeout(PROBE_LIMIT);
    let info = docker.info().await.map_err(unavailable)?;
    let has_image = match docker.inspect_image(image).await {
        Ok(_) => true,
        Err(error) if is_absent(&error) => false,
        Err(error) => return Err(unavailable(error)),
    };
    let version = info.server_version.unwrap_or_default();
    let is_snap = info.docker_root_dir.is_some_and(|folder| folder.starts_with("/var/snap/"));
    Ok(DockerStatus { daemon_id: info.id.filter(|id| !id.is_empty()), version, has_image, is_snap })
}

pub fn no_image(image: &str) -> Refusal {
    let message =
        format!("Docker has no image {image:?}. An operator builds it with `cedarchest image build`.");
    Refusal::new(Code::RuntimeUnavailable, message)
}

pub(super) fn engine() -> Result<Docker, Refusal> {
    let docker = match engine_address()? {
        Some(address) => Docker::connect_with_host(&address),
        None => Docker::connect_with_local_defaults(),
    };
    Ok(docker.map_err(unavailable)?.with_timeout(ANSWER_LIMIT))
}

pub(super) fn is_absent(error: &Error) -> bool {
    matches!(error, Error::DockerResponseServerError { status_code: 404, .. })
}

pub(super) fn unavailable(error: Error) -> Refusal {
    let message = match error {
        Error::DockerResponseServerError { message, .. } => {
            format!("Docker refused: {message}. An operator can look into it with `cedarchest doctor`.")
        }
        error => {
            let cause = root_cause(&error);
            format!(
                "Docker cannot be reached ({cause}). An operator starts it, lets the gateway's user open its socket, \
                 or names that socket in DOCKER_HOST or a Docker context. While the runtime under \
                 [computer_use] is \"none\", sessions work without a browser."
            )
        }
    };
    Refusal::new(Code::RuntimeUnavailable, message)
}
