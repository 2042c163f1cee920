use std::process::{Command, Stdio};

use tempfile::TempDir;

/// A broker of a test's own, which it may crash.
pub struct Broker {
    pub address: String,
    dir: TempDir,
    settings: &'static [(&'static str, &'static str)],
}

impl Broker {
    /// The address of the broker that the other tests share.
    pub fn shared() -> String {
        std::env::var("MAITRED_TEST_BROKERS")
            .expect("these tests need a broker: use tests/run, or set MAITRED_TEST_BROKERS")
    }

    pub fn start() -> Self {
        Self::with(&[])
    }

    /// Takes the variables that `tests/broker` lists.
    pub fn with(settings: &'static [(&str, &str)]) -> Self {
        let mut broker = Self { address: String::new(), dir: tempfile::tempdir().unwrap(), settings };
        broker.address = broker.order("up").expect("the broker starts");
        broker
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.dir.path().join(name)
    }

    pub fn crash(&self) {
        self.order("crash").expect("the broker dies");
    }

    pub fn resume(&self) {
        self.order("resume").expect("the broker starts again");
    }

    fn order(&self, verb: &str) -> Option<String> {
        let mut script = Command::new("bash");
        script.args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/broker"), verb]).arg(self.dir.path());
        script.envs(self.settings.iter().copied());
        let output = script.stderr(Stdio::inherit()).output().ok().filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        self.order("down");
    }
}
