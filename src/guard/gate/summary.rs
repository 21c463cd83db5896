//! An employee's call as a person is shown it, and what their yes is bound to.

use serde_json::{Map, Value, json};

use super::actions::USE_APPROVAL;
use super::card::{CardKind, Matter, TARGETS};
use super::grant::Wish;
use crate::base::secret::sha256_hex;
use crate::base::{Code, Needs, Reach, Refusal};
use crate::guard::callers::Caller;

/// A card shows the whole call, and a person has to read it.
const MAX_CARD_BYTES: usize = 128 << 10;

/// A closed card keeps no longer argument, and none of several lines, but for its command and its paths.
const MAX_KEPT_BYTES: usize = 256;

/// What an Admin is shown about a call. The approval is bound to it, the employee and the tool.
#[derive(Clone, Debug)]
pub struct CallSummary {
    pub kind: CardKind,
    /// Whatever else gives the fields their meaning, such as a shell session's id. It is not shown.
    pub scope: String,
    pub fields: Vec<(String, String)>,
    /// The fields that only speak to the person. Calls that differ in nothing else are the same call.
    pub remarks: &'static [&'static str],
    /// The fields that are [`Matter::contents`] however short they are.
    pub contents: &'static [&'static str],
}

impl CallSummary {
    /// A tool's arguments, in order of name so that their order in the call does not matter.
    pub fn of(arguments: &Map<String, Value>) -> Self {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let given = arguments.iter().filter(|(_, value)| !value.is_null());
        let mut fields: Vec<_> = given.map(|(name, value)| (name.clone(), text(value))).collect();
        fields.sort();
        Self { kind: CardKind::Call, scope: String::new(), fields, remarks: &[], contents: &[] }
    }

    /// Equal for a call and its repetition.
    pub(super) fn digest(&self, Caller { employee, tool, .. }: &Caller) -> String {
        let bound: Vec<_> =
            self.fields.iter().filter(|(name, _)| !self.remarks.contains(&name.as_str())).collect();
        sha256_hex(json!([employee, tool, self.kind, self.scope, bound]).to_string())
    }

    /// Values are quoted, so that none can pose as another field or hide a part of itself.
    pub(super) fn for_the_client(&self, Caller { employee, tool, .. }: &Caller, needs: &Needs) -> String {
        let fields: String =
            self.shown(&needs.reach).map(|(name, value)| format!("\n{name}: {value:?}")).collect();
        format!("Allow {employee} this one `{tool}` call beyond its sandbox?\n{fields}")
    }

    pub(super) fn matter(&self, caller: &Caller, wish: Wish) -> Result<Matter, Refusal> {
        let Wish { removed_at_ms, cover, full_access, once_only, token_id, .. } = &wish;
        let shown: Vec<_> = self.shown(&cover.reach).collect();
        if shown.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>() > MAX_CARD_BYTES {
            let message = format!(
                "This call needs an approval, and one with more than {} KiB of arguments cannot be put to a \
                 person. Split it into smaller calls.",
                MAX_CARD_BYTES >> 10
            );
            return Err(Refusal::new(Code::TooLarge, message));
        }
        let is_content = |(name, value): &&(String, String)| {
            let is_a_text = value.len() > MAX_KEPT_BYTES || value.contains('\n') || value.contains(r"\n");
            self.contents.contains(&name.as_str()) || (is_a_text && !TARGETS.contains(&name.as_str()))
        };
        let employee = caller.employee.to_string();
        let mut fields =
            vec![("employee".to_owned(), employee.clone()), ("tool".to_owned(), caller.tool.to_owned())];
        fields.extend(shown);
        fields.extend(
            cover.labels.iter().map(|labels| {
                ("employee-labels".to_owned(), Vec::from_iter(labels.iter().cloned()).join(", "))
            }),
        );
        fields.push(("policies".to_owned(), Vec::from_iter(cover.policies.iter().cloned()).join(", ")));
        Ok(Matter {
            kind: self.kind,
            action: USE_APPROVAL.name.to_owned(),
            subject: employee.clone(),
            terms: sha256_hex(
                json!([self.digest(caller), removed_at_ms, cover, full_access, once_only, token_id])
                    .to_string(),
            ),
            workspace: None,
            employee: Some(employee.clone()),
            fields,
            contents: self.fields.iter().filter(is_content).map(|(name, _)| name.clone()).collect(),
            concerns: Some(employee),
            wish: Some(wish),
        })
    }

    /// The fields, with the paths and hosts as they were resolved in place of how they were named. Each is a field of
    /// its own, so that none can pose as two.
    fn shown(&self, reach: &Reach) -> impl Iterator<Item = (String, String)> {
        let resolved = [("read_paths", &reach.read), ("write_paths", &reach.write), ("hosts", &reach.hosts)];
        let is_resolved = move |name: &str| resolved.iter().any(|(own, all)| *own == name && !all.is_empty());
        let each = resolved
            .into_iter()
            .flat_map(|(name, all)| all.iter().map(move |one| (name.to_owned(), one.clone())));
        each.chain(self.fields.iter().filter(move |(name, _)| !is_resolved(name)).cloned())
    }
}
