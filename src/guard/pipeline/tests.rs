//! The guard logs the very batch that it was given, and makes a permit exactly when that batch is allowed.
//!
//! The model is an engine of its own that remembers nothing. `tests/it/analysis/engine.rs` holds engines to stock Cedar.

use std::collections::HashSet;
use std::fs;
use std::sync::Arc;

use serde::Serialize;

use super::Guard;
use crate::analysis::{Subject, matrix};
use crate::base::SystemClock;
use crate::base::TeamName;
use crate::guard::Action;
use crate::home::Home;
use crate::policy::{
    Builtin, Engine, EntityType, Facts, Record, Request, Signature, Source, TypedEntity, TypedRequest,
    Verdict,
};

const ACTIONS: [&str; 4] = ["read", "write", "remove", "list"];
const SITE: &str = r#"
    @id("no-drafts") forbid (principal, action == Action::"read", resource) when { context.path like "drafts/*" };
    @id("ask-first") forbid (principal, action == Action::"remove", resource) unless { context.approved };
    @id("overflows") forbid (principal, action == Action::"write", resource)
    when { context.path == "drafts/a.md" && context.hour + 9223372036854775807 + 1 < 0 };"#;

#[derive(Serialize)]
struct AnyEmployee(Facts);

impl EntityType for AnyEmployee {
    const NAME: &'static str = "Employee";
}

#[derive(Serialize)]
struct AnyWorkspace(Facts);

impl EntityType for AnyWorkspace {
    const NAME: &'static str = "Workspace";
}

struct Batch {
    requests: Vec<Request>,
    withheld: Vec<String>,
}

impl Action for Batch {
    fn requests(&self) -> Vec<TypedRequest> {
        let typed = |Request { principal, action, resource, context, paths, sift, .. }: Request| {
            let teams: Vec<TeamName> =
                principal.parents.iter().map(|team| team.id.parse().unwrap()).collect();
            let typed = Signature::declared(ACTIONS.into_iter().find(|name| *name == action).unwrap())
                .request(
                    TypedEntity::new(principal.id, AnyEmployee(principal.attrs)).within(&teams),
                    TypedEntity::new(resource.id, AnyWorkspace(resource.attrs)),
                    context,
                );
            match (paths.is_empty(), sift) {
                (true, _) => typed,
                (false, true) => typed.sifting(paths).unwrap(),
                (false, false) => typed.for_paths(paths).unwrap(),
            }
        };
        self.requests.iter().cloned().map(typed).collect()
    }

    fn withhold(&mut self, paths: &[String]) {
        self.withheld = paths.to_vec();
    }
}

/// The matrix's requests about a workspace's files, and those that are allowed over several paths too.
fn requests(builtin: Arc<Engine>) -> Vec<Request> {
    let matrix = matrix(&Subject::new(&Builtin::embedded().schema, builtin).unwrap()).unwrap();
    let mut all = Vec::new();
    for row in matrix.tables.iter().flat_map(|table| &table.rows) {
        for mut request in row.requests.iter().filter(|it| ACTIONS.contains(&&*it.action)).cloned() {
            all.push(request.clone());
            if row.verdict == Verdict::Allow && request.context.remove("path").is_some() {
                let paths = ["a.md", "drafts/a.md"].map(String::from).to_vec();
                all.extend(
                    [request.clone().sifting(paths.clone()), request.for_paths(paths)].map(Option::unwrap),
                );
            }
        }
    }
    all
}

#[test]
fn the_row_holds_the_batch_and_a_permit_is_made_exactly_when_the_model_allows() {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::locate(Some(folder.path().to_owned())).unwrap();
    fs::create_dir(home.policies_dir()).unwrap();
    fs::write(home.policies_dir().join("site.cedar"), SITE).unwrap();
    let (guard, builtin) = (Guard::open(home, Arc::new(SystemClock)).unwrap(), Engine::builtin().unwrap());
    let model = builtin.with_site(&[Source::new("policies/site.cedar", SITE)]).unwrap();

    let (requests, mut expected) = (requests(Arc::new(builtin)), Vec::new());
    // Each request twice, so that the second can be recalled, and then with its neighbour.
    for batch in requests.windows(2).flat_map(|pair| [&pair[..1], &pair[..1], pair]) {
        let decision = model.decide(batch);
        let permit = guard.authorize(Batch { requests: batch.to_vec(), withheld: Vec::new() });
        let outcome = permit.map(|permit| permit.into_action().withheld).map_err(|refusal| refusal.code);
        let is_allowed = decision.verdict == Verdict::Allow;
        assert_eq!(
            outcome,
            if is_allowed { Ok(decision.withheld.clone()) } else { Err(decision.code.unwrap()) }
        );
        expected.push(Record { decision, requests: batch.to_vec() });
    }

    let log = fs::read_to_string(folder.path().join("decisions.jsonl")).unwrap();
    assert_eq!(log.lines().count(), expected.len());
    for (row, expected) in log.lines().zip(&expected) {
        assert_eq!(&serde_json::from_str::<Record>(row).unwrap(), expected);
    }
    let kind = |Record { decision, .. }: &Record| {
        (decision.verdict, decision.withheld.is_empty(), decision.errors.is_empty())
    };
    let seen: HashSet<_> = expected.iter().map(kind).collect();
    let (plain, withheld, failed) =
        ((Verdict::Allow, true, true), (Verdict::Allow, false, true), (Verdict::Deny, true, false));
    let wanted = [plain, withheld, failed, (Verdict::Ask, true, true), (Verdict::Deny, true, true)];
    assert!(wanted.iter().all(|kind| seen.contains(kind)), "{seen:?}");
}
