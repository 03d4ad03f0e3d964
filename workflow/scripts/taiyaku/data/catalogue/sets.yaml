# The named parallel sets. Configs rely on these names: add sets, but never rename one or change its text.
# A name without a slash is the part that the set is usually used for. Each part lists its files, or has its
# columns, in the order of `languages`. `sacrebleu` takes a part's members, or a file's address and MD5, from
# sacreBLEU's registry. The sizes of the paper's test sets are those of its table 4.
sets:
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

files:
  tatoeba/jpn.txt:
    url: https://raw.githubusercontent.com/Rocketblaster247/EN2JA/6094e861b6c68bbfbee0f7c7f7f188a19518c652/jpn.txt
    sha256: 9d4b9abc4b5b33583f770a92210d80cb548666a6305c2cba54f3d7062f8d82fc
  tatoeba-challenge/tatoeba-test-v2021-08-07.eng:
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/eng-jpn/tatoeba-test-v2021-08-07.eng
    sha256: 719c6299f189dda1759e5dd8f471f888c8eae7d6dde248d6bddc94b0c5a0e994
  tatoeba-challenge/tatoeba-test-v2021-08-07.jpn:
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/eng-jpn/tatoeba-test-v2021-08-07.jpn
    sha256: 5c256148253d32df08488cfcc42e2757d81ba17d6928bd6c7398f45a04ac7baf
  tanaka/train.en:
    url: https://raw.githubusercontent.com/odashi/small_parallel_enja/312408a11c5fbcbc09443bebb18121f7efdcd61e/train.en
    sha256: 148b05dcd28638fe20ee84f2b1127001c80982be352007dda241fb759adadc76
  tanaka/train.ja:
    url: https://raw.githubusercontent.com/odashi/small_parallel_enja/312408a11c5fbcbc09443bebb18121f7efdcd61e/train.ja
    sha256: fc81a1434349ec98a449d7ae9cd2530057f689637684ecfed3501ea6a8a07ecc
  tanaka/dev.en:
    url: https://raw.githubusercontent.com/odashi/small_parallel_enja/312408a11c5fbcbc09443bebb18121f7efdcd61e/dev.en
    sha256: 04a2673449770657fd5e3b963cb856be3130923212b6db8ac7eaeef18f06c041
  tanaka/dev.ja:
    url: https://raw.githubusercontent.com/odashi/small_parallel_enja/312408a11c5fbcbc09443bebb18121f7efdcd61e/dev.ja
    sha256: cd534f56b8639dc130f86a365e5ec0aa70042000bdd740a622fbbf8b6be4acca
  tanaka/test.en:
    url: https://raw.githubusercontent.com/odashi/small_parallel_enja/312408a11c5fbcbc09443bebb18121f7efdcd61e/test.en
    sha256: 45edb380749ec2b49cca7618fc5a7595fc9f791180672ba466b90c873a4aa8bf
  tanaka/test.ja:
    url: https://raw.githubusercontent.com/odashi/small_parallel_enja/312408a11c5fbcbc09443bebb18121f7efdcd61e/test.ja
    sha256: d37dc460a81b064e4106c8913eb11fa300da05cf3f58a7a5bbfec7e20947ddef
  bsd/test.json:
    url: https://raw.githubusercontent.com/tsuruoka-lab/BSD/050fd4241da458377c1ce26b2c31b0af0a20e444/test.json
    sha256: 8208c9160208c76659579d78d86c138d124c29b55e860b975eaaadfac8f12514
  bsd/dev.json:
    url: https://raw.githubusercontent.com/tsuruoka-lab/BSD/050fd4241da458377c1ce26b2c31b0af0a20e444/dev.json
    sha256: 5a2d128c7b7d6b01b0cefd2a25ae9d06bef77885df640acbc67cd7e90fd717ff
  kftt/kyoto-test.en:
    url: https://raw.githubusercontent.com/taro-masuda/nlp100/aa51cbe00e7405c3d309ca1112f7705923836507/data/kftt-data-1.0/data/orig/kyoto-test.en
    sha256: a11176e876f456467a3cd9819b0ccfcc81b39822cee63375bff60f39dd47b4f8
  kftt/kyoto-test.ja:
    url: https://raw.githubusercontent.com/taro-masuda/nlp100/aa51cbe00e7405c3d309ca1112f7705923836507/data/kftt-data-1.0/data/orig/kyoto-test.ja
    sha256: 1d4ef6cb61fa5ae4ec9695eb167bf40156c3b0f32511f4eb5eb48857c4570f2b
  kftt/kyoto-dev.en:
    url: https://raw.githubusercontent.com/taro-masuda/nlp100/aa51cbe00e7405c3d309ca1112f7705923836507/data/kftt-data-1.0/data/orig/kyoto-dev.en
    sha256: f7d5de9e0b11efa4f000dd4c35343831cd49c6484f8e8be6b2f479f31e8f8e59
  kftt/kyoto-dev.ja:
    url: https://raw.githubusercontent.com/taro-masuda/nlp100/aa51cbe00e7405c3d309ca1112f7705923836507/data/kftt-data-1.0/data/orig/kyoto-dev.ja
    sha256: 0b1892ff441313565a4bc67a1c790b7e764a66b807f1b7e225ef680ab4e0f0cb
  kftt/kyoto-tune.en:
    url: https://raw.githubusercontent.com/taro-masuda/nlp100/aa51cbe00e7405c3d309ca1112f7705923836507/data/kftt-data-1.0/data/orig/kyoto-tune.en
    sha256: b63518f162f7e3c6997541eb6873ce1e1c9726b876801f6ec4e6a6f29bfe0f6e
  kftt/kyoto-tune.ja:
    url: https://raw.githubusercontent.com/taro-masuda/nlp100/aa51cbe00e7405c3d309ca1112f7705923836507/data/kftt-data-1.0/data/orig/kyoto-tune.ja
    sha256: 6bcd7cfe47e2f56fac245f85e179457435da6aa7e8d04946447633a6cd08e779
  flores200/eng.devtest:
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/d4522b6dc6a7d668ec636a4256c6b913671a9666/testsets/flores200_dataset/devtest/eng.devtest
    sha256: 612e9fbe87997617c0fa8fa8929654a4f49b728d96738112c2b86ef6a1d78d88
  flores200/jpn.devtest:
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/d4522b6dc6a7d668ec636a4256c6b913671a9666/testsets/flores200_dataset/devtest/jpn.devtest
    sha256: 36b8e392ae9404a20e8448c731d16d957ac1b94588d97fb691128ae706b63606
  flores200/eng.dev:
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/d4522b6dc6a7d668ec636a4256c6b913671a9666/testsets/flores200_dataset/dev/eng.dev
    sha256: 51a25f527fd81f428b6933d85a2f5e5544af92aa82042c7fbf0c4120327fba0a
  flores200/jpn.dev:
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/d4522b6dc6a7d668ec636a4256c6b913671a9666/testsets/flores200_dataset/dev/jpn.dev
    sha256: 17a422e2729f2eaecf7bf98aea70e3e72b8cac8acd72547d6ec1ada07ff92f4f
  wmt20/newstest2020-enja.en:
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/6aeb5947cd6cd6977f41ce24a71d2b3be4e59979/testsets/en-ja/newstest2020-enja.en
    sha256: cd85e8890543677a61da20cea5e1dc526e31539f80cb2285991bdb9240c4913d
  wmt20/newstest2020-enja.ja:
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/6aeb5947cd6cd6977f41ce24a71d2b3be4e59979/testsets/en-ja/newstest2020-enja.ja
    sha256: d1f941d110cf8be7358cca41426ee8d3c1ff7ad517f4ef36b6c1dfb9893327b9
  wmt20/newstest2020-jaen.en:
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/6aeb5947cd6cd6977f41ce24a71d2b3be4e59979/testsets/ja-en/newstest2020-jaen.en
    sha256: eaee29be127dfab3582d1dc2f059a5373a8f925210d912f67638c9ed97839295
  wmt20/newstest2020-jaen.ja:
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/6aeb5947cd6cd6977f41ce24a71d2b3be4e59979/testsets/ja-en/newstest2020-jaen.ja
    sha256: 7d9015cc4f44b05af0ecc84379fcf7ceda0b37696cc28baae1e169e800858b4c
  wmt20/newsdev2020-enja.en:
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/6aeb5947cd6cd6977f41ce24a71d2b3be4e59979/testsets/en-ja/newsdev2020-enja.en
    sha256: a292d313bb3f80b5db00c1c1a3091ff48a0fc4d05d77a5c4869b87bad0a1ca0c
  wmt20/newsdev2020-enja.ja:
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/6aeb5947cd6cd6977f41ce24a71d2b3be4e59979/testsets/en-ja/newsdev2020-enja.ja
    sha256: 3e981e3d9b888001e484a4b80779e5d960c949c15502cbeedee844751740ad93
  wmt21/newstest2021.en-ja.en:
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/6aeb5947cd6cd6977f41ce24a71d2b3be4e59979/testsets/en-ja/newstest2021.en-ja.en
    sha256: 1b774fb3b1146df0adee918c9ecd1cb709ac54f69f2037cd03f84f10975016c8
  wmt21/newstest2021.en-ja.ja:
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/6aeb5947cd6cd6977f41ce24a71d2b3be4e59979/testsets/en-ja/newstest2021.en-ja.ja
    sha256: 6df9ed6935da005cafa8a0de88bcc64031d138644aa4f38c14dab5463e0fed24
  wmt21/newstest2021.ja-en.en:
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/6aeb5947cd6cd6977f41ce24a71d2b3be4e59979/testsets/ja-en/newstest2021.ja-en.en
    sha256: 6e8e622b7335b517e81391ce7199b6fdf54ddec3dd016d871fc5e51a08e5a8b7
  wmt21/newstest2021.ja-en.ja:
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/6aeb5947cd6cd6977f41ce24a71d2b3be4e59979/testsets/ja-en/newstest2021.ja-en.ja
    sha256: 710fde61497df86be0adba3d56aee13360271ada9343f900fd1dcbadc02ce5d5
  wmt22/generaltest2022.en-ja.src.en:
    url: https://raw.githubusercontent.com/wmt-conference/wmt22-news-systems/20240a2e96a50e823ea8cdf37fd8af52547146e3/txt/sources/generaltest2022.en-ja.src.en
    sha256: daaa48521733fcc78ad7ad07edc4ac9c33eb8682fe55bd98096f01175834b872
  wmt22/generaltest2022.en-ja.ref.A.ja:
    url: https://raw.githubusercontent.com/wmt-conference/wmt22-news-systems/20240a2e96a50e823ea8cdf37fd8af52547146e3/txt/references/generaltest2022.en-ja.ref.A.ja
    sha256: e45368edf00d24d0bd800cda5b19f6e553b84fc997bcd00797836236b1e218a1
  wmt22/generaltest2022.ja-en.ref.A.en:
    url: https://raw.githubusercontent.com/wmt-conference/wmt22-news-systems/20240a2e96a50e823ea8cdf37fd8af52547146e3/txt/references/generaltest2022.ja-en.ref.A.en
    sha256: bc3197e2736bf8c3f6de1a6dedc8afdf8e0ae373d9827e132dac09914e94ce47
  wmt22/generaltest2022.ja-en.src.ja:
    url: https://raw.githubusercontent.com/wmt-conference/wmt22-news-systems/20240a2e96a50e823ea8cdf37fd8af52547146e3/txt/sources/generaltest2022.ja-en.src.ja
    sha256: 12562b5788672eba88df24732c89548a4ceaf6b1533c4b6037ee16b4eb6611b8
  jparacrawl/en-ja.tar.gz:
    url: https://www.kecl.ntt.co.jp/icl/lirg/jparacrawl/release/3.0/bitext/en-ja.tar.gz
  # The next three checksums are those that other public projects pin, not the publishers' own.
  flores200/flores200_dataset.tar.gz:
    url: https://dl.fbaipublicfiles.com/nllb/flores200_dataset.tar.gz
    sha256: b8b0b76783024b85797e5cc75064eb83fc5288b41e9654dabc7be6ae944011f6
  kftt/kftt-data-1.0.tar.gz:
    url: https://www.phontron.com/kftt/download/kftt-data-1.0.tar.gz
    sha256: fcfcaa670d6d59aa691b0e909c0d7c393852dd2fb1d6310fda9b3282dc6d1638
  jesc/split.tar.gz:
    url: https://nlp.stanford.edu/projects/jesc/data/split.tar.gz
    sha256: 9cc6f2b31225d84b204a1bc4599e5fbb158d5739ba4aa76eab30fea05ed8ccd5
  wmt20/dev.tgz: {sacrebleu: wmt20/dev}
  wmt20/test.tgz: {sacrebleu: wmt20}
  wmt20/robustness20-3-sets.zip: {sacrebleu: wmt20/robust/set1}
  wmt21/test.tgz: {sacrebleu: wmt21}
  wmt22/v1.1.tar.gz: {sacrebleu: wmt22}
  mtnt2019/MTNT2019.tar.gz: {sacrebleu: mtnt2019}
  aspec/test.txt:
    manual: apply for ASPEC at https://jipsti.jst.go.jp/aspec/ and take ASPEC-JE/test/test.txt
  ted/en-ja.tgz:
    manual: get 2017-01-trnted.tgz from https://wit3.fbk.eu/2017-01-c and take texts/en/ja/en-ja.tgz out of it
  iwslt21/dev.en:
    manual: >-
      get the English side of the IWSLT 2021 simultaneous en-ja dev set, one sentence a line, from
      https://drive.google.com/drive/folders/1uSkOT-XqbICMohnvfXdEFffKLdaQX0X7
  iwslt21/dev.ja:
    manual: >-
      get the Japanese translation of the IWSLT 2021 simultaneous en-ja dev set (not the interpreters'
      transcript), one sentence a line, from https://drive.google.com/drive/folders/1uSkOT-XqbICMohnvfXdEFffKLdaQX0X7
