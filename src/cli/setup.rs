//! `init` and `token`: the commands that write config.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use base64::Engine;
use toml::Value;

use super::output::Failure;
use crate::config::{DEFAULT_MODEL, Hosting, Inputs, SiteConfig};
use crate::digest::{hex, sha256};
use crate::location::shown;
use crate::site::Format;
use crate::source::unchosen_formats;
use crate::text::is_hidden;

const FIRST_CONFIG: &str = include_str!("first-config.toml");

pub fn init(file: &Path, sites: Vec<String>, semantic: bool, out: &mut impl Write) -> Result<(), Failure> {
    let has_sites = !sites.is_empty();
    let entries: String = Inputs { sites, ..Inputs::default() }.load()?.sites.iter().map(entry).collect();
    let off = if semantic { "" } else { "# " };
    let search = format!(
        "\n# Search by meaning, and across languages. The model is downloaded once.\n{off}[search]\n{off}model = \"{DEFAULT_MODEL}\"\n"
    );
    let name = file.display();
    let written = File::create_new(file)
        .and_then(|mut new| new.write_all(format!("{FIRST_CONFIG}{search}{entries}").as_bytes()));
    written.map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => Failure::Usage(format!(
            "{name} exists already, and is left as it is\n  help: name another file with -c"
        )),
        _ => Failure::Run(format!("cannot write {name}: {error}")),
    })?;
    if entries.contains("\ngit = ") {
        writeln!(
            out,
            "Only a repository's Markdown is read. If it has other documents, `check` names the `formats` to add."
        )?;
    }
    let first = if has_sites { "Next" } else { "Add your sites to it, then" };
    Ok(writeln!(
        out,
        "Wrote {name}. {first}:\n  pdc-gateway check -c {name}\n  pdc-gateway -c {name} --listen 127.0.0.1:8080"
    )?)
}

fn entry(site: &SiteConfig) -> String {
    let source = &site.source;
    let place = match source.hosting() {
        Hosting::Folder => format!("path = {}", Value::from(shown(&source.base))),
        Hosting::Git => format!("git = {}", Value::from(source.shown())),
        Hosting::Web if source.names_full_text => {
            format!("url = {}", Value::from(source.file("llms-full.txt").as_str()))
        }
        Hosting::Web | Hosting::Sample => {
            format!("url = {}", Value::from(source.feed.as_ref().unwrap_or(&source.base).as_str()))
        }
    };
    let others = unchosen_formats(source.clone()).filter(|others| !others.is_empty());
    let formats = others.map(|others| Format::setting([Format::Md].into_iter().chain(others)) + "\n");
    let formats = formats.unwrap_or_default();
    format!("\n[[sites]]\nnamespace = \"{}\"\n{place}\n{formats}", site.namespace)
}

pub fn token(name: &str, out: &mut impl Write) -> Result<(), Failure> {
    if name.trim().is_empty() || name.contains(is_hidden) {
        return Err(Failure::Usage("a client's name is one line of text, such as `ci`".into()));
    }
    let mut secret = [0; 32];
    aws_lc_rs::rand::fill(&mut secret)
        .map_err(|_| Failure::Run("the system gave no random numbers".into()))?;
    let token = format!("pdc_{}", base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(secret));
    let (name, digest) = (Value::from(name), hex(&sha256(token.as_bytes())));
    writeln!(
        out,
        "# Give this token to the client. It is shown only once, and does not belong in the config:\n#   {token}\n"
    )?;
    Ok(writeln!(out, "[[clients]]\nname = {name}\ntoken_sha256 = \"{digest}\"")?)
}
