//! Structs whose fields are the columns of a table.

use sqlx::any::AnyRow;

use crate::Result;
use crate::column::Value;

/// A row of a table.
pub(crate) trait Record: Sized {
    const TABLE: &str;
    const COLUMNS: &[&str];

    fn read(row: &AnyRow) -> Result<Self>;

    fn values(&self) -> Vec<Value>;
}

/// Declares a struct and makes it a [`Record`], or does the latter for a struct of the engine.
macro_rules! record {
    (
        $(#[$struct_attribute:meta])*
        $visibility:vis struct $name:ident in $table:literal {
            $($(#[$attribute:meta])* $field:ident: $type:ty,)+
        }
    ) => {
        $(#[$struct_attribute])*
        $visibility struct $name {
            $($(#[$attribute])* $visibility $field: $type,)+
        }

        record!($name in $table: $($field),+);
    };
    ($name:ident in $table:literal: $($field:ident),+) => {
        impl $crate::record::Record for $name {
            const TABLE: &str = $table;
            const COLUMNS: &[&str] = &[$(stringify!($field)),+];

            fn read(row: &sqlx::any::AnyRow) -> $crate::Result<Self> {
                let mut index = 0..;
                Ok(Self {$(
                    $field: $crate::column::Column::read(
                        row,
                        index.next().unwrap_or_default(),
                        stringify!($field),
                    )?,
                )+})
            }

            fn values(&self) -> Vec<$crate::column::Value> {
                $crate::column::params![$(self.$field),+]
            }
        }
    };
}
pub(crate) use record;
