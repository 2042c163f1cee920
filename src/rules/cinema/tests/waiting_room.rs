//! These tests cover a waiting room's order, its pace, and who may hold.

use std::collections::BTreeSet;

use super::stories::on_sale;
use crate::rules::cinema::waiting_room::{Pace, WaitingRoom};

#[test]
fn early_visitors_are_shuffled_fairly_and_later_ones_follow_as_they_come() {
    for early in [1, 2, 3, 255, 256, 257, 5000] {
        let mut room = WaitingRoom::new(Pace::USUAL, early.into());
        room.join(early, true);
        room.join(3, false);
        let places = Vec::from_iter((0..early + 3).map(|number| room.place_of(number)));
        assert!(BTreeSet::from_iter(&places).into_iter().copied().eq(0..early + 3), "each has a place of its own");
        assert_eq!(places[early as usize..], [early, early + 1, early + 2]);
    }
    let mut first_comers_places = [0; 5];
    for seed in 0..5000_u64 {
        let mut room = WaitingRoom::new(Pace::USUAL, seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        room.join(5, true);
        first_comers_places[room.place_of(0) as usize] += 1;
    }
    assert!(first_comers_places.iter().all(|count| (880..1120).contains(count)), "{first_comers_places:?}");
}

#[test]
fn only_a_visitor_whose_turn_it_is_can_hold_and_only_once() {
    on_sale(
        "",
        r#"18:00    amend_show show_id=s waiting_room={"at_once":1,"choosing_seconds":60} -> show_amended
         18:00    hold a s A1                -> rejected not_let_in
         18:00    join_queue show_id=s quantity=4 -> queue_joined, let_in
         18:00:05 hold a s A1 queue_number=1 -> rejected not_let_in
         18:00:05 hold a s A1 queue_number=0 -> held A1 999
         18:00:06 hold b s A2 queue_number=0 user_id=ben -> rejected turn_used
         18:00:06 take_payment a tender=cash -> confirmed a
         18:00:10 hold b s A2 queue_number=0 user_id=ben -> let_in, rejected turn_used
         18:01:20 hold b s A2 queue_number=1 user_id=ben -> let_in, rejected turn_over
         18:01:20 amend_show show_id=s waiting_room={"state":"paused"} -> show_amended
         18:01:21 hold b s A2 queue_number=2 user_id=ben -> held A2 999
         18:01:21 take_payment b tender=cash -> confirmed b
         18:05    hold c s A3 at_counter=true -> held A3 999
         18:05    amend_show show_id=s waiting_room={"state":"off"} -> show_amended
         18:06    hold d s A4 -> held A4 999"#,
    );
}

#[test]
fn nobody_is_let_in_before_the_opening_faster_than_the_pace_or_for_seats_that_are_not_there() {
    let trial = on_sale(
        "",
        r#"18:00    amend_show show_id=s sales_open_at=2027-03-05T19:00:00Z waiting_room={"per_minute":180} -> show_amended
         18:00    join_queue show_id=s quantity=100 -> queue_joined
         18:59:59 hold a s A1 queue_number=0 -> rejected sales_not_open
         19:04    tick -> let_in, let_in, let_in"#,
    );
    let waves = trial.evidence.outcomes.records.iter().map(|(_, outcome)| outcome).filter(|it| it.kind == "let_in");
    let waves = Vec::from_iter(waves.map(|it| (it.at.to_string()[11..19].to_owned(), it.quantity.unwrap())));
    assert_eq!(waves, [("19:00:00".into(), 3), ("19:00:01".into(), 3), ("19:00:02".into(), 2)]);
}

/// `hold_start` is the wall clock, which is ahead of the log by as much as the processor lags.
#[test]
fn a_processor_that_lags_lets_in_more_slowly() {
    let mut room = WaitingRoom::new(Pace::USUAL, 0);
    room.join(100, false);
    let log_time = room.next_wave_from(None);
    room.let_in(10, log_time.plus_seconds(9));
    assert_eq!(room.next_wave_from(None), log_time.plus_seconds(10));
}
