# The named sets of instances. Configs rely on these names: add sets, but never rename one or change its text.
# `size` is the number of instances that the set should give. Up to 1% off only gives a warning, since some
# of these were counted in other copies. `copies` are files that TAIYAKU_DATA may hold in place of the
# published one; each is recognised by its checksum, and its note goes into the results.

# Lexical simplification
multils/de: &multils
  fields: [sentence, word, answer]
  layout: multils
  licence: the terms on its Hugging Face page
  credit: Shardlow et al. (2024), MultiLS
  language: de
  size: 570
  file: multils/multils_test_german_ls_labels.tsv
multils/es:
  <<: *multils
  language: es
  size: 593
  file: multils/multils_test_spanish_ls_labels.tsv
multils/fr:
  <<: *multils
  language: fr
  size: 569
  file: multils/multils_test_french_ls_labels.tsv
multils/ja:
  <<: *multils
  language: ja
  size: 570
  file: multils/multils_test_japanese_ls_labels.tsv
chinese-ls: &chinese-ls
  fields: [sentence, word, answer]
  layout: chinese-ls
  licence: Apache-2.0
  credit: Qiang, Lu, Li, Yuan and Wu (2021), Chinese Lexical Simplification
  language: zh
  size: 524
  file: chinese-ls/annotation_data.csv
chinese-ls/paper:
  <<: *chinese-ls
  layout: chinese-ls-as-csv
  subset: {test_share: 0.9}
  size: 457

# Reading comprehension
germanquad:
  fields: [question, passage, answer]
  layout: table
  columns: {question: question, passage: context, answer: answers.text}
  licence: CC BY 4.0
  credit: deepset; Möller, Risch and Pietsch (2021), GermanQuAD and GermanDPR
  language: de
  size: 2204
  file: germanquad/test.parquet
  copies:
    - name: germanquad/GermanQuAD_test.json
      sha256: fd7039be5d33d3ba5012fd889ba3dcb32a3231cdc95b2e0a256d812ad0540384
      layout: squad
      note: a copy with the passages in another order, so a sample differs from one of the published file
sqac: &squad
  fields: [question, passage, answer]
  layout: squad
  licence: CC BY-SA 4.0
  credit: Gutiérrez-Fandiño et al. (2022), MarIA
  language: es
  size: 1910
  file: sqac/test.json
fquad:
  <<: *squad
  licence: CC BY-NC-SA 3.0
  credit: d'Hoffschmidt, Belblidia, Heinrich, Brendlé and Vidal (2020), FQuAD
  language: fr
  size: 3188
  file: fquad/valid.json
drcd:
  <<: *squad
  licence: CC BY-SA 3.0
  credit: Delta Electronics; Shao et al. (2019), DRCD
  language: zh
  size: 3493
  file: drcd/DRCD_test.json
jsquad:  # not in the paper
  <<: *squad
  licence: CC BY-SA 4.0
  credit: Kurihara, Kawahara and Shibata (2022), JGLUE
  language: ja
  size: 4442
  file: jsquad/valid-v1.3.json
# The official release of TyDiQA-GoldP, split by language. It has no Japanese.
tydiqa-goldp/id:
  <<: *squad
  licence: Apache-2.0
  credit: Clark et al. (2020), TyDi QA
  language: id
  size: 565
  file: tydiqa-goldp/indonesian_tydiqa_dev.json
tydiqa-goldp/ko:
  <<: *squad
  licence: Apache-2.0
  credit: Clark et al. (2020), TyDi QA
  language: ko
  size: 276
  file: tydiqa-goldp/korean_tydiqa_dev.json
# The copy of TyDiQA-GoldP that the authors read.
tydiqa/id: &tydiqa
  fields: [question, passage, answer]
  layout: table
  columns: {question: question_text, passage: passage_text, answer: answers}
  licence: Apache-2.0
  credit: Clark et al. (2020), TyDi QA
  language: id
  size: 565
  file: tydiqa/indonesian-dev.jsonl
