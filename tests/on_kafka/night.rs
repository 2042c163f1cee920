//! What guests and hosts can ask of the gateway on an ordinary night.

use serde_json::{Value, json};

use crate::harness::*;

const SOHO: &str = "/v1/restaurants/bistro%2Fsoho";

/// Opens a restaurant in Britain with one table for two, at which Zoe sits. It returns the path of its door too.
fn open_restaurant(deployment: &Deployment) -> (Process, Gateway, String) {
    let (worker, gateway) = (deployment.worker("a", &[]).ready(), deployment.gateway(&[]));
    gateway.send(&[
        one_table(300),
        event("amend", json!({"name": "Soho", "timezone": "Europe/London", "phone_region": "GB"})),
        event("seat", json!({"party_id": "zoe", "table_id": "T1", "size": 2})),
    ]);
    let door = format!("/v1/doors/{}", token_in(&gateway.read(SOHO).ok()["join_link"]));
    (worker, gateway, door)
}

fn visit_path(welcome: &Value) -> String {
    format!("/v1/visits/{}", token_in(&welcome["link"]))
}

#[test]
fn a_guest_is_texted_a_link_corrects_the_number_and_sees_the_wait_shrink() {
    let deployment = Deployment::new(1);
    let provider = FakeSmsProvider::start(|_| SmsResponse::Accept);
    let (_worker, gateway, door) = open_restaurant(&deployment);
    let _sender = provider.webhook_sender(&deployment, &["--public-url", &gateway.url, "--link-secret", LINK_SECRET]);
    let join_at_door = |body| gateway.public_post(&format!("{door}/join"), body).fetch();
    let party_at = |path: &str| gateway.get(path).fetch().ok()["party"].clone();
    let texted_link = |count: usize| {
        let body = provider.delivered(count).remove(count - 1).body;
        format!("/v1/visits/{}", &body.split_once("/v/").unwrap().1[..22])
    };

    let ahead = [(); 3].map(|()| visit_path(&join_at_door(json!({"size": 2})).ok()));
    let own = visit_path(&join_at_door(json!({"size": 2, "phone": "07700 900101"})).ok());
    assert_eq!(join_at_door(json!({"size": 2, "phone": "+447700900101"})).problem(), "409 phone_in_line");
    let mistyped = texted_link(1);
    let before = party_at(&mistyped);
    assert_eq!((&before["phone"], &before["ahead"]), (&json!("+447700900101"), &json!(3)));

    let correct = |phone| gateway.public_post(&format!("{own}/phone"), json!({"phone": phone})).fetch();
    assert_eq!(correct("0770").problem(), "400 invalid_field");
    assert_eq!(visit_path(&correct("07700 900102").ok()), texted_link(2));
    assert_eq!(gateway.get(&mistyped).fetch().problem(), "404 unknown_link");

    for path in &ahead {
        gateway.public_post(&format!("{path}/cancel"), json!({})).fetch().ok();
    }
    let now = party_at(&own);
    let wait = |party: &Value, field: &str| party[field]["wait_seconds"].as_u64().unwrap();
    assert!(now["position"] == 1 && 2 * wait(&now, "quote") < wait(&now, "first_quote"), "{now}");
    assert_eq!(party_at(&ahead[0])["left_because"], "left");

    gateway.send(&[event("close", json!({}))]);
    assert_eq!(party_at(&own)["left_because"], "closed");
    assert_eq!(join_at_door(json!({"size": 2})).problem(), "409 closed");
    assert!(gateway.get(&door).fetch().ok()["opens_at"].is_string());
    gateway.send(&[event("open", json!({}))]);
    join_at_door(json!({"size": 2})).ok();
    deployment.audit();
}

#[test]
fn a_host_finds_a_booking_on_any_day_and_only_a_host_sees_its_notes() {
    let deployment = Deployment::new(1);
    let (_worker, gateway, _) = open_restaurant(&deployment);
    let booking = json!({
        "party_id": "r1", "size": 2, "starts_at": next_year("YYYY-03-05 19:00"), "name": "Inès O'Hara", "phone": "07700 900101",
        "notes": "Nut allergy", "tags": ["VIP"], "email": "ines@example.com",
    });
    gateway.send(&[
        event("reserve", booking),
        event("block_table", json!({"table_id": "T1", "date": next_year("YYYY-03-05")})),
    ]);

    let diary = gateway.read(&next_year(&format!("{SOHO}/diary?date=YYYY-03-05"))).ok();
    let shown = &diary["reservations"][0];
    assert_eq!(
        json!([shown["notes"], shown["tags"], shown["trouble"]]),
        json!(["Nut allergy", ["VIP"], "table_blocked"])
    );
    assert!(diary["blocks"][0]["table_id"] == "T1" && !diary.to_string().contains("900101"), "{diary}");
    for (text, count) in
        [("ohara INES", 1), ("07700 9001", 1), ("+44 7700", 1), ("101", 1), ("10", 0), ("Ben", 0), (" ", 0)]
    {
        let found =
            gateway.post(&format!("{SOHO}/search")).bearer_auth(&gateway.bistro_key).json(&json!({"text": text}));
        assert_eq!(found.fetch().ok().as_array().unwrap().len(), count, "{text}");
    }
    let contact = format!("{SOHO}/contact?party_id=r1");
    assert_eq!(gateway.read(&contact).ok(), json!({"phone": "+447700900101", "email": "ines@example.com"}));
    assert_eq!(gateway.get(&contact).bearer_auth(&gateway.lumen_key).fetch().problem(), "403 other_chain");
    assert_eq!(
        gateway.read("/v1/chain").ok(),
        json!({"restaurants": [{"id": "bistro/soho", "name": "Soho", "timezone": "Europe/London"}]})
    );

    let door = format!("/v1/doors/{}/join", token_in(&gateway.read(SOHO).ok()["join_link"]));
    let welcome = gateway.public_post(&door, json!({"size": 2})).fetch().ok();
    gateway.send(&[event("change_party", json!({"party_id": welcome["outcome"]["party_id"], "notes": "Rude"}))]);
    assert_eq!(gateway.read(SOHO).ok()["line"]["waiting"][0]["notes"], "Rude");
    assert!(!gateway.get(&visit_path(&welcome)).fetch().ok().to_string().contains("Rude"));
}

#[test]
fn the_stand_and_the_metrics_agree_after_corrections_and_a_restart() {
    let deployment = Deployment::new(1);
    let (worker, gateway, _) = open_restaurant(&deployment);
    let about = |kind, party: &str| event(kind, json!({"party_id": party}));
    gateway.send(&[
        join("ana"),
        about("cancel", "ana"),
        about("put_back", "ana"),
        event("free_table", json!({"table_id": "T1"})),
        about("put_back", "zoe"),
        event("resize", json!({"party_id": "zoe", "size": 1})),
    ]);
    let figures = |gateway: &Gateway| {
        let quarters = gateway.read(SOHO).ok()["tonight"].as_array().unwrap().clone();
        ["covers", "walked_away"].map(|field| quarters.iter().map(|it| it[field].as_f64().unwrap()).sum::<f64>())
    };
    let net = |name: &str| {
        let taken_back = worker.metric(&format!(r#"maitred_corrections_total{{chain="bistro",figure="{name}"}}"#));
        worker.metric(&format!(r#"maitred_{name}_total{{chain="bistro"}}"#)) - taken_back
    };
    wait_until("the figures", || [figures(&gateway), ["covers", "walk_aways"].map(net)] == [[1.0, 0.0]; 2]);
    assert_eq!(figures(&deployment.gateway(&[])), [1.0, 0.0]);
    deployment.audit();
}
