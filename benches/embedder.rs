//! Runs the gateway's model for the benchmarks. `harness/embedder.py` describes the protocol.

#[path = "../src/model/mod.rs"]
#[allow(unused)]
mod model;
mod nearest;

use std::error::Error;
use std::io::{Write, stdin, stdout};
use std::path::PathBuf;

use model::{Model, Role};
use serde::Deserialize;
use serde_json::json;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    Download(String),
    Load(PathBuf),
    Queries(Vec<String>),
    Passages(Vec<String>),
    Tokens(Vec<String>),
    Fill(Vec<Vec<f32>>),
    Nearest(Vec<f32>),
    Exact(Vec<f32>),
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut model, mut sites) = (None, nearest::Sites::default());
    for line in stdin().lines() {
        let loaded = model.as_ref().ok_or("no model is loaded");
        let embed = |texts: Vec<String>, role| -> Result<_, Box<dyn Error>> {
            let texts: Vec<_> = texts.iter().map(String::as_str).collect();
            Ok(json!(Model::embed(loaded?, &texts, role)?))
        };
        let answer = match serde_json::from_str(&line?)? {
            Request::Download(name) => {
                let folder = tokio::runtime::Runtime::new()?.block_on(model::download(&name, |_, _| ()));
                json!(folder.map_err(|error| error.to_string())?)
            }
            Request::Load(folder) => {
                model = Some(Model::load(&folder).map_err(|error| error.to_string())?);
                json!(null)
            }
            Request::Queries(texts) => embed(texts, Role::Query)?,
            Request::Passages(texts) => embed(texts, Role::Passage)?,
            Request::Tokens(texts) => {
                let model = loaded?;
                texts.iter().map(|text| model.tokens(text, Role::Passage)).collect()
            }
            Request::Fill(real) => {
                sites = nearest::Sites::new(&real);
                json!(null)
            }
            Request::Nearest(query) => sites.search(&query),
            Request::Exact(query) => sites.search_exactly(&query),
        };
        writeln!(stdout(), "{answer}")?;
    }
    Ok(())
}
