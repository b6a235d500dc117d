"""Having Chromium trust the authorities of `EXTRA_CA`, with all its checks still on.

On Linux it reads them from an NSS database in its home. So it gets a home of its own, and the user's
database stays as it is. On macOS it reads only the keychain.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from cryptography import x509

from skillcell.errors import Reason, SkillcellError

CERTUTIL_PACKAGE = "libnss3-tools"


def lacks_certutil() -> bool:
    return sys.platform == "linux" and not shutil.which("certutil")


def trusting_environment(authorities: Sequence[str], folder: Path) -> dict[str, str]:
    """The variables to add to Chromium's. Blocks."""
    if not authorities or sys.platform != "linux":
        return {}
    if lacks_certutil():
        raise SkillcellError(
            Reason.BROWSER_UNAVAILABLE,
            "Chromium cannot be given the authorities of SKILLCELL_EXTRA_CA: certutil is not installed",
            f"run `skillcell doctor --fix`, or install {CERTUTIL_PACKAGE} (nss-tools on Fedora)",
        )
    database = folder / "home/.pki/nssdb"
    database.mkdir(mode=0o700, parents=True)
    commands = ["-N --empty-password"]
    for number, certificate in enumerate(authorities):
        (database / f"{number}.pem").write_text(certificate)
        # C trusts an issuer of servers' certificates, and P a server's own self-signed one.
        commands.append(f"-A -a -i {number}.pem -n extra-ca-{number} -t {_trust(certificate)},,")
    (database / "commands").write_text("\n".join(commands) + "\n")
    done = subprocess.run(
        ["certutil", "-B", "-d", "sql:.", "-i", "commands"],
        cwd=database,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        message = (
            f"Chromium cannot be given the authorities of SKILLCELL_EXTRA_CA: {done.stderr.strip()[-300:]}"
        )
        raise SkillcellError(Reason.BROWSER_UNAVAILABLE, message, "check the file's certificates")
    # A window's key to the display is in the real home.
    display_key = os.environ.get("XAUTHORITY") or str(Path.home() / ".Xauthority")
    return {"HOME": str(folder / "home"), "XAUTHORITY": display_key}


def _trust(certificate: str) -> str:
    extensions = x509.load_pem_x509_certificate(certificate.encode()).extensions
    issues = any(isinstance(one.value, x509.BasicConstraints) and one.value.ca for one in extensions)
    return "C" if issues else "P"
