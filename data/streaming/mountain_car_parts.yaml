# Which part matters, and what replay would give. Only the step size is tuned. Summary, fixed before
# the run: mean error over that of the whole method.
compare: evaluate_policy
task: tasks.py:mountain_car
network: tasks.py:zero_start
algorithm:
  low_rank_stream: {step_size: [0.15, 0.3, 0.6]}
  no memory of curvature: {algorithm: low_rank_stream, momentum: 0.0, step_size: [0.075, 0.15, 0.3]}
  no momentum: {algorithm: "variants.py:nothing_carried", step_size: [0.5, 1.0, 2.0]}
  equal step sizes: {algorithm: "variants.py:equal_steps", step_size: [0.5, 1.0, 2.0]}
  targets held fixed: {algorithm: "variants.py:fixed_targets", step_size: [0.3, 0.6, 1.2]}
  Adam with replay:
    algorithm: adam
    momentum: 0.9
    replay: 1
    trace_decay: 0.0
    step_size: [0.001, 0.002, 0.004]
momentum: 0.98
trace_decay: 0.8
averaging: 0.99
online: true
normalise: true
batch_size: 1
width: 32
steps: 20000
tuning_runs: 3
runs: 10
seed: 2027
