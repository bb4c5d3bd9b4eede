//! The six categories, and sets of them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a tool does.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    /// Looks, and changes nothing.
    Read,
    /// Creates or changes data. Also any tool that nobody has declared.
    Write,
    /// Removes data.
    Delete,
    /// Reaches people outside the run, by mail, chat or comment.
    ExternalSend,
    /// Pays or refunds.
    Payment,
    /// Executes code or a query from the model.
    CodeExecution,
}

impl Category {
    /// Every category.
    pub const ALL: [Self; 6] = [
        Self::Read,
        Self::Write,
        Self::Delete,
        Self::ExternalSend,
        Self::Payment,
        Self::CodeExecution,
    ];

    /// The name that files and messages use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Delete => "delete",
            Self::ExternalSend => "external_send",
            Self::Payment => "payment",
            Self::CodeExecution => "code_execution",
        }
    }

    /// The category with exactly this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.as_str() == name)
    }
}

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A set of categories.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Categories(u8);

impl Categories {
    /// What cannot be taken back: `delete`, `external_send` and `payment`.
    pub const IRREVERSIBLE: Self = Self::of(Category::Delete)
        .with(Category::ExternalSend)
        .with(Category::Payment);

    /// The set of one category.
    pub const fn of(category: Category) -> Self {
        Self(1 << category as u8)
    }

    /// This set and one more category.
    #[must_use]
    pub const fn with(self, category: Category) -> Self {
        Self(self.0 | Self::of(category).0)
    }

    /// Whether the set holds `category`.
    pub const fn contains(self, category: Category) -> bool {
        self.intersects(Self::of(category))
    }

    /// Whether the two sets share a category.
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether the set holds nothing.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The categories, in the order of [`Category::ALL`].
    pub fn iter(self) -> impl Iterator<Item = Category> {
        Category::ALL.into_iter().filter(move |&c| self.contains(c))
    }
}

impl FromIterator<Category> for Categories {
    fn from_iter<I: IntoIterator<Item = Category>>(categories: I) -> Self {
        categories.into_iter().fold(Self::default(), Self::with)
    }
}
