//! `pause`, `resume` and `remove` each send an event of that type to the restaurants that their arguments name.

use std::collections::BTreeSet;
use std::io::{Write, stderr, stdin, stdout};
use std::ops::ControlFlow;

use anyhow::{Context, bail, ensure};
use clap::builder::BoolishValueParser;
use rdkafka::Message;

use super::flags::{Kafka, PartitionerFlag};
use super::publisher::{Publisher, counted, event_framing};
use super::rehearsal::Rehearsal;
use crate::engine::changelog::Key;
use crate::engine::{Published, Routing};
use crate::outside::kafka::{Admin, Cluster, Reader, Role};
use crate::rules;
use crate::rules::restaurant::{FLOOR, Restaurant, RestaurantEvent};
use crate::values::{Id, chain_of};
use crate::wire::Format;

#[derive(clap::Args)]
pub struct ChainArgs {
    /// The part of its restaurants' ids before the slash
    chain: String,

    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct RestaurantArgs {
    /// Its whole id
    restaurant: String,
    /// Do not ask, whatever it would end
    #[arg(long, env = "MAITRED_YES", value_parser = BoolishValueParser::new())]
    yes: bool,

    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Common {
    #[command(flatten)]
    hashing: PartitionerFlag,

    #[command(flatten)]
    kafka: Kafka,
}

/// Sends an event of the type `kind` to every restaurant of a chain.
pub fn tell_chain(kind: &str, args: &ChainArgs) -> anyhow::Result<()> {
    let chain = &args.chain;
    ensure!(!chain.contains('/'), "a chain has no slash. To {kind} one restaurant, send it a {kind} event");
    send_event(kind, &format!("the chain {chain:?}"), |id| chain_of(id) == chain, &args.common)
}

/// Asks first, if the restaurant has any guests.
pub fn remove(args: &RestaurantArgs) -> anyhow::Result<()> {
    let guests = match look_at(&args.restaurant, &args.common) {
        Ok((_, Some(why))) => bail!("nothing was removed, since {why}"),
        looked => looked.map(|(guests, _)| guests),
    };
    if !args.yes {
        let (reservations, visits) = guests?;
        if reservations + visits > 0 {
            let (reservations, visits) = (counted(reservations, "reservation"), counted(visits, "visit"));
            let id = &args.restaurant;
            write!(stderr(), "Removing {id} ends {reservations} and {visits}, and tells no guest. Go on? [y/N] ")?;
            let mut answer = String::new();
            stdin().read_line(&mut answer)?;
            let is_agreed = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
            ensure!(is_agreed, "nothing was removed. Answer y, or give --yes");
        }
    }
    send_event("remove", &format!("the id {:?}", args.restaurant), |id| id == args.restaurant, &args.common)
}

/// Returns how many reservations and visits a `remove` would end, and why it would be refused.
fn look_at(id: &str, common: &Common) -> anyhow::Result<((u64, u64), Option<String>)> {
    let cluster = &common.kafka.cluster()?;
    let partitions = Admin::new(cluster)?.describe(Role::Events(Restaurant::VENUE))?.partitions;
    let routing = Routing { partitions, partitioner: common.hashing.partitioner };
    let mut rehearsal = Rehearsal::new(rules::erase::<Restaurant>(), cluster, common.kafka.registry()?, routing, 0)?;
    rehearsal.copy(id).context("cannot count its guests; --yes removes it all the same")?;
    Ok(rehearsal.venue::<Restaurant>(id).map(|it| (it.guests(), it.why_not_removable())).unwrap_or_default())
}

/// Sends an event of the type `kind` to every restaurant whose id passes `is_chosen`. `description` names the choice in
/// the error if there is no such restaurant.
fn send_event(kind: &str, description: &str, is_chosen: impl Fn(&str) -> bool, common: &Common) -> anyhow::Result<()> {
    let cluster = &common.kafka.cluster()?;
    let publisher = Publisher::new(cluster, Role::Events(Restaurant::VENUE), common.hashing.partitioner)?;
    let restaurants = find_restaurants(cluster, is_chosen)?;
    ensure!(!restaurants.is_empty(), "no restaurant has {description}");
    let registry = common.kafka.registry()?;
    // These commands are used during outages and upgrades. The registry may be down, and a processor of an
    // earlier release would not know this one's Avro fingerprint. Every processor reads JSON.
    let format = match event_framing(rules::erase::<Restaurant>(), cluster, registry.as_ref()) {
        Ok(registered @ Format::Registered(_)) => registered,
        _ => Format::Json,
    };
    let event_id = format!("{kind}-{:016x}", rand::random::<u64>());
    for (id, partition) in restaurants {
        let value = Restaurant::event_codec().to_bytes(&RestaurantEvent::new(kind, &id, &event_id), format);
        publisher.send_to(partition, id.as_bytes(), &value);
    }
    let count = publisher.flush("Run the command again")?;
    Ok(writeln!(stdout(), "sent {kind} to {}, as event {event_id}", counted(count, "restaurant"))?)
}

/// Returns each chosen restaurant with its partition. It reads the changelog, which is the only record of which
/// restaurants exist.
fn find_restaurants(cluster: &Cluster, is_chosen: impl Fn(&str) -> bool) -> anyhow::Result<BTreeSet<(Id, i32)>> {
    let role = Role::State(Restaurant::VENUE);
    let mut found = BTreeSet::new();
    let partitions = 0..Admin::new(cluster)?.describe(role)?.partitions;
    Reader::for_tool(cluster)?.read_to_end(&cluster.topic(role), partitions, |record| {
        if let Ok(Key::Entity(id, FLOOR)) = Key::parse(record.key().unwrap_or_default())
            && is_chosen(id)
        {
            let restaurant = (id.into(), record.partition());
            if record.payload().is_some() {
                found.insert(restaurant);
            } else {
                found.remove(&restaurant);
            }
        }
        ControlFlow::Continue(())
    })?;
    Ok(found)
}
