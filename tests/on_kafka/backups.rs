//! `backup` while the workers run, and `restore` onto other topics.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::harness::*;

fn back_up(deployment: &Deployment) -> String {
    let file = deployment.path("friday.backup").to_str().unwrap().to_owned();
    deployment.output(&["backup", &file]);
    file
}

fn restore(file: &str, brokers: &str, partitions: i32) -> Deployment {
    let new = Deployment::without_topics(brokers, partitions);
    new.output(&["restore", file, "--partitions", &partitions.to_string()]);
    new
}

#[test]
fn a_backup_under_load_is_restored_onto_another_cluster_with_other_partitions() {
    let old = Deployment::new(4);
    let _worker = old.worker("a", &[]);
    let booking = json!({"party_id": "r1", "size": 2, "starts_at": next_year("YYYY-03-05T19:00Z")});
    let ana = join("ana");
    old.send(&[one_table(3600), ana.clone(), join("ben"), event("reserve", booking.clone())]);
    old.output(&["opt-out", "+12025550143"]);
    let load = Load::start(&old);
    old.await_progress();
    let file = back_up(&old);
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o077, 0, "it has guests' phones");

    // This is lost, and its offer's id must not be given again.
    old.send(&[event("cancel", json!({"party_id": "ana"}))]);
    load.finish();
    old.audit();
    let offer_to_ben =
        |outcomes: Vec<Value>| outcomes.into_iter().find(|it| it["party_id"] == "ben" && it["type"] == "offered");
    let lost_offer = offer_to_ben(old.tail("restaurant-outcomes")).unwrap();

    let cluster = Broker::start();
    let new = restore(&file, &cluster.address, 3);
    let _new_worker = new.worker("a", &[]);
    new.send(&[ana, event("reserve", booking), event("cancel", json!({"party_id": "ana"}))]);
    let outcomes = new.outcomes(3);
    assert_eq!(summarize(&outcomes), ["rejected r1", "cancelled ana T1", "offered ben T1"]);
    assert_eq!(outcomes[0]["code"], "already_reserved");
    assert_ne!(offer_to_ben(outcomes).unwrap()["assignment_id"], lost_offer["assignment_id"]);
    let provider = FakeSmsProvider::start(|_| SmsResponse::Accept);
    let sender = provider.webhook_sender(&new, &[]);
    sender.await_metric(r#"maitred_texts_total{result="opted_out"}"#, 1);
    new.audit();
    assert!(new.error_output(&["restore", &file]).contains("is not empty"));
}

#[test]
fn no_worker_starts_on_a_restore_that_was_cut_short_and_it_can_be_run_again() {
    let old = Deployment::new(1);
    let _worker = old.worker("a", &[]);
    old.send(&[one_table(3600), join("ana")]);
    old.await_caught_up();
    let file = back_up(&old);

    // A registry that is away fails the restore as soon as the last topic has been made.
    let new = Deployment::without_topics(&old.brokers, 1);
    let nobody = format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    assert!(new.error_output(&["restore", &file, "--schema-registry", &nobody]).contains("cannot register"));
    for rule_set in ["restaurants", "cinemas"] {
        let dir = new.path(rule_set);
        let refusal = new.error_output(&["process", rule_set, "--state-dir", dir.to_str().unwrap()]);
        assert!(refusal.contains("has not finished here"), "{refusal}");
    }

    new.output(&["restore", &file]);
    let _new_worker = new.worker("a", &[]);
    new.send(&[event("cancel", json!({"party_id": "ana"}))]);
    assert_eq!(summarize(&new.outcomes(1)), ["cancelled ana T1"]);
}

