citation: Enomoto et al., 多言語大規模言語モデルにおける英語指示文と対象言語指示文の公平な比較

# What the numbers belong to, beside the authors' own texts. Keys that are left out have their value by default.
setup:
  instructions:
    models:
      - lightblue/suzume-llama-3-8B-multilingual
      - Qwen/Qwen2-7B-Instruct
      - mistralai/Mistral-Nemo-Instruct-2407
    tasks:
      ls:
        data: {de: multils/de, es: multils/es, fr: multils/fr, ja: multils/ja, zh: chinese-ls/paper}
      mrc: {}
      rc: {}
    chat_template: false
    decode: {temperature: 0.6, top_p: 0.9, model_defaults: true}
    label_scoring: first_token
    clean_gold: false
  neurons:
    models: [Qwen/Qwen2-7B-Instruct]

# A list follows the order of `models`.
numbers:
  # Table 1, by task, label set and instruction
  scores:
    ls:
      en: [26.95, 44.38, 48.68]
      tgt: [28.31, 46.52, 52.78]
      tgt-mt: [23.33, 40.64, 46.12]
    mrc:
      en: [25.47, 32.33, 39.48]
      tgt: [20.07, 22.19, 31.47]
      tgt-mt: [18.01, 18.47, 32.91]
    rc.en:
      en: [87.66, 90.58, 89.15]
      tgt: [77.57, 90.56, 80.47]
      tgt-mt: [83.96, 88.82, 79.06]
    rc.tgt:
      en: [66.72, 86.49, 65.34]
      tgt: [70.14, 89.46, 65.47]
      tgt-mt: [69.22, 81.58, 61.17]
  # Table 2
  off_target:
    ls:
      en: [9.94, 8.23, 7.08]
      tgt: [7.13, 6.43, 6.22]
    mrc:
      en: [4.33, 4.36, 2.98]
      tgt: [2.16, 1.47, 1.76]
  # Table 3, by task, language and instruction
  not_found:
    mrc.es:
      en: [0, 1, 0]
      tgt: [8, 18, 2]
    mrc.ja:
      en: [3, 5, 0]
      tgt: [28, 15, 3]
  # Table 4, by instruction, the instances' language and the neurons' language
  language_activation:
    en:
      fr: {en: 48.66, fr: 19.05, es: 16.83, de: 12.59, zh: 12.35, ja: 13.21}
      es: {en: 48.68, fr: 15.94, es: 22.00, de: 12.60, zh: 12.06, ja: 13.12}
      de: {en: 49.12, fr: 14.87, es: 15.48, de: 17.20, zh: 12.13, ja: 13.31}
      zh: {en: 46.70, fr: 10.55, es: 11.34, de: 10.09, zh: 21.26, ja: 17.23}
      ja: {en: 46.28, fr: 12.05, es: 12.39, de: 11.41, zh: 17.26, ja: 20.73}
    tgt:
      fr: {en: 31.30, fr: 72.14, es: 34.94, de: 21.81, zh: 11.90, ja: 15.27}
      es: {en: 31.42, fr: 34.99, es: 68.30, de: 21.10, zh: 12.38, ja: 15.74}
      de: {en: 33.28, fr: 26.48, es: 24.69, de: 66.10, zh: 13.29, ja: 18.06}
      zh: {en: 24.79, fr: 8.05, es: 7.55, de: 8.13, zh: 50.72, ja: 23.98}
      ja: {en: 23.31, fr: 13.17, es: 13.83, de: 18.32, zh: 32.44, ja: 59.97}
