//! The policies with their hits, and the explanation of one decision.

use std::collections::BTreeMap;

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use crate::analysis::Question;
use crate::audit::{Filter, Log};
use crate::base::Refusal;
use crate::dashboard::paging::Paged;
use crate::dashboard::visit::{PageResult, Visit};
use crate::oversight::Logbook;

const MAX_WARNINGS: usize = 50;

/// How often a policy decided, and how often it would have if it were not a shadow.
#[derive(Default, Serialize)]
struct Hits {
    decided: u64,
    shadowed: u64,
    /// Those of `shadowed` that were allowed: what a shadow `forbid` would have stopped.
    shadowed_allowed: u64,
}

pub(super) fn policies(visit: &Visit) -> PageResult {
    let Visit { gateway, operator, query, reader, .. } = visit;
    let (listing, warnings) = gateway.oversight.policies(operator, reader.language)?;
    let wanted = query.text("q").trim().to_lowercase();
    let mut rows: Vec<_> =
        listing.policies.iter().filter(|it| it.source.to_lowercase().contains(&wanted)).collect();
    rows.sort_by_key(|policy| (&policy.file, policy.line));
    // A site may have thousands. The built-in ones are few enough to show whole.
    let (site, builtin): (Vec<_>, Vec<_>) = rows.into_iter().partition(|policy| policy.origin == "site");
    let explained =
        question(visit)?.map(|question| gateway.oversight.explain(operator, &question, reader.language));
    let values = context! {
        page => Serde(Paged::of(&site, query.parse("page")?)),
        builtin => Serde(builtin.chunk_by(|a, b| a.file == b.file).collect::<Vec<_>>()),
        chosen => Serde(listing.policies.iter().find(|policy| policy.id == query.text("id"))),
        site_error => listing.site_error.as_deref(),
        warnings => Serde(&warnings[..warnings.len().min(MAX_WARNINGS)]),
        warning_count => warnings.len(),
        hits => Serde(hits(&gateway.oversight.logbook(operator)?)?),
        explanation => Serde(explained.as_ref().and_then(|explained| explained.as_ref().ok())),
        problem => explained.and_then(Result::err).map(|refusal| reader.wording(&refusal)),
    };
    visit.show("policies.html", values)
}

fn hits(logbook: &Logbook) -> Result<BTreeMap<String, Hits>, Refusal> {
    let mut all: BTreeMap<String, Hits> = BTreeMap::new();
    logbook.count(Log::Decisions, &Filter { routine: true, ..Filter::default() }, |_, gist, sums| {
        let decided = gist.policies.iter().filter(|_| gist.verdict.is_some());
        decided.for_each(|id| all.entry(id.clone()).or_default().decided += sums.rows);
        for id in &gist.shadow {
            let hits = all.entry(id.clone()).or_default();
            hits.shadowed += sums.rows;
            hits.shadowed_allowed += if gist.is_refused { 0 } else { sums.rows };
        }
    })?;
    Ok(all)
}

fn question(visit: &Visit) -> Result<Option<Question>, Refusal> {
    let query = &visit.query;
    if let Some(id) = query.parse("decision")? {
        return Ok(Some(Question::Logged { id }));
    }
    let (workspace, path) = (query.parse("workspace")?, query.parse("path")?);
    let action = query.text("action").to_owned();
    Ok(query.parse("agent")?.map(|agent| Question::Live { agent, action, workspace, path }))
}
