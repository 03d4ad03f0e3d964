# A German-Ukrainian translator from your own crawl and a 7B model, on two GPUs of 24 GB.
# Look before you start: taiyaku plan --configfile workstation-7b.yaml --gpu-memory 24
name: workstation-7b

translation:
  languages: [de, uk]
  model: Qwen/Qwen2.5-7B

  corpus: data/crawl.tsv  # German, a tab, Ukrainian
  split: {test: 1000, finetune: 10000}
  filter:  # run the target `filter` first, and choose the band from its histogram
    check_languages: [de, uk]
    min_length: 10
    max_length: 600
    max_length_ratio: 2.5
    encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    min: 0.6
    max: 0.999

  formats: [original, mix]
  pretrain: {method: qlora, max_tokens: 1e8, block_size: 1024, batch_size: 64}
  finetune:
    train: [{split: finetune}]
    dev: flores200/dev
    epochs: 1
    tunings: [qlora]
  untuned: {shots: [0, 5]}

  decode: {beams: 4, max_new_tokens: 256}
  test_sets:
    flores: flores200
    crawl: {split: test}  # its references are as noisy as the crawl

resources:
  devices: 2
  activation_checkpointing: true
