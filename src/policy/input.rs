//! A tool's arguments as `context.input`: its type from the tool's JSON Schema, and its value from a call.
//!
//! No value is rounded. One that Cedar cannot hold gets a stand-in and is named as inexact, and the engine lets no policy
//! read it. `cedar-policy-mcp-schema-generator` maps such schemas too, but is tied to another version of Cedar.

use std::collections::BTreeSet;

use serde_json::{Map, Number, Value, json};

use crate::base::text::{excerpt, folded};

/// What lies deeper, or comes after this many types, is one text.
const MAX_DEPTH: usize = 8;
const MAX_TYPES: usize = 2000;
const MAX_REFERENCES: usize = 16;
/// Above this, a server that reads numbers as doubles would get another one than was decided on.
const MAX_EXACT: u64 = (1 << 53) - 1;
/// The keys by which Cedar's JSON tells a record from other values.
const ESCAPES: [&str; 3] = ["__entity", "__extn", "__expr"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum InputType {
    Bool,
    Long,
    Decimal,
    /// A text as it is, and any other value as JSON.
    Text,
    Set(Box<InputType>),
    /// `is_open`: the schema admits more than `fields`.
    Record {
        fields: Vec<InputField>,
        is_open: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct InputField {
    name: String,
    shape: InputType,
    is_required: bool,
}

pub(crate) struct Input {
    pub value: Value,
    /// The names on the way to each value that `value` lacks or has only a stand-in for.
    pub inexact: BTreeSet<String>,
}

struct Reading<'a> {
    root: &'a Value,
    types_left: usize,
    /// The references that are being followed. One that leads back into itself is a text.
    within: Vec<&'a str>,
}

impl InputType {
    /// Always a record.
    pub fn of(schema: &Value) -> Self {
        match (Reading { root: schema, types_left: MAX_TYPES, within: Vec::new() }).read(schema, 0) {
            (record @ Self::Record { .. }, _) => record,
            _ => Self::Record { fields: Vec::new(), is_open: true },
        }
    }

    /// In the JSON form of a Cedar schema.
    pub(super) fn declared(&self) -> Value {
        match self {
            Self::Bool => json!({ "type": "Boolean" }),
            Self::Long => json!({ "type": "Long" }),
            Self::Decimal => json!({ "type": "Extension", "name": "decimal" }),
            Self::Text => json!({ "type": "String" }),
            Self::Set(item) => json!({ "type": "Set", "element": item.declared() }),
            Self::Record { fields, .. } => {
                let attribute = |field: &InputField| {
                    let mut declared = field.shape.declared();
                    declared["required"] = field.is_required.into();
                    (field.name.clone(), declared)
                };
                json!({ "type": "Record", "attributes": fields.iter().map(attribute).collect::<Map<_, _>>() })
            }
        }
    }

    /// Whether it has a value at this path of names.
    pub(super) fn has(&self, path: &[String]) -> bool {
        match (self, path) {
            (_, []) => true,
            (Self::Record { fields, .. }, [name, rest @ ..]) => {
                fields.iter().any(|field| field.name == *name && field.shape.has(rest))
            }
            _ => false,
        }
    }

    fn in_words(&self) -> &'static str {
        match self {
            Self::Bool => "true or false",
            Self::Long => "a whole number",
            Self::Decimal => "a number",
            Self::Text => "a text",
            Self::Set(_) => "a list",
            Self::Record { .. } => "an object",
        }
    }

    /// The error says which argument does not fit.
    pub fn input(&self, arguments: &Value) -> Result<Input, String> {
        if has_lost_digits(arguments) {
            return Err(
                "a number is too large to be passed on with all its digits; none may reach 2^64".to_owned()
            );
        }
        let mut inexact = BTreeSet::new();
        Ok(Input { value: self.fact(arguments, &mut vec!["input"], &mut inexact)?, inexact })
    }

    fn fact<'a>(
        &'a self,
        value: &Value,
        way: &mut Vec<&'a str>,
        inexact: &mut BTreeSet<String>,
    ) -> Result<Value, String> {
        let place = |way: &[&str]| way[1..].join(".");
        let mut exact_or = |exact: Option<Value>, stand_in: Value| {
            inexact.extend(way.iter().filter(|_| exact.is_none()).map(ToString::to_string));
            exact.unwrap_or(stand_in)
        };
        Ok(match (self, value) {
            (Self::Bool, Value::Bool(_)) | (Self::Text, Value::String(_)) => value.clone(),
            (Self::Text, other) => {
                let mut sorted = other.clone();
                sorted.sort_all_objects();
                sorted.to_string().into()
            }
            (Self::Long, Value::Number(number)) if number.is_f64() && whole(number).is_none() => {
                return Err(format!("`{}` must be a whole number, written without a point", place(way)));
            }
            (Self::Long, Value::Number(number)) => exact_or(whole(number).map(Value::from), 0.into()),
            (Self::Decimal, Value::Number(number)) => {
                let call = |text: &str| json!({ "__extn": { "fn": "decimal", "arg": text } });
                exact_or(decimal(number).as_deref().map(call), call("0.0"))
            }
            (Self::Set(item), Value::Array(items)) => {
                items.iter().map(|one| item.fact(one, way, inexact)).collect::<Result<_, _>>()?
            }
            (Self::Record { fields, is_open }, Value::Object(given)) => {
                for name in given.keys().filter(|name| fields.iter().all(|field| field.name != **name)) {
                    // Some servers take `Path` for `path`, and no rule on that would have seen it.
                    let is_a_twin = || fields.iter().any(|field| plain(&field.name) == plain(name));
                    if !is_open || is_a_twin() {
                        let names: Vec<&str> = fields.iter().map(|field| field.name.as_str()).collect();
                        return Err(format!(
                            "there is no argument {}, only [{}]",
                            excerpt(name),
                            names.join(", ")
                        ));
                    }
                    exact_or(None, Value::Null);
                }
                let mut record = Map::new();
                for InputField { name, shape, is_required } in fields {
                    if let Some(value) = given.get(name).filter(|value| *is_required || !value.is_null()) {
                        way.push(name);
                        record.insert(name.clone(), shape.fact(value, way, inexact)?);
                        way.pop();
                    }
                }
                record.into()
            }
            _ => return Err(format!("`{}` must be {}", place(way), self.in_words())),
        })
    }
}

