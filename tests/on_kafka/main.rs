//! Tests of the built binary on a real broker. `tests/run` starts the broker and runs them. Each test makes a
//! `Deployment`, which has topics of its own, so tests can run side by side. `seating` is a good first read.

mod backups;
mod cinemas;
mod clients;
mod crashes;
mod crowds;
mod deploy;
mod dining_room;
mod files;
mod forwarding;
mod gateway;
mod harness;
mod loops;
mod mappings;
mod night;
mod oauth;
mod on_call;
mod openapi;
mod outages;
mod pages;
mod personal_data;
mod poison;
mod races;
mod rebalances;
mod regions;
mod registry;
mod released;
mod rule_sets;
mod seating;
mod security;
mod soak;
mod standbys;
mod texts;
mod topics;
mod webhooks;
