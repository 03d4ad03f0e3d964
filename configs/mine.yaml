# A study of your own. Keys that are left out take the papers' values; paths start from this folder.
name: mine  # results go to results/mine/

# Which way of pre-training on parallel text makes the best translator?
translation:
  languages: [en, de]
  model: EleutherAI/pythia-70m  # a hub id or a folder
  corpus: data/crawl.tsv  # a table, TMX, or two aligned files as [crawl.en, crawl.de]
  # Pairs held out from it. Give cleaner sets if you have them.
  split: {test: 1000, dev: 500, finetune: 2000}
  filter:  # the target `filter` shows the similarities, so that you can choose the band before training
    encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    min: 0.5
    max: 0.999
  formats: [original, en-de, de-en, mix]
  pretrain: {block_size: 256, batch_size: 16}
  finetune:
    train: [{split: finetune}]
    dev: {split: dev}
    tunings: [full, lora]
  decode: {max_new_tokens: 128}
  test_sets:
    held-out: {split: test}
  # seed: [0, 1, 2]  # for verdicts that survive another seed
  # vary: {filter.min: [0.3, 0.5, 0.7]}  # every value is run, and tested against the others

# Should a model be instructed in English, or in the language of the text?
# instructions:
#   models: [HuggingFaceTB/SmolLM2-135M-Instruct]
#   tasks:
#     rc: {data: {ko: {name: nsmc, sample: 100}}}
