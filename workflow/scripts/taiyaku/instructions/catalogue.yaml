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
  file:
    name: multils/multils_test_german_ls_labels.tsv
    manual: >-
      accept the terms at https://huggingface.co/datasets/MLSP2024/MLSP2024 and download
      German/multils_test_german_ls_labels.tsv
multils/es:
  <<: *multils
  language: es
  size: 593
  file:
    name: multils/multils_test_spanish_ls_labels.tsv
    manual: >-
      accept the terms at https://huggingface.co/datasets/MLSP2024/MLSP2024 and download
      Spanish/multils_test_spanish_ls_labels.tsv
multils/fr:
  <<: *multils
  language: fr
  size: 569
  file:
    name: multils/multils_test_french_ls_labels.tsv
    manual: >-
      accept the terms at https://huggingface.co/datasets/MLSP2024/MLSP2024 and download
      French/multils_test_french_ls_labels.tsv
multils/ja:
  <<: *multils
  language: ja
  size: 570
  file:
    name: multils/multils_test_japanese_ls_labels.tsv
    manual: >-
      accept the terms at https://huggingface.co/datasets/MLSP2024/MLSP2024 and download
      Japanese/multils_test_japanese_ls_labels.tsv
chinese-ls: &chinese-ls
  fields: [sentence, word, answer]
  layout: chinese-ls
  licence: Apache-2.0
  credit: Qiang, Lu, Li, Yuan and Wu (2021), Chinese Lexical Simplification
  language: zh
  size: 524
  file:
    name: chinese-ls/annotation_data.csv
    url: https://raw.githubusercontent.com/luxinyu1/Chinese-LS/94db191527a4f241072669ebe8703b539db55dc8/dataset/annotation_data.csv
    sha256: fe96cb47bff1639a3d100be389fa78b67de958e66b70c4c2ec88e493900ac863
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
  file:
    name: germanquad/test.parquet
    url: https://huggingface.co/datasets/deepset/germanquad/resolve/a2f3a59f0be843fc305d0417d7292ef0b1a66884/plain_text/test/0000.parquet
    sha256: c154513e016e73e4e32b46b48010f24a435ad7b0e96cc3858cfc20c7d29649bc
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
  file:
    name: sqac/test.json
    url: https://huggingface.co/datasets/PlanTL-GOB-ES/SQAC/resolve/main/test.json
fquad:
  <<: *squad
  licence: CC BY-NC-SA 3.0
  credit: d'Hoffschmidt, Belblidia, Heinrich, Brendlé and Vidal (2020), FQuAD
  language: fr
  size: 3188
  file:
    name: fquad/valid.json
    manual: fill in the form at https://fquad.illuin.tech/ to get valid.json
drcd:
  <<: *squad
  licence: CC BY-SA 3.0
  credit: Delta Electronics; Shao et al. (2019), DRCD
  language: zh
  size: 3493
  file:
    name: drcd/DRCD_test.json
    url: https://raw.githubusercontent.com/DRCKnowledgeTeam/DRCD/b944790de5af02c5fbb7cd9cb1473d27d169eebf/DRCD_test.json
    sha256: d9de0b4d247a8391ac8daee6c02c2c8272b75562a1e2377b50ae04ecc09a7438
jsquad:  # not in the paper
  <<: *squad
  licence: CC BY-SA 4.0
  credit: Kurihara, Kawahara and Shibata (2022), JGLUE
  language: ja
  size: 4442
  file:
    name: jsquad/valid-v1.3.json
    url: https://raw.githubusercontent.com/yahoojapan/JGLUE/6f071c09316baae89c3d083a90985b4b1cb9968c/datasets/jsquad-v1.3/valid-v1.3.json
    sha256: fb0a57a35281ff03bbe7f0e878cff5b577985fbe6fcb242e7e8ddb63d1c0ab11
# The official release of TyDiQA-GoldP, split by language. It has no Japanese.
tydiqa-goldp/id:
  <<: *squad
  licence: Apache-2.0
  credit: Clark et al. (2020), TyDi QA
  language: id
  size: 565
  file:
    name: tydiqa-goldp/indonesian_tydiqa_dev.json
    url: https://raw.githubusercontent.com/sagorbrur/tydiqa-language-specific/55c6649475e0765f717a6d32a173c6664096a8ce/language_data/indonesian/indonesian_tydiqa_dev.json
    sha256: f77d7d241ae86fe87d2ae2224bd4f52c50d47a380d3febd39a4e379d37789432
