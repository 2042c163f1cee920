//! The dashboards, alerts and manifests in `deploy/`, and the metrics that they rely on.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::*;

/// This replaces each of Grafana's time ranges. It is longer than any test, so a query sees all that happened.
const WINDOW_SECONDS: f64 = 900.0;

/// Waits until every panel of a dashboard shows what is expected. Each expectation is a panel's title, a series' legend
/// and its value. Every panel must have one, and any other series must be zero.
#[track_caller]
fn check_dashboard(prometheus: &Prometheus, name: &str, expected: &[(&str, &str, Expected)]) {
    let file = fs::read_to_string(project_path(&format!("deploy/grafana/dashboards/{name}.json"))).unwrap();
    let file =
        file.replace("$chain", "bistro|cantina|lumen").replace("$window", "15m").replace("$__rate_interval", "15m");
    let dashboard: Value = serde_json::from_str(&file).unwrap();
    let panels = Vec::from_iter(dashboard["panels"].as_array().unwrap().iter().filter(|panel| panel["type"] != "row"));
    assert!(expected.iter().all(|(title, ..)| panels.iter().any(|panel| panel["title"] == *title)));

    for panel in panels {
        let wanted = Vec::from_iter(expected.iter().filter(|(title, ..)| panel["title"] == *title));
        assert!(!wanted.is_empty(), "nothing is expected of {}", panel["title"]);
        let mut last = BTreeMap::<String, f64>::new();
        wait_until(&format!("{} to show {wanted:?}", panel["title"]), || {
            let query = |target: &Value| {
                prometheus.query(target["expr"].as_str().unwrap(), target["legendFormat"].as_str().unwrap())
            };
            let shown: BTreeMap<_, _> = panel["targets"].as_array().unwrap().iter().flat_map(query).collect();
            // The output of a test that times out then ends with what the panel last showed.
            if shown != last {
                println!("{}: {shown:?}", panel["title"]);
                last.clone_from(&shown);
            }
            let has_all_wanted = wanted
                .iter()
                .all(|(_, name, expected_value)| shown.get(*name).is_some_and(|value| expected_value.allows(*value)));
            let has_nothing_else =
                shown.iter().all(|(name, value)| *value == 0.0 || wanted.iter().any(|(_, known, _)| known == name));
            has_all_wanted && has_nothing_else
        });
    }
}

/// The values that a series may have.
#[derive(Clone, Copy, Debug)]
enum Expected {
    /// Prometheus extrapolates, so the value may be 5% off this.
    About(f64),
    Between(f64, f64),
}

impl Expected {
    fn allows(self, value: f64) -> bool {
        match self {
            Self::About(expected_value) => (value - expected_value).abs() <= expected_value / 20.0,
            Self::Between(least, most) => (least..=most).contains(&value),
        }
    }
}

