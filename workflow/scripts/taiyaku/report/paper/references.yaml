# What references.bib may cite. `credited` is the part of a catalogue set's `credit` that asks for the entry.
taiyaku: {type: misc, author: "{The Taiyaku authors}", title: "Taiyaku: a workflow for studying how multilingual language models learn to translate and follow instructions"}
kondo2024:
  author: Kondo, Minato and Utsuro, Takehito and Nagata, Masaaki
  title: Enhancing Translation Accuracy of Large Language Models through Continual Pre-Training on Parallel Data
  booktitle: Proceedings of IWSLT
  year: 2024
enomoto2025:
  author: Enomoto, Taisei and Kim, Hwichan and Chen, Zhousi and Komachi, Mamoru
  title: "A Fair Comparison without Translationese: English vs. Target-language Instructions for Multilingual LLMs"
  booktitle: Proceedings of NAACL (Short Papers)
  year: 2025
tang2024:
  author: Tang, Tianyi and Luo, Wenyang and Huang, Haoyang and Zhang, Dongdong and Wang, Xiaolei and Zhao, Xin and Wei, Furu and Wen, Ji-Rong
  title: "Language-Specific Neurons: The Key to Multilingual Capabilities in Large Language Models"
  booktitle: Proceedings of ACL
  year: 2024

# Methods
papineni2002:
  author: Papineni, Kishore and Roukos, Salim and Ward, Todd and Zhu, Wei-Jing
  title: "BLEU: a Method for Automatic Evaluation of Machine Translation"
  booktitle: Proceedings of ACL
  year: 2002
