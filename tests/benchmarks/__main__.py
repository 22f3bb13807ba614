"""`make bench`, or `make bench ONLY="graph serial"`. Linux only. docs/performance.md has the method."""

import sys

from tests.benchmarks.interfaces import commands, dashboard, history
from tests.benchmarks.plans import plans
from tests.benchmarks.races import checked, graph, large, serial
from tests.benchmarks.request import request

BENCHMARKS = {
    bench.__name__: bench for bench in (graph, checked, serial, large, request, commands, history, plans, dashboard)
}

for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n## {name}", flush=True)
    BENCHMARKS[name]()
