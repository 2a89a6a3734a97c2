from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data beside the checkout. Tests that need it skip without it."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs ../shared")
    return folder


@pytest.fixture(scope="session")
def travel():
    return ROOT / "corpora" / "travel"


@pytest.fixture(scope="session", params=["pcfg", "plcg"])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def client():
    """Of a real Dask cluster on loopback."""
    distributed = pytest.importorskip("distributed")
    loopback = {"dashboard_address": "127.0.0.1:0"}  # Dask's status pages; there is no dashboard
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs=loopback,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client
