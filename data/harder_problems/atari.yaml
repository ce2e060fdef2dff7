# The paper's two settings and its variant, with its steps and buffer, and three controls.
# Summaries, fixed before the run, are ratios of the error over the last fifth of training: the
# correction over Adam as published, and over Adam at the same setting.
experiment: evaluate_atari
step_size: 3e-4 # no case uses it
n_step: 1
steps: 500000
buffer_size: 100000
runs: 4
seed: 1
cases:
  - {algorithm: {Adam as published: adam}, step_size: 5e-5, momentum: 0.99}
  - {algorithm: [adam, diagonal_authors_adam], step_size: 1e-4, momentum: 0.9}
  - {algorithm: {"frozen for 10,000": adam}, step_size: 1e-4, momentum: 0.9, target_period: 10000}
  # Added once the first run had shown that the script's period is too long for these returns.
  - {algorithm: {"frozen for 1,000": adam}, step_size: 1e-4, momentum: 0.9, target_period: 1000}
