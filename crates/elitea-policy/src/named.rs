//! Enums whose variants have one name in files, on the wire and in a database.

/// Declares such an enum, with `ALL`, `as_str`, `from_name` and `Display`.
macro_rules! named_enum {
    (
        $(#[$enum_attribute:meta])*
        pub enum $name:ident { $($(#[$attribute:meta])* $variant:ident = $wire:literal,)+ }
    ) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $(#[$enum_attribute])*
        pub enum $name {
            $($(#[$attribute])* #[serde(rename = $wire)] $variant,)+
        }

        impl $name {
            /// Every variant, in order.
            pub const ALL: [Self; [$($wire),+].len()] = [$(Self::$variant),+];

            /// The variant with exactly this name.
            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.into_iter().find(|known| known.as_str() == name)
            }

            /// The name on the wire.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $wire,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

pub(crate) use named_enum;
