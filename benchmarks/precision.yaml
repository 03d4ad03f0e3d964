# Does training in bfloat16 on a CPU keep scores within the seeds' spread? See docs/explanation/performance.md.
name: precision
translation:
  languages: [en, de]
  model: HuggingFaceTB/SmolLM2-135M
  seed: [0, 1, 2]
  vary:
    finetune.precision: [float32, bfloat16]
  finetune:
    train: [{name: multi30k, sample: 320}]
    dev: {name: multi30k/dev, sample: 48}
    directions: [en-de]
    tunings: [{name: full, learning_rate: 2e-4}]
    epochs: 1
    batch_size: 16
    warmup: 0.1
    evaluations: 1
  decode: {max_new_tokens: 40, precision: float32}
  test_sets: {captions: {name: multi30k/test, sample: 200, directions: [en-de]}}
  metrics: [bleu, chrf]
resources:
  threads: 1
