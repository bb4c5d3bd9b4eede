//! What a change to a policy loosens and tightens.
