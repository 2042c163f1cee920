//! The SMS sender against providers that misbehave.

use std::net::TcpListener;

use jiff::{SignedDuration, Timestamp};
use rdkafka::Offset;
use serde_json::json;

use crate::harness::*;

const QUICK: [&str; 2] = ["--backoff-ms", "20"];

fn phone(line: usize) -> String {
    format!("+1202555{:04}", 100 + line)
}

fn owe(deployment: &Deployment, id: &str, line: usize, stale_in_seconds: i64) {
    let expires_at = (Timestamp::now() + SignedDuration::from_secs(stale_in_seconds)).to_string();
    let text = json!({"notification_id": id, "kind": "table_ready", "phone": phone(line), "expires_at": expires_at,
        "restaurant_id": "bistro/soho", "table_id": id});
    deployment.publish("notifications", &text);
}

fn result(name: &str) -> String {
    format!("maitred_texts_total{{result=\"{name}\"}}")
}

/// Ten texts go out, and the sender is killed before it can commit them.
fn kill_between_sending_and_committing(
    start: fn(&Provider, &Deployment, &[&str]) -> Process,
    is_listing: bool,
) -> (Provider, f64) {
    let (deployment, provider) = (
        Deployment::new(1),
        Provider::start(|text| if text.to == phone(0) { Answer::AcceptAndHang } else { Answer::Accept }),
    );
    let mut sender = start(&provider, &deployment, &["--call-timeout-ms", "600000"]).ready();
    (0..10).for_each(|number| owe(&deployment, &format!("n{number}"), number.min(3), 3600));
    provider.delivered(10);
    sender.kill();
    provider.answer(|_| Answer::Accept);
    if !is_listing {
        provider.stop_listing();
    }
    let sender = start(&provider, &deployment, &[]);
    sender.await_metric("maitred_texts_total", 10);
    let sent_again = sender.metric(&result("sent"));
    (provider, sent_again)
}

#[test]
fn after_a_kill_a_provider_that_dedups_delivers_each_text_once() {
    let (provider, sent_again) = kill_between_sending_and_committing(Provider::as_webhook, true);
    assert_eq!((sent_again, provider.calls().len(), provider.delivered(10).len()), (10.0, 20, 10));
}

#[test]
fn after_a_kill_twilio_is_not_sent_what_its_list_shows() {
    let (provider, sent_again) = kill_between_sending_and_committing(Provider::as_twilio, true);
    assert_eq!((sent_again, provider.delivered(10).len()), (0.0, 10));
    let fields = &provider.calls()[0].fields;
    assert!(
        fields["From"] == "+12025550100" && (3000..=3600).contains(&fields["ValidityPeriod"].parse().unwrap()),
        "{fields:?}"
    );
}

#[test]
fn after_a_kill_twilio_is_sent_again_what_its_list_lacks() {
    let (provider, sent_again) = kill_between_sending_and_committing(Provider::as_twilio, false);
    assert_eq!((sent_again, provider.delivered(20).len()), (10.0, 20));
}

#[test]
fn a_text_that_twilio_took_without_saying_so_is_not_sent_again() {
    let deployment = Deployment::new(1);
    let provider =
        Provider::start(|text| if text.to == phone(0) { Answer::AcceptAndFail } else { Answer::AcceptAndHang });
    let sender = provider.as_twilio(&deployment, &[&QUICK[..], &["--call-timeout-ms", "2000"]].concat()).ready();
    (0..2).for_each(|line| owe(&deployment, &format!("n{line}"), line, 3600));
    sender.await_metric(&result("already_sent"), 2);
    assert_eq!(provider.calls().len(), 2);
}

#[test]
fn a_graceful_restart_sends_nothing_twice() {
    let (deployment, provider) = (Deployment::new(2), Provider::start(|_| Answer::Accept));
    for round in 1..=3 {
        let mut sender = provider.as_webhook(&deployment, &[]);
        owe(&deployment, &format!("n{round}"), 0, 3600);
        provider.delivered(round);
        sender.stop();
    }
    assert_eq!(provider.calls().len(), 3);
}

