//! Plain HTTP to a gateway.

use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};

use super::{PATIENCE, STATELESS, field, request, until};

#[derive(Clone)]
pub struct Client {
    /// Scheme, host and port.
    pub base: String,
    pub http: reqwest::Client,
    endpoint: String,
    token: Option<String>,
}

impl Client {
    pub fn new(base: &str) -> Self {
        let http = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .redirect(reqwest::redirect::Policy::none())
            .read_timeout(PATIENCE);
        Self { base: base.into(), http: http.build().unwrap(), endpoint: "/mcp".into(), token: None }
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { token: Some(token.into()), ..self.clone() }
    }

    /// Sends its MCP messages to another path.
    pub fn at(&self, endpoint: &str) -> Self {
        Self { endpoint: endpoint.into(), ..self.clone() }
    }

    pub fn address(&self) -> &str {
        self.base.split_once("://").unwrap().1
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.base));
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub async fn get(&self, path: &str) -> Response {
        self.request(Method::GET, path).send().await.unwrap()
    }

    /// With the headers that 2026-07-28 asks for, if the message claims that version.
    pub fn post(&self, message: &Value) -> RequestBuilder {
        let mut request = self.request(Method::POST, &self.endpoint).body(message.to_string());
        if message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] == STATELESS {
            request = request
                .header("mcp-protocol-version", STATELESS)
                .header("mcp-method", message["method"].as_str().unwrap());
            if let Some(name) = message["params"]["name"].as_str().or(message["params"]["uri"].as_str()) {
                request = request.header("mcp-name", name);
            }
        }
        request
    }

    /// The status and the JSON body, which is null if there is none.
    pub async fn exchange(request: RequestBuilder) -> (u16, Value) {
        let response = request.send().await.unwrap();
        let (status, bytes) = (response.status().as_u16(), response.bytes().await.unwrap());
        (status, if bytes.is_empty() { Value::Null } else { serde_json::from_slice(&bytes).unwrap() })
    }

    /// The whole response, to a request that names no version.
    pub async fn rpc(&self, method: &str, params: Value) -> Value {
        Self::exchange(self.post(&request(method, params))).await.1
    }

    pub async fn result(&self, method: &str, params: Value) -> Value {
        let mut response = self.rpc(method, params).await;
        assert!(response["result"].is_object(), "{method} failed: {response}");
        response["result"].take()
    }

    /// A tool's text; an `isError` result's as the error.
    pub async fn call(&self, name: &str, arguments: Value) -> Result<String, String> {
        let result = self.result("tools/call", json!({"name": name, "arguments": arguments})).await;
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    /// A hub tool's JSON.
    pub async fn ask(&self, name: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.call(name, arguments).await.unwrap()).unwrap()
    }

    /// A resource's text, or the JSON-RPC error.
    pub async fn read(&self, uri: &str) -> Result<String, Value> {
        let response = self.rpc("resources/read", json!({"uri": uri})).await;
        response["result"]["contents"][0]["text"]
            .as_str()
            .map(str::to_owned)
            .ok_or_else(|| response["error"].clone())
    }

    /// The ids that `search` finds.
    pub async fn search(&self, query: &str) -> Vec<String> {
        field(&self.ask("search", json!({"query": query})).await["results"], "id")
            .into_iter()
            .map(Into::into)
            .collect()
    }

    /// A site's entry in `list_sites`; null if it has none.
    pub async fn site(&self, namespace: &str) -> Value {
        let sites = self.ask("list_sites", json!({"query": namespace})).await;
        sites["sites"]
            .as_array()
            .unwrap()
            .iter()
            .find(|site| site["namespace"] == namespace)
            .cloned()
            .unwrap_or_default()
    }

    pub async fn wait_for_state(&self, namespace: &str, state: &str) {
        until(&format!("{namespace} is {state}"), async || self.site(namespace).await["state"] == state)
            .await;
    }

    pub async fn wait_until_ready(&self) {
        until("/readyz", async || self.get("/readyz").await.status() == 200).await;
    }

    /// An acknowledged `subscriptions/listen`.
    pub async fn listen(&self, notifications: Value) -> Events {
        let listen = super::stateless("subscriptions/listen", json!({"notifications": notifications}));
        let mut events = Events::open(self.post(&listen)).await;
        assert_eq!(events.next().await.unwrap()["method"], "notifications/subscriptions/acknowledged");
        events
    }
}

/// A stream of server-sent events.
pub struct Events {
    response: Response,
    unread: Vec<u8>,
}

impl Events {
    pub async fn open(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        assert_eq!(
            (response.status().as_u16(), response.headers()["content-type"].to_str().unwrap()),
            (200, "text/event-stream")
        );
        Self { response, unread: Vec::new() }
    }

    /// The next message, or `None` once the stream has ended.
    pub async fn next(&mut self) -> Option<Value> {
        let reading = async {
            loop {
                while let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
                    let line: Vec<_> = self.unread.drain(..=end).collect();
                    if let Some(data) = line.strip_prefix(b"data: ") {
                        return Some(serde_json::from_slice(data).unwrap());
                    }
                }
                self.unread.extend(self.response.chunk().await.unwrap()?);
            }
        };
        tokio::time::timeout(PATIENCE, reading).await.expect("no event came")
    }
}
