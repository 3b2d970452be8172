"""What ratepool needs of a machine and cannot install itself."""

import os
import platform
import subprocess

from ratepool.problems import InputError


def require_unix() -> None:
    if platform.system() == "Windows":
        raise InputError(
            "ratepool needs Linux or macOS. On Windows, run `wsl --install` in PowerShell, "
            "then install and run ratepool inside WSL."
        )


def require_build_tools() -> None:
    """conda-forge's compiler for macOS uses Apple's headers, which only Apple may hand out."""
    require_unix()
    if platform.system() == "Darwin" and not os.environ.get("SDKROOT") and not _has_apple_sdk():
        raise InputError(
            "Compiling Stan programs needs Apple's command line tools. "
            "Run `xcode-select --install`, and then run this again."
        )


def _has_apple_sdk() -> bool:
    try:
        return subprocess.run(["xcrun", "--show-sdk-path"], capture_output=True).returncode == 0
    except OSError:
        return False
