//! The gateway's webhooks for Twilio and Stripe. The requests are signed by those providers' own libraries.

use serde_json::{Value, json};

use crate::harness::*;

const PUBLIC_URL: &str = "https://wait.example.com";
const INBOUND: &str = "/webhooks/twilio/inbound";
const SHARED_NUMBER: &str = "+12025550100";
const OWN_NUMBER: &str = "+12025550111";

/// Posts a webhook as Twilio would, signed with `token` for the URL that `origin` and `path` make.
fn post_from_twilio(gateway: &Gateway, token: &str, origin: &str, path: &str, fields: &Value) -> Reply {
    let signed = signature("twilio", token, &format!("{origin}{path}"), &fields.to_string());
    gateway.post(path).header("X-Twilio-Signature", signed).form(fields).fetch()
}

/// Returns the fields of a guest's text to one of the restaurants' numbers.
fn text(to: &str, body: &str) -> Value {
    json!({
        "MessageSid": format!("SM{:032x}", rand::random::<u128>()),
        "From": "+12025550143",
        "To": to,
        "Body": body,
        "FromCity": "Cañon & Co",
    })
}

/// Returns the same event for another of `bistro`'s restaurants.
fn for_restaurant(restaurant: &str, mut event: Value) -> Value {
    event["restaurant_id"] = format!("bistro/{restaurant}").into();
    event
}

/// Starts a sender whose texts invite a reply. `bistro/own` has a number of its own, and the other restaurants share
/// one.
fn two_way_sender(deployment: &Deployment, provider: &FakeSmsProvider) -> Process {
    let texts_file = deployment.path("texts.toml");
    std::fs::write(&texts_file, format!("[restaurants.\"bistro/own\"]\nsender = \"{OWN_NUMBER}\"\nlanguage = \"de\""))
        .unwrap();
    let flags = [
        "--two-way",
        "--link-secret",
        LINK_SECRET,
        "--public-url",
        PUBLIC_URL,
        "--texts",
        texts_file.to_str().unwrap(),
    ];
    provider.twilio_sender(deployment, &flags).ready()
}

/// Starts all that a guest's reply needs, and returns the worker, the sender and the gateway.
fn start_two_way(deployment: &Deployment, provider: &FakeSmsProvider) -> (Process, Process, Gateway) {
    let sender = two_way_sender(deployment, provider);
    let texts_file = deployment.path("texts.toml");
    let twilio = ["--twilio-auth-token", "hunter2", "--twilio-from", SHARED_NUMBER];
    let gateway =
        deployment.gateway(&[twilio, ["--public-url", PUBLIC_URL, "--texts", texts_file.to_str().unwrap()]].concat());
    (deployment.worker("a", &[]).ready(), sender, gateway)
}

