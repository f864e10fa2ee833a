use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;

use super::super::hub::download_in;
use super::super::hub::environment::Environment;
use super::super::{Model, ModelError};
use super::mock_hub::{COMMIT, Fault, MockHub, NAME};
use super::{folder_with, tiny};

const WEIGHTS: &str = "model.safetensors";

fn environment(variables: &[(&str, &str)]) -> Environment {
    let variable = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into());
    Environment::new(variable, Some("/home/user".into())).unwrap()
}

struct Fixture {
    hub: Arc<MockHub>,
    environment: Environment,
    _home: TempDir,
}

impl Fixture {
    async fn new(faults: &[Fault]) -> Self {
        let (hub, home) = (MockHub::serving(folder_with(tiny::write_bert)).await, TempDir::new().unwrap());
        hub.state().faults = faults.into();
        let environment =
            environment(&[("HF_HOME", home.path().to_str().unwrap()), ("HF_ENDPOINT", &hub.endpoint)]);
        Self { hub, environment, _home: home }
    }

    async fn download(&self) -> Result<PathBuf, ModelError> {
        download_in(&self.environment, NAME, &|_, _| ()).await
    }

    async fn assert_downloads(&self) {
        let folder = self.download().await.unwrap();
        assert_eq!(fs::read(folder.join(WEIGHTS)).unwrap(), self.weights());
        Model::load(&folder).unwrap();
    }

    async fn assert_fails(&self, words: &str) {
        let message = self.download().await.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }

    fn weights(&self) -> Vec<u8> {
        fs::read(self.hub.folder().join(WEIGHTS)).unwrap()
    }
}

#[test]
fn the_variables_are_read_as_python_reads_them() {
    let all = [("HF_HUB_CACHE", "/cache"), ("HF_HOME", "~/hf"), ("XDG_CACHE_HOME", "/xdg"), ("HF_HOME", "")];
    let caches = ["/cache", "/home/user/hf/hub", "/xdg/huggingface/hub", "/home/user/.cache/huggingface/hub"];
    for (skipped, cache) in caches.into_iter().enumerate() {
        assert_eq!(environment(&all[skipped..]).cache, PathBuf::from(cache));
    }
    for (value, is_offline) in [("1", true), ("TRUE", true), ("0", false), ("", false)] {
        assert_eq!(environment(&[("HF_HUB_OFFLINE", value)]).is_offline, is_offline);
    }
}

#[test]
fn the_download_can_be_spawned() {
    fn is_send(_: impl Send) {}
    is_send(super::super::download(NAME, |_, _| ()));
}

#[tokio::test]
async fn a_model_is_downloaded_once_into_the_standard_layout() {
    let mut fixture = Fixture::new(&[]).await;
    fixture.environment.token = Some("secret".into());
    let reports = Mutex::new(Vec::new());
    let progress = |done, total| reports.lock().unwrap().push((done, total));
    let folder = download_in(&fixture.environment, NAME, &progress).await.unwrap();

    let model = fixture.environment.cache.join("models--tests--tiny");
    assert_eq!(folder, model.join("snapshots").join(COMMIT));
    assert_eq!(fs::read_to_string(model.join("refs/main")).unwrap(), COMMIT);
    assert_eq!(fs::read_dir(model.join("blobs")).unwrap().count(), 7);
    assert!(model.join(".no_exist").join(COMMIT).join("config_sentence_transformers.json").exists());
    let reports = reports.into_inner().unwrap();
    let total = reports[0].1;
    assert!(reports.is_sorted() && total > fixture.weights().len() as u64);
    assert_eq!((reports[0], reports[reports.len() - 1]), ((0, total), (total, total)));
    for request in fixture.hub.state().requests.drain(..) {
        let expected = (!request.path.starts_with("/storage/")).then_some("Bearer secret");
        assert_eq!(request.authorization.as_deref(), expected, "{request:?}");
    }

    fixture.assert_downloads().await;
    assert!(fixture.hub.state().requests.is_empty());
}

