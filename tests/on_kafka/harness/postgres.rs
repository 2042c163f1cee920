//! A real PostgreSQL server for one test.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use super::project_path;

pub struct Postgres {
    pub url: String,
    script: Child,
}

impl Postgres {
    pub fn start() -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = Command::new(project_path("tests/postgres"));
        let mut script = command.arg(port.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(script.stdout.take().unwrap()).lines().next().expect("PostgreSQL starts").unwrap();
        Self { url, script }
    }
}

impl Drop for Postgres {
    /// Waiting closes the script's input first, which is what stops the server.
    fn drop(&mut self) {
        _ = self.script.wait();
    }
}
