//! These tests check the wording of the texts that guests receive, and how a style file changes it.

use serde_json::{Value, json};

use super::*;
use crate::rule_sets;

/// This style file has one section for all venues, one for a chain and one for a restaurant of that chain.
const STYLE: &str = r#"
[all]
sender = "+1 (202) 555-0100"

[chains.bistro]
table_ready = "Hi {{ guest }}, {{ table }} is yours until {{ time_12h }}."

[restaurants."bistro/paris"]
language = "fr"
sender = "Bistro"
"#;

/// Composes the text for a `table_ready` notification, after `fields` has added to or replaced its fields.
fn compose(texts: &Texts, fields: Value) -> ComposedText {
    let mut all = json!({"notification_id": "a", "kind": "table_ready", "phone": "+12025550143",
        "expires_at": "2027-07-05T18:57:40Z"});
    all.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    texts.compose(&serde_json::from_value(all).unwrap()).unwrap()
}

/// Returns the built-in texts with a style file applied, or the reason why the file is refused.
fn styled(toml: &str) -> Result<Texts, String> {
    rule_sets::texts().with_style(toml)
}

/// Returns the body of a text in the built-in wording.
fn built_in_body(fields: Value) -> String {
    compose(&rule_sets::texts(), fields).body
}

#[test]
fn a_table_ready_text_gives_the_local_time() {
    let text =
        built_in_body(json!({"table_id": "T8", "venue_name": " Bistro\n\u{1b}Soho", "timezone": "Europe/London"}));
    assert_eq!(
        text,
        "Bistro Soho: Your table (T8) is ready. We will hold it until 19:57. Reply STOP to opt out. Ref E6C632"
    );
}

/// Returns the booking details of a cinema's notification, after `fields` has added to or replaced them.
fn admission(fields: Value) -> Value {
    let mut all = json!({"cinema_id": "lumen/quay", "booking_id": "b", "movie": "Metropolis", "shows": 1, "quantity": 2,
        "starts_at": "2027-07-05T23:30:00Z", "seats": ["F7", "F8"], "amount": 1800, "currency": "EUR"});
    all.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    all
}

#[test]
fn a_cinemas_text_gives_the_show_and_the_seats_or_the_refund() {
    let texts = styled("cinemas.'lumen/mitte'.language = 'de'").unwrap();
    let text = |kind, fields| {
        let fields =
            json!({"kind": kind, "venue_name": "Lumen", "timezone": "Europe/Berlin", "admission": admission(fields)});
        compose(&texts, fields)
            .body
            .replace("Lumen: Metropolis, 2027-07-06 01:30. ", "")
            .replace(" Reply STOP to opt out. Ref E6C632", "")
    };
    assert_eq!(text("booking_confirmed", json!({})), "Booked. Seats: F7 F8.");
    assert_eq!(text("booking_confirmed", json!({"seats": vec!["AA10"; 9], "quantity": 9})), "Booked. Seats: 9.");
    assert_eq!(text("booking_cancelled", json!({"amount": null})), "Booking cancelled.");
    assert_eq!(text("payment_returned", json!({"currency": "JPY"})), "Payment came too late. Refund: 1800 JPY.");
    let german = text("show_cancelled", json!({"cinema_id": "lumen/mitte"}));
    assert!(german.starts_with("Fällt leider aus. Erstattung: 18.00 EUR. ") && german.contains("STOP"), "{german}");
}

#[test]
fn without_a_zone_the_time_is_marked_as_utc() {
    assert_eq!(
        built_in_body(json!({})),
        "Your table is ready. We will hold it until 18:57 UTC. Reply STOP to opt out. Ref E6C632"
    );
}

#[test]
fn two_notifications_never_read_the_same() {
    let withdrawn = |id| built_in_body(json!({"notification_id": id, "kind": "offer_withdrawn"}));
    assert_ne!(withdrawn("a"), withdrawn("b"));
}

#[test]
fn every_built_in_text_fits_one_segment_whatever_the_latin_names() {
    let names = ["W", "[€]", "Crêperie Zoë’s “Œuf” — Łódź… 🍕`", "e\u{301}½"].map(|name| name.repeat(60));
    for language in ["en", "de", "es", "fr", "it"] {
        let texts = styled(&format!("all.language = '{language}'")).unwrap();
        for venue in ["restaurant", "cinema", "hotel", "flight"] {
            for kind in texts.catalogue.kinds(venue) {
                for name in &names {
                    let mut fields = json!({"kind": kind, "venue_name": name, "table_id": name});
                    if venue == "cinema" {
                        fields["admission"] = admission(
                            json!({"movie": name, "seats": vec!["AA10"; 7], "shows": 20, "amount": 999_999_999}),
                        );
                        fields["timezone"] = "Asia/Tokyo".into();
                    } else if venue != "restaurant" {
                        let details = [
                            ("hotel", name.as_str()),
                            ("airports", name),
                            ("booking", name),
                            ("check_out", "2027-07-09"),
                            ("rooms", "1000"),
                            ("passengers", "1000"),
                            ("amount", "9999999.99 EUR"),
                        ];
                        let details = details.map(|(name, value)| json!({"name": name, "value": value}));
                        fields["subject"] =
                            json!({"venue_kind": venue, "venue_id": "v", "id": "b", "details": details});
                        (fields["starts_at"], fields["timezone"]) = ("2027-07-05T23:30:00Z".into(), "+09:00".into());
                    }
                    let body = compose(&texts, fields).body;
                    let places: Option<usize> = body.chars().map(gsm::places).sum();
                    assert!(places.is_some_and(|places| places <= 160), "{places:?}: {body}");
                }
            }
        }
    }
}

