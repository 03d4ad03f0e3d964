# One machine. Each job that runs a model leases its own GPUs from CUDA_VISIBLE_DEVICES, or else from all.
# `resources.devices` in the config gives a training job more than one.
cores: all
keep-going: true  # one format's failure does not idle the other GPUs
