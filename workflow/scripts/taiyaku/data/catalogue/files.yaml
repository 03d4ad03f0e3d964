# Every published file that a set names, by its place under TAIYAKU_DATA. `manual` says how to get one that no
# program may download. `sacrebleu` takes the address and the MD5 from sacreBLEU's registry.

# Parallel text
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
multi30k/test_2016_flickr.de:
  url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.de.gz
  sha256: 4be6b5b3236b79c25475c6bb829800a7ce559e9ba7a1f6c2394fe4d40be46d16
multi30k/test_2016_flickr.en:
  url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.en.gz
  sha256: 399a4382932c1aadd3ceb9bef1008d388a64c76d4ae4e9d4728c6f4301cac182
multi30k/test_2016_flickr.fr:
  url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.fr.gz
  sha256: cb3160d69b002bb638e66cc7612fcd56cb0af82eadc9c142dedc438afb885ef6
multi30k/train.de:
  url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.de.gz
  sha256: 2c2b73fd2b548fbcde3a875e0a78d6ee94d498bfdee6bd3eae3945779e9ddf72
multi30k/train.en:
  url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.en.gz
  sha256: 460a15fbd157e34a7a9957ee388c1ca247fe47af3ef25fb50442af6c274e0fc6
multi30k/train.fr:
  url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.fr.gz
  sha256: 5925a3c18f1587b6b54b87743106e6e8ab93618edb6f65d19eac0621f853a10d
multi30k/val.de:
  url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.de.gz
  sha256: 660e09eb7e1da2f856ea13ee5ad3cf6d36b3d5b0b733c857e94c5747a3dfc660
multi30k/val.en:
  url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.en.gz
  sha256: 1f2a23d992769b5b3d209b0a10dd0b77c08cceb1f20dfb97ed0aafa49d107227
multi30k/val.fr:
  url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.fr.gz
  sha256: 5304e444d842e962b2dda4d816b70b22a1765b15401642b7ca37a67477e708dc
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
wmt22-de-en/generaltest2022.de-en.src.de:
  url: https://raw.githubusercontent.com/wmt-conference/wmt22-news-systems/20240a2e96a50e823ea8cdf37fd8af52547146e3/txt/sources/generaltest2022.de-en.src.de
  sha256: 662ca5e5013644daaa457a8a8dadc6e8a7b82174dd678b5d74a27e753bd41c61
wmt22-de-en/generaltest2022.de-en.ref.A.en:
  url: https://raw.githubusercontent.com/wmt-conference/wmt22-news-systems/20240a2e96a50e823ea8cdf37fd8af52547146e3/txt/references/generaltest2022.de-en.ref.A.en
  sha256: c1125ea38eeaad508fa5e4eec6d6d8a89b72412cf187229e2b6367737248ca72
wmt22-de-en/generaltest2022.de-en.ref.B.en:
  url: https://raw.githubusercontent.com/wmt-conference/wmt22-news-systems/20240a2e96a50e823ea8cdf37fd8af52547146e3/txt/references/generaltest2022.de-en.ref.B.en
  sha256: 6a1528c6488523af49157a814e2c84d71edd3d3f521ab529029eaf0b8b16a74b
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

# Instances
multils/multils_test_german_ls_labels.tsv:
  manual: >-
    accept the terms at https://huggingface.co/datasets/MLSP2024/MLSP2024 and download
    German/multils_test_german_ls_labels.tsv
multils/multils_test_spanish_ls_labels.tsv:
  manual: >-
    accept the terms at https://huggingface.co/datasets/MLSP2024/MLSP2024 and download
    Spanish/multils_test_spanish_ls_labels.tsv
multils/multils_test_french_ls_labels.tsv:
  manual: >-
    accept the terms at https://huggingface.co/datasets/MLSP2024/MLSP2024 and download
    French/multils_test_french_ls_labels.tsv
multils/multils_test_japanese_ls_labels.tsv:
  manual: >-
    accept the terms at https://huggingface.co/datasets/MLSP2024/MLSP2024 and download
    Japanese/multils_test_japanese_ls_labels.tsv
chinese-ls/annotation_data.csv:
  url: https://raw.githubusercontent.com/luxinyu1/Chinese-LS/94db191527a4f241072669ebe8703b539db55dc8/dataset/annotation_data.csv
  sha256: fe96cb47bff1639a3d100be389fa78b67de958e66b70c4c2ec88e493900ac863
germanquad/test.parquet:
  url: https://huggingface.co/datasets/deepset/germanquad/resolve/a2f3a59f0be843fc305d0417d7292ef0b1a66884/plain_text/test/0000.parquet
  sha256: c154513e016e73e4e32b46b48010f24a435ad7b0e96cc3858cfc20c7d29649bc
sqac/test.json:
  url: https://huggingface.co/datasets/PlanTL-GOB-ES/SQAC/resolve/main/test.json
fquad/valid.json:
  manual: fill in the form at https://fquad.illuin.tech/ to get valid.json
drcd/DRCD_test.json:
  url: https://raw.githubusercontent.com/DRCKnowledgeTeam/DRCD/b944790de5af02c5fbb7cd9cb1473d27d169eebf/DRCD_test.json
  sha256: d9de0b4d247a8391ac8daee6c02c2c8272b75562a1e2377b50ae04ecc09a7438
jsquad/valid-v1.3.json:
  url: https://raw.githubusercontent.com/yahoojapan/JGLUE/6f071c09316baae89c3d083a90985b4b1cb9968c/datasets/jsquad-v1.3/valid-v1.3.json
  sha256: fb0a57a35281ff03bbe7f0e878cff5b577985fbe6fcb242e7e8ddb63d1c0ab11
