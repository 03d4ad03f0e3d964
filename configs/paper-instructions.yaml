# The whole experiment of Enomoto et al., with the settings of their code. docs/reference/data.md says how to
# get MultiLS and FQuAD, which cannot be downloaded for you.
name: paper-instructions

instructions:
  models:
    - lightblue/suzume-llama-3-8B-multilingual
    - Qwen/Qwen2-7B-Instruct
    - mistralai/Mistral-Nemo-Instruct-2407

  # The authors' texts have no licence, so name your own copy of them. Without it, `en` and `tgt` are the
  # built-in texts, and `tgt-mt` is not run.
  # authors_templates: fair_comparison_instructions/src/prompt_template.py

  tasks:
    ls:
      data: {de: multils/de, es: multils/es, fr: multils/fr, ja: multils/ja, zh: chinese-ls/paper}
    mrc:
      data: {de: germanquad, es: sqac, fr: fquad, id: tydiqa/id, ja: tydiqa/ja, ko: tydiqa/ko, zh: drcd}
    rc:
      data: {de: marc/de, es: marc/es, fr: marc/fr, id: prdect-id/paper, ja: marc/ja, ko: nsmc/paper, zh: marc/zh}

  chat_template: false
  decode:
    max_new_tokens: 30
    temperature: 0.6
    top_p: 0.9
    model_defaults: true  # top-k and the repetition penalty are each model's own
    precision: float32  # the largest model's weights then take 49 GB, and half of that in bfloat16
  label_scoring: first_token
  clean_gold: false

neurons:
  models: [Qwen/Qwen2-7B-Instruct]
  languages: [en, de, es, fr, zh, ja]
  text: lang-neuron
  lape: {share: 0.01, activity_quantile: 0.95, language_quantile: 0.95}
  task: rc
  instances: 100
  chat_template: false
  precision: float32

statistics:
  unit: segment
