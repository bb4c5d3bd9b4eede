"""The one exception of the package."""

from typing import Any


class PolicyError(Exception):
    """A refusal. It never quotes inspected text.

    `code` is stable, `reason` says which rule failed for codes that cover several, and `details`
    holds further facts, such as `cap` or `line`.
    """

    __module__ = "elitea_policy"

    def __init__(
        self,
        code: str,
        message: str,
        reason: str | None = None,
        details: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(code, message, reason, details or {})
        self.code = code
        self.message = message
        self.reason = reason
        self.details = details or {}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "PolicyError":
        """Reads the form that `to_dict`, saved runs and HTTP bodies have."""
        details = dict(fields)
        return cls(
            details.pop("code"), details.pop("message"), details.pop("reason", None), details
        )

    def to_dict(self) -> dict[str, Any]:
        """The code, the message, any reason and the details, side by side."""
        reason = {} if self.reason is None else {"reason": self.reason}
        return {"code": self.code, "message": self.message, **reason, **self.details}

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"

    def __repr__(self) -> str:
        fields = ", ".join(f"{key}={value!r}" for key, value in self.to_dict().items())
        return f"PolicyError({fields})"
