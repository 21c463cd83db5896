//! Compares the Rust types of a request with the schema. Every `signatures!` calls this from a test.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde_json::{Value, json};

use super::kind::{Shape, Subject};
use crate::base::EmployeeName;
use crate::policy::{Builtin, Engine, EntityType, NoFacts, Reference, Signature, TheGateway};

static SUBJECT: LazyLock<Subject> = LazyLock::new(|| {
    Subject::new(&Builtin::embedded().schema, Arc::new(Engine::builtin().unwrap())).unwrap()
});

pub fn assert_fits_the_schema<P: EntityType + JsonSchema, R: EntityType + JsonSchema, C: JsonSchema>(
    signature: &Signature<P, R, C>,
) {
    assert_eq!(mismatches(signature), [""; 0], "{}", signature.name);
}

fn mismatches<P: EntityType + JsonSchema, R: EntityType + JsonSchema, C: JsonSchema>(
    signature: &Signature<P, R, C>,
) -> Vec<String> {
    let wanted = (signature.name, P::NAME, R::NAME);
    let kind =
        SUBJECT.kinds.iter().find(|kind| (&*kind.action, &*kind.principal(), &*kind.resource()) == wanted);
    let Some(kind) = kind else { return vec![format!("the schema has no {wanted:?}")] };
    let mut found = Vec::new();
    for (name, ours) in [("principal", shape::<P>()), ("resource", shape::<R>()), ("context", shape::<C>())] {
        compare(name, &ours, &kind.facts.field(&[name]).unwrap().shape, &mut found);
    }
    found
}

fn shape<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().for_serialize().with(|it| it.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().into()
}

fn compare(at: &str, ours: &Value, declared: &Shape, found: &mut Vec<String>) {
    let is = |kind: &str| ours["type"] == kind || ours["type"] == json!([kind, "null"]);
    let is_plain = ours["entity"].is_null() && ours["extension"].is_null();
    let fits = match declared {
        Shape::Bool => is("boolean"),
        Shape::Long => is("integer"),
        Shape::Text => is("string") && is_plain,
        Shape::Decimal => false,
        Shape::Address => ours["extension"] == "ipaddr",
        Shape::Entity { kind, members } => {
            let named = ours["members"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let named: BTreeSet<_> = named.collect();
            ours["entity"] == *kind
                && (named.is_empty() || named == members.iter().map(String::as_str).collect())
        }
        Shape::Set(item) => {
            compare(&format!("{at}[]"), &ours["items"], item, found);
            is("array")
        }
        Shape::Record(fields) => {
            let given = ours["properties"].as_object().cloned().unwrap_or_default();
            let undeclared = given.keys().filter(|name| fields.iter().all(|field| field.name != **name));
            found.extend(undeclared.map(|name| format!("{at}.{name} is not in the schema")));
            for field in fields {
                let at = format!("{at}.{}", field.name);
                match given.get(&field.name) {
                    None => found.push(format!("{at} is never given")),
                    Some(fact) if field.required && fact["type"].is_array() => {
                        found.push(format!("{at} may be absent"))
                    }
                    Some(fact) => compare(&at, fact, &field.shape, found),
                }
            }
            is("object") && is_plain
        }
    };
    found.extend((!fits).then(|| format!("{at} has another type")));
}

#[test]
fn every_kind_of_mismatch_is_found() {
    #[derive(Serialize, JsonSchema)]
    #[serde(rename_all = "camelCase")]
    struct Wrong {
        tool: i64,
        approved: Option<bool>,
        threat: Reference<EmployeeName>,
        hour: i64,
        week_day: i64,
    }
    #[derive(Serialize, JsonSchema)]
    struct Bare {}
    impl EntityType for Bare {
        const NAME: &'static str = "Employee";
    }
    let found = mismatches(&Signature::<Bare, TheGateway, Wrong>::declared("enumerate"));
    let (principal, context): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|it| it.starts_with("principal"));
    assert!(principal.contains(&"principal.shell is never given".to_owned()));
    let expected = [
        "context.weekDay is not in the schema",
        "context.approved may be absent",
        "context.threat has another type",
        "context.tool has another type",
        "context.weekday is never given",
    ];
    assert_eq!(context, expected);
    assert_eq!(mismatches(&Signature::<Bare, Bare, NoFacts>::declared("enumerate")).len(), 1);
}
