"""Every stage by name. Naming a stage imports nothing."""

from typing import NamedTuple


class Stage(NamedTuple):
    module: str
    stored: bool = False
    """Its work is dear, so it is kept in the store."""
    trains: bool = False
    """It trains or embeds, so that a run asks before it does stored work again."""
    translates: bool = False
    """It writes a system's segments."""


STAGES = {
    "fetch_model": Stage("taiyaku.models.fetch"),
    "download": Stage("taiyaku.translation.download"),
    "import_pairs": Stage("taiyaku.translation.import_pairs"),
    "split": Stage("taiyaku.translation.split"),
    "embed": Stage("taiyaku.translation.embed", stored=True, trains=True),
    "select_pairs": Stage("taiyaku.translation.select_pairs"),
    "filter_page": Stage("taiyaku.report.filter_page"),
    "small_model": Stage("taiyaku.translation.small_model", stored=True, trains=True),
    "tokenise": Stage("taiyaku.translation.tokenise"),
    "pack": Stage("taiyaku.translation.pack"),
    "pretrain": Stage("taiyaku.translation.pretrain", stored=True, trains=True),
    "sft_pairs": Stage("taiyaku.translation.sft_pairs"),
    "dev_pairs": Stage("taiyaku.translation.dev_pairs"),
    "finetune": Stage("taiyaku.translation.finetune", stored=True, trains=True),
    "translate": Stage("taiyaku.translation.translate", stored=True, translates=True),
    "translate_untuned": Stage("taiyaku.translation.translate_untuned", stored=True, translates=True),
    "convert_baseline": Stage("taiyaku.translation.convert_baseline"),
    "translate_baseline": Stage("taiyaku.translation.translate_baseline", stored=True, translates=True),
    "read_baseline": Stage("taiyaku.translation.read_baseline", translates=True),
    "environment": Stage("taiyaku.models.environment"),
    "fetch_comet": Stage("taiyaku.translation.fetch_comet"),
    "comet": Stage("taiyaku.translation.comet", stored=True),
    "measure": Stage("taiyaku.translation.measure"),
    "find_seen": Stage("taiyaku.translation.find_seen"),
    "overlap": Stage("taiyaku.translation.count_overlap"),
    "compare": Stage("taiyaku.translation.compare"),
    "translation_table": Stage("taiyaku.report.translation_table"),
    "model_cards": Stage("taiyaku.report.model_cards"),
    "instances": Stage("taiyaku.instructions.instances"),
    "translate_instructions": Stage("taiyaku.instructions.translate_texts", stored=True),
    "prompts": Stage("taiyaku.instructions.prompts"),
    "answer": Stage("taiyaku.instructions.answer", stored=True),
    "compare_instructions": Stage("taiyaku.instructions.compare"),
    "instruction_tables": Stage("taiyaku.report.instruction_tables"),
    "language_text": Stage("taiyaku.neurons.language_text"),
    "count_neurons": Stage("taiyaku.neurons.count", stored=True),
    "identify_neurons": Stage("taiyaku.neurons.identify"),
    "ablate_neurons": Stage("taiyaku.neurons.ablate", stored=True),
    "dump_neurons": Stage("taiyaku.neurons.dump", stored=True),
    "analyse_neurons": Stage("taiyaku.neurons.analyse"),
    "neuron_figures": Stage("taiyaku.report.neuron_figures"),
    "report": Stage("taiyaku.report.whole_report"),
}