popovic2015:
  author: Popovi{\'c}, Maja
  title: "chrF: character n-gram F-score for automatic MT evaluation"
  booktitle: Proceedings of WMT
  year: 2015
post2018:
  author: Post, Matt
  title: A Call for Clarity in Reporting BLEU Scores
  booktitle: Proceedings of WMT
  year: 2018
rei2020:
  author: Rei, Ricardo and Stewart, Craig and Farinha, Ana C and Lavie, Alon
  title: "COMET: A Neural Framework for MT Evaluation"
  booktitle: Proceedings of EMNLP
  year: 2020
koehn2004:
  author: Koehn, Philipp
  title: Statistical Significance Tests for Machine Translation Evaluation
  booktitle: Proceedings of EMNLP
  year: 2004
holm1979:
  type: article
  author: Holm, Sture
  title: A Simple Sequentially Rejective Multiple Test Procedure
  journal: Scandinavian Journal of Statistics
  volume: 6
  year: 1979
loshchilov2019:
  author: Loshchilov, Ilya and Hutter, Frank
  title: Decoupled Weight Decay Regularization
  booktitle: Proceedings of ICLR
  year: 2019
hu2022:
  author: Hu, Edward J. and others
  title: "LoRA: Low-Rank Adaptation of Large Language Models"
  booktitle: Proceedings of ICLR
  year: 2022
dettmers2023:
  author: Dettmers, Tim and Pagnoni, Artidoro and Holtzman, Ari and Zettlemoyer, Luke
  title: "QLoRA: Efficient Finetuning of Quantized LLMs"
  booktitle: Advances in Neural Information Processing Systems
  year: 2023
mao2023:
  author: Mao, Zhuoyuan and Nakagawa, Tetsuji
  title: "LEALLA: Learning Lightweight Language-agnostic Sentence Embeddings with Knowledge Distillation"
  booktitle: Proceedings of EACL
  year: 2023

# Data
akhbardeh2021:
  credited: Akhbardeh et al. (2021)
  author: Akhbardeh, Farhad and others
  title: Findings of the 2021 Conference on Machine Translation (WMT21)
  booktitle: Proceedings of WMT
  year: 2021
anastasopoulos2021:
  credited: Anastasopoulos et al. (2021)
  author: Anastasopoulos, Antonios and others
  title: Findings of the IWSLT 2021 Evaluation Campaign
  booktitle: Proceedings of IWSLT
  year: 2021
barrault2020:
  credited: Barrault et al. (2020)
  author: Barrault, Lo{\"i}c and others
  title: Findings of the 2020 Conference on Machine Translation (WMT20)
  booktitle: Proceedings of WMT
  year: 2020
cettolo2012:
  credited: Federico (2012)
  author: Cettolo, Mauro and Girardi, Christian and Federico, Marcello
  title: "WIT3: Web Inventory of Transcribed and Translated Talks"
  booktitle: Proceedings of EAMT
  year: 2012
clark2020:
  credited: Clark et al. (2020)
  type: article
  author: Clark, Jonathan H. and others
  title: "TyDi QA: A Benchmark for Information-Seeking Question Answering in Typologically Diverse Languages"
  journal: Transactions of the Association for Computational Linguistics
  volume: 8
  year: 2020
dhoffschmidt2020:
  credited: Vidal (2020)
  author: d'Hoffschmidt, Martin and Belblidia, Wacim and Heinrich, Quentin and Brendl{\'e}, Tom and Vidal, Maxime
  title: "FQuAD: French Question Answering Dataset"
  booktitle: Findings of EMNLP
  year: 2020
elliott2016:
  credited: Specia (2016)
  author: Elliott, Desmond and Frank, Stella and Sima'an, Khalil and Specia, Lucia
  title: "Multi30K: Multilingual English-German Image Descriptions"
  booktitle: Proceedings of the 5th Workshop on Vision and Language
  year: 2016
elliott2017:
  credited: Elliott et al. (2017)
  language: fr
  author: Elliott, Desmond and Frank, Stella and Barrault, Lo{\"i}c and Bougares, Fethi and Specia, Lucia
  title: Findings of the Second Shared Task on Multimodal Machine Translation and Multilingual Image Description
  booktitle: Proceedings of WMT
  year: 2017
gutierrez2022:
  credited: MarIA
  type: article
  author: Guti{\'e}rrez-Fandi{\~n}o, Asier and others
  title: "MarIA: Spanish Language Models"
  journal: Procesamiento del Lenguaje Natural
  volume: 68
  year: 2022
keung2020:
  credited: Smith (2020)
  author: Keung, Phillip and Lu, Yichao and Szarvas, Gy{\"o}rgy and Smith, Noah A.
  title: The Multilingual Amazon Reviews Corpus
  booktitle: Proceedings of EMNLP
  year: 2020
kocmi2022:
  credited: Kocmi et al. (2022)
  author: Kocmi, Tom and others
  title: Findings of the 2022 Conference on Machine Translation (WMT22)
  booktitle: Proceedings of WMT
  year: 2022
kojima2024:
  credited: Matsuo (2024)
  author: Kojima, Takeshi and Okimura, Itsuki and Iwasawa, Yusuke and Yanaka, Hitomi and Matsuo, Yutaka
  title: "On the Multilingual Ability of Decoder-based Pre-trained Language Models: Finding and Controlling Language-Specific Neurons"
  booktitle: Proceedings of NAACL
  year: 2024
kurihara2022:
  credited: JGLUE
  author: Kurihara, Kentaro and Kawahara, Daisuke and Shibata, Tomohide
  title: "JGLUE: Japanese General Language Understanding Evaluation"
  booktitle: Proceedings of LREC
  year: 2022
li2019:
  credited: Li et al. (2019)
  author: Li, Xian and others
  title: Findings of the First Shared Task on Machine Translation Robustness
  booktitle: Proceedings of WMT
  year: 2019
moller2021:
  credited: GermanQuAD
  author: M{\"o}ller, Timo and Risch, Julian and Pietsch, Malte
  title: "GermanQuAD and GermanDPR: Improving Non-English Question Answering and Passage Retrieval"
  booktitle: Proceedings of the 3rd Workshop on Machine Reading for Question Answering
  year: 2021
morishita2022:
  credited: JParaCrawl v3.0
  author: Morishita, Makoto and Chousa, Katsuki and Suzuki, Jun and Nagata, Masaaki
  title: "JParaCrawl v3.0: A Large-scale English-Japanese Parallel Corpus"
  booktitle: Proceedings of LREC
  year: 2022
nakazawa2016:
  credited: ASPEC
  author: Nakazawa, Toshiaki and others
  title: "ASPEC: Asian Scientific Paper Excerpt Corpus"
  booktitle: Proceedings of LREC
  year: 2016
neubig2011:
  credited: Neubig (2011)
  type: misc
  author: Neubig, Graham
  title: The Kyoto Free Translation Task
  howpublished: http://www.phontron.com/kftt
  year: 2011
nllb2022:
  credited: NLLB Team et al. (2022)
  type: misc
  author: "{NLLB Team} and others"
  title: "No Language Left Behind: Scaling Human-Centered Machine Translation"
  howpublished: arXiv:2207.04672
  year: 2022
park2015:
  credited: Lucy Park (2015)
  type: misc
  author: Park, Lucy
  title: Naver sentiment movie corpus v1.0
  howpublished: https://github.com/e9t/nsmc
  year: 2015
pryzant2018:
  credited: JESC
  author: Pryzant, Reid and Chung, Youngjoo and Jurafsky, Dan and Britz, Denny
  title: "JESC: Japanese-English Subtitle Corpus"
  booktitle: Proceedings of LREC
  year: 2018
qiang2021:
  credited: Chinese Lexical Simplification
  type: article
  author: Qiang, Jipeng and Lu, Xinyu and Li, Yun and Yuan, Yunhao and Wu, Xindong
  title: Chinese Lexical Simplification
  journal: IEEE/ACM Transactions on Audio, Speech, and Language Processing
  volume: 29
  year: 2021
rikters2019:
  credited: Nakazawa (2019)
  author: Rikters, Mat{\=i}ss and Ri, Ryokan and Li, Tong and Nakazawa, Toshiaki
  title: Designing the Business Conversation Corpus
  booktitle: Proceedings of the 6th Workshop on Asian Translation
  year: 2019
shao2019:
  credited: DRCD
  type: misc
  author: Shao, Chih Chieh and Liu, Trois and Lai, Yuting and Tseng, Yiying and Tsai, Sam
  title: "DRCD: a Chinese Machine Reading Comprehension Dataset"
  howpublished: arXiv:1806.00920
  year: 2019
shardlow2024:
  credited: MultiLS
  author: Shardlow, Matthew and others
  title: An Extensible Massively Multilingual Lexical Simplification Pipeline Dataset using the MultiLS Framework
  booktitle: Proceedings of READI
  year: 2024
specia2020:
  credited: Specia et al. (2020)
  author: Specia, Lucia and others
  title: Findings of the WMT 2020 Shared Task on Machine Translation Robustness
  booktitle: Proceedings of WMT
  year: 2020
sutoyo2022:
  credited: PRDECT-ID
  type: article
  author: Sutoyo, Rhio and Achmad, Said and Chowanda, Andry and Andangsari, Esther Widhi and Isa, Sani M.
  title: "PRDECT-ID: Indonesian product reviews dataset for emotions classification tasks"
  journal: Data in Brief
  volume: 44
  year: 2022
tanaka2001:
  credited: Yasuhito Tanaka
  author: Tanaka, Yasuhito
  title: Compilation of a Multilingual Parallel Corpus
  booktitle: Proceedings of PACLING
  year: 2001
tatoeba:
  credited: The Tatoeba contributors
  type: misc
  author: "{The Tatoeba contributors}"
  title: "Tatoeba: a collection of sentences and translations"
  howpublished: https://tatoeba.org
tiedemann2020:
  credited: Tatoeba Translation Challenge
  author: Tiedemann, J{\"o}rg
  title: The Tatoeba Translation Challenge -- Realistic Data Sets for Low Resource and Multilingual MT
  booktitle: Proceedings of WMT
  year: 2020
