//! An OpenAI-compatible server on loopback, whose model knows a few subjects by their words.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::{Request, Response};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

pub const KEY: &str = "sk-quince";
/// One dimension each.
const SUBJECTS: [&[&str]; 4] = [
    &["bicycle", "bike", "自行车"],
    &["bread", "loaf", "面包"],
    &["salary", "wages"],
    &["network", "socket"],
];

#[derive(Clone, Default)]
pub enum Behaviour {
    #[default]
    Works,
    Hangs,
    /// Only for a request with this word in it.
    HangsOn(&'static str),
    /// With 400, a request that has such a text.
    Refuses(fn(&String) -> bool),
    Answers(u16, &'static str),
}

#[derive(Default)]
struct State {
    behaviour: watch::Sender<Behaviour>,
    embedded: Mutex<Vec<String>>,
}

pub struct Embeddings {
    url: String,
    state: Arc<State>,
    _server: AbortOnDropHandle<()>,
}

impl Embeddings {
    pub async fn start() -> Self {
        let state = Arc::<State>::default();
        let shared = state.clone();
        let (url, _server) = super::server::serve(move |request| shared.clone().answer(request)).await;
        Self { url, state, _server }
    }

    /// Its `[search]` table.
    pub fn table(&self) -> String {
        format!("[search]\nmodel = \"subjects\"\nmodel_url = \"{}/v1\"\napi_key = \"{KEY}\"\n", self.url)
    }

    pub fn set(&self, behaviour: Behaviour) {
        self.state.behaviour.send_replace(behaviour);
    }

    /// The texts that it has embedded since the last call, in order.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.state.embedded.lock().unwrap())
    }
}

impl State {
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> hyper::Result<Response<Full<Bytes>>> {
        let answer =
            |status: u16, body: String| Ok(Response::builder().status(status).body(body.into()).unwrap());
        if request.uri() != "/v1/embeddings" || request.headers()["authorization"] != format!("Bearer {KEY}")
        {
            return answer(404, String::new());
        }
        let asked: Value = serde_json::from_slice(&request.collect().await?.to_bytes()).unwrap();
        let texts: Vec<String> = serde_json::from_value(asked["input"].clone()).unwrap();
        let goes_on = |behaviour: &Behaviour| match behaviour {
            Behaviour::Hangs => false,
            Behaviour::HangsOn(word) => !texts.concat().contains(word),
            _ => true,
        };
        let behaviour = self.behaviour.subscribe().wait_for(goes_on).await.unwrap().clone();
        match behaviour {
            Behaviour::Answers(status, body) => return answer(status, body.into()),
            Behaviour::Refuses(is_refused) if texts.iter().any(is_refused) => {
                return answer(400, String::new());
            }
            _ => {}
        }
        let embedding =
            |text: &str| SUBJECTS.map(|words| words.iter().filter(|word| text.contains(**word)).count());
        // Backwards, since only `index` tells the order.
        let data = texts.iter().enumerate().rev();
        let data: Vec<_> = data
            .map(|(at, text)| json!({"index": at, "embedding": embedding(&text.to_lowercase())}))
            .collect();
        self.embedded.lock().unwrap().extend(texts);
        answer(200, json!({"data": data}).to_string())
    }
}
