# Q-learning on Mountain Car. The claim of no gain needs at most 1.1 times momentum's goals.
compare: learn_control
algorithm:
  momentum: momentum
  descent: {algorithm: momentum, momentum: 0}
  dense_authors: dense_authors
  oracle: oracle
momentum: 0.9
step_size: [0.02, 0.04, 0.08]
tuning_runs: 3
runs: 10
seed: 1