#[test]
fn every_panel_shows_what_happened() {
    use Expected::{About, Between};
    let mut responses = [SmsResponse::Refuse(503, 20503)].into_iter();
    let deployment = Deployment::new(1);
    let provider = FakeSmsProvider::start(move |_| responses.next().unwrap_or(SmsResponse::Accept));
    let worker = deployment.worker("a", &[]).ready();
    let sender = provider.webhook_sender(&deployment, &[]).ready();
    let history =
        deployment.service(&["history", "--history", deployment.path("history.sqlite").to_str().unwrap()]).ready();
    let prometheus = Prometheus::scraping(&[("processor", &worker), ("sms", &sender), ("history", &history)]);

    // An evening is written into the past hour, so that its waits take no real time.
    let opened_at_ms = jiff::Timestamp::now().as_millisecond() - 3_600_000;
    let produce = |second: i64, id: &str, kind: &str, mut fields: Value| {
        fields["restaurant_id"] = id.into();
        deployment.produce_at(opened_at_ms + second * 1000, id, event(kind, fields).to_string().as_bytes());
    };
    deployment.with_backdating(|| {
        let tables = json!([{"id": "T1", "capacity": 4}, {"id": "T2", "capacity": 6}]);
        produce(0, "bistro/soho", "configure", json!({"tables": tables, "mode": "observe"}));
        produce(0, "cantina/1", "configure", json!({"tables": [{"id": "T1", "capacity": 2}], "hold_seconds": 3}));
        produce(0, "hidden/1", "configure", json!({"tables": tables, "hold_seconds": 3600}));
        produce(0, "bistro/soho", "cancel", json!({"party_id": "nobody"}));
        wait_until("the first scrapes", || {
            let firsts = "maitred_refusals_total or maitred_texts_total or maitred_history_records_total";
            prometheus.query(firsts, "{{job}}").len() == 3
        });

        for (party, size) in [("ana", 2), ("ben", 3), ("cy", 2), ("dee", 2), ("eve", 2), ("flo", 2)] {
            produce(0, "bistro/soho", "join", json!({"party_id": party, "size": size}));
        }
        produce(400, "bistro/soho", "seat", json!({"party_id": "ana", "table_id": "T1"}));
        produce(1000, "bistro/soho", "seat", json!({"party_id": "ben", "table_id": "T2"}));
        for _ in 0..3 {
            produce(1000, "bistro/soho", "cancel", json!({"party_id": "cy"}));
        }
        produce(1000, "cantina/1", "join", json!({"party_id": "gus", "size": 2}));
        // The one text is for a long hold, so that it is still true however slow the sender is.
        produce(1000, "hidden/1", "join", json!({"party_id": "hal", "size": 2, "phone": "+12025550143"}));
        produce(1000, "cantina/1", "dance", json!({}));
    });

    // A quantile is interpolated in its bucket: ana's is 300 to 600, ben's 900 to 1200, and gus's 0 to 10.
    check_dashboard(
        &prometheus,
        "guests",
        &[
            ("Parties in line", "parties", About(3.0)),
            ("Restaurants", "live", About(1.0)),
            ("Restaurants", "observing", About(1.0)),
            ("Parties seated", "bistro", About(2.0)),
            ("Median wait by chain", "bistro", About(600.0)),
            ("Median wait by chain", "cantina", About(5.0)),
            ("90th percentile wait by chain", "bistro", About(1140.0)),
            ("90th percentile wait by chain", "cantina", About(9.0)),
            ("Median wait by party size", "1-2", About(10.0)),
            ("Median wait by party size", "3-4", About(1050.0)),
            ("90th percentile wait by party size", "1-2", About(540.0)),
            ("90th percentile wait by party size", "3-4", About(1170.0)),
            ("Longest lines now", "bistro/soho", About(3.0)),
            ("Seats in use", "bistro", About(0.5)),
            ("Walk-aways, of parties that joined", "bistro", About(1.0 / 6.0)),
            ("Lapsed holds, of offers", "cantina", About(1.0)),
        ],
    );

    let rate = |count: f64| About(count / WINDOW_SECONDS);
    sender.await_metric(r#"maitred_texts_total{result="sent"}"#, 1);
    let events = worker.metric("maitred_input_records_total") - 4.0;
    check_dashboard(
        &prometheus,
        "pipeline",
        &[
            // The sender's two reports, or a tick, may still be on their way.
            ("Events", "committed", Between(0.95 * events / WINDOW_SECONDS, 1.05 * (events + 3.0) / WINDOW_SECONDS)),
            ("Events", "refused", rate(2.0)),
            ("Events", "repeats", About(0.0)),
            ("Lag", "processor", About(0.0)),
            ("Lag", "sms", About(0.0)),
            ("Partitions", "live", About(1.0)),
            ("Commit time", "median", Between(0.0001, 5.0)),
            ("Commit time", "99th percentile", Between(0.0001, 5.0)),
            ("Trouble", "failed commits", About(0.0)),
            ("Trouble", "awaited schemas", About(0.0)),
            ("Trouble", "history failures", About(0.0)),
            ("History's delay", "history", Between(0.0, 60.0)),
            ("History's delay", "notifications", Between(0.0, 60.0)),
            ("History's delay", "restaurant-outcomes", Between(0.0, 60.0)),
            ("History's delay", "cinema-outcomes", Between(0.0, 60.0)),
            ("History's delay", "hotel-outcomes", Between(0.0, 60.0)),
            ("History's delay", "flight-outcomes", Between(0.0, 60.0)),
            ("History's records", "history", rate(2.0)),
            ("History's records", "notifications", rate(1.0)),
            ("History's records", "restaurant-outcomes", Between(10.0 / WINDOW_SECONDS, 30.0 / WINDOW_SECONDS)),
            ("History's records", "cinema-outcomes", About(0.0)),
            ("History's records", "hotel-outcomes", About(0.0)),
            ("History's records", "flight-outcomes", About(0.0)),
            ("Dead letters", "unknown_type", rate(1.0)),
            ("Texts", "sent", rate(1.0)),
            ("Texts", "retried", rate(1.0)),
            ("Provider's answer time", "99th percentile", Between(0.0001, 5.0)),
        ],
    );
    wait_until("one alert", || prometheus.query("ALERTS", "{{alertname}}").keys().eq(["MaitredDeadLetters"]));
}

#[test]
fn every_panel_of_the_box_office_shows_what_happened() {
    use Expected::{About, Between};
    let deployment = Deployment::new(1);
    let stripe = FakeStripe::with_faults(&[]);
    let cinema_worker = deployment.cinema_worker(&[]).ready();
    let worker = stripe.payment_worker(&deployment, &[]).ready();
    let prometheus = Prometheus::scraping(&[("box-office", &cinema_worker), ("payments", &worker)]);
    deployment.send(&premiere("EUR", 600));
    wait_until("the first scrapes", || {
        prometheus.query("maitred_bookings_total or maitred_payment_orders_total", "{{job}}").len() == 2
    });

    // Of four holds, two are paid and one is declined. Then one buyer cancels, and a result comes for no booking.
    deployment.send(&[
        hold("a", &["A1", "A2"]),
        hold("b", &["A3"]),
        hold("c", &["A4", "A5", "A6"]),
        hold("d", &["A7"]),
    ]);
    deployment.send(&[pay("a", "pm_visa"), pay("b", "pm_visa"), pay("c", "pm_declined")]);
    deployment.await_booking("b", "confirmed");
    let stray = cinema_event("payment_result", json!({"booking_id": "z", "payment_key": "k", "result": "approved"}));
    deployment.send(&[cancel("b"), stray]);
    check_dashboard(
        &prometheus,
        "box-office",
        &[
            ("Seats", "held", About(4.0)),
            ("Seats", "booked", About(2.0)),
            ("Busiest box offices now", "lumen/quay", About(4.0)),
            ("Bookings", "pending", About(4.0)),
            ("Bookings", "confirmed", About(2.0)),
            ("Bookings", "cancelled", About(1.0)),
            ("Holds that are bought", "lumen", About(0.5)),
            ("Payments", "approved", About(2.0)),
            ("Payments", "declined", About(1.0)),
            ("Payments", "refunded", About(1.0)),
            ("Open payments", "charging", About(0.0)),
            ("Open payments", "overdue", About(0.0)),
            ("The worker's answers", "charge approved", About(2.0)),
            ("The worker's answers", "charge declined", About(1.0)),
            ("The worker's answers", "refund succeeded", About(1.0)),
            ("Provider's answer time", "99th percentile", Between(0.0001, 10.0)),
        ],
    );

    let alerts = || prometheus.query("ALERTS", "{{alertname}}");
    wait_until("the stray result's alert", || alerts().contains_key("MaitredUnknownPayment"));
    drop(worker);
    wait_until("the worker to be missed", || alerts().contains_key("MaitredServiceGone"));
}

#[test]
fn every_panel_of_hotels_and_flights_shows_what_happened() {
    use Expected::About;
    let deployment = Deployment::new(1);
    let worker = deployment.worker_of(&["hotels", "flights"], "a").ready();
    let prometheus = Prometheus::scraping(&[("travel", &worker)]);
    let cash = || json!({"tender": "cash"});
    deployment.send(&[hotel(2, 600)]);
    deployment.send(&[flight("f1", 0, 3), flight("f2", 1, 2)]);
    wait_until("the first scrapes", || {
        ["maitred_stays_total", "maitred_itineraries_total"]
            .iter()
            .all(|name| !prometheus.query(name, "{{job}}").is_empty())
    });
    let arrival = [of_stay("take_payment", "a", cash()), of_stay("check_in", "a", json!({}))];
    deployment.send(&[&[stay("a", 0), stay("b", 1), stay("c", 1)][..], &arrival].concat());
    deployment.send(&[trip("a", &["f1", "f2"]), of_trip("take_payment", "a", cash()), trip("b", &["f2"])]);
    deployment.await_flight_outcomes(&["held"], 2);
    deployment.send(&[trip("c", &["f2"])]);
    check_dashboard(
        &prometheus,
        "travel",
        &[
            ("Room nights", "held", About(2.0)),
            ("Room nights", "booked", About(2.0)),
            ("Rooms in use", "lumen", About(1.0)),
            ("Stays", "held", About(2.0)),
            ("Stays", "confirmed", About(1.0)),
            ("Stays", "checked_in", About(1.0)),
            ("Stays", "rooms_unavailable", About(1.0)),
            ("Busiest hotels now", "lumen/inn", About(2.0)),
            ("Flights and their seats", "flights", About(2.0)),
            ("Flights and their seats", "seats", About(3.0)),
            ("Itineraries now", "held", About(1.0)),
            ("Itineraries now", "booked", About(1.0)),
            ("Itineraries", "held", About(2.0)),
            ("Itineraries", "confirmed", About(1.0)),
            ("Itineraries", "sold_out", About(1.0)),
            ("Fullest flights", "lumen/f1", About(1.0)),
            ("Fullest flights", "lumen/f2", About(2.0)),
        ],
    );
}

#[test]
fn an_sms_outage_raises_its_alert() {
    let deployment = Deployment::new(1);
    let provider = FakeSmsProvider::start(|_| SmsResponse::Refuse(503, 20503));
    let worker = deployment.worker("a", &[]).ready();
    let sender = provider.webhook_sender(&deployment, &[]).ready();
    let prometheus = Prometheus::scraping(&[("processor", &worker), ("sms", &sender)]);
    let _load = Load::at_rate(&deployment, 20, 3);
    wait_until("the alert", || prometheus.query("ALERTS", "{{alertname}}").contains_key("MaitredSmsOutage"));
}

#[test]
fn series_are_bounded_and_a_partitions_gauges_go_with_it() {
    let deployment = Deployment::new(2);
    let first = deployment.worker("a", &[]).ready();
    let lines =
        |worker: &Process, start: &str| worker.get("/metrics").lines().filter(|line| line.starts_with(start)).count();
    let restaurant = |id: String| {
        [one_table(3600), join("ana"), join("ben")].map(|mut event| {
            event["restaurant_id"] = id.as_str().into();
            event
        })
    };

    // A chain's name is escaped in its label.
    deployment.send(&restaurant("\"odd\\\"\n}/1".into()));
    first.await_metric(r#"maitred_waiting_parties{chain="\"odd\\\"\n}"}"#, 1);

    // Ten thousand chains make a bounded number of series.
    deployment.send(&Vec::from_iter((1..10_000).flat_map(|number| restaurant(format!("{number}/1")))));
    first.await_metric("maitred_waiting_parties", 10_000);
    assert_eq!(lines(&first, "maitred_waiting_parties"), 201);
    assert_eq!(lines(&first, "maitred_longest_lines"), 10);
    assert!(lines(&first, "maitred_") < 25_000);

    // Three workers share two partitions, so one of them must be left with no gauges.
    let others = ["b", "c"].map(|name| deployment.worker(name, &[]));
    let all = [&first, &others[0], &others[1]];
    wait_until("the gauges to move with the partitions", || {
        let mut shares =
            all.map(|worker| (worker.metric("maitred_waiting_parties") as u32, lines(worker, "maitred_tables")));
        shares.sort_unstable();
        let [idle, (fewer_parties, _), (more_parties, _)] = shares;
        idle == (0, 0) && fewer_parties > 0 && fewer_parties + more_parties == 10_000
    });
}

#[test]
fn each_alert_passes_its_unit_test_and_has_a_runbook_entry() {
    let promtool = |args: [&str; 3]| output_of(Command::new("promtool").args(args).current_dir(project_path("deploy")));
    promtool(["check", "config", "prometheus.yml"]);
    promtool(["test", "rules", "alerts.test.yml"]);

    let [rules, tests, runbook] = ["deploy/alerts.yml", "deploy/alerts.test.yml", "docs/runbook.md"]
        .map(|path| fs::read_to_string(project_path(path)).unwrap());
    let alerts = Vec::from_iter(rules.lines().filter_map(|line| line.trim().strip_prefix("- alert: ")));
    assert!(!alerts.is_empty());
    for alert in alerts {
        assert!(tests.contains(&format!("alertname: {alert}")), "{alert}");
        assert!(runbook.contains(&format!("## {alert}\n")), "{alert}");
    }
}

#[test]
fn the_kubernetes_manifests_build_and_name_only_flags_that_exist() {
    ["deploy/kubernetes", "deploy/regions"].into_iter().for_each(check_manifests);
}

fn check_manifests(folder: &str) {
    let built = output_of(Command::new("kubectl").arg("kustomize").arg(project_path(folder)));
    let help = ["setup", "process", "sms", "payments", "gateway", "history"]
        .map(|name| output_of(Command::new(env!("CARGO_BIN_EXE_maitred")).args([name, "--help"])))
        .concat();
    let variables = Vec::from_iter(built.split([' ', ':', '\n']).filter(|word| word.starts_with("MAITRED_")));
    assert!(!variables.is_empty(), "{variables:?}");
    let is_known = |variable: &&str| help.contains(variable) || *variable == "MAITRED_KAFKA_CONFIG_CLIENT_RACK";
    assert!(variables.iter().all(is_known), "{variables:?}");
    let name_of = |object: &str| object.lines().find_map(|line| line.strip_prefix("  name: ")).unwrap().to_owned();
    let budgets =
        Vec::from_iter(built.split("\n---\n").filter(|it| it.contains("kind: PodDisruptionBudget")).map(name_of));
    for workload in built.split("\n---\n").filter(|object| object.contains("containers:")) {
        let needs = ["runAsNonRoot: true", "limits:", "image: maitred:", "name: maitred-settings-"];
        assert!(needs.iter().all(|need| workload.contains(need)), "{workload}");
        assert!(workload.contains("kind: Job") || workload.contains("/readyz") && workload.contains("/healthz"));
        assert!(workload.contains("kind: Job") || budgets.contains(&name_of(workload)));
        let secrets = workload.split("secretRef:").skip(1).map(|rest| rest.split_whitespace().nth(1).unwrap());
        assert_eq!(Vec::from_iter(secrets), [name_of(workload)], "each service has only its own Secret");
    }
    assert!(built.contains("kind: StatefulSet"));
    assert!(built.contains("volumeClaimTemplates"));
}
