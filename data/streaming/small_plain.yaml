# Added after the runs with small rewards were seen: is the network to blame there?
experiment: evaluate_policy
task: [tasks.py:mountain_car_small, tasks.py:cartpole_small]
algorithm: low_rank_stream
network: mlp
trace_decay: 0.8
online: true
normalise: true
batch_size: 1
width: 32
steps: 20000
runs: 20
seed: 2027
