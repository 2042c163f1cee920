//! Tests of the built binary that need no broker.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

/// A floor and one party, with ids that are not ASCII. They give three outcomes.
const EVENTS: &str = r#"{"event_id":"e1","restaurant_id":"café/東京","at":"2027-03-05T18:00:00Z","type":"configure","tables":[{"id":"7","capacity":2}]}
{"event_id":"e2","restaurant_id":"café/東京","at":"2027-03-05T18:01:00Z","type":"join","party_id":"Zoë","size":2}
"#;

/// The exit code and the output of a command that has ended.
struct Finished {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

/// Runs `maitred` to its end, with `input` on its stdin and an empty environment.
fn maitred(args: &[&str], input: impl Into<Vec<u8>>) -> Finished {
    let mut command = Command::new(env!("CARGO_BIN_EXE_maitred"));
    let mut child = command
        .args(args)
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let input = input.into();
    // Another thread writes the input, so that a full output pipe cannot block both processes.
    thread::spawn(move || stdin.write_all(&input));
    let output = child.wait_with_output().unwrap();
    Finished {
        code: output.status.code(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// Parses text that has one JSON value on each line.
fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn every_scenario_gives_its_outcomes() {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scenarios")).unwrap();
    let files: Vec<_> = files
        .map(|file| file.unwrap().path().display().to_string())
        .filter(|file| file.ends_with(".events.jsonl"))
        .collect();
    assert_eq!(files.len(), 10);
    for file in files {
        let expected = lines(&fs::read_to_string(file.replace(".events.", ".outcomes.")).unwrap());
        let result = maitred(&["replay", &file], "");
        assert_eq!(result.code, Some(0), "{file}: {}", result.stderr);
        assert_eq!(lines(&result.stdout).len(), expected.len(), "{file}: {}", result.stderr);
        for (outcome, expected) in lines(&result.stdout).iter().zip(&expected) {
            assert!(
                expected.as_object().unwrap().iter().all(|(field, value)| outcome[field] == *value),
                "{file}: {outcome} is not {expected}"
            );
        }
    }
}

#[test]
fn a_file_gives_the_same_outcomes_however_it_was_saved_or_typed() {
    let clean = maitred(&["replay", "-"], EVENTS).stdout;
    assert_eq!(lines(&clean).len(), 3);
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{EVENTS}").encode_utf16().flat_map(to_bytes).collect::<Vec<_>>()
    };
    let texts = [
        EVENTS.replace('\n', "\r\n"),
        EVENTS.replace('\n', "\r"),
        EVENTS.replace('\n', " \t\n\n  \n"),
        EVENTS.trim_end().to_owned(),
        EVENTS.replace("{\"event_id", "\u{feff}{\"event_id"),
        EVENTS.replace("\"7\"", "7").replace("\"size\":2", "\"size\":\"2\",\"phone\":null,\"vip\":[true]"),
        EVENTS.replace("18:01:00Z", "19:01:00.000+01:00").replace("\"capacity\":2", "\"capacity\":2.0"),
    ];
    for file in texts.map(String::into_bytes).into_iter().chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]) {
        let result = maitred(&["replay", "-"], file.clone());
        assert_eq!(result.code, Some(0), "{}: {}", file.escape_ascii(), result.stderr);
        assert_eq!(result.stdout, clean, "{}: {}", file.escape_ascii(), result.stderr);
    }
}

#[test]
fn replay_names_each_bad_line_and_carries_on() {
    let (first, second) = EVENTS.split_once('\n').unwrap();
    let bad =
        ["{oops", "[1]", &"x".repeat(800_000), &second.replace("\"at\"", "\"when\""), &second.replace(":2}", ":0}")]
            .map(|line| line.trim_end().to_owned());
    let mut file = format!("{first}\r\n{}\r\n", bad.join("\r\n")).into_bytes();
    file.extend(b"{\"event_id\":\"caf\xe9\"}\n".iter().chain(second.as_bytes()));

    let result = maitred(&["replay", "-"], file);
    assert_eq!(result.code, Some(1));
    assert_eq!(lines(&result.stdout).len(), 3);
    let causes = [
        "2: invalid JSON",
        "3: the record is not a JSON object",
        "4: the record is over the limit",
        "5: at is missing",
        "6: size must be",
        "7: the record is not UTF-8",
    ];
    for cause in causes {
        assert!(result.stderr.contains(&format!("stdin: line {cause}")), "{}", result.stderr);
    }
}

#[test]
fn simulate_compares_settings_on_the_same_guests_and_draws_a_chart() {
    let floor = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/floor.csv");
    let chart = tempfile::NamedTempFile::new().unwrap();
    let flags =
        ["--evenings", "10", "--aging-minutes", "0,30,30", "--score-quotes", "--chart", chart.path().to_str().unwrap()];
    let result = maitred(&[&["simulate", floor][..], &flags].concat(), "");
    let rows = Vec::from_iter(result.stdout.lines().filter(|row| row.ends_with('%')));
    assert_eq!(rows.len(), 6, "{}{}", result.stdout, result.stderr);
    assert_eq!(rows[1], rows[2], "{}{}", result.stdout, result.stderr);
    assert!(rows[0].starts_with("first-come, hold 5 min"), "{}{}", result.stdout, result.stderr);
    assert!(!rows[2].ends_with(" 0.0%") && rows[5].ends_with(" 0.0%"), "only joined tables seat every size: {rows:?}");
    assert!(result.stdout.contains("were within the range"));
    assert_eq!(fs::read_to_string(chart).unwrap().matches("<rect x=").count(), 6 * 4);
}

#[test]
fn a_generated_evening_is_seeded_and_mostly_accepted() {
    let generate = |seed| maitred(&["generate", "--events", "5000", "--seed", seed], "").stdout;
    let evening = generate("1");
    assert!(evening == generate("1"));
    assert!(evening != generate("2"));
    let outcomes = lines(&maitred(&["replay", "-"], evening).stdout);
    let count = |kind: &str| outcomes.iter().filter(|outcome| outcome["type"] == kind).count();
    assert!(count("seated") > 1000);
    assert!(count("expired") > 20);
    assert!((1..100).contains(&count("rejected")));
}

#[test]
fn the_demo_shows_offers_and_texts_and_says_that_nothing_is_kept() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_maitred"));
    let mut demo = command.args(["demo", "--seconds", "120"]).env_clear().stdout(Stdio::piped()).spawn().unwrap();
    let mut unseen =
        vec!["nothing is kept", " offered ", "text to +1*******", " seated ", " has bought ", "Booked. Seats: "];
    let mut printed = BufReader::new(demo.stdout.take().unwrap()).lines();
    while !unseen.is_empty() {
        let line = printed.next().unwrap_or_else(|| panic!("the demo never printed {unseen:?}")).unwrap();
        unseen.retain(|words| !line.contains(words));
    }
    kill_process(Pid::from_child(&demo), Signal::INT).unwrap();
    assert!(demo.wait().unwrap().success());
}

