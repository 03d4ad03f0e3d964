"""Train the tiny Transformers in this folder with the real fairseq, and record what fairseq makes of them.

They learn Taiyaku's synthetic corpus. One comes from each generation of fairseq's checkpoint format:

    uv run python tests/fairseq_models/make.py WORK NEW_PYTHON OLD_PYTHON

NEW_PYTHON is Python 3.8 with fairseq==0.12.2 torch==1.8.1 torchaudio==0.8.1 'numpy<1.24', and OLD_PYTHON is
Python 3.8 with fairseq==0.8.0 torch==1.4.0 'numpy<1.20' 'sacrebleu<1.5'.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import sentencepiece

from taiyaku.data.catalogue.synthetic import synthetic_pairs

HERE = Path(__file__).parent.absolute()
TRAIN = """--arch transformer --encoder-layers 2 --decoder-layers 1 --encoder-embed-dim 24
--decoder-embed-dim 24 --encoder-ffn-embed-dim 32 --decoder-ffn-embed-dim 32 --encoder-attention-heads 2
--decoder-attention-heads 2 --dropout 0 --optimizer adam --lr 0.005 --lr-scheduler inverse_sqrt
--warmup-updates 200 --criterion label_smoothed_cross_entropy --label-smoothing 0.1 --max-epoch 12
--max-tokens 600 --no-epoch-checkpoints --no-save-optimizer-state --num-workers 0 --log-format none"""


def write_text(work):
    """Write the subword models, and each part's pieces. Return the test sentences."""
    pairs = {"train": [pair for pair in synthetic_pairs("corpus") if not pair.planted]}
    pairs |= {"valid": synthetic_pairs("dev")[:20], "test": synthetic_pairs("test")[:40]}
    for side, language in enumerate(("en", "ja")):
        with (HERE / f"spm.{language}.nopretok.model").open("wb") as model:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=(pair[side] for pair in pairs["train"]),
                model_writer=model,
                vocab_size=400,
                hard_vocab_limit=False,
                normalization_rule_name="identity",
                minloglevel=2,
            )
        for part, rows in pairs.items():
            lines = subwords(language).encode([pair[side] for pair in rows], out_type=str)
            (work / f"{part}.{language}").write_text(
                "".join(" ".join(line) + "\n" for line in lines), "utf-8"
            )
    return {"en": [pair.first for pair in pairs["test"]], "ja": [pair.second for pair in pairs["test"]]}


def subwords(language):
    return sentencepiece.SentencePieceProcessor(str(HERE / f"spm.{language}.nopretok.model"))


def make(work, python, source, target, options, sentences):
    def fairseq(command, words):
        program = Path(python).absolute().with_name(f"fairseq-{command}")
        return subprocess.check_output([program, *words.split(), "--cpu"], cwd=work, encoding="utf-8")

    name = f"{source}-{target}"
    parts = "--trainpref train --validpref valid --testpref test"
    fairseq("preprocess", f"-s {source} -t {target} {parts} --destdir {name}")
    fairseq("train", f"{name} --save-dir {name} {TRAIN} {options}")
    printed = fairseq("generate", f"{name} --path {name}/checkpoint_last.pt --beam 6 --lenpen 1")
    (HERE / name).mkdir(exist_ok=True)
    shutil.copyfile(work / name / "checkpoint_last.pt", HERE / name / "model.pt")
    for language in (source, target):
        shutil.copyfile(work / name / f"dict.{language}.txt", HERE / name / f"dict.{language}.txt")
    with (HERE / name / "outputs.jsonl").open("w", encoding="utf-8") as file:
        for number, sentence in enumerate(sentences[source]):
            score, pieces = re.search(rf"^H-{number}\t(.*)\t(.*)$", printed, re.MULTILINE).groups()
            output = {"source": sentence, "pieces": pieces, "score": float(score)}
            file.write(json.dumps(output, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    work, new_python, old_python = map(Path, sys.argv[1:])
    work.mkdir()
    sentences = write_text(work)
    make(work, new_python, "en", "ja", "--share-decoder-input-output-embed", sentences)
    make(work, old_python, "ja", "en", "", sentences)
