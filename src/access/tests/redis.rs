use std::process::Stdio;

use ::redis::{Client, FromRedisValue, cmd};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, Command};

use super::*;

const AWAY: &str = "rate_limit.redis cannot be used";
const BACK: &str = "shared through Redis again";

/// A burst of 10, and next to nothing earned back while a test runs.
fn sharing(url: &str) -> Arc<Config> {
    config(&format!("{OPEN}[rate_limit]\nper_minute = 1\nburst = 10\nredis = '{url}'\n{CI}"))
}

async fn admitted_from(gate: &Gate, peer: &str) -> usize {
    admitted(gate, &from(gate, peer).await.unwrap()).await
}

struct Server {
    port: u16,
    process: Child,
    _folder: tempfile::TempDir,
}

impl Server {
    async fn start() -> Self {
        let port = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap().port();
        Self::start_on(port).await
    }

    async fn start_on(port: u16) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let process = Command::new("redis-server")
            .args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", "", "--requirepass", "hush"])
            .current_dir(&folder)
            .stdout(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .expect("redis-server on PATH");
        eventually(async || TcpStream::connect(("127.0.0.1", port)).await.is_ok()).await;
        Self { port, process, _folder: folder }
    }

    fn url(&self) -> String {
        format!("redis://:hush@127.0.0.1:{}", self.port)
    }

    fn ask<T: FromRedisValue>(&self, words: &[&str]) -> T {
        let mut connection = Client::open(self.url()).unwrap().get_connection().unwrap();
        cmd(words[0]).arg(&words[1..]).query(&mut connection).unwrap()
    }
}

#[tokio::test]
async fn a_silent_redis_leaves_local_limits_and_one_warning() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = silent.local_addr().unwrap();
    let starts = ["redis", "rediss"].map(async |scheme| {
        let gate = Gate::new(&sharing(&format!("{scheme}://:hush@{address}")));
        assert_eq!((admitted_from(&gate, PEER).await, admitted_from(&gate, PEER).await), (10, 0));
    });
    let (log, _capturing) = Log::capture();
    futures_util::future::join_all(starts).await;
    assert_eq!((log.count(AWAY), log.count("hush")), (2, 0));
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn replicas_share_one_quota_from_their_first_request() {
    let server = Server::start().await;
    let [one, two] = [(); 2].map(|()| Gate::new(&sharing(&server.url())));
    let client = with(&one, CI_BEARER).await.unwrap();
    let (first, second) = tokio::join!(admitted(&one, &client), admitted(&two, &client));
    assert_eq!(first + second, 10);
    let wait = two.charge(&client).await.unwrap_err().retry_after;
    assert!((30..60).contains(&wait.as_secs()), "{wait:?}");
    assert!((570..=600).contains(&server.ask::<i64>(&["TTL", "pdc-gateway:1/10:client:ci"])));

    server.ask::<()>(&["SCRIPT", "FLUSH"]);
    two.reconfigure(&sharing(&server.url()));
    assert_eq!((admitted_from(&one, PEER).await, admitted_from(&two, PEER).await), (10, 0));
    assert_eq!((admitted(&one, &Caller::local()).await, admitted(&two, &Caller::local()).await), (10, 10));
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_shared_quota_is_earned_back_at_its_rate() {
    let server = Server::start().await;
    let gate = Gate::new(&sharing(&server.url()));
    let key = format!("pdc-gateway:1/10:address:{PEER}");
    assert_eq!(admitted_from(&gate, PEER).await, 10);
    for (minutes, earned) in [(3, 3), (60, 10)] {
        server.ask::<i64>(&["DECRBY", &key, &(minutes * 60_000_000_u64).to_string()]);
        assert_eq!(admitted_from(&gate, PEER).await, earned);
    }
    for per_minute in [1, u32::MAX] {
        let extreme = format!("per_minute = {per_minute}\nburst = {}\nredis = '{}'", u32::MAX, server.url());
        let (log, _capturing) = Log::capture();
        gate.reconfigure(&config(&format!("{OPEN}[rate_limit]\n{extreme}")));
        assert_eq!((admitted_from(&gate, PEER).await, log.count("Redis") + log.count(AWAY)), (50, 0));
    }
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn quotas_turn_local_while_redis_is_dead_and_then_return_to_it() {
    let (mut server, (log, _capturing)) = (Server::start().await, Log::capture());
    let gate = Gate::new(&sharing(&server.url()));
    maintained(&gate, async {
        assert_eq!(admitted_from(&gate, PEER).await, 10);
        server.process.kill().await.unwrap();
        assert_eq!((admitted_from(&gate, PEER).await, admitted_from(&gate, "192.0.2.1").await), (0, 10));

        let server = Server::start_on(server.port).await;
        eventually(async || log.count(BACK) == 1).await;
        let other = Gate::new(&sharing(&server.url()));
        assert_eq!(
            (admitted_from(&other, "192.0.2.2").await, admitted_from(&gate, "192.0.2.2").await),
            (10, 0)
        );
        assert_eq!(log.count(AWAY), 1);
    })
    .await;
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_stalled_or_full_redis_counts_as_away() {
    let (server, (log, _capturing)) = (Server::start().await, Log::capture());
    let gate = Gate::new(&sharing(&server.url()));
    maintained(&gate, async {
        assert_eq!(admitted_from(&gate, PEER).await, 10);
        server.ask::<()>(&["CLIENT", "PAUSE", "60000", "WRITE"]);
        assert_eq!((admitted_from(&gate, "192.0.2.1").await, log.count(AWAY)), (10, 1));

        server.ask::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
        server.ask::<()>(&["CLIENT", "UNPAUSE"]);
        let script_calls = || {
            let stats: ::redis::InfoDict = server.ask(&["INFO", "commandstats"]);
            stats.get::<String>("cmdstat_evalsha")
        };
        for _retry in 0..2 {
            let before = script_calls();
            eventually(async || script_calls() != before).await;
        }
        assert_eq!((log.count(AWAY), log.count(BACK)), (1, 0));

        server.ask::<()>(&["CONFIG", "SET", "maxmemory", "0"]);
        eventually(async || log.count(BACK) == 1).await;
    })
    .await;
}
