# %% wrong="an array of one task" cell="job_script" variant="array"
# - if tasks > 1:
# + if tasks > 0:

# %% wrong="counts a node's devices alone" cell="job_script" variant="spread"
# - int(min(node["devices"], *room))
# + node["devices"]

# %% wrong="shares its nodes, and so has no cards" cell="job_script" variant="spread"
# - place=scatter:excl
# + place=scatter

# %% wrong="a timeout counts as success" cell="job_script" variant="chained"
# - if state == "COMPLETED" else
# + if state != "FAILED" else

# %% wrong="the signal comes without srun" cell="job_script" variant="warned"
# - command = "srun bash work.sh"
# + command = "bash work.sh"

# %% wrong="ranks by usage alone" cell="fair_share" variant="fair_tree"
# - usage[child] / shares[child]
# + usage[child]

# %% wrong="takes the parent's own usage for its effective usage" cell="fair_share" variant="classic"
# - fraction * (effective - own)
# + fraction * (usage[name] / usage["root"] - own)

# %% wrong="serves the smallest demand first, whatever its shares" cell="fair_share" variant="max_min"
# - demand[child] / shares[child]
# + demand[child]

# %% wrong="adds the two fractions" cell="fair_share" variant="dominant"
# - max(held[name][r] / capacity[r]
# + sum(held[name][r] / capacity[r]

# %% wrong="forgets that the start-up counts towards the limit" cell="pack_sweep"
# - room = limit - start_up
# + room = limit


# %% wrong="a valid plan that fills one lane after another" cell="pack_sweep"
def pack_sweep(runs, cores, limit, start_up):
    lanes = []
    for run in sorted(range(len(runs)), key=lambda run: -runs[run]):
        for lane in lanes:
            if start_up + sum(runs[each] for each in lane) + runs[run] <= limit:
                lane.append(run)
                break
        else:
            lanes.append([run])
    return [lanes[at : at + cores] for at in range(0, len(lanes), cores)]
