//! What can be done with cards.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantNames;

use crate::base::Code;
use crate::guard::action::Action;
use crate::guard::callers::{Employee, EmployeeAttributes};
use crate::guard::gate::card::{Answer, Card, CardKind, CardState, Matter, later};
use crate::guard::gate::grant::{Grant, Scope, Wish};
use crate::guard::gate::presented::{Asker, NeedsApproval, Presentation};
use crate::guard::operators::{Operator, OperatorAttributes};
use crate::policy::{EntityType, NoFacts, Reference, TheGateway, TypedEntity, TypedRequest, signatures};

signatures! {
    const EMPLOYEE_ASKS = "ask": EmployeeAttributes, TheGateway, AskContext;
    const OPERATOR_ASKS = "ask": OperatorAttributes, TheGateway, AskContext;
    pub const USE_APPROVAL = "use_approval": EmployeeAttributes, TheGateway, Presentation;
    pub const DECIDE = "decide": OperatorAttributes, CardAttributes, DecideContext;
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

/// An Admin's answer.
#[derive(Clone, Debug, Default)]
pub struct Ruling {
    pub approve: bool,
    pub scope: Scope,
    /// For the asker.
    pub note: Option<String>,
    /// The risk of Full access is understood.
    pub acknowledged: bool,
}

/// A plain yes for once, or a plain no.
impl From<bool> for Ruling {
    fn from(approve: bool) -> Self {
        Self { approve, ..Self::default() }
    }
}

/// Answer a card.
pub struct DecideCard {
    pub operator: Operator,
    pub card: Card,
    pub ruling: Ruling,
    pub now: Timestamp,
    /// How long the answer waits for the asker.
    pub stands_for: SignedDuration,
}

impl DecideCard {
    /// The card with its answer.
    pub fn answered(&self) -> Card {
        let (Operator { name: by, role, surface, .. }, card) = (self.operator.clone(), self.card.clone());
        let (grant, note) = (self.grant(), self.ruling.note.clone());
        let (scope, grant) = grant.map_or((Scope::Once, None), |grant| (grant.scope, Some(grant.id)));
        let (state, matter) = if self.ruling.approve {
            (CardState::Approved, card.matter)
        } else {
            (CardState::Denied, card.matter.without_contents())
        };
        let answer = Some(Answer { by, role, surface, at: self.now, scope, note, grant });
        Card { matter, state, answer, expires_at: later(self.now, self.stands_for), ..card }
    }

    /// What a yes that lasts leaves behind.
    pub fn grant(&self) -> Option<Grant> {
        let Ruling { approve, scope, ref note, .. } = self.ruling;
        let wish = self.card.matter.wish.clone().filter(|_| approve && scope != Scope::Once)?;
        let shown = || self.card.matter.clone().without_contents().fields;
        Some(Grant {
            id: self.card.id.replacen("ap-", "gr-", 1),
            employee: wish.employee,
            removed_at_ms: wish.removed_at_ms,
            scope,
            call: if wish.cover.calls.is_empty() { Vec::new() } else { shown() },
            cover: wish.cover,
            session: wish.session.filter(|_| scope == Scope::Session),
            given_by: self.operator.name.clone(),
            given_at: self.now,
            until: scope.lifetime().map(|lifetime| later(self.now, lifetime)),
            note: note.clone(),
        })
    }
}

#[derive(Serialize, JsonSchema)]
pub struct CardAttributes {
    state: Reference<CardState>,
    asks: Asks,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Asks {
    kind: Reference<CardKind>,
    full_access: bool,
    once_only: bool,
    in_session: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct DecideContext {
    answer: AnswerFacts,
}

#[derive(Serialize, JsonSchema)]
struct AnswerFacts {
    approve: bool,
    scope: Reference<Scope>,
    acknowledged: bool,
}

impl EntityType for CardAttributes {
    const NAME: &'static str = "Card";
}

impl EntityType for CardState {
    const NAME: &'static str = "CardState";
    const MEMBERS: &'static [&'static str] = Self::VARIANTS;
}

impl EntityType for CardKind {
    const NAME: &'static str = "CardKind";
    const MEMBERS: &'static [&'static str] = Self::VARIANTS;
}

impl EntityType for Scope {
    const NAME: &'static str = "Scope";
    const MEMBERS: &'static [&'static str] = Self::VARIANTS;
}

impl Action for DecideCard {
    fn requests(&self) -> Vec<TypedRequest> {
        let (Matter { kind, wish, .. }, Ruling { approve, scope, acknowledged, .. }) =
            (&self.card.matter, &self.ruling);
        let is = |fact: fn(&Wish) -> bool| wish.as_ref().is_some_and(fact);
        let asks = Asks {
            kind: Reference::to(kind),
            full_access: is(|wish| wish.full_access),
            once_only: is(|wish| wish.once_only),
            in_session: is(|wish| wish.session.is_some()),
        };
        let card = CardAttributes { state: Reference::to(&self.card.state_at(self.now)), asks };
        let answer =
            AnswerFacts { approve: *approve, scope: Reference::to(scope), acknowledged: *acknowledged };
        vec![DECIDE.request(
            self.operator.entity(),
            TypedEntity::new(&self.card.id, card),
            DecideContext { answer },
        )]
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