#[tokio::test]
async fn offline_only_a_whole_model_that_is_there_will_do() {
    let mut fixture = Fixture::new(&[]).await;
    fixture.environment.is_offline = true;
    fixture.assert_fails("HF_HUB_OFFLINE").await;

    // As Python leaves it where there are no symbolic links.
    let model = fixture.environment.cache.join("models--tests--tiny");
    tiny::write_bert(&model.join("snapshots/abc"));
    fs::create_dir(model.join("refs")).unwrap();
    fs::write(model.join("refs/main"), "abc").unwrap();
    fixture.assert_downloads().await;

    fs::remove_file(model.join("snapshots/abc/1_Pooling/config.json")).unwrap();
    fixture.assert_fails("HF_HUB_OFFLINE").await;
    assert!(fixture.hub.state().requests.is_empty());
    fixture.environment.is_offline = false;
    fixture.assert_downloads().await;
}

#[tokio::test]
async fn an_unsupported_model_is_refused_before_its_large_files() {
    let fixture = Fixture::new(&[]).await;
    tiny::set(fixture.hub.folder(), "config.json", json!({"model_type": "mpnet"}));
    fixture.assert_fails("\"mpnet\" architecture").await;
    let is_large = |path: &str| path.ends_with(WEIGHTS) || path.ends_with("tokenizer.json");
    assert!(!fixture.hub.state().requests.iter().any(|request| is_large(&request.path)));
}

#[tokio::test]
async fn each_failure_says_what_to_do() {
    let mut fixture = Fixture::new(&[Fault::Status(503); 3]).await;
    for name in ["", "a/b/c", "../up", "/root", "a--b", "a b", "owner/"] {
        let refused = download_in(&fixture.environment, name, &|_, _| ()).await;
        assert!(matches!(refused, Err(ModelError::Name(_))), "{name}");
    }
    let unknown = download_in(&fixture.environment, "tests/other", &|_, _| ()).await;
    assert!(unknown.unwrap_err().to_string().contains("(HTTP 401). Check the name, and set HF_TOKEN"));
    fixture.assert_fails("HTTP 503 for model.safetensors").await;
    fs::remove_file(fixture.hub.folder().join(WEIGHTS)).unwrap();
    fixture.assert_fails("tests/tiny has no model.safetensors").await;
    fixture.environment.cache = fixture.hub.folder().join("config.json");
    fixture.assert_fails("set HF_HOME to a writable folder").await;
    fixture.hub.state().commit = Some("../outside");
    fixture.assert_fails("gave no commit").await;
    fixture.environment.endpoint = "mirror".into();
    fixture.assert_fails("HF_ENDPOINT is not").await;
}

#[tokio::test]
async fn a_broken_transfer_goes_on_where_it_stopped() {
    for faults in
        [&[Fault::HangsUpHalfWay][..], &[Fault::HangsUpHalfWay, Fault::IgnoresRange], &[Fault::StallsHalfWay]]
    {
        let mut fixture = Fixture::new(faults).await;
        fixture.environment.timeout = Duration::from_secs(2);
        fixture.assert_downloads().await;
        assert_eq!(fixture.hub.weight_offsets(), [0, fixture.weights().len() / 2]);
    }
}

#[tokio::test]
async fn wrong_bytes_are_never_kept() {
    let fixture = Fixture::new(&[Fault::ChangesAByte; 4]).await;
    fixture.assert_fails("wrong size or checksum").await;
    fixture.assert_downloads().await;
    assert_eq!(fixture.hub.weight_offsets(), [0; 5]);
}

#[tokio::test]
async fn a_dropped_download_is_taken_up_by_one_that_waited() {
    let fixture = Fixture::new(&[Fault::StallsHalfWay]).await;
    let lacking = (fixture.weights().len() as u64).div_ceil(2);
    let half_way = tokio::sync::Notify::new();
    let progress = |done, total| {
        if total - done == lacking {
            half_way.notify_one();
        }
    };
    let mut first = Box::pin(download_in(&fixture.environment, NAME, &progress));
    let mut second = Box::pin(download_in(&fixture.environment, NAME, &progress));
    for download in [&mut first, &mut second] {
        tokio::select! {
            ended = download => panic!("{ended:?}"),
            () = half_way.notified() => {}
        }
    }
    assert_eq!(fixture.hub.weight_offsets(), [0]);
    drop(first);
    Model::load(&second.await.unwrap()).unwrap();
    assert_eq!(fixture.hub.weight_offsets(), [0, fixture.weights().len() / 2]);
}

#[tokio::test]
async fn downloads_at_the_same_time_fetch_the_weights_once() {
    let fixture = Fixture::new(&[]).await;
    tokio::join!(fixture.assert_downloads(), fixture.assert_downloads(), fixture.assert_downloads());
    assert_eq!(fixture.hub.weight_offsets(), [0]);
}
