//! The SMS sender against providers that misbehave.

use std::net::TcpListener;

use jiff::{SignedDuration, Timestamp};
use rdkafka::Offset;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::*;

const QUICK_RETRIES: [&str; 2] = ["--backoff-ms", "20"];

/// Returns a different phone number for each guest.
fn phone(guest: usize) -> String {
    format!("+1202555{:04}", 100 + guest)
}

/// Writes a notification for the sender to text. Its id is also its table's, so that the id shows in the text.
fn notify(deployment: &Deployment, id: &str, guest: usize, stale_in_seconds: i64) {
    let expires_at = (Timestamp::now() + SignedDuration::from_secs(stale_in_seconds)).to_string();
    let text = json!({"notification_id": id, "kind": "table_ready", "phone": phone(guest), "expires_at": expires_at,
        "restaurant_id": "bistro/soho", "table_id": id});
    deployment.publish("notifications", &text);
}

/// Returns the series that counts the texts with this result.
fn texts_with_result(name: &str) -> String {
    format!("maitred_texts_total{{result=\"{name}\"}}")
}

/// Kills a sender after ten texts have gone out and before it can commit them, and starts another. Returns the
/// provider, and how many texts the second sender sent again. `is_listing` says whether Twilio's message list shows the
/// first ten.
fn kill_between_sending_and_committing(
    start: fn(&FakeSmsProvider, &Deployment, &[&str]) -> Process,
    is_listing: bool,
) -> (FakeSmsProvider, f64) {
    // The first text never gets a response, so no offset can be committed.
    let deployment = Deployment::new(1);
    let provider =
        FakeSmsProvider::start(
            |text| if text.to == phone(0) { SmsResponse::AcceptAndHang } else { SmsResponse::Accept },
        );
    let mut sender = start(&provider, &deployment, &["--call-timeout-ms", "600000"]).ready();
    for number in 0..10 {
        notify(&deployment, &format!("n{number}"), number.min(3), 3600);
    }
    provider.delivered(10);
    sender.kill();

    provider.set_policy(|_| SmsResponse::Accept);
    if !is_listing {
        provider.stop_listing();
    }
    let sender = start(&provider, &deployment, &[]);
    sender.await_metric("maitred_texts_total", 10);
    let sent_again = sender.metric(&texts_with_result("sent"));
    (provider, sent_again)
}

#[test]
fn after_a_kill_a_provider_that_dedups_delivers_each_text_once() {
    let (provider, sent_again) = kill_between_sending_and_committing(FakeSmsProvider::webhook_sender, true);
    assert_eq!(sent_again, 10.0);
    assert_eq!(provider.calls().len(), 20);
    assert_eq!(provider.delivered(10).len(), 10);
}

#[test]
fn after_a_kill_twilio_is_not_sent_what_its_list_shows() {
    let (provider, sent_again) = kill_between_sending_and_committing(FakeSmsProvider::twilio_sender, true);
    assert_eq!(sent_again, 0.0);
    assert_eq!(provider.delivered(10).len(), 10);
    let fields = &provider.calls()[0].fields;
    assert_eq!(fields["From"], "+12025550100", "{fields:?}");
    assert!((3000..=3600).contains(&fields["ValidityPeriod"].parse().unwrap()), "{fields:?}");
}

#[test]
fn after_a_kill_twilio_is_sent_again_what_its_list_lacks() {
    let (provider, sent_again) = kill_between_sending_and_committing(FakeSmsProvider::twilio_sender, false);
    assert_eq!(sent_again, 10.0);
    assert_eq!(provider.delivered(20).len(), 20);
}

#[test]
fn a_text_that_twilio_took_without_saying_so_is_not_sent_again() {
    let deployment = Deployment::new(1);
    let provider = FakeSmsProvider::start(|text| {
        if text.to == phone(0) { SmsResponse::AcceptAndFail } else { SmsResponse::AcceptAndHang }
    });
    let sender =
        provider.twilio_sender(&deployment, &[&QUICK_RETRIES[..], &["--call-timeout-ms", "2000"]].concat()).ready();
    for guest in 0..2 {
        notify(&deployment, &format!("n{guest}"), guest, 3600);
    }
    sender.await_metric(&texts_with_result("already_sent"), 2);
    assert_eq!(provider.calls().len(), 2);
}

#[test]
fn a_graceful_restart_sends_nothing_twice() {
    let deployment = Deployment::new(2);
    let provider = FakeSmsProvider::start(|_| SmsResponse::Accept);
    for round in 1..=3 {
        let mut sender = provider.webhook_sender(&deployment, &[]);
        notify(&deployment, &format!("n{round}"), 0, 3600);
        provider.delivered(round);
        sender.stop();
    }
    assert_eq!(provider.calls().len(), 3);
}

