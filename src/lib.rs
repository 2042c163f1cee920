mod values;
mod wire;
mod notification;
mod engine;
mod restaurant;
mod texts;
