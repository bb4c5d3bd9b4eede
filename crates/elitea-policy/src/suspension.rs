//! The kill switch.

use crate::named::named_enum;

named_enum! {
    /// Who can end a suspension, from the loosest rule to the strictest.
    #[derive(Default)]
    pub enum ResumeRule {
        /// Any administrator who can see it.
        #[default]
        AnyAdmin = "any_admin",
        /// A platform administrator.
        GovernanceRole = "governance_role",
        /// A platform administrator who did not create it; two of them if the platform did.
        TwoPerson = "two_person",
    }
}
