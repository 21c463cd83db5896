//! What can be done with cards.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantNames;

use super::card::{Answer, Card, CardState, Matter, later};
use super::presented::{Asker, NeedsApproval, Presentation};
use crate::base::Code;
use crate::guard::action::Action;
use crate::guard::callers::{Employee, EmployeeAttributes};
use crate::guard::operators::{Operator, OperatorAttributes};
use crate::policy::{EntityType, NoFacts, Reference, TheGateway, TypedEntity, TypedRequest, signatures};

signatures! {
    const EMPLOYEE_ASKS = "ask": EmployeeAttributes, TheGateway, AskContext;
    const OPERATOR_ASKS = "ask": OperatorAttributes, TheGateway, AskContext;
    pub(super) const USE_APPROVAL = "use_approval": EmployeeAttributes, TheGateway, Presentation;
    pub(super) const DECIDE = "decide": OperatorAttributes, CardAttributes, NoFacts;
    const LIST_APPROVALS = "list_approvals": OperatorAttributes, TheGateway, NoFacts;
}

/// Put a card in the inbox.
pub struct FileCard<'a> {
    pub asker: Asker<'a>,
    pub card: Card,
    pub waiting: i64,
    pub max_waiting: i64,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct AskContext {
    waiting: i64,
    max_waiting: i64,
}

impl Action for FileCard<'_> {
    fn requests(&self) -> Vec<TypedRequest> {
        let context = AskContext { waiting: self.waiting, max_waiting: self.max_waiting };
        vec![match self.asker {
            Asker::Employee(employee) => {
                EMPLOYEE_ASKS.request(employee.entity(), TheGateway::entity(), context)
            }
            Asker::Operator(operator) => {
                OPERATOR_ASKS.request(operator.entity(), TheGateway::entity(), context)
            }
        }]
    }

    fn detail(&self, code: Code) -> Option<String> {
        (code == Code::Busy).then(|| format!("The limit is {}.", self.max_waiting))
    }
}

/// Redeem a yes to a call. Only then is the call decided again, with `approved` set.
#[derive(Clone)]
pub struct UseApproval {
    pub employee: Employee,
    pub matter: Matter,
}

impl NeedsApproval for UseApproval {
    fn asker(&self) -> Asker<'_> {
        Asker::Employee(&self.employee)
    }

    fn matter(&self) -> Matter {
        self.matter.clone()
    }

    fn request(&self, approval: Presentation) -> TypedRequest {
        USE_APPROVAL.request(self.employee.entity(), TheGateway::entity(), approval)
    }
}

/// Answer a card.
pub struct DecideCard {
    pub operator: Operator,
    pub card: Card,
    pub approve: bool,
    pub now: Timestamp,
    pub usable_for: SignedDuration,
}

impl DecideCard {
    /// The card with its answer.
    pub fn answered(self) -> Card {
        let Operator { name: by, role, surface, .. } = self.operator;
        Card {
            state: if self.approve { CardState::Approved } else { CardState::Denied },
            answer: Some(Answer { by, role, surface, at: self.now }),
            expires_at: later(self.now, self.usable_for),
            ..self.card
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct CardAttributes {
    state: Reference<CardState>,
}

impl EntityType for CardAttributes {
    const NAME: &'static str = "Card";
}

impl EntityType for CardState {
    const NAME: &'static str = "CardState";
    const MEMBERS: &'static [&'static str] = Self::VARIANTS;
}

impl Action for DecideCard {
    fn requests(&self) -> Vec<TypedRequest> {
        let card = CardAttributes { state: Reference::to(&self.card.state_at(self.now)) };
        vec![DECIDE.request(self.operator.entity(), TypedEntity::new(&self.card.id, card), NoFacts {})]
    }

    fn detail(&self, code: Code) -> Option<String> {
        (code == Code::Conflict).then(|| format!("It is {}.", self.card.state_at(self.now)))
    }
}

/// See the cards.
pub struct ListCards<'a>(pub &'a Operator);

impl Action for ListCards<'_> {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![LIST_APPROVALS.request(self.0.entity(), TheGateway::entity(), NoFacts {})]
    }
}
