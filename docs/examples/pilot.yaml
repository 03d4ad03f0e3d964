# A pilot of the small study. Give it after that config: --configfile configs/small.yaml docs/examples/pilot.yaml
name: pilot
translation:
  vary:
    pretrain.max_tokens: [2e5, 6e5, null]  # `null` is the whole study, against which the pilot is checked
  finetune:
    tunings: [{name: full, learning_rate: 5e-4}]
instructions: null
neurons: null
