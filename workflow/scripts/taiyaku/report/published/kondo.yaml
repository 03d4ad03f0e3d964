citation: Kondo, Utsuro, Morishita and Nagata, 対訳データを用いた継続事前訓練による大規模言語モデルの翻訳精度評価

# What the numbers belong to. Keys that are left out have the paper's value by default.
setup:
  translation:
    languages: [en, ja]
    model: rinna/bilingual-gpt-neox-4b
    corpus: jparacrawl
    filter: {deduplicate: false, decontaminate: false}
    formats: [original, monolingual, en-ja, ja-en, mix, en-ja2mix]
    pretrain: {dev: sacrebleu/wmt20+wmt21}
    finetune:
      train: [sacrebleu/wmt20/dev, sacrebleu/wmt20, flores200/dev, flores200, {name: kftt/train, sample: 10000}]
      dev: sacrebleu/wmt21
      decontaminate: false
      tunings:
        - full
        - lora
        - &appendix-a
          name: direct-en-ja
          directions: [en-ja]
          method: lora
          formats: [original]
          corpus_band: {min: 0.76, max: 0.95}
          dev: sacrebleu/wmt20+wmt21
          epochs: 1
          lora: {rank: 41, alpha: 82}
        - {<<: *appendix-a, name: direct-ja-en, directions: [ja-en]}
    test_sets:
      aspec: aspec
      jesc: jesc
      kftt: kftt
      ted: ted/tst2015
      bsd: bsd
      wmt19-robust-enja: sacrebleu/mtnt2019/en-ja
      wmt19-robust-jaen: sacrebleu/mtnt2019/ja-en
      wmt20-robust1-enja: sacrebleu/wmt20/robust/set1
      wmt20-robust2-enja: sacrebleu/wmt20/robust/set2/en-ja
      wmt20-robust2-jaen: sacrebleu/wmt20/robust/set2/ja-en
      iwslt21: iwslt21/dev
      wmt22: sacrebleu/wmt22
    metrics: [bleu, comet]
    baseline: jparacrawl/big

