//! Signing in with OAUTHBEARER, by OIDC and by MSK's IAM, at a broker that checks tokens.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::thread;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::Url;
use sha2::{Digest, Sha256};

use crate::harness::*;

const OAUTHBEARER: &str = "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\n";
const MSK_IAM: &str = "sasl.oauthbearer.method=aws_msk_iam\nsasl.oauthbearer.aws.region=eu-west-1\n";

fn broker_that_checks_tokens() -> Broker {
    Broker::with_settings(&[("MAITRED_TEST_BROKER_KIND", "kafka"), ("BROKER_OAUTH", "yes")])
}

/// Returns the address of one of the broker's other listeners.
fn ports_up(broker: &Broker, count: u16) -> String {
    let port: u16 = broker.address.rsplit(':').next().unwrap().parse().unwrap();
    format!("127.0.0.1:{}", port + count)
}

/// Gives all later commands these lines as their `--kafka-config`.
fn set_properties(deployment: &mut Deployment, lines: &str) {
    let file = deployment.path("client.properties");
    fs::write(&file, lines).unwrap();
    deployment.variables.push(("MAITRED_KAFKA_CONFIG", file.display().to_string()));
}

/// Starts a token endpoint whose tokens last ten seconds, and returns it with a deployment that signs in through it.
fn signed_in_by_oidc(broker: &Broker) -> (Deployment, KillOnDrop) {
    let mut python = Command::new("bash");
    python.args([project_path("tests/python"), project_path("tests/token_endpoint.py"), broker.path("")]);
    let mut endpoint = KillOnDrop(python.stdout(Stdio::piped()).spawn().unwrap());
    let url = BufReader::new(endpoint.0.stdout.take().unwrap()).lines().next().expect("the endpoint starts").unwrap();

    let mut deployment = Deployment::without_topics(&broker.address, 2);
    let lines = format!(
        "{OAUTHBEARER}
         sasl.oauthbearer.method=oidc
         sasl.oauthbearer.token.endpoint.url={url}
         sasl.oauthbearer.client.id=maitred
         sasl.oauthbearer.scope=kafka
         sasl.oauthbearer.extensions=logicalCluster=lkc-1, identityPoolId=pool-1
         https.ca.location={}
         ssl.ca.location={}
         debug=broker,security,conf",
        broker.path("endpoint-ca.pem").display(),
        broker.path("ca.pem").display()
    );
    set_properties(&mut deployment, &lines);
    deployment.variables.push(("MAITRED_BROKERS", ports_up(broker, 2)));
    deployment.variables.push(("MAITRED_KAFKA_CONFIG_SASL_OAUTHBEARER_CLIENT_SECRET", "hunter2\n".into()));
    (deployment, endpoint)
}

/// Gives all later commands a home with no AWS profile, and keeps them from asking EC2's metadata service.
fn keep_away_from_aws(deployment: &mut Deployment) {
    deployment.variables.push(("HOME", deployment.path("").display().to_string()));
    deployment.variables.push(("AWS_EC2_METADATA_DISABLED", "true".into()));
}

/// Runs `setup` through a relay to the listener that has no TLS, and returns the token that it presents there,
/// followed by its extensions.
fn presented_to(broker: &Broker, deployment: &Deployment) -> Vec<String> {
    let relay = TcpListener::bind("127.0.0.1:0").unwrap();
    relay.set_nonblocking(true).unwrap();
    let mut setup = deployment.command(&["setup", "--brokers", &relay.local_addr().unwrap().to_string()]);
    setup.env("MAITRED_KAFKA_CONFIG_SECURITY_PROTOCOL", "SASL_PLAINTEXT");
    let _setup = KillOnDrop(setup.spawn().unwrap());
    let (mut client, _) = wait_for("a connection", || relay.accept().ok());
    client.set_nonblocking(false).unwrap();
    let mut upstream = TcpStream::connect(ports_up(broker, 3)).unwrap();
    let mut answers = upstream.try_clone().unwrap();
    let mut back = client.try_clone().unwrap();
    thread::spawn(move || io::copy(&mut answers, &mut back));
    loop {
        let mut length = [0; 4];
        client.read_exact(&mut length).unwrap();
        let mut request = vec![0; u32::from_be_bytes(length) as usize];
        client.read_exact(&mut request).unwrap();
        // RFC 7628 ends each field with the byte 1, and the last with two of them.
        if let Some((_, fields)) = String::from_utf8_lossy(&request).split_once("auth=Bearer ") {
            return fields.split('\u{1}').take_while(|field| !field.is_empty()).map(str::to_owned).collect();
        }
        upstream.write_all(&[&length[..], &request[..]].concat()).unwrap();
    }
}

