pub mod chance;
mod forms;
mod model;
mod properties;
mod stories;
