"""Puts the SQL and the licence into an archive that is built from the repository."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundleSql(BuildHookInterface):  # type: ignore[type-arg]  # differs between releases
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = TemporaryDirectory()
        root = Path(self.root)
        # A source archive has them already.
        if (root / "PKG-INFO").exists():
            return
        bundle = Path(self.scratch.name, "sql.json")
        subprocess.run([sys.executable, root.parent / "bundle-sql", bundle], check=True)
        package = "src/pg_shardid" if self.target_name == "sdist" else "pg_shardid"
        for file in (bundle, root.parent.parent / "LICENSE"):
            build_data["force_include"][str(file)] = f"{package}/{file.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