tydiqa-goldp/ko:
  <<: *squad
  licence: Apache-2.0
  credit: Clark et al. (2020), TyDi QA
  language: ko
  size: 276
  file:
    name: tydiqa-goldp/korean_tydiqa_dev.json
    url: https://raw.githubusercontent.com/sagorbrur/tydiqa-language-specific/55c6649475e0765f717a6d32a173c6664096a8ce/language_data/korean/korean_tydiqa_dev.json
    sha256: 9bbdc6aa944f7c632eb4b56f9e291d178a4a6c18645c84c2da52604a84a14ed0
# The copy of TyDiQA-GoldP that the authors read.
tydiqa/id: &tydiqa
  fields: [question, passage, answer]
  layout: table
  columns: {question: question_text, passage: passage_text, answer: answers}
  licence: Apache-2.0
  credit: Clark et al. (2020), TyDi QA
  language: id
  size: 565
  file:
    name: tydiqa/indonesian-dev.jsonl
    url: https://huggingface.co/datasets/khalidalt/tydiqa-goldp/resolve/main/dev/indonesian-dev.jsonl
tydiqa/ja:
  <<: *tydiqa
  language: ja
  size: null  # the official release has no Japanese to count
  file:
    name: tydiqa/japanese-dev.jsonl
    url: https://huggingface.co/datasets/khalidalt/tydiqa-goldp/resolve/main/dev/japanese-dev.jsonl
tydiqa/ko:
  <<: *tydiqa
  language: ko
  size: 276
  file:
    name: tydiqa/korean-dev.jsonl
    url: https://huggingface.co/datasets/khalidalt/tydiqa-goldp/resolve/main/dev/korean-dev.jsonl

# Review classification
marc/de: &marc
  fields: [text, label]
  layout: table
  labels: {"0": negative, "1": negative, "2": null, "3": positive, "4": positive}  # stars minus 1
  licence: Amazon's own terms, for non-commercial research only
  credit: Keung, Lu, Szarvas and Smith (2020), The Multilingual Amazon Reviews Corpus
  size: 4000
  language: de
  file:
    name: marc/de/test.jsonl
    url: https://huggingface.co/datasets/SetFit/amazon_reviews_multi_de/resolve/main/test.jsonl
marc/es:
  <<: *marc
  language: es
  file:
    name: marc/es/test.jsonl
    url: https://huggingface.co/datasets/SetFit/amazon_reviews_multi_es/resolve/main/test.jsonl
marc/fr:
  <<: *marc
  language: fr
  file:
    name: marc/fr/test.jsonl
    url: https://huggingface.co/datasets/SetFit/amazon_reviews_multi_fr/resolve/main/test.jsonl
marc/ja:
  <<: *marc
  language: ja
  file:
    name: marc/ja/test.jsonl
    url: https://huggingface.co/datasets/SetFit/amazon_reviews_multi_ja/resolve/main/test.jsonl
marc/zh:
  <<: *marc
  language: zh
  file:
    name: marc/zh/test.jsonl
    url: https://huggingface.co/datasets/SetFit/amazon_reviews_multi_zh/resolve/main/test.jsonl
nsmc: &nsmc
  fields: [text, label]
  layout: table
  columns: {text: document}
  labels: {"0": negative, "1": positive}
  licence: CC0 1.0
  credit: Lucy Park (2015), Naver sentiment movie corpus v1.0
  language: ko
  size: 50000
  file:
    name: nsmc/ratings_test.txt
    url: https://raw.githubusercontent.com/e9t/nsmc/cc0670e872d4ac27bfe36c87456783004b39ef6c/ratings_test.txt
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
  file:
    name: prdect-id/PRDECT-ID_Dataset.csv
    url: https://raw.githubusercontent.com/rhiosutoyo/PRDECT-ID-Indonesian-Product-Reviews-Dataset/5d4941b8e033cb59cd401690a5b166bb04ed0859/Dataset/PRDECT-ID%20Dataset.csv
    sha256: 73d0d5b11beb312ed286a30f5e972d574606227cc98b41a0324140bba5c7e348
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
