"""Metrics and directions, as a reader knows them."""

_METRICS = {"bleu": "BLEU", "chrf": "chrF", "comet": "COMET"}


def metric_name(metric: str) -> str:
    return _METRICS[metric]


def direction_name(direction: str) -> str:
    return direction.replace("-", " to ")
