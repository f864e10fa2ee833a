//! An issuer's signing keys.

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Header};
use serde::Deserialize;
use serde_json::Value;

use super::cached::Published;
use super::issuer::Issuer;

/// Those of an issuer's keys that can verify a signature.
pub struct KeySet {
    keys: Vec<Key>,
}

struct Key {
    id: Option<String>,
    /// The one algorithm that the issuer uses it with, if it says.
    algorithm: Option<Algorithm>,
    public: DecodingKey,
}

impl Published for KeySet {
    const NAME: &str = "keys";

    async fn fetch(issuer: &Issuer) -> Result<Self, String> {
        Ok(Self { keys: issuer.fetch_keys().await?.iter().filter_map(Key::read).collect() })
    }
}

impl KeySet {
    pub fn count(&self) -> usize {
        self.keys.len()
    }

    pub fn has(&self, id: &str) -> bool {
        self.keys.iter().any(|key| key.id.as_deref() == Some(id))
    }

    /// The keys that could have signed a token with this header.
    pub fn fitting(&self, header: &Header) -> impl Iterator<Item = &DecodingKey> {
        let fits = |key: &&Key| {
            key.public.family() == header.alg.family()
                && key.algorithm.is_none_or(|algorithm| algorithm == header.alg)
                && key.id.as_ref().zip(header.kid.as_ref()).is_none_or(|(id, wanted)| id == wanted)
        };
        self.keys.iter().filter(fits).map(|key| &key.public)
    }
}

impl Key {
    /// `None` unless it is a public key for signatures. Anyone could sign with a published HMAC secret.
    fn read(published: &Value) -> Option<Self> {
        let jwk = Jwk::deserialize(published).ok()?;
        let public = DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
        let algorithm = published["alg"].as_str().map(str::parse).transpose().ok()?;
        let signs = published["use"].as_str().is_none_or(|purpose| purpose == "sig");
        signs.then_some(Self { id: jwk.common.key_id, algorithm, public })
    }
}
