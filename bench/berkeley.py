"""The Berkeley parser: training hidden states on a treebank, and parsing with them."""

import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click

import lcparse
from bench import inputs, timing
from lcparse.evaluate.brackets import score_brackets
from lcparse.formats.treebank import read_parses, read_treebank, sentence_of
from lcparse.formats.trees import format_tree

_PACKAGE = "edu.berkeley.nlp.PCFGLA"
_SPLITS = {"ptb-sample": ("train", "test"), "keyaki": ("train.psd", "test.psd")}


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
        trees, words, first, parses, ours, theirs = (Path(name, file) for file in "abcdef")
        rooted = (format_tree(tree._replace(label="ROOT")) for tree in read_treebank(train))
        trees.write_text("".join(f"{tree}\n" for tree in rooted), "utf-8")
        words.write_text("".join(" ".join(one.words) + "\n" for one in sentences), "utf-8")
        first.write_text(sentences[0].words[0] + "\n", "utf-8")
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

        parser = *java, f"{_PACKAGE}.BerkeleyParser", "-gr", theirs, "-nThreads", threads
        start_up = timing.measure(*parser, "-inputFile", first)
        whole = timing.measure(*parser, "-inputFile", words, "-outputFile", parses)
        model = lcparse.load(ours)
        list(model.decode(sentences[:1]))
        start = time.perf_counter()
        list(map(format_tree, (parse.tree for parse in model.decode(sentences, threads=threads))))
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
