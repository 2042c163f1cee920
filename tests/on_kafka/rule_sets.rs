//! A rule set that is added as `docs/rule-sets.md` says gets every shared service. `tests/cloakroom` is that rule set.

use serde_json::{Value, json};

use crate::harness::*;

fn cloakroom_event(kind: &str, mut fields: Value) -> Value {
    fields["type"] = kind.into();
    fields["cloakroom_id"] = "bistro/foyer".into();
    fields["event_id"] = format!("{:016x}", rand::random::<u64>()).into();
    fields["at"] = "2027-03-05T19:00:00Z".into();
    fields
}

#[test]
fn one_line_in_the_list_gives_a_rule_set_topics_state_texts_an_api_and_an_audit() {
    let mut deployment = Deployment::without_topics(&Broker::shared(), 2);
    deployment.variables.push(("MAITRED_TEST_CLOAKROOMS", "1".into()));
    deployment.set_up();
    let start = |dir: &str| {
        let dir = deployment.path(dir);
        deployment.service(&["process", "cloakrooms", "--state-dir", dir.to_str().unwrap()]).ready()
    };
    let mut worker = start("first");
    let provider = FakeSmsProvider::start(|_| SmsResponse::Accept);
    let _sender = provider.webhook_sender(&deployment, &[]);
    let gateway = deployment.gateway(&[]);

    let events = [
        cloakroom_event("configure", json!({"hooks": 2})),
        cloakroom_event("hang", json!({"coat_id": "red", "phone": "+12025550143"})),
    ];
    deployment.send(&events);
    assert!(provider.delivered(1)[0].body.starts_with("Your coat is on hook 1. Reply STOP"));
    worker.await_metric("maitred_coats{chain=\"bistro\"}", 1);

    // The next worker has only the changelog to go by.
    worker.stop();
    let _worker = start("second");
    let hang = |coat: &str| gateway.event(&cloakroom_event("hang", json!({"coat_id": coat}))).fetch();
    assert_eq!(hang("blue").ok()["hook"], 2);
    assert_eq!(hang("green").problem(), "409 no_free_hook");
    let coats = "/v1/cloakrooms/bistro%2Ffoyer/coats";
    assert_eq!(gateway.read(coats).ok(), 2);
    assert_eq!(gateway.get(coats).bearer_auth(&gateway.lumen_key).fetch().problem(), "403 other_chain");
    let as_host = gateway.post("/v1/events").bearer_auth(&gateway.host_key).json(&events[1]);
    assert_eq!(as_host.fetch().problem(), "403 host_key");
    assert!(gateway.get("/openapi.json").fetch().ok()["components"]["schemas"]["CloakroomHang"].is_object());

    let outcomes = deployment.tail("cloakroom-outcomes");
    assert_eq!(
        Vec::from_iter(outcomes.iter().map(|outcome| &outcome["type"])),
        ["configured", "hung", "hung", "rejected"]
    );
    assert!(deployment.tail("cloakroom-state").iter().any(|record| record["value"]["coat_id"] == "blue"));
    assert!(deployment.output(&["audit"]).contains("inputs: 4, outcomes: 4, notifications: 1"));

    let file = deployment.path("events.jsonl");
    std::fs::write(&file, events.map(|event| event.to_string()).join("\n")).unwrap();
    assert_eq!(json_lines(&deployment.output(&["replay", file.to_str().unwrap()]))[1]["hook"], 1);
}