tydiqa-goldp/indonesian_tydiqa_dev.json:
  url: https://raw.githubusercontent.com/sagorbrur/tydiqa-language-specific/55c6649475e0765f717a6d32a173c6664096a8ce/language_data/indonesian/indonesian_tydiqa_dev.json
  sha256: f77d7d241ae86fe87d2ae2224bd4f52c50d47a380d3febd39a4e379d37789432
tydiqa-goldp/korean_tydiqa_dev.json:
  url: https://raw.githubusercontent.com/sagorbrur/tydiqa-language-specific/55c6649475e0765f717a6d32a173c6664096a8ce/language_data/korean/korean_tydiqa_dev.json
  sha256: 9bbdc6aa944f7c632eb4b56f9e291d178a4a6c18645c84c2da52604a84a14ed0
tydiqa/indonesian-dev.jsonl:
  url: https://huggingface.co/datasets/khalidalt/tydiqa-goldp/resolve/main/dev/indonesian-dev.jsonl
tydiqa/japanese-dev.jsonl:
  url: https://huggingface.co/datasets/khalidalt/tydiqa-goldp/resolve/main/dev/japanese-dev.jsonl
tydiqa/korean-dev.jsonl:
  url: https://huggingface.co/datasets/khalidalt/tydiqa-goldp/resolve/main/dev/korean-dev.jsonl
marc/de/test.jsonl:
  url: https://huggingface.co/datasets/SetFit/amazon_reviews_multi_de/resolve/main/test.jsonl
marc/es/test.jsonl:
  url: https://huggingface.co/datasets/SetFit/amazon_reviews_multi_es/resolve/main/test.jsonl
marc/fr/test.jsonl:
  url: https://huggingface.co/datasets/SetFit/amazon_reviews_multi_fr/resolve/main/test.jsonl
marc/ja/test.jsonl:
  url: https://huggingface.co/datasets/SetFit/amazon_reviews_multi_ja/resolve/main/test.jsonl
marc/zh/test.jsonl:
  url: https://huggingface.co/datasets/SetFit/amazon_reviews_multi_zh/resolve/main/test.jsonl
nsmc/ratings_test.txt:
  url: https://raw.githubusercontent.com/e9t/nsmc/cc0670e872d4ac27bfe36c87456783004b39ef6c/ratings_test.txt
prdect-id/PRDECT-ID_Dataset.csv:
  url: https://raw.githubusercontent.com/rhiosutoyo/PRDECT-ID-Indonesian-Product-Reviews-Dataset/5d4941b8e033cb59cd401690a5b166bb04ed0859/Dataset/PRDECT-ID%20Dataset.csv
  sha256: 73d0d5b11beb312ed286a30f5e972d574606227cc98b41a0324140bba5c7e348

# Text by language
lang-neuron/en.json:
  url: https://raw.githubusercontent.com/kojima-takeshi188/lang_neuron/5ce59ec66a6623d29d9dc1d27a4278733bd86656/assets/Language/sense/en.json
lang-neuron/de.json:
  url: https://raw.githubusercontent.com/kojima-takeshi188/lang_neuron/5ce59ec66a6623d29d9dc1d27a4278733bd86656/assets/Language/sense/de.json
lang-neuron/es.json:
  url: https://raw.githubusercontent.com/kojima-takeshi188/lang_neuron/5ce59ec66a6623d29d9dc1d27a4278733bd86656/assets/Language/sense/es.json
lang-neuron/fr.json:
  url: https://raw.githubusercontent.com/kojima-takeshi188/lang_neuron/5ce59ec66a6623d29d9dc1d27a4278733bd86656/assets/Language/sense/fr.json
lang-neuron/zh.json:
  url: https://raw.githubusercontent.com/kojima-takeshi188/lang_neuron/5ce59ec66a6623d29d9dc1d27a4278733bd86656/assets/Language/sense/zh.json
lang-neuron/ja.json:
  url: https://raw.githubusercontent.com/kojima-takeshi188/lang_neuron/5ce59ec66a6623d29d9dc1d27a4278733bd86656/assets/Language/sense/ja.json
language-samples/eng.devtest:
  url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/flores200_dataset/devtest/eng.devtest
  sha256: 612e9fbe87997617c0fa8fa8929654a4f49b728d96738112c2b86ef6a1d78d88
language-samples/deu.devtest:
  url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/flores200_dataset/devtest/deu.devtest
  sha256: 9a1bfa90d153fedb7ff80047f4a63d493998888eddb056e8a28e24592f26e5f2
language-samples/spa.devtest:
  url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/flores200_dataset/devtest/spa.devtest
  sha256: 40fcb836b49b0a461a14c00b8bce1f03113f8d2668132af424e74b2421d18ce9
language-samples/fra.devtest:
  url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/flores200_dataset/devtest/fra.devtest
  sha256: 82f5b000db419ef9254eea7857cce82943b361090942f17ed696e3dce2944f42
language-samples/cmn_Hans.devtest:
  url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/flores200_dataset/devtest/cmn_Hans.devtest
  sha256: b30158b1b76f7cee08530d8127a9769f4512597c7eefe97ae1ccf630d5b6e7fd
language-samples/jpn.devtest:
  url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/flores200_dataset/devtest/jpn.devtest
  sha256: 36b8e392ae9404a20e8448c731d16d957ac1b94588d97fb691128ae706b63606
language-samples/ind.devtest:
  url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/flores200_dataset/devtest/ind.devtest
  sha256: af77d7b4eb6d45f667967dab331411ec417be3c0a133623d4f6c6b9b9d2a1118
language-samples/kor.devtest:
  url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/flores200_dataset/devtest/kor.devtest
  sha256: 540972696230a56e888f1fbd04b7000135c436351f5e467f99ce67fdccd8df0f
