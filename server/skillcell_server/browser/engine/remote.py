"""The entry point of a container that holds only the browser.

    SKILLCELL_BROWSER_SECRET=... python -m skillcell_server.browser.engine.remote --host 0.0.0.0

The server then takes SKILLCELL_BROWSER=ws://HOST:3000/SECRET.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from skillcell.company_network import read_authorities
from skillcell.errors import Reason, SkillcellError
from skillcell.units import parse_size
from skillcell_server.browser.engine.authorities import trusting_environment
from skillcell_server.browser.engine.confinement import chromium_flags, scrubbed_environment
from skillcell_server.browser.engine.driver import driver_command
from skillcell_server.browser.engine.locate import find_browser
from skillcell_server.browser.engine.renderers import kill_those_over

# `playwright launch-server`, except that it ends with its browser and with us, and prints no secret.
_SERVE = """
const [folder, config] = process.argv.slice(1);
require(folder).chromium.launchServer(JSON.parse(require("fs").readFileSync(config))).then(server => {
  server.on("close", () => process.exit(0));
  process.stdin.on("close", () => server.kill()).resume();
  console.log("Chromium is ready on port " + new URL(server.wsEndpoint()).port);
}, error => { console.error(error.message); process.exit(1); });
"""
_RESTART_PAUSE_SECONDS = 0.1
_LOOPBACK = "127.0.0.1"  # A server that reaches the browser there has its proxies there too.


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Serve a Chromium to one skillcell server.")
    parser.add_argument("--host", default=_LOOPBACK, help="address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=3000, help="(default: %(default)s)")
    parser.add_argument("--secret-file", type=Path, help="in place of SKILLCELL_BROWSER_SECRET")
    parser.add_argument("--chromium", help="its path (default: found)")
    parser.add_argument("--proxy-name", help="the server's name or address, which `access: script` needs")
    parser.add_argument(
        "--extra-ca",
        default=os.environ.get("SKILLCELL_EXTRA_CA"),
        help="a PEM file of more certificate authorities to trust (default: SKILLCELL_EXTRA_CA)",
    )
    parser.add_argument("--sandbox", action="store_true", help="also use Chromium's own sandbox")
    parser.add_argument(
        "--page-memory",
        type=parse_size,
        default=os.environ.get("SKILLCELL_PAGE_MEMORY_BYTES") or "2GiB",
        help="a page's process is killed past this size (default: SKILLCELL_PAGE_MEMORY_BYTES, or 2GiB)",
    )
    return parser.parse_args()


def _secret(file: Path | None) -> str:
    secret = (file.read_text() if file else os.environ.get("SKILLCELL_BROWSER_SECRET", "")).strip()
    if not re.fullmatch(r"[A-Za-z0-9_-]{16,}", secret):
        raise SkillcellError(
            Reason.BAD_SETTING,
            "The secret must be at least 16 letters, digits, hyphens or underscores",
            "set SKILLCELL_BROWSER_SECRET or give --secret-file",
        )
    return secret


def _serve(arguments: argparse.Namespace, config: Path) -> int:
    options = {
        "host": arguments.host,
        "port": arguments.port,
        "wsPath": "/" + _secret(arguments.secret_file),
        "executablePath": find_browser(arguments.chromium),
        "args": chromium_flags(arguments.proxy_name or (_LOOPBACK if arguments.host == _LOOPBACK else None)),
        "chromiumSandbox": arguments.sandbox,
    }
    config.write_text(json.dumps(options))
    trusting = trusting_environment(read_authorities(arguments.extra_ca), config.parent)
    environment = scrubbed_environment(os.environ) | trusting
    node, cli = driver_command()
    command = [node, "-e", _SERVE, str(Path(cli).parent), str(config)]
    threading.Thread(target=kill_those_over, args=(arguments.page_memory,), daemon=True).start()
    while True:
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as child:
            if status := child.wait():  # It never got as far as a browser, or was itself killed.
                print(f"The browser's server ended with status {status}", file=sys.stderr)
                return 1
        time.sleep(_RESTART_PAUSE_SECONDS)


def main() -> int:
    arguments = _arguments()
    for ending in (signal.SIGTERM, signal.SIGINT):
        signal.signal(ending, lambda *_: sys.exit(0))
    try:
        with tempfile.TemporaryDirectory() as folder:
            return _serve(arguments, Path(folder, "browser.json"))
    except (SkillcellError, OSError) as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
