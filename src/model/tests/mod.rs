//! Tests on tiny models with random weights. `benches/model_parity.py` checks real ones.

mod download;
mod mock_hub;
mod refusals;
mod tiny;
mod vectors;

use std::path::Path;

use tempfile::TempDir;

const WRITERS: [fn(&Path); 3] = [tiny::write_bert, tiny::write_xlm_roberta, tiny::write_modern_bert];

fn folder_with(write: fn(&Path)) -> TempDir {
    let folder = TempDir::new().unwrap();
    write(folder.path());
    folder
}
