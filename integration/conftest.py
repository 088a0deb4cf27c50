import os

import pytest
from isolation import require_loopback_only


@pytest.fixture(scope="session")
def cluster():
    """The address of a Ray cluster of two nodes, with one CPU each."""
    require_loopback_only()
    from ray.cluster_utils import Cluster  # the oldest environment has no Ray

    os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112  # or tests beside these starve them
    node = {"num_cpus": 1, "object_store_memory": 100 * 2**20}
    cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
    try:
        cluster.add_node(**node)
        yield cluster.address
    finally:
        cluster.shutdown()
