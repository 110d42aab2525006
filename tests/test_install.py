"""Installed from a git URL, which builds a wheel, the product works away from the checkout."""

import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.programs import ROOT, require
from tests.support.server import Server
from tests.support.visitors import Visitor


@pytest.mark.timeout(600)
def test_an_installed_copy_serves_the_dashboard_and_runs_a_demo_turn(tmp_path, monkeypatch):
    require("git")
    venv.create(tmp_path / "venv")
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "venv/bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-deps", f"git+{ROOT.as_uri()}"], check=True)
    # It borrows the dependencies, to save minutes. That folder's own link to the checkout is not followed.
    [packages] = (tmp_path / "venv").glob("lib/*/site-packages")
    Path(packages, "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.setenv("TEST_CRAFT", str(tmp_path / "venv/bin/craft"))

    server = Server(tmp_path).start("--host", "127.0.0.1")
    try:
        with Visitor(server.url, follow_redirects=True) as browser:
            page = browser.get(server.login_link("owner")).raise_for_status().text
            assets = re.findall(r'"(/static/[^"]+\.(?:js|css))"', page)
            assert {Path(asset).suffix for asset in assets} == {".js", ".css"}
            for path in [*assets, "/admin/", "/settings/"]:
                browser.get(path).raise_for_status()
        server.environment |= {"CRAFT_URL": server.url, "CRAFT_TOKEN": server.token("owner")}
        assert '"complete"' in server.craft("send", "--connection", "demo", "Hello", timeout=120).stdout
    finally:
        server.stop()
