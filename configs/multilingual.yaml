# Three languages, with replay and synthetic pairs, in about an hour on two cores.
# docs/how-to/mixtures.md explains the keys, and docs/explanation/results.md has the figures.
name: multilingual

translation:
  languages: [en, de, fr]  # the first is the hub
  small_model: {layers: 3, width: 128, vocabulary: 3000, block_size: 64, batch_size: 16, warmup: 0.05}

  corpora:
    captions: {name: multi30k, sample: 11000}
    # Everyday English. The small model knows it, and pre-training on captions can make it forget.
    replay: {name: tatoeba, languages: [en], sample: 20000, share: 0}
    synthetic:
      name: multi30k
      languages: [en]
      sample: 4000
      seed: 1
      translate: {into: de, model: google-t5/t5-small, decode: {max_new_tokens: 96}, shards: 2}
      share: 0
  split: {finetune: 500}
  filter:
    encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    min: 0.5
    max: 0.999

  seed: [0, 1, 2]
  formats: [original, en-xx, xx-en]
  vary:
    corpora:
      captions: {}
      replay: {replay: {share: 0.05}}
      synthetic: {synthetic: {share: null}}  # without a share, it counts as it is
  pretrain: {block_size: 64, batch_size: 16, epochs: 2, learning_rate: 3e-3, warmup: 0.03}

  finetune:
    train: [{split: finetune}]
    dev: {name: multi30k/dev, sample: 200}
    epochs: 2
    batch_size: 16
    schedule: cosine
    warmup: 0.05
    evaluations: 2
    tunings: [{name: full, learning_rate: 5e-4}]

  decode: {max_new_tokens: 80}
  test_sets:
    flickr: {name: multi30k/test, directions: [en-xx, xx-en, de-fr]}  # no system is tuned for de-fr
  metrics: [bleu, chrf]

resources:
  threads: 1  # models this small run faster side by side
