"""One middleware that governs a LangChain agent. Install `elitea-policy[langchain]` to use it."""

from ._middleware import PolicyMiddleware

__all__ = ["PolicyMiddleware"]
