//! The words of the ledger.

use crate::named::named_enum;

named_enum! {
    /// What a person does with a paused step.
    pub enum Action {
        /// Run the step as it is.
        Approve = "approve",
        /// Go past a static pause.
        Continue = "continue",
        /// Grant what the step asks for.
        Authorize = "authorize",
        /// Run the step with other arguments.
        Edit = "edit",
        /// Reply to the step's question.
        Answer = "answer",
        /// Do not run the step.
        Reject = "reject",
        /// Do not run the step, and tell the model why.
        BlockWithComment = "block_with_comment",
        /// Go on without the step.
        Skip = "skip",
        /// A host's own action. It approves nothing.
        Other = "other",
    }
}

impl Action {
    /// What the ledger records for this action.
    pub fn outcome(self) -> Outcome {
        match self {
            Self::Approve | Self::Continue | Self::Authorize => Outcome::Approved,
            Self::Edit => Outcome::Edited,
            Self::Answer => Outcome::Answered,
            Self::Reject | Self::BlockWithComment | Self::Skip => Outcome::Rejected,
            Self::Other => Outcome::Other,
        }
    }
}

named_enum! {
    /// The part of a pause's life that a ledger row records. A pause has at most one row of each.
    pub enum Phase {
        /// The run stopped at the step.
        Pause = "pause",
        /// The owner of an unattended run was told.
        Notice = "notice",
        /// The pause ended.
        Decision = "decision",
    }
}

named_enum! {
    /// What a ledger row says happened.
    pub enum Outcome {
        /// The run stopped at the step.
        Paused = "paused",
        /// An unattended run waits for its owner.
        UnattendedWaiting = "unattended_waiting",
        /// A person let the step run.
        Approved = "approved",
        /// A person refused the step.
        Rejected = "rejected",
        /// A person let the step run with other arguments.
        Edited = "edited",
        /// A person replied.
        Answered = "answered",
        /// A person took an action of the host's own.
        Other = "other",
        /// Nobody answered in time.
        TimedOut = "timed_out",
        /// The run was stopped or ended first.
        Cancelled = "cancelled",
        /// A newer run of the conversation took this one's place.
        Superseded = "superseded",
        /// The run had no approver and failed.
        UnattendedFailed = "unattended_failed",
        /// The run had no approver and went on without the step.
        UnattendedSkipped = "unattended_skipped",
    }
}

impl Outcome {
    /// The phase that this outcome belongs to.
    pub fn phase(self) -> Phase {
        match self {
            Self::Paused => Phase::Pause,
            Self::UnattendedWaiting => Phase::Notice,
            _ => Phase::Decision,
        }
    }

    /// Whether the step may now run.
    pub fn allows(self) -> bool {
        matches!(self, Self::Approved | Self::Edited | Self::Answered)
    }

    /// The code that explains an outcome which no person chose, for a run with no approver.
    pub fn unattended_reason(self) -> Option<&'static str> {
        match self {
            Self::UnattendedFailed => Some("approval_required_unattended"),
            Self::UnattendedSkipped => Some("approval_skipped_unattended"),
            Self::TimedOut => Some("approval_timed_out"),
            _ => None,
        }
    }
}

named_enum! {
    /// Why a run paused.
    #[derive(Default)]
    pub enum PauseKind {
        /// An agent's tool call needs approval.
        #[default]
        SensitiveTool = "sensitive_tool",
        /// A pipeline's tool node needs approval.
        PipelineTool = "pipeline_tool",
        /// A pipeline reached a review node.
        HitlNode = "hitl_node",
        /// A pipeline reached `interrupt_before` or `interrupt_after`.
        StaticPause = "static_pause",
        /// The run asks a person for a reply or a grant.
        Question = "question",
    }
}

impl PauseKind {
    /// The actions that a person can take.
    pub fn actions(self) -> &'static [Action] {
        use Action::*;
        match self {
            Self::SensitiveTool => &[Approve, Reject, Edit, BlockWithComment],
            Self::PipelineTool => &[Approve, Reject, BlockWithComment],
            Self::HitlNode => &[Approve, Reject, Edit],
            Self::StaticPause => &[Continue],
            Self::Question => &[Answer, Authorize, Skip, Other],
        }
    }

    /// Whether the run can go on without the step.
    pub(super) fn can_be_refused(self) -> bool {
        let mut actions = self.actions().iter();
        actions.any(|action| action.outcome() == Outcome::Rejected)
    }
}

named_enum! {
    /// Where in a run a pause is.
    #[derive(Default)]
    pub enum PausePath {
        /// The run's root agent or pipeline paused.
        #[default]
        Root = "root",
        /// One member of a parallel or nested run paused.
        Interrupt = "interrupt",
        /// An app on a person's computer asks for a confirmation.
        Desktop = "desktop",
    }
}
