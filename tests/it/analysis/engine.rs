//! The engine's index, its one evaluation for a batch of paths and its memory of the last allowed request decide
//! exactly as stock Cedar does when it is given every policy and every path, afresh each time.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::slice;

use cedar_policy::{AuthorizationError, Authorizer, Decision, PolicySet};
use cedarchest::policy::{Code, Engine, Request, Rule, Source, Verdict};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use serde_json::{Value, json};

use super::{BUILTIN, matrix_rows, seeded};

const PATHS: [&str; 4] = ["a.md", "drafts/a.md", "drafts/b.md", "筆記.md"];
/// One has an employee's name.
const TEAMS: [&str; 3] = ["ann", "finance", "sales"];

fn in_teams(request: Request, teams: &[&str]) -> Request {
    let mut whole = json!(request);
    if whole["principal"]["type"] == "Employee" {
        whole["principal"]["parents"] = teams.iter().map(|id| json!({ "type": "Team", "id": id })).collect();
    }
    serde_json::from_value(whole).unwrap()
}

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
            r#"principal in Team::"finance""#,
            r#"principal in Team::"sales""#,
            r#"principal is Employee in Team::"finance""#,
            r#"principal in Team::"ann""#,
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
            r#"!(principal in Team::"sales")"#,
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

fn allowed() -> impl Iterator<Item = Request> {
    matrix_rows().filter(|row| row.verdict == Verdict::Allow).flat_map(|row| row.requests.clone())
}

/// The matrix's requests, those with a path more often, by either employee, in any teams and over several paths.
fn request() -> impl Strategy<Value = Request> {
    let with_path: Vec<Request> = allowed().filter(|request| request.context.contains_key("path")).collect();
    let all: Vec<Request> = matrix_rows().flat_map(|row| row.requests.clone()).collect();
    let base = prop_oneof![2 => select(with_path), 1 => select(all)];
    (base, any::<bool>(), subsequence(&PATHS[..], 1..=4), any::<bool>(), subsequence(&TEAMS[..], 0..=3))
        .prop_map(|(base, as_bob, paths, sift, teams)| {
            let json = serde_json::to_string(&in_teams(base, &teams)).unwrap();
            let mut request: Request =
                serde_json::from_str(&json.replace("\"ann\"", if as_bob { "\"bob\"" } else { "\"ann\"" }))
                    .unwrap();
            let paths = paths.into_iter().map(String::from).collect();
            match request.context.remove("path") {
                None => request,
                Some(_) if sift => request.sifting(paths).unwrap(),
                Some(_) => request.for_paths(paths).unwrap(),
            }
        })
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
        let entities = translator.entities(&request.action, [&request.principal, &request.resource]).unwrap();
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

    /// The answer, and whether it is a refusal for want of a yes.
    fn decide(&self, batch: &[Request], approve: bool) -> (Answer, bool) {
        let mut answer = Answer { allowed: true, ..Answer::default() };
        for request in batch {
            for path in request.paths.iter().map(Some).chain(request.paths.is_empty().then_some(None)) {
                let mut single = request.clone();
                single.context.extend(path.map(|path| ("path".to_owned(), path.as_str().into())));
                if let Some((path, above)) = path.zip(single.context.get_mut("pathAndAbove")) {
                    *above = json!(std::path::Path::new(path).ancestors().collect::<Vec<_>>());
                }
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
                        let asks = |id: &String| self.engine.rule(id).unwrap().code == Code::ApprovalRequired;
                        // By the schema, a server's tool that nothing permits is a question too.
                        let wants_a_yes = policies.iter().all(asks)
                            && (!policies.is_empty() || request.action == "call_tool");
                        let refusal = Answer { policies, shadow: answer.shadow, ..Answer::default() };
                        return (refusal, wants_a_yes);
                    }
                }
            }
        }
        (answer, false)
    }
}

