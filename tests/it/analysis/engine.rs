//! The engine's index, and its one evaluation for a batch of paths, decide exactly as stock Cedar does when it
//! is given every policy and every path.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};

use cedar_policy::{AuthorizationError, Authorizer, Decision, PolicySet};
use cedarchest::analysis::matrix;
use cedarchest::policy::{Engine, Request, Rule, Source, Verdict};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::{BUILTIN, seeded};

const PATHS: [&str; 4] = ["a.md", "drafts/a.md", "drafts/b.md", "筆記.md"];

fn site_policy() -> impl Strategy<Value = String> {
    let head = select(&["forbid", "forbid", "forbid", "permit", "@shadow forbid"][..]);
    let principal = select(
        &[
            "principal",
            "principal is Employee",
            r#"principal == Employee::"ann""#,
            r#"principal in Employee::"ann""#,
            r#"principal is Employee in Employee::"bob""#,
            r#"principal == Employee::"olive""#,
        ][..],
    );
    let action = select(
        &[
            "action",
            r#"action == Action::"read""#,
            r#"action in Action::"write""#,
            r#"action in [Action::"read", Action::"write", Action::"remove", Action::"list"]"#,
        ][..],
    );
    let condition = select(
        &[
            "true",
            "!context.approved",
            r#"context.threat != Threat::"GREEN""#,
            r#"principal == Employee::"bob""#,
            "context.hour + 9223372036854775807 < 0",
            r#"context has path && context.path like "drafts/*""#,
            r#"context has path && context.path == "a.md" && !context.approved"#,
            r#"context has "p\u{61}th" && context["p\u{61}th"] == "筆記.md""#,
            r#"{ all: context }.all has path && { all: context }.all.path == "drafts/b.md""#,
            r#"context has path && context.path == "drafts/b.md" && context.hour * 9223372036854775807 > 0"#,
        ][..],
    );
    (head, principal, action, condition).prop_map(|(head, principal, action, condition)| {
        format!("{head} ({principal}, {action}, resource) when {{ {condition} }};")
    })
}

/// The matrix's requests, those with a path more often, by either employee and over several paths.
fn request() -> impl Strategy<Value = Request> {
    let rows: Vec<_> = matrix(&BUILTIN).unwrap().tables.into_iter().flat_map(|table| table.rows).collect();
    let allowed =
        rows.iter().filter(|row| row.verdict == Verdict::Allow).flat_map(|row| row.requests.clone());
    let with_path: Vec<Request> = allowed.filter(|request| request.context.contains_key("path")).collect();
    let all: Vec<Request> = rows.into_iter().flat_map(|row| row.requests).collect();
    let base = prop_oneof![2 => select(with_path), 1 => select(all)];
    (base, any::<bool>(), subsequence(&PATHS[..], 1..=4), any::<bool>()).prop_map(
        |(base, as_bob, paths, sift)| {
            let json = serde_json::to_string(&base).unwrap();
            let mut request: Request =
                serde_json::from_str(&json.replace("\"ann\"", if as_bob { "\"bob\"" } else { "\"ann\"" }))
                    .unwrap();
            let paths = paths.into_iter().map(String::from).collect();
            match request.context.remove("path") {
                None => request,
                Some(_) if sift => request.sifting(paths).unwrap(),
                Some(_) => request.for_paths(paths).unwrap(),
            }
        },
    )
}

#[derive(Debug, Default, PartialEq)]
struct Answer {
    allowed: bool,
    policies: BTreeSet<String>,
    withheld: Vec<String>,
    shadow: BTreeSet<String>,
}

/// The whole set, with no index. Site policies are left out only where the schema says that they have no say.
struct Stock<'a> {
    engine: &'a Engine,
    builtin: PolicySet,
    all: PolicySet,
    shadow: PolicySet,
}