#[test]
fn one_guests_trouble_holds_up_nobody_else_and_nothing_vanishes_uncounted() {
    for start in [FakeSmsProvider::webhook_sender, FakeSmsProvider::twilio_sender] {
        // Guest 0's call hangs, 1's number is invalid, 2's calls always fail, and 3's are rate limited twice.
        let mut rate_limits_left = 2;
        let provider = FakeSmsProvider::start(move |text| match (0..4).find(|guest| text.to == phone(*guest)) {
            Some(0) => SmsResponse::AcceptAndHang,
            Some(1) => SmsResponse::Refuse(400, 21211),
            Some(2) => SmsResponse::Refuse(503, 20503),
            Some(3) if rate_limits_left > 0 => {
                rate_limits_left -= 1;
                SmsResponse::Refuse(429, 20429)
            }
            _ => SmsResponse::Accept,
        });
        let deployment = Deployment::new(1);
        let sender = start(
            &provider,
            &deployment,
            &[&QUICK_RETRIES[..], &["--max-attempts", "4", "--call-timeout-ms", "600000"]].concat(),
        )
        .ready();

        for (id, guest) in
            [("slow", 0), ("refused", 1), ("failing", 2), ("first", 3), ("second", 3), ("fine", 4), ("fine", 4)]
        {
            notify(&deployment, id, guest, 3600);
        }
        notify(&deployment, "stale", 5, -1);
        deployment.produce("notifications", None, None, Some(b"{}"));

        for (name, count) in
            [("sent", 3), ("already_sent", 1), ("refused", 1), ("given_up", 1), ("stale", 1), ("unreadable", 1)]
        {
            sender.await_metric(&texts_with_result(name), count);
        }

        let calls_to = |guest| Vec::from_iter(provider.calls().into_iter().filter(|text| text.to == phone(guest)));
        assert_eq!([0, 1, 2, 3, 4, 5].map(|guest| calls_to(guest).len()), [1, 1, 4, 4, 1, 0]);
        assert!(calls_to(3)[3].body.contains("(second)"), "a guest's texts keep their order");
        assert!(calls_to(3)[1].at >= calls_to(3)[0].at + SignedDuration::from_secs(1), "Retry-After is obeyed");

        sender.await_metric("maitred_dead_letters_total", 3);
        let mut causes = Vec::from_iter(
            deployment.tail("dead-letters").iter().map(|letter| letter["cause"].as_str().unwrap().to_owned()),
        );
        causes.sort();
        assert_eq!(causes, ["invalid_field", "text_given_up", "text_refused"]);
        let log = sender.log();
        assert!(log.contains("+1*******101"), "{log}");
        assert!(!log.contains("202555"), "{log}");
        assert!(!log.contains("hunter2"), "{log}");
    }
}

#[test]
fn while_the_provider_is_down_offers_go_on_and_guests_keep_their_places() {
    let deployment = Deployment::new(1);
    let provider = FakeSmsProvider::start(|_| SmsResponse::Refuse(503, 20503));
    let _worker = deployment.worker("a", &[]).ready();
    let gateway = deployment.gateway(&[]);
    let sender = provider.webhook_sender(&deployment, &QUICK_RETRIES).ready();
    gateway.send(&[one_table(3), join("ana"), join("ben")]);
    let outcomes = || deployment.tail("restaurant-outcomes");
    let expiries = wait_for("holds to run out", || {
        Some(Vec::from_iter(outcomes().into_iter().filter(|outcome| outcome["type"] == "expired")))
            .filter(|outcome| outcome.len() > 2)
    });
    assert_eq!(summarize(&expiries[..2]), ["expired ana T1", "expired ben T1"]);

    // The failure is recorded against the offer, and the host can see it.
    let failure = outcomes().into_iter().find(|outcome| outcome["type"] == "undelivered").unwrap();
    assert_eq!([&failure["party_id"], &failure["assignment_id"]], [&json!("ana"), &expiries[0]["assignment_id"]]);
    assert!(failure["message"].as_str().unwrap().contains("503"));
    assert!(sender.log().contains("ana"));
    let line = || gateway.read("/v1/restaurants/bistro%2Fsoho/line").ok();
    wait_until("the host to see it", || line()["waiting"][0]["texts"] == "undelivered");

    // The provider recovers.
    gateway.send(&[one_table(3600)]);
    provider.set_policy(|_| SmsResponse::Accept);
    wait_until("a text, with both parties still there", || {
        let line = line();
        !provider.delivered(0).is_empty() && line["notified"][0]["texts"] == "on" && line["length"] == 1
    });
    deployment.audit();
}

