"""Real nginx with TLS on loopback, configured by the example in the docs."""

import re
import subprocess
from contextlib import contextmanager

from tests.support.programs import ROOT, is_listening, require, wait_until

TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def make_certificate(folder):
    """For `localhost`. It is its own authority."""
    certificate = folder / "fullchain.pem"
    key = [
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-keyout",
        folder / "privkey.pem",
    ]
    names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    command = [require("openssl"), "req", "-x509", *key, *names, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    return certificate


@contextmanager
def nginx(folder, port, upstream):
    """`folder` has the certificate. With a slash after `upstream`, nginx strips the prefix."""
    [site] = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs" / "proxy.md").read_text(), re.DOTALL)
    ours = {
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl/craft": folder,
        "http://127.0.0.1:8000": upstream,
    }
    for documented, value in ours.items():
        assert documented in site
        site = site.replace(documented, str(value))
    paths = "".join(f"{kind}_temp_path {folder / kind};" for kind in TEMPORARY)
    main = f"daemon off; master_process off; pid {folder / 'pid'}; events {{}}"
    (folder / "nginx.conf").write_text(f"{main} http {{ access_log off; {paths}\n{site} }}")

    with subprocess.Popen([require("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            wait_until(lambda: process.poll() is not None or is_listening(port), "nginx")
            assert process.poll() is None
            yield
        finally:
            process.terminate()
