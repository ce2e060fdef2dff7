import mrl

brief = {"task": "CartPole-v1", "width": 16, "steps": 3000, "runs": 5}
played = mrl.learn_control("obgd", actor=["actor_critic", "mood"], **brief)
print(mrl.td.scores.final_return(played).mean("run").values)
