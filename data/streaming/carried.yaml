# Does it matter that half of what a step leaves unsolved is carried on? Summary, fixed before the
# run: mean error with nothing carried, at its best step size here, over that at the defaults.
experiment: evaluate_policy
task: [mountain_car_online, cartpole]
cases:
  - {algorithm: low_rank_stream, step_size: 2.0}
  - {algorithm: "variants.py:nothing_carried", step_size: [2.0, 4.0, 8.0]}
network: layer_norm
trace_decay: 0.8
online: true
normalise: true
batch_size: 1
width: 32
steps: 20000
runs: 20
seed: 2027