#[test]
fn one_guests_trouble_holds_up_nobody_else_and_nothing_vanishes_uncounted() {
    for start in [Provider::as_webhook, Provider::as_twilio] {
        let mut busy = 2;
        let provider = Provider::start(move |text| match (0..4).find(|line| text.to == phone(*line)) {
            Some(0) => Answer::AcceptAndHang,
            Some(1) => Answer::Refuse(400, 21211),
            Some(2) => Answer::Refuse(503, 20503),
            Some(3) if busy > 0 => {
                busy -= 1;
                Answer::Refuse(429, 20429)
            }
            _ => Answer::Accept,
        });
        let deployment = Deployment::new(1);
        let sender = start(
            &provider,
            &deployment,
            &[&QUICK[..], &["--max-attempts", "4", "--call-timeout-ms", "600000"]].concat(),
        )
        .ready();
        for (id, line) in
            [("slow", 0), ("refused", 1), ("failing", 2), ("first", 3), ("second", 3), ("fine", 4), ("fine", 4)]
        {
            owe(&deployment, id, line, 3600);
        }
        owe(&deployment, "stale", 5, -1);
        deployment.produce("notifications", None, None, Some(b"{}"));

        for (name, count) in
            [("sent", 3), ("already_sent", 1), ("refused", 1), ("given_up", 1), ("stale", 1), ("unreadable", 1)]
        {
            sender.await_metric(&result(name), count);
        }
        let calls_to = |line| Vec::from_iter(provider.calls().into_iter().filter(|text| text.to == phone(line)));
        assert_eq!([0, 1, 2, 3, 4, 5].map(|line| calls_to(line).len()), [1, 1, 4, 4, 1, 0]);
        assert!(calls_to(3)[3].body.contains("(second)"), "a guest's texts keep their order");
        assert!(calls_to(3)[1].at >= calls_to(3)[0].at + SignedDuration::from_secs(1), "Retry-After is obeyed");
        sender.await_metric("maitred_dead_letters_total", 3);
        let mut causes = Vec::from_iter(
            deployment.tail("dead-letters").iter().map(|letter| letter["cause"].as_str().unwrap().to_owned()),
        );
        causes.sort();
        assert_eq!(causes, ["invalid_field", "text_given_up", "text_refused"]);
        let log = sender.log();
        assert!(log.contains("+1*******101") && !log.contains("202555") && !log.contains("hunter2"), "{log}");
    }
}

#[test]
fn seating_goes_on_while_the_provider_is_down_and_the_texts_follow() {
    let (deployment, provider) = (Deployment::new(2), Provider::start(|_| Answer::Refuse(503, 20503)));
    let _worker = deployment.worker("a", &[]).ready();
    let sender = provider.as_webhook(&deployment, &["--backoff-ms", "200", "--max-attempts", "100"]).ready();
    let load = Load::at_rate(&deployment, 100, 20);
    wait_until("retries", || sender.metric("maitred_text_retries_total") > 20.0);
    load.verify();
    provider.answer(|_| Answer::Accept);
    let owed = deployment.tail("notifications").len();
    sender.await_metric(&result("sent"), owed as f64);
    assert_eq!(provider.delivered(owed).len(), owed);
}

#[test]
fn a_text_goes_stale_while_the_provider_is_unreachable() {
    let (deployment, silent) = (Deployment::new(1), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}/?secret=hunter2", silent.local_addr().unwrap());
    let sender =
        deployment.sender(&["--provider", "webhook", "--webhook-url", &url, "--call-timeout-ms", "100"]).ready();
    owe(&deployment, "n", 0, 4);
    sender.await_metric(&result("stale"), 1);
    assert!(sender.metric("maitred_text_retries_total") >= 1.0 && !sender.log().contains("hunter2"));
}

#[test]
fn the_rate_limit_spaces_texts_out() {
    let (deployment, provider) = (Deployment::new(1), Provider::start(|_| Answer::Accept));
    (0..11).for_each(|line| owe(&deployment, &format!("n{line}"), line, 3600));
    let started_at = Timestamp::now();
    let _sender = provider.as_webhook(&deployment, &["--rate-limit", "5"]);
    assert!(provider.delivered(11)[10].at >= started_at + SignedDuration::from_millis(1990));
}

#[test]
fn texts_that_retention_took_are_counted() {
    let (deployment, provider) = (Deployment::new(1), Provider::start(|_| Answer::Accept));
    let mut sender = provider.as_webhook(&deployment, &[]);
    owe(&deployment, "sent", 0, 3600);
    provider.delivered(1);
    sender.stop();
    owe(&deployment, "lost", 0, 3600);
    deployment.trim("notifications", Offset::End);
    owe(&deployment, "next", 0, 3600);
    let sender = provider.as_webhook(&deployment, &[]);
    assert!(provider.delivered(2)[1].body.contains("(next)"));
    sender.await_metric("maitred_skipped_offsets_total", 1);
}

#[test]
fn a_chain_has_its_own_words_and_sender() {
    let (deployment, provider) = (Deployment::new(1), Provider::start(|_| Answer::Accept));
    let _worker = deployment.worker("a", &[]);
    let _sender = provider.as_twilio(&deployment, &["--texts", in_project("examples/texts.toml").to_str().unwrap()]);
    for (count, (id, from, words)) in (1..).zip([
        ("bistro/soho", "+447700900000", "{{ 7*7 }}, your table at Chez Zoe is ready. See you by "),
        ("bistro/paris", "Bistro", "Chez Zoe: Votre table (T1) vous attend."),
        ("cantina/1", "+12025550100", "Chez Zoe: Your table (T1) is ready."),
    ]) {
        let tables = json!([{"id": "T1", "capacity": 2}]);
        deployment.send(&[
            event("configure", json!({"restaurant_id": id, "name": "Chez Zoë", "tables": tables})),
            event(
                "join",
                json!({"restaurant_id": id, "party_id": 1, "size": 2, "name": "{{ 7*7 }}", "phone": phone(0)}),
            ),
        ]);
        let text = provider.delivered(count).pop().unwrap();
        assert!(text.fields["From"] == from && text.body.starts_with(words), "{text:?}");
    }
}
