import re


def card_translator(model, monkeypatch):
    """Run the code on a model's card where the card says to, and return its function."""
    monkeypatch.chdir(model)
    [code] = re.findall(r"```python\n(.*?)```", (model / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    assert "taiyaku" not in code
    exec(code, names := {})
    return names["translate"]
