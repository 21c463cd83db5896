//! What can be done with a fleet as a whole.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::base::diff::unified;
use crate::base::secret::sha256_hex;
use crate::guard::{
    Action, Asker, HomeChangeContext, Matter, MovesTheHome, NeedsApproval, Operator, OperatorAttributes,
    Presentation,
};
use crate::policy::{NoFacts, TheGateway, TypedRequest, signatures};
use crate::workspaces::CopiesEveryWorkspace;

signatures! {
    pub const FOUND_FLEET = "found_fleet": OperatorAttributes, TheGateway, FoundingContext;
    const INSPECT_FLEET = "inspect_fleet": OperatorAttributes, TheGateway, NoFacts;
    pub const APPLY_SETTINGS = "apply_settings": OperatorAttributes, TheGateway, HomeChangeContext;
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FoundingContext {
    running_gateways: usize,
}

/// Copy the whole home, secrets included, into a database.
pub struct FoundFleet {
    pub operator: Operator,
    pub running_gateways: usize,
}

impl Action for FoundFleet {
    fn requests(&self) -> Vec<TypedRequest> {
        let context = FoundingContext { running_gateways: self.running_gateways };
        vec![FOUND_FLEET.request(self.operator.entity(), TheGateway::entity(), context)]
    }
}

impl CopiesEveryWorkspace for FoundFleet {}

impl MovesTheHome for FoundFleet {}

/// See a fleet's gateways, and fetch its settings files.
pub struct InspectFleet<'a>(pub &'a Operator);

impl Action for InspectFleet<'_> {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![INSPECT_FLEET.request(self.0.entity(), TheGateway::entity(), NoFacts {})]
    }
}

/// A settings file as the fleet has it and as it is to be. `None` is no file.
#[derive(Clone, Serialize)]
pub struct SettingsSwap {
    pub path: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Clone)]
pub struct ApplySettings {
    pub operator: Operator,
    pub swaps: Vec<SettingsSwap>,
    pub admin_exists: bool,
}

impl NeedsApproval for ApplySettings {
    fn asker(&self) -> Asker<'_> {
        Asker::Operator(&self.operator)
    }

    /// A yes is shown each file's changed lines, and is bound to its whole text before and after.
    fn matter(&self) -> Matter {
        let field = |SettingsSwap { path, old, new }: &SettingsSwap| {
            let [before, after] = [old, new].map(|text| text.as_deref().unwrap_or_default());
            let [from, to] = [old, new].map(|text| if text.is_some() { path } else { "(no file)" });
            (path.clone(), format!("--- {from}\n+++ {to}\n{}", unified(before, after)))
        };
        let (subject, terms) = (self.swaps.len().to_string(), sha256_hex(json!(self.swaps).to_string()));
        let matter =
            Matter::of_home(APPLY_SETTINGS.name, subject, terms, self.swaps.iter().map(field).collect());
        Matter { contents: self.swaps.iter().map(|it| it.path.clone()).collect(), ..matter }
    }

    fn request(&self, approval: Presentation) -> TypedRequest {
        let context = HomeChangeContext { approval, admin_exists: self.admin_exists };
        APPLY_SETTINGS.request(self.operator.entity(), TheGateway::entity(), context)
    }
}