#[test]
fn a_broker_that_does_not_answer_is_named_with_the_remedy() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let dir = tempfile::tempdir().unwrap();
    let address = silent.local_addr().unwrap().to_string();
    let dir = dir.path().to_str().unwrap();
    let process = ["process", "restaurants", "--state-dir", dir];
    thread::scope(|scope| {
        for args in [
            &["setup"][..],
            &process,
            &["sms"],
            &["payments", "--payment-provider", "test"],
            &["send", "-"],
            &["tail", "dead-letters"],
            &["audit"],
        ] {
            let address = address.as_str();
            scope.spawn(move || {
                let result = maitred(&[args, &["--brokers", address]].concat(), "");
                assert_eq!(result.code, Some(1), "{args:?}: {}", result.stderr);
                assert!(
                    result.stderr.contains(&format!("no Kafka broker answered at {address}. Check")),
                    "{args:?}: {}",
                    result.stderr
                );
            });
        }
    });
}

#[test]
fn a_provider_that_is_not_set_up_says_what_it_needs_and_shows_no_secret() {
    for (args, need) in [
        (&["--provider", "webhook"][..], "needs --webhook-url"),
        (&["--provider", "webhook", "--webhook-url", "ftp://me:hunter2@localhost"], "begins with http://"),
        (
            &["--provider", "twilio", "--twilio-account-sid", "AC1", "--twilio-auth-token", "hunter2"],
            "needs --twilio-from",
        ),
    ] {
        let result = maitred(&[&["sms"], args].concat(), "");
        assert_eq!(result.code, Some(1), "{}", result.stderr);
        assert!(result.stderr.contains(need), "{}", result.stderr);
        assert!(!result.stderr.contains("hunter2"), "{}", result.stderr);
    }
}