#[test]
fn oidc_tokens_are_renewed_in_time_and_an_outage_of_their_endpoint_passes() {
    let broker = broker_that_checks_tokens();
    let (deployment, _endpoint) = signed_in_by_oidc(&broker);
    deployment.set_up();
    let mut worker = deployment.worker("a", &["--log-level", "trace"]).ready();
    let sender = deployment.sender(&[]).ready();
    deployment.send(&[one_table(300)]);
    assert_eq!(summarize(&deployment.outcomes(1)), ["configured"]);

    // By the third renewal the first token has expired, and the broker has ended every session that rested on it.
    wait_until("three renewals", || worker.log().matches("renewed the token").count() >= 3);
    worker.await_log("UP -> REAUTH");
    deployment.send(&[join("ana")]);
    wait_until("the text", || sender.stdout().contains("T1"));
    assert!(!worker.log().contains("invalid_token"));

    // The endpoint stays down until the broker refuses the last token.
    fs::write(broker.path("endpoint-down"), "").unwrap();
    worker.await_log("503 Service Unavailable (temporarily_unavailable)");
    worker.await_log("invalid_token");
    fs::remove_file(broker.path("endpoint-down")).unwrap();
    deployment.send(&[join("ben")]);
    assert_eq!(summarize(&deployment.outcomes(4)), ["configured", "queued ana", "offered ana T1", "queued ben"]);
    deployment.audit();

    // Every JWT begins with `eyJ`.
    worker.stop();
    assert!(!worker.log().contains("hunter2") && !worker.log().contains("eyJ"));
}

#[test]
fn oidc_sends_its_extensions_and_names_whoever_refuses_it() {
    let broker = broker_that_checks_tokens();
    let (deployment, _endpoint) = signed_in_by_oidc(&broker);
    assert_eq!(presented_to(&broker, &deployment)[1..], ["logicalCluster=lkc-1", "identityPoolId=pool-1"]);

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let silent_url = format!("http://{}/token?key=hunter4", silent.local_addr().unwrap());
    let other_authority = broker.path("ca.pem").display().to_string();
    thread::scope(|scope| {
        for (property, value, fault) in [
            ("SASL_OAUTHBEARER_CLIENT_SECRET", "hunter3", "401 Unauthorized (invalid_client: maitred:… is not known)"),
            ("SASL_OAUTHBEARER_TOKEN_ENDPOINT_URL", silent_url.as_str(), "timed out"),
            ("HTTPS_CA_LOCATION", other_authority.as_str(), "invalid peer certificate"),
            ("SASL_OAUTHBEARER_SCOPE", "payroll", "a broker would not let this client in"),
        ] {
            let mut setup = deployment.command(&["setup"]);
            scope.spawn(move || {
                let refusal = error_output_of(setup.env(format!("MAITRED_KAFKA_CONFIG_{property}"), value));
                assert!(refusal.contains(fault), "{refusal}");
                assert!(!refusal.contains("hunter"), "{refusal}");
            });
        }
    });
}

