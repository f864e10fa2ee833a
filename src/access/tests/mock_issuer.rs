//! An OAuth issuer on loopback.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{self, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaKeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use rustls::ServerConfig;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

pub struct MockIssuer {
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// A body of the form `-> URL` is a redirect.
    files: HashMap<String, String>,
    requests: Vec<String>,
}

impl MockIssuer {
    pub async fn start(tls: Option<ServerConfig>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url =
            format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
        let (state, tls) = (Arc::<Mutex<State>>::default(), tls.map(|tls| TlsAcceptor::from(Arc::new(tls))));
        let issuer = Self { url, state: state.clone() };
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                if let Some(tls) = &tls {
                    let Ok(stream) = tls.accept(stream).await else { continue };
                    serve(stream, &state).await;
                } else {
                    serve(stream, &state).await;
                }
            }
        });
        issuer
    }

    pub fn put(&self, path: &str, body: impl ToString) {
        self.state.lock().unwrap().files.insert(path.into(), body.to_string());
    }

    pub fn describe(&self, at: &str, issuer: &str) {
        self.put(at, json!({"issuer": issuer, "jwks_uri": format!("{}/keys", self.url)}));
    }

    pub fn publish(&self, keys: &[Value]) {
        self.put("/keys", json!({"keys": keys}));
    }

    pub fn key_fetches(&self) -> usize {
        self.state.lock().unwrap().requests.iter().filter(|path| *path == "/keys").count()
    }
}

async fn serve(stream: impl AsyncRead + AsyncWrite + Unpin, state: &Mutex<State>) {
    let service = service_fn(|request: Request<_>| {
        assert!(!request.headers().contains_key("authorization"));
        let mut state = state.lock().unwrap();
        state.requests.push(request.uri().path().into());
        let response =
            match state.files.get(request.uri().path()).map(|body| (body, body.strip_prefix("-> "))) {
                Some((_, Some(target))) => {
                    Response::builder().status(302).header("location", target).body(String::new())
                }
                Some((body, None)) => Response::builder().body(body.clone()),
                None => Response::builder().status(404).body(String::new()),
            };
        std::future::ready(Ok::<_, Infallible>(response.unwrap()))
    });
    _ = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service).await;
}

/// Signs without the library under test.
pub enum Signer {
    Rsa(RsaKeyPair),
    Ec(EcdsaKeyPair),
    Ed(Ed25519KeyPair),
    Hmac(Vec<u8>),
    Nobody,
}

impl Signer {
    pub fn rsa() -> Self {
        Self::Rsa(RsaKeyPair::generate(aws_lc_rs::rsa::KeySize::Rsa2048).unwrap())
    }

    pub fn ec() -> Self {
        Self::Ec(EcdsaKeyPair::generate(&signature::ECDSA_P256_SHA256_FIXED_SIGNING).unwrap())
    }

    pub fn ed() -> Self {
        Self::Ed(Ed25519KeyPair::generate().unwrap())
    }

    pub fn public(&self) -> &[u8] {
        match self {
            Self::Rsa(key) => key.public_key().as_ref(),
            Self::Ec(key) => key.public_key().as_ref(),
            Self::Ed(key) => key.public_key().as_ref(),
            Self::Hmac(secret) => secret,
            Self::Nobody => &[],
        }
    }

    pub fn jwk(&self, id: &str) -> Value {
        let public = self.public();
        match self {
            Self::Rsa(key) => {
                let modulus = encode(key.public_key().modulus().big_endian_without_leading_zero());
                json!({"kid": id, "kty": "RSA", "n": modulus, "e": "AQAB"})
            }
            Self::Ec(_) => {
                json!({"kid": id, "kty": "EC", "crv": "P-256", "x": encode(&public[1..33]), "y": encode(&public[33..])})
            }
            Self::Ed(_) => json!({"kid": id, "kty": "OKP", "crv": "Ed25519", "x": encode(public)}),
            Self::Hmac(_) | Self::Nobody => json!({"kid": id, "kty": "oct", "k": encode(public)}),
        }
    }

    /// The value of an `Authorization` header. An empty `id` names no key.
    pub fn bearer(&self, algorithm: &str, id: &str, claims: &Value) -> String {
        let header = if id.is_empty() {
            json!({"alg": algorithm})
        } else {
            json!({"alg": algorithm, "kid": id, "typ": "at+jwt"})
        };
        let message = format!("{}.{}", encode(header.to_string()), encode(claims.to_string()));
        let (bytes, random) = (message.as_bytes(), SystemRandom::new());
        let signature = match self {
            Self::Rsa(key) => {
                let mut signed = vec![0; key.public_modulus_len()];
                key.sign(&signature::RSA_PKCS1_SHA256, &random, bytes, &mut signed).unwrap();
                encode(signed)
            }
            Self::Ec(key) => encode(key.sign(&random, bytes).unwrap()),
            Self::Ed(key) => encode(key.sign(bytes)),
            Self::Hmac(secret) => {
                use aws_lc_rs::hmac;
                encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), bytes))
            }
            Self::Nobody => String::new(),
        };
        format!("Bearer {message}.{signature}")
    }
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}
