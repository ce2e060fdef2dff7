# Rewards times 0.01. The peers are tuned again, and ours is not. Summary, fixed before the run:
# mean error over that of the best peer. The claim is at most 1, with no diverged run.
compare: evaluate_policy
task: tasks.py:cartpole_small
algorithm:
  intentional: {step_size: [0.25, 0.5, 1.0]}
  obgd: {step_size: [1.0, 2.0, 4.0]}
  max_scaled: {step_size: [0.001, 0.002, 0.004]}
  adam: {step_size: [0.0005, 0.001, 0.002]}
  tdprop: {step_size: [0.00025, 0.0005, 0.001]}
  at its defaults:
    algorithm: low_rank_stream
    step_size: null
    momentum: null
    network: layer_norm
    trace_decay: 0.8
    averaging: 0.0
    decay: 0.0
momentum: [0.0, 0.5, 0.8, 0.9, 0.95, 0.98]
trace_decay: [0.3, 0.6, 0.8, 0.9, 0.95]
network: [mlp, layer_norm]
averaging: [0.9, 0.99, 0.998]
online: true
normalise: true
batch_size: 1
width: 32
steps: 20000
budget: 25
tuning_runs: 10
runs: 20
seed: 2027
