"""What `learn` fitted, and whether it holds for the tools that a linker is using."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ligate.agent.confidence import Calibration
from ligate.agent.options import Options
from ligate.agent.selection import USUAL
from ligate.kb.profile import Profile
from ligate.tools.ranker import DEFAULT, Model

logger = logging.getLogger(__name__)

TREES = "ranker.txt"
#: The options that change what a costly tool is asked, or how.
_ASKING = ("policy", "gate", "task", "candidates", "examples", "searches")


@dataclass(frozen=True)
class Setup:
    """The fusion and the calibration for one choice of tools, which `identity` describes."""

    tools: Mapping[str, Any]
    rrf_k: float = 1.0
    weights: Mapping[str, float] = field(default_factory=dict)
    calibration: Calibration | None = None


@dataclass(frozen=True)
class Fitted:
    """The first setup is that of the cheap tools alone, whose evidence `model` was fitted to."""

    model: Model = DEFAULT
    setups: Sequence[Setup] = ()

    @classmethod
    def read(cls, profile: Profile, on: Sequence[str]) -> "Fitted":
        """What a profile holds for these tools, which is nothing if its ranker lacks an input."""
        stored = profile.manifest.get("fitted")
        if not stored:
            return cls()
        setups = [
            Setup(
                **each | {"calibration": each["calibration"] and Calibration(**each["calibration"])}
            )
            for each in stored["setups"]
        ]
        if setups[0].tools != cheap_identity(on):
            logger.warning(
                "The profile's ranker was fitted with the tools %s. With others, the default "
                "weights are used and the confidence is uncalibrated.",
                ", ".join(setups[0].tools["on"]),
            )
            return cls()
        trees = None
        if TREES in profile.manifest["files"]:
            from lightgbm import Booster

            trees = Booster(model_str=(profile.folder / TREES).read_text(encoding="utf-8"))
        return cls(Model(stored["weights"], trees), setups)

    def setup(self, tools: Mapping[str, Any]) -> Setup | None:
        return next((setup for setup in self.setups if setup.tools == tools), None)


def cheap_identity(on: Sequence[str]) -> dict[str, Any]:
    return {"on": [name for name in on if name in USUAL]}


def identity(on: Sequence[str], options: Options, models: Sequence[str]) -> dict[str, Any]:
    """What a fusion and a calibration depend on. `models` names the LLM and the generators."""
    if set(on) <= set(USUAL):
        return cheap_identity(on)
    return {"on": [*on], "models": [*models], **{name: getattr(options, name) for name in _ASKING}}