impl Stock<'_> {
    /// Puts `batch` to the engine the way the gateway does, and demands the whole set's answer.
    #[track_caller]
    fn assert_agrees(&self, batch: &[Request]) -> cedarchest::policy::Decision {
        let (decision, (now, wants_a_yes), (approved, still_wants_one)) =
            (self.engine.decide_or_recall(batch), self.decide(batch, false), self.decide(batch, true));
        let is_asked = !now.allowed && approved.allowed;
        // A wish for a yes gives way to what would refuse the batch even then.
        let has_several = batch.len() > 1 || batch[0].paths.len() > 1;
        let gives_way = has_several && !approved.allowed && wants_a_yes && !still_wants_one;
        let expected = if gives_way { approved } else { now };
        let actual = Answer {
            allowed: decision.refusal().is_none(),
            policies: decision.policies.iter().cloned().collect(),
            withheld: decision.withheld.clone(),
            shadow: decision.shadow.iter().cloned().collect(),
        };
        assert_eq!(actual, expected, "{batch:?}");
        assert_eq!(decision.verdict == Verdict::Ask, is_asked);
        decision
    }
}

fn with_site(policies: &[String]) -> Engine {
    let named = policies.iter().enumerate().map(|(at, policy)| format!("@id(\"site-{at}\") {policy}\n"));
    BUILTIN.engine.with_site(&[Source::new("site.cedar", named.collect::<String>())]).unwrap()
}

#[test]
fn the_index_and_the_batch_shortcut_decide_as_the_whole_set_does() {
    let (seen, by_a_team) = (RefCell::new(HashSet::new()), Cell::new(false));
    let cases = (vec(site_policy(), 0..5), vec(vec(request(), 1..3), 12));
    let outcome = seeded(48).run(&cases, |(policies, batches)| {
        let engine = with_site(&policies);
        let stock = Stock::new(&engine);
        for decision in batches.iter().map(|batch| stock.assert_agrees(batch)) {
            let is_a_teams = |id: &String| {
                let policy = id.strip_prefix("site-").map(|at| &policies[at.parse::<usize>().unwrap()]);
                policy.is_some_and(|policy| policy.split_once(" when ").unwrap().0.contains("Team::"))
            };
            by_a_team.set(
                by_a_team.get()
                    || (decision.verdict == Verdict::Deny && decision.policies.iter().any(is_a_teams)),
            );
            seen.borrow_mut().insert((
                decision.verdict,
                decision.withheld.is_empty(),
                decision.errors.is_empty(),
            ));
        }
        Ok(())
    });
    outcome.unwrap();
    let (plain, withheld, failed) =
        ((Verdict::Allow, true, true), (Verdict::Allow, false, true), (Verdict::Deny, true, false));
    let wanted = [plain, withheld, failed, (Verdict::Ask, true, true), (Verdict::Deny, true, true)];
    assert!(wanted.iter().all(|kind| seen.borrow().contains(kind)), "{seen:?}");
    assert!(by_a_team.get());
}

#[test]
fn a_tool_that_nothing_permits_gives_way_to_a_later_refusal() {
    let engine = with_site(&[]);
    let one = |action: &str, policies: &[&str], verdict: Verdict| {
        let fits = |request: &&Request| {
            let decision = engine.decide(slice::from_ref(request));
            request.action == action && decision.verdict == verdict && decision.policies == policies
        };
        matrix_rows().flat_map(|row| &row.requests).find(fits).unwrap().clone()
    };
    let batch = [one("call_tool", &[], Verdict::Ask), one("create", &["workspace-limit"], Verdict::Deny)];
    let decision = Stock::new(&engine).assert_agrees(&batch);
    assert_eq!((decision.verdict, decision.policies), (Verdict::Deny, vec!["workspace-limit".to_owned()]));
}

/// Each fact of a request, by its JSON pointer. The ids of the principal and the resource are among them.
fn facts(value: &Value, pointer: String) -> Vec<(String, Value)> {
    match value.as_object().filter(|fields| !fields.keys().any(|key| key.starts_with("__"))) {
        Some(fields) => {
            fields.iter().flat_map(|(name, field)| facts(field, format!("{pointer}/{name}"))).collect()
        }
        None => vec![(pointer, value.clone())],
    }
}

