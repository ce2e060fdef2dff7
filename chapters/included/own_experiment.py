import numpy as np

import mrl


def estimate_a_mean(algorithm, rate, seed):  # how well does each rule track a drifting number?
    random = np.random.default_rng(seed)
    truth, guess, errors = random.normal(0, 0.1, 300).cumsum(), 0.0, []
    for value in truth:
        surprise = value + random.standard_t(2) - guess
        guess += rate * (np.sign(surprise) if algorithm == "sign" else surprise)
        errors.append((guess - value) ** 2)
    return np.mean(errors)


found = mrl.compare(estimate_a_mean, ["plain", "sign"], rate=[0.01, 0.02], maximise=False)
print(found)
