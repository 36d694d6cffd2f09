import subprocess
import sys

LATE_IMPORT = """
import numpy
from threadpoolctl import threadpool_info, threadpool_limits
from geomfsl.threads import single_threaded_blas

with single_threaded_blas():
    pass
import scipy.linalg

with threadpool_limits(2), single_threaded_blas():
    print(max((pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"), default=1))
"""


def test_a_blas_that_is_loaded_after_the_first_use_is_limited_too():
    assert (
        subprocess.run([sys.executable, "-c", LATE_IMPORT], capture_output=True, text=True, check=True).stdout == "1\n"
    )
