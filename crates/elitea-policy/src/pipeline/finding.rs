//! What the analysis reports.

use serde::Serialize;

use crate::Refusal;
use crate::document::{DocumentError, Span};
use crate::named::named_enum;

named_enum! {
    /// Whether a finding stops a pipeline. `Error` sorts first.
    pub enum Severity {
        /// The file must change.
        Error = "error",
        /// The file deserves a look.
        Warning = "warning",
    }
}

impl Severity {
    pub(super) fn error_if(condition: bool) -> Self {
        if condition {
            Self::Error
        } else {
            Self::Warning
        }
    }
}

/// The codes of pipeline findings.
pub mod code {
    /// A path reaches a tool that sends or pays, with no approval on the way.
    pub const HITL_REQUIRED: &str = "PIPELINE_HITL_REQUIRED";
    /// A send runs only after a person rejects.
    pub const SEND_AFTER_REJECTION: &str = "SEND_AFTER_REJECTION";
    /// One approval covers a send that can repeat.
    pub const SEND_IN_LOOP: &str = "SEND_IN_LOOP";
    /// A call may send, delete or pay, and nothing says whether it does.
    pub const UNCHECKED_SENDER: &str = "UNCHECKED_SENDER";
    /// A child is missing or broken, so its paths are unknown.
    pub const CHILD_UNREADABLE: &str = "PIPELINE_CHILD_UNREADABLE";
    /// Saved pipelines call each other in a cycle, or too deeply.
    pub const COMPOSITION_INVALID: &str = "PIPELINE_COMPOSITION_INVALID";
    /// The pipeline lacks a part, or has one in the wrong shape.
    pub const INVALID: &str = "PIPELINE_INVALID";
    /// The pipeline is past one of Elitea's size limits.
    pub const LIMIT_EXCEEDED: &str = "PIPELINE_LIMIT_EXCEEDED";
    /// An edge, the entry point or a pause list names no node.
    pub const UNKNOWN_TARGET: &str = "UNKNOWN_TARGET";
    /// Two nodes have one id.
    pub const DUPLICATE_NODE_ID: &str = "DUPLICATE_NODE_ID";
    /// No path from the entry point reaches a node.
    pub const UNREACHABLE_NODE: &str = "UNREACHABLE_NODE";
}

/// One problem in a pipeline, or in the file that holds it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// From the analysis, one of [`code`].
    pub code: &'static str,
    /// Whether it stops the pipeline.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// Which case of the code this is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
    /// The node that the message is about. It can be a node of a child.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_id: Option<String>,
    /// The shortest path that shows the problem. It serialises as node ids.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<Visit>,
    /// The risk tier that decided the severity.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<crate::Tier>,
    /// How to fix it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// Where it stands in the text of the pipeline that was checked.
    #[serde(skip)]
    pub span: Span,
    /// An earlier place that takes part, such as the first of two equal ids.
    #[serde(skip)]
    pub earlier: Option<Span>,
}

/// A node on the path of a [`Finding`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(transparent)]
#[non_exhaustive]
pub struct Visit {
    /// The node's id, as written.
    pub node_id: String,
    /// The position of the node's pipeline among the analysed agents.
    #[serde(skip)]
    pub agent: usize,
    /// Where the node stands in the text of that pipeline.
    #[serde(skip)]
    pub span: Span,
}

impl Finding {
    pub(super) fn new(
        code: &'static str,
        severity: Severity,
        span: Span,
        message: impl Into<String>,
    ) -> Self {
        Self {
            code,
            severity,
            message: message.into(),
            reason: None,
            node_id: None,
            path: Vec::new(),
            tier: None,
            help: None,
            span,
            earlier: None,
        }
    }

    /// A finding that stops the pipeline.
    pub fn error(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self::new(code, Severity::Error, span, message)
    }

    /// A finding that deserves a look.
    pub fn warning(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self::new(code, Severity::Warning, span, message)
    }

    /// The error of a control, placed at `span`.
    pub fn refusal(refusal: &impl Refusal, span: Span) -> Self {
        Self {
            reason: refusal.reason(),
            ..Self::error(refusal.code(), span, refusal.to_string())
        }
    }

    /// Sets the `reason`.
    #[must_use]
    pub fn because(mut self, reason: &'static str) -> Self {
        self.reason = Some(reason);
        self
    }

    pub(super) fn about(mut self, node_id: &str) -> Self {
        self.node_id = Some(super::shown(node_id));
        self
    }

    /// Sets the `help`.
    #[must_use]
    pub fn helped(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}

impl From<&DocumentError> for Finding {
    fn from(error: &DocumentError) -> Self {
        Self::error(error.code(), error.span(), error.problem())
    }
}
