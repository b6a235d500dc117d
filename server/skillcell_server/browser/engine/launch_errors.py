"""Why Chromium did not start, read from its log."""

import re
from pathlib import Path

from skillcell.errors import Reason, SkillcellError
from skillcell_runner.namespaces import APPARMOR_SWITCH, KERNEL_SETTINGS, how_to_allow_namespaces
from skillcell_server.browser.engine.locate import is_snap

NO_SANDBOX = re.compile(r"no usable sandbox|sandboxing failed|SUID sandbox|new namespace", re.IGNORECASE)


def launch_failure(browser: str, log: str, settings: Path = KERNEL_SETTINGS) -> SkillcellError:
    """Playwright buries Chromium's own words under the command line and its call log."""
    if is_snap(browser):
        return SkillcellError(
            Reason.BROWSER_UNAVAILABLE,
            f"Chromium ({browser}) did not start: it runs a snap, which cannot see skillcell's folders",
            "run `skillcell doctor --fix` to download one that is no snap, or install Google Chrome",
        )
    if NO_SANDBOX.search(log):
        allow_them = how_to_allow_namespaces(settings) or "run skillcell where they are allowed"
        chrome = "install Google Chrome, which AppArmor allows, or " if APPARMOR_SWITCH in allow_them else ""
        return SkillcellError(
            Reason.BROWSER_UNAVAILABLE,
            f"Chromium ({browser}) cannot start its sandbox: this machine forbids it user namespaces",
            f"{chrome}{allow_them}, or use compose, "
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
