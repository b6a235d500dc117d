"""Why Chromium did not start, read from its log."""

import re

from skillcell.errors import Reason, SkillcellError

NO_SANDBOX = re.compile(r"no usable sandbox|sandboxing failed|SUID sandbox|new namespace", re.IGNORECASE)


def launch_failure(browser: str, log: str) -> SkillcellError:
    """Playwright buries Chromium's own words under the command line and its call log."""
    if NO_SANDBOX.search(log):
        return SkillcellError(
            Reason.BROWSER_UNAVAILABLE,
            f"Chromium ({browser}) cannot start its sandbox: this machine forbids it user namespaces",
            "allow them or install your distribution's chromium-sandbox package, use compose, "
            "or accept the risk with SKILLCELL_ALLOW_UNSANDBOXED_BROWSER=true",
        )
    said = list(dict.fromkeys(re.findall(r"\[pid=\d+\]\[(?:err|out)\] (.+)", log)))
    fatal = [line for line in said if "FATAL" in line]
    cause = "; ".join((fatal or said)[-3:]) or log.partition("\n")[0].removeprefix("BrowserType.launch: ")
    if ended := re.search(r"exitCode=(\w+), signal=(\w+)", log):
        cause += f" (exit status {ended[1]})" if ended[2] == "null" else f" ({ended[2]})"
    return SkillcellError(
        Reason.BROWSER_UNAVAILABLE,
        f"Chromium ({browser}) did not start: {cause[:1000]}",
        "run `skillcell doctor --fix`, or set SKILLCELL_BROWSER to a working Chromium",
    )
