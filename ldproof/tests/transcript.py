"""What ldproof printed, saved and returned, without what differs from run to run."""

import json
import re
import shlex
import socket

UNSTABLE = [
    (r"/tmp/ldproof-\w+", "SCRATCH"),
    (r"\b[0-9a-f]{12,64}\b", "HASH"),
    (r'(pid|process|"pid":|"parent":) +\d+', r"\1 PID"),
]


def normalise(text, root):
    text = text.replace(str(root), "ROOT").replace(f'"{socket.gethostname()}"', '"HOST"')
    for pattern, replacement in UNSTABLE:
        text = re.sub(pattern, replacement, text)
    return text


def transcript(root, arguments, done, report=None):
    parts = [f"$ ldproof {shlex.join(map(str, arguments))}\n"]
    parts += [stream for stream in (done.stdout, done.stderr) if isinstance(stream, str)]
    parts.append(f"exit status {done.returncode}\n")
    if report is not None:
        parts.append(json.dumps(report, indent=1, ensure_ascii=False) + "\n")
    return normalise("".join(parts), root)
