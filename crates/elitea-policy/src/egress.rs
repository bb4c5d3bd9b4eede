//! Which hosts and addresses outbound calls may reach.