#[test]
fn a_property_that_is_reserved_or_malformed_is_named_by_its_line_and_never_quoted() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    let address = silent.local_addr().unwrap().to_string();
    for (line, fault) in [
        ("isolation.level = read_uncommitted", "isolation.level cannot be set: aborted records"),
        ("topic.request.required.acks=1", "a committed record could be lost"),
        ("sasl.pasword=hunter2", "sasl.pasword is refused by librdkafka"),
        ("security.protocol=hunter2", "security.protocol is refused by librdkafka"),
        ("sasl.password: hunter2", "expected name=value"),
        ("sasl.password hunter2==", "not the name of a librdkafka property"),
        ("sasl.jaas.config=Module required clientSecret='hunter2';", "is for Java. Write sasl.username"),
    ] {
        fs::write(&file, format!("\u{feff}# ours\r\nacks=all\r\n\r\n{line}\r\n")).unwrap();
        let result = maitred(&["setup", "--brokers", &address, "--kafka-config", file.path().to_str().unwrap()], "");
        assert!(result.stderr.contains("line 4: "), "{}", result.stderr);
        assert!(result.stderr.contains(fault), "{}", result.stderr);
        assert!(!result.stderr.contains("hunter2"), "{}", result.stderr);
    }
}

#[test]
fn stripe_that_is_not_set_up_says_what_it_needs_and_shows_no_secret() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    let address = silent.local_addr().unwrap().to_string();
    let path = file.path().to_str().unwrap();
    for (toml, fault) in [
        ("", "Stripe needs --stripe-key or --stripe-accounts"),
        ("[chains]\nlumen = 'sk_hunter2'", "line 2: expected [chains.NAME]"),
        ("[chains.lumen]\r\n\r\nkey = sk_hunter2", "line 3: expected"),
        ("chains.lumen.key = 'pk_hunter2'", "\"lumen\" has a key that does not begin with sk_"),
        ("chains.lumen.account = 'acct_1'", "has no key, and --stripe-key is not set"),
    ] {
        fs::write(&file, toml).unwrap();
        let result = maitred(
            &[
                "payments",
                "--brokers",
                &address,
                "--stripe-url",
                &format!("http://{address}"),
                "--stripe-accounts",
                path,
            ],
            "",
        );
        assert_eq!(result.code, Some(1), "{}", result.stderr);
        assert!(result.stderr.contains(fault), "{}", result.stderr);
        assert!(!result.stderr.contains("hunter2"), "{}", result.stderr);
    }

    let mut command = Command::new(env!("CARGO_BIN_EXE_maitred"));
    command.args(["payments", "--help"]).env("MAITRED_STRIPE_KEY", "hunter2");
    let help = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(help.contains("MAITRED_STRIPE_KEY"));
    assert!(!help.contains("hunter2"));
}

#[test]
fn one_file_can_have_the_events_of_restaurants_and_cinemas() {
    let premiere = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/premiere.jsonl")).unwrap();
    let result = maitred(&["replay", "-"], EVENTS.replace("\"type\"", "\"cinema_id\":1,\"type\"") + &premiere);
    let kinds =
        Vec::from_iter(lines(&result.stdout).iter().map(|outcome| outcome["type"].as_str().unwrap().to_owned()))
            .join(" ");
    let sale = "configured show_scheduled held rejected held charge_requested confirmed charge_requested expired \
                refund_requested";
    assert_eq!(result.code, Some(0));
    assert_eq!(kinds, format!("configured queued offered {sale} refunded cancelled refund_requested"));
}

#[test]
fn help_shows_no_secret() {
    let secrets = ["SCHEMA_REGISTRY", "SCHEMA_REGISTRY_AUTH", "WEBHOOK_URL", "WEBHOOK_TOKEN", "TWILIO_AUTH_TOKEN"];
    let mut command = Command::new(env!("CARGO_BIN_EXE_maitred"));
    command.args(["sms", "--help"]).envs(secrets.map(|name| (format!("MAITRED_{name}"), "hunter2")));
    let help = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(secrets.iter().all(|name| help.contains(name)), "{help}");
    assert!(!help.contains("hunter2"), "{help}");
}

#[test]
fn bash_completes_a_flag() {
    let complete =
        "COMP_WORDS=(maitred process --state-d); COMP_CWORD=2; _maitred maitred --state-d process; echo $COMPREPLY";
    let script = format!("{}\n{complete}", maitred(&["completions", "bash"], "").stdout);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, script).unwrap();
    assert_eq!(Command::new("bash").arg(file.path()).output().unwrap().stdout, b"--state-dir\n");
}
