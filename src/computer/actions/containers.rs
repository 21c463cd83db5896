//! Building the browser's image, and sweeping containers away.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::computer::authority::Authority;
use crate::guard::{Action, Maintenance, Operator, OperatorAttributes};
use crate::policy::{EntityType, NoFacts, TheGateway, TypedEntity, TypedRequest, signatures};

signatures! {
    const SWEEP = "sweep": Maintenance, ContainerAttributes, SweepContext;
    const BUILD_IMAGE = "build_image": OperatorAttributes, TheGateway, NoFacts;
}

/// What is known of a container that may have been left behind.
#[derive(Clone, Debug)]
pub struct Leftover {
    pub id: String,
    pub home: String,
    pub exited: bool,
    pub deadline_ms: i64,
    pub abandoned: bool,
    /// The lease epoch that it mounted a workspace under, and that workspace's epoch now.
    pub epochs: Option<(i64, i64)>,
}

/// Remove a container.
#[derive(Debug)]
pub struct Sweep {
    pub by: Maintenance,
    pub container: Leftover,
    pub home: String,
    pub now: Timestamp,
}

#[derive(Serialize, JsonSchema)]
struct ContainerAttributes {
    home: String,
    exited: bool,
    deadline: i64,
    abandoned: bool,
    lease: Option<Epochs>,
}

#[derive(Serialize, JsonSchema)]
struct Epochs {
    epoch: i64,
    current: i64,
}

impl EntityType for ContainerAttributes {
    const NAME: &'static str = "Container";
}

#[derive(Serialize, JsonSchema)]
struct SweepContext {
    home: String,
    now: i64,
}

impl Action for Sweep {
    fn requests(&self) -> Vec<TypedRequest> {
        let Leftover { id, home, exited, deadline_ms: deadline, abandoned, epochs } = self.container.clone();
        let lease = epochs.map(|(epoch, current)| Epochs { epoch, current });
        let container =
            TypedEntity::new(id, ContainerAttributes { home, exited, deadline, abandoned, lease });
        let context = SweepContext { home: self.home.clone(), now: self.now.as_millisecond() };
        vec![SWEEP.request(self.by.entity(), container, context)]
    }
}

/// Build the browser's image under the name `image`.
#[derive(Debug)]
pub struct BuildImage {
    pub by: Operator,
    pub image: String,
    /// In place of the Dockerfile's own.
    pub base: Option<String>,
    /// Besides the public authorities that Chromium knows.
    pub trusted: Vec<Authority>,
    /// Pulls the base and installs the packages anew, instead of reusing the last build.
    pub fresh: bool,
}

impl Action for BuildImage {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![BUILD_IMAGE.request(self.by.entity(), TheGateway::entity(), NoFacts {})]
    }
}

/// Give new sessions a browser: the last step of building the image.
#[derive(Debug)]
pub struct UseDocker {
    pub by: Operator,
}

impl Action for UseDocker {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![BUILD_IMAGE.request(self.by.entity(), TheGateway::entity(), NoFacts {})]
    }
}