impl<'a> Stock<'a> {
    fn new(engine: &'a Engine) -> Self {
        let set = |keep: fn(&Rule) -> bool| {
            PolicySet::from_policies(
                engine.rules().iter().filter(|rule| keep(rule)).map(|rule| rule.policy.clone()),
            )
            .unwrap()
        };
        Self {
            engine,
            builtin: set(|rule| !rule.site),
            all: set(|rule| !rule.shadow),
            shadow: set(|rule| rule.shadow),
        }
    }

    fn ask(&self, request: &Request, policies: &PolicySet) -> (bool, BTreeSet<String>) {
        let translator = self.engine.translator();
        let entities = translator.entities([&request.principal, &request.resource]).unwrap();
        let response =
            Authorizer::new().is_authorized(&translator.request(request, &[]).unwrap(), policies, &entities);
        let failed = response
            .diagnostics()
            .errors()
            .map(|AuthorizationError::PolicyEvaluationError(error)| error.policy_id());
        let mut named: BTreeSet<String> = failed.map(ToString::to_string).collect();
        let (permitted, sound) = (response.decision() == Decision::Allow, named.is_empty());
        if sound || !permitted {
            named.extend(response.diagnostics().reason().map(ToString::to_string));
        }
        (permitted && sound, named)
    }

    fn decide(&self, batch: &[Request], approve: bool) -> Answer {
        let mut answer = Answer { allowed: true, ..Answer::default() };
        for request in batch {
            for path in request.paths.iter().map(Some).chain(request.paths.is_empty().then_some(None)) {
                let mut single = request.clone();
                single.context.extend(path.map(|path| ("path".to_owned(), path.as_str().into())));
                if let Some(approved) = single.context.get_mut("approved").filter(|_| approve) {
                    *approved = true.into();
                }
                let site_binds = self.engine.site_binds(&request.action);
                if site_binds {
                    answer.shadow.extend(self.ask(&single, &self.shadow).1);
                }
                match self.ask(&single, if site_binds { &self.all } else { &self.builtin }) {
                    (true, policies) => answer.policies.extend(policies),
                    (false, _) if request.sift => answer.withheld.extend(path.cloned()),
                    (false, policies) => {
                        return Answer { policies, shadow: answer.shadow, ..Answer::default() };
                    }
                }
            }
        }
        answer
    }
}

#[test]
fn the_index_and_the_batch_shortcut_decide_as_the_whole_set_does() {
    let seen = RefCell::new(HashSet::new());
    let cases = (vec(site_policy(), 0..5), vec(vec(request(), 1..3), 12));
    let outcome = seeded(48).run(&cases, |(policies, batches)| {
        let text: String = policies
            .iter()
            .enumerate()
            .map(|(at, policy)| format!("@id(\"site-{at}\") {policy}\n"))
            .collect();
        let engine = BUILTIN.engine.with_site(&[Source::new("site.cedar", text)]).unwrap();
        let stock = Stock::new(&engine);
        for batch in batches {
            let (decision, expected) = (engine.decide(&batch), stock.decide(&batch, false));
            let would_ask = !expected.allowed && stock.decide(&batch, true).allowed;
            prop_assert_eq!(decision.verdict == Verdict::Ask, would_ask);
            seen.borrow_mut().insert((
                decision.verdict,
                decision.withheld.is_empty(),
                decision.errors.is_empty(),
            ));
            let actual = Answer {
                allowed: decision.verdict == Verdict::Allow,
                policies: decision.policies.into_iter().collect(),
                withheld: decision.withheld,
                shadow: decision.shadow.into_iter().collect(),
            };
            prop_assert_eq!(actual, expected);
        }
        Ok(())
    });
    outcome.unwrap();
    let (plain, withheld, failed) =
        ((Verdict::Allow, true, true), (Verdict::Allow, false, true), (Verdict::Deny, true, false));
    let wanted = [plain, withheld, failed, (Verdict::Ask, true, true), (Verdict::Deny, true, true)];
    assert!(wanted.iter().all(|kind| seen.borrow().contains(kind)), "{seen:?}");
}
