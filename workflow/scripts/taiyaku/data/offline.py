"""Keep work that does not fetch away from the network, which a compute node may lack."""

import os

_OFFLINE = "TAIYAKU_OFFLINE"


def go_offline() -> None:
    """Call it before the model libraries are imported. It also holds for the processes that this starts."""
    # Offline, Transformers would still run kernels that some other program has left in the hub's cache.
    os.environ.update({_OFFLINE: "1", "HF_HUB_OFFLINE": "1", "USE_HUB_KERNELS": "NO"})


def is_offline() -> bool:
    return _OFFLINE in os.environ
