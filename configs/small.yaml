# Both studies on real text, at a size that two cores can run. docs/explanation/results.md has the figures.
name: small

translation:
  languages: [en, ja]
  small_model: {layers: 3, width: 128, vocabulary: 3000, block_size: 64, batch_size: 16, warmup: 0.05}

  corpus: tatoeba
  # Tatoeba repeats a sentence with several translations. No held-out sentence stays in the corpus.
  split: {test: 1000, dev: 400, finetune: 1000}
  filter:
    encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    min: 0.3
    max: 0.999
    shards: 2

  seed: [0, 1, 2]
  formats: [original, monolingual, en-ja, ja-en]  # `mix` and `en-ja2mix` would add half as much again
  pretrain: {block_size: 64, batch_size: 16, epochs: 2, learning_rate: 3e-3, warmup: 0.03}

  finetune:
    train: [{split: finetune}]
    dev: {split: dev}
    epochs: 2
    batch_size: 16
    schedule: cosine
    warmup: 0.05
    evaluations: 4
    tunings:
      - {name: full, learning_rate: 5e-4}  # at 2e-4, `original` does not learn to end its outputs
      - {name: lora, learning_rate: 2e-3}

  decode: {max_new_tokens: 48}
  test_sets:
    tatoeba: {split: test}
    bsd: {name: bsd, sample: 500}
  metrics: [bleu, chrf]

instructions:
  models: [HuggingFaceTB/SmolLM2-135M-Instruct]
  tasks:
    ls:
      data:
        zh: {name: chinese-ls, sample: 30}
    mrc:
      data:
        de: {name: germanquad, sample: 15}
        id: {name: tydiqa-goldp/id, sample: 15}
    rc:
      data:
        id: {name: prdect-id, sample: 40}
        ko: {name: nsmc, sample: 40}
  translators: {de: google-t5/t5-small}

neurons:
  models: [HuggingFaceTB/SmolLM2-135M-Instruct]
  languages: [en, de, id, ko, zh, ja]
  text: {name: language-samples, sample: 80}
  held_out: 30
  ablation_sentences: 12  # each is read 13 times
  instances: 20

resources:
  threads: 1  # models this small run faster side by side