# Tables 1 to 3, by direction, metric, test set and tuning. A list follows the order of `formats`.
numbers:
  en-ja:
    bleu:
      aspec:
        baseline: 19.8
        full: [5.2, 5.1, 19.1, 6.6, 18.4, 17.6]
        lora: [5.5, 4.6, 19.0, 6.4, 18.5, 17.2]
      jesc:
        baseline: 6.2
        full: [3.6, 3.6, 7.4, 4.3, 7.4, 7.3]
        lora: [3.7, 3.4, 7.3, 3.9, 7.0, 6.8]
      kftt:
        baseline: 10.2
        full: [6.8, 6.7, 15.5, 7.1, 14.1, 13.5]
        lora: [6.8, 6.1, 15.0, 6.3, 13.5, 12.4]
      ted:
        baseline: 11.4
        full: [5.4, 5.4, 12.7, 6.7, 12.3, 11.8]
        lora: [5.3, 5.1, 12.8, 6.3, 12.9, 11.9]
      bsd:
        baseline: 12.6
        full: [7.6, 7.5, 14.4, 8.6, 14.1, 13.6]
        lora: [8.0, 7.5, 15.5, 8.6, 15.2, 14.2]
      wmt19-robust-enja:
        baseline: 13.9
        full: [6.7, 6.0, 15.2, 6.7, 14.4, 14.2]
        lora: [6.1, 5.5, 15.1, 6.7, 14.7, 14.3]
      wmt19-robust-jaen:
        baseline: 12.3
        full: [6.9, 5.9, 13.7, 7.4, 14.2, 14.2]
        lora: [6.6, 5.4, 13.5, 7.1, 13.6, 13.1]
      wmt20-robust1-enja:
        baseline: 17.6
        full: [7.7, 7.1, 18.4, 7.5, 17.5, 15.3]
        lora: [7.7, 6.5, 19.5, 8.0, 18.7, 17.2]
      wmt20-robust2-enja:
        baseline: 13.8
        full: [6.1, 5.5, 14.8, 6.8, 13.9, 13.4]
        lora: [5.2, 4.9, 14.8, 6.8, 13.7, 13.7]
      wmt20-robust2-jaen:
        baseline: 7.3
        full: [3.7, 3.7, 9.3, 4.3, 9.3, 8.8]
        lora: [3.6, 3.6, 9.8, 4.0, 9.0, 8.5]
      iwslt21:
        baseline: 12.8
        full: [5.6, 5.3, 13.2, 6.6, 12.8, 12.3]
        lora: [5.7, 5.2, 13.2, 7.0, 12.8, 12.6]
      wmt22:
        baseline: 21.8
        full: [10.3, 11.0, 23.1, 11.9, 22.0, 21.2]
        lora: [10.9, 9.8, 23.1, 11.7, 22.1, 21.3]
        direct-en-ja: [17.2]
    comet:
      aspec:
        baseline: 88.5
        full: [79.0, 78.7, 88.6, 80.5, 88.1, 87.9]
        lora: [79.2, 77.1, 88.7, 80.7, 88.2, 87.9]
      jesc:
        baseline: 72.6
        full: [71.9, 71.4, 76.0, 72.4, 75.7, 75.1]
        lora: [71.9, 70.8, 75.7, 72.4, 75.8, 75.5]
      kftt:
        baseline: 82.4
        full: [76.4, 76.4, 84.4, 76.4, 83.3, 82.8]
        lora: [76.4, 75.7, 84.3, 76.1, 83.7, 82.6]
      ted:
        baseline: 78.9
        full: [77.2, 76.4, 83.6, 78.1, 83.0, 82.7]
        lora: [76.6, 75.1, 83.2, 77.7, 83.0, 82.5]
      bsd:
        baseline: 85.5
        full: [81.7, 81.3, 87.5, 82.9, 87.0, 86.8]
        lora: [81.8, 81.2, 87.7, 83.1, 87.4, 87.1]
      wmt19-robust-enja:
        baseline: 76.6
        full: [75.1, 74.2, 81.7, 75.3, 81.2, 80.5]
        lora: [74.4, 73.1, 81.5, 75.1, 81.0, 80.9]
      wmt19-robust-jaen:
        baseline: 79.2
        full: [75.7, 75.0, 82.5, 76.1, 81.7, 81.4]
        lora: [75.3, 73.9, 81.8, 76.2, 81.8, 81.2]
      wmt20-robust1-enja:
        baseline: 67.1
        full: [66.5, 64.6, 76.8, 65.6, 76.2, 73.7]
        lora: [67.1, 63.7, 76.3, 66.3, 75.4, 75.2]
      wmt20-robust2-enja:
        baseline: 75.5
        full: [74.3, 72.7, 81.6, 74.8, 80.6, 79.6]
        lora: [73.5, 72.2, 81.1, 74.6, 80.4, 80.2]
      wmt20-robust2-jaen:
        baseline: 79.9
        full: [76.6, 75.8, 83.2, 76.6, 82.9, 82.0]
        lora: [76.1, 75.4, 83.2, 77.1, 82.8, 82.2]
      iwslt21:
        baseline: 82.6
        full: [80.6, 79.4, 86.2, 81.3, 85.8, 85.3]
        lora: [80.0, 78.8, 85.9, 81.2, 85.8, 85.5]
      wmt22:
        baseline: 85.4
        full: [81.3, 80.8, 88.3, 82.1, 87.8, 87.0]
        lora: [81.8, 79.8, 88.3, 81.0, 87.9, 87.6]
        direct-en-ja: [83.3]
  ja-en:
    bleu:
      aspec:
        baseline: 21.4
        full: [8.9, 8.8, 9.4, 20.3, 19.1, 20.0]
        lora: [8.0, 7.9, 8.5, 20.4, 19.4, 19.9]
      jesc:
        baseline: 9.2
        full: [4.5, 4.6, 4.1, 8.5, 7.9, 8.6]
        lora: [4.0, 4.0, 4.3, 8.8, 7.7, 8.3]
      kftt:
        baseline: 17.2
        full: [10.0, 9.6, 10.6, 19.9, 18.5, 19.9]
        lora: [8.8, 8.4, 9.7, 19.0, 17.4, 19.9]
      ted:
        baseline: 12.3
        full: [7.4, 7.4, 6.9, 14.7, 14.3, 14.8]
        lora: [6.6, 6.3, 6.6, 15.2, 14.4, 14.7]
      bsd:
        baseline: 20.5
        full: [9.0, 9.4, 8.5, 20.1, 18.7, 20.4]
        lora: [9.0, 8.8, 9.2, 20.4, 18.6, 20.1]
      wmt19-robust-enja:
        baseline: 17.6
        full: [7.7, 7.0, 6.6, 17.8, 17.0, 17.8]
        lora: [8.0, 6.5, 7.0, 18.3, 17.1, 17.7]
      wmt19-robust-jaen:
        baseline: 17.6
        full: [8.5, 8.3, 8.3, 18.0, 16.4, 17.2]
        lora: [7.9, 6.9, 7.1, 17.1, 16.5, 16.5]
      wmt20-robust1-enja:
        baseline: 22.6
        full: [12.2, 10.3, 9.1, 23.6, 22.6, 23.3]
        lora: [11.2, 10.4, 10.5, 24.3, 22.3, 24.2]
      wmt20-robust2-enja:
        baseline: 18.4
        full: [7.2, 7.4, 6.5, 17.7, 16.5, 17.8]
        lora: [7.2, 6.5, 6.4, 18.2, 16.8, 18.2]
      wmt20-robust2-jaen:
        baseline: 14.7
        full: [6.0, 5.6, 5.4, 13.9, 13.0, 13.6]
        lora: [5.3, 5.4, 5.4, 14.1, 13.0, 14.3]
      iwslt21:
        baseline: 14.7
        full: [7.4, 7.3, 6.2, 14.5, 13.8, 14.9]
        lora: [6.7, 6.7, 6.7, 15.3, 14.0, 14.9]
      wmt22:
        baseline: 21.6
        full: [9.8, 9.5, 9.3, 20.8, 19.1, 20.9]
        lora: [9.7, 9.4, 9.9, 21.1, 19.3, 20.3]
        direct-ja-en: [15.5]
    comet:
      aspec:
        baseline: 82.8
        full: [75.0, 74.8, 75.3, 82.5, 81.9, 82.3]
        lora: [74.4, 74.2, 74.8, 82.5, 82.1, 82.4]
      jesc:
        baseline: 68.1
        full: [64.6, 64.3, 64.3, 69.2, 68.7, 69.1]
        lora: [64.0, 63.2, 63.5, 69.3, 68.6, 69.0]
      kftt:
        baseline: 74.5
        full: [71.1, 70.1, 70.5, 78.2, 77.4, 77.9]
        lora: [69.9, 69.4, 70.3, 77.8, 76.6, 77.8]
      ted:
        baseline: 75.8
        full: [72.0, 71.2, 71.2, 78.7, 78.3, 78.7]
        lora: [71.1, 70.4, 70.9, 78.7, 78.1, 78.7]
      bsd:
        baseline: 81.4
        full: [74.6, 74.4, 74.1, 82.9, 81.4, 82.1]
        lora: [74.4, 74.1, 74.2, 82.0, 81.1, 81.9]
      wmt19-robust-enja:
        baseline: 78.2
        full: [71.1, 70.2, 70.3, 79.1, 78.5, 79.2]
        lora: [71.0, 70.2, 69.6, 79.0, 78.5, 79.2]
      wmt19-robust-jaen:
        baseline: 74.8
        full: [70.4, 69.6, 69.0, 76.8, 76.5, 76.5]
        lora: [69.7, 68.6, 68.4, 76.3, 76.2, 76.4]
      wmt20-robust1-enja:
        baseline: 72.7
        full: [66.2, 64.2, 62.7, 74.9, 74.2, 74.5]
        lora: [66.0, 64.0, 63.9, 75.2, 73.9, 74.7]
      wmt20-robust2-enja:
        baseline: 78.2
        full: [71.3, 70.8, 69.7, 79.2, 78.5, 79.2]
        lora: [70.6, 70.1, 69.7, 79.3, 78.5, 79.3]
      wmt20-robust2-jaen:
        baseline: 70.7
        full: [66.1, 65.7, 65.0, 72.8, 72.2, 72.5]
        lora: [65.3, 64.8, 65.0, 73.0, 72.1, 72.8]
      iwslt21:
        baseline: 81.1
        full: [75.8, 74.9, 74.8, 81.9, 81.3, 81.9]
        lora: [75.0, 74.2, 74.9, 82.0, 81.5, 82.0]
      wmt22:
        baseline: 80.1
        full: [73.7, 73.4, 72.7, 81.0, 80.5, 81.1]
        lora: [73.0, 72.6, 72.9, 82.0, 80.4, 81.1]
        direct-ja-en: [76.5]
