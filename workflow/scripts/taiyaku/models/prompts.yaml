# The prompts that models are tuned and decoded with, by source language (Kondo et al., section 4.2.2).
# The paper prints the two Japanese labels swapped; here they are the right way round.
# A language that is not listed takes the first entry.
en: "Translate this from {source_language} to {target_language}:\n{source_language}: {source}\n{target_language}: {target}"
ja: "これを{source_language}から{target_language}に翻訳してください:\n{source_language}: {source}\n{target_language}: {target}"
