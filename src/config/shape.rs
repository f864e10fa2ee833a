//! Checks keys and types against the schema. Serde would stop at the first mistake; this finds them all.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::Value as Schema;
use toml::Value;

use super::mistake::{Key, Mistakes};
use super::written;
use crate::text::nearest;

pub fn schema() -> Schema {
    // TOML has no null, and an absent key's meaning is in its description.
    let without_nulls = RecursiveTransform(|schema: &mut schemars::Schema| {
        schema.remove("default");
        schema.remove("format");
        if let Some(Schema::Array(types)) = schema.get_mut("type") {
            types.retain(|name| name != "null");
            if let [only] = types.as_slice() {
                let only = only.clone();
                schema.insert("type".into(), only);
            }
        }
    });
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.with_transform(without_nulls).into_generator().into_root_schema_for::<written::File>().to_value()
}

pub fn allows(schema: &Schema, type_name: &str) -> bool {
    schema["type"] == type_name
        || schema["type"].as_array().is_some_and(|names| names.iter().any(|n| n == type_name))
}

pub fn property<'a>(schema: &'a Schema, name: &str) -> Option<&'a Schema> {
    schema["properties"].get(name).or(Some(&schema["additionalProperties"]).filter(|any| any.is_object()))
}

/// Reports and removes what does not fit, so that the rest can be validated. False if `value` itself does not fit.
pub fn check(value: &mut Value, schema: &Schema, key: &Key, mistakes: &mut Mistakes) -> bool {
    let (type_name, found) = match value {
        Value::String(_) => ("string", "a string"),
        Value::Integer(_) => ("integer", "a number"),
        Value::Float(_) => ("number", "a fraction"),
        Value::Boolean(_) => ("boolean", "true or false"),
        Value::Datetime(_) => ("date", "a date"),
        Value::Array(_) => ("array", "a list"),
        Value::Table(_) => ("object", "a table"),
    };
    if !allows(schema, type_name) {
        let (wanted, remedy) = expectation(schema, key);
        mistakes.add(key, format!("`{key}` must be {wanted}, not {found}"), remedy);
        return false;
    }
    match value {
        Value::String(text) => check_choice(text, schema, key, mistakes),
        Value::Integer(number) => {
            let range = schema["minimum"].as_i64().unwrap_or(i64::MIN)
                ..=schema["maximum"].as_i64().unwrap_or(i64::MAX);
            if !range.contains(number) {
                let remedy = format!("write a number from {} to {}", range.start(), range.end());
                mistakes.add(key, format!("`{key}` is out of range"), remedy);
            }
            range.contains(number)
        }
        Value::Array(items) => {
            let fits = items
                .iter_mut()
                .enumerate()
                .map(|(i, item)| check(item, &schema["items"], &key.item(i), mistakes));
            fits.filter(|fits| !fits).count() == 0
        }
        Value::Table(table) => {
            table.retain(|name, value| match property(schema, name) {
                Some(schema) => check(value, schema, &key.field(name), mistakes),
                None => {
                    report_unknown(name, schema, key, mistakes);
                    false
                }
            });
            true
        }
        _ => true,
    }
}

fn check_choice(text: &str, schema: &Schema, key: &Key, mistakes: &mut Mistakes) -> bool {
    let choices: Vec<_> =
        schema["enum"].as_array().into_iter().flatten().filter_map(Schema::as_str).collect();
    let fits = choices.is_empty() || choices.contains(&text);
    if !fits {
        mistakes.add(
            key,
            format!("`{key}` cannot be {text:?}"),
            format!("write one of \"{}\"", choices.join("\", \"")),
        );
    }
    fits
}

fn expectation(schema: &Schema, key: &Key) -> (&'static str, String) {
    let name = key.last_field();
    if allows(schema, "string") {
        let example = if matches!(name, "refresh" | "max_stale") { "5m" } else { "…" };
        ("a string", format!("put it in quotes, as in {name} = \"{example}\""))
    } else if allows(schema, "integer") {
        ("a whole number", format!("write it without quotes, as in {name} = 60"))
    } else if allows(schema, "boolean") {
        ("true or false", format!("write it without quotes, as in {name} = true"))
    } else if allows(schema, "object") {
        ("a table", format!("write [{key}] above its keys, or {name} = {{ … }}"))
    } else if allows(&schema["items"], "object") {
        ("a list of tables", format!("write [[{key}]], with two brackets, above each entry"))
    } else {
        ("a list", format!("put it in brackets, as in {name} = [\"…\"]"))
    }
}

pub fn report_unknown(name: &str, table: &Schema, key: &Key, mistakes: &mut Mistakes) {
    let known = table["properties"].as_object().into_iter().flatten().map(|(known, _)| known.as_str());
    // Likeness is a poor guide for a name as short as `ulr`.
    let one_slip_away = known.clone().find(|known| strsim::damerau_levenshtein(name, known) == 1);
    let Some(hint) = one_slip_away.or_else(|| nearest(name, known.clone(), 1).pop()) else {
        return mistakes.add(key, format!("`{key}` has no keys below it"), "give it one value");
    };
    let root = schema();
    let homes = root["properties"].as_object().into_iter().flatten().filter_map(|(home, schema)| {
        let in_table = schema["properties"].get(name).map(|_| format!("[{home}]"));
        in_table.or(schema["items"]["properties"].get(name).map(|_| format!("[[{home}]]")))
    });
    let homes: Vec<_> = homes.collect();
    let remedy = if !homes.is_empty() {
        format!("it belongs under {}; the nearest key here is `{hint}`", homes.join(" or "))
    } else if strsim::jaro_winkler(&name.to_lowercase(), hint) > 0.75 || one_slip_away.is_some() {
        mistakes.excuse(key.field(hint));
        format!("did you mean `{hint}`?")
    } else {
        format!("the nearest is `{hint}`; the keys here are {}", known.collect::<Vec<_>>().join(", "))
    };
    mistakes.add_at_name(&key.field(name), format!("unknown key `{}`", key.field(name)), remedy);
}