#[test]
fn names_are_respelled_only_where_a_guest_would_still_know_them() {
    assert_eq!(gsm::fold("Café Zoë’s 🍕", 40), "Café Zoe's");
    assert_eq!(gsm::fold("東京 Zoë", 40), "東京 Zoë");
}

#[test]
fn the_nearest_section_decides() {
    let texts = styled(STYLE).unwrap();
    let text = |id| {
        let fields =
            json!({"restaurant_id": id, "guest_name": "Ana", "table_id": "T8", "timezone": "America/New_York"});
        let ComposedText { body, sender, .. } = compose(&texts, fields);
        format!("{}: {body}", sender.unwrap())
    };
    assert_eq!(
        text("bistro/soho"),
        "+12025550100: Hi Ana, T8 is yours until 2:57 PM. Reply STOP to opt out. Ref E6C632"
    );
    let paris = text("bistro/paris");
    assert!(paris.starts_with("Bistro: Votre table (T8) vous attend. Nous la gardons jusqu'à 14:57. "), "{paris}");
    assert!(!paris.contains("STOP"), "nobody can reply to a name: {paris}");
    assert!(text("cantina/1").starts_with("+12025550100: Your table (T8) is ready."));
}

#[test]
fn a_chain_sets_its_consent_sentence_and_every_text_says_once_how_to_stop() {
    let texts = styled(
        "chains.bistro.consent = 'We text you about tonight only.'
         chains.bistro.table_ready = 'Come in. Text STOP to end these.'
         chains.cantina.table_ready = '{{ guest }}, come in.'",
    )
    .unwrap();
    assert_eq!(texts.consent("restaurant", "bistro/soho"), "We text you about tonight only.");
    assert!(texts.consent("restaurant", "cantina/1").ends_with("Reply STOP to opt out."));

    let text = |id| compose(&texts, json!({"restaurant_id": id, "guest_name": "STOP"})).body;
    assert_eq!(text("cantina/1"), "STOP, come in. Reply STOP to opt out. Ref E6C632");
    let own = compose(&texts, json!({"restaurant_id": "bistro/soho"})).body;
    assert_eq!(own, "Come in. Text STOP to end these. Ref E6C632");
}

#[test]
fn a_guests_name_stays_plain_text() {
    let fields = json!({"restaurant_id": "bistro/soho", "guest_name": "{{ 7*7 }} <b>&\r\n\u{202e}STOP"});
    assert!(compose(&styled(STYLE).unwrap(), fields).body.starts_with("Hi {{ 7*7 }} <b>& STOP, "));
}

#[test]
fn a_template_that_fails_for_one_guest_costs_no_text() {
    let texts = styled("all.table_ready = '{% if guest == \"Ana\" %}{{ guest + 1 }}{% endif %}Come.'").unwrap();
    assert!(compose(&texts, json!({"guest_name": "Ben"})).body.starts_with("Come."));
    assert!(compose(&texts, json!({"guest_name": "Ana"})).body.starts_with("Your table is ready."));
}

#[test]
fn a_faulty_file_names_its_fault() {
    for (toml, fault) in [
        ("all.language = 'xx'", "expected one of `en`"),
        ("all.table_redy = 'x'", "unknown field `table_redy`"),
        ("chains.a.table_ready = '{{ guest'", "syntax error"),
        ("chains.a.table_ready = '{{ name }}'", "chains.\"a\".table_ready uses name, which is not one of"),
        ("all.show_cancelled = 'x{{ table }}'", "uses table, which is not one of amount, booking"),
        ("all.offer_withdrawn = '{{ guest }}'", "gives an empty text"),
        ("all.offer_withdrawn = 'x{{ guest * 40 }}'", "can give 1601 characters"),
        ("all.table_ready = '{{ guest | shout }}'", "shout"),
        ("all.sender = '07700900123'", "with its + and country code"),
        ("chains.'a/b'.language = 'en'", "goes under [restaurants]"),
    ] {
        let error = styled(toml).err().unwrap();
        assert!(error.contains(fault), "{error} lacks {fault}");
    }
}

/// A rule set whose catalogue is this text, and whose facts are the details of each notification.
struct Lockers(&'static str);

impl Wording for Lockers {
    fn catalogue(&self) -> &'static str {
        self.0
    }
}

fn texts_of(wording: &'static Lockers) -> Texts {
    Texts::new(vec![TextSource { venue: "station", plural: "stations", wording }])
}

#[test]
fn a_text_that_lacks_a_value_is_refused_and_not_sent_with_a_blank() {
    let texts = texts_of(&Lockers("variables.locker = 'name'\ntexts.held.all = 'Locker {{ locker }} is held.'"));
    let subject =
        json!({"venue_kind": "station", "venue_id": "s", "id": "ana", "details": [{"name": "number", "value": "7"}]});
    let text = json!({"notification_id": "a", "kind": "held", "phone": "+12025550143", "expires_at": "2027-07-05T18:57:40Z", "subject": subject});
    let why = texts.compose(&serde_json::from_value(text).unwrap()).err().unwrap();
    assert_eq!(why.detail, "a text of the kind \"held\" has no value for locker");
}

#[test]
#[should_panic(expected = "uses [\"lokker\"], which its file does not declare")]
fn a_mistyped_variable_is_found_at_the_start() {
    texts_of(&Lockers("variables.locker = 'name'\ntexts.held.all = 'Locker {{ lokker }} is held.'"));
}