#[test]
fn a_sender_that_was_away_has_those_put_back_whom_it_never_texted() {
    let deployment = Deployment::new(1);
    let provider = FakeSmsProvider::start(|_| SmsResponse::Accept);
    let _worker = deployment.worker("a", &[]).ready();
    let parties = ["ana", "ben", "cy", "dee", "eve"];
    let joins =
        (0..).zip(parties).map(|(guest, id)| event("join", json!({"party_id": id, "size": 2, "phone": phone(guest)})));
    deployment.send(&Vec::from_iter([one_table(1)].into_iter().chain(joins)));
    assert_eq!(summarize(&deployment.outcomes(16)[15..]), ["expired eve T1"]);
    deployment.send(&[one_table(3600)]);

    let _sender = provider.webhook_sender(&deployment, &[]);
    let outcomes = deployment.outcomes(28);
    let put_back = Vec::from_iter(
        outcomes.iter().filter(|outcome| outcome["type"] == "put_back").map(|outcome| &outcome["party_id"]),
    );
    assert_eq!(put_back, parties);
    assert_eq!(provider.delivered(1)[0].to, phone(0), "the first in line has the table");
    deployment.audit();
}

#[test]
fn a_guest_who_is_texted_as_the_hold_runs_out_keeps_their_place() {
    let deployment = Deployment::new(1);
    let provider = FakeSmsProvider::start(|_| SmsResponse::Accept);
    let _worker = deployment.worker("a", &[]).ready();
    let sender = provider.webhook_sender(&deployment, &[]).ready();

    // The sender is frozen until the hold has nearly run out.
    sender.signal(Signal::STOP);
    deployment.send(&[one_table(8), join("ana"), one_table(3600)]);
    let expires_at = time_of(&deployment.outcomes(3)[2]["expires_at"]);
    wait_until("most of the hold to pass", || Timestamp::now() > expires_at - SignedDuration::from_secs(3));
    sender.signal(Signal::CONT);
    let is_offer = |outcome: &&Value| outcome["type"] == "offered";
    wait_until("another offer", || deployment.tail("restaurant-outcomes").iter().filter(is_offer).count() == 2);
}

#[test]
fn a_text_that_later_events_have_overtaken_is_dropped() {
    let deployment = Deployment::new(2);
    let provider = FakeSmsProvider::start(|_| SmsResponse::Accept);
    let _workers = [deployment.worker("a", &[]), deployment.cinema_worker(&[])];
    let book = |kind, party: &str, guest, time: &str| {
        event(
            kind,
            json!({"party_id": party, "size": 2, "phone": phone(guest), "starts_at": next_year(&format!("YYYY-03-05T{time}Z"))}),
        )
    };

    // With no sender running, four guests each get a notification that a later event makes untrue.
    deployment.send(&[
        one_table(3600),
        event("join", json!({"party_id": "ana", "size": 2, "phone": phone(0)})),
        event("join", json!({"party_id": "ben", "size": 2, "phone": phone(1)})),
        event("cancel", json!({"party_id": "ana"})),
        book("reserve", "cy", 2, "12:00"),
        event("cancel_reservation", json!({"party_id": "cy"})),
        book("reserve", "dee", 3, "19:00"),
        book("change_reservation", "dee", 3, "20:00"),
    ]);
    let approval = cinema_event("payment_result", json!({"booking_id": "a", "payment_key": "k", "result": "approved"}));
    let called_off = cinema_event("cancel_show", json!({"show_id": "s"}));
    deployment.send(&[premiere("EUR", 600), vec![hold("a", &["A1"]), pay("a", "k"), approval, called_off]].concat());
    wait_until("every notification", || deployment.tail("notifications").len() == 8);

    let sender = provider.webhook_sender(&deployment, &[]);
    sender.await_metric("maitred_texts_total", 8);
    assert_eq!(sender.metric(&texts_with_result("overtaken")), 4.0);
    let mut texts = provider.delivered(4);
    texts.sort_by_key(|text| text.to.clone());
    for (text, (guest, words)) in
        texts.iter().zip([(1, "is ready"), (2, "cancelled"), (3, "20:00"), (43, "the show is off")])
    {
        assert_eq!(text.to, phone(guest), "{text:?}");
        assert!(text.body.contains(words), "{text:?}");
    }
}

