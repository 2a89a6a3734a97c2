import subprocess
import sys

# However full the cache is, a kernel that `compile` left out is one that has yet to be looked for.
SCRIPT = """
import shlex, sys
from lcparse import jit
from lcparse.cli import main

main(["compile"], standalone_mode=False)
missed, load = [], jit._Cache.load_overload
jit._Cache.load_overload = lambda cache, *rest: missed.append(cache._name) or load(cache, *rest)
for line in sys.argv[1:]:
    main(shlex.split(line), standalone_mode=False)
assert not missed, missed
"""


def test_no_job_compiles_after_it(travel, folder):
    (folder / "data").symlink_to(travel.parent)
    text, trees = "data/travel/test.txt", "data/travel/treebank/test.mrg"
    lines = []
    for kind in ("pcfg", "plcg"):
        for source in (
            f"--grammar data/travel/grammar.cfg --corpus {text} --method online --memory 0",
            f"--treebank {trees}",
            f"--treebank {trees} --latent 1",
        ):
            lines += [f"train --model {kind} {source} --output m", f"surprisal m {text}"]
            lines += [f"parse m {text} --kbest 2 --spans 0.5", "generate m -n 30"]
    lines += [
        f"compare --treebank {trees}",
        f"chunk train --corpus {text} --output m",
        f"chunk segment m {text}",
        "graph sample data/graphs/anbncn.hrg -n 1",
    ]
    done = subprocess.run([sys.executable, "-c", SCRIPT, *lines], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
