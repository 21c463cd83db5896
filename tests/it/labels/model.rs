//! Proofs cover a rule and not the bookkeeping, so seeded runs drive the real gateway beside a model of the flows.
//! Each employee's and each file's labels must be just the model's: none missing, and none to spare.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::json;

use super::{Desk, Office, STAYS_INSIDE};
use crate::shell::rig::Shell;
use crate::support::{count, rounds};

type Labels = BTreeSet<String>;
/// The labels of each file that there is.
type Files = BTreeMap<String, Labels>;

const NAMES: [&str; 3] = ["ann", "bob", "cy"];
/// Which root each has.
const ROOTS: [usize; 3] = [0, 0, 1];
const PATHS: [&str; 6] = ["payroll/june.csv", "notes/plan.md", "hr/a.md", "notes/b.md", "c.md", "d.md"];
const POLICY: &str = r#"
@id("pay") @label("confidential") permit (principal, action == Action::"read", resource) when { context.path like "payroll/*" };
@id("hr") @label("hr") permit (principal, action == Action::"read", resource) when { context.path like "hr/*" };
"#;

#[derive(Default)]
struct Model {
    employees: [Labels; 3],
    /// Each employee's workspace, at each revision since it was shared.
    workspaces: [Vec<Files>; 3],
    roots: [Files; 2],
}

impl Model {
    fn now(&self, owner: usize) -> Files {
        self.workspaces[owner].last().cloned().unwrap()
    }

    fn sees(&mut self, who: usize, path: &str, carried: &Labels) {
        let given = [("payroll/", "confidential"), ("hr/", "hr")]
            .into_iter()
            .filter(|(folder, _)| path.starts_with(folder));
        self.employees[who].extend(given.map(|(_, label)| label.to_owned()).chain(carried.clone()));
    }

    fn runs(&mut self, who: usize) {
        self.employees[who].extend(self.roots[ROOTS[who]].values().flatten().cloned());
    }

    /// `also` is what the file brings back.
    fn writes(&mut self, who: usize, mut files: Files, path: &str, also: Labels) {
        files.insert(path.to_owned(), &self.employees[who] | &also);
        self.workspaces[who].push(files);
    }
}

/// The revision at which each workspace was shared.
const FIRST: usize = 2;

fn step(rng: &mut TestRng, office: &mut Office, desks: &mut [Desk], model: &mut Model, text: &str) -> String {
    let (who, owner, path) =
        (rng.random_range(0..3), rng.random_range(0..3), PATHS[rng.random_range(0..PATHS.len())]);
    let (id, name, file) = (desks[owner].id.clone(), NAMES[who], format!("f{}", rng.random_range(0..3)));
    let (desk, own, root) = (&mut desks[who], model.now(who), ROOTS[who]);
    let act = rng.random_range(0..16);
    match act {
        0 | 1 => {
            let at = rng.random_range(0..model.workspaces[owner].len());
            if let Some(carried) = model.workspaces[owner][at].get(path).cloned() {
                desk.does("read", json!({"workspace_id": id, "path": path, "revision": at + FIRST}));
                model.sees(who, path, &carried);
            }
        }
        2 => {
            desk.does("search", json!({"workspace_id": id, "query": ".", "regex": true, "prefix": path}));
            model.now(owner).get(path).inspect(|carried| model.sees(who, path, carried));
        }
        3 | 4 => {
            desk.write(path, text);
            model.writes(who, own, path, Labels::new());
        }
        5 => {
            let (to, mut files) = (PATHS.iter().find(|it| !own.contains_key(**it)), own.clone());
            if let Some((carried, to)) = files.remove(path).zip(to) {
                desk.does("move", json!({"from": path, "to": to}));
                model.sees(who, path, &carried);
                model.writes(who, files, to, Labels::new());
            }
        }
        6 => {
            let at = rng.random_range(0..model.workspaces[who].len());
            if let Some(then) = model.workspaces[who][at].get(path).cloned() {
                match desk.does("restore", json!({"revision": at + FIRST, "path": path}))["files_changed"]
                    .as_i64()
                {
                    Some(0) => model.workspaces[who].push(own),
                    _ => model.writes(who, own, path, then),
                }
            }
        }
        7 => {
            desk.client.succeeds(&format!("echo {text} > {file}"));
            model.runs(who);
            model.roots[root].entry(file).or_default().extend(model.employees[who].clone());
        }
        8 => {
            desk.client.succeeds(&format!("rm -f {file}"));
            model.runs(who);
            model.roots[root].remove(&file);
        }
        9 => {
            if let Some(carried) = model.roots[root].get(&file).cloned() {
                desk.does("import", json!({"file_path": file, "path": format!("{text}.md")}));
                model.employees[who].extend(carried);
                model.writes(who, own, &format!("{text}.md"), Labels::new());
            }
        }
        10 => {
            if let Some(carried) =
                model.now(owner).get(path).filter(|_| !model.roots[root].contains_key(&file))
            {
                desk.does("export", json!({"workspace_id": id, "path": path, "file_path": text}));
                model.sees(who, path, carried);
                desk.client.succeeds(&format!("mv {text} {file}"));
                model.runs(who);
                model.roots[root].insert(file, model.employees[who].clone());
            }
        }
        11 => {
            let reaches = office.reaches(&mut desk.client);
            model.runs(who);
            assert_eq!(reaches, !model.employees[who].contains("confidential"));
        }
        12 if rng.random_range(0..4) == 0 => {
            office.crash();
            for (desk, name) in desks.iter_mut().zip(NAMES) {
                desk.client = office.client(name);
                desk.client.ok("computer_session_start", json!({"workspace": desk.id}));
            }
        }
        _ => {
            let folders = act == 15;
            office.ada.ok("employees.clear_labels", json!({"name": name, "folders": folders}));
            model.employees[who].clear();
            model.roots[root].values_mut().filter(|_| folders).for_each(Labels::clear);
        }
    }
    format!("{name} does {act} with {path} of {}", NAMES[owner])
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_gateway_keeps_just_the_labels_that_the_model_does() {
    let seeds = rounds(2_u8, 40);
    for seed in 0..seeds {
        let (mut rng, mut office) = (
            TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]),
            Office::new(&format!("{POLICY}{STAYS_INSIDE}")),
        );
        office.employ("bob", "ann", "");
        let (mut desks, mut model) = (NAMES.map(|name| office.desk(name)), Model::default());
        for (owner, desk) in desks.iter().enumerate() {
            NAMES.iter().filter(|name| **name != NAMES[owner]).for_each(|name| office.share(&desk.id, name));
            model.workspaces[owner]
                .push(PATHS[..2].iter().map(|path| ((*path).to_owned(), Labels::new())).collect());
        }
        for round in 0..200 {
            let done = step(&mut rng, &mut office, &mut desks, &mut model, &format!("t{round}"));
            for (who, name) in NAMES.iter().enumerate() {
                assert_eq!(
                    Labels::from_iter(office.labels(name)),
                    model.employees[who],
                    "{name}: seed {seed}, round {round}: {done}"
                );
                let listed = desks[who].does("list", json!({}));
                let files = listed["workspaces"][0]["files"].as_array().unwrap().iter();
                let files: Files = files
                    .map(|it| serde_json::from_value(json!([it["path"], it["labels"]])).unwrap())
                    .collect();
                assert_eq!(files, model.now(who), "{name}'s files: seed {seed}, round {round}: {done}");
            }
        }
    }
    count(format_args!("{} steps", usize::from(seeds) * 200));
}
