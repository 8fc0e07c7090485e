//! The parts of JSON Schema that each provider can hold a model to.

use std::collections::{BTreeMap, BTreeSet};

use onus_records::Adaptation;
use serde_json::{Map, Value};

/// Keywords that hold one schema or a list of them, and those that hold one for each name.
const NESTED: [&str; 4] = ["items", "anyOf", "allOf", "oneOf"];
const NAMED: [&str; 3] = ["properties", "$defs", "definitions"];

/// A schema with more targets of `$ref` than this is left for the provider to judge.
const MAX_REFERENCES: usize = 128;

/// What Anthropic enforces or ignores, besides the above and what has a rule of its own below.
const AT_ANTHROPIC: [&str; 14] = [
    "type",
    "required",
    "additionalProperties",
    "enum",
    "const",
    "$ref",
    "pattern",
    "default",
    "title",
    "description",
    "examples",
    "$schema",
    "$id",
    "$comment",
];
const FORMATS: [&str; 10] =
    ["date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"];
const NOT_STRICT_AT_OPENAI: [&str; 14] = [
    "allOf",
    "oneOf",
    "not",
    "if",
    "dependentRequired",
    "dependentSchemas",
    "patternProperties",
    "propertyNames",
    "minProperties",
    "maxProperties",
    "unevaluatedProperties",
    "uniqueItems",
    "contains",
    "prefixItems",
];

/// Whether OpenAI's strict mode takes `schema`: an object, whose objects are closed and require all their members.
pub(super) fn is_strict_at_openai(schema: &Value) -> bool {
    fn holds(schema: &Value) -> bool {
        let Value::Object(keywords) = schema else { return false };
        let is_required = |name: &String| {
            keywords
                .get("required")
                .and_then(Value::as_array)
                .is_some_and(|all| all.iter().any(|it| it == name))
        };
        let names = keywords.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::keys);
        let is_closed = keywords.get("additionalProperties").is_some_and(|more| more == false);
        let nested = NESTED.iter().filter_map(|it| keywords.get(*it));
        let nested = nested.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        let named = NAMED.iter().filter_map(|it| keywords.get(*it)?.as_object()).flat_map(Map::values);
        (!is_object(keywords) || is_closed && { names }.all(is_required))
            && ["type", "anyOf", "$ref"].iter().any(|it| keywords.contains_key(*it))
            && !NOT_STRICT_AT_OPENAI.iter().any(|it| keywords.contains_key(*it))
            && keywords.get("format").is_none_or(|it| it != "uri" && FORMATS.iter().any(|known| it == known))
            && nested.chain(named).all(holds)
    }

    schema.get("type").is_some_and(|kind| kind == "object") && holds(schema)
}

/// `schema` as Anthropic takes it. A constraint that it cannot enforce is told to the model instead, as its SDKs do.
pub(super) fn for_anthropic(schema: &Value) -> Result<(Value, BTreeSet<Adaptation>), &'static str> {
    if is_recursive(schema) {
        return Err("a schema that contains itself");
    }
    let (mut schema, mut adaptations) = (schema.clone(), BTreeSet::new());
    narrow(&mut schema, &mut adaptations).map(|()| (schema, adaptations))
}

fn narrow(schema: &mut Value, adaptations: &mut BTreeSet<Adaptation>) -> Result<(), &'static str> {
    let keywords = match schema {
        Value::Array(schemas) => return schemas.iter_mut().try_for_each(|it| narrow(it, adaptations)),
        Value::Object(keywords) => keywords,
        _ => return Ok(()),
    };
    if is_object(keywords) && keywords.get("additionalProperties").is_none_or(|more| more != false) {
        if keywords.contains_key("additionalProperties") || !keywords.contains_key("properties") {
            return Err("a schema with an object whose members are not listed");
        }
        keywords.insert("additionalProperties".to_owned(), false.into());
        adaptations.insert(Adaptation::SchemaClosed);
    }
    let mut told = Vec::new();
    if !keywords.contains_key("anyOf")
        && let Some(alternatives) = keywords.shift_remove("oneOf")
    {
        keywords.insert("anyOf".to_owned(), alternatives);
        told.push("exactly one alternative holds".to_owned());
    }
    keywords.retain(|name, value| {
        let is_taken = match name.as_str() {
            "format" => FORMATS.iter().any(|known| value == known),
            "minItems" => value == 0 || value == 1,
            "oneOf" => false,
            name => [&AT_ANTHROPIC[..], &NESTED, &NAMED].iter().any(|known| known.contains(&name)),
        };
        told.extend((!is_taken).then(|| format!("{name}: {value}")));
        is_taken
    });
    if !told.is_empty() {
        let own = keywords.get("description").and_then(Value::as_str).unwrap_or_default();
        let description = format!("{own}\n\n{{{}}}", told.join(", "));
        keywords.insert("description".to_owned(), description.trim_start().into());
        adaptations.insert(Adaptation::ConstraintsDescribed);
    }
    keywords.iter_mut().try_for_each(|(name, value)| match value {
        Value::Object(schemas) if NAMED.contains(&name.as_str()) => {
            schemas.values_mut().try_for_each(|it| narrow(it, adaptations))
        }
        _ if NESTED.contains(&name.as_str()) => narrow(value, adaptations),
        _ => Ok(()),
    })
}

/// Whether following `$ref`s can lead back to where it began.
fn is_recursive(root: &Value) -> bool {
    fn references<'s>(schema: &'s Value, found: &mut BTreeSet<&'s str>) {
        match schema {
            Value::Array(items) => items.iter().for_each(|it| references(it, found)),
            Value::Object(members) => {
                found.extend(members.get("$ref").and_then(|it| it.as_str()?.strip_prefix('#')));
                members.values().for_each(|it| references(it, found));
            }
            _ => {}
        }
    }
    let within = |schema| {
        let mut found = BTreeSet::new();
        references(schema, &mut found);
        found
    };
    let targets = within(root);
    if targets.len() > MAX_REFERENCES {
        return false;
    }
    let mut left: BTreeMap<_, _> =
        targets.into_iter().filter_map(|it| Some((it, within(root.pointer(it)?)))).collect();
    while let Some(&leaf) =
        left.iter().find(|(_, to)| !to.iter().any(|it| left.contains_key(it))).map(|it| it.0)
    {
        left.remove(leaf);
    }
    !left.is_empty()
}

fn is_object(keywords: &Map<String, Value>) -> bool {
    let kinds = keywords.get("type").map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    keywords.contains_key("properties")
        || kinds.is_some_and(|kinds| kinds.iter().any(|kind| kind == "object"))
}
