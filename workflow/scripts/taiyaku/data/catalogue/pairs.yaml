# The named parallel sets. Configs rely on these names: add sets, but never rename one or change its text.
# A name without a slash is the part that the set is usually used for. Each part lists its files, or has its
# columns, in the order of `languages`. `sacrebleu` takes a part's members from sacreBLEU's registry. The sizes
# of the paper's test sets are those of its table 4.
tatoeba:
  languages: [en, ja]
  licence: CC BY 2.0 FR
  credit: The Tatoeba contributors (tatoeba.org) and ManyThings.org
  parts:
    - layout: table
      files: [tatoeba/jpn.txt]
      size: 44917
tatoeba-challenge:
  languages: [en, ja]
  licence: CC BY 2.0
  credit: The Tatoeba contributors and Jörg Tiedemann's Tatoeba Translation Challenge
  parts:
    - layout: aligned
      files: [tatoeba-challenge/tatoeba-test-v2021-08-07.eng, tatoeba-challenge/tatoeba-test-v2021-08-07.jpn]
      size: 13862
tanaka: &tanaka
  languages: [en, ja]
  licence: CC BY 2.0 FR
  credit: Yasuhito Tanaka, Tatoeba, and the repository odashi/small_parallel_enja
  parts:
    - layout: aligned
      files: [tanaka/train.en, tanaka/train.ja]
      size: 50000
tanaka/dev:
  <<: *tanaka
  parts:
    - layout: aligned
      files: [tanaka/dev.en, tanaka/dev.ja]
      size: 500
tanaka/test:
  <<: *tanaka
  parts:
    - layout: aligned
      files: [tanaka/test.en, tanaka/test.ja]
      size: 500
bsd: &bsd
  languages: [en, ja]
  licence: CC BY-NC-SA 4.0
  credit: Rikters, Ri, Li and Nakazawa (2019), Designing the Business Conversation Corpus
  parts:
    - layout: dialogues
      files: [bsd/test.json]
      size: 2120
bsd/dev:
  <<: *bsd
  parts:
    - layout: dialogues
      files: [bsd/dev.json]
      size: 2051
kftt: &kftt
  languages: [en, ja]
  licence: CC BY-SA 3.0
  credit: Neubig (2011), The Kyoto Free Translation Task
  parts:
    - layout: aligned
      files: [kftt/kyoto-test.en, kftt/kyoto-test.ja]
      size: 1160
kftt/dev:
  <<: *kftt
  parts:
    - layout: aligned
      files: [kftt/kyoto-dev.en, kftt/kyoto-dev.ja]
      size: 1166
kftt/tune:
  <<: *kftt
  parts:
    - layout: aligned
      files: [kftt/kyoto-tune.en, kftt/kyoto-tune.ja]
      size: 1235
kftt/train:
  <<: *kftt
  parts:
    - layout: aligned
      files: [kftt/kftt-data-1.0.tar.gz]
      members: [kftt-data-1.0/data/orig/kyoto-train.en, kftt-data-1.0/data/orig/kyoto-train.ja]
      size: 440288
      size_confirmed: false
# Any other pair of its languages is read from the publisher's archive; see flores.py.
multi30k: &multi30k
  languages: [en, de, fr]
  licence: none stated; Flickr30K's images are for non-commercial research
  credit: Elliott, Frank, Sima'an and Specia (2016); Elliott et al. (2017)
  parts:
    - layout: aligned
      files: [multi30k/train.en, multi30k/train.de, multi30k/train.fr]
      size: 29000
multi30k/dev:
  <<: *multi30k
  parts:
    - layout: aligned
      files: [multi30k/val.en, multi30k/val.de, multi30k/val.fr]
      size: 1014
multi30k/test:
  <<: *multi30k
  parts:
    - layout: aligned
      files: [multi30k/test_2016_flickr.en, multi30k/test_2016_flickr.de, multi30k/test_2016_flickr.fr]
      size: 1000
flores200: &flores200
  languages: [en, ja]
  licence: CC BY-SA 4.0
  credit: NLLB Team et al. (2022), No Language Left Behind
  parts:
    - layout: aligned
      files: [flores200/eng.devtest, flores200/jpn.devtest]
      size: 1012