#[test]
fn a_restore_charges_and_refunds_nothing_twice() {
    let old = Deployment::new(1);
    let stripe = FakeStripe::with_faults(&[]);
    let (worker, mut payments) = (old.cinema_worker(&[]), stripe.payment_worker(&old, &[]));
    let buy = |booking: &str, seat: &str| [hold(booking, &[seat]), pay(booking, "pm_visa")];
    old.send(&[premiere("EUR", 600), buy("refunding", "A1").into(), buy("cancels_later", "A2").into()].concat());
    old.await_booking("refunding", "confirmed");
    old.await_booking("cancels_later", "confirmed");
    payments.stop();
    old.send(&[&buy("charging", "A3")[..], &[cancel("refunding"), hold("pays_later", &["A4"])]].concat());
    old.await_booking("pays_later", "held");
    let file = back_up(&old);

    // Money moves for each of them after the backup, and for a booking that the backup knows nothing of.
    let payments = stripe.payment_worker(&old, &[]);
    let since = [&[cancel("cancels_later"), pay("pays_later", "pm_visa")][..], &buy("unknown", "A5")].concat();
    old.send(&since);
    wait_until("all of it", || stripe.charged_and_refunded() == (5 * 1800, 2 * 900));
    drop((worker, payments));

    // The cinema's system sends its events again, and one buyer is new.
    let new = restore(&file, &old.brokers, 2);
    let _services = [new.cinema_worker(&[]), stripe.payment_worker(&new, &[])];
    let nudge = |booking, kind| {
        cinema_event(kind, json!({"booking_id": booking, "payment_key": "pm_visa", "result": "unknown"}))
    };
    new.send(
        &[&since[..], &buy("new", "A6"), &[nudge("charging", "payment_result"), nudge("refunding", "refund_result")]]
            .concat(),
    );
    for booking in ["charging", "pays_later", "unknown", "new"] {
        new.await_booking(booking, "confirmed");
    }
    new.await_booking("refunding", "refunded");
    new.await_booking("cancels_later", "refunded");
    assert_eq!(stripe.charged_and_refunded(), (6 * 1800, 2 * 900));

    // A payment that was taken over can be refunded like any other.
    new.send(&[cancel("unknown")]);
    new.await_booking("unknown", "refunded");
    assert_eq!(stripe.charged_and_refunded(), (6 * 1800, 3 * 900));
    new.audited_totals();
}

#[test]
fn a_damaged_or_cut_file_is_refused_before_anything_is_written() {
    let old = Deployment::new(2);
    let _worker = old.worker("a", &[]);
    old.send(&[one_table(3600), join("ana")]);
    old.output(&["opt-out", "+12025550143"]);
    old.await_caught_up();
    let file = back_up(&old);
    let whole = fs::read(&file).unwrap();
    let new = Deployment::without_topics(&old.brokers, 2);
    let contents = new.output(&["restore", &file, "--dry-run"]);
    assert!(contents.contains("is whole: it has 1 restaurant and 1 opt-out, as of 2"), "{contents}");

    for length in [0, 1, whole.len() / 2, whole.len() - 1] {
        fs::write(&file, &whole[..length]).unwrap();
        assert!(new.error_output(&["restore", &file]).contains("nothing was written: it is cut short"), "{length}");
    }
    // Some bytes, such as an entry's date, make no difference to what the file holds.
    let mut refusals = 0;
    for place in (0..whole.len()).step_by(13) {
        let mut damaged = whole.clone();
        damaged[place] ^= 0x10;
        fs::write(&file, damaged).unwrap();
        let checked = new.run(&["restore", &file, "--dry-run"]);
        if !checked.status.success() {
            assert!(new.error_output(&["restore", &file]).contains("nothing was written"), "{place}");
            refusals += 1;
        } else {
            assert_eq!(String::from_utf8(checked.stdout).unwrap(), contents, "{place}");
        }
    }
    assert!(refusals > whole.len() / 13 / 3, "{refusals}");
    assert!(new.error_output(&["tail", "restaurant-state"]).contains("does not exist"));

    // A backup replaces only a backup, and one that fails leaves the last as it was.
    fs::write(&file, "my notes").unwrap();
    assert!(old.error_output(&["backup", &file]).contains("not an earlier backup"));
    let mut newer = zip::ZipWriter::new(fs::File::create(&file).unwrap());
    for name in ["opt-outs", "manifest.json"] {
        newer.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
    }
    std::io::Write::write_all(&mut newer, br#"{"layout": 99, "state_format": 99}"#).unwrap();
    newer.finish().unwrap();
    assert!(old.error_output(&["backup", &file]).contains("it has layout 99"));
    fs::write(&file, &whole).unwrap();
    assert!(new.error_output(&["backup", &file]).contains("does not exist"));
    new.output(&["setup", "--partitions", "2"]);
    assert!(new.error_output(&["backup", &file]).contains("a backup of another deployment"));
    let elsewhere = Broker::start();
    let namesake = ["--brokers", &elsewhere.address];
    old.output(&[&["setup", "--partitions", "1"], &namesake[..]].concat());
    assert!(old.error_output(&[&["backup", &file], &namesake[..]].concat()).contains("this deployment has none"));
    assert_eq!(fs::read(&file).unwrap(), whole);
    assert_ne!(fs::read(back_up(&old)).unwrap(), whole);
}
