# Ms. Pac-Man from pixels, once each and in order. Summary, fixed before the run: mean error over
# that of the best peer. The claim is at most 0.9, since most of the error is the returns' own noise.
compare: evaluate_atari
algorithm:
  intentional: {step_size: [0.0625, 0.125, 0.25]}
  obgd: {step_size: [0.5, 1.0, 2.0]}
  max_scaled: {step_size: [0.00025, 0.0005, 0.001]}
  adam: {step_size: [0.000025, 0.00005, 0.0001]}
  tdprop: {step_size: [0.000025, 0.00005, 0.0001]}
  low_rank_stream: {step_size: [0.25, 0.5, 1.0]}
  at its defaults:
    algorithm: low_rank_stream
    step_size: 2.0
    momentum: 0.98
    trace_decay: 0.8
    averaging: 0.0
momentum: [0.5, 0.9, 0.98]
trace_decay: [0.8, 0.95, 0.99]
averaging: 0.999
online: true
batch_size: 1
steps: 10000
budget: 10
tuning_runs: 5
runs: 20
seed: 2027
