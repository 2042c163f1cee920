//! What a cloakroom decides.

use crate::engine::{Machine, Step, TrackedMap};
use crate::notification::{self, Detail, Notification, Subject};
use crate::values::{Id, Phone, Time};

const TEXT_LASTS_SECONDS: u32 = 3600;

#[derive(Default)]
pub struct Cloakroom {
    /// Each hook by its number, from 1, with the coat that hangs on it.
    pub(super) hooks: TrackedMap<u32, Option<Id>>,
}

pub enum Command {
    /// Adds hooks until there are so many.
    Configure {
        hooks: u32,
    },
    Hang {
        coat_id: Id,
        phone: Option<Phone>,
    },
    Collect {
        coat_id: Id,
    },
}

pub enum Decision {
    Configured,
    Hung { hook: u32 },
    Collected { hook: u32 },
    Rejected { code: &'static str },
}

impl Machine for Cloakroom {
    type Command = Command;
    type Outcome = Decision;

    fn open(command: Command, step: &mut Step<'_, Decision>) -> (Option<Self>, Option<Decision>) {
        if !matches!(command, Command::Configure { .. }) {
            return (None, Some(Decision::Rejected { code: "unknown_cloakroom" }));
        }
        let mut cloakroom = Self::default();
        let answer = cloakroom.decide(command, step);
        (Some(cloakroom), Some(answer))
    }

    fn apply(&mut self, command: Command, step: &mut Step<'_, Decision>) -> Option<Decision> {
        Some(self.decide(command, step))
    }

    fn next_deadline(&self) -> Option<Time> {
        None
    }

    fn fire(&mut self, _: &mut Step<'_, Decision>) {}
}

impl Cloakroom {
    pub fn coats(&self) -> i64 {
        self.hooks.iter().filter(|(_, coat)| coat.is_some()).count() as i64
    }

    fn decide(&mut self, command: Command, step: &mut Step<'_, Decision>) -> Decision {
        let answer = self.execute(command, step);
        if let Decision::Rejected { code } = answer {
            step.count_refusal(code);
        }
        answer
    }

    fn execute(&mut self, command: Command, step: &mut Step<'_, Decision>) -> Decision {
        match command {
            Command::Configure { hooks } => {
                for hook in self.hooks.len() as u32 + 1..=hooks {
                    self.hooks.insert(hook, None);
                }
                Decision::Configured
            }
            Command::Hang { coat_id, .. } if self.find(Some(&coat_id)).is_some() => {
                Decision::Rejected { code: "already_hung" }
            }
            Command::Hang { coat_id, phone } => {
                let Some(hook) = self.find(None) else { return Decision::Rejected { code: "no_free_hook" } };
                if let Some(phone) = phone {
                    text_the_hook(phone, &coat_id, hook, step);
                }
                *self.hooks.edit(hook) = Some(coat_id);
                Decision::Hung { hook }
            }
            Command::Collect { coat_id } => {
                let Some(hook) = self.find(Some(&coat_id)) else { return Decision::Rejected { code: "unknown_coat" } };
                *self.hooks.edit(hook) = None;
                Decision::Collected { hook }
            }
        }
    }

    /// Finds the lowest hook that has this coat, or none.
    fn find(&self, coat_id: Option<&Id>) -> Option<u32> {
        (1..=self.hooks.len() as u32).find(|hook| self.hooks[*hook].as_ref() == coat_id)
    }
}

fn text_the_hook(phone: Phone, coat_id: &Id, hook: u32, step: &mut Step<'_, Decision>) {
    let serial = step.next_serial();
    // The stamp keeps this text's id apart from that of any text of another deployment.
    let stamp = notification::fresh_stamp(serial, &step.at.ms().to_le_bytes());
    let expires_at = step.hold_start.plus_seconds(TEXT_LASTS_SECONDS);
    let subject = Subject {
        venue_kind: "cloakroom".into(),
        venue_id: step.venue_id.clone(),
        id: coat_id.clone(),
        details: vec![Detail { name: "hook".into(), value: hook.to_string().into() }],
    };
    let text = Notification::new(&step.public_id(serial), stamp, "coat_hung", phone, expires_at);
    step.notify(Notification { subject: Some(Box::new(subject)), created_at: Some(step.at), ..text });
}
