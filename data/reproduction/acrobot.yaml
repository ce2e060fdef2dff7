# The grid of the authors' script for Figure 14, with their ten seeds.
# Summary, fixed before the run: the geometric mean over the grid of the final error, as a ratio of
# dense_authors to momentum.
experiment: evaluate_policy
algorithm: [momentum, diagonal_authors, dense_authors, oracle]
task: acrobot
step_size: [0.01, 0.05, 0.1]
momentum: [0.9, 0.95, 0.99]
batch_size: [8, 16, 32]
n_step: [2, 3]
width: [8, 16, 32]
runs: 10
seed: 1
