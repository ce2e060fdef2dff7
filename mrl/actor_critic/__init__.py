from mrl.actor_critic import eldar_niv, history, mdp, policy, rules

__all__ = ["eldar_niv", "history", "mdp", "policy", "rules"]
