"""Per-segment statistics of BLEU, chrF, COMET and the rates of faulty outputs."""

import hashlib
import json
import sys
from collections.abc import Iterable, Sequence

from sacrebleu.metrics import BLEU, CHRF

from taiyaku.config.scoring import Metric
from taiyaku.data.corpus import sentence_key
from taiyaku.data.languages import identification
from taiyaku.translation.scoring.measurement import Measurement, SegmentScores
from taiyaku.translation.scoring.ngrams import BleuCounter, ChrfCounter, check_bleu_tokenizer

# From this many outputs that end in a split full stop, sacreBLEU takes the text to be tokenised.
_LOOKS_TOKENISED = 100


def _rate_statistics(flags: Iterable[bool]) -> list[list[float]]:
    return [[int(flag), 1] for flag in flags]


class Scorer:
    """Measures any number of systems on one test set, whose references it tokenises once."""

    def __init__(
        self,
        sources: Sequence[str],
        references: Sequence[str],
        language: str,
        metrics: Sequence[Metric],
        bleu_tokenizer: str | None = None,
    ) -> None:
        if not references or len(sources) != len(references):
            raise ValueError(f"cannot score {len(sources)} sources against {len(references)} references")
        self._language, self._metrics = language, list(dict.fromkeys(metrics))
        self._source_keys = [sentence_key(source) for source in sources]
        self._digest = hashlib.sha256(json.dumps([list(sources), list(references)]).encode()).hexdigest()
        self._counters: dict[str, BleuCounter | ChrfCounter] = {}
        self._signatures: dict[str, str] = {}
        # sacreBLEU signs only once it has seen how many references a segment has.
        for metric in self._metrics:
            if metric == "bleu":
                bleu = BLEU(tokenize=check_bleu_tokenizer(bleu_tokenizer, language), references=[[""]])
                self._counters[metric] = BleuCounter(references, bleu.tokenizer)
                self._signatures[metric] = str(bleu.get_signature())
            elif metric == "chrf":
                self._counters[metric] = ChrfCounter(references)
                self._signatures[metric] = str(CHRF(references=[[""]]).get_signature())

    def measure(
        self,
        hypotheses: Sequence[str],
        documents: Sequence[str | None] | None = None,
        truncated: Sequence[bool] | None = None,
        comet: SegmentScores | None = None,
    ) -> Measurement:
        """Measure one system. Without its decoder's `truncated` flags, there is no such rate."""
        if len(hypotheses) != len(self._source_keys):
            raise ValueError(f"{len(hypotheses)} hypotheses for {len(self._source_keys)} references")
        split_stops = sum(hypothesis.endswith(" .") for hypothesis in hypotheses)
        if "bleu" in self._metrics and split_stops >= _LOOKS_TOKENISED:
            print(f'Warning: {split_stops} outputs end in " ."; BLEU needs detokenised text', file=sys.stderr)
        signatures: dict[str, str] = {}
        statistics: dict[str, list[list[float]]] = {}
        for name in self._metrics:
            if counter := self._counters.get(name):
                signatures[name] = self._signatures[name]
                statistics[name] = counter.statistics(hypotheses).tolist()
            elif name == "comet":
                if comet is None or len(comet.scores) != len(hypotheses):
                    raise ValueError(f"each of the {len(hypotheses)} hypotheses needs one COMET score")
                signatures[name], statistics[name] = comet.signature, [[score, 1] for score in comet.scores]

        keys = [sentence_key(hypothesis) for hypothesis in hypotheses]
        signatures["empty"] = "output:blank"
        statistics["empty"] = _rate_statistics(not key for key in keys)
        signatures["copy"] = "output:source|ignore:case,width,space"
        statistics["copy"] = _rate_statistics(
            bool(key) and key == source for key, source in zip(keys, self._source_keys, strict=True)
        )
        signatures["off_target"] = f"lid:{identification.MODEL}|lang:{self._language}"
        if identification.is_identifiable(self._language):
            signatures["off_target"] += f"|confidence:{identification.CONFIDENCE}"
            statistics["off_target"] = _rate_statistics(identification.off_target(hypotheses, self._language))
        else:
            signatures["off_target"] += "|known:no"
        if truncated is not None:
            signatures["truncated"] = "stop:token-limit"
            statistics["truncated"] = _rate_statistics(truncated)
        return Measurement(self._digest, list(documents or [None] * len(keys)), signatures, statistics)
