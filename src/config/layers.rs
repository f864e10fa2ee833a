//! Lays the file, the environment and the flags over one another.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use figment::Figment;
use figment::providers::Serialized;
use serde_json::Value as Schema;
use toml::{Table, Value};

use super::mistake::{ConfigError, Key, Mistake, Mistakes, place_in, syntax_mistake};
use super::values::Values;
use super::{Config, DEFAULT_MODEL, Inputs, Source, repository, shape, sites, validate, written};
use crate::site::Namespace;

/// The `__` keeps out variables such as the `PDC_GATEWAY_PORT` that Kubernetes sets.
const VARIABLE_PREFIX: &str = "PDC_GATEWAY__";

impl Config {
    /// Reads a config file, with the process's `PDC_GATEWAY__TABLE__KEY` variables laid over it.
    ///
    /// A gateway started from it follows later changes to the file.
    pub fn load(file: impl AsRef<Path>) -> Result<Self, ConfigError> {
        Inputs { file: Some(file.as_ref().to_owned()), ..Inputs::from_environment() }.load()
    }
}

impl Inputs {
    pub fn load(&self) -> Result<Config, ConfigError> {
        self.load_noting_files().0
    }

    /// Also gives the files that were read or missed, since mending any of them may mend the config.
    pub fn load_noting_files(&self) -> (Result<Config, ConfigError>, Vec<PathBuf>) {
        let mut files = Vec::from_iter(self.file.clone());
        let text = self.file.as_deref().map(read_text).transpose().map_err(ConfigError::from);
        (text.and_then(|text| self.build(&text.unwrap_or_default(), &mut files)), files)
    }

    pub(super) fn build(&self, text: &str, files: &mut Vec<PathBuf>) -> Result<Config, ConfigError> {
        let name = self.file.as_ref().map_or("command line".into(), |file| file.display().to_string());
        let mut mistakes = Mistakes::new(name.clone(), text)?;
        let table: Table = text.parse().map_err(|error| syntax_mistake(&name, text, &error))?;
        // An editor empties a file before it writes it, and that must not count as a config.
        if self.file.is_some() && table.is_empty() {
            return Err(Mistake::new(
                name,
                "the config is empty",
                "add a [[sites]] entry with a namespace and a url",
            )
            .into());
        }

        let schema = shape::schema();
        let mut file = Value::Table(table);
        shape::check(&mut file, &schema, &Key::default(), &mut mistakes);
        let mut layers = Figment::from(Serialized::defaults(&file));
        for (variable, text) in &self.environment {
            if let Some((key, value)) = read_variable(variable, text, &schema, &mut mistakes) {
                layers = layers.merge(Serialized::default(&key.to_string(), value));
            }
        }
        if let Some(listen) = &self.listen {
            mistakes.set_by(Key::of("http.listen"), "--listen".into());
            layers = layers.merge(Serialized::default("http.listen", listen));
        }
        let unreadable =
            |error: figment::Error| Mistake::new(&name, error.to_string(), "see `pdc-gateway schema`");
        let mut written: written::File = layers.extract().map_err(unreadable)?;
        if self.semantic {
            written.search.model.get_or_insert_with(|| DEFAULT_MODEL.into());
        }
        self.add_flag_sites(&mut written.sites, &mut mistakes);

        let folder = self.file.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let mut values = Values::new(mistakes, folder, &self.environment, files);
        let config = validate::config(written, self, &mut values);
        values.mistakes.finish()?;
        Ok(Config { files: files.clone(), ..config })
    }

