# The demo, and an example to copy. A file given with --configfile replaces this one.
# Keys that are left out take the papers' values; docs/reference/configuration.md lists them all.
name: demo  # results go to results/demo/

translation:
  languages: [en, ja]

  # A model of half a million parameters, trained here on the corpus's single sentences.
  # To start from a real one, replace this with `model:` and a hub id or a folder.
  small_model: {layers: 2, width: 128, vocabulary: 1200, block_size: 64, batch_size: 8, warmup: 0.05}

  # A catalogue name, a path, or two aligned paths. This corpus is synthetic, with faults planted in it.
  corpus: synthetic/corpus
  filter:
    encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    min: 0.5  # a band belongs to its encoder
    max: 0.999
    shards: 2

  formats: [original, monolingual, en-ja, ja-en, mix, en-ja2mix]
  pretrain: {block_size: 64, batch_size: 8, epochs: 4, learning_rate: 2e-3, warmup: 0.05}

  finetune:
    train: [synthetic/finetune]
    dev: synthetic/dev
    epochs: 4
    batch_size: 16
    warmup: 0.1
    evaluations: 4
    tunings:  # `[full, lora]` takes the paper's rates; a tuning can override any key of `finetune`
      - {name: full, learning_rate: 1e-3}
      - {name: lora, learning_rate: 1e-2}

  decode: {max_new_tokens: 32}
  test_sets:
    synthetic: synthetic/test
  metrics: [bleu, chrf]

instructions:
  models: [HuggingFaceTB/SmolLM2-135M-Instruct]
  # The built-in tasks, on four model-written instances each: enough to show the tables, not to trust them.
  tasks:
    ls: {data: {de: demo/ls-de}}
    mrc: {data: {de: demo/mrc-de}}
    rc: {data: {de: demo/rc-de, ja: demo/rc-ja}}
  translators: {de: google-t5/t5-small}  # writes the instruction `tgt-mt`
  decode: {max_new_tokens: 12}

neurons:
  models: [HuggingFaceTB/SmolLM2-135M-Instruct]
  languages: [en, de, ja]
  text: demo
  held_out: 4

resources:
  threads: 1  # models this small run faster side by side
