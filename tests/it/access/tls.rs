//! TLS, and client certificates.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use reqwest::{Certificate, ClientBuilder, Identity, Version};
use tokio::io::AsyncReadExt;

use super::*;
use crate::support::{Gateway, Home, PATIENCE, Site, until};

const TLS: &str = "[http]\ntls = { cert = \"server.pem\", key = \"server.key\", client_ca = \"ca.pem\" }\n";

struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    fn new(name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    /// A certificate and its key.
    fn issue(&self, name: &str) -> [String; 2] {
        let key = KeyPair::generate().unwrap();
        let certificate =
            CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, &self.0).unwrap();
        [certificate.pem(), key.serialize_pem()]
    }

    fn identity(&self, name: &str) -> Identity {
        Identity::from_pem(self.issue(name).concat().as_bytes()).unwrap()
    }

    fn trusted(&self) -> ClientBuilder {
        let root = Certificate::from_der(self.0.der()).unwrap();
        reqwest::Client::builder().no_proxy().read_timeout(PATIENCE).tls_certs_only([root])
    }

    async fn serve(&self, more: &str) -> Gateway {
        let (home, [certificate, key]) = (Home::new(&format!("{TLS}{more}")), self.issue("127.0.0.1"));
        home.write("server.pem", certificate);
        home.write("server.key", key);
        home.write("ca.pem", self.0.pem());
        Gateway::start(&home).await
    }
}

fn through(gateway: &Gateway, builder: ClientBuilder) -> Client {
    let mut client = Client::clone(gateway);
    client.http = builder.build().unwrap();
    client
}

#[tokio::test]
async fn only_tls_1_3_is_spoken_with_http_2_or_1_and_hsts() {
    let authority = Authority::new("ours");
    let gateway = authority.serve(&clients()).await;
    for (builder, version) in
        [(authority.trusted(), Version::HTTP_2), (authority.trusted().http1_only(), Version::HTTP_11)]
    {
        let client = through(&gateway, builder);
        for (request, expected) in [(ping(&client.with_token(INSIDER)), 200), (ping(&client), 401)] {
            let response = request.send().await.unwrap();
            assert_eq!((response.status().as_u16(), response.version()), (expected, version));
            assert_eq!(header(&response, "strict-transport-security"), "max-age=31536000");
        }
    }
    let older = through(&gateway, authority.trusted().tls_version_max(reqwest::tls::Version::TLS_1_2));
    assert!(ping(&older).send().await.unwrap_err().is_connect());
    assert!(ping(&Client::new(&gateway.base.replace("https", "http"))).send().await.is_err());
}

#[tokio::test]
async fn a_renewed_certificate_applies_once_its_key_is_there_too() {
    let (old, new) = (Authority::new("old"), Authority::new("new"));
    let gateway = old.serve(OPEN).await;
    let connects =
        async |authority: &Authority| ping(&through(&gateway, authority.trusted())).send().await.is_ok();
    let [certificate, key] = new.issue("127.0.0.1");
    gateway.home.write("server.pem", certificate);
    gateway.log.wait_for("the last good config stays", 1).await;
    assert!(connects(&old).await && !connects(&new).await);
    gateway.home.write("server.key", key);
    until("the new certificate is served", async || connects(&new).await).await;
    assert!(!connects(&old).await);
}

#[tokio::test]
async fn a_certificate_admits_the_client_that_it_names_until_that_is_removed() {
    let (authority, vault) = (Authority::new("ours"), Site::with_posts(&[("pay", CANARY)]).await);
    let rest = clients() + &vault.entry("vault") + STAFF_ONLY;
    let build = "[[clients]]\nname = \"build\"\ncertificate = \"build.example\"\ngroups = [\"staff\"]\n";
    let gateway = authority.serve(&format!("{build}{rest}")).await;
    let showing = |identity| through(&gateway, authority.trusted().identity(identity));
    let known = showing(authority.identity("build.example"));
    known.wait_until_ready().await;
    assert_eq!(namespaces(&known).await, ["vault"]);
    gateway.log.wait_for("client=\"client:build\"", 1).await;
    assert!(namespaces(&known.with_token(OUTSIDER)).await.is_empty());
    assert_eq!(status(ping(&showing(authority.identity("other.example")))).await, 401);
    assert!(ping(&showing(Authority::new("ours").identity("build.example"))).send().await.is_err());

    let mut events = known.listen(json!({"toolsListChanged": true})).await;
    gateway.reload(&format!("{TLS}{rest}")).await;
    assert_eq!((status(ping(&known)).await, events.next().await), (401, None));
}

#[tokio::test]
async fn replacing_the_client_roots_shuts_out_open_connections_too() {
    let authority = Authority::new("ours");
    let gateway = authority.serve("[[clients]]\nname = \"build\"\ncertificate = \"build.example\"\n").await;
    let known = through(&gateway, authority.trusted().identity(authority.identity("build.example")));
    let mut events = known.listen(json!({"toolsListChanged": true})).await;
    gateway.home.write("ca.pem", authority.0.pem() + &Authority::new("added").0.pem());
    gateway.log.wait_for("config reloaded", 1).await;
    assert_eq!(status(ping(&known)).await, 200);
    gateway.home.write("ca.pem", Authority::new("new").0.pem());
    gateway.log.wait_for("config reloaded", 2).await;
    assert_eq!(status(ping(&known)).await, 401);
    assert_eq!(events.next().await, None);
}

#[tokio::test]
#[ignore = "waits 10 s for the handshake timeout"]
async fn a_handshake_that_never_starts_is_cut_off() {
    let authority = Authority::new("ours");
    let gateway = authority.serve(OPEN).await;
    let mut silent = tokio::net::TcpStream::connect(gateway.address()).await.unwrap();
    assert_eq!(status(ping(&through(&gateway, authority.trusted()))).await, 200);
    assert_eq!(tokio::time::timeout(PATIENCE, silent.read(&mut [0])).await.unwrap().unwrap(), 0);
}
