"""A head and workers as separate Ray nodes on loopback, steered by lines on standard input.

Run in the environment of `study.execution.ray_adapter`. A line is `add`, `add PYTHONPATH`,
`remove` or `behead`; each is answered.
"""

import os
import sys

from ray.cluster_utils import Cluster

# As on a real machine, the nodes' address is not the one that `localhost` stands for.
NODE = {"node_ip_address": "127.0.1.1"}

cluster = Cluster(
    initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False, **NODE}
)
workers = []
try:
    print(cluster.address, flush=True)
    for line in sys.stdin:
        command, *path = line.split()
        if command == "add":
            os.environ["PYTHONPATH"] = os.pathsep.join(path)
            workers.append(cluster.add_node(num_cpus=1, **NODE))
        elif command == "remove":
            cluster.remove_node(workers.pop(0), allow_graceful=False)
        else:
            cluster.head_node.kill_gcs_server()
        print("done", flush=True)
finally:
    for node in (*workers, cluster.head_node):
        node.kill_all_processes(check_alive=False, allow_graceful=False)