    fn add_flag_sites(&self, sites: &mut Vec<written::Site>, mistakes: &mut Mistakes<'_>) {
        let split = |flag: &'_ String| match flag.split_once('=') {
            Some((name, target)) if !name.contains(['/', '\\', ':']) => {
                (Some(name.to_owned()), target.to_owned())
            }
            _ => (None, flag.clone()),
        };
        let flags: Vec<_> = self.sites.iter().map(split).collect();
        let named = sites.iter().map(|site| &site.namespace).chain(flags.iter().map(|(name, _)| name));
        let mut taken: HashSet<_> = named.flatten().cloned().collect();
        for (name, target) in flags {
            let key = Key::of("sites").item(sites.len());
            mistakes.set_by(key.clone(), "--site".into());
            let mut site = written::Site::default();
            let label = if let Some(label) = repository::name_in(&target) {
                // A flag's path starts in the working folder, not at the config file.
                let path = std::path::absolute(&target).ok().filter(|_| repository::is_path(&target));
                site.git = Some(path.map_or_else(|| target.clone(), |path| path.display().to_string()));
                Some(label.to_owned())
            } else if target.contains("://") {
                let label =
                    target.trim().parse().ok().map(|url| sites::first_label(&Source::from_url(&url).base));
                site.url = Some(target);
                label
            } else {
                let path = std::path::absolute(&target).unwrap_or_default();
                if !path.is_dir() {
                    let remedy = "give a folder, or a URL that starts with https://; to search one configured site, use --in";
                    mistakes.add(&key, format!("there is no folder `{target}`"), remedy);
                }
                site.path = Some(path.display().to_string());
                path.canonicalize()
                    .ok()
                    .and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()))
            };
            site.namespace = name.or_else(|| unused_name(&label.unwrap_or_default(), &mut taken));
            sites.push(site);
        }
    }
}

fn unused_name(label: &str, taken: &mut HashSet<String>) -> Option<String> {
    let plain = Namespace::cleaned(label, Namespace::MAX_LEN).to_string();
    let numbered =
        (2..).map(|number| format!("{}-{number}", Namespace::cleaned(label, Namespace::MAX_LEN - 6)));
    std::iter::once(plain).chain(numbered).find(|name| taken.insert(name.clone()))
}

fn read_text(file: &Path) -> Result<String, Mistake> {
    let name = file.display().to_string();
    let bytes = std::fs::read(file).map_err(|error| {
        let remedy = "check the path, or write a first config with `pdc-gateway init`";
        Mistake::new(&name, format!("cannot read the config: {error}"), remedy)
    })?;
    let (text, _, damaged) = encoding_rs::UTF_8.decode(&bytes);
    match text.find(char::REPLACEMENT_CHARACTER).filter(|_| damaged) {
        Some(offset) => {
            Err(Mistake::new(place_in(&name, &text, offset), "this is not UTF-8", "save the file as UTF-8"))
        }
        None => Ok(text.into_owned()),
    }
}

/// The schema says how to read a variable's text, so an all-digit name stays a string.
fn read_variable(
    variable: &str,
    text: &str,
    root: &Schema,
    mistakes: &mut Mistakes<'_>,
) -> Option<(Key, Value)> {
    let path = variable.strip_prefix(VARIABLE_PREFIX)?.to_lowercase();
    let (mut key, mut schema) = (Key::default(), root);
    for name in path.split("__") {
        let Some(inner) = shape::property(schema, name) else {
            mistakes.set_by(key.field(name), variable.into());
            if shape::allows(schema, "object") {
                shape::report_unknown(name, schema, &key, mistakes);
            } else {
                mistakes.add(
                    &key.field(name),
                    format!("`{key}` has no keys below it"),
                    "set it whole, as a TOML value",
                );
            }
            return None;
        };
        (key, schema) = (key.field(name), inner);
    }
    mistakes.set_by(key.clone(), variable.into());

    let opens = |type_name, bracket| shape::allows(schema, type_name) && text.starts_with(bracket);
    let is_text = shape::allows(schema, "string") && !opens("object", '{') && !opens("array", '[');
    let mut value = match text.trim().parse() {
        _ if is_text => Value::from(text),
        _ if shape::allows(&schema["items"], "string") && !text.trim_start().starts_with('[') => {
            text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect::<Vec<_>>().into()
        }
        Ok(value) => value,
        Err(_) => Value::from(text),
    };
    shape::check(&mut value, schema, &key, mistakes).then_some((key, value))
}
