# Answers to homework `jobs`, written from its handout alone.
# ruff: noqa: F821

# %% answer="job_script"
def job_script(request):
    is_slurm = request["scheduler"] == "slurm"
    nodes, on_a_node, run = 1, 1, "bash ./work.sh"
    slurm, pbs, in_chunk = [], [], ""

    if script_task == "array":
        tasks = math.ceil(request["files"] / (request["limit_minutes"] // request["file_minutes"]))
        each = math.ceil(request["files"] / tasks)
        minutes, index = each * request["file_minutes"], "0"
        if tasks > 1:
            numbers = f"0-{tasks - 1}%{request['most_cores'] // request['cores']}"
            slurm, pbs = [f"-a {numbers}"], [f"-J {numbers}", "-r y"]
            index = '"${SLURM_ARRAY_TASK_ID}"' if is_slurm else "${PBS_ARRAY_INDEX}"
        run += f" {index} {each}"
    elif script_task == "spread":
        devices, node = request["devices"], request["node"]
        on_a_node = max(
            count
            for count in range(1, node["devices"] + 1)
            if devices % count == 0
            and all(count * request[size] <= node[size] for size in ("cores", "memory_gb"))
        )
        nodes, minutes = devices // on_a_node, math.ceil(request["device_minutes"] / devices)
        slurm, pbs = [f"-n {devices}", "--gpus-per-task 1"], ["-l place=exclhost:scatter"]
        in_chunk = f":mpiprocs={on_a_node}"
        run = f"srun -l {run}" if is_slurm else f"mpiexec -n {devices} --ppn {on_a_node} {run}"
    elif script_task == "chained":
        minutes = math.ceil(1.25 * max(request["past_minutes"]))
        words = {"success": "afterok", "failure": "afternotok", "end": "afterany"}
        waits = {}
        for job, need, state in request["after"]:
            if state in ("PENDING", "RUNNING"):
                waits.setdefault(words[need], []).append(str(job))
            elif need != "end" and (need == "success") != (state == "COMPLETED"):
                return None
        if waits:
            listed = ",".join(":".join([word, *jobs]) for word, jobs in waits.items())
            slurm, pbs = [f"-d {listed}"], [f"-W depend={listed}", "-W umask=0022"]
    elif script_task == "warned":
        seconds = request["steps"] * request["step_seconds"] + request["save_seconds"]
        minutes = min(request["limit_minutes"], math.ceil(seconds / 60))
        slurm, pbs = ["--requeue --open-mode append"], ["-ry"]
        if seconds > 60 * minutes:
            early = request["step_seconds"] + request["save_seconds"]
            slurm.append(f"--signal SIGUSR1@{early}")
            timeout = f"timeout --preserve-status --signal=SIGUSR1 {60 * minutes - early}s"
            run = f"srun {run}" if is_slurm else f"{timeout} {run}"

    name, memory_kb = request["name"], round(request["memory_gb"] * on_a_node * 1024**2)
    hours, minutes = divmod(minutes, 60)
    if is_slurm:
        options = [
            f'-J "{name}"',
            f"-N{nodes} --ntasks-per-node {on_a_node} -c {request['cores']}",
            f"--mem {memory_kb // 1024}MB  # on each node",
            f"-t {hours // 24}-{hours % 24}:{minutes:02}",
            "-o ./logs/%x.%j.log",
            *slurm,
        ]
        lines = [f"#SBATCH {option}" for option in options]
    else:
        chunk = f"mem={memory_kb}kb:ncpus={request['cores'] * on_a_node}{in_chunk}"
        options = [f"-N {name}", f"-l walltime={hours}:{minutes:02}:00,select={nodes}:{chunk}"]
        lines = [f"#PBS {option}" for option in [*options, "-j oe", *pbs]]
        lines.append('cd "${PBS_O_WORKDIR}" || exit 1')
    return "\n".join(["#!/usr/bin/env bash", "", *lines, "set -euo pipefail", "date", run, ""])


# %% answer="fair_share"
def fair_share(tree, cluster):
    def children(name):
        return sorted(child for child in tree if tree[child][0] == name)

    def users(name):
        return [user for child in children(name) for user in users(child)] or [name]

    def path(name):
        return [] if name == "root" else [*path(tree[name][0]), name]

    def part(name):
        parent, shares = tree[name]
        return shares / sum(tree[sibling][1] for sibling in children(parent))

    def usage(name):
        below = users(name)
        return sum(
            hours * 0.5 ** (days / cluster["half_life"])
            for user, days, hours in cluster["jobs"]
            if user in below
        )

    everyone = users("root")
    result = dict.fromkeys(everyone, 0)
    if share_task == "fair_tree":
        keys = {user: [usage(name) / part(name) for name in path(user)] for user in everyone}
        keys = {user: key[: key.index(0) + 1] if 0 in key else key for user, key in keys.items()}
        for user in everyone:
            result[user] = sum(key >= keys[user] for key in keys.values()) / len(everyone)
    elif share_task == "classic":
        for user in everyone:
            top, *rest = path(user)
            effective = usage(top)
            for name in rest:
                effective = part(name) * effective + (1 - part(name)) * usage(name)
            result[user] = 0.5 ** (effective / usage("root") / math.prod(map(part, path(user))))
    elif share_task == "max_min":

        def gets(name):
            if name == "root":
                return cluster["cores"]
            siblings = children(tree[name][0])
            wants = {one: sum(cluster["demand"][user] for user in users(one)) for one in siblings}
            cores = gets(tree[name][0])
            low, high = 0, cores
            for _ in range(60):  # bisect on the cores for a share
                middle = (low + high) / 2
                given = sum(min(wants[one], middle * tree[one][1]) for one in siblings)
                low, high = (middle, high) if given <= cores else (low, middle)
            return min(wants[name], low * tree[name][1])

        result = {user: gets(user) for user in everyone}
    elif share_task == "dominant":
        needs, capacity = cluster["task"], cluster["capacity"]
        held = {name: [0, 0] for name in ["root", *tree]}

        def fits(user):
            return all(held["root"][kind] + needs[user][kind] <= capacity[kind] for kind in (0, 1))

        def standing(name):
            return max(held[name][kind] / capacity[kind] for kind in (0, 1)) / tree[name][1], name

        while able := list(filter(fits, needs)):
            user = min(able, key=lambda user: [standing(name) for name in path(user)])
            result[user] += 1
            for name in ["root", *path(user)]:
                held[name] = [held[name][kind] + needs[user][kind] for kind in (0, 1)]
    return result


# %% answer="pack_sweep"
def pack_sweep(runs, cores, limit, start_up):
    def minutes(lane):
        return sum(runs[run] for run in lane)

    def first_fit(longest):
        lanes = []
        for run in sorted(range(len(runs)), key=lambda run: -runs[run]):
            lane = next((lane for lane in lanes if minutes(lane) + runs[run] <= longest), None)
            if lane is None:
                lanes.append([run])
            else:
                lane.append(run)
        lanes.sort(key=minutes, reverse=True)
        return [lanes[at : at + cores] for at in range(0, len(lanes), cores)]

    plans = map(first_fit, range(max(runs), limit - start_up + 1))
    return min(plans, key=lambda plan: sum(start_up + minutes(job[0]) for job in plan))
