//! A finding as a rule states it: in bytes of one file, before secrets are masked.

use elitea_policy::document::{DocumentError, Span};
use elitea_policy::pipeline::{self, Visit};
use elitea_policy::{Refusal, Tier};

use crate::Severity;

#[derive(Debug, Clone)]
pub(crate) struct Draft {
    pub(crate) code: &'static str,
    pub(crate) severity: Severity,
    pub(crate) span: Span,
    pub(crate) message: String,
    pub(crate) node_id: Option<String>,
    pub(crate) reason: Option<&'static str>,
    pub(crate) tier: Option<Tier>,
    pub(crate) help: Option<String>,
    pub(crate) earlier: Option<Span>,
    pub(crate) path: Vec<Visit>,
}

impl Draft {
    pub(crate) fn error(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self {
            code,
            severity: Severity::Error,
            span,
            message: message.into(),
            node_id: None,
            reason: None,
            tier: None,
            help: None,
            earlier: None,
            path: Vec::new(),
        }
    }

    pub(crate) fn warning(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(code, span, message)
        }
    }

    pub(crate) fn refusal(refusal: &impl Refusal, span: Span) -> Self {
        Self {
            reason: refusal.reason(),
            ..Self::error(refusal.code(), span, refusal.to_string())
        }
    }

    pub(crate) fn because(mut self, reason: &'static str) -> Self {
        self.reason = Some(reason);
        self
    }

    pub(crate) fn helped(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}

impl From<&DocumentError> for Draft {
    fn from(error: &DocumentError) -> Self {
        Self::error(error.code(), error.span(), error.problem())
    }
}

impl From<pipeline::Finding> for Draft {
    fn from(finding: pipeline::Finding) -> Self {
        Self {
            code: finding.code,
            severity: finding.severity,
            span: finding.span,
            message: finding.message,
            node_id: finding.node_id,
            reason: finding.reason,
            tier: finding.tier,
            help: finding.help,
            earlier: finding.earlier,
            path: finding.path,
        }
    }
}
