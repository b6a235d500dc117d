"""The cluster that scripts/test-kubernetes brought up."""

import json
import subprocess
from pathlib import Path

MANIFESTS = Path(__file__).parents[2] / "deploy/kubernetes"
CELLS = "skillcell-cells"


def kubectl(*words, stdin=None):
    done = subprocess.run(
        ["kubectl", *map(str, words)], input=stdin, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, f"kubectl {words}: {done.stdout}{done.stderr}"
    return done.stdout


def listed(kind, namespace, *selection):
    return json.loads(kubectl("get", kind, "--namespace", namespace, "--output", "json", *selection))["items"]


def names(kind, namespace, *selection):
    return {item["metadata"]["name"] for item in listed(kind, namespace, *selection)}
