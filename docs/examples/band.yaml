# Which band is best? After the small study has run: --configfile configs/small.yaml docs/examples/band.yaml
name: band
translation:
  vary:
    filter.min: [0.3, 0.7, 0.85]
  # With `small_model`, each band would have a starting model of its own.
  small_model: null
  model: results/small/translation/small_model
  formats: [en-ja]
  finetune:
    tunings: [{name: full, learning_rate: 5e-4}]
instructions: null
neurons: null
