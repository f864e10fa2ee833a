//! Encrypts what the gateway leaves with a browser, so that any replica can read it and nobody can alter it.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use aws_lc_rs::hmac;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use crate::config::{Config, Secret};
use crate::private_files::{create_private_file, create_private_folder};

const SECRET_FILE: &str = "session-secret";
const RANDOM_BYTES: usize = 32;

/// A value that is kept in a cookie.
pub trait Sealable: Serialize + DeserializeOwned {
    /// Keeps one kind of cookie from passing for another.
    const PURPOSE: &str;
}

/// A cookie's value.
pub struct Sealed {
    pub text: String,
    pub expires: Timestamp,
}

/// Seals and opens cookies, with a key that comes from `auth.session_secret` or from the cache folder.
pub struct Sealer {
    secret: Option<Secret>,
    cache_dir: Option<PathBuf>,
    /// Made at the first cookie, so that a gateway that nobody signs in to writes no secret.
    key: OnceCell<Option<RandomizedNonceKey>>,
}

impl Sealer {
    pub fn of(config: &Config, running: Option<&Arc<Self>>) -> Arc<Self> {
        let (secret, cache_dir) = (config.auth.session_secret.clone(), config.cache_dir.clone());
        let kept = running.filter(|running| running.secret == secret).cloned();
        kept.unwrap_or_else(|| Arc::new(Self { secret, cache_dir, key: OnceCell::new() }))
    }

    /// `None` only if the system has no random numbers to give.
    pub async fn seal<T: Sealable>(&self, value: &T, expires: Timestamp) -> Option<Sealed> {
        let mut bytes = serde_json::to_vec(&(expires.as_second(), value)).ok()?;
        let nonce = self.key().await?.seal_in_place_append_tag(Aad::from(T::PURPOSE), &mut bytes).ok()?;
        bytes.extend(nonce.as_ref());
        Some(Sealed { text: BASE64_URL_SAFE_NO_PAD.encode(bytes), expires })
    }

    /// `None` if it has expired, was altered, or was sealed with another secret.
    pub async fn open<T: Sealable>(&self, text: &str) -> Option<T> {
        let mut bytes = BASE64_URL_SAFE_NO_PAD.decode(text).ok()?;
        let (sealed, nonce) = bytes.split_last_chunk_mut::<NONCE_LEN>()?;
        let opened =
            self.key().await?.open_in_place(Nonce::from(&*nonce), Aad::from(T::PURPOSE), sealed).ok()?;
        let (expires, value): (i64, T) = serde_json::from_slice(opened).ok()?;
        (Timestamp::now().as_second() < expires).then_some(value)
    }

    async fn key(&self) -> Option<&RandomizedNonceKey> {
        let derive = async || {
            let secret = match (&self.secret, self.cache_dir.clone()) {
                (Some(secret), _) => secret.expose().to_owned(),
                (None, Some(folder)) => {
                    tokio::task::spawn_blocking(move || own_secret(&folder)).await.ok()??
                }
                (None, None) => random_text()?,
            };
            let key =
                hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), b"pdc-gateway cookies");
            RandomizedNonceKey::new(&AES_256_GCM_SIV, key.as_ref()).ok()
        };
        self.key.get_or_init(derive).await.as_ref()
    }
}

/// 256 bits that nobody can guess, fit for a URL.
pub fn random_text() -> Option<String> {
    let mut bytes = [0; RANDOM_BYTES];
    aws_lc_rs::rand::fill(&mut bytes).ok()?;
    Some(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

fn own_secret(folder: &Path) -> Option<String> {
    let new = random_text()?;
    Some(keep_secret(folder, &new).unwrap_or_else(|error| {
        let file = folder.join(SECRET_FILE);
        tracing::warn!(
            "cannot use {}: {error}; a restart will sign everyone out unless you set auth.session_secret",
            file.display()
        );
        new
    }))
}

/// The secret in `folder`, which becomes `new` if there is none.
fn keep_secret(folder: &Path, new: &str) -> io::Result<String> {
    let file = folder.join(SECRET_FILE);
    if !file.exists() {
        // A link appears whole and never replaces a file, so processes that start together agree on one secret.
        let draft = file.with_extension(format!("{:x}", fastrand::u64(..)));
        create_private_folder(folder)?;
        create_private_file(&draft)?;
        let linked = std::fs::write(&draft, new).and_then(|()| std::fs::hard_link(&draft, &file));
        std::fs::remove_file(&draft)?;
        linked.or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })?;
    }
    match std::fs::read_to_string(&file)?.trim() {
        kept if kept.len() < RANDOM_BYTES => Err(io::Error::other("it is too short; delete it")),
        kept => Ok(kept.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;

    impl Sealable for u8 {
        const PURPOSE: &str = "small";
    }

    impl Sealable for u64 {
        const PURPOSE: &str = "large";
    }

    fn sealer(cache_dir: &Path) -> Sealer {
        Sealer { secret: None, cache_dir: Some(cache_dir.into()), key: OnceCell::new() }
    }

    async fn seal(sealer: &Sealer, seconds: i64) -> String {
        sealer.seal(&7_u8, Timestamp::now() + SignedDuration::from_secs(seconds)).await.unwrap().text
    }

    #[tokio::test]
    async fn a_cookie_opens_only_whole_in_time_and_for_its_purpose() {
        let folder = tempfile::tempdir().unwrap();
        let (sealer, stranger) = (sealer(&folder.path().join("a")), sealer(&folder.path().join("b")));
        let text = seal(&sealer, 60).await;
        assert_eq!(sealer.open::<u8>(&text).await, Some(7));
        assert_eq!(sealer.open::<u64>(&text).await, None);
        assert_eq!(stranger.open::<u8>(&text).await, None);
        assert_eq!(sealer.open::<u8>(&seal(&sealer, 0).await).await, None);
        for at in 0..text.len() {
            let other = if &text[at..=at] == "A" { "B" } else { "A" };
            assert_eq!(sealer.open::<u8>(&[&text[..at], other, &text[at + 1..]].concat()).await, None);
            assert_eq!(sealer.open::<u8>(&text[..at]).await, None);
        }
    }

    #[tokio::test]
    async fn an_emptied_secret_file_is_not_taken_for_a_secret() {
        let folder = tempfile::tempdir().unwrap();
        let text = seal(&sealer(folder.path()), 60).await;
        assert_eq!(sealer(folder.path()).open::<u8>(&text).await, Some(7));
        std::fs::write(folder.path().join(SECRET_FILE), "").unwrap();
        let text = seal(&sealer(folder.path()), 60).await;
        assert_eq!(sealer(folder.path()).open::<u8>(&text).await, None);
    }
}