tydiqa/ja:
  <<: *tydiqa
  language: ja
  size: null  # the official release has no Japanese to count
  file: tydiqa/japanese-dev.jsonl
tydiqa/ko:
  <<: *tydiqa
  language: ko
  size: 276
  file: tydiqa/korean-dev.jsonl

# Review classification
marc/de: &marc
  fields: [text, label]
  layout: table
  labels: {"0": negative, "1": negative, "2": null, "3": positive, "4": positive}  # stars minus 1
  licence: Amazon's own terms, for non-commercial research only
  credit: Keung, Lu, Szarvas and Smith (2020), The Multilingual Amazon Reviews Corpus
  size: 4000
  language: de
  file: marc/de/test.jsonl
marc/es:
  <<: *marc
  language: es
  file: marc/es/test.jsonl
marc/fr:
  <<: *marc
  language: fr
  file: marc/fr/test.jsonl
marc/ja:
  <<: *marc
  language: ja
  file: marc/ja/test.jsonl
marc/zh:
  <<: *marc
  language: zh
  file: marc/zh/test.jsonl
nsmc: &nsmc
  fields: [text, label]
  layout: table
  columns: {text: document}
  labels: {"0": negative, "1": positive}
  licence: CC0 1.0
  credit: Lucy Park (2015), Naver sentiment movie corpus v1.0
  language: ko
  size: 50000
  file: nsmc/ratings_test.txt
  copies:
    - name: nsmc/ratings_test.txt
      sha256: 7e91b94ef1351cd526b0bb191aa691a00e6296ed7d27370684fb4a766bd642db
      layout: table
      size: 1999
      note: an excerpt, with 1,999 of the first 2,000 of its 50,000 reviews
nsmc/paper:
  <<: *nsmc
  subset: {counts: {"0": 2000, "1": 2000}}
  size: 4000
prdect-id: &prdect-id
  fields: [text, label]
  layout: table
  columns: {text: Customer Review, label: Customer Rating}
  labels: {"1": negative, "2": negative, "3": null, "4": positive, "5": positive}
  licence: MIT
  credit: Sutoyo, Achmad, Chowanda, Andangsari and Isa (2022), PRDECT-ID
  language: id
  size: 4938
  file: prdect-id/PRDECT-ID_Dataset.csv
prdect-id/paper:
  <<: *prdect-id
  subset: {counts: {"1": 1832, "2": 395, "4": 395, "5": 1832}, test_share: 0.9}
  size: 4010

# The demo's instances, which ship in the folder demo/. They and their answers are model-written.
demo/ls-de: &demo
  layout: table
  licence: MIT
  credit: Written for Taiyaku by a language model
  note: a few model-written instances, which show the workflow and measure nothing
  fields: [sentence, word, answer]
  language: de
  shipped: demo/ls.de.jsonl
demo/ls-fr:
  <<: *demo
  fields: [sentence, word, answer]
  language: fr
  shipped: demo/ls.fr.jsonl
demo/mrc-de:
  <<: *demo
  fields: [question, passage, answer]
  language: de
  shipped: demo/mrc.de.jsonl
demo/mrc-fr:
  <<: *demo
  fields: [question, passage, answer]
  language: fr
  shipped: demo/mrc.fr.jsonl
demo/rc-de:
  <<: *demo
  fields: [text, label]
  language: de
  shipped: demo/rc.de.jsonl
  labels: {negative: negative, positive: positive}
demo/rc-fr:
  <<: *demo
  fields: [text, label]
  language: fr
  shipped: demo/rc.fr.jsonl
  labels: {negative: negative, positive: positive}
demo/rc-ja:
  <<: *demo
  fields: [text, label]
  language: ja
  shipped: demo/rc.ja.jsonl
  labels: {negative: negative, positive: positive}