impl<'a> Reading<'a> {
    /// Also says whether the value may be `null` besides.
    fn read(&mut self, schema: &'a Value, depth: usize) -> (InputType, bool) {
        self.types_left = self.types_left.saturating_sub(1);
        if depth > MAX_DEPTH || self.types_left == 0 {
            return (InputType::Text, false);
        }
        let listed = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        let (nulls, types): (Vec<_>, Vec<_>) =
            listed.iter().filter_map(Value::as_str).partition(|it| *it == "null");
        let shape = match types[..] {
            ["boolean"] => InputType::Bool,
            ["integer"] => InputType::Long,
            ["number"] => InputType::Decimal,
            ["array"] => InputType::Set(Box::new(match self.read(&schema["items"], depth + 1) {
                (item, false) if schema["prefixItems"].is_null() => item,
                _ => InputType::Text,
            })),
            ["object"] | [] if schema["properties"].is_object() => self.record(schema, depth),
            [] => return self.stood_for(schema, depth),
            _ => InputType::Text,
        };
        (shape, !nulls.is_empty())
    }

    /// A reference, or a choice between one type and `null`.
    fn stood_for(&mut self, schema: &'a Value, depth: usize) -> (InputType, bool) {
        if let Some(to) = schema["$ref"].as_str() {
            let named = to.strip_prefix('#').and_then(|to| self.root.pointer(to));
            let Some(named) =
                named.filter(|_| !self.within.contains(&to) && self.within.len() < MAX_REFERENCES)
            else {
                return (InputType::Text, false);
            };
            self.within.push(to);
            let read = self.read(named, depth);
            self.within.pop();
            return read;
        }
        let choices =
            ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
        let (nulls, others): (Vec<_>, Vec<_>) = choices.partition(|choice| choice["type"] == "null");
        let (shape, may_be_null) =
            if let [one] = others[..] { self.read(one, depth) } else { (InputType::Text, false) };
        (shape, may_be_null || !nulls.is_empty())
    }

