//! The six categories, and sets of them.

use crate::named::named_enum;

named_enum! {
    /// What a tool does.
    pub enum Category {
        /// Looks, and changes nothing.
        Read = "read",
        /// Creates or changes data. Also any tool that nobody has declared.
        Write = "write",
        /// Removes data.
        Delete = "delete",
        /// Reaches people outside the run, by mail, chat or comment.
        ExternalSend = "external_send",
        /// Pays or refunds.
        Payment = "payment",
        /// Executes code or a query from the model.
        CodeExecution = "code_execution",
    }
}

/// A set of categories.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Categories(u8);

impl Categories {
    /// What cannot be taken back: `delete`, `external_send` and `payment`.
    pub(crate) const IRREVERSIBLE: Self = Self::of(Category::Delete)
        .with(Category::ExternalSend)
        .with(Category::Payment);

    /// What a pipeline must ask a person about.
    pub(crate) const SENDS: Self = Self::of(Category::ExternalSend).with(Category::Payment);

    /// The set of one category.
    pub(crate) const fn of(category: Category) -> Self {
        Self(1 << category as u8)
    }

    /// This set and one more category.
    #[must_use]
    pub(crate) const fn with(self, category: Category) -> Self {
        Self(self.0 | Self::of(category).0)
    }

    /// Whether the set holds `category`.
    pub const fn contains(self, category: Category) -> bool {
        self.intersects(Self::of(category))
    }

    /// Whether the two sets share a category.
    pub(crate) const fn intersects(self, other: Self) -> bool {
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
