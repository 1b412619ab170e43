"""A head and workers as separate Ray nodes on loopback, steered by lines on standard input.

Run in the environment of `study.launch`. A line is `add` or `remove`; each is answered.
"""

import sys

from ray.cluster_utils import Cluster

cluster = Cluster(
    initialize_head=True,
    head_node_args={"num_cpus": 0, "include_dashboard": False, "node_ip_address": "127.0.0.1"},
)
workers = []
try:
    print(cluster.address, flush=True)
    for line in sys.stdin:
        if line.strip() == "add":
            workers.append(cluster.add_node(num_cpus=1, node_ip_address="127.0.0.1"))
        else:
            cluster.remove_node(workers.pop(0), allow_graceful=False)
        print("done", flush=True)
finally:
    cluster.shutdown()