    fn record(&mut self, schema: &'a Value, depth: usize) -> InputType {
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        let mut fields = Vec::new();
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            if ESCAPES.contains(&name.as_str()) {
                return InputType::Text;
            }
            let (shape, may_be_null) = self.read(property, depth + 1);
            let is_required = !may_be_null && required.iter().any(|it| it == name);
            fields.push(InputField { name: name.clone(), shape, is_required });
        }
        let admits_more =
            ["additionalProperties", "patternProperties", "anyOf", "oneOf", "allOf", "$ref", "if"];
        let is_open = admits_more.iter().any(|key| !matches!(schema[key], Value::Null | Value::Bool(false)));
        InputType::Record { fields, is_open }
    }
}

/// An integer that fits no 64 bits has been read as a double, and cannot be told from one.
fn has_lost_digits(value: &Value) -> bool {
    match value {
        Value::Number(number) => {
            number.is_f64()
                && number.as_f64().is_some_and(|it| it >= u64::MAX as f64 || it <= i64::MIN as f64)
        }
        Value::Array(items) => items.iter().any(has_lost_digits),
        Value::Object(fields) => fields.values().any(has_lost_digits),
        _ => false,
    }
}

fn plain(name: &str) -> String {
    folded(name).replace(['_', '-'], "")
}

fn whole(number: &Number) -> Option<i64> {
    let of_float = || number.as_f64().filter(|it| it.fract() == 0.0).map(|it| it as i64);
    number.as_i64().or_else(of_float).filter(|it| it.unsigned_abs() <= MAX_EXACT)
}

