//! Runs an HTTP gateway, and makes requests to it as each kind of caller.

use std::io::{BufRead, BufReader, Write};
use std::process::Command;

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::{Deployment, Process, WAIT_TIMEOUT, output_of, project_path, wait_until};

/// Every test gateway signs its links with this. A sender needs it too, to put links in its texts.
pub const LINK_SECRET: &str = "hunter2-hunter2-hunter2-hunter2-hunter2";

/// A running gateway, with an API key for each of three callers.
pub struct Gateway {
    pub process: Process,
    pub url: String,
    /// The system key of `bistro`, the chain of restaurants.
    pub bistro_key: String,
    /// The key of a host at `bistro`, who may only run the dining room.
    pub host_key: String,
    /// The system key of `lumen`, the chain of cinemas.
    pub lumen_key: String,
    client: Client,
}

/// An HTTP response that has been read to its end.
#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    /// A body that is not JSON is kept as a JSON string.
    pub body: Value,
}

impl Deployment {
    /// Starts a gateway and waits until it is ready. All of a deployment's gateways have the same keys. It waits 30
    /// seconds for an outcome, so a test that wants a 202 must give its own `--answer-ms`.
    pub fn gateway(&self, args: &[&str]) -> Gateway {
        // `maitred key` prints the gateway's entry on stdout, and the key itself as the last word on stderr.
        let keys_file = self.path("keys.toml");
        let secrets_file = self.path("keys.txt");
        if !keys_file.exists() {
            let mut entries = Vec::new();
            let mut secrets = Vec::new();
            for (chain, role) in [("bistro", "system"), ("bistro", "host"), ("lumen", "system")] {
                let output = self.run(&["key", chain, "--role", role]);
                entries.extend(output.stdout);
                secrets.extend(output.stderr);
            }
            std::fs::write(&keys_file, entries).unwrap();
            std::fs::write(&secrets_file, secrets).unwrap();
        }
        let secrets = std::fs::read_to_string(secrets_file).unwrap();
        let keys: Vec<String> = secrets.lines().map(|line| line.rsplit(' ').next().unwrap().to_owned()).collect();
        let [bistro_key, host_key, lumen_key]: [String; 3] = keys.try_into().unwrap();

        let mut command = self.command(&["gateway", "--listen", &format!("{}:0", self.host()), "--keys"]);
        command.arg(keys_file).args(args).env("MAITRED_ANSWER_MS", "30000").env("MAITRED_LINK_SECRET", LINK_SECRET);
        let log = self.path(&format!("gateway-{:04x}.log", rand::random::<u16>()));
        let process = Process::start_on(&self.host(), command, log).ready();
        let url = format!("http://{}", process.address_logged_as("listening"));
        let client = Client::builder().timeout(WAIT_TIMEOUT).build().unwrap();
        Gateway { process, url, bistro_key, host_key, lumen_key, client }
    }
}

impl Gateway {
    pub fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}{path}", self.url))
    }

    pub fn post(&self, path: &str) -> RequestBuilder {
        self.client.post(format!("{}{path}", self.url))
    }

    /// Makes a key with these arguments of `maitred key`, and returns it once this gateway knows it.
    pub fn add_key(&self, deployment: &Deployment, args: &[&str]) -> String {
        let made = deployment.run(&[&["key"], args].concat());
        let mut file = std::fs::File::options().append(true).open(deployment.path("keys.toml")).unwrap();
        file.write_all(&made.stdout).unwrap();
        let key = String::from_utf8(made.stderr).unwrap().split_whitespace().last().unwrap().to_owned();
        wait_until("the key to be read", || self.get("/v1/key").bearer_auth(&key).fetch().status == 200);
        key
    }

    /// Gets a path with `bistro`'s key.
    pub fn read(&self, path: &str) -> Reply {
        self.get(path).bearer_auth(&self.bistro_key).fetch()
    }

    /// Builds the request that submits an event, with the key of the chain that it belongs to.
    pub fn event(&self, event: &Value) -> RequestBuilder {
        let key = if event.get("cinema_id").is_some() { &self.lumen_key } else { &self.bistro_key };
        self.post("/v1/events").bearer_auth(key).json(event)
    }

    /// Submits the events one at a time. Each must succeed.
    #[track_caller]
    pub fn send(&self, events: &[Value]) {
        for event in events {
            self.event(event).fetch().ok();
        }
    }

    /// Builds a POST from a member of the public, which has no API key and a new idempotency key.
    pub fn public_post(&self, path: &str, body: Value) -> RequestBuilder {
        self.post(path).header("Idempotency-Key", format!("{:032x}", rand::random::<u128>())).json(&body)
    }

    /// Runs a script from `tests/browser` against this gateway. The script must succeed.
    pub fn run_browser_script(&self, script: &str, key: &str, variables: &[(&str, &str)]) {
        let mut node = Command::new(project_path("tests/node"));
        node.arg("node").arg(project_path("tests/browser").join(script)).envs(variables.iter().copied());
        node.env("GATEWAY_URL", &self.url).env("GATEWAY_KEY", key).env("GATEWAY_HOST_KEY", &self.host_key);
        output_of(node.env("GATEWAY_PID", self.process.id().to_string()));
    }
}

/// Two ways to send a request: for one response, or for a stream of them.
pub trait RequestExt {
    /// Sends the request, and reads the whole response.
    fn fetch(self) -> Reply;

    /// Opens a stream of server-sent events, and yields the JSON object in each. The clock's events are left out.
    fn stream_events(self) -> impl Iterator<Item = Value>;
}

impl RequestExt for RequestBuilder {
    fn fetch(self) -> Reply {
        let response = self.send().unwrap();
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        let text = response.text().unwrap();
        Reply { status, headers, body: text.parse().unwrap_or(text.into()) }
    }

    fn stream_events(self) -> impl Iterator<Item = Value> {
        let response = self
            .header("Accept", "text/event-stream")
            .timeout(WAIT_TIMEOUT)
            .send()
            .unwrap()
            .error_for_status()
            .unwrap();
        let data =
            BufReader::new(response).lines().filter_map(|line| line.unwrap().strip_prefix("data: ")?.parse().ok());
        data.filter(Value::is_object)
    }
}

impl Reply {
    /// Returns the body of a response that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(matches!(self.status, 200 | 204), "{self:?}");
        self.body
    }

    /// Returns an error's status and code, such as `404 unknown_party`. The body must be in the form of RFC 9457.
    #[track_caller]
    pub fn problem(&self) -> String {
        assert_eq!(self.headers["content-type"], "application/problem+json", "{self:?}");
        assert_eq!(self.body["status"], self.status);
        assert!(self.body["title"].is_string());
        assert!(self.body["detail"].is_string());
        format!("{} {}", self.status, self.body["code"].as_str().unwrap())
    }
}

/// Returns a link's token, which is the last segment of its path.
pub fn token_in(link: &Value) -> &str {
    link.as_str().unwrap().rsplit('/').next().unwrap()
}

/// Signs a webhook's content with the provider's own library. `context` is the URL for Twilio, and the Unix time for
/// Stripe.
pub fn signature(provider: &str, secret: &str, context: &str, content: &str) -> String {
    output_of(
        Command::new(project_path("tests/python"))
            .arg(project_path("tests/sign.py"))
            .args([provider, secret, context, content]),
    )
}
