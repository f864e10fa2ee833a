//! How a forge's webhook shows that it knows a site's `webhook_secret`.

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::hmac;
use hyper::HeaderMap;
use subtle::ConstantTimeEq;

use crate::config::Secret;

/// The headers that hold the body's HMAC in hexadecimal, and what comes before it: GitHub's, then Gitea's.
const SIGNATURES: [(&str, &str); 2] = [("x-hub-signature-256", "sha256="), ("x-gitea-signature", "")];
/// GitLab sends the secret itself.
const TOKEN: &str = "x-gitlab-token";

/// Checks one request. It takes the body piece by piece, so that a large one needs no memory.
pub struct SignatureCheck<'a> {
    headers: &'a HeaderMap,
    secret: Option<&'a Secret>,
    body: hmac::Context,
}

impl<'a> SignatureCheck<'a> {
    /// `None` if the request shows no signature or token. With no `secret` the check does the same work and
    /// fails, so that its time does not tell which sites there are.
    pub fn new(headers: &'a HeaderMap, secret: Option<&'a Secret>) -> Option<Self> {
        let is_shown =
            headers.contains_key(TOKEN) || SIGNATURES.iter().any(|(name, _)| headers.contains_key(*name));
        let key = hmac::Key::new(hmac::HMAC_SHA256, bytes_of(secret));
        is_shown.then(|| Self { headers, secret, body: hmac::Context::with_key(&key) })
    }

    pub fn update(&mut self, piece: &[u8]) {
        self.body.update(piece);
    }

    pub fn passes(self) -> bool {
        let hex: String = self.body.sign().as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let holds =
            |name, right: &[u8]| self.headers.get(name).is_some_and(|shown| is_same(shown.as_bytes(), right));
        let is_signed =
            SIGNATURES.iter().any(|(name, prefix)| holds(*name, format!("{prefix}{hex}").as_bytes()));
        (is_signed | holds(TOKEN, bytes_of(self.secret))) & !bytes_of(self.secret).is_empty()
    }
}

fn bytes_of(secret: Option<&Secret>) -> &[u8] {
    secret.map_or(&[], |secret| secret.expose().as_bytes())
}

/// Compares digests, which hides the secret's length too.
fn is_same(one: &[u8], other: &[u8]) -> bool {
    digest(&SHA256, one).as_ref().ct_eq(digest(&SHA256, other).as_ref()).into()
}
