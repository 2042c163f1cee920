pub mod chance;
mod forms;
mod halls;
mod properties;
mod stories;
