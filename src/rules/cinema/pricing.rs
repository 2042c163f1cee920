//! What a seat costs.

use jiff::civil::{DateTime, Weekday};

use crate::values::{Currency, Id, Money};

/// Scales the price of each seat that it applies to.
#[derive(Clone, Debug, PartialEq)]
pub struct PriceRule {
    pub kind: PriceRuleKind,
    pub percent: u32,
    pub seat_type: Option<Id>,
    pub days: Option<Vec<Weekday>>,
}

/// The kinds differ only in the days that they apply on when a rule names none. The names are stored.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum PriceRuleKind {
    SeatType,
    Weekend,
}

/// All that a price rule may look at.
pub struct Ticket<'a> {
    pub seat_type: &'a str,
    /// The show's start, on the cinema's own clock.
    pub starts_at: DateTime,
}

/// Each rule that applies scales the price that those before it have left. `None` is over the limit on money.
pub fn price(base: Money, currency: Currency, rules: &[PriceRule], ticket: &Ticket<'_>) -> Option<Money> {
    let mut rules = rules.iter().filter(|rule| rule.applies_to(ticket));
    rules.try_fold(base, |price, rule| price.scaled(rule.percent, currency))
}

impl PriceRule {
    /// Whatever the rule's kind, it applies only to the type and on the days that it names.
    fn applies_to(&self, ticket: &Ticket<'_>) -> bool {
        let day = ticket.starts_at.weekday();
        let is_its_day = match (&self.days, self.kind) {
            (Some(days), PriceRuleKind::SeatType) if days.is_empty() => true,
            (Some(days), _) => days.contains(&day),
            (None, PriceRuleKind::Weekend) => matches!(day, Weekday::Saturday | Weekday::Sunday),
            (None, PriceRuleKind::SeatType) => true,
        };
        is_its_day && self.seat_type.as_ref().is_none_or(|wanted| wanted == ticket.seat_type)
    }
}
