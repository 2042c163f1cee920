//! These stories test that a party keeps its place in line when the text with its offer could not be sent.

use super::stories::check;

/// Every story begins with these lines, in which Ana is offered the only table.
const OFFERED: &str = "18:00 configure T1=2 -> configured
     18:00 join ana 2 +12025550143 -> queued ana, offered ana T1, table_ready to +12025550143";

#[test]
fn through_an_outage_the_line_keeps_its_order_and_afterwards_holds_lapse_as_usual() {
    check(&format!(
        "{OFFERED}
         18:00:30 report_undelivered ana is_temporary=true -> undelivered ana
         18:05:01 tick -> expired ana T1 (undelivered), offered ana T1, table_ready to +12025550143
         18:05:30 report_undelivered ana is_temporary=true -> undelivered ana
         18:06 report_sent ana -> text_sent ana
         18:06 report_sent ana ->
         18:10:01 tick -> expired ana T1, hold_lapsed to +12025550143"
    ));
}

#[test]
fn a_report_that_comes_after_the_hold_ran_out_puts_the_party_back() {
    check(&format!(
        "{OFFERED}
         18:01 join ben 2 -> queued ben
         18:01 join cy 2  -> queued cy
         18:06 report_undelivered ana is_temporary=true -> expired ana T1, offered ben T1, undelivered ana, put_back ana (undelivered), hold_lapsed to +12025550143
         18:07 cancel ben -> cancelled ben T1, offered ana T1, table_ready to +12025550143"
    ));
}

#[test]
fn a_party_that_cannot_be_texted_keeps_its_place_for_the_host_and_holds_up_no_table() {
    check(&format!(
        "{OFFERED}
         18:01 report_undelivered ana -> undelivered ana
         18:06 tick       -> expired ana T1 (undelivered)
         18:07 join ben 2 -> queued ben, offered ben T1
         18:08 cancel ben -> cancelled ben T1
         18:09 seat ana T1 -> seated ana T1"
    ));
}

#[test]
fn a_party_that_confirmed_or_a_report_of_another_offer_excuses_nothing() {
    check(&format!(
        "{OFFERED}
         18:01 report_undelivered ana is_temporary=true assignment_id=earlier -> undelivered ana
         18:06 join ben 2 -> expired ana T1, queued ben, offered ben T1, hold_lapsed to +12025550143
         18:06 report_undelivered ben is_temporary=true -> undelivered ben
         18:06 confirm ben -> extended ben T1
         18:17 tick -> expired ben T1"
    ));
}
