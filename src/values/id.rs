/// Text that names something. Ids are compared exactly; short ones need no allocation.
pub type Id = compact_str::CompactString;

pub const MAX_ID_BYTES: usize = 256;

/// The chain that a restaurant or cinema belongs to.
pub fn chain_of(venue_id: &str) -> &str {
    venue_id.split_once('/').map_or("default", |(chain, _)| chain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chain_ends_at_the_first_slash() {
        assert_eq!(chain_of("bistro/london/soho"), "bistro");
        assert_eq!(chain_of("corner café"), "default");
    }
}
