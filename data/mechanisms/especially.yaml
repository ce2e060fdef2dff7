# The same states and true values, learnt by TD (n_step 1) and by regression on whole returns.
# Summary, fixed before the run: the oracle's final error over momentum's, in TD over the same in
# regression; a geometric mean over both momenta.
experiment: evaluate_policy
algorithm: [momentum, oracle]
n_step: [1, 300]
step_size: 0.1
momentum: [0.9, 0.99]
runs: 10
seed: 1
