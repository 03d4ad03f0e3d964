# Each rule's share of the cluster. Copy this folder and edit it; docs/how-to/hardware.md says how.
# The sizes are meant for the papers' models on GPUs of 80 GB. `runtime` is in minutes.

default-resources:
  # slurm_account: my-project
  # slurm_partition: cpu
  runtime: 240
  mem_mb: 4000  # where a rule states none
  disk_mb: 0  # Slurm is not told this. Snakemake's formula for it would print a RuntimeWarning.

set-resources:
  embed: &one_gpu
    # slurm_partition: gpu
    gres: gpu:1
    mem_mb: 96000
    runtime: 480
  translate: *one_gpu
  translate_untuned: *one_gpu
  translate_other: *one_gpu
  # CTranslate2 models, such as the paper's baseline, run on the CPU. Give a Hugging Face one `*one_gpu`.
  translate_baseline: {mem_mb: 16000, runtime: 720}
  comet: *one_gpu
  held_out_loss: *one_gpu
  translate_instructions: *one_gpu
  answer: &one_gpu_for_long
    <<: *one_gpu
    runtime: 1440
  synthesise: *one_gpu_for_long
  count_neurons: *one_gpu
  ablate_neurons: *one_gpu
  dump_neurons: *one_gpu
  small_model: *one_gpu

  pretrain: &training
    <<: *one_gpu_for_long
    gres: gpu:4  # on each node
    devices: 0  # train on all the GPUs that the job is given
    mem_mb: 128000
    # Ten minutes before the time limit the job saves and ends. Its retry goes on from there.
    slurm_extra: "'--signal=TERM@600'"
    # For several nodes, add these, with `tasks` equal to `nodes`:
    # nodes: 2
    # tasks: 2
    # tasks_per_gpu: 0
    # mpi: srun
  finetune: *training

  import_pairs: &whole_corpus
    mem_mb: 8000
    runtime: 720
  select_pairs: *whole_corpus
  pack:
    <<: *whole_corpus
    mem_mb: 24000  # it reads the tokens in random order, and Slurm counts the page cache
  find_seen: *whole_corpus
  overlap: *whole_corpus
  select_band: *whole_corpus
  convert_baseline: *whole_corpus

set-threads:
  embed: 4
  translate: 4
  translate_untuned: 4
  translate_other: 4
  translate_baseline: 16
  comet: 4
  held_out_loss: 4
  synthesise: 4
  translate_instructions: 4
  answer: 4
  count_neurons: 4
  ablate_neurons: 4
  dump_neurons: 4
  small_model: 4
  pretrain: 16
  finetune: 16

executor: slurm
jobs: 50
retries: 5  # also how often a training job may run into its time limit
slurm-requeue: true  # so that a pre-empted job starts again
keep-going: true
latency-wait: 60
# Without an accounting database:
# slurm-status-command: squeue
