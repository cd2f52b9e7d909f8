"""Runs a command beside a two-node Ray cluster. Ray asks cloud services about its machine, so it gets no network."""

import fcntl
import os
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

# The process ids have a namespace too, so that nothing outlives the command.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
_SET_FLAGS, _UP = 0x8914, 0x41

if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this needs a network namespace with only loopback"
    with socket.socket() as probe:
        fcntl.ioctl(probe, _SET_FLAGS, struct.pack("16sH14x", b"lo", _UP))
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        (Path(home) / "ray_bootstrap_config.yaml").write_text("cluster_name: test\nprovider: {type: local}\n")
        os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
        os.environ |= {"HOME": home, "RAY_TMPDIR": home, "HF_HUB_OFFLINE": "1"}
        os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        # By default its workers give way to every other test, while its daemons go on polling.
        os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "object_store_memory": 200_000_000}
        cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        cluster.add_node(**node)
        code = subprocess.call(sys.argv[1:], env=os.environ | {"RAY_ADDRESS": cluster.address})
        cluster.shutdown()
    sys.exit(code)
