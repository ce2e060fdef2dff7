# The grid of the authors' script for Figure 3, with their ten seeds.
# Summary, fixed before the run: the geometric mean over the grid of the final error, as a ratio of
# dense_authors to momentum.
experiment: evaluate_policy
algorithm: [momentum, diagonal_authors, dense_authors, oracle]
task: mountain_car
step_size: [0.05, 0.1, 0.5]
momentum: [0.9, 0.99]
batch_size: [4, 16, 64]
width: [16, 32]
runs: 10
seed: 1
