"""A file in the shape of the authors' src/prompt_template.py. It holds none of their wording."""

LANGUAGES = {"ls": "de es fr ja zh", "mrc": "de es fr id ja ko zh", "rc": "de es fr id ja ko zh"}
_SHAPES = {
    "ls": ("sentence, word", "Simplify.\n\nS: {sentence}\n\nW: {word}"),
    "mrc": ("question, passage", "Quote.\n\nQ: {question}\n\nP: {passage}"),
    "rc": ("sentence, label_nl", "`{label_nl[1]}`か`{label_nl[0]}`か。\n\nR: {sentence}"),
}


def _function(name, arguments, text):
    return f"def {name}({arguments}):\n    prompt = f'''\n{text}\n\nA: '''\n    return prompt\n\n"


def authors_file():
    source = ""
    for task, languages in LANGUAGES.items():
        for suffix in ["en", *(code + mark for code in languages.split() for mark in ("", "_translate"))]:
            name, (arguments, text) = f"{task}_{suffix}", _SHAPES[task]
            if name == "ls_en":
                arguments, text = f"{arguments}, lang", f"In {{lang}}. {text}"
            source += _function(f"prompt_{name}", arguments, f"({suffix}) {text}")
            source += _function(
                f"prompt_{name}_with_example", f"{arguments}, examples", f"{{examples}}{text}"
            )
            source += _function(f"example_{name}", f"{arguments}, ans", f"{text} {{ans}}</s>")
    return source
