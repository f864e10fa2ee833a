//! A client for an OpenAI-compatible `/embeddings` endpoint.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use reqwest::{Body, Client, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::error::EmbedError;
use crate::config::ModelServer;
use crate::http_client::{self, reason, root_cause};
use crate::limits;
use crate::text::one_line;

/// A text that is refused at this length is not refused for its length.
const SHORT_BYTES: usize = 200;
/// A server that refuses this would refuse any text.
const PLAIN_TEXT: &str = "Good morning";

pub struct Server {
    config: ModelServer,
    endpoint: Url,
    client: Client,
}

#[derive(Deserialize)]
struct Answer {
    data: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    index: Option<usize>,
    embedding: Vec<f32>,
}

impl Server {
    pub async fn new(config: &ModelServer) -> Result<Self, EmbedError> {
        let mut endpoint = config.url.clone();
        let base = config.url.path().trim_end_matches('/').trim_end_matches("/embeddings");
        endpoint.set_path(&format!("{base}/embeddings"));
        let roots = (endpoint.scheme() == "https").then(|| config.ca_roots.clone().unwrap_or_default());
        // A redirect would take posts and the key to a place that the operator did not name.
        let client = http_client::build(Client::builder().redirect(Policy::none()), roots).await;
        Ok(Self { config: config.clone(), endpoint, client: client.map_err(EmbedError::Unreachable)? })
    }

    /// One text that the server refuses must not hold up the rest. It is sent in halves, in case it is too long,
    /// and if that does not help, its vector is empty.
    pub async fn embed_passages(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let error = match self.embed(texts, limits::EMBED_POSTS_TIMEOUT).await {
            Err(error @ EmbedError::Refused { status: 400 | 413 | 422 | 500, .. }) => error,
            outcome => return outcome,
        };
        if self.embed(&[PLAIN_TEXT], limits::EMBED_POSTS_TIMEOUT).await.is_err() {
            return Err(error);
        }
        match texts {
            [text] if text.len() > SHORT_BYTES => {
                let (first, second) = text.split_at(text.floor_char_boundary(text.len() / 2));
                let halves = self.embed_in_two(&[first, second]).await?;
                Ok(vec![halves[0].iter().zip(&halves[1]).map(|(a, b)| a / 2.0 + b / 2.0).collect()])
            }
            [_] => Ok(vec![Vec::new()]),
            _ => self.embed_in_two(texts).await,
        }
    }

    async fn embed_in_two(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let (first, second) = texts.split_at(texts.len() / 2);
        let mut vectors = Box::pin(self.embed_passages(first)).await?;
        vectors.extend(Box::pin(self.embed_passages(second)).await?);
        Ok(vectors)
    }

    pub async fn embed(&self, texts: &[&str], patience: Duration) -> Result<Vec<Vec<f32>>, EmbedError> {
        let slow = |_| EmbedError::Slow(patience.as_secs());
        let bytes = tokio::time::timeout(patience, self.post(texts)).await.map_err(slow)??;
        let malformed = |error: serde_json::Error| EmbedError::Malformed(self.harmless(&error.to_string()));
        let Answer { mut data } = serde_json::from_slice(&bytes).map_err(malformed)?;
        data.sort_by_key(|item| item.index);
        let is_numbered =
            data.iter().enumerate().all(|(at, item)| item.index.is_none_or(|index| index == at));
        if data.len() != texts.len() || !is_numbered {
            return Err(EmbedError::Malformed(format!("not one for each of {} texts", texts.len())));
        }
        let is_usable = |item: &Embedding| {
            (1..=limits::DIMENSIONS).contains(&item.embedding.len())
                && item.embedding.iter().all(|value| value.is_finite())
        };
        if !data.iter().all(is_usable) {
            return Err(EmbedError::Malformed(format!(
                "one is not 1 to {} finite numbers",
                limits::DIMENSIONS
            )));
        }
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }

    async fn post(&self, texts: &[&str]) -> Result<Bytes, EmbedError> {
        let body = json!({"model": self.config.model, "input": texts}).to_string();
        let mut request =
            self.client.post(self.endpoint.clone()).header(CONTENT_TYPE, "application/json").body(body);
        if let Some(key) = &self.config.api_key {
            request = request.bearer_auth(key.expose());
        }
        let response = request.send().await.map_err(|error| EmbedError::Unreachable(reason(error)))?;
        let status = response.status();
        let body = Limited::new(Body::from(response), limits::EMBEDDINGS_BYTES).collect().await;
        let bytes = body.map_err(|error| EmbedError::Malformed(root_cause(&*error).to_string()))?.to_bytes();
        if status.is_success() {
            return Ok(bytes);
        }
        let answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let said =
            ["/error/message", "/error", "/message"].iter().find_map(|at| answer.pointer(at)?.as_str());
        let message = self.harmless(said.or(status.canonical_reason()).unwrap_or_default());
        let help = if status == StatusCode::NOT_FOUND {
            "; check `model`, and that `model_url` ends in /v1"
        } else {
            ""
        };
        Err(EmbedError::Refused { status: status.as_u16(), message: message + help })
    }

    /// A server may repeat the key that it refuses.
    fn harmless(&self, said: &str) -> String {
        let key = self.config.api_key.as_ref();
        one_line(&key.map_or(said.into(), |key| said.replace(key.expose(), "<secret>")), 200)
    }
}
