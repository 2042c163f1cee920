pub mod chance;
mod dining_room;
pub mod forms;
mod model;
mod properties;
mod stories;
mod whole_room;
