"""The torchrun of one node: `python -m taiyaku.engine.node ORDER`, with the same order on every node."""

import os
import signal
import socket
import sys
import tempfile

from taiyaku.engine.launch import LOOPBACK, Order, report
from taiyaku.models.progress import SIGNALS


def main(order_json: str) -> None:
    # Slurm signals every process. torchrun would allow its workers 30 s, which is too little to save.
    for number in SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    from torch.distributed import run as torchrun
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

    order = Order.model_validate_json(order_json)
    address = socket.gethostname()
    if order.rendezvous.startswith(f"{LOOPBACK}:"):
        address = LOOPBACK
        for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
            os.environ.setdefault(name, socket.if_indextoname(1))
    with tempfile.TemporaryDirectory() as logs:
        options = {
            "nnodes": order.job.parallelism.nodes,
            "nproc-per-node": order.job.parallelism.devices,
            "rdzv-backend": "c10d",
            "rdzv-endpoint": order.rendezvous,
            # From a shared disk, one node may take minutes longer than another to import torch.
            "rdzv-conf": "read_timeout=600",
            "local-addr": address,
            "signals-to-handle": "SIGINT,SIGHUP,SIGQUIT",
            "log-dir": logs,
        }
        words = [f"--{name}={value}" for name, value in options.items()]
        try:
            torchrun.run(torchrun.parse_args([*words, "--module", "taiyaku.engine.worker", order_json]))
        except ChildFailedError as error:
            # A worker that a signal ended could not report. The later failures follow from the first.
            for rank, failure in error.failures.items():
                if failure.exitcode < 0 and failure.timestamp == error.get_first_failure()[1].timestamp:
                    hint = ", most often for lack of host memory" * (failure.exitcode == -signal.SIGKILL)
                    report("signal", f"training process {rank} was ended by {failure.signal_name()}{hint}")
            sys.exit(1)


if __name__ == "__main__":
    main(sys.argv[1])
