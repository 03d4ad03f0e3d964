# The study that `python -m benchmarks --stages study` runs, with today's code and with the first release's.
name: study
translation:
  languages: [en, ja]
  small_model: {layers: 2, width: 128, vocabulary: 1200, block_size: 64, batch_size: 8, warmup: 0.05}
  corpus: {name: synthetic/corpus, sample: 2000}
  filter: {encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, min: 0.5, max: 0.999}
  formats: [original, en-ja, ja-en]
  pretrain: {block_size: 64, batch_size: 8, epochs: 4, learning_rate: 2e-3, warmup: 0.05}
  finetune:
    train: [synthetic/finetune]
    dev: synthetic/dev
    epochs: 4
    batch_size: 16
    warmup: 0.1
    evaluations: 4
    tunings: [{name: full, learning_rate: 1e-3}, {name: lora, learning_rate: 1e-2}]
  decode: {max_new_tokens: 32}
  test_sets: {synthetic: synthetic/test}
  metrics: [bleu, chrf]
resources:
  threads: 1
