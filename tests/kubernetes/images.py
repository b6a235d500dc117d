"""Give the node's images the names that the manifests use, and make the pause image that every pod needs."""

import hashlib
import io
import json
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

IMAGES = ["ctr", "-n", "k8s.io", "images"]


def archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name.lstrip("/"))
            member.size, member.mode = len(content), 0o755
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def pause_image():
    sleep = shutil.which("sleep")
    libraries = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", sleep], text=True))
    layer = archive({path: Path(path).read_bytes() for path in (sleep, *libraries)})
    config = {
        "os": "linux",
        "architecture": subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip(),
        "config": {"Entrypoint": [sleep, "infinity"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": ["pause:local"], "Layers": ["layer.tar"]}]
    documents = {"config.json": config, "manifest.json": manifest}
    return archive(
        {"layer.tar": layer} | {name: json.dumps(value).encode() for name, value in documents.items()}
    )


if __name__ == "__main__":
    subprocess.run([*IMAGES, "import", "-"], input=pause_image(), check=True, stdout=subprocess.DEVNULL)
    known = subprocess.check_output([*IMAGES, "list", "--quiet"], text=True).split()
    for stage, tag in json.loads(Path(sys.argv[1], "images.json").read_text()).items():
        # containerd gives every short name the same prefix.
        [imported] = [name for name in known if name.endswith(f"/{tag}")]
        names = [imported, imported.removesuffix(tag) + f"skillcell-{stage}:local"]
        subprocess.run([*IMAGES, "tag", *names], check=True, stdout=subprocess.DEVNULL)
