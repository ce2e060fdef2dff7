# Every method is offered the same momenta, inputs, decay and averaging, and step sizes a factor of
# two apart. Summaries, fixed before the run: the mean error and the final error, as ratios of
# paired means. A method leads if its ratio to the best other is 0.9 or less.
compare: evaluate_policy
task: acrobot
algorithm:
  adam: {step_size: [0.004, 0.008, 0.016]}
  momentum: {step_size: [0.016, 0.032, 0.064]}
  muon: {step_size: [0.004, 0.008, 0.016]}
  tdprop: {step_size: [0.004, 0.008, 0.016]}
  storm_adam: {step_size: [0.002, 0.004, 0.008]}
  second_order_adam: {step_size: [0.004, 0.008, 0.016]}
  dense: {step_size: [0.004, 0.008, 0.016]}
  dense_tdprop: {step_size: [0.002, 0.004, 0.008]}
  block_diagonal: {step_size: [0.016, 0.032, 0.064]}
  low_rank_adam: {step_size: [0.016, 0.032, 0.064]}
  low_rank_tdprop: {step_size: [0.016, 0.032, 0.064]}
  Adam with replay: {algorithm: adam, replay: 8, step_size: [0.002, 0.004, 0.008]}
momentum: [0.0, 0.5, 0.8, 0.9, 0.95, 0.98]
normalise: [false, true]
decay: [0.0, 1.0]
averaging: [0.0, 0.99, 0.999]
width: 20
batch_size: 8
budget: 30
tuning_runs: 10
runs: 20
seed: 2027
