//! Builds the browser's image, and switches a home to it. The embedded Dockerfile is the whole build context.

use std::collections::HashMap;

use bollard::errors::Error;
use bollard::query_parameters::BuildImageOptionsBuilder;
use futures_util::TryStreamExt;

use super::engine::{engine, unavailable};
use crate::base::{Code, Refusal};
use crate::computer::actions::{BuildImage, UseDocker};
use crate::computer::authority::Authority;
use crate::guard::Permit;
use crate::home::{Home, Runtime, set_key};

const DOCKERFILE: &str = include_str!("Dockerfile");

/// `progress` gets each line that the engine prints.
pub async fn build_image(permit: Permit<BuildImage>, mut progress: impl FnMut(&str)) -> Result<(), Refusal> {
    let BuildImage { image, base, trusted, fresh, .. } = permit.into_action();
    let trusted = trusted.iter().map(Authority::base64).collect::<Vec<_>>().join(" ");
    let mut arguments = HashMap::from([("TRUSTED", trusted)]);
    let docker = engine()?;
    // A base that was built or imported here has no registry, where its name may be a stranger's.
    let is_local = match &base {
        Some(base) if fresh => {
            docker.inspect_image(base).await.is_ok_and(|it| it.repo_digests.unwrap_or_default().is_empty())
        }
        _ => false,
    };
    arguments.extend(base.map(|base| ("BASE", base)));
    let options = BuildImageOptionsBuilder::new().t(&image).buildargs(&arguments).forcerm(true);
    let options = options.nocache(fresh).pull(if fresh && !is_local { "true" } else { "false" });

    let mut header = tar::Header::new_ustar();
    header.set_size(DOCKERFILE.len() as u64);
    header.set_mode(0o644);
    let mut context = tar::Builder::new(Vec::new());
    let context = context
        .append_data(&mut header, "Dockerfile", DOCKERFILE.as_bytes())
        .and_then(|()| context.into_inner());
    let context = context.map_err(|error| Refusal::new(Code::Internal, error.to_string()))?;

    let mut build =
        std::pin::pin!(docker.build_image(options.build(), None, Some(bollard::body_full(context.into()))));
    while let Some(info) = build.try_next().await.map_err(failed)? {
        // The engine turns a step's stderr red, even for a reader that is no terminal.
        let text =
            info.stream.or(info.status).unwrap_or_default().replace("\x1b[91m", "").replace("\x1b[0m", "");
        text.lines().map(str::trim).filter(|line| !line.is_empty()).for_each(&mut progress);
    }
    Ok(())
}

pub fn use_docker(home: &Home, permit: Permit<UseDocker>) -> Result<(), Refusal> {
    permit.into_action();
    set_key(home, &home.config_file(), &["computer_use", "runtime"], Runtime::Docker.to_string())
}

fn failed(error: Error) -> Refusal {
    match error {
        Error::DockerStreamError { error } => Refusal::new(
            Code::RuntimeUnavailable,
            format!(
                "The build failed: {error}. Docker must be able to get the base image and Debian's packages; \
                 `--base` names a Debian 12 or newer image that it already has."
            ),
        ),
        error => unavailable(error),
    }
}
