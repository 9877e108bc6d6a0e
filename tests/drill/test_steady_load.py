import time
from statistics import median

from tests.drill.audit import audit
from tests.drill.cluster import Cluster, compute_children
from tests.drill.load import Load
from tests.drill.workload import Workload

MEBIBYTE = 1 << 20
SAMPLES = 60


def mebibytes_held(cluster):
    """By each program, and then by the largest of their children."""
    children = [child for program in cluster.programs for child in compute_children(program)]
    held = [program.process.memory_info().rss for program in cluster.programs]
    return [size // MEBIBYTE for size in (*held, max(c.memory_info().rss for c in children))]


def test_steady_load_gets_no_error_and_memory_stays_flat(database_url, size):
    with Cluster(database_url) as cluster:
        workload, samples = Workload(cluster.api), []
        cluster.add_workers(1)
        with Load(cluster, workload, with_large_jobs=True) as load:
            for _ in range(SAMPLES):
                time.sleep(size.load_seconds / SAMPLES)
                samples.append(mebibytes_held(cluster))
        third = SAMPLES // 3
        *programs, children = (
            (median(series[third:-third]), median(series[-third:]))
            for series in zip(*samples, strict=True)
        )
        print(f"MiB in the middle and last thirds: programs {programs}, largest child {children}")
        assert all(late < early + 25 for early, late in programs)
        assert children[1] < 700  # One that stays larger after its work is replaced.
        audit(cluster, workload, load)
        assert '"error"' not in cluster.output
