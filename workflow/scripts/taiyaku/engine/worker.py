"""One of the processes that torchrun starts. It runs the stage, and reports to the launcher."""

import os
import sys
import threading
import traceback

from taiyaku.config.errors import UserError
from taiyaku.engine.launch import Order, report, run_module
from taiyaku.engine.stages import library_versions
from taiyaku.models.batching import StartAgain, is_out_of_memory
from taiyaku.models.progress import on_stop_signal, request_stop


def _obey_launcher() -> None:
    """Standard input is the launcher's pipe."""
    while os.read(0, 1):
        request_stop()
    # With the launcher goes its lock on the store, so nothing more may be written there.
    os._exit(1)


def _work(order: Order) -> None:
    from taiyaku.models.training import processes, step_loss

    step_loss.go_on_with(order.budget)
    processes.join()
    facts, first = run_module(order.module, order.settings, order.job), processes.is_first()
    processes.leave()
    if first:
        report("facts", facts | {"versions": library_versions()})


def main(order_json: str) -> None:
    order = Order.model_validate_json(order_json)
    threading.Thread(target=_obey_launcher, daemon=True).start()
    with on_stop_signal(request_stop):
        try:
            _work(order)
            return
        except UserError as error:
            report("user", str(error))
        except StartAgain as error:
            report("budget", error.budget)
        except Exception as error:
            traceback.print_exc()
            text = f"{type(error).__name__}: {error}".splitlines()[0][:500]
            kind = "memory" if is_out_of_memory(error) else "other"
            report(kind, f"in training process {os.environ['RANK']}, {text}")
    # An orderly exit would wait for exchanges that the others will never finish.
    os._exit(1)


if __name__ == "__main__":
    main(sys.argv[1])