#[test]
fn a_token_for_msk_is_a_url_with_a_version_4_signature() {
    let broker = broker_that_checks_tokens();
    let mut deployment = Deployment::without_topics(&broker.address, 1);
    set_properties(&mut deployment, &format!("{OAUTHBEARER}{MSK_IAM}"));
    keep_away_from_aws(&mut deployment);
    deployment.variables.push(("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE".into()));
    deployment.variables.push(("AWS_SECRET_ACCESS_KEY", "hunter2".into()));
    deployment.variables.push(("AWS_SESSION_TOKEN", "session".into()));

    let token = BASE64_URL_SAFE_NO_PAD.decode(&presented_to(&broker, &deployment)[0]).unwrap();
    let url: Url = String::from_utf8(token).unwrap().parse().unwrap();
    assert!(url.as_str().starts_with("https://kafka.eu-west-1.amazonaws.com/?"), "{url}");
    let query: BTreeMap<String, String> = url.query_pairs().into_owned().collect();
    assert!(query.contains_key("User-Agent"), "{url}");

    // The signature is worked out here from the request that MSK expects, so it matches only if that was signed.
    let signed_at = &query["X-Amz-Date"];
    let scope = format!("{}/eu-west-1/kafka-cluster/aws4_request", &signed_at[..8]);
    let signed_query = format!(
        "Action=kafka-cluster%3AConnect&X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=AKIDEXAMPLE%2F{}\
         &X-Amz-Date={signed_at}&X-Amz-Expires=900&X-Amz-Security-Token=session&X-Amz-SignedHeaders=host",
        scope.replace('/', "%2F")
    );
    assert!(signed_query.split('&').all(|pair| url.as_str().contains(pair)), "{url}");
    let digest = |text: &str| hex::encode(Sha256::digest(text));
    let request = format!("GET\n/\n{signed_query}\nhost:kafka.eu-west-1.amazonaws.com\n\nhost\n{}", digest(""));
    let sign = |key: Vec<u8>, text: &str| {
        Hmac::<Sha256>::new_from_slice(&key).unwrap().chain_update(text).finalize().into_bytes().to_vec()
    };
    let key = scope.split('/').fold(b"AWS4hunter2".to_vec(), sign);
    let signature = sign(key, &format!("AWS4-HMAC-SHA256\n{signed_at}\n{scope}\n{}", digest(&request)));
    assert_eq!(query["X-Amz-Signature"], hex::encode(signature));
}

#[test]
fn settings_that_cannot_give_a_token_say_what_to_write() {
    let mut deployment = Deployment::without_topics(&Broker::shared(), 1);
    keep_away_from_aws(&mut deployment);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("sasl.oauthbearer.token.endpoint.url=http://{}\n", silent.local_addr().unwrap());
    let secret = "sasl.oauthbearer.client.credentials.client.secret=hunter2\n";
    let oidc = format!("{OAUTHBEARER}{url}{secret}sasl.oauthbearer.client.id=maitred\n");
    for (lines, fault) in [
        (secret.to_owned(), "sasl.oauthbearer.client.secret needs sasl.mechanism=OAUTHBEARER"),
        ("sasl.mechanisms=oauthbearer".to_owned(), "needs security.protocol=SASL_SSL"),
        (format!("{OAUTHBEARER}{url}{secret}"), "OIDC needs sasl.oauthbearer.client.id"),
        (format!("{oidc}sasl.oauthbearer.token.endpoint.url=hunter2"), "is not a URL"),
        (format!("{oidc}sasl.oauthbearer.method=default"), "must be oidc or aws_msk_iam"),
        (format!("{oidc}sasl.oauthbearer.extensions=extension_logicalCluster=1"), "only letters in a name"),
        (format!("{oidc}sasl.oauthbearer.assertion.file=hunter2"), "is not supported"),
        (format!("{oidc}https.ca.location={}", project_path("Cargo.toml").display()), "has no certificate"),
        (format!("{OAUTHBEARER}{MSK_IAM}{secret}"), "client.secret does not go with this"),
        (format!("{OAUTHBEARER}sasl.oauthbearer.method=aws_msk_iam"), "needs sasl.oauthbearer.aws.region"),
        (format!("{OAUTHBEARER}{MSK_IAM}"), "needs AWS credentials"),
        ("sasl.mechanism=AWS_MSK_IAM".to_owned(), "with sasl.oauthbearer.method=aws_msk_iam"),
    ] {
        set_properties(&mut deployment, &lines);
        let refusal = deployment.error_output(&["setup"]);
        assert!(refusal.contains(fault), "{refusal}");
        assert!(!refusal.contains("hunter2"), "{refusal}");
    }
}
