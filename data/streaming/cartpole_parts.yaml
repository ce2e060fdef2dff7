# Which part matters, and what replay would give. Summary, fixed before the run: mean error over
# that of the whole method. A part matters if the ratio without it is at least 1.25.
compare: evaluate_policy
task: cartpole
algorithm:
  low_rank_stream: {step_size: [1.0, 2.0, 4.0]}
  damping only: {algorithm: "variants.py:damping_only", step_size: [0.25, 0.5, 1.0]}
  no memory: {algorithm: low_rank_stream, momentum: 0.0, step_size: [0.5, 1.0, 2.0]}
  equal gains: {algorithm: "variants.py:equal_gains", step_size: [1.0, 2.0, 4.0]}
  "Adam, waiting": {algorithm: "variants.py:adam_waiting", step_size: [0.004, 0.008, 0.016]}
  "Intentional TD, our gains":
    algorithm: variants.py:intentional_with_freedom
    step_size: [0.25, 0.5, 1.0]
  replay of all:
    algorithm: adam
    replay: 1
    trace_decay: 0.0
    step_size: [0.001, 0.002, 0.004]
  replay at equal memory:
    algorithm: adam
    replay: 1
    replay_capacity: 9500
    trace_decay: 0.0
    step_size: [0.001, 0.002, 0.004]
  replay of 200:
    algorithm: adam
    replay: 1
    replay_capacity: 200
    trace_decay: 0.0
    step_size: [0.001, 0.002, 0.004]
momentum: [0.0, 0.5, 0.8, 0.9, 0.95, 0.98]
trace_decay: [0.3, 0.6, 0.8, 0.9, 0.95]
network: layer_norm
averaging: 0.99
online: true
normalise: true
batch_size: 1
width: 32
steps: 20000
budget: 15
tuning_runs: 5
runs: 20
seed: 2027