/// The requests that differ from `request` in one fact, by that fact. Entities and sets take the values that
/// they have elsewhere in the matrix.
fn neighbours(request: &Request) -> Vec<(String, Request)> {
    let whole = json!(request);
    let akin = matrix_rows().flat_map(|row| &row.requests).filter(|other| other.action == request.action);
    let mut elsewhere: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for (pointer, value) in akin.flat_map(|other| facts(&json!(other), String::new())) {
        let values = elsewhere.entry(pointer).or_default();
        values.extend((!values.contains(&value)).then_some(value));
    }
    let mut neighbours = vec![("/principal/parents".to_owned(), in_teams(request.clone(), &TEAMS))];
    for (pointer, value) in facts(&whole, String::new()) {
        let others = match &value {
            _ if pointer == "/action" || pointer.ends_with("/type") => Vec::new(),
            _ if pointer == "/context/path" => PATHS.map(Value::from).into(),
            Value::Bool(flag) => vec![json!(!flag)],
            Value::Number(_) => vec![json!(0), json!(5000)],
            Value::String(_) => vec![json!("bob")],
            _ => elsewhere[&pointer].clone(),
        };
        for other in others.into_iter().filter(|other| *other != value) {
            let mut changed = whole.clone();
            *changed.pointer_mut(&pointer).unwrap() = other;
            neighbours.push((pointer.clone(), serde_json::from_value(changed).unwrap()));
        }
    }
    neighbours
}

#[test]
fn a_repeat_that_differs_in_one_fact_or_only_in_its_path_is_decided_as_the_whole_set_does() {
    let turned = RefCell::new(BTreeSet::new());
    let with_path: Vec<Request> = allowed().filter(|request| request.context.contains_key("path")).collect();
    let base = prop_oneof![2 => select(with_path), 1 => select(allowed().collect::<Vec<_>>())];
    let cases = (vec(site_policy(), 0..3), vec((base, vec(any::<Index>(), 4)), 3));
    let outcome = seeded(48).run(&cases, |(policies, visits)| {
        let engine = with_site(&policies);
        let stock = Stock::new(&engine);
        for (request, picks) in visits {
            let neighbours = neighbours(&request);
            let always = neighbours.iter().filter(|(fact, _)| {
                ["/context/path", "/resource/id", "/principal/parents"].contains(&&**fact)
            });
            for (fact, neighbour) in picks.iter().map(|pick| pick.get(&neighbours)).chain(always) {
                let [first, second, again] =
                    [&request, neighbour, neighbour].map(|one| stock.assert_agrees(slice::from_ref(one)));
                assert_eq!(second, again);
                if first.verdict == Verdict::Allow && second.verdict != Verdict::Allow {
                    turned.borrow_mut().insert(fact.clone());
                }
            }
        }
        Ok(())
    });
    outcome.unwrap();
    // In each of these a refusal came right after an allow that a careless memory would have repeated.
    for part in [
        "/principal/id",
        "/principal/attrs",
        "/principal/parents",
        "/resource/id",
        "/resource/attrs",
        "/context/threat",
        "/context/path",
    ] {
        assert!(turned.borrow().iter().any(|fact| fact.starts_with(part)), "{part}: {turned:?}");
    }
}

#[test]
fn a_path_that_no_policy_looks_at_still_has_to_fit_the_schema() {
    let (engine, read) = (with_site(&[]), allowed().find(|request| request.action == "read").unwrap());
    let (mut numeric, mut pathless) = (read.clone(), read.clone());
    numeric.context["path"] = json!(7);
    pathless.context.remove("path");
    for unfit in [numeric, pathless] {
        assert!(engine.decide_or_recall(std::slice::from_ref(&read)).refusal().is_none());
        assert_eq!(engine.decide_or_recall(&[unfit]).refusal().unwrap().code, Code::Internal);
    }
}