#[test]
fn a_reply_finds_its_visit_among_restaurants_that_share_a_number_and_a_forged_one_is_refused() {
    let deployment = Deployment::new(1);
    let provider = FakeSmsProvider::start(|_| SmsResponse::Accept);
    let (_worker, _sender, gateway) = start_two_way(&deployment, &provider);

    // One phone is offered a table at three restaurants.
    for (restaurant, name) in [("soho", "Soho"), ("quay", "Fish & <Chips>"), ("own", "Eck")] {
        let mut floor = one_table(300);
        floor["name"] = name.into();
        gateway.send(&[for_restaurant(restaurant, floor), for_restaurant(restaurant, join(restaurant))]);
    }
    let body = &provider.delivered(3)[0].body;
    let link = body.split(' ').find_map(|word| word.strip_prefix(&format!("{PUBLIC_URL}/v/"))).unwrap();
    assert!(body.contains("Reply 1 if on your way, 9 to cancel."), "{body}");
    assert_eq!(gateway.get(&format!("/v1/visits/{link}")).fetch().ok()["party"]["party_id"], "soho");

    // A wrong token, a wrong URL, an altered body and a missing signature are each refused.
    let cancel = text(SHARED_NUMBER, " 9. ");
    let mut altered = text(SHARED_NUMBER, "1");
    let signed = signature("twilio", "hunter2", &format!("{PUBLIC_URL}{INBOUND}"), &altered.to_string());
    altered["Body"] = "9".into();
    for forged in [
        post_from_twilio(&gateway, "hunter3", PUBLIC_URL, INBOUND, &cancel),
        post_from_twilio(&gateway, "hunter2", &gateway.url, INBOUND, &cancel),
        gateway.post(INBOUND).header("X-Twilio-Signature", signed).form(&altered).fetch(),
        gateway.post(INBOUND).form(&cancel).fetch(),
    ] {
        assert_eq!(forged.problem(), "403 bad_signature");
    }

    // A reply is about the guest's latest offer from the number that it goes to. A redelivery gets the same
    // response.
    let reply = |origin: &str, fields: &Value| post_from_twilio(&gateway, "hunter2", origin, INBOUND, fields).ok();
    let thanks = "<Response><Message>Fish &amp; &lt;Chips&gt;: Thank you. We have cancelled it.</Message></Response>";
    assert_eq!([reply(PUBLIC_URL, &cancel), reply(&format!("{PUBLIC_URL}:443"), &cancel)], [thanks; 2]);
    assert!(
        reply(PUBLIC_URL, &text(SHARED_NUMBER, "9")).to_string().contains("changed nothing"),
        "a second 9 is not for Soho"
    );
    assert!(reply(PUBLIC_URL, &text(OWN_NUMBER, "1")).to_string().contains("Eck: Danke."));
    assert!(reply(PUBLIC_URL, &text(OWN_NUMBER, "running late")).to_string().contains("weitergegeben"));
    assert_eq!(
        gateway.read("/v1/restaurants/bistro%2Fown/line").ok()["notified"][0]["message"]["text"],
        "running late"
    );
    assert!(reply(PUBLIC_URL, &text(SHARED_NUMBER, "Yes")).to_string().contains("Soho: Thank you."));

    // A 9 that follows a reservation's text is about that, and gives up no table elsewhere.
    let booking =
        json!({"party_id": "r1", "size": 2, "phone": "+12025550143", "starts_at": next_year("YYYY-03-05T19:00Z")});
    gateway.send(&[for_restaurant("quay", event("reserve", booking))]);
    assert_eq!(reply(PUBLIC_URL, &text(SHARED_NUMBER, "9")), thanks);
    let expected = [
        "cancelled quay T1",
        "rejected quay",
        "extended own T1",
        "replied own",
        "extended soho T1",
        "reserved r1 T1",
        "reservation_cancelled r1 T1",
    ];
    assert_eq!(summarize(&deployment.outcomes(16)[9..]), expected);
    deployment.audit();
}

