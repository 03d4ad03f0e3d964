# The demo, and an example to copy. A file given with --configfile replaces this one.
# Keys that are left out take the papers' values; docs/reference/configuration.md lists them all.
name: demo  # results go to results/demo/

translation:
  languages: [en, ja]

  # A model of a quarter of a million parameters, trained here on the corpus's single sentences.
  # To start from a real one, replace this with `model:` and a hub id or a folder.
  small_model: {layers: 2, width: 64, vocabulary: 1200, block_size: 64, batch_size: 8, epochs: 6, warmup: 0.05}

  # A catalogue name, a path, or two aligned paths. This corpus is synthetic, with faults planted in it.
  corpus: {name: synthetic/corpus, sample: 1200}
  filter:
    encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    min: 0.5  # a band belongs to its encoder
    max: 0.999

  formats: [original, monolingual, en-ja, ja-en, mix, en-ja2mix]
  pretrain: {block_size: 64, batch_size: 8, epochs: 12, learning_rate: 6e-3, warmup: 0.05}

  finetune:
    train: [synthetic/finetune]
    dev: synthetic/dev
    epochs: 4
    batch_size: 16
    warmup: 0.1
    evaluations: 1
    tunings:  # `[full, lora]` takes the paper's rates; a tuning can override any key of `finetune`
      - {name: full, learning_rate: 3e-3}
      - {name: lora, learning_rate: 1e-2, formats: [original, en-ja]}

  decode: {max_new_tokens: 32}
  test_sets:
    synthetic: synthetic/test
  metrics: [bleu, chrf]

instructions:
  models: [HuggingFaceTB/SmolLM2-135M-Instruct]
  # The built-in tasks, on two model-written instances each: enough to show the tables, not to trust them.
  tasks:
    ls: {data: {de: {name: demo/ls-de, sample: 2}}}
    mrc: {data: {de: {name: demo/mrc-de, sample: 2}}}
    rc: {data: {de: {name: demo/rc-de, sample: 2}}}
  translators: {de: google-t5/t5-small}  # writes the instruction `tgt-mt`
  decode: {max_new_tokens: 8}

neurons:
  models: [HuggingFaceTB/SmolLM2-135M-Instruct]
  languages: [en, de, ja]
  text: {name: demo, sample: 8}
  held_out: 2
  ablation_sentences: 2

resources:
  threads: 1  # models this small run faster side by side
