//! The services that the faults are done to.

use crate::harness::*;

pub const PARTITIONS: i32 = 6;
pub const WORKERS: [&str; 3] = ["a", "b", "c"];
pub const LIVE_PARTITIONS: &str = r#"maitred_partitions{state="live"}"#;

/// The fields are dropped in their order, so the brokers go last.
pub struct Site<'a> {
    pub buyers: Option<Buyers>,
    /// The restaurants' workers, each behind a proxy of its own.
    pub workers: Vec<Process>,
    /// Each of these runs cinemas, hotels and flights.
    pub box_offices: Vec<Process>,
    pub sender: Process,
    pub payments: Process,
    pub gateway: Gateway,
    pub proxies: [Proxy; 3],
    pub stripe: FakeStripe,
    pub sms: FakeSmsProvider,
    pub deployment: &'a Deployment,
    pub trio: Trio,
}

impl<'a> Site<'a> {
    pub fn start(trio: Trio, deployment: &'a Deployment) -> Self {
        let stripe = FakeStripe::with_faults(&[]);
        let sms = FakeSmsProvider::start(|_| SmsResponse::Accept);
        Buyers::open_cinemas(deployment, 20);
        Buyers::open_hotel_and_flights(deployment, 20);
        let mut site = Self {
            buyers: None,
            workers: Vec::new(),
            box_offices: Vec::new(),
            sender: sms.webhook_sender(deployment, &[]),
            payments: stripe.payment_worker(deployment, &[]),
            gateway: deployment.gateway(&[]),
            proxies: [(); 3].map(|()| Proxy::to_cluster(&trio)),
            stripe,
            sms,
            deployment,
            trio,
        };
        site.workers = (0..3).map(|worker| site.start_worker(worker)).collect();
        site.box_offices = (0..2).map(|worker| site.start_box_office(worker)).collect();
        site.buyers = Some(Buyers::start(&site.gateway, &[Ware::Seat, Ware::Stay, Ware::Trip]));
        site
    }

    pub fn start_worker(&self, worker: usize) -> Process {
        let brokers = &self.proxies[worker].address;
        self.deployment.worker(WORKERS[worker], &["--brokers", brokers, "--snapshot-seconds", "1"])
    }

    pub fn start_box_office(&self, worker: usize) -> Process {
        self.deployment.worker_of(&["cinemas", "hotels", "flights"], &format!("box-office-{worker}"))
    }

    /// Waits until the partitions are shared evenly, each commits, and a buyer gets an answer. No service may have ended.
    pub fn await_health(&mut self) {
        for (workers, share) in [(&mut self.workers, 2.0), (&mut self.box_offices, 9.0)] {
            wait_until("an even split", || {
                assert!(workers.iter_mut().all(Process::is_running), "a worker has ended by itself");
                workers.iter().all(|worker| worker.metric(LIVE_PARTITIONS) == share)
            });
        }
        self.deployment.await_progress();
        self.buyers.as_ref().unwrap().await_decision();
        assert!([&mut self.sender, &mut self.payments, &mut self.gateway.process].into_iter().all(Process::is_running));
    }

    pub fn await_no_open_payments(&self) {
        let open = || self.box_offices.iter().map(|worker| worker.metric("maitred_open_payments")).sum::<f64>();
        wait_until("every payment to have its result", || open() == 0.0);
    }

    /// Returns the controller, the coordinators of the restaurants' group and of one worker's transactions, and the leader
    /// of a partition of the input and of the changelog.
    pub fn holders_of_roles(&self) -> [i32; 5] {
        let Self { trio, deployment, .. } = self;
        let worker = self.workers[0].field_logged_as("starting", "worker");
        [
            trio.controller(),
            trio.coordinator_of("__consumer_offsets", &deployment.topic("restaurant-processor")),
            trio.coordinator_of("__transaction_state", &format!("{worker}-0")),
            trio.leader_of(&deployment.topic("restaurant-events"), 0),
            trio.leader_of(&deployment.topic("restaurant-state"), 0),
        ]
    }
}