flores200/dev:
  <<: *flores200
  parts:
    - layout: aligned
      files: [flores200/eng.dev, flores200/jpn.dev]
      size: 997
wmt20: &wmt20
  languages: [en, ja]
  licence: free for research, with a citation
  credit: Barrault et al. (2020), Findings of WMT20
  parts:
    - layout: aligned
      direction: en-ja
      files: [wmt20/newstest2020-enja.en, wmt20/newstest2020-enja.ja]
      size: 1000
    - layout: aligned
      direction: ja-en
      files: [wmt20/newstest2020-jaen.en, wmt20/newstest2020-jaen.ja]
      size: 993
wmt20/dev:
  <<: *wmt20
  parts:
    - layout: aligned
      files: [wmt20/newsdev2020-enja.en, wmt20/newsdev2020-enja.ja]
      size: 1998
wmt21: &wmt21
  languages: [en, ja]
  licence: free for research, with a citation
  credit: Akhbardeh et al. (2021), Findings of WMT21
  parts:
    - layout: aligned
      direction: en-ja
      files: [wmt21/newstest2021.en-ja.en, wmt21/newstest2021.en-ja.ja]
      size: 1000
    - layout: aligned
      direction: ja-en
      files: [wmt21/newstest2021.ja-en.en, wmt21/newstest2021.ja-en.ja]
      size: 1005
wmt22: &wmt22
  languages: [en, ja]
  licence: published for research; no licence stated
  credit: Kocmi et al. (2022), Findings of WMT22
  parts:
    - layout: aligned
      direction: en-ja
      files: [wmt22/generaltest2022.en-ja.src.en, wmt22/generaltest2022.en-ja.ref.A.ja]
      size: 2037
    - layout: aligned
      direction: ja-en
      files: [wmt22/generaltest2022.ja-en.ref.A.en, wmt22/generaltest2022.ja-en.src.ja]
      size: 2008
wmt22/de-en:
  <<: *wmt22
  languages: [de, en]
  parts:
    - layout: aligned
      per_language: [1, 2]
      files:
        - wmt22-de-en/generaltest2022.de-en.src.de
        - wmt22-de-en/generaltest2022.de-en.ref.A.en
        - wmt22-de-en/generaltest2022.de-en.ref.B.en
      size: 1984
jparacrawl:
  languages: [en, ja]
  licence: NTT's terms, for research only
  credit: Morishita, Chousa, Suzuki and Nagata (2022), JParaCrawl v3.0
  parts:
    - layout: fields
      files: [jparacrawl/en-ja.tar.gz]
      members: [en-ja/en-ja.bicleaner05.txt]
      fields: [site, site, score, en, ja]
      size: 25740835
      size_confirmed: false
jesc:
  languages: [en, ja]
  licence: Creative Commons; its site names the variant
  credit: Pryzant, Chung, Jurafsky and Britz (2018), JESC
  parts:
    - layout: fields
      files: [jesc/split.tar.gz]
      members: [split/test]
      fields: [en, ja]
      size: 2000
aspec:
  languages: [en, ja]
  licence: by agreement with JST
  credit: Nakazawa et al. (2016), ASPEC
  parts:
    - layout: fields
      files: [aspec/test.txt]
      fields: [id, number, ja, en]
      separator: " ||| "
      size: 1812
ted/tst2015:
  languages: [en, ja]
  licence: the terms of WIT3 and TED
  credit: Cettolo, Girardi and Federico (2012), WIT3
  parts:
    - layout: sgml
      files: [ted/en-ja.tgz]
      members: [en-ja/IWSLT17.TED.tst2015.en-ja.en.xml, en-ja/IWSLT17.TED.tst2015.en-ja.ja.xml]
      size: 1194
iwslt21/dev:
  languages: [en, ja]
  licence: the terms of IWSLT and TED
  credit: Anastasopoulos et al. (2021), Findings of IWSLT 2021
  parts:
    - layout: aligned
      files: [iwslt21/dev.en, iwslt21/dev.ja]
      size: 1442
