//! Reads who someone is, and their groups, from a token's claims.

use std::collections::HashSet;
use std::sync::Mutex;

use serde_json::Value;

use crate::blocking::lock;
use crate::text::one_line;

/// An issuer can hand out any number of groups, and the log must not fill with them.
const WARNINGS: usize = 20;
const NAME_CHARS: usize = 100;

pub fn subject(claims: &Value) -> Option<&str> {
    first_text(claims, &["sub", "client_id"])
}

/// What to call the person on a page.
pub fn name(claims: &Value) -> Option<String> {
    first_text(claims, &["name", "preferred_username", "email"]).map(|name| one_line(name, NAME_CHARS))
}

fn first_text<'a>(claims: &'a Value, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|&name| claims[name].as_str().filter(|text| !text.is_empty()))
}

/// Reads the groups in tokens, and warns of the usual reasons why they then match no `allow`.
pub struct GroupReader {
    pub claim: String,
    /// Every group that an `allow` names.
    pub allowed: HashSet<String>,
    /// What has been logged under this config. The lock is taken only for a token that has something wrong.
    warned: Mutex<HashSet<String>>,
}

impl GroupReader {
    pub fn new(claim: String, allowed: HashSet<String>) -> Self {
        Self { claim, allowed, warned: Mutex::default() }
    }

    pub fn has_claim(&self, claims: &Value) -> bool {
        !claim(claims, &self.claim).is_null()
    }

    pub fn read(&self, claims: &Value) -> Vec<String> {
        let groups = groups(claims, &self.claim);
        if let Some(warning) = self.warning(claims, &groups) {
            let mut warned = lock(&self.warned);
            if warned.len() < WARNINGS && warned.insert(warning.clone()) {
                tracing::warn!(
                    "{warning} (first seen for {})",
                    one_line(subject(claims).unwrap_or("?"), 255)
                );
            }
        }
        groups
    }

    fn warning(&self, claims: &Value, groups: &[String]) -> Option<String> {
        let name = &self.claim;
        if self.allowed.is_empty() {
            return None;
        }
        // Entra ID leaves the groups out past 200, and points to its own API instead.
        if groups.is_empty() && (!claims["_claim_names"][name].is_null() || !claims["hasgroups"].is_null()) {
            return Some(format!(
                "a token's `{name}` claim overflowed: its holder is in too many groups, so the issuer sent none and \
                they see no site that has an `allow`; have the issuer send only this application's groups, or roles"
            ));
        }
        if !self.has_claim(claims) {
            return Some(format!(
                "a token's `{name}` claim is missing, so its holder sees no site that has an `allow`; unless \
                they are in no group, have the issuer add it, or set auth.oauth.groups_claim"
            ));
        }
        let unmatched = || groups.iter().filter(|group| !self.allowed.contains(*group));
        let in_other_case =
            |group: &String| self.allowed.iter().find(|allowed| allowed.eq_ignore_ascii_case(group));
        if let Some((group, allowed)) = unmatched().find_map(|group| Some((group, in_other_case(group)?))) {
            return Some(format!(
                "a token's group `{group}` does not match `{allowed}` in `allow`, since case counts"
            ));
        }
        // Keycloak writes groups as paths unless it is told not to.
        let matches_any = groups.iter().any(|group| self.allowed.contains(group));
        let path = unmatched().find(|group| {
            let is_meant = || group.rsplit('/').next().is_some_and(|last| self.allowed.contains(last));
            group.starts_with('/') && (!matches_any || is_meant())
        })?;
        Some(format!(
            "a token's group `{}` is a path, and matches no `allow`; if it should, write the whole path there, or \
            have the issuer send bare names",
            one_line(path, NAME_CHARS)
        ))
    }
}

/// A name with dots in it is one claim if there is such a one, and otherwise a way into objects.
fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |value, field| &value[field]))
}

fn groups(claims: &Value, name: &str) -> Vec<String> {
    match claim(claims, name) {
        Value::Array(groups) => groups.iter().filter_map(Value::as_str).map(Into::into).collect(),
        // Only scopes are split: the group "former admins" must not pass for "admins".
        Value::String(scopes) if matches!(name, "scope" | "scp") => {
            scopes.split_whitespace().map(Into::into).collect()
        }
        Value::String(group) => vec![group.clone()],
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn groups_are_read_in_the_shapes_that_issuers_use() {
        let claims = json!({
            "groups": ["a", 1, "b"], "role": "former admins", "scope": "read  write",
            "realm_access": {"roles": ["c"]}, "https://id.example/groups": ["d"],
        });
        assert_eq!(groups(&claims, "groups"), ["a", "b"]);
        assert_eq!(groups(&claims, "role"), ["former admins"]);
        assert_eq!(groups(&claims, "scope"), ["read", "write"]);
        assert_eq!(groups(&claims, "realm_access.roles"), ["c"]);
        assert_eq!(groups(&claims, "https://id.example/groups"), ["d"]);
        assert!(groups(&claims, "role.absent").is_empty());
    }

    #[test]
    fn only_groups_that_are_likely_to_be_wrong_are_warned_of() {
        let warning = |allowed: &[&str], claims: Value| {
            let reader = GroupReader::new("groups".into(), allowed.iter().map(|&name| name.into()).collect());
            reader.warning(&claims, &groups(&claims, "groups")).unwrap_or_default()
        };
        assert!(warning(&["eng"], json!({})).contains("missing"));
        assert!(warning(&["eng"], json!({"_claim_names": {"groups": "src1"}})).contains("overflowed"));
        assert!(warning(&["eng"], json!({"hasgroups": true})).contains("overflowed"));
        assert!(warning(&["eng"], json!({"groups": ["/staff"]})).contains("`/staff`"));
        assert!(warning(&["eng", "hr"], json!({"groups": ["hr", "/x", "/a/eng"]})).contains("`/a/eng`"));
        assert!(warning(&["Eng"], json!({"groups": ["eng"]})).contains("`eng` does not match `Eng`"));
        assert_eq!(warning(&["/eng"], json!({"groups": ["/eng", "/staff"]})), "");
        assert_eq!(warning(&["eng"], json!({"groups": []})), "");
        assert_eq!(warning(&[], json!({})), "");
    }
}
