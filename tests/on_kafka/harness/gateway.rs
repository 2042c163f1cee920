//! A running gateway, with a key for each of three callers.

use std::io::{BufRead, BufReader};
use std::process::Command;

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::{Deployment, PATIENCE, Process, in_project, output_of};

pub const LINK_SECRET: &str = "hunter2-hunter2-hunter2-hunter2-hunter2";

pub struct Gateway {
    pub process: Process,
    pub url: String,
    /// Of `bistro`, its host, and `lumen`.
    pub keys: [String; 3],
    client: Client,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    /// A body that is not JSON is a string.
    pub body: Value,
}

impl Deployment {
    /// All of a deployment's gateways have the same keys. A test that wants a 202 gives its own `--answer-ms`.
    pub fn gateway(&self, args: &[&str]) -> Gateway {
        let (file, told) = (self.path("keys.toml"), self.path("keys.txt"));
        if !file.exists() {
            let cut = [["bistro", "system"], ["bistro", "host"], ["lumen", "system"]]
                .map(|[chain, role]| self.run(&["key", chain, "--role", role]));
            std::fs::write(&file, cut.iter().flat_map(|output| output.stdout.clone()).collect::<Vec<_>>()).unwrap();
            std::fs::write(&told, cut.map(|output| output.stderr).concat()).unwrap();
        }
        let told = std::fs::read_to_string(told).unwrap();
        let keys =
            Vec::from_iter(told.lines().map(|line| line.rsplit(' ').next().unwrap().to_owned())).try_into().unwrap();
        let mut command = self.command(&["gateway", "--listen", "127.0.0.1:0", "--link-secret", LINK_SECRET, "--keys"]);
        command.arg(file).args(args).env("MAITRED_ANSWER_MS", "30000");
        let process = Process::start(command, self.path(&format!("gateway-{:04x}.log", rand::random::<u16>()))).ready();
        let url = format!("http://{}", process.address_logged_as("listening"));
        Gateway { process, url, keys, client: Client::builder().timeout(PATIENCE).build().unwrap() }
    }
}

impl Gateway {
    pub fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}{path}", self.url))
    }

    pub fn post(&self, path: &str) -> RequestBuilder {
        self.client.post(format!("{}{path}", self.url))
    }

    /// As `bistro`.
    pub fn read(&self, path: &str) -> Reply {
        self.get(path).bearer_auth(&self.keys[0]).ask()
    }

    /// As the event's own chain.
    pub fn event(&self, event: &Value) -> RequestBuilder {
        self.post("/v1/events")
            .bearer_auth(&self.keys[if event.get("cinema_id").is_some() { 2 } else { 0 }])
            .json(event)
    }

    /// Each must be carried out.
    #[track_caller]
    pub fn send(&self, events: &[Value]) {
        for event in events {
            self.event(event).ask().ok();
        }
    }

    /// As a member of the public, with a new key.
    pub fn public(&self, path: &str, body: Value) -> RequestBuilder {
        self.post(path).header("Idempotency-Key", format!("{:032x}", rand::random::<u128>())).json(&body)
    }

    /// Runs a script of `tests/browser`.
    pub fn browse(&self, script: &str, key: &str, variables: &[(&str, &str)]) {
        let mut node = Command::new(in_project("tests/node"));
        node.arg("node").arg(in_project("tests/browser").join(script)).envs(variables.iter().copied());
        node.env("GATEWAY_URL", &self.url).env("GATEWAY_KEY", key).env("GATEWAY_HOST_KEY", &self.keys[1]);
        output_of(node.env("GATEWAY_PID", self.process.id().to_string()));
    }
}

pub trait Asking {
    fn ask(self) -> Reply;

    /// The data of each event but the clock's.
    fn follow(self) -> impl Iterator<Item = Value>;
}

impl Asking for RequestBuilder {
    fn ask(self) -> Reply {
        let answer = self.send().unwrap();
        let (status, headers, text) = (answer.status().as_u16(), answer.headers().clone(), answer.text().unwrap());
        Reply { status, headers, body: text.parse().unwrap_or(text.into()) }
    }

    fn follow(self) -> impl Iterator<Item = Value> {
        let answer =
            self.header("Accept", "text/event-stream").timeout(PATIENCE).send().unwrap().error_for_status().unwrap();
        let data = BufReader::new(answer).lines().filter_map(|line| line.unwrap().strip_prefix("data: ")?.parse().ok());
        data.filter(Value::is_object)
    }
}

impl Reply {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(matches!(self.status, 200 | 204), "{self:?}");
        self.body
    }

    /// Such as `404 unknown_party`. It must be in the form of RFC 9457.
    #[track_caller]
    pub fn problem(&self) -> String {
        assert_eq!(self.headers["content-type"], "application/problem+json", "{self:?}");
        assert!(
            self.body["status"] == self.status && self.body["title"].is_string() && self.body["detail"].is_string()
        );
        format!("{} {}", self.status, self.body["code"].as_str().unwrap())
    }
}

/// The last part of a link.
pub fn token_in(link: &Value) -> &str {
    link.as_str().unwrap().rsplit('/').next().unwrap()
}

/// By the provider's own library.
pub fn signature(provider: &str, secret: &str, about: &str, content: &str) -> String {
    output_of(
        Command::new(in_project("tests/python"))
            .arg(in_project("tests/sign.py"))
            .args([provider, secret, about, content]),
    )
}
