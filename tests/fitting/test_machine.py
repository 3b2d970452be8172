"""Machines that lack something, played by a changed system name and a stand-in xcrun."""

import platform

import pytest

from ratepool.cli import main
from ratepool.fitting import cmdstan, conda
from ratepool.problems import InputError


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(conda, "install", lambda _prefix, specs, **_: asked.extend(specs))
    for name in ("RATEPOOL_CACHE", "PATH"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("CMDSTAN", "SDKROOT"):
        monkeypatch.delenv(name, raising=False)
    return asked


def test_a_mac_downloads_nothing_until_it_has_apples_tools(downloads, tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    (tmp_path / "xcrun").touch(0o755)
    (tmp_path / "xcrun").write_text("#!/bin/sh\nexit 1\n")
    with pytest.raises(InputError, match="xcode-select --install"):
        cmdstan.install()
    assert downloads == []

    (tmp_path / "xcrun").write_text("#!/bin/sh\nexit 0\n")
    cmdstan.install()
    assert downloads == [f"cmdstan={cmdstan.VERSION}"]


def test_windows_is_pointed_to_wsl(downloads, monkeypatch, capsys):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    with pytest.raises(InputError, match="WSL"):
        cmdstan.install()
    assert downloads == []
    monkeypatch.setattr("os.execv", lambda *_: pytest.fail("Snakemake was started"))
    assert main(["run"]) == 2
    assert "wsl --install" in capsys.readouterr().err