#[test]
fn the_console_takes_no_text_from_a_real_sender_and_counts_none_as_sent() {
    let deployment = Deployment::new(2);
    let provider = FakeSmsProvider::start(|_| SmsResponse::Accept);
    let mut console = deployment.sender(&[]).ready();
    notify(&deployment, "before", 0, 3600);
    console.await_metric("maitred_texts_printed_total", 1);
    let _sender = provider.webhook_sender(&deployment, &[]).ready();
    notify(&deployment, "beside", 1, 3600);
    console.await_metric("maitred_texts_printed_total", 2);
    assert_eq!(provider.delivered(2).len(), 2);
    assert_eq!(console.metric("maitred_texts_total"), 0.0);
    console.stop();
}

#[test]
fn a_sender_with_no_other_flag_honours_an_opt_out() {
    let deployment = Deployment::new(1);
    let provider = FakeSmsProvider::start(|_| SmsResponse::Accept);
    deployment.output(&["opt-out", &phone(0)]);
    let sender = provider.webhook_sender(&deployment, &[]).ready();
    for guest in 0..2 {
        notify(&deployment, &format!("n{guest}"), guest, 3600);
    }
    sender.await_metric(&texts_with_result("opted_out"), 1);
    let texts = provider.delivered(1);
    assert_eq!(texts[0].to, phone(1), "{texts:?}");
    assert!(texts[0].body.contains("Reply STOP to opt out."), "{texts:?}");

    deployment.output(&["opt-out", &phone(0), "--undo"]);
    wait_until("texts to resume", || {
        notify(&deployment, &format!("n{}", rand::random::<u64>()), 0, 3600);
        provider.delivered(0).len() > 1
    });
}

#[test]
fn a_fault_of_twilios_set_up_is_tried_again_and_makes_no_dead_letter() {
    let mut codes = vec![21608, 21609, 572006];
    let provider =
        FakeSmsProvider::start(move |_| codes.pop().map_or(SmsResponse::Accept, |code| SmsResponse::Refuse(400, code)));
    let deployment = Deployment::new(1);
    let sender = provider.twilio_sender(&deployment, &QUICK_RETRIES).ready();
    notify(&deployment, "n", 0, 3600);
    sender.await_metric(&texts_with_result("sent"), 1);
    assert_eq!(provider.calls().len(), 4);
    assert!(deployment.tail("dead-letters").is_empty());
}

#[test]
fn a_text_goes_stale_while_the_provider_is_unreachable() {
    let deployment = Deployment::new(1);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/?secret=hunter2", silent.local_addr().unwrap());
    let sender =
        deployment.sender(&["--provider", "webhook", "--webhook-url", &url, "--call-timeout-ms", "100"]).ready();
    notify(&deployment, "n", 0, 4);
    sender.await_metric(&texts_with_result("stale"), 1);
    assert!(sender.metric("maitred_text_retries_total") >= 1.0);
    assert!(!sender.log().contains("hunter2"));
}

#[test]
fn the_rate_limit_spaces_texts_out() {
    let deployment = Deployment::new(1);
    let provider = FakeSmsProvider::start(|_| SmsResponse::Accept);
    for guest in 0..11 {
        notify(&deployment, &format!("n{guest}"), guest, 3600);
    }
    let started_at = Timestamp::now();
    let _sender = provider.webhook_sender(&deployment, &["--rate-limit", "5"]);
    assert!(provider.delivered(11)[10].at >= started_at + SignedDuration::from_millis(1990));
}

#[test]
fn texts_that_retention_took_are_counted() {
    let deployment = Deployment::new(1);
    let provider = FakeSmsProvider::start(|_| SmsResponse::Accept);
    let mut sender = provider.webhook_sender(&deployment, &[]);
    notify(&deployment, "sent", 0, 3600);
    provider.delivered(1);
    sender.stop();

    notify(&deployment, "lost", 0, 3600);
    deployment.trim("notifications", Offset::End);
    notify(&deployment, "next", 0, 3600);

    let sender = provider.webhook_sender(&deployment, &[]);
    assert!(provider.delivered(2)[1].body.contains("(next)"));
    sender.await_metric("maitred_skipped_offsets_total", 1);
}

#[test]
fn a_chain_has_its_own_words_and_sender() {
    let deployment = Deployment::new(1);
    let provider = FakeSmsProvider::start(|_| SmsResponse::Accept);
    let _worker = deployment.worker("a", &[]);
    let _sender =
        provider.twilio_sender(&deployment, &["--texts", project_path("examples/texts.toml").to_str().unwrap()]);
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
        assert_eq!(text.fields["From"], from, "{text:?}");
        assert!(text.body.starts_with(words), "{text:?}");
    }
}
