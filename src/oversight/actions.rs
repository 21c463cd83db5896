//! Reading the logs, the metrics and the policies, and changing the policies or the threat level.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::base::secret::sha256_hex;
use crate::guard::{
    Action, Asker, HomeChangeContext, Matter, NeedsApproval, Operator, OperatorAttributes, Presentation,
};
use crate::home::Threat;
use crate::policy::{
    EntityType, NoFacts, Reference, Source, TheGateway, TypedEntity, TypedRequest, signatures,
};
use crate::workspaces::SeesEveryWorkspace;

signatures! {
    const READ_LOGS = "read_logs": OperatorAttributes, TheGateway, NoFacts;
    const OPERATOR_READS_METRICS = "read_metrics": OperatorAttributes, TheGateway, NoFacts;
    const SCRAPER_READS_METRICS = "read_metrics": Scraper, TheGateway, NoFacts;
    const REVIEW_POLICIES = "review_policies": OperatorAttributes, TheGateway, NoFacts;
    pub const INSTALL_POLICY = "install_policy": OperatorAttributes, TheGateway, HomeChangeContext;
    pub const SET_THREAT = "set_threat": OperatorAttributes, TheGateway, ThreatContext;
}

pub struct ReadLogs<'a>(pub &'a Operator);

impl Action for ReadLogs<'_> {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![READ_LOGS.request(self.0.entity(), TheGateway::entity(), NoFacts {})]
    }
}

pub enum ReadMetrics {
    Operator(Operator),
    Scraper,
}

#[derive(Serialize, JsonSchema)]
struct Scraper {}

impl EntityType for Scraper {
    const NAME: &'static str = "Scraper";
}

impl Action for ReadMetrics {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![match self {
            Self::Operator(operator) => {
                OPERATOR_READS_METRICS.request(operator.entity(), TheGateway::entity(), NoFacts {})
            }
            Self::Scraper => SCRAPER_READS_METRICS.request(
                TypedEntity::new("scraper", Scraper {}),
                TheGateway::entity(),
                NoFacts {},
            ),
        }]
    }
}

impl SeesEveryWorkspace for ReadMetrics {}

/// List `policies`, or have a decision explained by them.
pub struct ReviewPolicies<'a, P> {
    pub operator: &'a Operator,
    pub policies: P,
}

impl<P> Action for ReviewPolicies<'_, P> {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![REVIEW_POLICIES.request(self.operator.entity(), TheGateway::entity(), NoFacts {})]
    }
}

#[derive(Clone)]
pub struct InstallPolicy {
    pub operator: Operator,
    /// Its name is the one that it will have in the home's `policies/`.
    pub file: Source,
    /// The text that is installed under that name now.
    pub replaces: Option<String>,
    pub admin_exists: bool,
}

impl NeedsApproval for InstallPolicy {
    fn asker(&self) -> Asker<'_> {
        Asker::Operator(&self.operator)
    }

    /// What goes can matter more than what comes, so a yes is shown and bound to both.
    fn matter(&self) -> Matter {
        let Source { name, text } = &self.file;
        let terms = sha256_hex(json!([name, text, self.replaces]).to_string());
        let replaced = self.replaces.iter().map(|text| ("replaces".to_owned(), text.clone()));
        let fields = replaced.chain([("content".to_owned(), text.clone())]).collect();
        let matter = Matter::of_home(INSTALL_POLICY.name, name.clone(), terms, fields);
        Matter { contents: vec!["content".to_owned()], ..matter }
    }

    fn request(&self, approval: Presentation) -> TypedRequest {
        let context = HomeChangeContext { approval, admin_exists: self.admin_exists };
        INSTALL_POLICY.request(self.operator.entity(), TheGateway::entity(), context)
    }
}

pub struct SetThreat {
    pub operator: Operator,
    pub from: Threat,
    pub level: Threat,
}

#[derive(Serialize, JsonSchema)]
pub struct ThreatContext {
    level: Reference<Threat>,
    from: Reference<Threat>,
}

impl Action for SetThreat {
    fn requests(&self) -> Vec<TypedRequest> {
        let context = ThreatContext { level: Reference::to(&self.level), from: Reference::to(&self.from) };
        vec![SET_THREAT.request(self.operator.entity(), TheGateway::entity(), context)]
    }
}