/// Cedar's decimal has four places. With fifteen digits in all, no two of them are one double.
fn decimal(number: &Number) -> Option<String> {
    let text = number.as_f64().filter(|it| it.abs() < 1e11)?.to_string();
    let (before, after) = text.split_once('.').unwrap_or((&text, "0"));
    (after.len() <= 4).then(|| format!("{before}.{after}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one(property: Value, value: Value) -> Result<(Value, bool), String> {
        let schema = json!({ "type": "object", "properties": { "a": property }, "$defs": { "n": { "type": "integer" } } });
        let Input { value, inexact } = InputType::of(&schema).input(&json!({ "a": value }))?;
        Ok((value["a"].clone(), inexact.is_empty()))
    }

    #[test]
    fn a_number_is_held_exactly_or_named_as_inexact() {
        let [integer, number] = ["integer", "number"].map(|it| json!({ "type": it }));
        let decimal = |text: &str| json!({ "__extn": { "fn": "decimal", "arg": text } });
        assert_eq!(one(integer.clone(), json!(5.0)), Ok((json!(5), true)));
        assert_eq!(one(number.clone(), json!(-12.3456)), Ok((decimal("-12.3456"), true)));
        assert_eq!(one(number.clone(), json!(100)), Ok((decimal("100.0"), true)));
        for (schema, value) in [
            (&number, json!(100.00001)),
            (&number, json!(1e-7)),
            (&number, json!(1e15)),
            (&integer, json!(1_u64 << 53)),
            (&integer, json!(u64::MAX)),
            (&integer, json!(i64::MIN)),
        ] {
            assert!(!one(schema.clone(), value.clone()).unwrap().1, "{value}");
        }
        assert!(one(json!({}), json!([1.2345678901234569e23])).is_err());
        assert!(one(integer, json!(1e25)).unwrap_err().contains("too large"));
    }

    #[test]
    fn null_is_absent_and_what_has_no_one_type_is_text() {
        let optional = json!({ "anyOf": [{ "$ref": "#/$defs/n" }, { "type": "null" }] });
        assert_eq!(one(optional.clone(), json!(7)), Ok((json!(7), true)));
        assert_eq!(one(optional, Value::Null), Ok((Value::Null, true)));
        let either = json!({ "type": ["string", "object"] });
        assert_eq!(one(either.clone(), json!("x")), Ok((json!("x"), true)));
        assert_eq!(one(either, json!({ "b": 1, "a": 2 })), Ok((json!(r#"{"a":2,"b":1}"#), true)));
        let posing = json!({ "type": "object", "properties": { "__entity": {} } });
        assert!(
            one(posing, json!({ "__entity": { "type": "Employee", "id": "ann" } })).unwrap().0.is_string()
        );
        assert!(one(json!({ "$ref": "#" }), json!({ "a": { "a": {} } })).is_ok());
    }

    #[test]
    fn an_argument_that_no_policy_could_see_passes_only_where_the_schema_invites_it() {
        let record = |more: Value| json!({ "properties": { "repo_path": {} }, "additionalProperties": more });
        assert!(one(record(Value::Null), json!({ "other": 1 })).unwrap_err().contains("repo_path"));
        assert_eq!(one(record(json!(true)), json!({ "other": 1 })), Ok((json!({}), false)));
        assert!(one(record(json!(true)), json!({ "RepoPath": 1 })).is_err());
    }
}

#[cfg(test)]
mod fuzzed {
    use cedar_policy::{Context, EntityUid, Schema};
    use proptest::collection::btree_map;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;
    use crate::base::cases;

    const NAME: &str = "a|b|c|A|__extn|__entity|type|id|if|界 \"";

    /// A schema, and a value that mostly fits it.
    fn schema_and_value() -> impl Strategy<Value = (Value, Value)> {
        let kinds = json!([
            ["boolean", true], ["integer", 7], ["integer", 1e15], ["integer", u64::MAX], ["number", -0.0], ["number", 0.00001],
            ["number", 99_999_999_999.999_9], ["string", "界"], ["string", {"__entity": {"type": "E", "id": "a"}}],
            [["integer", "null"], null], [["string", "array"], [1]], [7, 7], ["object", {}], ["array", []], ["integer", "7"],
        ]);
        let plain =
            select(kinds.as_array().unwrap().clone()).prop_map(|it| (json!({"type": it[0]}), it[1].clone()));
        let referring =
            "#|#/properties/a|#/properties/a/items|#/no|x".prop_map(|to| (json!({"$ref": to}), json!({})));
        prop_oneof![8 => plain, 1 => referring].prop_recursive(10, 20, 3, |inner| {
            prop_oneof![
                inner.clone().prop_map(|(item, value)| (
                    json!({"type": "array", "items": item}),
                    json!([value, value])
                )),
                inner.clone().prop_map(|(one, value)| (json!({"anyOf": [one, {"type": "null"}]}), value)),
                record(inner),
            ]
        })
    }

    fn record(field: impl Strategy<Value = (Value, Value)>) -> impl Strategy<Value = (Value, Value)> {
        (btree_map(NAME, (field, any::<bool>()), 0..4), any::<bool>()).prop_map(|(fields, is_open)| {
            let mut schema =
                json!({"type": "object", "properties": {}, "required": [], "additionalProperties": is_open});
            let mut given = json!({});
            for (name, ((property, value), is_required)) in fields {
                (schema["properties"][&name], given[&name]) = (property, value);
                schema["required"].as_array_mut().unwrap().extend(is_required.then(|| json!(name)));
            }
            (schema, given)
        })
    }

    proptest! {
        #![proptest_config(cases(200, 15_000))]

        #[test]
        fn any_schema_is_a_type_of_cedars_and_what_is_let_through_has_that_type(
            (schema, given) in record(schema_and_value()),
        ) {
            let shape = InputType::of(&schema);
            let context = json!({"type": "Record", "attributes": {"input": shape.declared()}});
            let applies = json!({"principalTypes": ["E"], "resourceTypes": ["E"], "context": context});
            let declared = json!({"": {"entityTypes": {"E": {}}, "actions": {"t": {"appliesTo": applies}}}});
            let (declared, action) = (Schema::from_json_value(declared).unwrap(), r#"Action::"t""#.parse::<EntityUid>().unwrap());
            // A reference can ask for more than is given. The call's own check by its schema refuses that.
            if let Some(input) = shape.input(&given).ok().filter(|_| !schema.to_string().contains("$ref")) {
                let context = Context::from_json_value(json!({"input": input.value}), Some((&declared, &action)));
                context.unwrap().validate(&declared, &action).unwrap();
            }
        }
    }
}
