//! `forget` prints all that is held for a phone, and erases it from the live state.

use std::collections::BTreeSet;
use std::io::{Write, stdout};
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use clap::builder::BoolishValueParser;

use super::flags::{Kafka, PartitionerFlag};
use super::new_home::read_opt_outs;
use super::publisher::{Publisher, counted, event_framing};
use super::rehearsal::read_replica;
use super::results::Results;
use crate::engine::Damage;
use crate::engine::changelog::Key;
use crate::forgetting::{self, GuestExport, Held};
use crate::outside::kafka::{Admin, Cluster, Reader, Role};
use crate::rule_sets::{self, Listed};
use crate::values::{Phone, Time, chain_of};

const PATIENCE: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct Args {
    /// With its + and country code
    phone: String,

    /// Only at this chain's venues [default: at all]
    #[arg(long, env = "MAITRED_ONLY_CHAIN", value_name = "CHAIN")]
    only_chain: Option<String>,

    /// Only print what is held
    #[arg(long, env = "MAITRED_DRY_RUN", value_parser = BoolishValueParser::new())]
    dry_run: bool,

    #[command(flatten)]
    hashing: PartitionerFlag,

    #[command(flatten)]
    kafka: Kafka,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let phone = Phone::parse(&args.phone, None).map_err(|why| anyhow!("the phone is unusable: {why}"))?;
    let cluster = &args.kafka.cluster()?;
    let prefix = crate::opt_outs::key(phone, "");
    let opted_out = read_opt_outs(cluster)?.keys().any(|key| key.starts_with(prefix.as_bytes()));
    let mut export = GuestExport { held: Vec::new(), opted_out, erased: false, topics_drop_by: None };
    let mut has_venues = false;
    for listed in rule_sets::ALL.iter() {
        let found = find(listed, phone, args, cluster)?;
        has_venues |= found.is_some();
        export.held.extend(found.into_iter().flatten());
    }
    if let Some(chain) = &args.only_chain {
        ensure!(has_venues, "no venue has the chain {chain:?}, so nothing was erased");
    }
    let erasing = if args.dry_run { Ok(()) } else { erase(&mut export, phone, args, cluster) };
    // What was found is printed even if erasing has failed halfway, since a second run cannot find all of it again.
    writeln!(stdout(), "{}", serde_json::to_string_pretty(&export)?)?;
    erasing?;
    let records = counted(export.held.len() as u64, "record");
    match export.topics_drop_by {
        _ if args.dry_run => super::complain(format_args!("found {records}, and erased nothing")),
        Some(time) => {
            super::complain(format_args!("erased the guest from {records}; the topics drop every copy by {time}"))
        }
        None => super::complain(format_args!("erased the guest from {records}; a topic keeps its copies for ever")),
    }
    Ok(())
}

/// Returns `None` if there was no venue to look at.
fn find(listed: &Listed, phone: Phone, args: &Args, cluster: &Cluster) -> anyhow::Result<Option<Vec<Held>>> {
    let (venue_kind, reader) = (listed.rules.venue(), Reader::for_tool(cluster)?);
    let mut held = None::<Vec<Held>>;
    for partition in 0..Admin::new(cluster)?.describe(Role::State(venue_kind))?.partitions {
        let replica = read_replica(&reader, &cluster.topic(Role::State(venue_kind)), partition)?;
        replica.map_err(|why| anyhow!(why))?.export(|key, stored| -> Result<(), Damage> {
            if let Key::Entity(venue_id, entity) = Key::parse(key)?
                && entity.belongs_to_rules()
                && venue_id != crate::engine::MAILBOX_ID
                && args.only_chain.as_ref().is_none_or(|chain| chain == chain_of(venue_id))
            {
                let held = held.get_or_insert_default();
                if (listed.contact_in)(entity, stored)?.is_some_and(|contact| contact.phone == Some(phone)) {
                    held.push(Held::new(venue_kind, venue_id.into(), listed.rules.state_as_json(key, stored)?));
                }
            }
            Ok(())
        })?;
    }
    Ok(held)
}

fn erase(export: &mut GuestExport, phone: Phone, args: &Args, cluster: &Cluster) -> anyhow::Result<()> {
    let registry = args.kafka.registry()?;
    for listed in rule_sets::ALL.iter() {
        let rules = listed.rules;
        let own = export.held.iter().filter(|held| held.venue_kind == rules.venue());
        let venues = BTreeSet::from_iter(own.map(|held| &held.venue_id));
        if venues.is_empty() {
            continue;
        }
        let publisher = Publisher::new(cluster, Role::Events(rules.venue()), args.hashing.partitioner)?;
        let format = event_framing(rules, cluster, registry.as_ref())?;
        let mut event = forgetting::event(phone);
        event["event_id"] = format!("forget-{:016x}", rand::random::<u64>()).into();
        for venue_id in venues {
            publisher.send(venue_id.as_bytes(), &rules.encode_own_event(venue_id, event.clone(), format)?);
        }
        publisher.flush("Run the command again")?;
        let is_done =
            Results::from_now(rules, cluster, publisher.routing)?.wait(&publisher.last_offsets(), PATIENCE)?;
        ensure!(
            is_done,
            "the {} processor has not erased it yet, and will once it runs. Run the command again to be sure",
            rules.venue()
        );
        ensure!(
            find(listed, phone, args, cluster)?.is_none_or(|held| held.is_empty()),
            "the phone is held again, or still. Run the command again"
        );
    }
    let retention =
        super::on_tokio(async { Ok(Admin::new(cluster)?.longest_retention(&rule_sets::topics_with_phones()).await?) });
    export.topics_drop_by =
        forgetting::topics_drop_by(retention.context("cannot read the topics' retention")?, Time::now());
    export.erased = true;
    Ok(())
}
