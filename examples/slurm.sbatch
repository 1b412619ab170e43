#!/bin/bash
# Runs a study on Ray across a Slurm allocation. With depthsep's environment active:
#     sbatch [SLURM OPTIONS] slurm.sbatch study.yaml --out DIR
# What follows the script goes to `depthsep run`. A job that is requeued resumes the study.
#SBATCH --job-name=depthsep
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120
set -u

# Slurm does not requeue at the time limit, so do it at the warning. The count is bounded, as a run
# that outlasts the limit never ends. In an array, a plain job id can stand for every task.
job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
trap '((${SLURM_RESTART_COUNT:-0} < 20)) && scontrol requeue "$job"' USR1

# The token travels in the environment, which other users cannot read.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))') || exit
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=off RAY_enable_metrics_collection=0
export RAY_enable_worker_prestart=0 # Tune cannot use workers that were started ahead of it
export RAY_worker_niceness=${RAY_worker_niceness:-0} # at Ray's 15, a busy process starves workers
export RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S=0 # a node holds nothing that needs saving

# A private folder for a Ray node. On exit, this shell ends its own children and removes it.
make_folder() {
    folder=$(mktemp -d /tmp/ray.XXXXXX) || exit # $TMPDIR can be too long for Ray's sockets
    trap 'trap "" TERM USR1; kill $(jobs -p) 2>/dev/null; wait; rm -rf "$folder"' EXIT
}

# Ray opens its temporary folder to everyone, so that goes inside ours. Port 0 is any free port:
# the defaults would clash with another job's.
start_ray() {
    ray start --block --temp-dir "$folder/ray" --min-worker-port 0 --max-worker-port 0 \
        --dashboard-agent-listen-port 0 "$@" &>"$folder/log" &
}

# A worker node lasts until its input closes. Killing srun would leave it no time to clean up.
worker() {
    make_folder
    # Ray would count the whole machine's memory, and not the job's share of it.
    bytes=$((${SLURM_MEM_PER_NODE:-${SLURM_MEM_PER_CPU:-0} * SLURM_CPUS_ON_NODE} * 2 ** 20))
    ((bytes)) && set -- --memory $((bytes * 8 / 10)) --object-store-memory $((bytes * 2 / 10))
    start_ray --address "$RAY_ADDRESS" "$@" \
        --num-cpus "$SLURM_CPUS_ON_NODE" --num-gpus "${SLURM_GPUS_ON_NODE:-0}"
    cat <&0 &
    wait -n || { cat "$folder/log" >&2 && exit 1; }
}

# The head trains nothing. It would query cloud metadata if its home lacked this file, and find its
# address through a public DNS server if it were not told. Its client port cannot be 0.
make_folder
echo '{}' >"$folder/ray_bootstrap_config.yaml"
host=$(scontrol show node "$SLURMD_NODENAME" | grep -oP 'NodeAddr=\K\S+') || exit
PYTHONUSERBASE=${PYTHONUSERBASE:-~/.local} HOME=$folder start_ray --head \
    --node-ip-address "$host" --port 0 --ray-client-server-port $((20000 + SLURM_JOB_ID % 10000)) \
    --num-cpus 0 --num-gpus 0 --include-dashboard false
until [[ -s $folder/ray/ray_current_cluster ]]; do
    kill -0 $! 2>/dev/null || { cat "$folder/log" >&2 && exit 1; }
    sleep 0.2
done
RAY_ADDRESS=$(<"$folder/ray/ray_current_cluster")
export RAY_ADDRESS

depthsep run --wait 600 "$@" & # Ray can be slow to start from a shared disk
study=$!
tail --pid $study -f /dev/null |
    srun --ntasks "$SLURM_JOB_NUM_NODES" --ntasks-per-node 1 --export ALL --kill-on-bad-exit=0 \
        --wait 0 bash -c "$(declare -f make_folder start_ray worker); worker" &
wait $study || wait $study # the warning interrupts the first
