# Every method is offered the same traces, networks, averaging, decay and budget. Summary, fixed
# before the run: mean error over that of the best peer on the same runs, as a ratio of paired means.
# The claims are at most 0.5 when tuned, and at most 1 at the defaults, with no diverged run.
compare: evaluate_policy
task: acrobot
algorithm:
  intentional: {step_size: [0.25, 0.5, 1.0]}
  obgd: {step_size: [1.0, 2.0, 4.0]}
  max_scaled: {step_size: [0.001, 0.002, 0.004]}
  adam: {step_size: [0.0005, 0.001, 0.002]}
  tdprop: {step_size: [0.00025, 0.0005, 0.001]}
  low_rank_stream: {step_size: [1.0, 2.0, 4.0]}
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
decay: [0.0, 1.0]
online: true
normalise: true
batch_size: 1
width: 32
steps: 20000
budget: 40
tuning_runs: 5
runs: 20
seed: 2027
