//! `[http]`, validated.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use bytes::Bytes;
use ipnet::IpNet;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{RootCertStore, ServerConfig};
use url::Url;

use super::mistake::Key;
use super::values::Values;
use super::written;
use crate::location::as_base;

#[derive(Debug, Clone, PartialEq)]
pub struct Http {
    /// Whether `[http]` or `--listen` was given.
    pub requested: bool,
    pub listen: SocketAddr,
    /// Ends in `/`.
    pub public_url: Option<Url>,
    /// Lowercase, as browsers send them, or `*`.
    pub allowed_origins: Vec<String>,
    /// Lowercase, with or without a port, or `*`.
    pub allowed_hosts: Vec<String>,
    pub trusted_proxies: Vec<IpNet>,
    pub admin_listen: Option<SocketAddr>,
    pub session_ids: bool,
    pub tls: Option<Tls>,
}

impl Http {
    /// Where the gateway is found, as far as the config tells. It ends in `/`.
    pub fn own_url(&self) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        let is_everywhere = self.listen.ip().is_unspecified();
        let host =
            if is_everywhere { format!("YOUR_HOST:{}", self.listen.port()) } else { self.listen.to_string() };
        self.public_url.as_ref().map_or_else(|| format!("{scheme}://{host}/"), Url::to_string)
    }
}

#[derive(Clone)]
pub struct Tls {
    pub server: Arc<ServerConfig>,
    pub client_ca: Option<Bytes>,
    pub verifier: Arc<dyn ClientCertVerifier>,
    chain_and_key: [Bytes; 2],
}

impl PartialEq for Tls {
    fn eq(&self, other: &Self) -> bool {
        (&self.chain_and_key, &self.client_ca) == (&other.chain_and_key, &other.client_ca)
    }
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tls").finish_non_exhaustive()
    }
}

pub fn validate(written: Option<written::Http>, values: &mut Values<'_>) -> Http {
    let (key, requested, written) = (Key::of("http"), written.is_some(), written.unwrap_or_default());
    let public_url =
        written.public_url.and_then(|text| values.url(&key.field("public_url"), text)).map(|mut url| {
            // People paste the endpoint that they give to clients.
            let path = url.path().trim_end_matches('/').trim_end_matches("/mcp").to_owned();
            url.set_path(&path);
            as_base(&url)
        });
    Http {
        requested,
        listen: values
            .socket(&key.field("listen"), written.listen)
            .unwrap_or((Ipv4Addr::LOCALHOST, 8080).into()),
        public_url,
        allowed_origins: values.each(&key.field("allowed_origins"), written.allowed_origins, origin),
        allowed_hosts: values.each(&key.field("allowed_hosts"), written.allowed_hosts, host),
        trusted_proxies: values.each(&key.field("trusted_proxies"), written.trusted_proxies, Values::network),
        admin_listen: values.socket(&key.field("admin_listen"), written.admin_listen),
        session_ids: written.session_ids == Some(true),
        tls: written.tls.and_then(|written| tls(values, &key.field("tls"), written)),
    }
}

fn origin(values: &mut Values<'_>, key: &Key, text: String) -> Option<String> {
    match Url::parse(text.trim()) {
        _ if text == "*" => Some(text),
        Ok(url) if url.has_host() && !text.contains('*') => {
            Some(url[..url::Position::AfterPort].to_lowercase())
        }
        _ => values.refuse(
            key,
            format!("{text:?} is not an origin"),
            "write it as \"https://app.example\", or \"*\"",
        ),
    }
}

fn host(values: &mut Values<'_>, key: &Key, text: String) -> Option<String> {
    match text.trim().parse::<hyper::http::uri::Authority>() {
        Ok(host) if text == "*" || !text.contains(['*', '@']) => Some(host.as_str().to_lowercase()),
        _ => values.refuse(
            key,
            format!("{text:?} is not a host"),
            "write it as \"hub.example\" or \"hub.example:8443\"",
        ),
    }
}

fn tls(values: &mut Values<'_>, key: &Key, written: written::Tls) -> Option<Tls> {
    let mut read = |name, path| {
        let path = values.required(&key.field(name), path)?;
        values.file(&key.field(name), &path)
    };
    let (chain, private) = (read("cert", written.cert), read("key", written.key));
    let client_ca = match written.client_ca {
        Some(path) => Some(read("client_ca", Some(path))?),
        None => None,
    };
    let (chain, private) = (chain?, private?);
    match server_config(&chain, &private, client_ca.as_deref()) {
        Ok((server, verifier)) => {
            Some(Tls { server: Arc::new(server), client_ca, verifier, chain_and_key: [chain, private] })
        }
        Err((name, problem)) => {
            let remedy = "give PEM files: the certificate first in its chain, and its own unencrypted key";
            values.refuse(
                &key.field(name),
                format!("`{}` cannot be used: {problem}", key.field(name)),
                remedy,
            )
        }
    }
}

/// The key at fault, and what is wrong with it.
type Fault = (&'static str, String);

fn server_config(
    chain: &[u8],
    private: &[u8],
    client_ca: Option<&[u8]>,
) -> Result<(ServerConfig, Arc<dyn ClientCertVerifier>), Fault> {
    let certificates = |name, pem| match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
        Ok(found) if !found.is_empty() => Ok(found),
        _ => Err((name, "it holds no certificate".to_owned())),
    };
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let verifier = match client_ca {
        None => WebPkiClientVerifier::no_client_auth(),
        Some(pem) => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(certificates("client_ca", pem)?);
            let builder = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
            builder.allow_unauthenticated().build().map_err(|error| ("client_ca", error.to_string()))?
        }
    };
    let chain = certificates("cert", chain)?;
    let private =
        PrivateKeyDer::from_pem_slice(private).map_err(|_| ("key", "it holds no private key".to_owned()))?;
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&rustls::version::TLS13])
        .and_then(|builder| {
            builder.with_client_cert_verifier(verifier.clone()).with_single_cert(chain, private)
        })
        .map_err(|error| ("key", error.to_string()))?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok((config, verifier))
}
