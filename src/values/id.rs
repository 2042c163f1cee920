/// Text that names something. Ids are compared exactly; short ones need no allocation.
pub type Id = compact_str::CompactString;

pub const MAX_ID_BYTES: usize = 256;

/// Declares a type for the ids of one kind of thing, so that they cannot be mixed up with others.
macro_rules! id_type {
    ($(#[$about:meta])* $name:ident) => {
        $(#[$about])*
        #[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $crate::values::Id);

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(&self.0, f)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Debug::fmt(&self.0, f)
            }
        }
    };
}
pub(crate) use id_type;

/// Returns the chain that a venue belongs to, which is the part of its id before the first slash.
pub fn chain_of(venue_id: &str) -> &str {
    venue_id.split_once('/').map_or("default", |(chain, _)| chain)
}

/// Refuses a name that [`chain_of`] could never return, or that could not be shown.
pub fn check_chain(chain: &str) -> Result<(), String> {
    let is_unfit = chain.is_empty() || chain.contains(|character: char| character == '/' || character.is_control());
    if is_unfit { Err("a chain is the part of an id before its first slash".into()) } else { Ok(()) }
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
