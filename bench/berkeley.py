"""The Berkeley parser: training hidden states on a treebank, and parsing with them."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import click

import lcparse
from bench import inputs, timing
from lcparse.evaluate.brackets import score_brackets
from lcparse.formats.treebanks.reading import read_parses, read_treebank, sentence_of
from lcparse.formats.trees import format_tree

_PACKAGE = "edu.berkeley.nlp.PCFGLA"
_SPLITS = {"ptb-sample": ("train", "test"), "keyaki": ("train.psd", "test.psd")}


def _on_processes(parser: tuple, lines: list[str], count: int, stem: Path) -> timing.Run:
    """Its own threads can hang before the last trees, so each process takes a share of lines."""

    def run(share: int) -> timing.Run:
        (path := stem.with_suffix(f".{share}")).write_text("".join(lines[share::count]), "utf-8")
        return timing.measure(*parser, path)

    with ThreadPoolExecutor(count) as pool:
        runs = list(pool.map(run, range(count)))
    trees = [one.stdout.splitlines(keepends=True) for one in runs]
    merged = "".join(trees[i % count][i // count] for i in range(len(lines)))
    return timing.Run(max(one.seconds for one in runs), max(one.peak for one in runs), merged, "")


@click.command()
@timing.peer
@inputs.data
@click.option("--treebank", type=click.Choice(list(_SPLITS)), default="ptb-sample")
@click.option("--rounds", type=click.IntRange(min=1), default=4, show_default=True)
@timing.threads
def berkeley(peer: Path, data: Path, treebank: str, rounds: int, threads: int) -> None:
    """Train a PCFG with hidden states, and parse the test set. PEER is the parser's jar."""
    train, test = (data / treebank / split for split in _SPLITS[treebank])
    gold, java = read_treebank(test), ("java", "-Xmx4g", "-Dfile.encoding=UTF-8", "-cp", peer)
    sentences = list(map(sentence_of, gold))
    with TemporaryDirectory() as name:
        trees, words, parses, ours, theirs = (Path(name, file) for file in "abcde")
        rooted = (format_tree(tree._replace(label="ROOT")) for tree in read_treebank(train))
        trees.write_text("".join(f"{tree}\n" for tree in rooted), "utf-8")
        lines = [" ".join(one.words) + "\n" for one in sentences]
        timing.heading(f"{treebank}, {rounds} rounds", "Berkeley")
        our_training = timing.warm(
            *(timing.LCPARSE, "train", "--treebank", train, "--model", "pcfg", "--latent", rounds),
            *("--threads", threads, "--output", ours),
        )
        their_training = timing.measure(
            *(*java, f"{_PACKAGE}.GrammarTrainer", "-path", trees, "-treebank", "SINGLEFILE"),
            *("-SMcycles", rounds, "-out", theirs),
        )
        timing.speed("training", our_training.seconds, their_training.seconds, 3)
        timing.memory("peak memory", our_training, their_training, 2e9)

        parser = *java, f"{_PACKAGE}.BerkeleyParser", "-gr", theirs, "-inputFile"
        start_up = _on_processes(parser, [lines[0].split()[0] + "\n"] * threads, threads, words)
        whole = _on_processes(parser, lines, threads, words)
        parses.write_text(whole.stdout, "utf-8")
        model = lcparse.load(ours)
        list(model.engine.decode(sentences[:1]))
        start = time.perf_counter()
        list(
            map(
                format_tree,
                (parse.tree for parse in model.engine.decode(sentences, threads=threads)),
            )
        )
        timing.speed(
            "parsing after start-up",
            time.perf_counter() - start,
            whole.seconds - start_up.seconds,
            10,
        )
        scored = timing.warm(
            timing.LCPARSE, "evaluate", ours, "--treebank", test, "--threads", threads, "--json"
        )
        timing.speed("the whole command", scored.seconds, whole.seconds)
        timing.memory("peak memory", scored, whole, 2e9)
        f1 = score_brackets(gold, read_parses(parses, len(gold))).f1
    click.echo(f"  F1: lcparse {json.loads(scored.stdout)['f1']:.2f}, Berkeley {f1:.2f}")