#[test]
fn stop_is_honoured_and_a_failed_text_is_shown_and_changes_no_assignment() {
    let deployment = Deployment::new(1);
    let provider = FakeSmsProvider::start(|text| {
        if text.to.ends_with("199") { SmsResponse::Refuse(400, 21211) } else { SmsResponse::Accept }
    });
    let (_worker, mut sender, gateway) = start_two_way(&deployment, &provider);
    let await_text_status = |restaurant: &str, texts: &str| {
        let floor = || gateway.read(&format!("/v1/restaurants/bistro%2F{restaurant}/floor")).ok();
        wait_until(texts, || floor()[0]["party"]["texts"] == texts);
        assert_eq!(floor()[0]["state"], "held");
    };

    // The host sees a failure, whether Twilio refuses the text at once or reports on it later.
    let mistyped = event("join", json!({"party_id": "ben", "size": 2, "phone": "+12025550199"}));
    gateway.send(&[
        one_table(300),
        join("a&b=c d"),
        for_restaurant("quay", one_table(300)),
        for_restaurant("quay", mistyped),
    ]);
    await_text_status("quay", "undelivered");
    let callback = provider.delivered(1)[0].fields["StatusCallback"].replace(PUBLIC_URL, "");
    for (status, texts) in [("delivered", "on"), ("undelivered", "undelivered")] {
        post_from_twilio(
            &gateway,
            "hunter2",
            PUBLIC_URL,
            &callback,
            &json!({"MessageSid": "SM1", "MessageStatus": status}),
        )
        .ok();
        await_text_status("soho", texts);
    }

    // "Cancel" is one of the words that opt out. It outlasts the sender's restart, and covers only that number.
    post_from_twilio(&gateway, "hunter2", PUBLIC_URL, INBOUND, &text(SHARED_NUMBER, "Cancel")).ok();
    await_text_status("soho", "opted_out");
    let line = gateway.read("/v1/restaurants/bistro%2Fsoho/line").ok();
    assert_eq!(line["notified"][0]["message"]["text"], "Cancel");
    sender.stop();
    let sender = two_way_sender(&deployment, &provider);
    let again = || event("text_again", json!({"party_id": "a&b=c d"}));
    gateway.send(&[again(), for_restaurant("own", one_table(300)), for_restaurant("own", join("ana"))]);
    sender.await_metric(r#"maitred_texts_total{result="opted_out"}"#, 1);
    assert_eq!(provider.delivered(2)[1].fields["From"], OWN_NUMBER, "another number may still text");

    // "start" opts in again.
    post_from_twilio(&gateway, "hunter2", PUBLIC_URL, INBOUND, &text(SHARED_NUMBER, "start")).ok();
    wait_until("texts to resume", || {
        gateway.send(&[again()]);
        provider.delivered(0).len() > 2
    });
    deployment.audit();
}

#[test]
fn a_polite_stop_signed_by_sha_256_counts_and_no_rate_limit_keeps_it_out() {
    let deployment = Deployment::new(1);
    let secrets = ["--twilio-auth-token", "hunter2", "--twilio-webhook-secret", "shared-hunter2"];
    let gateway = deployment.gateway(&[secrets, ["--public-url", PUBLIC_URL, "--webhook-rate", "1"]].concat());
    let signed = |secret, body| {
        let fields = text(SHARED_NUMBER, body);
        let signed = signature("twilio-sha256", secret, &format!("{PUBLIC_URL}{INBOUND}"), &fields.to_string());
        let request =
            gateway.post(INBOUND).header("X-Twilio-Webhooks-Signature-Settings", "key=WK1,algorithm=HMAC_SHA256");
        request.header("X-Twilio-Signature", signed).form(&fields)
    };
    assert_eq!(signed("hunter3", "Stop").fetch().problem(), "403 bad_signature");
    let chatter = signed("shared-hunter2", "hello");
    let stop = signed("shared-hunter2", "Stop. Thank you");
    wait_until("the rate limit", || chatter.try_clone().unwrap().fetch().status == 429);
    assert!(stop.fetch().ok().to_string().contains("<Message>"));
    assert_eq!(deployment.tail("opt-outs").len(), 1);
}

#[test]
fn a_connected_accounts_refund_that_fails_later_is_heard_of_and_sent_again() {
    let deployment = Deployment::new(1);
    let stripe = FakeStripe::with_faults(&[]);
    let file = deployment.path("stripe.toml");
    std::fs::write(&file, "[chains.lumen]\naccount = 'acct_1'").unwrap();
    let accounts = ["--stripe-accounts", file.to_str().unwrap()];
    let _services = [deployment.cinema_worker(&[]), stripe.payment_worker(&deployment, &accounts)];
    let gateway =
        stripe.gateway(&deployment, &[accounts, ["--stripe-connect-webhook-secret", "whsec_connect"]].concat());
    gateway.send(&[premiere("EUR", 600), vec![hold("a", &["A1"]), pay("a", "pm_visa")]].concat());
    deployment.await_booking("a", "confirmed");
    gateway.send(&[cancel("a")]);
    deployment.await_booking("a", "refunded");

    // The refund fails afterwards. Only a webhook from the chain's own account counts.
    stripe.state().intents[0].refunds[0].status = "failed";
    let post_webhook = |secret: &str, account: &str| {
        let metadata = json!({"payment_id": stripe.state().intents[0].metadata()["payment_id"]});
        let refund = json!({
            "object": "refund", "id": "re_0", "status": "failed", "payment_intent": "pi_0", "metadata": metadata,
        });
        let body = json!({"type": "refund.failed", "account": account, "data": {"object": refund}}).to_string();
        let signed = signature("stripe", secret, &jiff::Timestamp::now().as_second().to_string(), &body);
        gateway.post("/webhooks/stripe").header("Stripe-Signature", signed).body(body).fetch().ok();
    };
    post_webhook("whsec_connect", "acct_other");
    assert_eq!(deployment.tail("cinema-events").iter().filter(|it| it["result"] == "failed").count(), 0);
    post_webhook("whsec_connect", "acct_1");
    wait_until("another refund", || stripe.state().intents[0].refunds.len() == 2);
    assert_eq!(deployment.await_booking("a", "refunded")[5..], ["refunded", "refund_failed: failed", "refunded"]);
    assert_eq!(stripe.charged_and_refunded(), (1800, 900));
}

#[test]
fn a_challenged_payment_completes_by_its_webhook_or_is_refunded_if_it_is_late() {
    let deployment = Deployment::new(1);
    let stripe = FakeStripe::with_faults(&[]);
    let accounts = deployment.path("stripe.toml");
    std::fs::write(&accounts, "[chains.rialto]\nkey = \"sk_other\"\nwebhook_secret = \"whsec_rialto\"").unwrap();
    let _cinema_worker = deployment.cinema_worker(&[]).ready();
    let mut payment_worker = stripe.payment_worker(&deployment, &[]).ready();
    let gateway = stripe.gateway(&deployment, &["--stripe-accounts", accounts.to_str().unwrap()]);
    gateway.send(&premiere("EUR", 600));

    // Two buyers are challenged by their banks, and the second gives up.
    let [timely, late] = [0, 1].map(|number| {
        let held = gateway.public_post("/v1/cinemas/lumen%2Fquay/shows/s/holds", json!({"quantity": 1})).fetch().ok();
        let path = format!("/v1/bookings/{}", token_in(&held["link"]));
        gateway.public_post(&format!("{path}/pay"), json!({"method": "pm_challenged"})).fetch().ok();
        gateway.get(&path).stream_events().find(|it| it["booking"]["payments"] == json!(["unknown"]));
        assert_eq!(
            gateway.post(&format!("{path}/challenge")).fetch().ok()["client_secret"],
            format!("pi_{number}_secret")
        );
        path
    });

    // With no worker, only a webhook can bring the news.
    payment_worker.stop();
    gateway.public_post(&format!("{late}/cancel"), json!({})).fetch().ok();

    let now = jiff::Timestamp::now().as_second();
    let post_webhook = |secret: &str, sent_at_seconds: i64, intent: &str, metadata_of: usize| {
        let metadata = stripe.state().intents[metadata_of].metadata();
        let object = json!({"object": "payment_intent", "id": intent, "metadata": metadata});
        let body = json!({"type": "payment_intent.succeeded", "data": {"object": object}});
        let signed = signature("stripe", secret, &sent_at_seconds.to_string(), &body.to_string());
        gateway
            .post("/webhooks/stripe")
            .header("Stripe-Signature", format!("v0=00,{signed},v1=00"))
            .body(body.to_string())
            .fetch()
    };
    let state = |path: &str| gateway.get(path).fetch().ok()["booking"]["state"].clone();

    // These confirm nothing: an intent that has not succeeded, one with another's metadata, and bad signatures.
    post_webhook("whsec_hunter2", now, "pi_0", 0).ok();
    stripe.state().intents[1].status = "succeeded";
    post_webhook("whsec_hunter2", now, "pi_1", 0).ok();
    for (secret, sent_at_seconds) in [("whsec_wrong", now), ("whsec_hunter2", now - 400), ("whsec_rialto", now)] {
        assert_eq!(post_webhook(secret, sent_at_seconds, "pi_1", 1).problem(), "403 bad_signature");
    }

    // The second buyer's charge succeeds after the cancellation, so it is to be refunded.
    post_webhook("whsec_hunter2", now, "pi_1", 1).ok();
    gateway.get(&late).stream_events().find(|it| it["booking"]["payments"] == json!(["refunding"]));
    assert_eq!(state(&timely), "pending", "only Stripe's own word for the right intent counts");

    // The first buyer's charge succeeds in time, and its webhook comes twice.
    stripe.state().intents[0].status = "succeeded";
    for _ in 0..2 {
        post_webhook("whsec_hunter2", now, "pi_0", 0).ok();
    }
    wait_until("the confirmation", || state(&timely) == "confirmed");
    let _payment_worker = stripe.payment_worker(&deployment, &[]);
    gateway.get(&late).stream_events().find(|it| it["booking"]["payments"] == json!(["refunded"]));
    assert_eq!(stripe.charged_and_refunded(), (3600, 1800));
    assert!(deployment.audited_totals().contains("3600"));
}
