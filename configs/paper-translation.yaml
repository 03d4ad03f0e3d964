# Kondo, Utsuro, Morishita and Nagata, at full size: five pre-training runs of a 3.8B model, each some
# 30 hours on one H100. Every value is the paper's; docs/explanation/method.md lists the choices made where
# it is silent.
name: paper-translation

translation:
  languages: [en, ja]
  model: rinna/bilingual-gpt-neox-4b

  corpus: jparacrawl  # downloading it accepts NTT's terms, which allow research use only
  filter:  # the paper keeps 20.8 million pairs
    encoder: setu4993/LEALLA-large
    min: 0.4
    max: 0.95
    shards: 16
    deduplicate: false  # the paper takes neither of these steps
    decontaminate: false

  formats: [original, monolingual, en-ja, ja-en, mix, en-ja2mix]
  pretrain:
    dev: sacrebleu/wmt20+wmt21
    block_size: 2048
    batch_size: 256
    epochs: 1
    learning_rate: 1.5e-4
    schedule: cosine

  finetune:
    train:  # about 15,000 pairs in each direction
      - sacrebleu/wmt20/dev
      - sacrebleu/wmt20
      - flores200/dev
      - flores200
      - {name: kftt/train, sample: 10000}
    dev: sacrebleu/wmt21
    decontaminate: false
    batch_size: 64
    epochs: 5
    schedule: inverse_sqrt
    lora: {rank: 16, alpha: 32, dropout: 0.05}
    tunings:
      - {name: full, learning_rate: 3.0e-5}
      - {name: lora, learning_rate: 2.0e-4}
      # Appendix A: LoRA straight on 10 million pairs of the corpus, with one model for each direction.
      - &appendix-a
        name: direct-en-ja
        directions: [en-ja]
        method: lora
        formats: [original]
        corpus_band: {min: 0.76, max: 0.95}
        dev: sacrebleu/wmt20+wmt21
        epochs: 1
        # The paper gives only 16.8M trainable parameters. This rank comes nearest, at the same scaling.
        lora: {rank: 41, alpha: 82}
      - {<<: *appendix-a, name: direct-ja-en, directions: [ja-en]}

  # Table 4. Each set is translated both ways, but WMT22 has its own text for each.
  # Get the manual sets as docs/reference/data.md says, or delete their lines.
  test_sets:
    aspec: aspec  # manual
    jesc: jesc
    kftt: kftt
    ted: ted/tst2015  # manual
    bsd: bsd
    wmt19-robust-enja: sacrebleu/mtnt2019/en-ja
    wmt19-robust-jaen: sacrebleu/mtnt2019/ja-en
    wmt20-robust1-enja: sacrebleu/wmt20/robust/set1
    wmt20-robust2-enja: sacrebleu/wmt20/robust/set2/en-ja
    wmt20-robust2-jaen: sacrebleu/wmt20/robust/set2/ja-en
    iwslt21: iwslt21/dev  # manual
    wmt22: sacrebleu/wmt22
  metrics: [bleu, comet]
  comet: {model: Unbabel/wmt22-comet-da}
  baseline: jparacrawl/big  # the paper does not name the size

statistics:
  unit: segment

# Not the paper's, and no result depends on them. Full training is estimated to fill one GPU of 80 GB to
# the brim, so use two, or activation checkpointing. The Slurm profile asks for four.
resources:
  shard: true
  activation_checkpointing: false
  # devices: 2  # on a workstation
  checkpoint_minutes: 60  # a checkpoint is 46 GB, and training waits for it
