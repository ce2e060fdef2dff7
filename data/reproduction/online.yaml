# The grid of the authors' script for Figure 4, at width 16, with their ten seeds.
# Summary, fixed before the run: the geometric mean over the grid of the final error, as a ratio of
# dense_authors to momentum.
experiment: evaluate_policy
algorithm: [momentum, diagonal_authors, dense_authors, oracle]
task: mountain_car_online
damped: [true, false]
step_size: [0.0005, 0.001, 0.005]
momentum: [0.9, 0.99]
batch_size: 1
steps: 20000
width: 16
runs: 10
seed: 1