sacrebleu/wmt20:
  <<: *wmt20
  parts:
    - &wmt20-en-ja
      layout: sgml
      direction: en-ja
      files: [wmt20/test.tgz]
      sacrebleu: [wmt20, en-ja]
      size: 1000
    - &wmt20-ja-en
      layout: sgml
      direction: ja-en
      files: [wmt20/test.tgz]
      sacrebleu: [wmt20, ja-en]
      size: 993
sacrebleu/wmt20/dev:
  <<: *wmt20
  parts:
    # Its ja-en files hold the same pairs.
    - &wmt20-dev
      layout: sgml
      files: [wmt20/dev.tgz]
      sacrebleu: [wmt20/dev, en-ja]
      size: 1998
sacrebleu/wmt21:
  <<: *wmt21
  parts:
    - &wmt21-en-ja
      layout: wmt-xml
      direction: en-ja
      files: [wmt21/test.tgz]
      sacrebleu: [wmt21, en-ja]
      size: 1000
    - &wmt21-ja-en
      layout: wmt-xml
      direction: ja-en
      files: [wmt21/test.tgz]
      sacrebleu: [wmt21, ja-en]
      size: 1005
sacrebleu/wmt20+wmt21:
  <<: *wmt20
  credit: Barrault et al. (2020) and Akhbardeh et al. (2021), Findings of WMT20 and WMT21
  parts: [*wmt20-dev, *wmt20-en-ja, *wmt20-ja-en, *wmt21-en-ja, *wmt21-ja-en]
sacrebleu/wmt22:
  <<: *wmt22
  parts:
    - layout: wmt-xml
      direction: en-ja
      files: [wmt22/v1.1.tar.gz]
      sacrebleu: [wmt22, en-ja]
      size: 2037
    - layout: wmt-xml
      direction: ja-en
      files: [wmt22/v1.1.tar.gz]
      sacrebleu: [wmt22, ja-en]
      size: 2008
# The paper scores each robustness set in both directions, so these parts have no `direction`.
sacrebleu/mtnt2019/en-ja: &mtnt
  languages: [en, ja]
  licence: Reddit's API terms
  credit: Li et al. (2019), Findings of the First Shared Task on Machine Translation Robustness
  parts:
    - layout: fields
      files: [mtnt2019/MTNT2019.tar.gz]
      sacrebleu: [mtnt2019, en-ja]
      fields: [id, id, en, ja]
      size: 1392
sacrebleu/mtnt2019/ja-en:
  <<: *mtnt
  parts:
    - layout: fields
      files: [mtnt2019/MTNT2019.tar.gz]
      sacrebleu: [mtnt2019, ja-en]
      fields: [id, id, ja, en]
      # Line 632 is empty on both sides, and the paper may or may not count it.
      size: 1111
      size_confirmed: false
sacrebleu/wmt20/robust/set1: &robust
  languages: [en, ja]
  licence: the terms of WMT20
  credit: Specia et al. (2020), Findings of the WMT 2020 Shared Task on Machine Translation Robustness
  parts:
    - layout: aligned
      files: [wmt20/robustness20-3-sets.zip]
      sacrebleu: [wmt20/robust/set1, en-ja]
      size: 1100
sacrebleu/wmt20/robust/set2/en-ja:
  <<: *robust
  parts:
    - layout: aligned
      files: [wmt20/robustness20-3-sets.zip]
      sacrebleu: [wmt20/robust/set2, en-ja]
      size: 1376
sacrebleu/wmt20/robust/set2/ja-en:
  <<: *robust
  parts:
    - layout: aligned
      files: [wmt20/robustness20-3-sets.zip]
      sacrebleu: [wmt20/robust/set2, ja-en]
      size: 997
synthetic/corpus: &synthetic
  languages: [en, ja]
  licence: MIT
  credit: Generated by Taiyaku's phrase grammar
  parts:
    - layout: synthetic
      generated: corpus
synthetic/finetune:
  <<: *synthetic
  parts:
    - layout: synthetic
      generated: finetune
synthetic/dev:
  <<: *synthetic
  parts:
    - layout: synthetic
      generated: dev
synthetic/test:
  <<: *synthetic
  parts:
    - layout: synthetic
      generated: test
