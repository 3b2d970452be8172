"""Puts the workflow inside the wheel. An editable install uses the checkout's own files instead."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

WORKFLOW = ["Snakefile", "scripts/*.py", "stan/**/*.stan", "profiles/*/*.yaml"]


class BundleWorkflow(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            for pattern in WORKFLOW:
                for path in Path(self.root).glob(pattern):
                    name = path.relative_to(self.root).as_posix()
                    build_data["force_include"][str(path)] = f"ratepool/bundled/{name}"
