"""Python imports this at its start, under the variables of `tests/offline.py`.

It notes and refuses every connection and lookup that would leave the machine, before anything is sent, and
lets the model libraries believe that models lie on CUDA. The stages that fetch, and Snakemake, are spared.
"""

import ipaddress
import os
import socket
import sys
from importlib.machinery import SourceFileLoader

_FETCHING = ("fetch_model", "download", "fetch_comet", "environment")
_LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
_SENDS = ("socket.connect", "socket.sendto", "socket.sendmsg")


def _is_local(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host in (None, "", "localhost", socket.gethostname())


def _refuse(event, arguments):
    if event in _LOOKUPS:
        host = arguments[0]
    elif event in _SENDS and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if not _is_local(host):
        with open(os.environ["NETWORK_ATTEMPTS"], "a") as file:  # noqa: PTH123
            print(event, host, "by", *(word[:40] for word in sys.orig_argv[1:5]), file=file)
        raise OSError(f"the tests refuse the network ({host})")


def _pretend_cuda(loader, module, execute=SourceFileLoader.exec_module):
    """Tensors stay on the CPU. This is where Transformers asks for the device, to choose its hub kernels."""
    execute(loader, module)
    if module.__name__ == "transformers.integrations.hub_kernels":
        module.get_device_type = lambda _: "cuda"
        sys.modules["torch"].cuda.get_device_capability = lambda *_, **__: (9, 0)


def _is_spared(words):
    stage = words[words.index("stage") + 1 :][:1] if "stage" in words else []
    return words[1:3] == ["-m", "snakemake"] or any(name in _FETCHING for name in stage)


if not _is_spared(sys.orig_argv):
    # A proxy on this machine would carry requests past the guard.
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    sys.addaudithook(_refuse)
    SourceFileLoader.exec_module = _pretend_cuda
