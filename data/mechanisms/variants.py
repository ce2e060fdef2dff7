"""The authors' variant of the correction, made blind to the movement of V(s')."""

from mrl.td.ablations import StaleTargets

authors_stale_targets = StaleTargets(strength=0.5, batch_means=True)
