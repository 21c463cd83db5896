//! An action together with the approval that it presents to Cedar.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::card::{Answer, Card, CardState, Matter, later};
use super::grant::Scope;
use crate::base::{Code, WorkspaceId};
use crate::guard::action::Action;
use crate::guard::callers::Employee;
use crate::guard::operators::{Operator, Role, Surface};
use crate::policy::{EntityType, Reference, TypedRequest};

/// An action that an Admin's yes can be bound to. The card and the request are both derived from its arguments.
pub trait NeedsApproval: Clone {
    fn asker(&self) -> Asker<'_>;

    /// What an Admin is shown, and what a yes is bound to.
    fn matter(&self) -> Matter;

    fn request(&self, approval: Presentation) -> TypedRequest;

    /// As [`Action::detail`].
    fn detail(&self, _code: Code) -> Option<String> {
        None
    }
}

pub enum Asker<'a> {
    Employee(&'a Employee),
    Operator(&'a Operator),
}

/// `A`, with the card that it was approved by, or with none. Only the gate can give it one.
#[derive(Clone, Debug)]
pub struct Presented<A> {
    pub action: A,
    pub(super) card: Option<Card>,
    pub(super) now: Timestamp,
    /// How long a yes can be used. A window that was shortened after the yes applies too.
    pub(super) usable_for: SignedDuration,
}

impl<A: NeedsApproval> Action for Presented<A> {
    fn requests(&self) -> Vec<TypedRequest> {
        let asked = self.action.matter();
        let (approved, approval) =
            match self.card.as_ref().and_then(|card| Some((card, card.answer.as_ref()?))) {
                // The card may have been filed for something else, which is for Cedar to see.
                Some((card, answer)) => {
                    let until = card.expires_at.min(later(answer.at, self.usable_for));
                    (card.state == CardState::Approved, ApprovalFacts::of(&card.matter, answer, until))
                }
                // The approval that an Admin could give now, so that "would one help?" takes no second set of rules.
                None => {
                    let ideal = Answer {
                        by: String::new(),
                        role: Role::Admin,
                        surface: Surface::Dashboard,
                        at: self.now,
                        scope: Scope::Once,
                        note: None,
                        grant: None,
                    };
                    (false, ApprovalFacts::of(&asked, &ideal, later(self.now, self.usable_for)))
                }
            };
        let (terms, now) = (asked.terms, self.now.as_millisecond());
        vec![self.action.request(Presentation { approved, approval, terms, now })]
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.action.detail(code)
    }
}

/// The context of an action that can be approved.
#[derive(Serialize, JsonSchema)]
pub struct Presentation {
    approved: bool,
    approval: ApprovalFacts,
    terms: String,
    now: i64,
}

/// The context of a change to the home, which needs an approval once an Admin exists.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HomeChangeContext {
    #[serde(flatten)]
    pub approval: Presentation,
    pub admin_exists: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ApprovalFacts {
    action: Reference<ActionName>,
    terms: String,
    role: Reference<Role>,
    surface: Reference<Surface>,
    decided_at: i64,
    usable_until: i64,
    workspace: Option<BindingFacts>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct BindingFacts {
    id: Reference<WorkspaceId>,
    state: Reference<StateName>,
    state_version: i64,
}

enum ActionName {}

impl EntityType for ActionName {
    const NAME: &'static str = "Action";
}

enum StateName {}

impl EntityType for StateName {
    const NAME: &'static str = "State";
}

impl ApprovalFacts {
    fn of(matter: &Matter, answer: &Answer, usable_until: Timestamp) -> Self {
        Self {
            action: Reference::named(&matter.action),
            terms: matter.terms.clone(),
            role: Reference::to(&answer.role),
            surface: Reference::to(&answer.surface),
            decided_at: answer.at.as_millisecond(),
            usable_until: usable_until.as_millisecond(),
            workspace: matter.workspace.as_ref().map(|bound| BindingFacts {
                id: Reference::to(&bound.id),
                state: Reference::named(&bound.state),
                state_version: bound.state_version,
            }),
        }
    }
}
