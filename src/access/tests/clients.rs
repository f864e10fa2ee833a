use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{CertificateParams, KeyPair, SanType};

use super::*;
use crate::config::Client;

#[tokio::test]
async fn a_token_names_its_client_and_a_wrong_one_is_never_anonymous() {
    let gate = Gate::new(&config(&format!("{OPEN}{CI}")));
    for right in [CI_BEARER, &CI_BEARER.replace("Bearer", "bearer ")] {
        let caller = with(&gate, right).await.unwrap();
        assert_eq!(caller.to_string(), "client:ci");
        assert!(sees(&caller, "eng") && !sees(&caller, "hr") && !caller.is_anonymous());
    }
    for wrong in [&CI_BEARER[..20], &CI_BEARER[7..], &format!("{CI_BEARER}x"), "Bearer ", "", "Bearer a.b.c"]
    {
        assert!(matches!(with(&gate, wrong).await, Err(Denied::Invalid(_))), "{wrong}");
    }
    let twice = headers(&[("authorization", CI_BEARER), ("authorization", "Bearer other")]);
    assert!(matches!(gate.identify(&gate.config(), &evidence(PEER, &twice)).await, Err(Denied::Invalid(_))));

    let anonymous = from(&gate, PEER).await.unwrap();
    assert!(
        anonymous.is_anonymous() && anonymous.audience.sees(&Allow::default()) && !sees(&anonymous, "eng")
    );
    assert!(sees(&Caller::local(), "hr"));
}

#[tokio::test]
async fn basic_carries_the_token_only_where_it_is_accepted() {
    let gate = Gate::new(&config(CI));
    let basic = format!("Basic {}", BASE64_STANDARD.encode(CI_BEARER.replace("Bearer ", "anyone:")));
    assert!(matches!(with(&gate, &basic).await, Err(Denied::Invalid(_))));
    let headers = headers(&[("authorization", &basic)]);
    let page = Credentials { accepts_basic: true, ..evidence(PEER, &headers) };
    assert_eq!(gate.identify(&gate.config(), &page).await.unwrap().to_string(), "client:ci");
}

#[tokio::test]
async fn a_reload_takes_away_a_grant_or_a_client() {
    let gate = Gate::new(&config(CI));
    assert_eq!(from(&gate, PEER).await.unwrap_err(), Denied::NoCredentials);
    gate.reconfigure(&config(&CI.replace("eng", "hr")));
    assert!(!sees(&with(&gate, CI_BEARER).await.unwrap(), "eng"));
    gate.reconfigure(&config(OPEN));
    assert!(matches!(with(&gate, CI_BEARER).await, Err(Denied::Invalid(_))));
}

#[tokio::test]
async fn a_certificate_names_its_client_by_a_dns_or_uri_name() {
    let mut config = Arc::unwrap_or_clone(config(CI));
    for (name, certificate) in [("host", "Build.example"), ("job", "spiffe://example/job")] {
        let (name, certificate) = (name.into(), Some(certificate.into()));
        config.auth.clients.push(Client {
            name,
            certificate,
            token_sha256: None,
            ..config.auth.clients[0].clone()
        });
    }
    let gate = Gate::new(&config.into());
    let identify = async |name: SanType, pairs: &[(&str, &str)]| {
        let mut params = CertificateParams::new(["other.example".to_owned()]).unwrap();
        params.subject_alt_names.push(name);
        let certificate = Certificate::new(params.self_signed(&KeyPair::generate().unwrap()).unwrap().der());
        let caller = gate
            .identify(
                &gate.config(),
                &Credentials { certificate: Some(&certificate), ..evidence(PEER, &headers(pairs)) },
            )
            .await;
        caller.ok().map(|caller| caller.to_string())
    };
    let dns = |name: &str| SanType::DnsName(name.try_into().unwrap());
    let uri = |name: &str| SanType::URI(name.try_into().unwrap());
    assert_eq!(identify(dns("build.EXAMPLE"), &[]).await.unwrap(), "client:host");
    assert_eq!(identify(uri("spiffe://example/job"), &[]).await.unwrap(), "client:job");
    for stranger in [dns("*.example"), uri("spiffe://example/JOB"), uri("build.example")] {
        assert_eq!(identify(stranger, &[]).await, None);
    }
    assert_eq!(identify(dns("build.example"), &[("authorization", CI_BEARER)]).await.unwrap(), "client:ci");
    assert_eq!(identify(dns("build.example"), &[("authorization", "Bearer wrong")]).await, None);
}

#[tokio::test(start_paused = true)]
async fn failed_attempts_are_limited_without_locking_out_the_address() {
    let gate = Gate::new(&config(&format!("{OPEN}{CI}")));
    for _ in 0..30 {
        assert!(matches!(with(&gate, "Bearer guess").await, Err(Denied::Invalid(_))));
    }
    let over = OverQuota { retry_after: Duration::from_secs(2) };
    assert_eq!(with(&gate, "Bearer guess").await.unwrap_err(), Denied::TooManyFailures(over));
    assert_eq!(admitted(&gate, &with(&gate, CI_BEARER).await.unwrap()).await, 50);
    assert_eq!(admitted(&gate, &from(&gate, PEER).await.unwrap()).await, 50);
    let guess = headers(&[("authorization", "Bearer guess")]);
    assert!(matches!(
        gate.identify(&gate.config(), &evidence("192.0.2.1", &guess)).await,
        Err(Denied::Invalid(_))
    ));
}
