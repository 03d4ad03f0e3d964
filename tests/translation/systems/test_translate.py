import torch

from taiyaku.config.decoding import Decode
from taiyaku.models.files.folder import ModelNotes, write_notes
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.translation.scoring.measurement import read_json_lines
from taiyaku.translation.systems import translate
from tiny import new_job, random_model, save_tokenizer, store_pairs

ANSWERS = {"cat": "\n猫\r\nE: dog\u2028more", "dog": " 犬"}


def test_an_output_of_several_lines_is_one_record_that_keeps_its_raw_text(tmp_path):
    folder = save_tokenizer(tmp_path / "model")
    tokenizer, model = Tokenizer(folder), random_model()
    optimiser = torch.optim.Adam(model.parameters(), lr=1e-2)
    for source, answer in [*ANSWERS.items()] * 60:
        prompt, rest = tokenizer.encode([f"E: {source}\nJ:", answer])
        tokens = torch.tensor([[*prompt, *rest, tokenizer.eos]])
        model(tokens, labels=tokens).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    model.save_pretrained(folder)
    write_notes(folder, ModelNotes(prompts={"en-ja": "E: {source}\nJ: {target}"}))

    test_set = store_pairs(tmp_path / "set", [("cat", "猫"), ("dog", "犬")])
    job = new_job(tmp_path, {"model": folder, "set": test_set})
    translate.run(translate.StageSettings(direction="en-ja", decode=Decode()), job)
    assert [
        (each["source"], each["raw"], each["hypothesis"])
        for each in read_json_lines(job.out / "segments.jsonl")
    ] == [("cat", ANSWERS["cat"], "猫"), ("dog", " 犬", "犬")]
