# The built-in tasks, written as a config would write them. `prompt_file` starts from this folder.
ls:
  kind: generate
  data: {de: multils/de, es: multils/es, fr: multils/fr, ja: multils/ja, zh: chinese-ls}
  prompt_file: texts/ls.yaml

mrc:
  kind: generate
  data: {de: germanquad, es: sqac, fr: fquad, id: tydiqa/id, ja: tydiqa/ja, ko: tydiqa/ko, zh: drcd}
  prompt_file: texts/mrc.yaml
  # Model-written, and not revised by a native speaker. not_found.tsv lists every match, for a person to check.
  not_found:
    en:
      - (not|n't) (be )?(directly |explicitly )?(found|mention|state|specif|provid|given|contain|includ|say)
      - \bno (answer|information|mention)
      - cannot be (answered|determined)
    de:
      - nicht (\w+ ){0,3}(erwähnt|genannt|angegeben|enthalten|beantwortet|gefunden)
      - keine (\w+ )?(Antwort|Angabe|Information)
    es:
      - no (se )?(menciona|especifica|indica|proporciona|encuentra|contiene|aparece)
      - no hay (\w+ )?(respuesta|información)
    fr:
      - (ne |n['’])(mentionne|précise|indique|fournit|contient|figure|donne) (pas|aucun)
      - pas (mentionn|précis|indiqu|fourni)
      - (aucune |pas de |pas d['’])(réponse|information)
    id:
      - tidak (disebutkan|ditemukan|dijelaskan|tercantum|menyebutkan)
      - tidak (ada|terdapat) (jawaban|informasi)
    ja:
      - (情報|記載|記述|言及|答え|回答)[はがも]?(ありません|ない|見つかりません|含まれてい(ません|ない))
      - (記載|記述|言及|明記)されてい(ません|ない)
      - 書かれてい(ません|ない)
    ko:
      - (정보|언급|답|내용)[이가은는]? ?없
      - (언급|명시|제공)되(어 있)?지 않
      - 찾을 수 없
      - 나와 있지 않
    zh:
      - (没有|沒有|未)(明确|明確)?(提到|提及|提供|说明|說明|给出|給出)
      - (找不到|无法回答|無法回答|无法确定|無法確定)
      - (没有|沒有)(相关|相關)?(答案|信息|資訊)

rc:
  kind: classify
  data: {de: marc/de, es: marc/es, fr: marc/fr, id: prdect-id/paper, ja: marc/ja, ko: nsmc/paper, zh: marc/zh}
  labels:  # the authors' words; negative comes first because they give it the ties
    negative: {en: bad, de: schlecht, es: malo, fr: mauvais, id: buruk, ja: 悪い, ko: 나쁨, zh: 差}
    positive: {en: good, de: gut, es: bueno, fr: bon, id: baik, ja: 良い, ko: 좋음, zh: 好}
  prompt_file: texts/rc.yaml
