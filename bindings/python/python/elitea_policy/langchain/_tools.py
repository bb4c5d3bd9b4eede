"""What the policy is told about an agent's tools."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from langchain_core.tools import BaseTool

from .. import Category, Policy, PolicyError, Tier

DEFAULT_TOOLKIT = "langchain"
Tool: TypeAlias = BaseTool | dict[str, Any]


def name_of(tool: Tool | str) -> str:
    if isinstance(tool, dict):
        return str(tool.get("function", tool).get("name") or tool.get("type") or min(tool))
    return tool if isinstance(tool, str) else tool.name


class Declarations:
    """The toolkit of each tool, and the categories that the agent's author gave."""

    def __init__(
        self, categories: Mapping[str, Category], toolkits: Mapping[str, Iterable[BaseTool | str]]
    ) -> None:
        self.categories = dict(categories)
        self._toolkits: dict[str, str] = {}
        for toolkit, tools in toolkits.items():
            if isinstance(tools, str):
                raise TypeError(f"`toolkits` needs a list of tools for `{toolkit}`")
            for name in map(name_of, tools):
                if self._toolkits.setdefault(name, toolkit) != toolkit:
                    raise ValueError(f"the tool `{name}` is in two toolkits")
        for name, category in self.categories.items():
            Policy().tool(DEFAULT_TOOLKIT, name, pinned=category)

    @property
    def toolkit_names(self) -> list[str]:
        return sorted({DEFAULT_TOOLKIT, *self._toolkits.values()})

    def toolkit(self, name: str) -> str:
        return self._toolkits.get(name, DEFAULT_TOOLKIT)

    def require_declared(self, policy: Policy, tier: Tier, names: Iterable[str]) -> None:
        undeclared = [name for name in names if not self.knows(policy, tier, name)]
        if undeclared:
            listed = ", ".join(f"`{name}`" for name in undeclared)
            message = (
                f"at the {tier} tier every tool needs a category, and none is known for {listed}; "
                "add it to the middleware's `categories`, or list the tool under `toolkits`"
            )
            raise PolicyError("TOOL_UNDECLARED", message, details={"tools": undeclared})

    def require_ungated(self, policy: Policy, tier: Tier, name: str) -> None:
        """A provider runs its own tools within the model call, where nobody can be asked."""
        pinned = self.categories.get(name)
        if not policy.decide(self.toolkit(name), name, tier, pinned=pinned, after_read=True):
            message = f"the provider runs `{name}` itself, so the policy cannot stop its calls"
            raise PolicyError("PAUSE_UNSUPPORTED", message, details={"tools": [name]})

    def knows(self, policy: Policy, tier: Tier, name: str) -> bool:
        """An undeclared tool counts as `write`, which would let `send_email` pass unapproved."""
        if tier not in ("high", "critical"):
            return True
        facts = policy.tool(self.toolkit(name), name, pinned=self.categories.get(name))
        return facts.category_source != "default"
