//! TLS, SASL, and the ACLs that the manual lists.

use std::fs;
use std::process::Command;

use crate::harness::*;

/// Grants the ACLs in the table of `docs/security.md`, and no others. Each row has a user, a kind of resource, the
/// resource's name and the operations.
fn grant_as_documented(broker: &Broker, deployment: &Deployment) {
    let (_, table) = include_str!("../../docs/security.md").split_once("| User | Resource |").unwrap();
    for row in table.lines().skip(2).take_while(|line| line.starts_with('|')) {
        let cells = Vec::from_iter(row.split('|').map(|cell| cell.trim().trim_matches('`')));
        let [_, user, resource, name, operations, _] = cells[..] else { panic!("{row}") };
        let mut grant = Command::new("bash");
        grant.arg(project_path("tests/broker")).args(["acls", "--bootstrap-server", &broker.address, "--add"]);
        grant.args(["--allow-principal", &format!("User:{user}"), &format!("--{resource}")]);
        grant.arg(name.replace("maitred.", &deployment.topic("")).trim_end_matches('*'));
        grant.args(["--resource-pattern-type", if name.ends_with('*') { "prefixed" } else { "literal" }]);
        output_of(grant.args(operations.split(", ").flat_map(|operation| ["--operation", operation])));
    }
}

#[test]
fn everything_runs_over_tls_and_sasl_with_the_documented_acls() {
    let broker = Broker::with_settings(&[
        ("MAITRED_TEST_BROKER_KIND", "kafka"),
        ("BROKER_USERS", "operator processor sms payments gateway history chain"),
    ]);
    let mut deployment = Deployment::without_topics(&broker.address, 2);
    grant_as_documented(&broker, &deployment);

    // The harness stays on the plain port. The commands use the secured one, which is two ports up, and each runs as
    // the user who signed in last.
    let port: u16 = broker.address.rsplit(':').next().unwrap().parse().unwrap();
    deployment.variables = vec![("MAITRED_BROKERS", format!("127.0.0.1:{}", port + 2))];
    let sign_in = |deployment: &mut Deployment, user: &str, mechanism: &str| {
        let file = deployment.path(user);
        let authority = broker.path("ca.pem");
        let lines = format!(
            "security.protocol=SASL_SSL\nsasl.mechanism={mechanism}\nsasl.username={user}\nssl.ca.location={}\ndebug=all",
            authority.display()
        );
        fs::write(&file, lines).unwrap();
        deployment.variables.push(("MAITRED_KAFKA_CONFIG", file.display().to_string()));
        deployment.variables.push(("MAITRED_KAFKA_CONFIG_SASL_PASSWORD", format!("{user}-hunter2\n")));
    };

    // Each service starts as its own user, and the sender's user cannot run a processor.
    sign_in(&mut deployment, "operator", "SCRAM-SHA-512");
    deployment.output(&["setup", "--partitions", "2", "--replication-factor", "1"]);
    assert!(deployment.output(&["setup", "--retention-seconds", "86400"]).contains("updated"));
    sign_in(&mut deployment, "processor", "SCRAM-SHA-512");
    let mut worker = deployment.worker("a", &["--log-level", "trace"]).ready();
    let _cinema_worker = deployment.cinema_worker(&[]);
    sign_in(&mut deployment, "sms", "PLAIN");
    let provider = FakeSmsProvider::start(|text| {
        if text.body.contains("T1") { SmsResponse::Refuse(400, 21211) } else { SmsResponse::Accept }
    });
    let mut sender = provider.webhook_sender(&deployment, &["--log-level", "trace"]).ready();
    let _console = deployment.sender(&[]).ready();
    deployment.worker("b", &[]).fails_saying(&["restaurant-state", "authorization failed"]);
    sign_in(&mut deployment, "payments", "SCRAM-SHA-512");
    let _payment_worker = deployment.service(&["payments", "--payment-provider", "test"]);

    sign_in(&mut deployment, "history", "SCRAM-SHA-512");
    let _history =
        deployment.service(&["history", "--history", deployment.path("history.sqlite").to_str().unwrap()]).ready();

    // Events come from a chain's own producer and through the gateway.
    sign_in(&mut deployment, "chain", "SCRAM-SHA-512");
    deployment.send(&[premiere("EUR", 600), vec![hold("a", &["A1"]), pay("a", "card")]].concat());
    deployment.send(&[one_table(300)]);
    sign_in(&mut deployment, "gateway", "SCRAM-SHA-512");
    let gateway = deployment.gateway(&[]);
    gateway.send(&[join("ana")]);
    let nobody = serde_json::json!({"phone": "+12025550198"});
    assert!(
        gateway.post("/v1/guests/forget").bearer_auth(&gateway.bistro_key).json(&nobody).fetch().ok()["topics_drop_by"]
            .is_string()
    );
    deployment.produce("notifications", None, None, Some(b"{}"));
    sender.await_metric(r#"maitred_texts_total{result="sent"}"#, 1);
    sender.await_metric("maitred_dead_letters_total", 2);

    // The operator's commands work, and the logs show no password or phone number.
    sign_in(&mut deployment, "operator", "SCRAM-SHA-512");
    deployment.output(&["pause", "bistro"]);
    assert_eq!(summarize(&deployment.outcomes(5))[2..], ["offered ana T1", "undelivered ana", "paused"]);
    deployment.output(&["opt-out", "+12025550199"]);
    assert!(deployment.output(&["dead-letters"]).ends_with("2 dead letters\n"));
    assert!(String::from_utf8(deployment.run(&["audit"]).stdout).unwrap().contains("inputs: 9, outcomes: 10"));
    assert!(deployment.output(&["forget", "+12025550143"]).contains(r#""erased": true"#));
    for service in [&mut worker, &mut sender] {
        service.stop();
        let log = service.log();
        assert!(log.contains("SASL"));
        assert!(!log.contains("hunter2"));
        assert!(!log.contains("5550143"));
    }

    // A wrong password and an unknown certificate authority are each named.
    std::thread::scope(|scope| {
        for (variable, value, fault) in [
            ("MAITRED_KAFKA_CONFIG_SASL_PASSWORD", "hunter3", "invalid credentials"),
            ("MAITRED_KAFKA_CONFIG_SSL_CA_LOCATION", "probe", "certificate verify failed"),
        ] {
            let mut setup = deployment.command(&["setup"]);
            scope.spawn(move || {
                let refusal = error_output_of(setup.env(variable, value));
                assert!(refusal.contains(fault), "{refusal}");
                assert!(!refusal.contains("hunter"), "{refusal}");
            });
        }
    });
}
