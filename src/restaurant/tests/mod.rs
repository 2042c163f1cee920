pub mod chance;
pub mod forms;
mod model;
mod properties;
mod stories;
