use std::collections::BTreeMap;
use std::fs::{self, File};
use std::net::TcpListener;
use std::process::{Child, Command};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Process, in_project, wait_for};

/// A real Prometheus with the project's alert rules, which scrapes five times a second.
pub struct Prometheus {
    child: Child,
    address: String,
    _dir: TempDir,
}

impl Prometheus {
    pub fn scraping(jobs: &[(&str, &Process)]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let job = |(name, service): &(&str, &Process)| json!({"job_name": name, "static_configs": [{"targets": [service.address()]}]});
        let config = json!({
            "global": {"scrape_interval": "200ms", "evaluation_interval": "500ms"},
            "rule_files": [in_project("deploy/alerts.yml")],
            "scrape_configs": Vec::from_iter(jobs.iter().map(job)),
        });
        fs::write(dir.path().join("prometheus.yml"), config.to_string()).unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut command = Command::new("prometheus");
        command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address", &address]);
        command.current_dir(&dir).stderr(File::create(dir.path().join("log")).unwrap());
        Self { child: command.spawn().expect("Prometheus is installed"), address, _dir: dir }
    }

    /// Each series, named by a Grafana legend such as `{{chain}}`, with its value. Those that are NaN are left out.
    pub fn query(&self, expr: &str, legend: &str) -> BTreeMap<String, f64> {
        let ask = reqwest::blocking::Client::new().get(format!("http://{}/api/v1/query", self.address));
        let ask = ask.query(&[("query", expr)]);
        let answer: Value = wait_for("Prometheus", || ask.try_clone()?.send().ok()?.json().ok());
        let series = |series: &Value| {
            let fill = |name: String, (label, value): (&String, &Value)| {
                name.replace(&format!("{{{{{label}}}}}"), value.as_str().unwrap())
            };
            let name = series["metric"].as_object().unwrap().iter().fold(legend.to_owned(), fill);
            (name, series["value"][1].as_str().unwrap().parse::<f64>().unwrap())
        };
        let all = answer["data"]["result"].as_array().unwrap_or_else(|| panic!("{expr}: {answer}"));
        all.iter().map(series).filter(|(_, value)| !value.is_nan()).collect()
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}
